"""The dialog that lists the libraries. It only says what the user chose."""

from __future__ import annotations

from typing import Literal, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Static

from jobtui.model.library import Library
from jobtui.model.text import printable
from jobtui.services.libraries.looking import Finding
from jobtui.tui.common.dialogs import Dialog
from jobtui_widgets.table import Column, LineTable
from jobtui_widgets.toned import Toned, content

Verb = Literal["add", "take", "remove"]
_KEYS = {"a": "add", "N": "update", "X": "remove"}


class Choice(NamedTuple):
    verb: Verb
    library: Library | None


def _cells(finding: Finding) -> list[Toned]:
    tone = "bad" if finding.problem else "warn" if finding.is_due or not finding.library.added else "muted"
    return [finding.library.name, [(finding.state, tone)], [(str(finding.library.source), "muted")]]


class LibraryList(Dialog[Choice]):
    AUTO_FOCUS = "LineTable"
    DEFAULT_CSS = "LibraryList LineTable { height: 7; margin-bottom: 1; background: $background; }"
    BINDINGS = [
        Binding("a", "choose('add')", show=False),
        Binding("N", "choose('take')", show=False),
        Binding("X,delete", "choose('remove')", show=False),
    ]

    def __init__(self, findings: list[Finding], title: str = "Libraries", accept: str = "") -> None:
        """With `accept` it only asks which one."""
        super().__init__(title, accept)
        columns = (Column("Library", 12, stretch=1), Column("State", 16), Column("Source", 20, stretch=3))
        self._table: LineTable[Finding] = LineTable(columns, _cells, lambda finding: finding.library.name)
        self._table.placeholder = [[("A library is a folder or a git repository of templates.", "muted")]]
        self._findings, self._only_asks = findings, bool(accept)

    def body(self) -> ComposeResult:
        yield self._table
        if not self._only_asks:
            yield Static(
                content([pair for key, verb in _KEYS.items() for pair in ((key, "key"), (f" {verb}  ", "muted"))])
            )

    def on_mount(self) -> None:
        self.show_news(self._findings)

    def show_news(self, findings: list[Finding]) -> None:
        self._findings = [each for each in findings if each.library.added or not self._only_asks]
        if self.is_attached:
            self._table.show(self._findings)
            self._table.measure()

    def on_line_table_highlighted(self) -> None:
        finding = self._table.current
        self.say([(printable(str(finding.problem)), "bad")] if finding and finding.problem else "")

    def action_accept(self) -> None:
        self._choose("take" if self._table.current else "add")

    on_line_table_opened = action_accept

    def action_choose(self, verb: Verb) -> None:
        if not self._only_asks:
            self._choose(verb)

    def _choose(self, verb: Verb) -> None:
        if (finding := self._table.current) or verb == "add":
            self.finish(Choice(verb, finding.library if finding else None))
