"""The dialog that shows what runs and the shelf take up, and deletes what is chosen."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection
from typing import TypeVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Static

from jobtui.model.errors import InputError, JobtuiError
from jobtui.model.measures import ended_at
from jobtui.model.units import Duration, byte_size, counted
from jobtui.services.control import cleaning
from jobtui.services.control.cleaning import Cleaning, Stored
from jobtui.services.control.shelf_items import Item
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
    Column("Run or shared item", 20, stretch=2),
    Column("State", 22),
    Column("Ended/used", 10, right=True),
    Column("Size", 6, right=True),
)


Row = Stored | Item


def _key(row: Row) -> str:
    return row.name if isinstance(row, Item) else row.group.id


def _cells(row: Row) -> list[Toned]:
    return _item_cells(row) if isinstance(row, Item) else _run_cells(row)


def _item_cells(item: Item) -> list[Toned]:
    ids = item.needed_by()
    users = ids[0] if len(ids) == 1 else counted(len(ids), "run")
    need = (f"needed by {users}", "muted") if ids else ("no run needs it", "good")
    name: Toned = [(f"{_short_name(item)}: ", "muted"), (item.about, "")]
    return [name, [need], [(_ago(item.last_used), "muted")], byte_size(item.size)]


def _short_name(item: Item) -> str:
    """With enough of its hash to tell the versions of one file apart."""
    return item.name[: len(item.kind) + 7]


def _ago(epoch: int) -> str:
    return f"{Duration(max(60, int(time.time()) - epoch)).rounded()} ago"


def _run_cells(run: Stored) -> list[Toned]:
    ended = _ago(ended_at(run.group)) if run.has_ended else ""
    return [run.group.id, run_state_cell(run.group), [(ended, "muted")], byte_size(run.size)]


class Clean(Dialog[Cleaning]):
    """It ends with what was deleted."""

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
        self.table = LineTable[Row](_COLUMNS, _cells, _key)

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
        self.table.show([*space.runs, *space.shelf.items], self._current)
        self._describe()

    def _in_turn(self, ask: Callable[[], T]) -> T:
        """Measuring and deleting take long, so only the look at the queue holds up the other queries."""
        return self._feed.query(ask).result()

    def _chosen(self) -> list[Row]:
        marked = [row for row in self.table.rows if _key(row) in self.table.marks]
        return marked or list(self.table.rows[self.table.cursor : self.table.cursor + 1])

    def _describe(self) -> None:
        size = byte_size(sum(run.size for run in self._chosen()))
        marked = f"{len(self.table.marks):,} marked, {size}. " if self.table.marks else ""
        self.say([(marked, "busy"), ("Space marks a row, and V all that can go.", "muted")])

    def action_mark(self) -> None:
        self.table.toggle_mark()
        self._describe()

    def action_mark_all(self) -> None:
        runs = [run for run in self.table.rows if isinstance(run, Stored) and not cleaning.refusal(run)]
        items = self._proposal._replace(chosen=runs).unneeded() if self.table.rows else []
        ended = {*map(_key, runs), *map(_key, items)}
        self.table.marks = set() if self.table.marks == ended else set(ended)
        self.table.refresh()
        self._describe()

    def action_back(self) -> None:
        if not self._is_deleting:
            super().action_back()

    def action_accept(self) -> None:
        chosen = self._chosen()
        if not chosen or self._is_deleting:
            return
        runs = [row for row in chosen if isinstance(row, Stored)]
        try:
            if refusal := next(filter(None, map(cleaning.refusal, runs)), ""):
                raise InputError(refusal)
            names = [row.name for row in chosen if isinstance(row, Item)]
            self._delete(self._proposal._replace(chosen=runs).with_items(names))
        except InputError as error:
            self.say([(f"{error}.", "bad")])

    @background
    async def _delete(self, chosen: Cleaning) -> None:
        names = "\n".join([*map(_key, chosen.chosen), *(f"{_short_name(item)}: {item.about}" for item in chosen.items)])
        question = Confirm("Delete for good?", cleaning.question(chosen), names, "Delete", enter_agrees=False)
        if not await self.app.push_screen_wait(question):
            return
        self._is_deleting = True
        self.say("Deleting…")
        try:
            done = await in_thread(cleaning.send, chosen, self._in_turn)
        except JobtuiError as error:
            self.say([(str(error), "bad")])
        else:
            self.finish(done)
        finally:
            self._is_deleting = False


async def clean(context: JobsContext, subject: Selection) -> None:
    feed = context.feed
    marked = {row.entry.id for row in context.marked_runs if row.feed is feed}
    if done := await context.app.push_screen_wait(Clean(feed, subject.group.id, marked)):
        context.unmark_runs()
        context.toast("\n".join([f"Cleaned {done.amount}", *done.notes]))
        feed.watcher.hurry(fresh=True)
