"""A run, or another tool's job, for a program."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from jobtui.api.task import Task, tasks_in
from jobtui.api.terminal import Say, telling_of_interrupt
from jobtui.model.errors import InputError
from jobtui.model.job import State
from jobtui.services.cluster.connection import Cluster
from jobtui.services.status.finding import find
from jobtui.services.status.monitor import Monitor
from jobtui.services.status.selection import Selection

if TYPE_CHECKING:
    from jobtui.api.result import Result
    from jobtui.api.usage import Usage
    from jobtui.services.submit.submission import Submission
    from jobtui.transport.files import Progress

ANSWER_LASTS = 1.0  # seconds, so that a tight loop does not become a stream of queries


@dataclass(frozen=True)
class Fetched:
    """It can stand wherever a path can."""

    folder: Path
    files: list[str]  # all of the run's that the folder has now
    written: list[str]  # those that were new or had changed

    def __fspath__(self) -> str:
        return str(self.folder)

    def __truediv__(self, name: str | os.PathLike[str]) -> Path:
        return self.folder / name


class Run:
    """Get one from `Connection.submit` or `Connection.run`. Its methods ask the cluster."""

    def __init__(self, cluster: Cluster, id: str, say: Say, sent: Submission | None = None) -> None:
        self.cluster, self.id, self.sent, self._say = cluster, id, sent, say
        self.monitor = Monitor(cluster, recent_runs=0)
        self._found: Selection | None = None
        self._found_at = 0.0
        self._warned: set[str] = set()

    @classmethod
    def named(cls, cluster: Cluster, text: str, say: Say, exact: bool) -> Run:
        run = cls(cluster, text, say)
        found = run._keep(find(run.monitor, text, exact=exact))
        if not found.part:
            run.id = found.id  # "last" or a name may mean another run by the next call
        if run.monitor.note:
            say(f"note: {run.monitor.note}")
        return run

    def __repr__(self) -> str:
        return f"Run({self.id!r}, profile={self.cluster.profile.name!r})"

    def selection(self) -> Selection:
        """What the services know of it now."""
        if self._found and time.monotonic() - self._found_at < ANSWER_LASTS:
            return self._found
        return self._keep(find(self.monitor, self.id))

    def _keep(self, found: Selection) -> Selection:
        self._found, self._found_at = found, time.monotonic()
        warnings = list(self.monitor.warnings[-1:])
        if (tracked := self.monitor.tracked.get(found.group.id)) and tracked.journal.problem:
            warnings.append(f"{found.group.id}: {tracked.journal.problem}")
        for warning in set(warnings) - self._warned:
            self._say(f"warning: {warning}")
        self._warned.update(warnings)
        return found

    def state(self) -> State:
        """The most urgent of its tasks' states, so "completed" only if all of them have."""
        return self.selection().state

    def tasks(self) -> list[Task]:
        """Every task, ended ones too, by step and index."""
        return tasks_in(self.cluster, self.selection())

    def results(self, *, whole: bool = False) -> list[Result]:
        """Each task's parameters and the last value of each metric. Asking again reads only what is new.

        Of a large sweep's logs it reads as much as those values need; with `whole`, every log from its start.
        """
        from jobtui.api.result import results_in
        from jobtui.services.results.metrics.results import read_board

        found = self.selection()
        return results_in(self.cluster, found, read_board(self.cluster, found, whole, self._say))

    def wait(
        self, timeout: float | None = None, *, on_change: Callable[[dict[State, int]], object] | None = None
    ) -> State:
        """Wait until it has ended, or is held by a fault that only you can mend, and return its state.

        After `timeout` seconds it raises TimeoutError, and the run goes on. `on_change` is given the number of
        tasks in each state whenever those change.
        """
        from jobtui.services.status.waiting import until_done

        told: dict[State, int] = {}
        found = self.selection()
        for change in until_done(self.monitor, self.id, found, timeout):
            found = self._keep(change)
            counts = {state: count for state, count in found.counts.items() if count}
            if on_change and counts != told:
                on_change(told := counts)
        return found.state

    def logs(self, task: int | None = None, *, step: str | None = None, stderr: bool = False) -> str:
        """What a task has printed so far; the first task's if none is named."""
        from jobtui.services.status.waiting import LogStream

        found = self.selection()
        return "".join(LogStream(self.monitor, found.group, found.one_task(task, step), stderr).read())

    def follow(self, task: int | None = None, *, step: str | None = None, stderr: bool = False) -> Iterator[str]:
        """The same text in pieces as it is printed, until the task ends."""
        from jobtui.services.status.waiting import LogStream, follow_logs

        found = self.selection()
        stream = LogStream(self.monitor, found.group, found.one_task(task, step), stderr)
        return (text for _, text in follow_logs([stream]))

    def usage(self) -> list[Usage]:
        """What each task uses of its CPUs, memory and GPUs."""
        from jobtui.api.usage import usage_in

        return usage_in(self.cluster, self.selection())

    def cancel(self) -> int:
        """Cancel whatever of it has not ended, without asking. Returns the number of jobs, which may be 0."""
        from jobtui.services.control import actions

        self._found = None  # what is cancelled must be what is there now
        found = self.selection()
        if not found.is_under_way:
            return 0
        order = actions.order_for(self.cluster, "cancel", found.entries())
        actions.carry_out(self.cluster, order)
        self._keep(find(self.monitor, self.id))  # puts the outcome on record before the scheduler forgets it
        return order.jobs

    def extend(self, changes: Mapping[str, object], *, yes: bool = False) -> list[int]:
        """Add points to a sweep, as in {"sweep.lr": [0.3, 0.5]}, and run only those. Returns their indices.

        `yes` lets an axis's generator command run unasked.
        """
        from jobtui.api.preparing import axis_fetcher
        from jobtui.api.terminal import problem_line
        from jobtui.api.values import as_plain
        from jobtui.services.derive.extend import extend, extensible

        self.id = extensible(self.selection().group).id
        extension = extend(self.cluster, self.id, as_plain(changes), axis_fetcher(self.cluster, yes))
        for problem in extension.problems([]):
            self._say(problem_line(problem))
        with telling_of_interrupt(self._say):
            words = extension.send()
        if words:
            self._say(words)
        self.monitor.track([extension.run.id])
        self._found = None
        return extension.plan.steps[0].tasks.indices

    def fetch(
        self,
        folder: str | os.PathLike[str] | None = None,
        *,
        force: bool = False,
        yes: bool = False,
        progress: Progress | None = None,
    ) -> Fetched:
        """Bring its kept outputs and logs to a folder here, ./ID if left out. `force` replaces what you changed.

        `yes` lets a huge download go ahead unasked.
        """
        from jobtui.services.results.fetch import fetch_run
        from jobtui.services.results.fetch_stream import Huge

        group = self.selection().group
        target = Path(os.path.expanduser(folder or group.id))
        try:
            return Fetched(target, *fetch_run(self.cluster, group, target, force, progress, yes))
        except Huge as question:
            if not self.cluster.prompter.confirm(str(question)):
                raise InputError(f"{question}\nnothing was fetched; --yes, or yes=True in Python, agrees") from None
        return self.fetch(folder, force=force, yes=True, progress=progress)
