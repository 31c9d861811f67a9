"""The key that shows a task's earlier tries, or what has joined a run."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence

from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.widgets import Static

from jobtui.model.group import Group, Task
from jobtui.model.text import one_line, printable
from jobtui.model.units import counted
from jobtui.services.cluster.connection import Cluster
from jobtui.services.code.snapshot import some
from jobtui.services.status import logs
from jobtui.services.status.named_tasks import names_of_tasks
from jobtui.services.status.selection import Selection
from jobtui.tui.common.background import in_thread
from jobtui.tui.common.cells import count_words, state_cell
from jobtui.tui.common.context import Context
from jobtui.tui.common.dialogs import Dialog
from jobtui.tui.jobs.tabs.base import as_lines
from jobtui_widgets.toned import Toned, joined

LOG_BYTES, LOG_LINES = 4096, 4


class Tries(Dialog[None]):
    AUTO_FOCUS = "VerticalScroll"
    DEFAULT_CSS = "Tries > Vertical { width: 110; VerticalScroll { max-height: 70vh; } }"

    def __init__(self, title: str, lines: list[Toned]) -> None:
        super().__init__(title, accept="")
        self._lines = lines

    def body(self) -> ComposeResult:
        yield VerticalScroll(Static(as_lines(self._lines)))


async def show_tries(context: Context, subject: Selection) -> None:
    cluster, run = context.cluster, subject.group
    task = subject.task or (next(run.tasks()) if run.count == 1 else None)
    names = await in_thread(names_of_tasks, cluster, run)
    about = names.in_words(task) if task and run.count > 1 else one_line(run.name)
    lines = await in_thread(lambda: list(_of_task(cluster, run, task) if task else _of_run(cluster, run)))
    await context.app.push_screen_wait(Tries(f"Tries of {about}", lines[1:]))


def _heading(title: str, outcome: Toned, submission: Group) -> Toned:
    code = submission.run.code if submission.run else None
    facts = [time.strftime("%b %d %H:%M", time.localtime(submission.submitted)), submission.id]
    facts += [f"code {code.label}"] if code else []
    return joined([[(title, "strong")], outcome, *([(fact, "muted")] for fact in facts)], " · ")


def _of_task(cluster: Cluster, run: Group, task: Task) -> Iterator[Toned]:
    """The latest first, each with its parameters and the ends of its logs."""
    tries = run.tries(task)
    tables = cluster.runs.tasks_as_submitted([each.submission.run for each in tries if each.submission.run])
    paths = [logs.log_path(cluster, own.job, each.folder, stderr) for each, own in tries for stderr in (False, True)]
    ends = logs.tails(cluster, paths, LOG_BYTES)
    for at, (submission, own) in reversed(list(enumerate(tries))):
        failure = [(own.job.failure if own.job.state == "failed" else "", "bad")]
        yield from ("", _heading(f"Try {at + 1}", joined([state_cell(own.job.state), failure], ", "), submission))
        if params := tables[at][own.step].params(own.position):
            yield "  " + one_line(" ".join(f"{name}={value}" for name, value in params.items()))
        yield from _last_lines(ends[2 * at : 2 * at + 2])


def _last_lines(texts: Sequence[str]) -> Iterator[Toned]:
    for text in texts:
        yield from ([(f"  {printable(line)[:200]}", "muted")] for line in text.splitlines()[-LOG_LINES:])


def _of_run(cluster: Cluster, run: Group) -> Iterator[Toned]:
    names = names_of_tasks(cluster, run)
    for submission in reversed(run.submissions):
        kind = (
            "First"
            if submission.id == run.id
            else "Rerun"
            if submission.run and submission.run.rerun_of
            else "Extension"
        )
        yield from ("", _heading(kind, count_words(submission.counts), submission))
        if submission.id != run.id:
            own = [names.short(task.step, task.number) for task in submission.tasks()]
            yield f"  {counted(len(own), 'task')}: {some(own)}"
    yield from ("", [("On a task, E shows each of its tries.", "muted")])
