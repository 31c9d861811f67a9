"""The Jobs screen: the queue, and beside it the job under the cursor."""

from __future__ import annotations

from collections import Counter
from functools import cached_property
from typing import TYPE_CHECKING, Any

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical

from jobtui.model.errors import InputError
from jobtui.model.group import Group, Task
from jobtui.model.job import ACTIVE, Action, Job, State
from jobtui.services.feed import Feed
from jobtui.services.monitor import Found
from jobtui.services.watch import Snapshot
from jobtui.tui.background import in_thread, task, toast
from jobtui.tui.cells import count_words
from jobtui.tui.page import Page
from jobtui.tui.tables import ArrangedTable, RunsTable, TasksTable
from jobtui.tui.trouble import Trouble
from jobtui_widgets.toned import Toned, content, joined

if TYPE_CHECKING:
    from jobtui.tui.detail import Detail


def _as_group(row: Job | Group) -> Group:
    return row if isinstance(row, Group) else Group.of(row.id, [row])


class JobsScreen(Page):
    DEFAULT_CSS = """
    JobsScreen {
        #list { width: 60%; }
        &.-zoomed #list, &.-empty Detail { display: none; }
        &.-narrow #list { width: 100%; height: 50%; }
        &.-empty #list { width: 100%; height: 100%; }
    }
    """
    BINDINGS = [
        Binding("escape", "back", "Back", tooltip="Back: leave the pane, drop the filter or marks, fold"),
        Binding("enter", "unfold", "Tasks", tooltip="Unfold a run into its tasks"),
        Binding("f", "fix", "Fix", tooltip="Apply the fix that Why offers"),
        Binding("l", "tab('Log')", "Log", tooltip="Show the log"),
        Binding("w", "tab('Why')", "Why", tooltip="Say why the job waits, is held or failed"),
        Binding("c", "act('cancel')", "Cancel", tooltip="Cancel the marked jobs, or the one under the cursor"),
        Binding("r", "rerun(False)", "Rerun", tooltip="Rerun the failed tasks"),
        Binding("u", "act('release')", "Release", tooltip="Release held jobs"),
        Binding("h", "act('hold')", "Hold", tooltip="Hold jobs"),
        # Where these are not offered, they say why.
        Binding("f", "seek_fix", show=False),
        Binding("c", "insist('cancel')", show=False),
        Binding("u", "insist('release')", show=False),
        Binding("h", "insist('hold')", show=False),
        Binding("slash", "search", "Search", tooltip="Search the log, once it has the focus"),
        Binding("slash", "find", "Filter", tooltip="Filter (train state:fail label:k=v -word)"),
        Binding("e", "edit", "Edit as new", tooltip="Edit the job as a new one"),
        Binding("R", "rerun(True)", "With more", tooltip="Rerun the failed tasks with more memory or time"),
        Binding("d", "fetch", "Download", tooltip="Download the run's outputs and logs"),
        Binding("o", "swap_stream", "Stdout/err", tooltip="Switch the log between stdout and stderr"),
        Binding("space", "mark", "Mark", tooltip="Mark or unmark the row"),
        Binding("s", "sort", "Sort", tooltip="Sort by the next column"),
        Binding("S", "reverse", show=False, tooltip="Reverse the order"),
        Binding("V", "mark_all", show=False, tooltip="Mark every row that the filter shows"),
        Binding("i", "tab('Usage')", show=False, tooltip="Show the details, and used against requested"),
        Binding("v", "tab('Script')", show=False, tooltip="Show the submitted files"),
        Binding("g", "tab('Map')", show=False, tooltip="Map the steps, or a sweep (again: other axes)"),
        Binding("W", "wrap", show=False, tooltip="Wrap the log's long lines, or not"),
        Binding("z", "zoom", show=False, tooltip="Give the detail pane the whole screen, or not"),
        Binding("ctrl+r,f5", "refresh", show=False, tooltip="Ask the scheduler now; log in again"),
    ]

    def __init__(self, feed: Feed) -> None:
        super().__init__(feed)
        self.runs, self._was_partial = RunsTable(), False
        self.tasks: TasksTable | None = None
        self._trouble = Trouble()
        self.add_class("-empty")

    def compose(self) -> ComposeResult:
        yield Vertical(self._trouble, self.runs, id="list")

    def on_mount(self) -> None:
        self.set_interval(1, self._tick)
        self.call_after_refresh(self._complete)

    def _complete(self) -> None:
        """The rows have come first; now the rest."""
        self.feed.is_drawn.set()
        self.mount(self.detail)

    @cached_property
    def detail(self) -> Detail:
        from jobtui.tui.detail import Detail

        return Detail(self.feed)

    def _tick(self) -> None:
        """Running times move on without a query."""
        rows = self.table.rows_in_view if self.display else ()
        if any((row.job if isinstance(row, Task) else row).state == "running" for row in rows):
            self.table.refresh()

    @property
    def table(self) -> ArrangedTable[Any]:
        return self.tasks or self.runs

    @property
    def subject(self) -> Found | None:
        if self.tasks:
            return Found(self.tasks.group, (self.tasks.current,) if self.tasks.current else ())
        row = self.runs.current
        return Found(_as_group(row)) if row else None

    def enter(self) -> None:
        (self.detail.view if self.has_class("-zoomed") else self.table).focus()

    def await_run(self, id: str) -> None:
        self._fold()
        self.remove_class("-zoomed")
        self.runs.filter_text, self.runs.wanted_key = "", id
        self.runs.rearrange()
        self.detail.show_tab("Log")
        self.enter()

    def show_snapshot(self, snapshot: Snapshot) -> None:
        self._trouble.show(snapshot.error, snapshot.warnings, bool(snapshot.asked))
        self.runs.empty_text = self._empty_text(snapshot)
        self.runs.rearrange(snapshot.rows, to_top=self._was_partial and not self.runs.cursor)
        self._was_partial = snapshot.is_partial
        self._count(snapshot)
        if self.tasks:
            group = next((row for row in snapshot.rows if row.id == self.tasks.group.id), None)
            if isinstance(group, Group) and group is not self.tasks.group:
                self.tasks.show_group(group)

    def _empty_text(self, snapshot: Snapshot) -> list[Toned]:
        profile = self.cluster.profile
        if not snapshot.asked:
            return [[(f"Cannot reach {profile.name}" if snapshot.error else f"Asking {profile.name}…", "muted")]]
        where = "Jobs run on this machine until you add a cluster." if profile.scheduler == "local" else ""
        keys = [("n", "compose a job"), ("3", "start from a template"), ("a", "add a cluster")]
        return [
            [(f"No jobs on {profile.name}", "strong")],
            *([[(where, "muted")]] if where else []),
            "",
            *([(key, "key"), (f"  {text:<21}", "")] for key, text in keys),
        ]

    @task
    async def _count(self, snapshot: Snapshot) -> None:
        def count() -> Counter[State]:
            counts = Counter(row.state for row in snapshot.rows if isinstance(row, Job))
            counts = sum((row.counts for row in snapshot.rows if isinstance(row, Group)), counts)
            return Counter({state: counts[state] for state in ACTIVE})

        self.runs.border_title = content(joined([[("Jobs", "strong")], count_words(await in_thread(count))], " · "))

    def on_line_table_highlighted(self) -> None:
        self.set_class(not self.runs.rows and not self.tasks, "-empty")
        self.call_after_refresh(lambda: self.detail.follow(self.subject))

    def on_line_table_opened(self) -> None:
        self.action_unfold()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """A key is offered only where it would do something."""
        row, in_list = self.table.current, not self.has_class("-zoomed")
        if action == "back":
            return bool(
                self.tasks or self.table.filter_text or self.table.marks or self.detail.has_focus_within or not in_list
            )
        if row is None:
            return action == "refresh" or (action == "find" and bool(self.table.all_rows))
        if self._was_partial:  # a row may stand for more jobs than it shows yet
            return action in ("find", "sort", "tab", "refresh")
        item = row.job if isinstance(row, Task) else row
        states = {item.state} if isinstance(item, Job) else {item.state, *+item.counts}
        if action == "act" and parameters:
            return bool(self.table.marks or states & self.cluster.scheduler.allowed[parameters[0]])  # type: ignore[index]
        return {
            "unfold": isinstance(row, Group) and row.count > 1,
            "rerun": bool(
                (subject := self.subject) and subject.group.run and (subject.group.counts["failed"] or self.table.marks)
            ),
            "search": self.detail.log_pane.has_focus,
            "find": not self.detail.log_pane.has_focus,
            "fix": self.detail.offers_fix,
            "swap_stream": self.detail.tab == "Log",
            "mark": in_list,
            "sort": in_list,
        }.get(action, True)

    @task
    async def action_unfold(self) -> None:
        group = self.runs.current
        if isinstance(group, Group) and not self.tasks:
            self.tasks = TasksTable(self.cluster, group, await in_thread(self.detail.params, group))
            await self.query_one("#list").mount(self.tasks)
            self.runs.display = False
            self.remove_class("-zoomed")
            self.tasks.show_group(group)
            self.tasks.focus()

    def _fold(self) -> None:
        if self.tasks:
            self.tasks.remove()
            self.tasks, self.runs.display = None, True

    def action_back(self) -> None:
        table = self.table
        if self.has_class("-zoomed") or self.detail.has_focus_within:
            self.remove_class("-zoomed")
            self.detail.log_pane.find("")
        elif table.filter_text or table.marks:
            table.filter_text, table.marks = "", set()
            table.rearrange()
        else:
            self._fold()
            self.on_line_table_highlighted()
        self.table.focus()

    def action_tab(self, name: str) -> None:
        is_again = self.detail.tab == name
        self.detail.show_tab(name)
        if (is_again and name != "Map") or self.has_class("-narrow"):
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

    def action_mark_all(self) -> None:
        self.table.marks = set(map(self.table.key, self.table.rows))
        self.table.rearrange()

    def action_sort(self) -> None:
        self.table.next_sort()

    def action_reverse(self) -> None:
        self.table.reverse()

    def action_refresh(self) -> None:
        self.feed.watcher.hurry(fresh=True)

    async def action_search(self) -> None:
        from jobtui.tui.find_line import FindLine

        log = self.detail.log_pane
        await self.detail.mount(FindLine(log, log.needle, "search the log", log.find))

    async def action_find(self) -> None:
        self.remove_class("-zoomed")
        await self.table.ask_filter()

    # What follows changes something, so it lives with its dialogs, which load only when needed.

    @task
    async def action_act(self, action: Action) -> None:
        from jobtui.tui import job_actions

        chosen = [row.job if isinstance(row, Task) else row for row in self.table.chosen()]
        if await job_actions.act(self, action, chosen):
            self.table.marks = set()
            self.table.rearrange()

    action_insist = action_act

    @task
    async def action_rerun(self, with_more: bool) -> None:
        from jobtui.tui import job_actions

        if self.tasks:
            await job_actions.rerun(self, self.tasks.group, self.tasks.marks, with_more)
        elif len(rows := self.runs.chosen()) > 1:
            raise InputError(f"{len(rows):,} runs are marked; a rerun takes one at a time")
        elif rows:
            await job_actions.rerun(self, _as_group(rows[0]), set(), with_more)

    @task
    async def action_fix(self) -> None:
        from jobtui.tui import job_actions

        if subject := self.subject:
            await job_actions.fix(self, subject)

    action_seek_fix = action_fix

    @task
    async def action_edit(self) -> None:
        from jobtui.tui import job_actions

        if subject := self.subject:
            await job_actions.edit_as_new(self, subject.group)

    @task
    async def action_fetch(self) -> None:
        from jobtui.tui import job_actions

        if subject := self.subject:
            toast(self, await job_actions.fetch(self, subject.group) or "Nothing was downloaded")
