"""The Metrics tab: the curves of the selected task, of the marked ones, or of a run's best."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from textual.content import Content
from textual.widget import Widget

from jobtui.model.group import Group, Task
from jobtui.model.series import number_text
from jobtui.model.text import one_line
from jobtui.policy.leaderboard import Board
from jobtui.services.results.metrics.reader import MetricReader
from jobtui.tui.common.background import background, in_thread
from jobtui.tui.jobs.metrics.cells import BEST, spans_decades, title_of, value_cell
from jobtui.tui.jobs.metrics.following import FOR_A_PLOT, FOR_A_SPARKLINE, Reaches, boards
from jobtui.tui.jobs.tabs.base import Subject, Tab, as_lines
from jobtui_widgets.curves import Curve, Scale, draw_curves
from jobtui_widgets.toned import Toned, content, joined

TONES = ("good", "busy", "warn", "odd", "", "muted")  # of the first curves; the rest are faint
MOST_CURVES = 24
PLOT_HEIGHT = 11  # lines, where there is room


class Drawing(NamedTuple):
    text: Content
    caption: str
    pages: int


class MetricsTab(Tab, Widget, can_focus=True):
    DEFAULT_CSS = "MetricsTab { padding-right: 1; text-wrap: nowrap; text-overflow: ellipsis; }"
    tells_of_whole_run = True
    _page = 0
    _drawing = Drawing(Content(), "", 1)
    _plotted: Sequence[Task] = ()

    def progress(self, subject: Subject) -> object:
        return subject.is_whole, [task.key for task in subject.marked]

    def turn(self) -> bool:
        self._page += 1
        return self._drawing.pages > 1

    async def load(self, subject: Subject, is_new: bool) -> None:
        drawn = self.cluster.shared(MetricReader).board(subject.group)
        await self._draw(drawn)
        async for board in boards(self.feed, self, self._wanted):
            if board is not drawn or not board.metrics:
                await self._draw(drawn := board)

    def _wanted(self) -> tuple[Group, Reaches]:
        reach = FOR_A_PLOT if len(self._plotted) == 1 else 2 * FOR_A_SPARKLINE
        return self.subject.group, dict.fromkeys((task.key for task in self._plotted), reach)

    @background
    async def on_resize(self) -> None:
        if hasattr(self, "subject"):
            await self._draw(self.cluster.shared(MetricReader).board(self.subject.group))

    async def _draw(self, board: Board) -> None:
        subject = self.subject
        self._plotted = await in_thread(_tasks_to_plot, subject, board)
        if any(task.key in board.metrics for task in self._plotted):
            self._drawing = await in_thread(_plots, subject, board, self._plotted, self._page, *self.size)
        else:
            is_known = self.cluster.shared(MetricReader).has_read(subject.group)
            self._drawing = Drawing(as_lines(_no_metrics(board)) if is_known else content([("…", "muted")]), "", 1)
        self.caption([(self._drawing.caption, "muted")])
        self.refresh()

    def render(self) -> Content:
        return self._drawing.text


def _tasks_to_plot(subject: Subject, board: Board) -> Sequence[Task]:
    if subject.marked:
        goal = board.goal.metric if board.goal else ""
        return sorted(subject.marked, key=lambda task: board.order(task.key, goal))[:MOST_CURVES]
    if subject.is_whole and board.metrics:
        keys = (board.ranking or list(board.metrics))[: len(TONES)]
        return sorted((task for task in subject.group.tasks() if task.key in keys), key=lambda t: keys.index(t.key))
    return [subject.task] if subject.task else []


def _no_metrics(board: Board) -> list[Toned]:
    ways = ["loss=0.3   loss: 0.3   | loss 0.3 |", '{"loss": 0.3}   or a progress bar']
    return [
        "",
        "No metrics yet.",
        "",
        [("Numbers that it prints appear here:", "muted")],
        *(f"  {way}" for way in ways),
        [("The spec's `metrics` adds patterns and files.", "muted")],
        "",
        *([(_brief(problem), "warn")] for problem in board.problems[:5]),
    ]


def _brief(problem: str) -> str:
    """With the file's name in place of its path."""
    path, colon, cause = problem.partition(": ")
    return one_line(f"{path.rpartition('/')[2]}: {cause}" if colon else problem)


