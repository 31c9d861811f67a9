"""The History screen: ended runs, what the one under the cursor used, and plots."""

from __future__ import annotations

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.widgets import Static

from jobtui.formats import report
from jobtui.model.errors import InputError
from jobtui.model.group import Group
from jobtui.model.text import one_line
from jobtui.model.units import counted
from jobtui.services.feed.cached import Dated
from jobtui.services.feed.poller import Feed
from jobtui.services.status import history
from jobtui.services.status.selection import Selection
from jobtui.store.folders import write_private
from jobtui.tui.common.ages import as_of
from jobtui.tui.common.background import background, in_thread, toast
from jobtui.tui.common.context import Context
from jobtui.tui.common.copying import copy_id, copy_path
from jobtui.tui.common.dialogs import Ask
from jobtui.tui.common.edit_as_new import edit_as_new
from jobtui.tui.common.page import Page
from jobtui.tui.common.trouble import Trouble
from jobtui.tui.history import charts
from jobtui.tui.history.table import EndedRun, HistoryTable, details
from jobtui_widgets.plot import Plot
from jobtui_widgets.toned import Toned, content, joined

DEFAULT_PERIOD = f"{history.DEFAULT_DAYS}d"
VIEWS = ("Run", "Timeline", "Waits", "Usage")  # where there is room, Run is always beside the others
JOBS_KEYS = "lwivgmrRdDXFH"  # those that mean something for an ended run
_WRITERS = {".csv": report.as_csv, ".json": report.as_json}


def _period(text: str) -> tuple[int | None, int | None]:
    start, _, end = (part.strip() for part in text.partition(".."))
    since, until = history.time_of(start) if start else None, history.time_of(end, True) if end else None
    if since is not None and until is not None and since > until:
        raise InputError("the start is later than the end")
    return since, until


def _notice(text: str, key: str, action: str) -> list[Toned]:
    return [[(text, "strong")], "", [(key, "key"), (f"  {action}", "")]]


