"""The table of one run's tasks."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from jobtui.model.group import Group, Task
from jobtui.model.sweep import Tasks
from jobtui.model.task_names import TaskNames
from jobtui.model.text import one_line
from jobtui.policy.brief import remark
from jobtui.policy.leaderboard import Board
from jobtui.services.results.metrics.reader import MetricReader
from jobtui.services.status.parameters import Parameters
from jobtui.tui.common import arrange
from jobtui.tui.common.arranged_table import ArrangedTable
from jobtui.tui.common.background import background, in_thread, toast
from jobtui.tui.common.cells import count_words, duration, state_cell
from jobtui.tui.jobs.metrics import filters
from jobtui.tui.jobs.metrics.cells import BEST, metric_cell, title_of
from jobtui.tui.jobs.metrics.following import FOR_A_SPARKLINE, Reaches, boards
from jobtui.tui.jobs.notes import Notes
from jobtui_widgets.table import Column
from jobtui_widgets.toned import Toned, content, joined

METRIC_COLUMNS, METRIC_SORTS = 4, 12
LEAST_PATH = 20  # characters


def _brief(value: str, width: int = 30) -> str:
    """A random draw to three digits, a long path by its end, and other long text by its two ends."""
    if "/" in value and len(value) > max(width, LEAST_PATH):
        return f"…{value[1 - max(width, LEAST_PATH) :]}"
    if re.fullmatch(r"-?\d+\.\d{10,}(e[-+]?\d+)?", value):
        return f"{float(value):.3g}"
    return value if len(value) <= width else f"{value[: width // 2]}…{value[1 - width // 2 :]}"


def _longest_settings(params: Mapping[str, Tasks]) -> int:
    """The width of `name=value name=value`, going by each step's first tasks."""
    longest = 0
    for table in params.values():
        for values in table.rows[:200]:
            settings = [f"{name}={_brief(value)}" for name, value in zip(table.names, values, strict=True)]
            longest = max(longest, len(" ".join(settings)))
    return longest


def _task_columns(group: Group, names: TaskNames, settings_width: int, metrics: list[str]) -> list[Column]:
    """The first metric outlasts the time and the job's id when room is short."""
    label_width = min(24, names.width) or len(str(group.count))
    if len(group.steps) > 1:
        label_width += 1 + max(map(len, group.steps))
    overflow = max(0, settings_width - 30)
    about = Column("Name", 10, stretch=1)
    if settings_width:
        about = Column("Parameters", max(10, settings_width - overflow), stretch=overflow)
    return [
        Column("Task", max(4, label_width)),
        Column("State", 9),
        about,
        *(Column(title, 7, drop=2 * place) for place, title in enumerate(metrics)),
        Column("Details", 8 if metrics else 14 if overflow else 26, stretch=3),
        Column("Time", 6, right=True, drop=3),
        Column("Job", 9, drop=9),
    ]


def _draw_ahead(board: Board, tasks: Sequence[Task], names: list[str]) -> None:
    """The cells are cached, so the frame that shows them need not draw their sparklines."""
    for task in tasks:
        for name in names:
            metric_cell(board, task.key, name)


def _order(board: Board, name: str, task: Task) -> float:
    return board.order(task.key, name)


