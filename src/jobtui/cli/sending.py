"""Sending a submission from the command line, and waiting for it."""

from __future__ import annotations

import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from typing import TYPE_CHECKING

import click

from jobtui.api.run import Run
from jobtui.api.sending import carry_out
from jobtui.cli.common import print_json, say
from jobtui.model.errors import InputError
from jobtui.model.group import in_words
from jobtui.model.job import State
from jobtui.model.text import printable
from jobtui.model.units import counted
from jobtui.transport.files import Phases

if TYPE_CHECKING:
    from jobtui.services.submit.submission import Proposal
    from jobtui.transport.files import Progress

TIMED_OUT = 124  # the exit status, as timeout(1) has it
BAR_FROM = 500_000  # bytes; a smaller upload is over before a bar could be drawn

wait_option = click.option("--wait", is_flag=True, help="Wait for the end; exit 0 only if every task succeeded.")
follow_option = click.option("-f", "--follow", is_flag=True, help="Print the output as it comes, and wait for the end.")


def refuse_follow_with_json(follow: bool, as_json: bool) -> None:
    if follow and as_json:
        raise InputError("-f prints the job's output, so it cannot go with --json; --wait can")


def send(proposal: Proposal, verb: Callable[[Proposal, Progress], str]) -> Run:
    with upload_bar() as progress:
        carry_out(lambda: verb(proposal, progress), say)
    return Run.submitted(proposal.submission, say)


def upload_bar() -> AbstractContextManager[Progress]:
    return progress_bar("Uploading")


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    """It appears with the first bytes, since a login's questions may come before them."""
    with ExitStack() as stack:
        shown: Callable[[str, int, int], None] | None = None

        def advance(phase: str, done: int, total: int) -> None:
            nonlocal shown
            if total >= BAR_FROM and sys.stderr.isatty():
                shown = shown or stack.enter_context(_bar(title))
                shown(phase, done, total)

        yield Phases(advance, title)


@contextmanager
def _bar(title: str) -> Iterator[Callable[[str, int, int], None]]:
    from rich import console, progress

    columns = [*progress.Progress.get_default_columns(), progress.DownloadColumn()]
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task(title)
        yield lambda phase, done, total: bar.update(task, description=phase, completed=done, total=total)


def announce(run: Run, as_json: bool, keeps_stdout_free: bool = False) -> None:
    """Of a run that has just been sent."""
    assert run.sent
    tasks = run.sent.tasks or run.selection().group.count
    submitted = f"submitted {counted(tasks, 'task')} to {run.cluster.profile.name}"
    submitted += f"; {'it joins' if tasks == 1 else 'they join'} {run.sent.run.joins}" if run.sent.run.joins else ""
    if keeps_stdout_free:
        say(f"{submitted} as {run.id}")
        return
    say(submitted)
    print_json({"id": run.id, "tasks": tasks, "folder": run.sent.plan.folder}) if as_json else click.echo(run.id)
    sys.stdout.flush()


def see_through(run: Run, follow: bool, wait: bool, as_json: bool) -> None:
    """Announces a run that has just been sent, and stays with it if so asked."""
    announce(run, as_json, keeps_stdout_free=follow)
    if follow:
        with leaving_it_running(run):
            _print_output(run)
    if follow or wait:
        wait_for([run])


def _print_output(submitted: Run) -> None:
    """Each task's stdout and stderr, one task after another."""
    from jobtui.services.status.waiting import BuildStream, LogStream, follow_logs

    found = submitted.selection()
    for task in found.tasks():
        if found.group.count > 1:
            say(f"==> task {task.number} <==")
        group = submitted.monitor.runs[submitted.id]
        [now] = found._replace(part=(task,)).within(group).part
        streams: list[LogStream] = [BuildStream(submitted.monitor, group, now)] if now.job.is_behind_build else []
        streams += [LogStream(submitted.monitor, group, now, stderr) for stderr in (False, True)]
        for stream, text in follow_logs(streams, waits_for_user=False):
            out = sys.stderr if stream.stderr else sys.stdout
            out.write(printable(text, keep_colours=True))
            out.flush()


@contextmanager
def leaving_it_running(run: Run) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        say(f"\nno longer waiting; the run goes on. To end it: jobtui cancel {run.id}")
        sys.exit(130)


def wait_for(runs: Sequence[Run], timeout: float | None = None, as_json: bool = False) -> None:
    """Returns only if every task of every run has succeeded."""
    started, states, is_late = time.monotonic(), list[State](), False
    for run in runs:
        left = None if timeout is None else max(0, timeout - (time.monotonic() - started))
        with leaving_it_running(run):
            try:
                states.append(run.wait(left, on_change=partial(_say_counts, run)))
            except TimeoutError:
                is_late = True
                states.append(run.state())
                say(f"{run.id} has not ended in time; it goes on")
                continue
        if states[-1] != "completed":
            if any(task.job.cause == "build-failed" for task in run.selection().tasks()):
                say(f"{run.id}: the build of its software or image failed")
            say(f"see why with: jobtui why {run.id}")
    if as_json:
        print_json([{"id": run.id, "state": state} for run, state in zip(runs, states, strict=True)])
    if set(states) != {"completed"}:
        sys.exit(TIMED_OUT if is_late else 1)


def _say_counts(run: Run, counts: dict[State, int]) -> None:
    say(f"{run.id}: {in_words(Counter(counts))}")
