"""The Map tab: a workflow's steps as a graph, a sweep as a grid, and rows against the steps that follow them."""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import partial

from textual.content import Content

from jobtui.model.group import Group, Task, overall
from jobtui.model.job import State
from jobtui.model.sheet import task_keys
from jobtui.model.sweep import Tasks
from jobtui.model.text import one_line
from jobtui.policy.leaderboard import Board, TaskKey
from jobtui.services.results.metrics.reader import MetricReader
from jobtui.tui.common.background import in_thread
from jobtui.tui.common.cells import LOOKS, count_marks, progress_bar
from jobtui.tui.jobs.metrics.following import boards
from jobtui.tui.jobs.metrics.grid import Grades
from jobtui.tui.jobs.sweep_axes import Side, sides_of
from jobtui.tui.jobs.tabs.base import ReportTab, Subject, as_lines
from jobtui_widgets.diagrams import graph, grid
from jobtui_widgets.toned import Toned, joined

MOST_COLUMNS, MOST_ROWS = 60, 500
Cells = dict[tuple[str, str], list[TaskKey]]  # by row and column


class MapTab(ReportTab):
    DEFAULT_CSS = "MapTab Static { width: auto; }"
    tells_of_whole_run = True
    _turn = 0  # picks the grid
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
        lines += _grid(group, step, params, turn, Grades(board))
    return lines or [[("A map shows a sweep as a grid, or a workflow as a graph. This job is neither.", "muted")]]


def _step_label(name: str, counts: Counter[State]) -> Toned:
    state = overall(counts)
    many = [*progress_bar(counts, 10), (" ", ""), *count_marks(counts)] if counts.total() > 1 else []
    return [(f"{name}  ", "strong"), (f"{state:<10}", LOOKS[state][1]), *many]


def _grid(group: Group, step: str, params: Mapping[str, Tasks], turn: int, grades: Grades) -> list[Toned]:
    """Rows against steps, or two axes at a time. A cell sums up the tasks that differ in the other axes."""
    sides, chain = sides_of(group.run, step, params[step]), _chain_of(group, step)
    choices = [partial(_by_axes, step, pair) for pair in itertools.combinations(sides, 2)]
    if len(chain) > 1:
        choices.insert(0, partial(_by_steps, group, {name: params[name] for name in chain}))
    corner, cells = choices[turn % len(choices)]() if choices else _by_axes(step, sides)
    all_rows = list(dict.fromkeys(row for row, _ in cells))
    all_columns = list(dict.fromkeys(column for _, column in cells))
    rows, columns = all_rows[: MOST_ROWS if len(all_columns) < 10 else MOST_COLUMNS], all_columns[:MOST_COLUMNS]
    marks: dict[tuple[str, str], Toned] = {}
    for key in filter(cells.__contains__, itertools.product(rows, columns)):
        states = Counter(group.steps[name][position].state for name, position in cells[key])
        marks[key] = [*grades.cell(cells[key]), *_cell_marks(states)]
    notes = ["g shows other axes"] if len(choices) > 1 else []
    if len(rows) < len(all_rows):
        notes.append(f"the first {len(rows)} of {len(all_rows):,} rows")
    if len(columns) < len(all_columns):
        notes.append(f"the first {len(columns)} of {len(all_columns):,} columns")
    counts = sum((group.step_counts[name] for name in chain), Counter[State]())
    legends = filter(None, [grades.legend(), *_legend(counts)])
    return [*grid(corner, rows, columns, marks), "", *legends, [("; ".join(notes), "muted")]]


def _chain_of(group: Group, step: str) -> list[str]:
    """The steps that share their rows with this one through `after_each`, parents first."""
    first_of: dict[str, str] = {}
    for each in group.run.steps if group.run else ():
        first_of[each.name] = first_of.get(each.after_each, each.name)
    return [name for name, first in first_of.items() if first == first_of[step]]


def _by_axes(step: str, sides: Sequence[Side]) -> tuple[str, Cells]:
    cells: Cells = defaultdict(list)
    for position, row in enumerate(sides[0].labels):
        cells[row, sides[1].labels[position] if len(sides) > 1 else ""].append((step, position))
    return " ╲ ".join(side.title for side in sides), cells


def _by_steps(group: Group, tables: Mapping[str, Tasks]) -> tuple[str, Cells]:
    """In a rerun the steps may have different tasks, so rows are matched by number."""
    rows = {number: row for table in tables.values() for number, row in zip(table.indices, table.rows, strict=True)}
    numbers = sorted(rows)
    first, table = next(iter(tables.items()))
    whole = Tasks(table.names, numbers, [rows[number] for number in numbers])
    keys = task_keys(group.run, first, whole) if group.run else []
    names = Side(table.names[0], list(map(one_line, keys))) if keys else _row_names(whole)
    name_of = dict(zip(numbers, names.labels, strict=True))
    positions = {step: {number: n for n, number in enumerate(table.indices)} for step, table in tables.items()}
    cells: Cells = {
        (name_of[number], step): [(step, position_of[number])]
        for step, position_of in positions.items()
        for number in numbers
        if number in position_of
    }
    return names.title, cells


def _row_names(table: Tasks) -> Side:
    """Without a sheet: the first parameter if that tells them apart, or else their numbers."""
    firsts = [one_line(row[0]) for row in table.rows]
    return (
        Side(table.names[0], firsts) if len(set(firsts)) == len(firsts) else Side("task", list(map(str, table.indices)))
    )


def _cell_marks(counts: Counter[State]) -> list[tuple[str, str]]:
    return count_marks(counts) if counts.total() > 1 else [LOOKS[overall(counts)]]


def _legend(counts: Counter[State]) -> list[Toned]:
    """More than four on a line would not fit beside the table."""
    entries = [[(f"{mark} {state}", tone)] for state, (mark, tone) in LOOKS.items() if counts[state]]
    return [joined(entries[start : start + 4], "  ") for start in range(0, len(entries), 4)]
