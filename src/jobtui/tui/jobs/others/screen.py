"""The jobs of a user or an account. It lies over Jobs and shares none of its keys, so none can act on these jobs."""

from __future__ import annotations

import asyncio
from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import Static

from jobtui.model.people import Whose
from jobtui.model.task_names import TaskNames
from jobtui.model.text import one_line
from jobtui.services.feed.cached import Cached, Dated, Warn
from jobtui.services.feed.poller import HISTORY_MAX_AGE, Feed
from jobtui.services.status import others
from jobtui.services.status.history import DEFAULT_DAYS
from jobtui.services.status.others import Survey
from jobtui.services.status.selection import Selection
from jobtui.store import settings
from jobtui.tui.common.ages import as_of
from jobtui.tui.common.background import background, in_thread, toast
from jobtui.tui.common.dialogs import Ask
from jobtui.tui.common.page import Page
from jobtui.tui.common.trouble import Trouble
from jobtui.tui.jobs.detail import SETTLE
from jobtui.tui.jobs.others.tables import OwnedRow, OwnedTable, people_table, totals
from jobtui.tui.jobs.reporting import ReportDialog
from jobtui.tui.jobs.tabs.base import Subject
from jobtui.tui.jobs.tabs.why import WhyTab
from jobtui_widgets.toned import content, joined

QUEUE_MAX_AGE = 60  # seconds
PEOPLE_SHOWN = 5  # the rest scroll
_ACCOUNT = "account:"


def _typed(text: str) -> Whose:
    is_account = text.lower().startswith(_ACCOUNT)
    whose = Whose.named(None, text[len(_ACCOUNT) :].strip()) if is_account else Whose.named(text, None)
    assert whose
    return whose


async def look_at_others(page: Page, feed: Feed, shows_ended: bool) -> None:
    profile = feed.cluster.profile
    key, account = f"others/{profile.name}", profile.defaults.placement.account
    offered = await in_thread(settings.recall, key) or (account and _ACCOUNT + account)
    question = f"A user's name, or {_ACCOUNT}NAME for everyone in an account:"
    if answer := await page.app.push_screen_wait(Ask("Whose jobs?", question, offered, check=_typed)):
        await page.app.push_screen_wait(OthersScreen(page, feed, _typed(answer), shows_ended))
        await in_thread(settings.remember, key, answer)


