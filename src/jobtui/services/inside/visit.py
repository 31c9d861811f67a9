"""Starting a script in a running job. Every way in begins so."""

from __future__ import annotations

import shlex
import time
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from jobtui.model.errors import ClusterError, ConnectionLost
from jobtui.model.job import ACTIVE, Job
from jobtui.schedulers.base import NODE_PATIENCE
from jobtui.services.cluster.connection import Cluster
from jobtui.transport.base import BOOTSTRAP, TIMEOUT
from jobtui.transport.stream import Stream

if TYPE_CHECKING:
    from jobtui.model.group import Group, Task
    from jobtui.services.status.selection import Selection

READY = "<jobtui inside>"
ANNOUNCE = f"echo '{READY}' >&2; echo '{READY}'\"$said\""

IN_BASH = ("env", "JOBTUI_INSIDE=1", "bash", "--norc")


class NoEntry(ClusterError):
    """The scheduler did not start the script."""


@cache
def node_part(name: str) -> str:
    lines = Path(__file__).with_name(name).read_text().splitlines()
    return "\n".join(line for line in lines if not line.lstrip().startswith("#"))


def running_task(found: Selection) -> Task:
    """The first that runs, of those that were found."""
    named = list(found.tasks())
    if task := next((task for task in named if task.job.state == "running"), None):
        return task
    job = next((task.job for task in named if task.job.state in ACTIVE), named[0].job)
    subject = f"task {found.task.number} of {found.group.id}" if found.task else found.group.id
    raise ClusterError(f"{subject} is not running (its state is {job.state}), so there is nothing to enter")


class Target(Struct, frozen=True):
    """All that it takes to go into a task, so that it can be noted for later."""

    name: str
    job: Job  # as the queue lists it
    has_runtime: bool = False
    index: int | None = None  # where the job's own signs do not tell the task


class Entrance:
    """The way to a target."""

    def __init__(self, cluster: Cluster, target: Target) -> None:
        self.cluster, self.target = cluster, target
        self.job, self.name = target.job, target.name

    @property
    def node(self) -> str:
        return self.job.first_node or "its node"

    def script(self, ending: str) -> str:
        """bash text for the node: the functions of node.sh, set to this task, and then `ending`."""
        signs = self.cluster.scheduler.process_signs(self.job)
        if self.target.index is not None:
            signs += f" JOBTUI_INDEX={self.target.index}"
        has_runtime = "1" if self.target.has_runtime else ""
        settings = f"inside_has_runtime={has_runtime} inside_workdir={shlex.quote(self.job.workdir)}"
        return "\n".join([node_part("node.sh"), settings, f"inside_signs=({signs})", ending])

    def start(self, before: str, after: str = "", is_binary: bool = False) -> tuple[Stream, str]:
        """Run two scripts in the job. Returns once the first has ended, with the line that it printed."""
        return self.enter(f"said=$({before}) || exit\n{ANNOUNCE}\n{after}", is_binary)

    def enter(self, script: str, is_binary: bool, stdin: Callable[[], Iterable[bytes]] = tuple) -> tuple[Stream, str]:
        """Returns once the script has come to ANNOUNCE, with the value of `said`."""
        entry = self.cluster.scheduler.entry_script(
            self.job, [*IN_BASH, "-c", BOOTSTRAP], "binary" if is_binary else "lines"
        )
        deadline = time.monotonic() + NODE_PATIENCE
        while True:
            stream = self.cluster.transport.stream(entry)
            try:
                said = stream.begun(self.script(script), stdin()).skip_to(READY.encode(), TIMEOUT)
            except ConnectionLost:
                said = None
            except KeyboardInterrupt:
                stream.end_input()
                raise
            if said is not None:
                return stream, said
            stream.wait()
            stream.close()
            if not self.cluster.scheduler.is_too_early(stream.errors) or time.monotonic() > deadline:
                raise NoEntry(self._refusal(stream.errors))
            time.sleep(1)

    def ask(self, script: str) -> str:
        """The line that it prints in the job."""
        stream, said = self.start(script)
        stream.end_input()
        stream.wait()
        stream.close()
        return said

    def _refusal(self, words: str) -> str:
        reason = self.cluster.scheduler.entry_refusal(words)
        headline = f"{self.cluster.profile.name} does not let you into {self.name}" + (reason and f": {reason}")
        return f"{headline}\n{words[-600:] or 'No answer came from its node.'}"


class Visit(Entrance):
    """One running task, and the way to it."""

    def __init__(self, cluster: Cluster, group: Group, task: Task) -> None:
        self.group, self.task = group, task
        name = group.id if group.count == 1 else f"task {task.number} of {group.id}"
        has_runtime = bool(group.run and not group.run.native_file)
        index = task.number if task.job.is_packed or not cluster.scheduler.traits.is_cluster else None
        super().__init__(cluster, Target(name, _job_that_runs(group, task.job), has_runtime, index))


def _job_that_runs(group: Group, job: Job) -> Job:
    """As the queue lists it. For a packed task that is its worker."""
    wanted = job.worker or job.id
    listed = next((each for each in group.queued if each.id == wanted), None)
    if not listed and job.is_packed:
        raise ClusterError("the worker of this task has left the queue, so there is nothing to enter")
    return listed or job
