"""The list of earlier drafts."""

from __future__ import annotations

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.widgets import Static

from jobtui.formats import yamlfile
from jobtui.model.fields import read_partly
from jobtui.model.spec import Spec
from jobtui.model.text import one_line
from jobtui.services.cluster.withholding import withheld
from jobtui.services.plan.draft import Draft, Drafts, Shelved
from jobtui.tui.common.ages import age_of
from jobtui.tui.common.background import background, in_thread
from jobtui.tui.common.dialogs import MAX_SHOWN, Dialog
from jobtui.tui.common.highlight import highlighted
from jobtui_widgets.table import Column, LineTable
from jobtui_widgets.toned import Toned, content

_COLUMNS = (Column("Command", 20, stretch=5), Column("Name", 8, stretch=1), Column("Left", 10, right=True))


def _cells(entry: Shelved) -> list[Toned]:
    spec, _ = read_partly(Spec, entry.plain)
    command = spec.command or " → ".join(step.name for step in spec.steps)
    age = f"{age_of(entry.left).rounded()} ago" if entry.left else ""
    return [one_line(command), one_line(spec.name or entry.template), [(age, "muted")]]


class EarlierDrafts(Dialog[Draft]):
    AUTO_FOCUS = "LineTable"
    DEFAULT_CSS = """
    EarlierDrafts > Vertical {
        width: 100; height: 100%; max-height: 32;
        LineTable { height: 1fr; }
        VerticalScroll { height: 1fr; }
    }
    """
    BINDINGS = [Binding("delete", "forget", show=False)]

    def __init__(self, drafts: Drafts, shelf: list[Shelved]) -> None:
        super().__init__("Earlier drafts", "Open")
        self._drafts, self._shelf = drafts, shelf
        self._table: LineTable[Shelved] = LineTable(_COLUMNS, _cells, id)
        self._table.placeholder = [[("None yet. A form that is cleared, replaced or submitted is kept here.", "muted")]]
        self._text = Static(classes="verbatim")

    def body(self) -> ComposeResult:
        yield self._table
        yield VerticalScroll(self._text, classes="code")

    def on_mount(self) -> None:
        self._table.show(self._shelf)
        if self._shelf:
            self.say([("What the form holds now joins this list. Delete forgets a draft.", "muted")])

    def on_line_table_highlighted(self) -> None:
        entry = self._table.current
        shown = entry.draft.with_changes({"notify.url": ""}).plain if entry else {}  # the address is a secret
        self._text.update(content(highlighted(yamlfile.dump_plain(withheld(shown))[:MAX_SHOWN]) if shown else ""))

    def action_accept(self) -> None:
        self.finish(self._table.current.draft if self._table.current else None)

    on_line_table_opened = action_accept

    @background
    async def action_forget(self) -> None:
        if entry := self._table.current:
            await in_thread(self._drafts.forget, entry.draft)
            self._table.show([other for other in self._table.rows if other is not entry])
