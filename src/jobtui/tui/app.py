"""The application: which profile is open, which page is in view, and the keys that work everywhere."""

from __future__ import annotations

import asyncio
import contextlib
import gc
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterable
from importlib import import_module
from typing import TYPE_CHECKING, Any, cast

from rich.text import Text
from textual import events
from textual.app import ComposeResult, SystemCommand
from textual.binding import Binding
from textual.message import Message
from textual.reactive import Reactive
from textual.screen import Screen
from textual.theme import Theme

from jobtui.model.errors import JobtuiError
from jobtui.model.text import one_line
from jobtui.services.cluster import Cluster
from jobtui.services.feed import Feed
from jobtui.services.notices import Notice
from jobtui.services.watch import Snapshot
from jobtui.store import profiles, settings
from jobtui.tui.background import in_thread, task, toast
from jobtui.tui.bars import PAGES, KeyBar, TopBar
from jobtui.tui.jobs import JobsScreen
from jobtui.tui.page import Page
from jobtui.tui.prompter import DialogPrompter
from jobtui.tui.themes import DARK, LIGHT, THEMES, remembered_theme
from jobtui_widgets.ordered_keys import OrderedKeysApp

if TYPE_CHECKING:
    from jobtui.services.compose import Source
    from jobtui.tui.compose import ComposeScreen


class News(Message):
    def __init__(self, feed: Feed, notices: list[Notice]) -> None:
        super().__init__()
        self.feed, self.notices = feed, notices


def _tune_interpreter() -> None:
    gc.freeze()  # what is loaded by now stays, so no collection need look at it
    gc.enable()
    sys.setswitchinterval(0.0002)  # a key passes the event loop many times, and must not wait on a parser each time


class JobTui(OrderedKeysApp):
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
    .listing { text-wrap: nowrap; text-overflow: fold; }
    """
    BINDINGS = [
        Binding("n", "go('compose')", "New", tooltip="Compose a new job"),
        *(
            Binding(str(n), f"go('{page}')", show=False, tooltip=f"Go to {page.title()}")
            for n, page in enumerate(PAGES, 1)
        ),
        Binding("a", "add_cluster", show=False, tooltip="Add a cluster"),
        Binding("t", "toggle_theme", show=False, tooltip="Switch between the dark and the light theme"),
        Binding("question_mark,f1", "help", "Help", tooltip="Show the keys"),
        Binding("q", "quit", "Quit", tooltip="Quit; jobs go on, and the draft is kept"),
    ]

    def __init__(self, feed: Feed | None, profile_name: str = "", file: str = "") -> None:
        """Without a feed, it opens the named profile itself, asking first whether to trust it."""
        super().__init__()
        self.feed, self._profile_name, self._file_to_open = feed, profile_name, file
        self.pages: dict[str, Page] = {}
        self.top_bar, self.prompter = TopBar(), DialogPrompter(self)
        self.animation_level = "none"
        for theme in THEMES.values():
            self.register_theme(theme)

    def get_theme(self, theme_name: str) -> Theme | None:
        return THEMES.get(theme_name) or super().get_theme(theme_name)

    def compose(self) -> ComposeResult:
        yield self.top_bar
        if self.feed:
            self.pages["jobs"] = JobsScreen(self.feed)
            yield self.pages["jobs"]
        yield KeyBar()

    def on_mount(self) -> None:
        self.set_timer(0.5, _tune_interpreter)
        self.theme_changed_signal.subscribe(self, self._keep_theme)
        if not self.is_headless:
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, self.exit)
            signal.signal(signal.SIGHUP, self._abandon)
            threading.Thread(target=self._watch_terminal, daemon=True).start()
        if self.feed:
            self._listen_to(self.feed)
        else:
            self.switch_profile(self._profile_name)

    async def on_event(self, event: events.Event) -> None:
        if self.feed and isinstance(event, events.InputEvent | events.AppFocus):
            self.feed.watcher.attend()
        await super().on_event(event)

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

    def _leave_profile(self) -> None:
        if "compose" in self.pages:
            cast("ComposeScreen", self.pages["compose"]).keep_draft()
        if self.feed:
            self.feed.close()

    def _listen_to(self, feed: Feed) -> None:
        def listen(snapshot: Snapshot, notices: list[Notice]) -> None:
            self.post_message(News(feed, notices))

        self.feed, self.top_bar.profile = feed, feed.cluster.profile
        feed.attach(self.prompter, listen)
        self.pages["jobs"].enter()
        self.on_news(News(feed, []))
        if self._file_to_open:
            self.open_file(self._file_to_open)
            self._file_to_open = ""

    def on_news(self, news: News) -> None:
        if news.feed is not self.feed:
            return
        self.top_bar.snapshot = news.feed.latest
        self.top_bar.refresh()
        for page in self.pages.values():
            page.show_snapshot(news.feed.latest)
        for notice in news.notices:
            toast(self, notice.message, "information" if notice.event == "completed" else "warning", notice.name)
            if self._driver and not self.is_headless:  # a desktop notification, in terminals that have them
                self._driver.write(f"\x1b]9;jobtui: {one_line(notice.name)[:80]}: {notice.message}\x07")
            self.bell()

    async def action_go(self, name: str) -> Page:
        if name not in self.pages:
            page = getattr(import_module(f"jobtui.tui.{name}"), f"{name.title()}Screen")(self.feed)
            self.pages[name] = page
            page.display = False
            await self.screen_stack[0].mount(page, after=self.top_bar)
        for other, page in self.pages.items():
            page.display = other == name
        self.top_bar.page = name
        self.top_bar.refresh()
        self.pages[name].enter()
        return self.pages[name]

    async def compose_from(self, source: Source) -> None:
        """Open a spec in the form."""
        await cast("ComposeScreen", await self.action_go("compose")).load(source)

    async def show_run(self, id: str) -> None:
        """Go to a run that was just submitted."""
        assert self.feed
        self.feed.notifier.expect(id)
        self.feed.watcher.hurry()
        cast(JobsScreen, await self.action_go("jobs")).await_run(id)

    @task
    async def open_file(self, path: str) -> None:
        from jobtui.services.compose import open_source

        assert self.feed
        await self.compose_from(await in_thread(open_source, os.path.expanduser(path), self.feed.cluster.profile))

    @task
    async def switch_profile(self, name: str, connected: Cluster | None = None) -> None:
        try:
            feed = Feed(await in_thread(profiles.load, name), connected)
        except profiles.Untrusted as error:
            from jobtui.tui.dialogs import Confirm

            if await self.push_screen_wait(
                Confirm("Trust this profile?", f"{error.file.path} would run or use:", error.commands, "Trust")
            ):
                profiles.trust(error.file, error.commands)
                self.switch_profile(name)
            elif not self.feed:
                self.exit(message=str(error), return_code=2)
            return
        if self.feed:  # a choice, and not just the profile that jobtui was started with
            with contextlib.suppress(JobtuiError):
                settings.remember("profile", name)
        self._leave_profile()
        old, self.feed, self.pages = self.pages, feed, {}
        await self.screen_stack[0].remove_children(list(old.values()))
        await self.action_go("jobs")
        self._listen_to(feed)

    @task
    async def action_add_cluster(self) -> None:
        from jobtui.tui.add_cluster import AddCluster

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

        return palette_commands(self, self.pages[self.top_bar.page])

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "go" and parameters == (self.top_bar.page,):
            return False
        return action not in ("go", "help", "command_palette") or (bool(self.pages) and len(self.screen_stack) == 1)
