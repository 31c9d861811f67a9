"""The Jobs screen: the queue, and beside it the job under the cursor."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, cast

from textual.app import ComposeResult
from textual.containers import Vertical

from jobtui.model.errors import InputError
from jobtui.model.group import Entry, Group, Task
from jobtui.model.job import Action, State
from jobtui.model.outline import Outline
from jobtui.services.cluster.connection import Cluster
from jobtui.services.feed.poller import Feed
from jobtui.services.status.polling import Snapshot
from jobtui.services.status.selection import Selection
from jobtui.tui.common.arranged_table import ArrangedTable
from jobtui.tui.common.background import background, in_thread, start_work, whole
from jobtui.tui.common.page import Page
from jobtui.tui.common.trouble import Trouble
from jobtui.tui.jobs import bindings
from jobtui.tui.jobs.clusters_line import ClustersLine
from jobtui.tui.jobs.keys import ACTION_KEYS
from jobtui.tui.jobs.notes import Notes, NoteSource
from jobtui.tui.jobs.runs_table import Row, RunsTable, entry_of
from jobtui.tui.jobs.scope import Scope
from jobtui_widgets.toned import content

if TYPE_CHECKING:
    from jobtui.tui.jobs.context import JobsContext
    from jobtui.tui.jobs.detail import Detail
    from jobtui.tui.jobs.tabs.base import Tab
    from jobtui.tui.jobs.tasks_table import TasksTable


NARROWEST_TABLE, ROOMY_DETAIL = 50, 58  # columns


def _states_in(entry: Entry) -> set[State]:
    if isinstance(entry, Group):
        return {entry.state, *(state for state, count in entry.counts.items() if count)}
    return {entry.state}


def _new_tab(name: str, feed: Feed) -> Tab:
    from jobtui.tui.jobs.features import TABS

    return TABS[name](feed)


def _new_note_sources(cluster: Cluster) -> list[NoteSource]:
    from jobtui.tui.jobs.features import NOTE_SOURCES

    return [source(cluster) for source in NOTE_SOURCES]


def _tasks_table_class() -> type[TasksTable]:
    from jobtui.tui.jobs.tasks_table import TasksTable

    return TasksTable


class JobsPage(Page):
    DEFAULT_CSS = """
    JobsPage {
        &.-zoomed #list, &.-empty Detail { display: none; }
        &.-narrow #list { height: 50%; }
        &.-empty #list { height: 100%; }
    }
    """
    BINDINGS = bindings.BINDINGS
    help_groups = bindings.HELP_GROUPS

    def __init__(self, feed: Feed, first_tab: str = "") -> None:
        """`feed` and `cluster` follow the row under the cursor."""
        self.scope = Scope([feed])
        self._notes: dict[Feed, Notes] = {}
        self.runs, self._was_remembered = RunsTable(self.notes_of), False
        self.tasks: TasksTable | None = None
        self._first_tab, self.is_complete = first_tab, False
        self._trouble, self._clusters = Trouble(), ClustersLine()
        self._list = Vertical(self._trouble, self._clusters, self.runs, id="list")
        super().__init__(feed)
        self.add_class("-empty")

    def compose(self) -> ComposeResult:
        yield self._list

    def on_resize(self) -> None:
        super().on_resize()
        self._fit_table()

    def _fit_table(self) -> None:
        """The table takes the width that it needs, up to a share, and the detail pane gets the rest."""
        width, needed = self.app.size.width, self.table.measure() + 2
        most = max(width * 4 // 7, width - ROOMY_DETAIL)
        is_alone = self.has_class("-narrow") or self.has_class("-empty")
        self._list.styles.width = "100%" if is_alone else max(NARROWEST_TABLE, min(needed, most))

    def notes_of(self, feed: Feed) -> Notes:
        if feed not in self._notes:
            self._notes[feed] = Notes(feed, _new_note_sources)
        return self._notes[feed]

    @property
    def notes(self) -> Notes:
        return self.notes_of(self.feed)

    def on_mount(self) -> None:
        self.set_interval(1, self._tick)
        self.call_after_refresh(self._complete)

    def _complete(self) -> None:
        """The rows have come first; now the rest."""
        self.is_complete = True
        self.feed.allow_chores()
        self.mount(self.detail)
        if self._first_tab:
            self.detail.call_after_refresh(self.detail.show_tab, self._first_tab)

    @cached_property
    def detail(self) -> Detail:
        from jobtui.tui.jobs.detail import Detail

        return Detail(self.feed, _new_tab)

    def _tick(self) -> None:
        """Running times move on without a query."""
        rows = self.table.rows_in_view if self.display else ()
        if any(entry_of(row).state == "running" for row in rows):
            self.table.refresh()
        if self.display:
            self._fit_table()
            self._show_trouble()
        self._read_notes()

    def _read_notes(self) -> None:
        if not (self.display and self.is_complete):
            return
        if self.tasks:
            self.notes.read_tasks(self.tasks, self.tasks.group, self.tasks.rows_in_view)
            return
        for feed in self.scope.feeds:
            entries = [row.entry for row in self.runs.rows_in_view if row.feed is feed]
            self.notes_of(feed).read_runs(self.runs, [entry for entry in entries if isinstance(entry, Group)])

    @background
    async def _read_notes_once_the_cursor_rests(self) -> None:
        await asyncio.sleep(0.15)
        self._read_notes()

    @property
    def feed(self) -> Feed:
        if self.tasks:
            return self.tasks.notes.feed
        row = self.runs.current
        return row.feed if row else self._first_feed

    @feed.setter
    def feed(self, feed: Feed) -> None:
        self._first_feed = feed

    @property
    def table(self) -> ArrangedTable[Any]:
        return self.tasks or self.runs

    @property
    def subject(self) -> Selection | None:
        if self.tasks:
            return Selection(self.tasks.group, (self.tasks.current,) if self.tasks.current else ())
        row = self.runs.current
        return Selection(row.group) if row else None

    @property
    def marked_tasks(self) -> tuple[Task, ...]:
        return tuple(self.tasks.chosen()) if self.tasks and self.tasks.marks else ()

    def enter(self) -> None:
        (self.detail.view if self.has_class("-zoomed") else self.table).focus()

    def await_run(self, id: str, feed: Feed) -> None:
        self._end_visit()
        self._fold()
        self.remove_class("-zoomed")
        self.runs.filter_text, self.runs.wanted_key = "", (feed.cluster.profile.name, id)
        self.runs.rearrange()
        self.detail.show_tab("Log")
        self.enter()

    async def visit(self, group: Group, unfolds: bool) -> None:
        """Show one run of the open profile alone, however long ago it ended. Back returns to History."""
        self._fold()
        self.remove_class("-zoomed")
        self.scope = self.scope._replace(visited=group, began_unfolded=unfolds and group.count > 1)
        self.runs.filter_text, self.runs.marks = "", set()
        self.show_snapshot(self.scope.feeds[0].latest)
        self.screen.set_focus(self.runs)
        if self.scope.began_unfolded:
            await self._unfold()

    def _end_visit(self) -> None:
        if self.scope.visited:
            self.scope = self.scope._replace(visited=None, began_unfolded=False)
            self._fold()
            self.remove_class("-zoomed")
            self.show_snapshot(self.scope.feeds[0].latest)

    def on_hide(self) -> None:
        self._end_visit()

    def show_feeds(self, feeds: list[Feed], unreadable: Mapping[str, str]) -> None:
        self._end_visit()
        self.scope = Scope(feeds, unreadable)
        self._notes = {feed: notes for feed, notes in self._notes.items() if feed in feeds}
        self.runs.names_clusters, self.runs.needs = len(feeds) > 1, {}
        self.feed = feeds[0]
        if self.tasks and self.feed not in feeds:
            self._fold()
            self.enter()
        self.show_snapshot(feeds[0].latest)

    def show_snapshot(self, snapshot: Snapshot) -> None:
        """Whichever cluster the news is of, the table is made of the latest rows of all."""
        rows = self.scope.rows()
        self._show_trouble()
        self.runs.empty_text = self.scope.empty_text()
        self.runs.rearrange(rows, to_top=self._was_remembered and not self.runs.cursor)
        self._was_remembered = bool(self.scope.feeds[0].latest.remembered)
        self._count(rows)
        if self.tasks:
            own = (row.entry for row in rows if row.entry.id == self.tasks.group.id and row.feed is self.feed)
            group = next(own, None)
            if isinstance(group, Group) and not isinstance(group, Outline) and group is not self.tasks.group:
                self.tasks.show_group(group)

    def _show_trouble(self) -> None:
        is_several = self.scope.has_several
        only = Snapshot([]) if is_several else self.scope.feeds[0].latest
        self._trouble.show(only.error, only.warnings, bool(only.asked))
        self._clusters.show(self.scope.feeds if is_several else (), self.scope.unreadable)

    def show_cached(self) -> None:
        if self.is_complete:
            self.detail.keep_current()

    def refresh_answers(self) -> None:
        self.detail.reload()

    @background
    async def _count(self, rows: list[Row]) -> None:
        self.runs.border_title = content(await in_thread(self.scope.title, rows))

    def on_line_table_highlighted(self) -> None:
        self.set_class(not self.runs.rows and not self.tasks, "-empty")
        self._fit_table()
        self.call_after_refresh(self._follow_cursor)
        self._read_notes_once_the_cursor_rests()

    def _follow_cursor(self) -> None:
        self.detail.names_cluster = self.scope.has_several
        self.detail.turn_to(self.feed)
        subject = None if self.feed.latest.remembered else self.subject
        if subject and isinstance(subject.group, Outline):
            self._read_tasks_once_the_cursor_rests(self.feed, subject.group)
            subject = None
        self.detail.follow(subject, self.marked_tasks)

    @background
    async def _read_tasks_once_the_cursor_rests(self, feed: Feed, outline: Outline) -> None:
        """The row is then replaced, and the detail pane follows it."""
        await asyncio.sleep(0.15)
        if not feed.latest.error and self.subject and self.subject.group is outline:
            await whole(feed, outline)

    def on_line_table_opened(self) -> None:
        self.action_unfold()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """A key is offered only where it would do something."""
        table, is_zoomed = self.table, self.has_class("-zoomed")
        if action == "app.all_clusters":
            return True
        if action == "back":
            is_narrowed = self.tasks or self.scope.visited or table.filter_text or table.marks
            return bool(is_narrowed or self.detail.has_focus_within or is_zoomed)
        if (table.marks or table.filter_chooses) and action in ("act", "insist", "rerun"):
            return not all(feed.latest.remembered for feed in self.scope.feeds)
        if table.current is None:
            return action == "find" and bool(table.all_rows)
        if self.feed.latest.remembered:  # a row may stand for more jobs than it shows yet
            return action in ("find", "sort", "tab")
        return self._suits_row(action, parameters, entry_of(table.current))

    def _suits_row(self, action: str, parameters: tuple[object, ...], row: Entry) -> bool:
        match action:
            case "act" if parameters:
                return bool(_states_in(row) & self.cluster.scheduler.allowed[cast(Action, parameters[0])])
            case "work" if parameters and (subject := self.subject):
                return ACTION_KEYS[str(parameters[0])].suits(subject)
            case "unfold":
                return isinstance(row, Group) and row.count > 1
            case "rerun":
                subject = self.subject
                return bool(subject and subject.group.run and subject.group.counts["failed"])
            case "search":
                return self.detail.log_pane.has_focus
            case "find":
                return not self.detail.log_pane.has_focus
            case "fix":
                return self.detail.view.offers_fix
            case "swap_stream":
                return self.detail.tab == "Log"
            case "mark" | "sort":
                return not self.has_class("-zoomed")
        return True

    @background
    async def action_unfold(self) -> None:
        await self._unfold()

    async def show_log_of(self, task: Task) -> None:
        """A task of the run under the cursor."""
        if (row := self.runs.current) and row.group.count > 1:
            await self._unfold()
        if self.tasks:
            self.tasks.filter_text, self.tasks.wanted_key = "", task.key
            self.tasks.rearrange()
        self.detail.show_afresh("Log")

    async def _unfold(self) -> None:
        group, notes = self.runs.current and self.runs.current.entry, self.notes
        if isinstance(group, Group) and not self.tasks:
            group = await whole(notes.feed, group)
            if self.feed is not notes.feed:  # the cursor has moved on to another cluster
                return
            self._follow_cursor()
            table = await in_thread(_tasks_table_class)
            self.tasks = table(notes, group, await in_thread(self.detail.params, group))
            await self._list.mount(self.tasks)
            self.runs.display = False
            self.remove_class("-zoomed")
            self.tasks.show_group(group)
            self.tasks.focus()

    def _fold(self) -> None:
        if self.tasks:
            self.tasks.remove()
            self.tasks, self.runs.display = None, True

    async def action_back(self) -> None:
        table = self.table
        if self.has_class("-zoomed") or self.detail.has_focus_within:
            self.remove_class("-zoomed")
            self.detail.log_pane.find("")
        elif table.filter_text or table.marks:
            table.filter_text, table.marks = "", set()
            table.rearrange()
        elif self.scope.visited and (self.scope.began_unfolded or not self.tasks):
            await self.navigator.action_go("history")
            return
        else:
            self._fold()
            self.on_line_table_highlighted()
        self.table.focus()

    def action_tab(self, name: str) -> None:
        if not self.detail.is_mounted:  # the key has come with the first rows
            self.call_after_refresh(self.action_tab, name)
            return
        is_again = self.detail.tab == name
        has_turned = self.detail.show_tab(name)
        if (is_again and not has_turned) or self.has_class("-narrow"):
            self.add_class("-zoomed")
        if self.has_class("-zoomed") or self.detail.has_focus_within:
            self.detail.view.focus()

    def action_zoom(self) -> None:
        self.toggle_class("-zoomed")
        self.enter()

    def action_swap_stream(self) -> None:
        self.detail.swap_stream()

    def action_wrap(self) -> None:
        self.detail.log_pane.toggle_wrap()

    def action_mark(self) -> None:
        self.table.toggle_mark()
        self.table.describe()
        self._follow_cursor()

    def action_mark_all(self) -> None:
        self.table.marks = set(map(self.table.key, self.table.rows))
        self.table.rearrange()

    def action_sort(self) -> None:
        self.table.next_sort()

    def action_reverse(self) -> None:
        self.table.reverse()

    async def action_search(self) -> None:
        from jobtui.tui.common.find_line import FindLine

        log = self.detail.log_pane
        await self.detail.mount(FindLine(log, log.needle, "search the log", log.find))

    async def action_find(self) -> None:
        self.remove_class("-zoomed")
        await self.table.ask_filter()

    def _context_for(self, feed: Feed) -> JobsContext:
        from jobtui.tui.jobs.context import JobsContext

        marked_runs = self.runs.chosen() if self.runs.marks else []
        return JobsContext(
            self.app, feed, marked_runs, self.marked_tasks, self.detail.log_pane, self._unmark_runs, self.show_log_of
        )

    def _unmark_runs(self) -> None:
        self.runs.marks = set()

    @background
    async def action_act(self, action: Action) -> None:
        from jobtui.tui.jobs import actions

        await actions.act_on_chosen(self._context_for(self.feed), self.table, action)

    action_insist = action_act

    @background
    async def action_rerun(self, with_more: bool) -> None:
        from jobtui.tui.jobs import actions

        if self.tasks:
            await actions.rerun(
                self._context_for(self.feed), self.tasks.group, set(self.tasks.marks), with_more=with_more
            )
        elif len(rows := self.runs.chosen()) > 1:
            raise InputError(f"{len(rows):,} runs are marked; a rerun takes one at a time")
        elif rows:
            actions.need_whole_queue(rows[0].feed)
            group = await whole(rows[0].feed, rows[0].group)
            await actions.rerun(self._context_for(rows[0].feed), group, set(), with_more=with_more)

    @background
    async def action_fix(self) -> None:
        from jobtui.tui.jobs import actions

        if subject := self.subject:
            context = self._context_for(self.feed)
            await actions.fix(context, subject._replace(group=await whole(context.feed, subject.group)))

    action_seek_fix = action_fix

    def action_work(self, key: str) -> None:
        """One of ACTION_KEYS. Pressing it again cancels its last work."""
        from jobtui.tui.jobs.features import ACTIONS

        async def work(context: JobsContext, subject: Selection) -> None:
            await ACTIONS[key](context, subject._replace(group=await whole(context.feed, subject.group)))

        if subject := self.subject:
            start_work(self, f"key {key}", partial(work, self._context_for(self.feed), subject))
