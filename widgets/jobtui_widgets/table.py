"""A table whose cost follows the screen and not the data: only the rows in view are ever formatted."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Generic, NamedTuple, TypeVar

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.binding import Binding
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from jobtui_widgets.toned import TONES, Toned, pairs

RowT = TypeVar("RowT")
GUTTER, GAP = 2, 2
PRESSED = 17  # cells
WIDEST = 200  # cells of a measured column
MEASURED_UNSEEN = 20  # rows, of a table that has not been laid out yet


class Column(NamedTuple):
    title: str
    width: int  # the least that it needs
    stretch: int = 0  # its share of the spare room
    drop: int = 0  # when room is short the highest goes first; 0 stays
    right: bool = False
    hides_empty: bool = False  # in a measured table, it is left out until a row has something for it
    presses: bool = False  # in a measured table, others are cut to PRESSED before it is left out


def fit_columns(columns: Sequence[Column], room: int) -> list[int]:
    """The width of each column; 0 for one that is left out."""
    kept = list(range(len(columns)))
    while (spare := room - sum(columns[n].width + GAP for n in kept) + GAP) < 0 and any(columns[n].drop for n in kept):
        kept.remove(max(kept, key=lambda n: columns[n].drop))
    stretch = sum(columns[n].stretch for n in kept) or 1
    return [max(1, c.width + spare * c.stretch // stretch) if n in kept else 0 for n, c in enumerate(columns)]


def fit_measured(columns: Sequence[Column], needs: Mapping[str, int], room: int) -> list[int]:
    """As `fit_columns`, but no column is wider than what it holds, and only those that stretch are cut."""
    wanted = [needs.get(column.title, column.width) for column in columns]
    widths = [min(need, c.width) if c.stretch else need for c, need in zip(columns, wanted, strict=True)]

    def spare() -> int:
        return room + GAP - sum(width + GAP for width in widths if width)

    for n in sorted(range(len(columns)), key=lambda n: -columns[n].drop):
        slack = sum(max(0, width - PRESSED) for column, width in zip(columns, widths, strict=True) if column.stretch)
        if columns[n].drop and spare() + slack * columns[n].presses < 0:
            widths[n] = wanted[n] = 0
    while spare() > 0 and (short := [n for n, width in enumerate(widths) if width < wanted[n]]):
        widths[min(short, key=lambda n: wanted[n] - widths[n])] += 1  # the one that is soonest whole
    while spare() < 0 and (long := [n for n, width in enumerate(widths) if columns[n].stretch and width > 1]):
        widths[max(long, key=widths.__getitem__)] -= 1
    return widths


class _Frame(NamedTuple):
    """What is the same for every line that is drawn at one time, and costly to work out."""

    width: int
    base: Style
    widths: list[int]


@lru_cache(256)
def _in_tone(base: Style, tone: Style) -> Style:
    return base + Style(color=tone.color, bold=tone.bold)


class LineTable(ScrollView, Generic[RowT], can_focus=True):
    """The cursor and the marks follow a row's key, wherever new rows put it."""

    COMPONENT_CLASSES = {"table--cursor", *(f"tone--{tone}" for tone in TONES if tone)}
    DEFAULT_CSS = """
    LineTable {
        overflow-x: hidden; scrollbar-size-vertical: 1;
        & > .table--cursor { background: $foreground 8%; }
        &:focus > .table--cursor { background: $primary 25%; }
        & > .tone--strong { text-style: bold; }
        & > .tone--muted { color: $foreground 60%; }
        & > .tone--faint { color: $foreground 30%; }
        & > .tone--key { color: $text-primary; text-style: bold; }
        & > .tone--good { color: $text-success; }
        & > .tone--bad { color: $text-error; }
        & > .tone--warn { color: $text-warning; }
        & > .tone--busy { color: $text-primary; }
        & > .tone--odd { color: $text-accent; }
    }
    """
    BINDINGS = [
        Binding("up,k", "move(-1)", show=False),
        Binding("down,j", "move(1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
        Binding("home", "move(-1000000000)", show=False),
        Binding("end,G", "move(1000000000)", show=False),
    ]

    @dataclass
    class Highlighted(Message):
        """The cursor is on another row, or the rows are new."""

        table: LineTable[Any]

    @dataclass
    class Opened(Message):
        """A double click."""

        table: LineTable[Any]

    def __init__(
        self,
        columns: Sequence[Column],
        cells: Callable[[RowT], Sequence[Toned]],
        key: Callable[[RowT], Hashable],
        id: str | None = None,
    ) -> None:
        super().__init__(id=id)
        self._frame: _Frame | None = None
        self.columns, self.cells, self.key = columns, cells, key
        self.rows: Sequence[RowT] = ()
        self.cursor = 0
        self.marks: set[Hashable] = set()
        self.placeholder: Sequence[Toned] = ()  # lines shown in place of no rows
        self.needs: dict[str, int] = {}  # by title, the widest that `measure` has seen
        self._fitted: tuple[object, list[int]] = None, []

    @property
    def current(self) -> RowT | None:
        return self.rows[self.cursor] if self.rows else None

    @property
    def rows_in_view(self) -> Sequence[RowT]:
        return self.rows[self.scroll_offset.y : self.scroll_offset.y + self.size.height]

    def measure(self) -> int:
        """Size the columns by the rows in view, and say how wide the table would be. They only ever grow."""
        before = dict(self.needs)
        for cells in map(self.cells, self.rows_in_view or self.rows[:MEASURED_UNSEEN]):
            for column, cell in zip(self.columns, cells, strict=True):
                need = min(WIDEST, sum(cell_len(words[:WIDEST]) for words, _ in pairs(cell)))
                least = cell_len(column.title) if need or not column.hides_empty else 0
                self.needs[column.title] = max(need, least, self.needs.get(column.title, 0))
        if self.needs != before:
            self.refresh()
        needs = [self.needs.get(column.title, column.width) for column in self.columns]
        return GUTTER + sum(need + GAP for need in needs if need)

    def _widths(self, room: int) -> list[int]:
        facts = room, tuple(self.columns), dict(self.needs)
        if facts != self._fitted[0]:
            widths = fit_measured(self.columns, self.needs, room) if self.needs else fit_columns(self.columns, room)
            self._fitted = facts, widths
        return self._fitted[1]

    def show(self, rows: Sequence[RowT], cursor_key: Hashable = None) -> None:
        wanted = self.key(self.rows[self.cursor]) if cursor_key is None and self.rows else cursor_key
        position = min(self.cursor, max(0, len(rows) - 1))
        if rows and wanted is not None and self.key(rows[position]) != wanted:
            position = next((n for n, row in enumerate(rows) if self.key(row) == wanted), position)
        has_moved, self.rows, self.cursor = position != self.cursor, rows, position
        self.virtual_size = Size(0, len(rows) + 1)
        if has_moved:
            self.call_after_refresh(self._reveal_cursor)
        self.refresh()
        self.post_message(self.Highlighted(self))

    def move_to(self, position: int) -> None:
        before, self.cursor = self.cursor, max(0, min(position, len(self.rows) - 1))
        if self.cursor != before:
            self._reveal_cursor()
            self.refresh_line(before + 1)
            self.refresh_line(self.cursor + 1)
            self.post_message(self.Highlighted(self))

    def on_resize(self) -> None:
        self._reveal_cursor()

    def _reveal_cursor(self) -> None:
        # Without `force`, Textual refuses to scroll until a layout has given new rows their scroll bar.
        self.scroll_to_region(Region(0, self.cursor, 1, 2), animate=False, immediate=True, x_axis=False, force=True)

    def action_move(self, rows: int) -> None:
        self.move_to(self.cursor + rows)

    def action_page(self, pages: int) -> None:
        self.move_to(self.cursor + pages * max(1, self.size.height - 2))

    def toggle_mark(self) -> None:
        if self.rows:
            self.marks ^= {self.key(self.rows[self.cursor])}
            self.refresh()
            self.action_move(1)

    def on_click(self, event: events.Click) -> None:
        at = event.get_content_offset(self)
        if at and 0 < at.y <= len(self.rows) - self.scroll_offset.y:
            self.move_to(self.scroll_offset.y + at.y - 1)
            if event.chain == 2:
                self.post_message(self.Opened(self))

    def render_lines(self, crop: Region) -> list[Strip]:
        self._frame = None
        return super().render_lines(crop)

    def _this_frame(self) -> _Frame:
        if not self._frame:
            width = self.scrollable_content_region.width
            self._frame = _Frame(width, self.rich_style, self._widths(width - GUTTER - 1))
        return self._frame

    def render_line(self, y: int) -> Strip:
        width, base, widths = self._this_frame()
        position = self.scroll_offset.y + y - 1
        if not self.rows:
            line = y - max(0, (self.size.height - len(self.placeholder)) // 2)
            if not 0 <= line < len(self.placeholder):
                return Strip.blank(width, base)
            text = pairs(self.placeholder[line])
            indent = max(0, width - sum(cell_len(words) for words, _ in text)) // 2
            return Strip(self._cell([(" " * indent, ""), *text], width, False, base))
        if position >= len(self.rows):
            return Strip.blank(width, base)
        cells: Sequence[Toned] = [[(column.title, "muted")] for column in self.columns]
        gutter = ""
        if y:
            row, is_cursor = self.rows[position], position == self.cursor
            cells = self.cells(row)
            gutter = ("▌" if is_cursor else " ") + ("●" if self.key(row) in self.marks else " ")
            if is_cursor:
                base += Style(bgcolor=self.get_component_rich_style("table--cursor").bgcolor)
        segments = self._cell([(gutter, "busy")], GUTTER, False, base)
        for column, room, cell in zip(self.columns, widths, cells, strict=True):
            if room:
                segments += [*self._cell(pairs(cell), room, column.right, base), Segment(" " * GAP, base)]
        return Strip(Segment.simplify(segments)).adjust_cell_length(width, base)

    def _cell(self, text: list[tuple[str, str]], room: int, right: bool, base: Style) -> list[Segment]:
        segments = [Segment(words[:500].replace("\n", " "), self._toned(base, tone)) for words, tone in text]
        spare = room - Segment.get_line_length(segments)
        if spare < 0:
            return [*Segment.adjust_line_length(segments, room - 1), Segment("…", self._toned(base, "muted"))]
        return [Segment(" " * spare, base), *segments] if right else [*segments, Segment(" " * spare, base)]

    def _toned(self, base: Style, tone: str) -> Style:
        return _in_tone(base, self.get_component_rich_style(f"tone--{tone}")) if tone else base
