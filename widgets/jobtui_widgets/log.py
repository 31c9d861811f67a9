"""A bounded, followed view of a log: colours, progress bars that redraw with \\r, wrapping and search."""

from __future__ import annotations

import re
import textwrap
from bisect import bisect_right
from itertools import accumulate

from rich.ansi import AnsiDecoder
from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual.binding import Binding
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

MAX_LINES = 20_000
MAX_LINE_LENGTH = 4000
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,60}m")
_UNSAFE = re.compile(r"\x1b(?!\[[0-9;]{0,60}m)|[\x00-\x08\x0b\x0c\x0e-\x1a\x1c-\x1f\x7f-\x9f]")


def _settled(line: str) -> str:
    """What a terminal would end up showing: the text after the last \\r, which may still be waiting for more."""
    drawn = line.rstrip("\r").rpartition("\r")[2].expandtabs()
    return (drawn if len(drawn) <= MAX_LINE_LENGTH else drawn[:MAX_LINE_LENGTH] + "…") + "\r" * line.endswith("\r")


def _plain(line: str) -> str:
    return _UNSAFE.sub("", _COLOUR.sub("", line)).removesuffix("\r")


class LogView(ScrollView, can_focus=True):
    COMPONENT_CLASSES = {"log--match", "log--current", "log--placeholder"}
    DEFAULT_CSS = """
    LogView {
        scrollbar-size: 1 1; overflow-y: scroll; scrollbar-background: transparent;
        & > .log--match { background: $warning 35%; text-style: underline; }
        & > .log--current { background: $warning; color: $background; text-style: bold underline; }
        & > .log--placeholder { color: $foreground 60%; }
    }
    """
    BINDINGS = [
        Binding("k", "scroll_up", show=False),
        Binding("j", "scroll_down", show=False),
        Binding("G", "scroll_end", show=False),
    ]

    class TopReached(Message):
        """The user has scrolled to the first line held; earlier text can be given to `prepend`."""

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.lines = [""]  # the last is unfinished
        self._widths = [0]
        self._starts = [0]  # the first screen row of each line, then the number of rows
        self.wraps, self.placeholder, self.needle = True, "", ""
        self._match: int | None = None
        self._follows = True

    def clear(self, placeholder: str = "") -> None:
        self.lines, self._widths, self._match, self._follows, self.placeholder = [""], [0], None, True, placeholder
        self._lay_out()

    def append(self, text: str) -> None:
        new = [_settled(line) for line in (self.lines.pop() + text).split("\n")[-MAX_LINES:]]
        self.lines += new
        self._widths[-1:] = map(cell_len, map(_plain, new))
        # Text that the user has scrolled back to stays until there is much too much.
        if (excess := len(self.lines) - MAX_LINES) > (0 if self._follows else 4 * MAX_LINES):
            del self.lines[:excess], self._widths[:excess]
            self._match = None
        self._lay_out()

    def prepend(self, text: str) -> None:
        new = [_settled(line) for line in text.removesuffix("\n").split("\n")]
        self.lines[:0], self._widths[:0] = new, map(cell_len, map(_plain, new))
        self._match = None if self._match is None else self._match + len(new)
        self._lay_out()
        self.scroll_to(y=self.scroll_y + self._starts[len(new)], animate=False, immediate=True)

    def toggle_wrap(self) -> None:
        top, self.wraps = bisect_right(self._starts, self.scroll_offset.y) - 1, not self.wraps
        self._lay_out()
        if not self._follows:
            self.scroll_to(0, self._starts[top], animate=False, immediate=True)

    def search(self, needle: str) -> int:
        """Go to the last match, and say how many lines hold one."""
        self.needle, self._match = needle.lower(), None
        self.next_match(-1)
        return len(self._matches())

    def _matches(self) -> list[int]:
        return [n for n, line in enumerate(self.lines) if self.needle in _plain(line).lower()] if self.needle else []

    def next_match(self, direction: int) -> None:
        if matches := self._matches():
            at = matches.index(self._match) + direction if self._match in matches else -1
            self._go_to(matches[at % len(matches)])
        self.refresh()

    def go_to_line_with(self, text: str) -> None:
        """Make the first match whose line holds this text the current one."""
        number = next((n for n in self._matches() if text in self.lines[n]), None)
        if number is not None:
            self._go_to(number)
            self.refresh()

    def _go_to(self, number: int) -> None:
        self._match = number
        self.scroll_to(y=self._starts[number] - self.size.height // 2, animate=False, immediate=True)

    def on_resize(self) -> None:
        self._lay_out()

    def _lay_out(self) -> None:
        room, follows = max(1, self.scrollable_content_region.width), self._follows
        widths = self._widths if self._widths[-1] else self._widths[:-1]
        self._starts = [0, *accumulate((width - 1) // room + 1 if self.wraps and width else 1 for width in widths)]
        self.virtual_size = Size(0 if self.wraps else max(self._widths), self._starts[-1])
        if follows:
            self.scroll_end(animate=False, immediate=True, x_axis=False)
        self._follows = follows
        self.refresh()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self._follows = new_value >= self.max_scroll_y
        if new_value == 0 and not self._follows:
            self.post_message(self.TopReached())

    def render_line(self, y: int) -> Strip:
        room, base, row = self.scrollable_content_region.width, self.rich_style, self.scroll_offset.y + y
        if not self._starts[-1]:
            words = "".join(textwrap.wrap(_plain(self.placeholder), max(1, room))[y : y + 1])
            return Strip([Segment(words, self.get_component_rich_style("log--placeholder"))]).crop_extend(0, room, base)
        if row >= self._starts[-1]:
            return Strip.blank(room, base)
        number = bisect_right(self._starts, row) - 1
        text = AnsiDecoder().decode_line(_UNSAFE.sub("", self.lines[number]).removesuffix("\r"))
        if self.needle:
            style = self.get_component_rich_style("log--current" if number == self._match else "log--match")
            text.highlight_words([self.needle], style, case_sensitive=False)
        segments = Segment.apply_style(
            (Segment(s.text, s.style or Style()) for s in text.render(self.app.console)), base
        )
        left = (row - self._starts[number]) * room if self.wraps else self.scroll_offset.x
        return Strip(segments).crop_extend(left, left + room, base)
