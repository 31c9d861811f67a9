"""The list on the Jobs screen: the table of runs, or in its place that of one run's tasks."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from textual.app import ComposeResult
from textual.containers import Vertical

from jobtui.model.group import Group, Task
from jobtui.model.job import Job
from jobtui.model.sweep import Tasks
from jobtui.policy.summary import summary_of
from jobtui.services.feed.overview import Overview
from jobtui.services.feed.poller import Feed
from jobtui.services.status.selection import Selection
from jobtui.tui.common.arranged_table import ArrangedTable
from jobtui.tui.common.background import background, in_thread
from jobtui.tui.common.trouble import Trouble
from jobtui.tui.jobs import deferred
from jobtui.tui.jobs.clusters_line import ClustersLine
from jobtui.tui.jobs.keys import Cursor
from jobtui.tui.jobs.notes import Notes
from jobtui.tui.jobs.runs_table import Row, RunsTable, entry_of
from jobtui.tui.jobs.scope import Scope
from jobtui_widgets.toned import content

if TYPE_CHECKING:
    from jobtui.tui.jobs.tasks_table import TasksTable


class ListPane(Vertical):
    def __init__(self, feed: Feed) -> None:
        super().__init__()
        self.scope = Scope([feed])
        self.runs = RunsTable(self._notes_of)
        self.tasks: TasksTable | None = None
        self._notes: dict[Feed, Notes] = {}
        self._was_remembered = False
        self._trouble, self._clusters = Trouble(), ClustersLine()

    def compose(self) -> ComposeResult:
        yield from (self._trouble, self._clusters, self.runs)

    @property
    def table(self) -> ArrangedTable[Any]:
        return self.tasks or self.runs

    @property
    def feed(self) -> Feed:
        """That of the row under the cursor."""
        if self.tasks:
            return self.tasks.notes.feed
        row = self.runs.current
        return row.feed if row else self.scope.feeds[0]

    @property
    def cursor(self) -> Cursor | None:
        if self.tasks:
            task = self.tasks.current
            return Cursor(summary_of(self.tasks.group), task) if task else None
        if not (row := self.runs.current):
            return None
        entry = row.entry
        return Cursor(summary_of(Group.of(entry.id, [entry])) if isinstance(entry, Job) else entry)

    @property
    def selection(self) -> Selection | None:
        """What the cursor is on. None also on a run whose tasks have not been read."""
        if self.tasks:
            return Selection(self.tasks.group, (self.tasks.current,) if self.tasks.current else ())
        group = self.runs.current and self.runs.current.at_hand
        return Selection(group) if group else None

    @property
    def marked_runs(self) -> list[Row]:
        return self.runs.chosen() if self.runs.marks else []

    @property
    def marked_tasks(self) -> tuple[Task, ...]:
        return tuple(self.tasks.chosen()) if self.tasks and self.tasks.marks else ()

    def unmark_runs(self) -> None:
        self.runs.marks = set()

    def show_feeds(self, feeds: list[Feed], unreadable: Mapping[str, str]) -> None:
        self.scope = Scope(feeds, unreadable)
        self._notes = {feed: notes for feed, notes in self._notes.items() if feed in feeds}
        self.runs.names_clusters, self.runs.needs = len(feeds) > 1, {}
        self.show_latest()

    def show_alone(self, group: Group | None, began_unfolded: bool = False) -> None:
        """With None, every row is shown again."""
        self.fold()
        self.scope = self.scope._replace(visited=group, began_unfolded=began_unfolded)
        if group:
            self.runs.filter_text, self.runs.marks = "", set()
        self.show_latest()

    def show_latest(self) -> None:
        rows = self.scope.rows()
        self._show_trouble()
        self.runs.empty_text = self.scope.empty_text()
        self.runs.rearrange(rows, to_top=self._was_remembered and not self.runs.cursor)
        self._was_remembered = bool(self.scope.feeds[0].latest.remembered)
        self._count(rows)
        if self.tasks:
            own = (row.group for row in rows if row.entry.id == self.tasks.group.id and row.feed is self.feed)
            if (group := next(own, None)) and group is not self.tasks.group:
                self.tasks.show_group(group)

    @background
    async def _count(self, rows: list[Row]) -> None:
        self.runs.border_title = content(await in_thread(self.scope.title, rows))

    def _show_trouble(self) -> None:
        is_several = self.scope.has_several
        only = Overview([]) if is_several else self.scope.feeds[0].latest
        self._trouble.show(only.error, only.warnings, bool(only.asked))
        self._clusters.show(self.scope.feeds if is_several else (), self.scope.unreadable)

    def show_time_passing(self) -> None:
        """Running times and ages move on without a query."""
        if any(entry_of(row).state == "running" for row in self.table.rows_in_view):
            self.table.refresh()
        self._show_trouble()

    def _notes_of(self, feed: Feed) -> Notes:
        if feed not in self._notes:
            self._notes[feed] = Notes(feed, deferred.new_note_sources)
        return self._notes[feed]

    def read_notes(self) -> None:
        if self.tasks:
            self.tasks.notes.read_tasks(self.tasks, self.tasks.group, self.tasks.rows_in_view)
            return
        for feed in self.scope.feeds:
            groups = [row.group for row in self.runs.rows_in_view if row.feed is feed and row.group]
            self._notes_of(feed).read_runs(self.runs, groups)

    async def unfold(self, feed: Feed, group: Group, params: Mapping[str, Tasks]) -> None:
        """A run that has failed opens at its first failed task."""
        table_class = await in_thread(deferred.tasks_table_class)
        failure = await in_thread(_first_failure, group) if group.state == "failed" else None
        tasks = self.tasks = table_class(self._notes_of(feed), group, params)
        tasks.wanted_key = failure.key if failure else None
        await self.mount(tasks)
        self.runs.display = False
        tasks.show_group(group)

    def fold(self) -> None:
        if self.tasks:
            self.tasks.remove()
            self.tasks, self.runs.display = None, True


def _first_failure(group: Group) -> Task | None:
    return next((task for task in group.tasks() if task.job.state == "failed"), None)