class HistoryPage(Page):
    DEFAULT_CSS = """
    HistoryPage {
        layout: vertical;
        #runs { height: 3fr; }
        #lower { height: 2fr; min-height: 11; }
        #run { width: 60; padding: 0 1; }
        #run Static { text-wrap: nowrap; text-overflow: ellipsis; }
        Plot { padding: 0 1; }
        &.-zoomed #runs, &.-empty #lower { display: none; }
    }
    HistoryPage.-narrow #run { width: 1fr; }
    """
    BINDINGS = [
        Binding("escape", "back", show=False, tooltip="Back: leave the plot, drop the filter, go to Jobs"),
        Binding("enter", "open('')", "Open", tooltip="Open the run as Jobs does; its keys for a run work here too"),
        *(Binding(key, f"open('{key}')", show=False) for key in JOBS_KEYS),
        Binding("p", "next_view", "Plots", tooltip="Next plot: the run's timeline, waits, usage over time"),
        Binding("slash", "find", "Filter", tooltip="Filter (train state:fail label:k=v -word)"),
        Binding("T", "dates", "Dates", tooltip="Choose the dates"),
        Binding("U", "others", show=False, tooltip="Look at the ended jobs of another user, or of an account"),
        Binding("x", "export", "Export", tooltip="Export the listed runs as CSV or JSON"),
        Binding("e", "edit", "Edit as new", tooltip="Edit the run as a new one, with what it needed suggested"),
        Binding("z", "zoom", "Zoom", tooltip="Give the lower pane the whole screen, or not"),
        Binding("s", "sort", "Sort", tooltip="Sort by the next column"),
        Binding("S", "reverse", show=False, tooltip="Reverse the order"),
        Binding("y", "copy(False)", show=False, tooltip="Copy the id"),
        Binding("Y", "copy(True)", show=False, tooltip="Copy the path of the log, or of a sweep's folder"),
    ]

    def __init__(self, feed: Feed) -> None:
        self.table, self.plot = HistoryTable(), Plot()
        self._facts, self._trouble = Static(), Trouble()
        self._run = VerticalScroll(self._facts, id="run", classes="pane", can_focus=False)
        self.view, self.period = VIEWS[0], DEFAULT_PERIOD
        self._history = feed.history
        self._listed: tuple[str, float, bool] | None = None  # the period, answer and failure that the table is of
        self._plotted: tuple[str, object] = "", None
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

    def show_cached(self) -> None:
        dated = self._history.current()
        self._trouble.show(dated.error, dated.warnings, has_answered=bool(dated.asked))
        self.table.show_age(as_of(dated))
        wanted = self.period, dated.asked, bool(dated.error)
        if wanted != self._listed:
            self._listed = wanted
            self._list(dated)

    @background
    async def _list(self, dated: Dated[list[Group]]) -> None:
        name = self.cluster.profile.name
        groups, period = dated.value, _period(self.period)
        if groups is not None:
            rows = await in_thread(lambda: [EndedRun.of(group) for group in history.select(groups, *period)])
            self._show(rows, _notice(f"No run ended on {name} {self._when}", "T", "choose other dates"))
        elif dated.error:
            self._show([], _notice(f"Cannot read the history of {name}", "^r", "try again"))
        else:
            self._show([], [[(f"Asking {name}…", "muted")]])

    @property
    def _when(self) -> str:
        start, _, end = (part.strip() for part in one_line(self.period).partition(".."))
        if end:
            return f"from {start} to {end}" if start else f"in the {history.DEFAULT_DAYS} days up to {end}"
        return f"in the last {start}" if start[:1].isdigit() and start[-1].isalpha() else f"since {start}"

    def _show(self, rows: list[EndedRun], empty_text: list[Toned]) -> None:
        self.table.empty_text = empty_text
        self.table.show_runs(rows)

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

    @background
    async def _chart(self, subject: EndedRun | list[EndedRun]) -> None:
        if isinstance(subject, EndedRun):
            self.plot.show(await in_thread(charts.timeline, subject.group))
        else:
            chart = charts.waits if self._shown == "Waits" else charts.usage
            self.plot.show(await in_thread(chart, [row.group for row in subject]))

    async def on_line_table_opened(self) -> None:
        await self.action_open("")

    async def action_open(self, key: str) -> None:
        if row := self.table.current:
            await self.navigator.visit_run(row.group, key)

    async def action_others(self) -> None:
        jobs = await self.navigator.action_go("jobs")
        await jobs.run_action("others(True)")

    @background
    async def action_copy(self, wants_path: bool) -> None:
        if row := self.table.current:
            await (copy_path if wants_path else copy_id)(Context(self.app, self.feed), Selection(row.group))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("back", "dates"):
            return True
        if action == "others":
            return self.cluster.scheduler.traits.is_cluster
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
            await self.navigator.action_go("jobs")

    def action_sort(self) -> None:
        self.table.next_sort()

    def action_reverse(self) -> None:
        self.table.reverse()

    async def action_find(self) -> None:
        if self.has_class("-zoomed"):
            self.action_zoom()
        await self.table.ask_filter()

    @background
    async def action_dates(self) -> None:
        question = "Runs that ended since (7d, yesterday, 2027-01-31),\nor between two dates (2027-01-01..2027-01-31):"
        if answer := await self.app.push_screen_wait(Ask("Dates", question, self.period, check=_period)):
            self.period = answer.removesuffix("..") or self.period
            since, until = _period(self.period)
            is_covered = until is None and (since is None or since >= history.time_of(DEFAULT_PERIOD) - 60)
            self._history = self.feed.history if is_covered else self.feed.history_between(since, until)
            self.show_cached()

    @background
    async def action_export(self) -> None:
        groups = [row.group for row in self.table.rows]
        question = f"Write the {counted(len(groups), 'listed run')} to a .csv or .json file:"
        if path := await self.ask_where_to_write("Export", question, "history.csv", *_WRITERS):
            await in_thread(lambda: write_private(path, _WRITERS[path.suffix.lower()](groups)))
            toast(self, f"Wrote {counted(len(groups), 'run')} to {path}")

    @background
    async def action_edit(self) -> None:
        if row := self.table.current:
            await edit_as_new(Context(self.app, self.feed), row.group)
