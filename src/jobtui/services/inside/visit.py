"""Starting a script in a running job. Every way in begins so."""

from __future__ import annotations

import shlex
import time
from functools import cache
from pathlib import Path

from jobtui.model.errors import ClusterError, ConnectionLost
from jobtui.model.group import Group, Task
from jobtui.model.job import ACTIVE, Job
from jobtui.schedulers.base import NODE_PATIENCE
from jobtui.services.cluster.connection import Cluster
from jobtui.services.status.selection import Selection
from jobtui.transport.base import BOOTSTRAP, TIMEOUT
from jobtui.transport.stream import Stream

READY = "<jobtui inside>"

IN_BASH = ("env", "JOBTUI_INSIDE=1", "bash", "--norc")


@cache
def _node_part() -> str:
    lines = Path(__file__).with_name("node.sh").read_text().splitlines()
    return "\n".join(line for line in lines if not line.lstrip().startswith("#"))


def running_task(found: Selection) -> Task:
    """The first that runs, of those that were found."""
    named = list(found.tasks())
    if task := next((task for task in named if task.job.state == "running"), None):
        return task
    job = next((task.job for task in named if task.job.state in ACTIVE), named[0].job)
    subject = f"task {found.task.number} of {found.group.id}" if found.task else found.group.id
    raise ClusterError(f"{subject} is not running (its state is {job.state}), so there is nothing to enter")


class Visit:
    """One running task, and the way to it."""

    def __init__(self, cluster: Cluster, group: Group, task: Task) -> None:
        self.cluster, self.group, self.task = cluster, group, task
        self.job = _job_that_runs(group, task.job)

    @property
    def name(self) -> str:
        return self.group.id if self.group.count == 1 else f"task {self.task.number} of {self.group.id}"

    @property
    def node(self) -> str:
        return self.job.first_node or "its node"

    def script(self, ending: str) -> str:
        """bash text for the node: the functions of node.sh, set to this task, and then `ending`."""
        run, scheduler = self.group.run, self.cluster.scheduler
        has_runtime = bool(run and not run.native_file)
        signs = scheduler.process_signs(self.job)
        if self.task.job.is_packed or not scheduler.traits.is_cluster:
            signs += f" JOBTUI_INDEX={self.task.number}"
        settings = f"inside_has_runtime={'1' if has_runtime else ''} inside_workdir={shlex.quote(self.job.workdir)}"
        return "\n".join([_node_part(), settings, f"inside_signs=({signs})", ending])

    def start(self, before: str, after: str = "", is_binary: bool = False) -> tuple[Stream, str]:
        """Run two scripts in the job. Returns once the first has ended, with the line that it printed."""
        entry = self.cluster.scheduler.entry_script(
            self.job, [*IN_BASH, "-c", BOOTSTRAP], "binary" if is_binary else "lines"
        )
        script = self.script(f"said=$({before}) || exit\necho '{READY}' >&2; echo '{READY}'\"$said\"\n{after}")
        deadline = time.monotonic() + NODE_PATIENCE
        while True:
            stream = self.cluster.transport.stream(entry)
            try:
                said = stream.begun(script).skip_to(READY.encode(), TIMEOUT)
            except ConnectionLost:
                said = None
            if said is not None:
                return stream, said
            stream.wait()
            stream.close()
            if not self.cluster.scheduler.is_too_early(stream.errors) or time.monotonic() > deadline:
                raise ClusterError(self._refusal(stream.errors))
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


def _job_that_runs(group: Group, job: Job) -> Job:
    """As the queue lists it. For a packed task that is its worker."""
    wanted = job.worker or job.id
    listed = next((each for each in group.queued if each.id == wanted), None)
    if not listed and job.is_packed:
        raise ClusterError("the worker of this task has left the queue, so there is nothing to enter")
    return listed or job
