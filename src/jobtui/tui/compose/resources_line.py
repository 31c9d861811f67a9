"""CPUs, memory, time and GPUs on one line of the form."""

from __future__ import annotations

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widget import Widget
from textual.widgets import Static

from jobtui.tui.common.editors import FieldEditor

_SHARES = {"memory": 18, "time": 16}  # of the line's width; any other field has 14


class ResourcesLine(Widget):
    """Their problems stand beneath the whole line, each with its field's name."""

    DEFAULT_CSS = """
    ResourcesLine {
        height: auto;
        & > Horizontal { height: 1; }
        .heading { width: 13; color: $foreground 70%; }
        FieldEditor .label { width: auto; padding: 0 1; }
        FieldEditor Line.-textual-compact { padding: 0 0 0 1; }
        & > .problems { margin-left: 14; display: none; }
    }
    """

    def __init__(self, editors: Sequence[FieldEditor]) -> None:
        super().__init__()
        self._editors = editors
        for editor in editors:
            editor.shares_its_line = True
            editor.styles.width = f"{_SHARES.get(editor.field.name, 14)}fr"

    def compose(self) -> ComposeResult:
        yield Horizontal(Static("Resources", classes="heading"), *self._editors)
        yield from (editor.problems_line for editor in self._editors)

    def on_resize(self) -> None:
        if self.has_focus_within:
            self.scroll_visible(animate=False)
