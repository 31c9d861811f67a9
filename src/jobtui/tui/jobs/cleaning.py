"""The dialog that shows what runs take up, and deletes the files of the chosen ones."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection
from typing import TypeVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Static

from jobtui.model.errors import JobtuiError
from jobtui.model.measures import ended_at
from jobtui.model.units import Duration, byte_size, counted
from jobtui.services.control import cleaning
from jobtui.services.control.cleaning import Stored
from jobtui.services.feed.poller import Feed
from jobtui.services.status.selection import Selection
from jobtui.tui.common.background import background, in_thread
from jobtui.tui.common.cells import run_state_cell
from jobtui.tui.common.dialogs import Confirm, Dialog
from jobtui.tui.jobs.context import JobsContext
from jobtui_widgets.table import Column, LineTable
from jobtui_widgets.toned import Toned, content

T = TypeVar("T")
_COLUMNS = (
    Column("Run", 20, stretch=1),
    Column("State", 16, stretch=1),
    Column("Ended", 11, right=True),
    Column("Size", 6, right=True),
)


def _cells(run: Stored) -> list[Toned]:
    age = Duration(max(60, int(time.time()) - ended_at(run.group))).rounded()
    ended = f"{age} ago" if run.has_ended else ""
    return [run.group.id, run_state_cell(run.group), [(ended, "muted")], byte_size(run.size)]


class Clean(Dialog[int]):
    """It ends with the number of runs that were cleaned."""

    AUTO_FOCUS = "LineTable"
    DEFAULT_CSS = """
    Clean > Vertical {
        width: 90; height: 100%; max-height: 30;
        LineTable { height: 1fr; margin-top: 1; background: $background; }
    }
    """
    BINDINGS = [Binding("space", "mark", show=False), Binding("V", "mark_all", show=False)]

    def __init__(self, feed: Feed, current: str, marked: Collection[str]) -> None:
        super().__init__(f"Clean: what runs take up on {feed.cluster.profile.name}", "Delete…")
        self._feed, self._current, self._marked = feed, current, marked
        self._is_deleting = False
        self._total = Static(content([("Measuring…", "muted")]))
        self.table = LineTable[Stored](_COLUMNS, _cells, lambda run: run.group.id)

    def body(self) -> ComposeResult:
        yield self._total
        yield self.table

    @background
    async def on_mount(self) -> None:
        try:
            self._proposal = await in_thread(cleaning.prepare, self._feed.cluster, (), None, self._in_turn)
        except JobtuiError as error:
            self._total.update(content([(str(error), "bad")]))
            return
        space = self._proposal.space
        self._total.update(content(str(space)))
        self.table.placeholder = [[("No run has files here.", "muted")]]
        self.table.marks = {run.group.id for run in space.runs if run.has_ended and run.group.id in self._marked}
        self.table.show(space.runs, self._current)
        self._describe()

    def _in_turn(self, ask: Callable[[], T]) -> T:
        """Measuring and deleting take long, so only the look at the queue holds up the other queries."""
        return self._feed.query(ask).result()

    def _chosen(self) -> list[Stored]:
        marked = [run for run in self.table.rows if run.group.id in self.table.marks]
        return marked or list(self.table.rows[self.table.cursor : self.table.cursor + 1])

    def _describe(self) -> None:
        size = byte_size(sum(run.size for run in self._chosen()))
        marked = f"{len(self.table.marks):,} marked, {size}. " if self.table.marks else ""
        self.say([(marked, "busy"), ("Space marks a run, and V all that have ended.", "muted")])

    def action_mark(self) -> None:
        self.table.toggle_mark()
        self._describe()

    def action_mark_all(self) -> None:
        ended = {run.group.id for run in self.table.rows if not cleaning.refusal(run)}
        self.table.marks = set() if self.table.marks == ended else set(ended)
        self.table.refresh()
        self._describe()

    def action_back(self) -> None:
        if not self._is_deleting:
            super().action_back()

    def action_accept(self) -> None:
        chosen = self._chosen()
        if refusal := next(filter(None, map(cleaning.refusal, chosen)), ""):
            self.say([(f"{refusal}.", "bad")])
        elif chosen and not self._is_deleting:
            self._delete(chosen)

    @background
    async def _delete(self, chosen: list[Stored]) -> None:
        ids = [run.group.id for run in chosen]
        question = Confirm("Delete for good?", cleaning.question(chosen), "\n".join(ids), "Delete", enter_agrees=False)
        if not await self.app.push_screen_wait(question):
            return
        self._is_deleting = True
        self.say("Deleting…")
        try:
            await in_thread(cleaning.send, self._proposal._replace(chosen=chosen), self._in_turn)
        except JobtuiError as error:
            self.say([(str(error), "bad")])
        else:
            self.finish(len(ids))
        finally:
            self._is_deleting = False


async def clean(context: JobsContext, subject: Selection) -> None:
    feed = context.feed
    marked = {row.entry.id for row in context.marked_runs if row.feed is feed}
    if count := await context.app.push_screen_wait(Clean(feed, subject.group.id, marked)):
        context.unmark_runs()
        context.toast(f"Cleaned {counted(count, 'run')}")
        feed.watcher.hurry(fresh=True)
