"""The key that writes a report for a help desk. It is shown first, and then copied or saved."""

from __future__ import annotations

from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.widgets import Static

from jobtui.model.errors import JobtuiError
from jobtui.services.feed.poller import Feed
from jobtui.services.status.selection import Selection
from jobtui.store.folders import write_private
from jobtui.tui.common.background import background, in_thread, in_turn, toast
from jobtui.tui.common.dialogs import Dialog
from jobtui_widgets.toned import content

if TYPE_CHECKING:
    from jobtui.tui.jobs.context import AskWhere, JobsContext


async def report(context: JobsContext, subject: Selection) -> None:
    await context.app.push_screen_wait(ReportDialog(context.feed, subject, context.ask_where_to_write))


def _written(feed: Feed, subject: Selection) -> str:
    from jobtui.services.explain.report.gathering import gather

    return gather(feed.cluster, subject).as_text()


class ReportDialog(Dialog[None]):
    AUTO_FOCUS = "VerticalScroll"
    DEFAULT_CSS = """
    ReportDialog > Vertical {
        width: 120; height: 100%; padding: 0 1;
        VerticalScroll { height: 1fr; max-height: 100%; }
    }
    """
    BINDINGS = [Binding("y", "copy", show=False)]

    def __init__(self, feed: Feed, subject: Selection, ask_where: AskWhere) -> None:
        super().__init__("Report for a help desk", "Save")
        self._feed, self._subject, self._ask_where = feed, subject, ask_where
        self._text, self._shown = "", Static(content([("Reading…", "muted")]))

    def body(self) -> ComposeResult:
        yield VerticalScroll(self._shown)

    @background
    async def on_mount(self) -> None:
        try:
            self._text = await in_turn(self._feed, _written, self._feed, self._subject)
        except JobtuiError as error:
            self._shown.update(content([(str(error), "bad")]))
            return
        self._shown.update(content(self._text.expandtabs()))
        self.say([("Read it before you pass it on.  ", "muted"), ("y", "key"), (" copies it", "muted")])

    def action_copy(self) -> None:
        if self._text:
            self.app.copy_to_clipboard(self._text)
            self.say([("Sent to the clipboard. If your terminal did not take it, save it.", "good")])

    @background
    async def action_accept(self) -> None:
        name = f"report-{self._subject.id}.txt"
        if self._text and (path := await self._ask_where("Save the report", "Write it to this file:", name)):
            await in_thread(write_private, path, self._text)
            toast(self, f"Wrote {path}")
            self.finish(None)
