"""The History screen: ended runs, what the one under the cursor used, and plots."""

from __future__ import annotations

import time

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.widgets import Static

from jobtui.formats import report
from jobtui.model.errors import InputError, JobtuiError
from jobtui.model.text import one_line
from jobtui.model.units import counted
from jobtui.services import charts, history
from jobtui.services.feed import Feed
from jobtui.services.watch import Snapshot
from jobtui.store.folders import write_private
from jobtui.tui.background import in_thread, task, toast
from jobtui.tui.dialogs import Ask
from jobtui.tui.history_rows import Ended, HistoryTable, details
from jobtui.tui.page import Page
from jobtui.tui.trouble import Trouble
from jobtui_widgets.plot import Plot
from jobtui_widgets.toned import Toned, content, joined

REFRESH_AFTER = 120  # seconds; accounts cost the scheduler more than the queue does
VIEWS = ("Run", "Timeline", "Waits", "Usage")  # where there is room, Run is always beside the others
_WRITERS = {".csv": report.as_csv, ".json": report.as_json}


def _period(text: str) -> tuple[int | None, int | None]:
    start, _, end = (part.strip() for part in text.partition(".."))
    since, until = history.time_of(start) if start else None, history.time_of(end, True) if end else None
    if since is not None and until is not None and since > until:
        raise InputError("the start is later than the end")
    return since, until


def _notice(text: str, key: str, action: str) -> list[Toned]:
    return [[(text, "strong")], "", [(key, "key"), (f"  {action}", "")]]


