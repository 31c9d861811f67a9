"""The application: which profile is open, which page is in view, and the keys that work everywhere."""

from __future__ import annotations

import asyncio
import gc
import os
import signal
import threading
import time
import traceback
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, cast

from rich.text import Text
from textual import events
from textual.app import ComposeResult, SystemCommand
from textual.await_complete import AwaitComplete
from textual.binding import Binding
from textual.message import Message
from textual.reactive import Reactive
from textual.screen import Screen
from textual.theme import Theme
from textual.widget import AwaitMount

from jobtui.model.errors import InputError, JobtuiError
from jobtui.model.group import Group
from jobtui.model.text import one_line
from jobtui.services.cluster.connection import Cluster
from jobtui.services.feed.notices import Notice
from jobtui.services.feed.poller import Feed
from jobtui.store import folders, last_profile, profiles, settings
from jobtui.tui.bars import PAGES, KeyBar, TopBar
from jobtui.tui.common.background import background, in_thread, toast
from jobtui.tui.common.page import Page
from jobtui.tui.jobs.page import JobsPage
from jobtui.tui.main_screen import MainScreen
from jobtui.tui.other_feeds import OtherFeeds
from jobtui.tui.prompter import DialogPrompter
from jobtui.tui.themes import DARK, LIGHT, THEMES, remembered_theme
from jobtui_widgets.ordered_keys import OrderedKeysApp

if TYPE_CHECKING:
    from textual.command import Provider

    from jobtui.model.people import Whose
    from jobtui.services.plan.compose import Source
    from jobtui.services.plan.opening import Opened
    from jobtui.store.folders import Found
    from jobtui.tui.compose.page import ComposePage

LOAD_THE_REST_AFTER = 0.1  # seconds after the queue's first answer is drawn


class News(Message):
    def __init__(self, feed: Feed, notices: list[Notice]) -> None:
        super().__init__()
        self.feed, self.notices = feed, notices


def _tune_interpreter() -> None:
    gc.freeze()  # what is loaded by now stays, so no collection need look at it
    gc.set_threshold(5000, 20, 50)  # a full collection stops the screen for as long as a frame takes
    gc.enable()


def _page_classes() -> dict[str, type[Page]]:
    from jobtui.tui import after_first_frame

    return after_first_frame.PAGES


def _field_finder() -> type[Provider]:
    from jobtui.tui.compose.field_finder import FieldFinder

    return FieldFinder


