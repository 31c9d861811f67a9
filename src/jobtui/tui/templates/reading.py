"""A dialog that shows all of a long text, or a difference, before the user agrees to it."""

from __future__ import annotations

import textwrap

from rich.cells import chop_cells
from rich.segment import Segment
from rich.style import Style
from textual.app import ComposeResult
from textual.binding import Binding
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widgets import Static

from jobtui.model.text import one_line
from jobtui.tui.common.dialogs import Dialog
from jobtui_widgets.toned import content

_TONES = {"──": "heading", "+": "added", "-": "removed", "note:": "note"}


class Lines(ScrollView, can_focus=True):
    """Long lines are folded and none is left out. Only those in view are drawn."""

    COMPONENT_CLASSES = {f"lines--{tone}" for tone in _TONES.values()}
    DEFAULT_CSS = """
    Lines {
        height: 1fr; margin-top: 1; overflow-x: hidden; scrollbar-size-vertical: 1; scrollbar-gutter: stable;
        & > .lines--heading { color: $text-accent; }
        & > .lines--added { color: $text-success; }
        & > .lines--removed { color: $text-error; }
        & > .lines--note { color: $text-warning; }
    }
    """
    BINDINGS = [
        Binding("space", "page_down", show=False),
        Binding("j", "scroll_down", show=False),
        Binding("k", "scroll_up", show=False),
    ]

    def __init__(self, lines: list[str]) -> None:
        super().__init__()
        self._lines, self._width = lines, 0
        self._folded: list[tuple[str, str]] = []

    def on_resize(self) -> None:
        if (width := max(8, self.size.width - 1)) != self._width:
            self._width = width
            self._folded = [(part, _tone(line)) for line in self._lines for part in _fold(one_line(line), width)]
            self.virtual_size = Size(0, len(self._folded))

    def render_line(self, y: int) -> Strip:
        base, position = self.rich_style, self.scroll_offset.y + y
        text, tone = self._folded[position] if position < len(self._folded) else ("", "")
        colour = Style(color=self.get_component_rich_style(f"lines--{tone}").color) if tone else None
        return Strip([Segment(text, base + colour)]).adjust_cell_length(self.size.width, base)


def _tone(line: str) -> str:
    return next((tone for start, tone in _TONES.items() if line.startswith(start)), "")


def _fold(line: str, width: int) -> list[str]:
    if len(line) <= width and line.isascii():
        return [line]
    wrapped = textwrap.wrap(line[2:], width - 2, drop_whitespace=False, break_on_hyphens=False)
    first, *rest = [part for each in wrapped for part in chop_cells(each, width - 2)] or [""]
    return [line[:2] + first, *(f"  {part}" for part in rest)]


class Reading(Dialog[bool]):
    AUTO_FOCUS = "Lines"
    DEFAULT_CSS = "Reading > Vertical { width: 120; height: 100%; max-height: 60; padding: 0 1; }"
    BINDINGS = [
        Binding("y", "accept", show=False),
        Binding("n,q", "back", show=False),
        Binding("enter", "", show=False),
    ]

    def __init__(self, title: str, summary: str, lines: list[str], accept: str) -> None:
        """Enter does not agree: this opens when a source answers, and that key may be meant for something else."""
        super().__init__(title, accept, "y")
        self._summary, self._lines = summary, lines

    def body(self) -> ComposeResult:
        yield Static(content(self._summary))
        yield Lines(self._lines)

    def action_accept(self) -> None:
        self.finish(True)
