"""A table that filters, sorts and marks."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, Generic

from textual.widget import Widget

from jobtui.tui.common import arrange
from jobtui.tui.common.background import background, in_thread
from jobtui_widgets.table import Column, LineTable, RowT
from jobtui_widgets.toned import Toned, content, joined

IN_PLACE_ROWS = 2000  # up to here arranging is quicker than starting a thread


class ArrangedTable(LineTable[RowT], Generic[RowT]):
    """A table that filters and sorts its rows, off the event loop when there are many."""

    sorts: Mapping[str, Callable[[RowT], Any]]
    facts: Callable[[RowT, str], str]
    filter_example = "train state:fail label:project=meta"

    def __init__(
        self, columns: Sequence[Column], cells: Callable[[RowT], Sequence[Toned]], key: Callable[[RowT], Hashable]
    ) -> None:
        super().__init__(columns, cells, key)
        self.add_class("pane")
        self.all_rows: Sequence[RowT] = ()
        self.filter_text, self.sort_name, self.is_reversed = "", next(iter(self.sorts)), False
        self.empty_text: Sequence[Toned] = ()
        self._age: Toned = ""
        self.wanted_key: Hashable = None  # where the cursor goes once that row exists

    def rearrange(self, rows: Sequence[RowT] | None = None, to_top: bool = False) -> None:
        if rows is not None:
            self.all_rows = rows
            if self.marks:  # a row that is gone takes its mark with it
                self.marks &= set(map(self.key, rows))
        key = self.sorts[self.sort_name]
        arguments = (self.all_rows, self.filter_text, self.facts, key, self.is_reversed, self.test_for)
        self.workers.cancel_group(self, "_arrange_in_thread")
        if len(self.all_rows) <= IN_PLACE_ROWS:
            self._show_arranged(self.grouped(arrange.arranged(*arguments)), to_top)
        else:
            self._arrange_in_thread(arguments, to_top)

    def grouped(self, rows: list[RowT]) -> list[RowT]:
        """The sorted rows, with those that belong together side by side."""
        return rows

    def test_for(self, word: str) -> Callable[[RowT], bool] | None:
        """For a word of the filter that is more than text to look for."""
        return None

    @background
    async def _arrange_in_thread(self, arguments: tuple[Any, ...], to_top: bool) -> None:
        self._show_arranged(await in_thread(lambda: self.grouped(arrange.arranged(*arguments))), to_top)

    def _show_arranged(self, rows: Sequence[RowT], to_top: bool) -> None:
        self.placeholder = [[(f"Nothing matches {self.filter_text}", "muted")]] if self.all_rows else self.empty_text
        self.show(rows, self.key(rows[0]) if to_top and rows else self.wanted_key)
        if rows and self.key(rows[self.cursor]) == self.wanted_key:
            self.wanted_key = None
        self.describe()

    def show_age(self, age: Toned) -> None:
        if age != self._age:
            self._age = age
            self.describe()

    def describe(self) -> None:
        parts: list[Toned] = []
        if self.marks:
            hidden = self.count_hidden_marks()
            parts.append([(f"{len(self.marks):,} marked", "busy"), (f", {hidden:,} hidden" if hidden else "", "warn")])
        if self.filter_text:
            parts.append([(f"/{self.filter_text}: {len(self.rows):,} of {len(self.all_rows):,}", "warn")])
        if self.filter_chooses:
            parts.append([("c cancels all shown", "warn")])
        if self.rows:
            parts.append(f"by {self.sort_name}, reversed" if self.is_reversed else f"by {self.sort_name}")
        self.border_subtitle = content(joined([*parts, self._age], " · "))

    def count_hidden_marks(self) -> int:
        if not (self.marks and self.filter_text):
            return 0
        return len(self.marks.difference(map(self.key, self.rows)))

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
        from jobtui.tui.common.find_line import FindLine

        assert isinstance(self.parent, Widget)
        await self.parent.mount(FindLine(self, self.filter_text, self.filter_example, self.filter))

    @property
    def filter_chooses(self) -> bool:
        """Whether an action is aimed at every row that the filter shows, though none is marked."""
        return False

    def chosen(self) -> list[RowT]:
        """The marked rows, also those that the filter hides; without marks, the one under the cursor."""
        if self.marks:
            return [row for row in self.all_rows if self.key(row) in self.marks]
        return list(self.rows if self.filter_chooses else self.rows[self.cursor : self.cursor + 1])