def _plots(subject: Subject, board: Board, tasks: Sequence[Task], page: int, width: int, height: int) -> Drawing:
    given = [name for name in board.names if any(board.series(task.key, name) for task in tasks)]
    moving = [name for name in board.measures if any(_moves(board, task, name) for task in tasks)]
    lines = _legend(subject, board, tasks, rows=max(1, height // 3)) if len(tasks) > 1 else []
    if len(tasks) == 1:
        lines += _values(board, tasks[0], [name for name in given if name not in moving], width)[: max(1, height // 2)]
    lines += [[(_brief(problem), "warn")] for problem in board.problems[:1]]
    room = height - len(lines)
    at_once = max(1, min(len(moving), room // PLOT_HEIGHT))
    pages = math.ceil(len(moving) / at_once) or 1
    plots: list[Toned] = []
    for name in moving[page % pages * at_once :][:at_once]:
        plots += _plot(board, tasks, name, width, max(5, room // at_once))
    notes = [f"{len(tasks)} of {len(subject.marked):,} marked"] if len(subject.marked) > len(tasks) else []
    if not subject.marked and len(tasks) < len(board.metrics) and subject.is_whole:
        notes.append(f"the {'best' if board.ranking else 'first'} {len(tasks)} of {len(board.metrics):,}")
    if pages > 1:
        notes.append(f"m: more metrics ({page % pages + 1}/{pages})")
    return Drawing(as_lines([*plots, *lines]), " · ".join(notes), pages)


def _moves(board: Board, task: Task, name: str) -> bool:
    series = board.series(task.key, name)
    return bool(series and series.size > 1)


def _plot(board: Board, tasks: Sequence[Task], name: str, width: int, height: int) -> list[Toned]:
    tones = ["busy"] if len(tasks) == 1 else [*TONES, *["faint"] * len(tasks)]
    shown = [
        (series, tone) for task, tone in zip(tasks, tones, strict=False) if (series := board.series(task.key, name))
    ]
    axes = {series.curve()[0] for series, _ in shown}
    curves = [Curve(series.curve(by_line=len(axes) > 1)[1], tone) for series, tone in reversed(shown)]
    is_logarithmic = spans_decades([value for curve in curves for _, value in curve.points])
    about = f"by {axes.pop() if len(axes) == 1 else 'line'}{', log scale' if is_logarithmic else ''}"
    latest = value_cell(board, tasks[0].key, name) if len(tasks) == 1 else ""
    along, up = Scale(label="{:,.8g}".format), Scale(label=lambda y: number_text(y, 3), is_logarithmic=is_logarithmic)
    title = joined([[(title_of(board, name), "strong")], latest, [(about, "muted")]], "  ")
    return [title, *draw_curves(curves, width, height - 1, along, up)]


def _legend(subject: Subject, board: Board, tasks: Sequence[Task], rows: int) -> list[Toned]:
    name = board.goal.metric if board.goal else board.names[0]
    labels = [subject.names.short(task.step, task.number) for task in tasks]
    varying = {step: table.varying() for step, table in subject.params.items()}
    lines: list[Toned] = []
    for task, label, tone in zip(tasks[:rows], labels, TONES, strict=False):
        table = subject.params.get(task.step)
        settings = [f"{table.names[n]}={table.rows[task.position][n]}" for n in varying[task.step]] if table else []
        value = "".join(words for words, _ in value_cell(board, task.key, name))
        mark = BEST if task.key == board.best else " "
        words = f"━━ {label.rjust(max(map(len, labels)))} {mark} {value:<7} "
        lines.append([(words, tone), (one_line(" ".join(settings)), "muted")])
    return lines


def _values(board: Board, task: Task, names: list[str], width: int) -> list[Toned]:
    """Those that have no curve, as many to a line as fit."""
    lines: list[list[tuple[str, str]]] = []
    for name in names:
        entry = [(f"{name} ", "muted"), *value_cell(board, task.key, name), ("   ", "")]
        if not lines or sum(len(words) for words, _ in (*lines[-1], *entry)) > width:
            lines.append([])
        lines[-1] += entry
    return list(lines)
