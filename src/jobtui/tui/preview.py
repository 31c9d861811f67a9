"""Beside the form: the tasks, and the native files as they would be."""

from __future__ import annotations

from textual.app import ComposeResult
from textual.containers import Vertical, VerticalScroll
from textual.widgets import Static

from jobtui.model.sweep import Tasks
from jobtui.services.draft import PREVIEW_TASKS, Assessment
from jobtui.tui.highlight import listing
from jobtui_widgets.table import Column, LineTable
from jobtui_widgets.toned import content

MAX_TASK_ROWS = 12


class Preview(Vertical):
    DEFAULT_CSS = """
    Preview {
        VerticalScroll.pane { padding: 0 1; }
        LineTable.pane { display: none; max-height: 45%; }
    }
    """

    def __init__(self) -> None:
        super().__init__()
        self._text = Static(classes="listing")
        self.files = VerticalScroll(self._text, classes="pane")
        self._tasks = Tasks((), [], [])
        self._table: LineTable[int] = LineTable([], lambda n: [[(str(n), "muted")], *self._tasks.rows[n]], lambda n: n)
        self._table.add_class("pane")
        self._files: dict[str, str] = {}

    def compose(self) -> ComposeResult:
        yield from (self._table, self.files)

    def show(self, assessment: Assessment, scheduler: str, step: int | None) -> None:
        plan, verdict = assessment.plan, assessment.verdict
        is_cut = bool(plan and any(each.count == PREVIEW_TASKS for each in plan.steps))
        self.files.border_title = content(
            [(scheduler, "strong"), (f" · shown for the first {PREVIEW_TASKS} tasks" * is_cut, "muted")]
        )
        self.files.border_subtitle = "" if plan else "as it last was; the form has a problem"
        if not plan:
            return
        if assessment.files != self._files:
            self._files = assessment.files
            self._text.update(listing(self._files))
        edited = "" if step is None else assessment.source.spec.steps[step].name
        swept = [each for each in plan.steps if each.tasks.names and edited in ("", each.name)]
        self._table.display = bool(swept)
        if swept:
            tasks = self._tasks = swept[0].tasks
            widths = [
                min(30, max(len(name), *(len(row[n]) for row in tasks.rows))) for n, name in enumerate(tasks.names)
            ]
            is_crowded = sum(widths) + 2 * len(widths) + 9 > self.size.width > 0  # then they share the room
            columns = [Column(name, width, width * is_crowded) for name, width in zip(tasks.names, widths, strict=True)]
            self._table.columns = [Column("#", 3, right=True), *columns]
            shown = f" · those of {swept[0].name}" * (len(plan.steps) > 1)
            self._table.styles.height = min(len(tasks.rows), MAX_TASK_ROWS) + 3
            self._table.border_title = content([(verdict.summary(), "strong"), (shown, "muted")])
            self._table.show(range(len(tasks.rows)))
