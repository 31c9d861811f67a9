"""A page is what the user calls a screen; in the code, a screen is Textual's."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, cast

from textual.widget import Widget

from jobtui.model.errors import InputError
from jobtui.model.group import Group
from jobtui.services.cluster.connection import Cluster
from jobtui.services.feed.overview import Overview
from jobtui.services.feed.poller import Feed

if TYPE_CHECKING:
    from jobtui.services.plan.compose import Source
    from jobtui.store.folders import Found
    from jobtui.transport.base import Prompter

WIDE_FROM = 120  # columns


class Navigator(Protocol):
    """How a page leads to another. The app does it, so no page imports a second."""

    @property
    def prompter(self) -> Prompter: ...

    @property
    def feeds(self) -> list[Feed]: ...

    async def action_go(self, name: str) -> Page: ...

    async def compose_from(self, source: Source, feed: Feed | None = None) -> None: ...

    def open_template(self, file: Found) -> None: ...

    async def show_run(self, id: str, feed: Feed | None = None) -> None: ...

    async def visit_run(self, group: Group, key: str = "") -> None: ...

    def open_file(self, path: str) -> None: ...

    def switch_profile(self, name: str) -> None: ...


class Page(Widget):
    """A page belongs to one profile: switching profiles removes it, and its late replies with it.

    Its BINDINGS also fill the key bar, the help and the command palette, where each goes by its tooltip.
    Give a pane the class `pane` for the border. The page has the class `-narrow` below 120 columns.
    """

    help_groups: Mapping[str, str] = {}  # a heading of the help, and its keys with spaces between
    is_form = False  # the user types here
    DEFAULT_CSS = """
    Page {
        height: 1fr; layout: horizontal;
        &.-narrow { layout: vertical; }
        .pane { width: 1fr; height: 1fr; }
    }
    """

    def __init__(self, feed: Feed) -> None:
        super().__init__()
        self.feed = feed
        self.on_resize()

    def on_resize(self) -> None:
        self.set_class(self.app.size.width < WIDE_FROM, "-narrow")
        focused = self.screen.focused if self.is_attached else None
        if self.display and focused and not all(node.display for node in focused.ancestors_with_self):
            self.enter()

    @property
    def cluster(self) -> Cluster:
        return self.feed.cluster

    @property
    def navigator(self) -> Navigator:
        return cast(Navigator, self.app)

    async def confirm(self, title: str, text: str, code: str = "", accept: str = "Yes") -> bool:
        """Call it from a `background` method."""
        from jobtui.tui.common.dialogs import Confirm

        return bool(await self.app.push_screen_wait(Confirm(title, text, code, accept)))

    async def ask_where_to_write(self, title: str, question: str, name: str, *suffixes: str) -> Path | None:
        """A file that is new, or that the user agrees to replace. Call it from a `background` method."""
        from jobtui.tui.common.dialogs import Ask, typed_path

        def checked(answer: str) -> Path:
            path = typed_path(answer)
            if suffixes and path.suffix.lower() not in suffixes:
                raise InputError(f"end the name with {' or '.join(suffixes)}")
            if not os.path.isdir(path.parent):
                raise InputError(f"there is no folder {path.parent}")
            if os.path.isdir(path):
                raise InputError(f"{path} is a folder; add a file's name")
            return path

        answer = await self.app.push_screen_wait(Ask(title, question, name, check=checked, completes_paths=True))
        path = checked(answer) if answer else None
        if path and os.path.exists(path) and not await self.confirm("Replace the file?", str(path), accept="Replace"):
            return None
        return path

    def enter(self) -> None:
        """The page has come into view: take the focus, and load what may have changed."""

    def show_overview(self, overview: Overview) -> None:
        """There is news of the queue."""

    def refresh_answers(self) -> None:
        """The user wants everything asked again: drop what the page has kept beside the feed."""

    def show_cached(self) -> None:
        """Show the feed's cached answers. The page in view is called each second, and when one is new."""
