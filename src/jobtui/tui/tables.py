"""The two tables of the Jobs screen: every run and job, and the tasks of one of them."""

from __future__ import annotations

import asyncio
import re
import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, Generic

from textual.widget import Widget

from jobtui.model.group import Group, Task
from jobtui.model.job import Job
from jobtui.model.sweep import Tasks
from jobtui.model.text import last_line, one_line
from jobtui.services import arrange
from jobtui.services.cluster import Cluster
from jobtui.tui.background import in_thread, task
from jobtui.tui.cells import ROW_COLUMNS, count_words, duration, outcome, row_cells, state_cell
from jobtui_widgets.table import Column, LineTable, RowT
from jobtui_widgets.toned import Toned, content, joined

IN_PLACE_ROWS = 2000  # up to here arranging is quicker than starting a thread


class ArrangedTable(LineTable[RowT], Generic[RowT]):
    """A table that filters and sorts its rows, off the event loop when there are many."""

    sorts: Mapping[str, Callable[[RowT], Any]]
    facts: Callable[[RowT, str], str]

    def __init__(
        self, columns: Sequence[Column], cells: Callable[[RowT], Sequence[Toned]], key: Callable[[RowT], Hashable]
    ) -> None:
        super().__init__(columns, cells, key)
        self.add_class("pane")
        self.all_rows: Sequence[RowT] = ()
        self.filter_text, self.sort_name, self.is_reversed = "", next(iter(self.sorts)), False
        self.empty_text: Sequence[Toned] = ()
        self.wanted_key: Hashable = None  # where the cursor goes once that row exists

    def rearrange(self, rows: Sequence[RowT] | None = None, to_top: bool = False) -> None:
        self.all_rows = self.all_rows if rows is None else rows
        arguments = (self.all_rows, self.filter_text, self.facts, self.sorts[self.sort_name], self.is_reversed)
        self.workers.cancel_group(self, "_arrange_in_thread")
        if len(self.all_rows) <= IN_PLACE_ROWS:
            self._show_arranged(arrange.arranged(*arguments), to_top)
        else:
            self._arrange_in_thread(arguments, to_top)

    @task
    async def _arrange_in_thread(self, arguments: tuple[Any, ...], to_top: bool) -> None:
        self._show_arranged(await in_thread(arrange.arranged, *arguments), to_top)

    def _show_arranged(self, rows: Sequence[RowT], to_top: bool) -> None:
        self.placeholder = [[(f"Nothing matches {self.filter_text}", "muted")]] if self.all_rows else self.empty_text
        self.show(rows, self.key(rows[0]) if to_top and rows else self.wanted_key)
        if rows and self.key(rows[self.cursor]) == self.wanted_key:
            self.wanted_key = None
        self.describe()

    def describe(self) -> None:
        parts: list[Toned] = [
            [(f"{len(self.marks):,} marked", "busy")] if self.marks else "",
            [(f"/{self.filter_text}: {len(self.rows):,} of {len(self.all_rows):,}", "warn")]
            if self.filter_text
            else "",
            f"by {self.sort_name}{', reversed' * self.is_reversed}" if self.rows else "",
        ]
        self.border_subtitle = content(joined(parts, " · "))

    def next_sort(self) -> None:
        names = list(self.sorts)
        self.sort_name = names[(names.index(self.sort_name) + 1) % len(names)]
        self.rearrange(to_top=True)

    def reverse(self) -> None:
        self.is_reversed ^= True
        self.rearrange(to_top=True)

    def filter(self, text: str) -> None:
        self.filter_text = text.strip()
        self.rearrange()

    async def ask_filter(self) -> None:
        from jobtui.tui.find_line import FindLine

        assert isinstance(self.parent, Widget)
        await self.parent.mount(FindLine(self, self.filter_text, "train state:fail label:project=meta", self.filter))

    def chosen(self) -> list[RowT]:
        """The marked rows that are in view of the filter, else the one under the cursor."""
        marked = [row for row in self.rows if self.key(row) in self.marks] if self.marks else []
        return marked or list(self.rows[self.cursor : self.cursor + 1])


