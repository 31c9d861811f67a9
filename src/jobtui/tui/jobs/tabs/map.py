"""The Map tab: a workflow's steps as a graph, and a sweep as a grid."""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Mapping

from textual.content import Content

from jobtui.model.group import Group, Task, overall
from jobtui.model.job import State
from jobtui.model.sweep import Tasks
from jobtui.model.text import one_line
from jobtui.policy.leaderboard import Board
from jobtui.services.results.metrics.reader import MetricReader
from jobtui.tui.common.background import in_thread
from jobtui.tui.common.cells import LOOKS, count_marks, progress_bar
from jobtui.tui.jobs.metrics.following import boards
from jobtui.tui.jobs.metrics.grid import Grades
from jobtui.tui.jobs.tabs.base import ReportTab, Subject, as_lines
from jobtui_widgets.diagrams import graph, grid
from jobtui_widgets.toned import Toned, joined

MAX_GRID_SIDE = 60


class MapTab(ReportTab):
    DEFAULT_CSS = "MapTab Static { width: auto; }"
    tells_of_whole_run = True
    _turn = 0  # picks the pair of axes
    _board = Board()

    async def load(self, subject: Subject, is_new: bool) -> None:
        await super().load(subject, is_new)
        if subject.params:
            async for board in boards(self.feed, self, lambda: (self.subject.group, {})):
                if board is not self._board:
                    await super().load(self.subject, False)

    async def report(self, subject: Subject) -> Content:
        self._board = board = self.cluster.shared(MetricReader).board(subject.group)
        return as_lines(await in_thread(_map, subject.group, subject.task, subject.params, self._turn, board))

    def turn(self) -> bool:
        self._turn += 1
        return True


def _map(group: Group, task: Task | None, params: Mapping[str, Tasks], turn: int, board: Board) -> list[Toned]:
    lines: list[Toned] = []
    if group.run and len(group.run.steps) > 1:
        width = max(map(len, group.steps))
        nodes = {
            step.name: (step.after, _step_label(step.name.ljust(width), group.step_counts[step.name]))
            for step in group.run.steps
        }
        lines += [*graph(nodes), ""]
    step = task.step if task and task.step in params else next(iter(params), None)
    if step is not None:
        lines += _grid(group, step, params[step], turn, Grades(board))
    return lines or [[("A map shows a sweep as a grid, or a workflow as a graph. This job is neither.", "muted")]]


def _step_label(name: str, counts: Counter[State]) -> Toned:
    state = overall(counts)
    many = [*progress_bar(counts, 10), (" ", ""), *count_marks(counts)] if counts.total() > 1 else []
    return [(f"{name}  ", "strong"), (f"{state:<10}", LOOKS[state][1]), *many]


def _grid(group: Group, step: str, table: Tasks, turn: int, grades: Grades) -> list[Toned]:
    """Two axes at a time; a cell sums up the tasks that differ in the others."""
    varying = table.varying()
    choices: list[tuple[int, ...]] = list(itertools.combinations(varying, 2)) or [tuple(varying)]
    axes = choices[turn % len(choices)]
    cells, jobs = _positions_by_cell(table, axes), group.steps[step]
    all_rows = list(dict.fromkeys(row for row, _ in cells))
    all_columns = list(dict.fromkeys(column for _, column in cells))
    rows, columns = all_rows[:MAX_GRID_SIDE], all_columns[:MAX_GRID_SIDE]
    marks: dict[tuple[str, str], Toned] = {}
    for key in filter(cells.__contains__, itertools.product(rows, columns)):
        states = Counter(jobs[position].state for position in cells[key])
        marks[key] = [*grades.cell([(step, position) for position in cells[key]]), *_cell_marks(states)]
    notes = []
    if len(choices) > 1:
        notes.append("g shows other axes")
    if max(len(all_rows), len(all_columns)) > MAX_GRID_SIDE:
        notes.append(f"the first {MAX_GRID_SIDE} values of each")
    corner = " ╲ ".join(table.names[axis] for axis in axes)
    legends = filter(None, [grades.legend(), _legend(group.step_counts[step])])
    return [*grid(corner, rows, columns, marks), "", *legends, [("; ".join(notes), "muted")]]


def _positions_by_cell(table: Tasks, axes: tuple[int, ...]) -> dict[tuple[str, str], list[int]]:
    cells: dict[tuple[str, str], list[int]] = defaultdict(list)
    for position, values in enumerate(table.rows):
        row = one_line(values[axes[0]])
        column = one_line(values[axes[1]]) if len(axes) > 1 else ""
        cells[row, column].append(position)
    return cells


def _cell_marks(counts: Counter[State]) -> list[tuple[str, str]]:
    return count_marks(counts) if counts.total() > 1 else [LOOKS[overall(counts)]]


def _legend(counts: Counter[State]) -> Toned:
    return joined([[(f"{mark} {state}", tone)] for state, (mark, tone) in LOOKS.items() if counts[state]], "  ")
