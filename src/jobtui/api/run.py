"""A run, or another tool's job, for a program."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from jobtui.api.sending import carry_out, tell
from jobtui.api.task import Task, tries_in
from jobtui.api.terminal import Say
from jobtui.model.errors import InputError
from jobtui.model.group import Group
from jobtui.model.job import Action, State
from jobtui.services.cluster.connection import Cluster
from jobtui.services.status.finding import find
from jobtui.services.status.joining import as_of
from jobtui.services.status.monitor import Monitor
from jobtui.services.status.named_tasks import one_task
from jobtui.services.status.selection import Selection

if TYPE_CHECKING:
    from jobtui.api.result import Result
    from jobtui.api.usage import Usage
    from jobtui.services.code.rerun_code import Choice
    from jobtui.services.derive.family import Seen
    from jobtui.services.status.waiting import LogStream
    from jobtui.services.submit.submission import Proposal, Submission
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


class OtherCluster(Protocol):
    """A `Connection`."""

    cluster: Cluster


class Run:
    """Get one from `Connection.submit` or `Connection.run`. Its methods ask the cluster."""

    def __init__(self, cluster: Cluster, id: str, say: Say, sent: Submission | None = None) -> None:
        self.cluster, self.id, self.sent, self._say = cluster, id, sent, say
        self.monitor = Monitor(cluster, recent_runs=0)
        self._found: Selection | None = None
        self._found_at = 0.0
        self._warned: set[str] = set()

    @classmethod
    def submitted(cls, submission: Submission, say: Say) -> Run:
        return cls(submission.cluster, submission.run.id, say, sent=submission)

    @classmethod
    def named(cls, cluster: Cluster, text: str, say: Say, exact: bool) -> Run:
        run = cls(cluster, text, say)
        found = run._keep(find(run.monitor, text, exact=exact))
        if not (found.part or found.is_one_submission):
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

    def seen(self) -> Seen:
        from jobtui.services.derive.family import Seen

        return Seen(self.monitor, self.selection())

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

    def tasks(self, *, tries: bool = False) -> list[Task]:
        """Each task's latest try, ended ones too, by step and index. With `tries`, its earlier ones come before it."""
        found = self.selection()
        return [task for task, _ in tries_in(self.cluster, found, self.whole(found), tries)]

    def whole(self, found: Selection) -> Group:
        """The run that it is a part of, as it stood with this part."""
        id = found.group.id
        return as_of(self.monitor.whole(id), id) if found.is_one_submission else found.group

    def results(self, *, whole: bool = False, tries: bool = False) -> list[Result]:
        """Each task's parameters and the last value of each metric. Asking again reads only what is new.

        Of a large sweep's logs it reads as much as those values need; with `whole`, every log from its start.
        """
        from jobtui.api.result import earlier_results, results_in
        from jobtui.services.results.metrics.results import read_board

        found = self.selection()
        latest = results_in(self.cluster, found, self.whole(found), read_board(self.cluster, found, whole, self._say))
        return earlier_results(self.cluster, found, latest, whole, self._say) if tries else latest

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

    def logs(self, task: int | str | None = None, *, step: str | None = None, stderr: bool = False) -> str:
        """What a task has printed so far, by its index or its key; the first task's if none is named."""
        return "".join(self._log(task, step, stderr).read())

    def _log(self, task: int | str | None, step: str | None, stderr: bool) -> LogStream:
        from jobtui.services.status.waiting import LogStream

        found = self.selection()
        return LogStream(self.monitor, found.group, one_task(self.cluster, found, task, step), stderr)

    def follow(self, task: int | str | None = None, *, step: str | None = None, stderr: bool = False) -> Iterator[str]:
        """The same text in pieces as it is printed, until the task ends."""
        from jobtui.services.status.waiting import follow_logs

        return (text for _, text in follow_logs([self._log(task, step, stderr)]))

    def usage(self) -> list[Usage]:
        """What each task uses of its CPUs, memory and GPUs."""
        from jobtui.api.usage import usage_in

        return usage_in(self.cluster, self.selection())

    def cancel(self) -> int:
        """Cancel whatever of it has not ended, without asking. Returns the number of jobs, which may be 0."""
        return self._act("cancel")

    def hold(self) -> int:
        """Keep its waiting jobs from starting; HTCondor also stops those that run. Returns the number of jobs."""
        return self._act("hold")

    def release(self) -> int:
        """Let its held jobs go on. Returns their number."""
        return self._act("release")

    def _act(self, action: Action) -> int:
        from jobtui.services.control import actions

        self._found = None  # it must act on what is there now
        found = self.selection()
        states = {*found.counts.elements(), *(() if found.part else (job.state for job in found.group.queued))}
        if not states & self.cluster.scheduler.allowed[action]:
            return 0
        order = actions.prepare(self.cluster, action, found.entries())
        actions.send(self.cluster, order)
        self._keep(find(self.monitor, self.id))  # puts the outcome on record before the scheduler forgets it
        return order.jobs

    def rerun(
        self,
        changes: Mapping[str, object] | None = None,
        *,
        failed: bool = False,
        unfinished: bool = False,
        tasks: Iterable[int | str] = (),
        step: str | None = None,
        code: Choice | None = None,
        corrections: bool = False,
        again: bool = False,
    ) -> Run:
        """Run tasks again, as `jobtui rerun` does with the options of these names. Returns the rerun.

        `corrections` takes the rows of its table that have been corrected.
        """
        from jobtui.api.values import as_plain
        from jobtui.services.verbs import rerun

        named = rerun.named(self.cluster, self.selection(), tasks, step)
        request = rerun.Request(
            rerun.which(failed, unfinished), named, as_plain(changes or {}), code, corrections, again
        )
        proposal = rerun.prepare(self.cluster, self.id, request)
        self._send(proposal, lambda: rerun.send(proposal))
        return Run.submitted(proposal.submission, self._say)

    def _send(self, proposal: Proposal, send: Callable[[], str]) -> None:
        tell(proposal, self._say)
        carry_out(send, self._say)
        self._found = None

    def extend(
        self, changes: Mapping[str, object] | None = None, *, yes: bool = False, code: Choice | None = None
    ) -> list[int]:
        """Add points to a sweep, as in {"sweep.lr": [0.3, 0.5]}, and run only those. Returns their indices.

        Without such a change, it runs the rows of its table or its pattern of files that are new or corrected.
        `yes` lets an axis's generator command run unasked.
        """
        from jobtui.api.preparing import axis_fetcher
        from jobtui.api.values import as_plain
        from jobtui.services.verbs import extend

        request = extend.Request(as_plain(changes or {}), axis_fetcher(self.cluster, yes), code)
        proposal = extend.prepare(self.cluster, self.id, request)
        self._send(proposal, lambda: extend.send(proposal))
        self.id = proposal.submission.run.joins
        return extend.indices(proposal)

    def move(self, to: OtherCluster, changes: Mapping[str, object] | None = None) -> Run:
        """Move a run that has not begun to the cluster of another connection, without asking. Returns it there."""
        import tempfile

        from jobtui.api.values import as_plain
        from jobtui.services.verbs import move

        if id := move.arrived(self.cluster, self.selection().group.id, to.cluster):
            return Run(to.cluster, id, self._say)
        with tempfile.TemporaryDirectory(prefix="jobtui-move.") as scratch:
            planned = move.prepare(self.cluster, self.id, to.cluster, as_plain(changes or {}), Path(scratch))
            self._send(planned.proposal, lambda: move.send(planned))
        return Run(to.cluster, planned.proposal.submission.run.id, self._say)

    def clean(self) -> None:
        """Delete the outputs, logs, checkpoints and code of a run that has ended, without asking."""
        from jobtui.services.control import cleaning

        proposal = cleaning.prepare(self.cluster, [self.selection()])
        for line in [*proposal.notes, *(f"warning: {each}" for each in cleaning.unfetched(proposal.chosen))]:
            self._say(line)
        cleaning.send(proposal)
        self._found = None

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

        found = self.selection()
        group, target = self.whole(found), Path(os.path.expanduser(folder or found.group.id))
        try:
            return Fetched(target, *fetch_run(self.cluster, group, target, force, progress, yes))
        except Huge as question:
            if not self.cluster.prompter.confirm(str(question)):
                raise InputError(f"{question}\nnothing was fetched; --yes, or yes=True in Python, agrees") from None
        return self.fetch(folder, force=force, yes=True, progress=progress)