class OthersScreen(ModalScreen[None]):
    AUTO_FOCUS = "OwnedTable"
    DEFAULT_CSS = """
    OthersScreen {
        background: $background;
        .bar { height: 1; background: $surface; padding: 0 1; text-wrap: nowrap; text-overflow: ellipsis; }
        #jobs, OwnedTable, #why { height: 1fr; }
        #why { display: none; padding-left: 1; WhyTab { height: 1fr; padding-top: 0; } }
        &.-explaining #why { display: block; }
        &.-explaining #people, &.-empty #people, &.-empty #why { display: none; }
    }
    """
    BINDINGS = [
        Binding("escape", "back", "back"),
        Binding("q", "back", show=False),
        Binding("w", "why", "why"),
        Binding("H", "report", "report"),
        Binding("1", "show(False)", "queue"),
        Binding("5", "show(True)", "ended"),
        Binding("slash", "find", "filter"),
        Binding("s", "sort", "sort"),
        Binding("y", "copy", "copy id"),
        Binding("f5,ctrl+r", "refresh", show=False),
        Binding("c,h,u,e,r,R,f,M,X,A,P", "refuse", show=False),
    ]

    def __init__(self, page: Page, feed: Feed, whose: Whose, shows_ended: bool) -> None:
        super().__init__(classes="-empty")
        self._page, self._feed, self._whose, self._shows_ended = page, feed, whose, shows_ended
        self._answers = {
            False: Cached(feed, partial(self._ask, False), QUEUE_MAX_AGE),
            True: Cached(feed, partial(self._ask, True), HISTORY_MAX_AGE),
        }
        self._listed: tuple[bool, float, bool] | None = None  # the view, answer and failure that the table is of
        self._explained: object = None
        self.table, self._people, self._why = OwnedTable(), people_table(), WhyTab(feed)
        self._people.id = "people"
        self._people.add_class("pane")
        self._trouble, self._keys = Trouble(), Static(classes="bar")

    def _ask(self, ended: bool, warn: Warn) -> Survey:
        return (others.ended if ended else others.queued)(self._feed.cluster, self._whose)

    def compose(self) -> ComposeResult:
        heading = one_line(f"Jobs of {self._whose} on {self._feed.cluster.profile.name}")
        yield Static(content([(heading, "strong"), (" · read-only", "muted")]), classes="bar")
        yield Vertical(self._trouble, self.table, id="jobs")
        yield self._people
        with Vertical(self._why, id="why", classes="pane") as pane:
            pane.border_title = content([("Why", "strong")])
        yield self._keys

    def on_mount(self) -> None:
        self.set_interval(0.2, self._show_answer)
        self._show_keys()
        self._show_answer()

    def _show_keys(self) -> None:
        hints = [
            [(self.app.get_key_display(binding), "key"), (f" {binding.description}", "muted")]
            for binding in Binding.make_bindings(self.BINDINGS)
            if binding.description and binding.action != f"show({self._shows_ended})"
        ]
        self._keys.update(content(joined(hints, "  ")))

    def _show_answer(self) -> None:
        dated = self._answers[self._shows_ended].current()
        self._trouble.show(dated.error, dated.value.warnings if dated.value else (), bool(dated.asked))
        self.table.show_age(as_of(dated))
        if (wanted := (self._shows_ended, dated.asked, bool(dated.error))) != self._listed:
            self._listed = wanted
            self._list(dated)

    @background
    async def _list(self, dated: Dated[Survey]) -> None:
        survey = dated.value or Survey([])
        rows, people = await in_thread(lambda: (list(map(OwnedRow.of, survey.groups)), survey.people))
        which = f"Ended in the last {DEFAULT_DAYS} days" if self._shows_ended else "In the queue"
        nothing = "None that you may see" if survey.is_hidden else "None"
        self.table.border_title = content([(which, "strong")])
        self.table.empty_text = [[(nothing if dated.value else "" if dated.error else "Asking…", "muted")]]
        self.table.rearrange(rows)
        self.set_class(not rows, "-empty")
        self._people.styles.height = min(len(people), PEOPLE_SHOWN) + 3
        self._people.border_title = content(joined([[("By person", "strong")], totals(people)], " · "))
        self._people.needs = {}  # or a column that is empty now would stay
        self._people.show(people)
        self._people.measure()

    def on_line_table_highlighted(self) -> None:
        self.table.measure()
        self._follow_cursor()

    def on_line_table_opened(self) -> None:
        self.action_why()

    def _follow_cursor(self) -> None:
        row = self.table.current if self.has_class("-explaining") else None
        wanted = row and (self.table.key(row), row.summary.tally, row.summary.remark)
        if row and wanted != self._explained:
            self._explain(row)
        self._explained = wanted

    @background
    async def _explain(self, row: OwnedRow) -> None:
        await asyncio.sleep(SETTLE)
        self._why.learn(Subject(row.group, None, is_whole=True, marked=(), params={}, names=TaskNames(row.group)))
        await self._why.load(self._why.subject, is_new=True)

    def action_why(self) -> None:
        self.toggle_class("-explaining")
        self.table.focus()
        self._follow_cursor()

    def action_report(self) -> None:
        if row := self.table.current:
            self.app.push_screen(ReportDialog(self._feed, Selection(row.group), self._page.ask_where_to_write))

    def action_show(self, ended: bool) -> None:
        self._shows_ended = ended
        self._show_keys()
        self._show_answer()

    def action_refresh(self) -> None:
        self._answers[self._shows_ended].expire()
        self._explained = None
        if self._feed.latest.error:
            self._feed.refresh()

    async def action_find(self) -> None:
        await self.table.ask_filter()

    def action_sort(self) -> None:
        self.table.next_sort()

    def action_copy(self) -> None:
        if row := self.table.current:
            self.app.copy_to_clipboard(row.summary.id)
            toast(self, row.summary.id, title="Sent to the clipboard")

    def action_refuse(self) -> None:
        toast(self, "You can only look at these jobs. Your own are on the Jobs screen.", "warning")

    def action_back(self) -> None:
        if self.has_class("-explaining"):
            self.action_why()
        elif self.table.filter_text:
            self.table.filter("")
        elif self.app.screen is self:
            self.dismiss()
