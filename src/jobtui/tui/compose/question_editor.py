"""One question of a template: its control, its help, and what is wrong with its answer."""

from __future__ import annotations

from contextlib import suppress

from msgspec import Meta
from textual.app import ComposeResult
from textual.widgets import Static

from jobtui.model.answered import Answer, as_typed
from jobtui.model.fields import Field, Plain
from jobtui.model.question import Question
from jobtui.model.text import one_line
from jobtui.model.units import counted
from jobtui.services.plan.asking import Sheet
from jobtui.tui.common.editors import FieldEditor, Line, Lines
from jobtui_widgets.choices import Choices
from jobtui_widgets.pick import Pick
from jobtui_widgets.toned import content

MOST_PICKABLE = 12  # choices; more are typed, with completion
ROWS_SHOWN, WIDEST_CELL = 3, 24
_HINTS = {
    "choice": "←→ choose; Space marks several, which make a sweep",
    "flag": "←→ or Space change it",
    "integer": "several, with commas or as FIRST..LAST, make a sweep",
    "number": "several, as 0.1, 0.2, make a sweep",
    "file": "^o browses",
    "folder": "^o browses",
    "table": "on this machine; ^o browses",
}


def _shortened(cell: str) -> str:
    """A path differs from the next at its end."""
    return cell if len(cell) <= WIDEST_CELL else f"…{cell[1 - WIDEST_CELL :]}"


class QuestionEditor(FieldEditor):
    DEFAULT_CSS = """
    QuestionEditor {
        &:focus-within { opacity: 1; }  /* without a rule of its own, its label would not follow the focus */
        .help { color: $foreground 55%; }
        .sheet { display: none; text-wrap: nowrap; text-overflow: ellipsis; }
    }
    """

    def __init__(self, name: str, question: Question, given: Answer, label_width: int) -> None:
        self.question = question
        super().__init__(name, Field(name, (str,), Meta(title=name)), given)
        is_typed = isinstance(self.control, Line)
        hint = "several, with commas, make a sweep" if question.choices and is_typed else _HINTS.get(question.kind)
        self.help_text = "; ".join(filter(None, [one_line(question.expects()) * is_typed, hint]))
        self._label_width = label_width
        self._help = Static(content(one_line(" ".join(question.help.split()))), classes="help")
        self._help.display = bool(question.help)
        self._sheet = Static(classes="sheet")
        self.offer(list(question.choices))

    def _new_control(self, value: Plain, inherited: Plain) -> Line | Lines | Choices:
        question, picked = self.question, list[str]()
        if question.kind == "flag" or 0 < len(question.choices) <= MOST_PICKABLE:
            with suppress(ValueError):
                picked = list(question.read(value).values)
            if question.kind == "flag":
                return Pick(("yes", "no"), ["yes" if picked == ["true"] else "no"])
            return Pick(question.choices, picked, many=True)
        blank = as_typed(question.default_answer) or question.expects()
        line = Line(as_typed(value), "optional" if question.optional else one_line(blank))
        line.select_on_focus = True  # so that typing replaces the default
        return line

    def compose(self) -> ComposeResult:
        row, problems = super().compose()
        yield from (row, self._help, self._sheet, problems)

    def on_mount(self) -> None:
        self.query_one(".label").styles.width = self._label_width
        for line in (self._help, self._sheet, self.problems_line):
            line.styles.margin = (0, 0, 0, self._label_width + 1)

    def type_in(self, text: str) -> None:
        assert isinstance(self.control, Line)
        self.control.value = text
        self.control.action_end()

    def show_sheet(self, sheet: Sheet | None) -> None:
        self._sheet.display = bool(sheet)
        if not sheet:
            return
        rows = [[_shortened(one_line(cell)) for cell in row] for row in (sheet.columns, *sheet.rows[:ROWS_SHOWN])]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        header, *lines = ("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) for row in rows)
        count = f"{counted(len(sheet.rows), 'row')}: "
        indented = "".join(f"\n{' ' * len(count)}{line}" for line in lines)
        self._sheet.update(content([(count, "good"), (header, "strong"), (indented, "muted")]))