class HistoryScreen(Page):
    DEFAULT_CSS = """
    HistoryScreen {
        layout: vertical;
        #runs { height: 3fr; }
        #lower { height: 2fr; min-height: 11; }
        #run { width: 60; padding: 0 1; }
        #run Static { text-wrap: nowrap; text-overflow: ellipsis; }
        Plot { padding: 0 1; }
        &.-zoomed #runs, &.-empty #lower { display: none; }
    }
    HistoryScreen.-narrow #run { width: 1fr; }
    """
    BINDINGS = [
        Binding("escape", "back", show=False, tooltip="Back: leave the plot, drop the filter, go to Jobs"),
        Binding("p", "next_view", "Plots", tooltip="Next plot: the run's timeline, waits, usage over time"),
        Binding("slash", "find", "Filter", tooltip="Filter (train state:fail label:k=v -word)"),
        Binding("d", "dates", "Dates", tooltip="Choose the dates"),
        Binding("x", "export", "Export", tooltip="Export the listed runs as CSV or JSON"),
        Binding("e", "edit", "Edit as new", tooltip="Edit the run as a new one, with what it needed suggested"),
        Binding("z,enter", "zoom", "Zoom", tooltip="Give the lower pane the whole screen, or not"),
        Binding("s", "sort", "Sort", tooltip="Sort by the next column"),
        Binding("S", "reverse", show=False, tooltip="Reverse the order"),
        Binding("r,ctrl+r", "refresh", "Refresh", tooltip="Ask the cluster again"),
    ]

    def __init__(self, feed: Feed) -> None:
        self.table, self.plot = HistoryTable(), Plot()
        self._facts, self._trouble = Static(), Trouble()
        self._run = VerticalScroll(self._facts, id="run", classes="pane", can_focus=False)
        self.view, self.period = VIEWS[0], f"{history.DEFAULT_DAYS}d"
        self._asked, self._is_loading, self._has_failed = 0.0, False, False
        self._plotted: tuple[str, object] = "", None
        self._ended: set[str] = set()  # the runs that the Jobs screen has seen end
        super().__init__(feed)
        self.plot.add_class("pane")
        self.add_class("-empty")
        self.can_focus = True  # keeps the keys while the table is hidden

    def compose(self) -> ComposeResult:
        yield Vertical(self._trouble, self.table, id="runs")
        yield Horizontal(self._run, self.plot, id="lower")

    def on_resize(self) -> None:
        super().on_resize()
        self._lay_out()

    @property
    def _views(self) -> tuple[str, ...]:
        return VIEWS if self.has_class("-narrow") else VIEWS[1:]

    @property
    def _shown(self) -> str:
        return self.view if self.view in self._views else self._views[0]

    def _lay_out(self) -> None:
        self.plot.display = self._shown != "Run"
        self._run.display = self._shown == "Run" or not (self.has_class("-narrow") or self.has_class("-zoomed"))
        tabs = joined([[(name, "key" if name == self._shown else "muted")] for name in self._views], " · ")
        self.plot.border_title = content(tabs)
        self._run.border_title = content(tabs if self._shown == "Run" else [("Run", "strong")])
        if self.is_mounted:
            self._draw()

    def enter(self) -> None:
        (self if self.has_class("-zoomed") else self.table).focus()
        self._load_if_due(self.feed.latest, 0)

    def show_snapshot(self, snapshot: Snapshot) -> None:
        if self.display and not snapshot.error:
            self._load_if_due(snapshot, 2 if self.cluster.profile.scheduler == "local" else 30)

    def _load_if_due(self, snapshot: Snapshot, least_age: float) -> None:
        """Sooner when a run has ended since, or the last try failed."""
        age = time.monotonic() - self._asked
        if not self._is_loading and (not self._asked or age > least_age):
            ended = {row.id for row in snapshot.rows if row.ended}
            if not self._asked or age > REFRESH_AFTER or ended - self._ended or self._has_failed:
                self._ended, self._is_loading = ended, True
                self._load()

    @task
    async def _load(self) -> None:
        name, warnings = self.cluster.profile.name, list[str]()

        def read() -> list[Ended]:
            if self.feed.watcher.is_locked_out:  # leave logging in to the poller
                raise JobtuiError(self.feed.latest.error)
            return list(map(Ended.of, history.load(self.cluster, *_period(self.period), warn=warnings.append)))

        self._is_loading, self._has_failed = True, False
        if not self.table.all_rows:
            self._show([], [[(f"Asking {name}…", "muted")]])
        try:
            rows = await in_thread(read)
        except JobtuiError as error:
            self._has_failed = True
            failure = _notice(f"Cannot read the history of {name}", "r", "try again")
            self._trouble.show(str(error), (), bool(self.table.all_rows))
            self._show(list(self.table.all_rows), failure)
        else:
            empty = _notice(f"No run ended on {name} {self._when}", "d", "choose other dates")
            self._trouble.show("", warnings, True)
            self._show(rows, empty)
        self._asked, self._is_loading = time.monotonic(), False

    @property
    def _when(self) -> str:
        start, _, end = (part.strip() for part in one_line(self.period).partition(".."))
        if end:
            return f"from {start} to {end}" if start else f"in the {history.DEFAULT_DAYS} days up to {end}"
        return f"in the last {start}" if start[:1].isdigit() and start[-1].isalpha() else f"since {start}"

    def _show(self, rows: list[Ended], empty_text: list[Toned]) -> None:
        self.table.empty_text = empty_text
        self.table.rearrange(rows)

    def on_line_table_highlighted(self) -> None:
        rows, row = self.table.rows, self.table.current
        self.set_class(not rows, "-empty")
        self.refresh_bindings()
        if not rows and self.has_class("-zoomed"):
            self.action_zoom()
        self.table.border_title = content(joined([[("History", "strong")], self._totals()], " · "))
        if row:
            self._facts.update(content(details(row)))
            self._draw()

    def _totals(self) -> str:
        rows = self.table.rows
        hours = {"CPU": sum(row.measures.cpu_hours for row in rows), "GPU": sum(row.measures.gpu_hours for row in rows)}
        used = "".join(
            f", {amount:,.{amount < 100:d}f} {kind}-hours" for kind, amount in hours.items() if amount >= 0.05
        )
        return f"{counted(len(rows), 'run')} {self._when}{used}" if rows else ""

    def _draw(self) -> None:
        subject = self.table.current if self._shown == "Timeline" else self.table.rows
        if self._shown != "Run" and subject and self._plotted != (self._shown, subject):
            self._plotted = self._shown, subject
            self._chart(subject)

    @task
    async def _chart(self, subject: Ended | list[Ended]) -> None:
        if isinstance(subject, Ended):
            self.plot.show(await in_thread(charts.timeline, subject.group))
        else:
            chart = charts.waits if self._shown == "Waits" else charts.usage
            self.plot.show(await in_thread(chart, [row.group for row in subject]))

    def on_line_table_opened(self) -> None:
        self.action_zoom()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("back", "dates", "refresh"):
            return True
        return bool(self.table.all_rows if action == "find" else self.table.rows)

    def action_next_view(self) -> None:
        self.view = self._views[(self._views.index(self._shown) + 1) % len(self._views)]
        self._lay_out()

    def action_zoom(self) -> None:
        self.toggle_class("-zoomed")
        self._lay_out()
        (self if self.has_class("-zoomed") else self.table).focus()

    async def action_back(self) -> None:
        if self.has_class("-zoomed"):
            self.action_zoom()
        elif self.table.filter_text:
            self.table.filter("")
        else:
            await self.jobtui.action_go("jobs")

    def action_sort(self) -> None:
        self.table.next_sort()

    def action_reverse(self) -> None:
        self.table.reverse()

    def action_refresh(self) -> None:
        self.feed.watcher.hurry()
        self._load()

    async def action_find(self) -> None:
        if self.has_class("-zoomed"):
            self.action_zoom()
        await self.table.ask_filter()

    @task
    async def action_dates(self) -> None:
        question = "Runs that ended since (7d, yesterday, 2027-01-31),\nor between two dates (2027-01-01..2027-01-31):"
        if answer := await self.app.push_screen_wait(Ask("Dates", question, self.period, check=_period)):
            self.period, self.table.all_rows = answer.removesuffix("..") or self.period, ()
            self._load()

    @task
    async def action_export(self) -> None:
        groups = [row.group for row in self.table.rows]
        question = f"Write the {counted(len(groups), 'listed run')} to a .csv or .json file:"
        if path := await self.ask_where_to_write("Export", question, "history.csv", *_WRITERS):
            await in_thread(lambda: write_private(path, _WRITERS[path.suffix.lower()](groups)))
            toast(self, f"Wrote {counted(len(groups), 'run')} to {path}")

    @task
    async def action_edit(self) -> None:
        from jobtui.tui.job_actions import edit_as_new

        if row := self.table.current:
            await edit_as_new(self, row.group)