class JobTui(OrderedKeysApp):
    COMMANDS = OrderedKeysApp.COMMANDS | {_field_finder}
    TITLE = "jobtui"
    theme = Reactive[str](remembered_theme, init=False)  # setting it later would parse every style twice
    AUTO_FOCUS = None
    CSS = """
    .pane {
        border: round $foreground 20%; border-title-color: $foreground 70%; border-subtitle-color: $foreground 60%;
        background: $background; scrollbar-size: 1 1;
        &:focus-within { border: round $primary 70%; border-title-color: $foreground; }
    }
    CommandPalette {
        & > Vertical { width: 76; max-width: 100%; margin-top: 2; }
        #--input, #--input.--list-visible { border: round $primary; }
        CommandInput, CommandInput:focus { height: 1; border: none; padding: 0 1; }
        CommandList { border: none; scrollbar-size: 1 1; }
        CommandList > .option-list--option { text-style: none; }
        SearchIcon { display: none; }
    }
    Toast { padding: 0 1; width: auto; max-width: 70; }
    ToastRack { margin-bottom: 2; }
    .verbatim { text-wrap: nowrap; text-overflow: fold; }
    """
    BINDINGS = [
        Binding("n", "go('compose')", "New", tooltip="Compose a new job"),
        *(
            Binding(str(n), f"go('{page}')", show=False, tooltip=f"Go to {page.title()}")
            for n, page in enumerate(PAGES, 1)
        ),
        Binding("a", "add_cluster", show=False, tooltip="Add a cluster"),
        Binding("t", "toggle_theme", show=False, tooltip="Switch between the dark and the light theme"),
        Binding("f5,ctrl+r", "refresh", show=False, tooltip="Ask the scheduler now; log in again"),
        Binding("question_mark,f1", "help", "Help", tooltip="Show the keys"),
        Binding("q", "quit", "Quit", tooltip="Quit; jobs go on, and the draft is kept"),
    ]

    def __init__(
        self, feed: Feed | None, profile_name: str = "", file: str = "", tab: str = "", whose: Whose | None = None
    ) -> None:
        """Without a feed, it opens the named profile itself, asking first whether to trust it."""
        super().__init__()
        self.feed, self._profile_name, self._file_to_open = feed, profile_name, file
        self._first_tab, self._whose = tab, whose
        self.pages: dict[str, Page] = {}
        self._mountings: dict[str, AwaitMount] = {}
        self.others = OtherFeeds()
        self._is_loading_the_rest = False
        self.top_bar, self.prompter = TopBar(), DialogPrompter(self)
        self.animation_level = "none"
        for theme in THEMES.values():
            self.register_theme(theme)

    def get_default_screen(self) -> MainScreen:
        return MainScreen(id="_default")

    def pop_screen(self) -> AwaitComplete:
        """A double click beside Textual's palette closes it twice."""
        return super().pop_screen() if len(self.screen_stack) > 1 else AwaitComplete()

    def get_theme(self, theme_name: str) -> Theme | None:
        return THEMES.get(theme_name) or super().get_theme(theme_name)

    def compose(self) -> ComposeResult:
        yield self.top_bar
        if self.feed:
            self.pages["jobs"] = JobsPage(self.feed, self._first_tab)
            yield self.pages["jobs"]
        yield KeyBar()

    def on_mount(self) -> None:
        self.set_timer(0.5, _tune_interpreter)
        self.set_interval(1, self._show_cached)
        self.theme_changed_signal.subscribe(self, self._keep_theme)
        if not self.is_headless:
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, self.exit)
            signal.signal(signal.SIGHUP, self._abandon)
            threading.Thread(target=self._watch_terminal, daemon=True).start()
        if self.feed:
            self._listen_to(self.feed)
        else:
            self.switch_profile(self._profile_name)
        for problem in folders.passed_over():
            toast(self, problem.message, "warning")

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.InputEvent | events.AppFocus):
            for feed in self.feeds:
                feed.watcher.attend()
        if isinstance(event, events.Key) and event.key in ("pageup", "pagedown") and self._has_list_without_room():
            return
        await super().on_event(event)

    def _has_list_without_room(self) -> bool:
        """Textual's OptionList, which is also the palette's list, crashes if it is paged before its layout."""
        dialogs = self.screen_stack[1:]
        return bool(dialogs) and any(not each.scrollable_content_region for each in dialogs[-1].query("OptionList"))

    def _watch_terminal(self) -> None:
        """Not every way of losing a terminal sends SIGHUP."""
        while os.isatty(0):
            time.sleep(2)
        self._abandon()

    def _abandon(self, *_: object) -> None:
        """Textual's own shutdown would wait for ever to write to a terminal that is gone."""
        try:
            self._leave_profile()
        finally:
            os._exit(1)

    def _fatal_error(self) -> None:
        """Textual's own report lists local variables, and one of them may be a password."""
        self._exit_renderables.append(Text(traceback.format_exc()))
        self._close_messages_no_wait()

    def on_unmount(self) -> None:
        self._leave_profile()

    def _keep_draft(self) -> None:
        if "compose" in self.pages:
            cast("ComposePage", self.pages["compose"]).keep_draft()

    def _leave_profile(self) -> None:
        self._keep_draft()
        if self.feed:
            self.feed.close()
        self.others.close()

    @property
    def feeds(self) -> list[Feed]:
        """That of the open profile first."""
        return [self.feed, *self.others.open.values()] if self.feed else []

    @property
    def jobs_page(self) -> JobsPage:
        return cast(JobsPage, self.pages["jobs"])

    def _hear_from(self, feed: Feed) -> None:
        def listen(notices: list[Notice]) -> None:
            self.post_message(News(feed, notices))

        feed.attach(self.prompter.asking_for(lambda: feed.cluster.profile.name if self.others.open else ""), listen)

    @background
    async def action_all_clusters(self) -> None:
        from jobtui.store.own_clusters import other_clusters

        assert self.feed
        unreadable: dict[str, str] = {}
        if self.others.open:
            self.others.put_away()
        else:
            others, unreadable = await in_thread(other_clusters, self.feed.cluster.profile)
            if not others:
                raise InputError("\n".join(["You have no other cluster; a adds one.", *unreadable.values()]))
            for feed in [self.others.start(profile) for profile in others]:
                feed.allow_chores()
                self._hear_from(feed)
        self.jobs_page.show_feeds(self.feeds, unreadable)

    async def _turn_to(self, feed: Feed) -> None:
        """Make one of the other clusters the open profile. Jobs goes on showing them all."""
        assert self.feed
        old = [self.pages.pop(name) for name in list(self.pages) if name != "jobs"]
        self.others.open[self.feed.cluster.profile.name] = self.feed
        self.feed = self.others.open.pop(feed.cluster.profile.name)
        self.top_bar.profile, self.top_bar.overview = feed.cluster.profile, feed.latest
        self.jobs_page.show_feeds(self.feeds, self.jobs_page.pane.scope.unreadable)
        toast(self, "The other screens are now those of this cluster.", title=f"On {feed.cluster.profile.name}")
        await asyncio.shield(self.screen_stack[0].remove_children(old))

    def _listen_to(self, feed: Feed) -> None:
        self.feed, self.top_bar.profile = feed, feed.cluster.profile
        self._hear_from(feed)
        self.pages["jobs"].enter()
        self.on_news(News(feed, []))
        if self._file_to_open:
            self.open_file(self._file_to_open)
            self._file_to_open = ""
        if self._whose:
            from jobtui.tui.jobs.others.screen import OthersScreen

            self.push_screen(OthersScreen(self.jobs_page, feed, self._whose, False))
            self._whose = None

    def on_news(self, news: News) -> None:
        if not self.is_running or news.feed not in self.feeds:  # as the app closes, its pages are taken apart
            return
        overview = news.feed.latest
        if news.feed is not self.feed:
            self.jobs_page.show_overview(overview)
        elif overview is not self.top_bar.overview:
            self.top_bar.overview = overview
            self.top_bar.refresh()
            for page in self.pages.values():
                page.show_overview(overview)
        self._show_cached()
        if (overview.asked or overview.error) and not self._is_loading_the_rest:
            self._is_loading_the_rest = True
            self.call_after_refresh(self._load_the_rest)
        for notice in news.notices:
            title = f"{notice.name} on {news.feed.cluster.profile.name}" if self.others.open else notice.name
            toast(self, notice.message, "information" if notice.event == "completed" else "warning", title)
            if self._driver and not self.is_headless:  # a desktop notification, in terminals that have them
                self._driver.write(f"\x1b]9;jobtui: {one_line(notice.name)[:80]}: {notice.message}\x07")
            self.bell()

    @background
    async def _load_the_rest(self) -> None:
        """So that no key waits for an import. Any sooner, it would take the processor from the first rows."""
        await asyncio.sleep(LOAD_THE_REST_AFTER)
        await in_thread(_page_classes)
        gc.freeze()

    def _show_cached(self) -> None:
        if (page := self.page_in_view) and page.is_mounted:
            page.show_cached()

    def action_refresh(self) -> None:
        if self.feed and self.page_in_view:
            for feed in self.feeds if self.top_bar.page == "jobs" else [self.feed]:
                feed.refresh()
            self.page_in_view.refresh_answers()
            self._show_cached()

    @property
    def page_in_view(self) -> Page | None:
        return self.pages.get(self.top_bar.page)

    async def action_go(self, name: str) -> Page:
        if name not in self.pages:
            page = _page_classes()[name](self.feeds[0])
            self.pages[name] = page
            page.display = False
            self._mountings[name] = self.screen_stack[0].mount(page, after=self.top_bar)
        if name in self._mountings:  # by this call, or by another that is still waiting too
            await self._mountings[name]
            self._mountings.pop(name, None)
        for other, page in self.pages.items():
            page.display = other == name
        self.top_bar.page = name
        self.top_bar.refresh()
        self.pages[name].enter()
        self._show_cached()
        return self.pages[name]

    async def compose_from(self, source: Source, feed: Feed | None = None) -> None:
        """Open a spec in the form, for the cluster that it came from."""
        if feed and feed in self.others.open.values():
            self._keep_draft()
            await self._turn_to(feed)
        await cast("ComposePage", await self.action_go("compose")).load(source)

    async def show_run(self, id: str, feed: Feed | None = None) -> None:
        """Go to a run that was just submitted."""
        feed = feed or self.feeds[0]
        feed.notifier.expect(id)
        feed.watcher.hurry()
        await self.action_go("jobs")
        self.jobs_page.await_run(id, feed)

    async def visit_run(self, group: Group, key: str = "") -> None:
        """Open an ended run on the Jobs screen, and press a key there."""
        await self.action_go("jobs")
        await self.jobs_page.visit(group, unfolds=not key)
        if key:
            self.call_after_refresh(self.simulate_key, key)

    @background
    async def open_file(self, path: str) -> None:
        from jobtui.services.plan.opening import open_template

        await self._open(await in_thread(open_template, os.path.expanduser(path), self.feeds[0].cluster.profile))

    @background
    async def open_template(self, file: Found) -> None:
        from jobtui.services.plan.opening import Opened
        from jobtui.store import templates

        await self._open(Opened(await in_thread(templates.load, file), file.name))

    async def _open(self, opened: Opened) -> None:
        """In the small form if it asks questions, and else in the full one."""
        from jobtui.services.plan import answering, compose
        from jobtui.services.plan.draft import Draft
        from jobtui.tui.compose.questions import Questions

        feed = self.feeds[0]
        if not opened.template.questions:
            await self.compose_from(compose.source_of(opened, feed.cluster))
            return
        outcome = await self.push_screen_wait(Questions(feed, opened, answering.last_answers(opened, feed.cluster)))
        if isinstance(outcome, Draft):
            await cast("ComposePage", await self.action_go("compose")).replace_draft(outcome)
        elif outcome:
            await self.show_run(outcome.id)

    @background
    async def switch_profile(self, name: str, connected: Cluster | None = None) -> None:
        try:
            feed = Feed(await in_thread(profiles.load, name), connected)
        except profiles.Untrusted as error:
            from jobtui.tui.common.dialogs import Confirm

            if await self.push_screen_wait(
                Confirm("Trust this profile?", f"{error.file.path} would run or use:", error.commands, "Trust")
            ):
                profiles.trust(error.file, error.commands)
                self.switch_profile(name)
            elif not self.feed:
                self.exit(message=str(error), return_code=2)
            return
        if self.feed:
            self._keep_profile(name)
        self._leave_profile()
        old, self.feed, self.pages = self.pages, feed, {}
        await asyncio.shield(self.screen_stack[0].remove_children(list(old.values())))  # a second switch cancels this
        await self.action_go("jobs")
        self._listen_to(feed)

    def _keep_profile(self, name: str) -> None:
        try:
            last_profile.remember(name)
        except JobtuiError as error:
            toast(self, str(error), "warning")
        if name != profiles.default_name():
            toast(
                self,
                f"The TUI will open here next time. For commands too:\njobtui profile use {name}",
                title=f"On {name}",
            )

    @background
    async def action_add_cluster(self) -> None:
        from jobtui.tui.cluster.add_cluster import AddCluster

        if connected := await self.push_screen_wait(AddCluster(self.prompter)):
            self.switch_profile(connected.profile.name, connected)

    def action_toggle_theme(self) -> None:
        self.theme = LIGHT.name if self.current_theme.dark else DARK.name

    def _keep_theme(self, _: object) -> None:
        try:
            if self.theme != remembered_theme():
                settings.remember("theme", self.theme)
        except JobtuiError as error:
            toast(self, str(error), "warning")

    def action_help(self) -> None:
        from jobtui.tui.help import Help

        self.push_screen(Help(self.top_bar.page, self.pages[self.top_bar.page]))

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        from jobtui.tui.help import palette_commands

        return palette_commands(self.pages[self.top_bar.page])

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "go" and parameters == (self.top_bar.page,):
            return False
        return action not in ("go", "help", "command_palette") or (bool(self.pages) and len(self.screen_stack) == 1)
