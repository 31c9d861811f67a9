"""Beside the form: the tasks, and the native files as they would be."""

from __future__ import annotations

from textual.app import ComposeResult
from textual.containers import Vertical, VerticalScroll
from textual.widgets import Static

from jobtui.model.sweep import Tasks
from jobtui.schedulers.runtime import worth_reading
from jobtui.services.plan.draft import PREVIEW_TASKS, Assessment
from jobtui.tui.common.highlight import highlighted_files
from jobtui_widgets.table import GAP, Column, LineTable
from jobtui_widgets.toned import content

MAX_TASK_ROWS = 12
MAX_COLUMN_WIDTH = 30


class Preview(Vertical):
    DEFAULT_CSS = """
    Preview {
        VerticalScroll.pane { padding: 0 1; }
        LineTable.pane { display: none; max-height: 45%; }
    }
    """

    def __init__(self) -> None:
        super().__init__()
        self._text = Static(classes="verbatim")
        self.files = VerticalScroll(self._text, classes="pane")
        self._tasks = Tasks((), [], [])
        self._table: LineTable[int] = LineTable([], lambda n: [[(str(n), "muted")], *self._tasks.rows[n]], lambda n: n)
        self._table.add_class("pane")
        self._files: dict[str, str] = {}

    def compose(self) -> ComposeResult:
        yield from (self._table, self.files)

    def show(self, assessment: Assessment, scheduler: str, step: int | None) -> None:
        plan = assessment.plan
        is_cut = plan and any(each.count == PREVIEW_TASKS for each in plan.steps)
        note = f" · shown for the first {PREVIEW_TASKS} tasks" if is_cut else ""
        self.files.border_title = content([(scheduler, "strong"), (note, "muted")])
        self.files.border_subtitle = "" if plan else "as it last was; the form has a problem"
        if not plan:
            return
        if (files := worth_reading(assessment.files)) != self._files:
            self._files = files
            self._text.update(highlighted_files(self._files))
        sweeps = [each for each in plan.steps if each.tasks.names]
        if step is not None:
            sweeps = [each for each in sweeps if each.name == assessment.source.spec.steps[step].name]
        self._table.display = bool(sweeps)
        if sweeps:
            whose = f" · those of {sweeps[0].name}" if len(plan.steps) > 1 else ""
            self._table.border_title = content([(assessment.verdict.summary(), "strong"), (whose, "muted")])
            self._show_tasks(sweeps[0].tasks)

    def _show_tasks(self, tasks: Tasks) -> None:
        self._tasks = tasks
        self._table.columns = [Column("#", 3, right=True), *_parameter_columns(tasks, room=self.size.width - 9)]
        self._table.styles.height = min(len(tasks.rows), MAX_TASK_ROWS) + 3
        self._table.show(range(len(tasks.rows)))


def _parameter_columns(tasks: Tasks, room: int) -> list[Column]:
    """Each as wide as its values. Where that is too much, they share the room."""
    columns = []
    for position, name in enumerate(tasks.names):
        longest = max(len(name), *(len(values[position]) for values in tasks.rows))
        columns.append(Column(name, min(longest, MAX_COLUMN_WIDTH)))
    if 0 < room < sum(column.width + GAP for column in columns):
        return [column._replace(stretch=column.width) for column in columns]
    return columns
