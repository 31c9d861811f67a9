"""The Jobs screen: the queue, and beside it the job under the cursor."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from textual.app import ComposeResult

from jobtui.model.errors import InputError
from jobtui.model.group import Group, Task
from jobtui.model.job import Action, Job
from jobtui.services.feed.overview import Overview
from jobtui.services.feed.poller import Feed
from jobtui.services.status.selection import Selection
from jobtui.tui.common.arranged_table import ArrangedTable
from jobtui.tui.common.background import background, in_thread, start_work
from jobtui.tui.common.page import Page
from jobtui.tui.jobs import bindings, deferred
from jobtui.tui.jobs.keys import ACTION_KEYS
from jobtui.tui.jobs.list_pane import ListPane
from jobtui.tui.jobs.runs_table import Row

if TYPE_CHECKING:
    from jobtui.tui.jobs.context import JobsContext, RunAction
    from jobtui.tui.jobs.detail import Detail
    from jobtui.tui.jobs.tasks_table import TasksTable


NARROWEST_TABLE, ROOMY_DETAIL = 50, 58  # columns


class JobsPage(Page):
    """`feed` is that of the open profile. The row under the cursor may be of another, which is `pane.feed`."""

    DEFAULT_CSS = """
    JobsPage {
        &.-zoomed ListPane, &.-empty Detail { display: none; }
        &.-narrow ListPane { height: 50%; }
        &.-empty ListPane { height: 100%; }
    }
    """
    BINDINGS = bindings.BINDINGS
    help_groups = bindings.HELP_GROUPS

    def __init__(self, feed: Feed, first_tab: str = "") -> None:
        self.pane = ListPane(feed)
        self.runs = self.pane.runs
        self._first_tab, self.is_complete = first_tab, False
        super().__init__(feed)
        self.add_class("-empty")

    @property
    def tasks(self) -> TasksTable | None:
        return self.pane.tasks

    @property
    def table(self) -> ArrangedTable[Any]:
        return self.pane.table

    def compose(self) -> ComposeResult:
        yield self.pane

    def on_resize(self) -> None:
        super().on_resize()
        self._fit_table()

    def _fit_table(self) -> None:
        """The table takes the width that it needs, up to a share, and the detail pane gets the rest."""
        width, needed = self.app.size.width, self.table.measure() + 2
        most = max(width * 4 // 7, width - ROOMY_DETAIL)
        is_alone = self.has_class("-narrow") or self.has_class("-empty")
        self.pane.styles.width = "100%" if is_alone else max(NARROWEST_TABLE, min(needed, most))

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

        return Detail(self.pane.feed, deferred.new_tab)

    def _tick(self) -> None:
        if self.display:
            self.pane.show_time_passing()
            self._fit_table()
            self._read_notes()

    def _read_notes(self) -> None:
        if self.display and self.is_complete:
            self.pane.read_notes()

    @background
    async def _read_notes_once_the_cursor_rests(self) -> None:
        await asyncio.sleep(0.15)
        self._read_notes()

    def enter(self) -> None:
        (self.detail.view if self.has_class("-zoomed") else self.table).focus()

    def await_run(self, id: str, feed: Feed) -> None:
        self._end_visit()
        self.pane.fold()
        self.remove_class("-zoomed")
        self.runs.filter_text, self.runs.wanted_key = "", (feed.cluster.profile.name, id)
        self.runs.rearrange()
        self.detail.show_tab("Log")
        self.enter()

    async def visit(self, group: Group, unfolds: bool) -> None:
        """Show one run of the open profile alone, however long ago it ended. Back returns to History."""
        self.remove_class("-zoomed")
        self.pane.show_alone(group, began_unfolded=unfolds and group.count > 1)
        self.screen.set_focus(self.runs)
        if self.pane.scope.began_unfolded:
            await self._unfold()

    def _end_visit(self) -> None:
        if self.pane.scope.visited:
            self.remove_class("-zoomed")
            self.pane.show_alone(None)

    def on_hide(self) -> None:
        self._end_visit()

    def show_feeds(self, feeds: list[Feed], unreadable: Mapping[str, str]) -> None:
        """That of the open profile first."""
        self._end_visit()
        self.feed = feeds[0]
        if self.tasks and self.pane.feed not in feeds:
            self.pane.fold()
            self.enter()
        self.pane.show_feeds(feeds, unreadable)

    def show_overview(self, overview: Overview) -> None:
        """Whichever cluster the news is of, the table is made of the latest rows of all."""
        self.pane.show_latest()

    def show_cached(self) -> None:
        if self.is_complete:
            self.detail.keep_current()

    def refresh_answers(self) -> None:
        self.detail.reload()

    def on_line_table_highlighted(self) -> None:
        self.set_class(not self.runs.rows and not self.tasks, "-empty")
        self._fit_table()
        self.call_after_refresh(self._follow_cursor)
        self._read_notes_once_the_cursor_rests()

    def _follow_cursor(self) -> None:
        feed, selection = self.pane.feed, self.pane.selection
        self.detail.names_cluster = self.pane.scope.has_several
        self.detail.turn_to(feed)
        if feed.latest.remembered:
            selection = None
        elif not selection and (row := self.runs.current):
            self._read_tasks_once_the_cursor_rests(row)
        self.detail.follow(selection, self.pane.marked_tasks)

    @background
    async def _read_tasks_once_the_cursor_rests(self, row: Row) -> None:
        """The row is then replaced, and the detail pane follows it."""
        await asyncio.sleep(0.15)
        if not row.feed.latest.error and self.runs.current is row:
            await row.whole()

    def on_line_table_opened(self) -> None:
        self.action_unfold()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """A key is offered only where it would do something."""
        pane, table, is_zoomed = self.pane, self.table, self.has_class("-zoomed")
        if action == "app.all_clusters":
            return True
        if action == "others":
            return any(feed.cluster.scheduler.traits.is_cluster for feed in (self.feed, pane.feed))
        if action == "back":
            is_narrowed = self.tasks or pane.scope.visited or table.filter_text or table.marks
            return bool(is_narrowed or self.detail.has_focus_within or is_zoomed)
        if (table.marks or table.filter_chooses) and action in ("act", "insist", "rerun"):
            return not all(feed.latest.remembered for feed in pane.scope.feeds)
        if table.current is None:
            return action == "find" and bool(table.all_rows)
        if pane.feed.latest.remembered:
            return action in ("find", "sort", "tab")
        return self._suits_cursor(action, parameters)

    def _suits_cursor(self, action: str, parameters: tuple[object, ...]) -> bool:
        match action:
            case "act" if parameters and (cursor := self.pane.cursor):
                return bool(cursor.states & self.pane.feed.cluster.scheduler.allowed[cast(Action, parameters[0])])
            case "work" if parameters and (cursor := self.pane.cursor):
                return ACTION_KEYS[str(parameters[0])].suits(cursor)
            case "unfold" if cursor := self.pane.cursor:
                return not cursor.task and cursor.run.count > 1
            case "rerun" if cursor := self.pane.cursor:
                return cursor.run.may_need_rerun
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
        if (cursor := self.pane.cursor) and cursor.run.count > 1:
            await self._unfold()
        if self.tasks:
            self.tasks.filter_text, self.tasks.wanted_key = "", task.key
            self.tasks.rearrange()
        self.detail.show_afresh("Log")

    async def _unfold(self) -> None:
        row = self.runs.current
        if self.tasks or not row or isinstance(row.entry, Job):
            return
        group = await row.whole()
        if self.pane.feed is not row.feed:  # the cursor has moved on to another cluster
            return
        self._follow_cursor()
        await self.pane.unfold(row.feed, group, await in_thread(self.detail.params, group))
        self.remove_class("-zoomed")
        self.table.focus()

    async def action_back(self) -> None:
        table = self.table
        if self.has_class("-zoomed") or self.detail.has_focus_within:
            self.remove_class("-zoomed")
            self.detail.log_pane.find("")
        elif table.filter_text or table.marks:
            table.filter_text, table.marks = "", set()
            table.rearrange()
        elif self.pane.scope.visited and (self.pane.scope.began_unfolded or not self.tasks):
            await self.navigator.action_go("history")
            return
        else:
            self.pane.fold()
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

        pane, log = self.pane, self.detail.log_pane
        marks = pane.marked_runs, pane.marked_tasks
        return JobsContext(self.app, feed, *marks, log, pane.unmark_runs, self.show_log_of, self.ask_where_to_write)

    def _start_on_cursor(self, name: str, action: RunAction) -> None:
        """It cancels the last work of that name. The action gets its run whole, however the cursor moves meanwhile."""
        context, selection, row = self._context_for(self.pane.feed), self.pane.selection, self.runs.current

        async def work() -> None:
            if selection:
                await action(context, selection)
            elif row:
                await action(context, Selection(await row.whole()))

        start_work(self, name, work)

    @background
    async def action_act(self, action: Action) -> None:
        from jobtui.tui.jobs import actions

        await actions.act_on_chosen(self._context_for(self.pane.feed), self.table, action)

    action_insist = action_act

    @background
    async def action_rerun(self, with_more: bool) -> None:
        from jobtui.tui.jobs import actions, rerunning

        if self.tasks:
            context = self._context_for(self.pane.feed)
            await rerunning.rerun(context, self.tasks.group, set(self.tasks.marks), with_more=with_more)
        elif len(rows := self.runs.chosen()) > 1:
            raise InputError(f"{len(rows):,} runs are marked; a rerun takes one at a time")
        elif rows:
            actions.need_whole_queue(rows[0].feed)
            group = await rows[0].whole()
            await rerunning.rerun(self._context_for(rows[0].feed), group, set(), with_more=with_more)

    def action_fix(self) -> None:
        from jobtui.tui.jobs import actions

        self._start_on_cursor("fix", actions.fix)

    action_seek_fix = action_fix

    @background
    async def action_others(self, from_history: bool) -> None:
        from jobtui.tui.jobs.others.screen import look_at_others

        await look_at_others(self, self.feed if from_history else self.pane.feed, shows_ended=from_history)
        if from_history:
            await self.navigator.action_go("history")

    def action_work(self, key: str) -> None:
        """One of ACTION_KEYS."""
        from jobtui.tui.jobs.features import ACTIONS

        self._start_on_cursor(f"key {key}", ACTIONS[key])