class RunsTable(ArrangedTable[Job | Group]):
    sorts = arrange.ROW_SORTS

    def __init__(self) -> None:
        super().__init__(ROW_COLUMNS, row_cells, lambda row: row.id)
        self.facts = arrange.facts_of


def _brief(value: str, width: int = 30) -> str:
    """A random draw to three digits, and other long text by its two ends."""
    if re.fullmatch(r"-?\d+\.\d{10,}(e[-+]?\d+)?", value):
        return f"{float(value):.3g}"
    return value if len(value) <= width else f"{value[: width // 2]}…{value[1 - width // 2 :]}"


class TasksTable(ArrangedTable[Task]):
    sorts = arrange.TASK_SORTS

    def __init__(self, cluster: Cluster, group: Group, params: Mapping[str, Tasks]) -> None:
        self._has_steps = len(group.steps) > 1
        samples = (zip(table.names, row, strict=True) for table in params.values() for row in table.rows[:200])
        longest = max((len(" ".join(f"{name}={_brief(value)}" for name, value in row)) for row in samples), default=0)
        # Where they do not fit, the values that differ must do; Usage has them all.
        self._varying = {step: table.varying() for step, table in params.items()} if longest > 34 else {}
        columns = (
            Column("Task", max(4, len(str(group.count)) + self._has_steps * (1 + max(map(len, group.steps))))),
            Column("State", 9),
            Column("Parameters" if longest else "Name", min(max(10, longest), 30), max(longest - 30, not longest)),
            Column("Result", 26 if longest <= 30 else 14, stretch=3),
            Column("Time", 6, right=True, drop=1),
            Column("Job", 9, drop=2),
        )
        super().__init__(columns, self._cells, lambda task: task[:2])
        self.cluster, self.group, self._params = cluster, group, params
        self._errors: dict[str, str] = {}  # by job id: the last line of its stderr
        self.facts = lambda task, field: arrange.task_facts(task, self.params_of(task), field)

    def params_of(self, task: Task) -> dict[str, str]:
        return self._params[task.step].params(task.position) if task.step in self._params else {}

    def _cells(self, task: Task) -> list[Toned]:
        job = task.job
        is_alone = self._has_steps and len(self.group.steps[task.step]) == 1
        values = self.params_of(task)
        settings = [[(f"{name}=", "muted"), (_brief(value), "")] for name, value in values.items()]
        if task.step in self._varying:
            settings = [[(_brief([*values.values()][n], 10), "")] for n in self._varying[task.step]]
        result = joined(
            [[(outcome(job), "bad" if job.state == "failed" else "muted")], self._errors.get(job.id, "")], ": "
        )
        label = task.step if is_alone else f"{task.step * self._has_steps} {task.number}".strip()
        name = "" if self._params else job.name
        return [
            label,
            state_cell(job.state),
            joined(settings, " ") or name,
            result,
            duration(job.elapsed(time.time())),
            [(job.id, "muted")],
        ]

    @task
    async def show_group(self, group: Group) -> None:
        tasks = await in_thread(lambda: list(group.tasks()))
        self.group, title = group, [(f"Jobs ▹ {one_line(group.name)}", "strong")]
        self.border_title = content(joined([title, count_words(group.counts)], " · "))
        self.rearrange(tasks)
        self.read_errors()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self.read_errors()

    def on_line_table_highlighted(self) -> None:
        self.read_errors()

    @task
    async def read_errors(self) -> None:
        from jobtui.services import logs

        await asyncio.sleep(0.15)
        failed = [
            task.job for task in self.rows_in_view if task.job.state == "failed" and task.job.id not in self._errors
        ]
        if failed:
            paths = await in_thread(
                lambda: [logs.log_path(self.cluster, job, self.group.folder, True) for job in failed]
            )
            tails = await in_thread(logs.tails, self.cluster, paths, 2000)
            self._errors |= {job.id: last_line(tail) for job, tail in zip(failed, tails, strict=False)}
            self.refresh()
