"""Choosing a file or a folder, on this machine or on the cluster."""

from __future__ import annotations

import posixpath
from collections.abc import Callable

from textual.app import ComposeResult
from textual.binding import Binding

from jobtui.model.text import one_line
from jobtui.services.plan.completions import Wanted
from jobtui.tui.common.background import background
from jobtui.tui.common.dialogs import Dialog
from jobtui.tui.common.editors import Line
from jobtui.tui.compose.completer import Completer
from jobtui_widgets.table import Column, LineTable
from jobtui_widgets.toned import Toned

THIS_FOLDER, UP = "./", "../"


def _cells(name: str) -> list[Toned]:
    words = {THIS_FOLDER: "  choose this folder", UP: "  go up"}.get(name, "")
    return [[(one_line(name), "busy" if name.endswith("/") else ""), (words, "muted")]]


class PathPicker(Dialog[str]):
    """The list shows what the typed path can become. Enter goes into a folder, or takes a file."""

    DEFAULT_CSS = "PathPicker LineTable { height: 12; margin-top: 1; scrollbar-size: 1 1; }"
    BINDINGS = [Binding(key, f"move({rows})", show=False, priority=True) for key, rows in (("up", -1), ("down", 1))]

    def __init__(self, title: str, typed: str, wanted: Callable[[str], Wanted], completer: Completer) -> None:
        super().__init__(title, "Open")
        self._wanted, self._completer = wanted, completer
        self._line = Line(typed[: typed.rfind("/") + 1], "type to narrow the list, or / or ~/ to start there")
        self._table: LineTable[str] = LineTable((Column("Name", 20, stretch=1),), _cells, str)
        self._table.can_focus = False
        self._listed: str | None = None  # the path that the list is for

    def body(self) -> ComposeResult:
        yield from (self._line, self._table)

    def on_mount(self) -> None:
        self._list()

    def on_input_changed(self) -> None:
        self._list()

    @background
    async def _list(self) -> None:
        typed = self._line.value
        want = self._wanted(typed)
        answer = await self._completer.answer(want.listing)
        self.say([(one_line(answer.error), "warn")] if answer.error else "")
        names = sorted(want.matches(answer.names), key=lambda name: not name.endswith("/"))
        ways = [] if want.start else [THIS_FOLDER, UP] if want.only_folders else [UP]
        self._table.placeholder = [[("Nothing starts so.", "muted")]]
        rows = [*ways, *names]
        self._table.show(rows, next((name for name in rows if name != UP), None))
        self._listed = typed

    def action_move(self, rows: int) -> None:
        self._table.action_move(rows)

    def action_accept(self) -> None:
        typed, name = self._line.value, self._table.current
        folder = typed[: typed.rfind("/") + 1]
        if not name or typed != self._listed:
            return
        if name == THIS_FOLDER or not name.endswith("/"):
            self.finish(posixpath.normpath(folder + name))
            return
        path = (
            folder + name
            if folder.startswith("~") and name == UP and folder.count("/") == 1
            else posixpath.normpath(folder + name)
        )
        self._line.value = "" if path == "." else path.rstrip("/") + "/"
        self._line.action_end()

    on_line_table_opened = action_accept