class TasksTable(ArrangedTable[Task]):
    sorts = arrange.TASK_SORTS
    filter_example = "state:fail lr=0.1 loss<0.5 nan"

    def __init__(self, notes: Notes, group: Group, params: Mapping[str, Tasks]) -> None:
        longest = _longest_settings(params)
        # Where they do not fit, the values that differ must do; Usage has them all.
        self._varying = {step: table.varying() for step, table in params.items()} if longest > 34 else {}
        self._settings_width, self.board, self._metrics = longest, Board(), list[str]()
        self._names = TaskNames(group, params)
        super().__init__(_task_columns(group, self._names, longest, []), self._cells, lambda task: task[:2])
        self.cluster, self.notes, self.group, self._params = notes.feed.cluster, notes, group, params
        self.facts = lambda task, field: arrange.task_facts(task, self.params_of(task), field)

    @background
    async def on_mount(self) -> None:
        self._show_board(self.cluster.shared(MetricReader).board(self.group))
        async for board in boards(self.notes.feed, self, self._wanted):
            if board is not self.board:
                await in_thread(_draw_ahead, board, self.rows_in_view, self._metrics or board.measures[:METRIC_COLUMNS])
                self._show_board(board)

    def _wanted(self) -> tuple[Group, Reaches]:
        reach = FOR_A_SPARKLINE if self._metrics else 0
        return self.group, dict.fromkeys((task.key for task in self.rows_in_view), reach)

    def _show_board(self, board: Board) -> None:
        if board is self.board:
            return
        if board.is_partial and board.metrics and not self.board.metrics:
            toast(self, f"Metrics: {board.problems[0]}", "warning")
        self.board = board
        by_metric = {
            name: partial(_order, board, name)
            for name in board.measures[:METRIC_SORTS]
            if name not in arrange.TASK_SORTS
        }
        self.sorts = {"number": arrange.TASK_SORTS["number"], **by_metric, **arrange.TASK_SORTS}
        self.sort_name = self.sort_name if self.sort_name in self.sorts else "number"
        self._choose_columns()
        if self.sort_name in by_metric or self.filter_text:
            self.rearrange()
        self.refresh()

    def _choose_columns(self) -> None:
        """The metric that the rows are sorted by comes first."""
        names = self.board.measures
        first = [self.sort_name] if self.sort_name in names else []
        self._metrics = list(dict.fromkeys([*first, *names]))[:METRIC_COLUMNS]
        titles = [title_of(self.board, name) for name in self._metrics]
        columns = _task_columns(self.group, self._names, self._settings_width, titles)
        if columns != self.columns:
            self.columns, self.needs = columns, {}
            self.measure()

    def next_sort(self) -> None:
        super().next_sort()
        self._choose_columns()

    def filter(self, text: str) -> None:
        super().filter(filters.closed_up(text))

    def test_for(self, word: str) -> Callable[[Task], bool] | None:
        return filters.number_test(word, self.board, self.params_of)

    @property
    def filter_chooses(self) -> bool:
        return bool(self.rows) and not self.marks and filters.tests_numbers(self.filter_text)

    def params_of(self, task: Task) -> dict[str, str]:
        return self._params[task.step].params(task.position) if task.step in self._params else {}

    def _cells(self, task: Task) -> list[Toned]:
        job = task.job
        tries = len(self.group.tries(task))
        told = [(remark(job, self.group.submission_of(job).run), "bad" if job.state == "failed" else "muted")]
        result = joined([[(f"try {tries}" if tries > 1 else "", "muted")], told], " · ")
        return [
            [(self._names.short(task.step, task.number), ""), *self._flag(task)],
            state_cell(job.state),
            self._settings(task) if self._params else job.name,
            *(metric_cell(self.board, task.key, name) for name in self._metrics),
            joined([result, self.notes.of_task(self.group, task)], ": "),
            duration(job.elapsed(time.time())),
            [(job.worker if job.worker is not None else job.id, "muted")],  # the id that the scheduler knows
        ]

    def _flag(self, task: Task) -> list[tuple[str, str]]:
        if task.key in self.board.broken:
            return [(" NaN", "bad")]
        return [(f" {BEST}", "good")] if task.key == self.board.best else []

    def _settings(self, task: Task) -> Toned:
        params = self.params_of(task)
        if task.step in self._varying:
            values, key = list(params.values()), self._names.key(task.step, task.number)
            return " ".join(_brief(values[axis], width=10) for axis in self._varying[task.step] if values[axis] != key)
        return joined([[(f"{name}=", "muted"), (_brief(value), "")] for name, value in params.items()], " ")

    @background
    async def show_group(self, group: Group) -> None:
        tasks = await in_thread(lambda: list(group.tasks()))
        if group.members.keys() != self.group.members.keys():
            self._params, self._names = await in_thread(self.cluster.shared(Parameters).read, group)
            self._varying = {step: self._params[step].varying() for step in self._varying}
        self.group, title = group, [(f"Jobs ▹ {one_line(group.name)}", "strong")]
        self.border_title = content(joined([title, count_words(group.counts)], " · "))
        self.rearrange(tasks)
