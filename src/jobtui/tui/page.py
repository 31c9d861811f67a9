"""What the five screens have in common."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, cast

from textual.widget import Widget

from jobtui.model.errors import InputError
from jobtui.services.cluster import Cluster
from jobtui.services.feed import Feed
from jobtui.services.watch import Snapshot

if TYPE_CHECKING:
    from jobtui.tui.app import JobTui


class Page(Widget):
    """A page belongs to one profile: switching profiles removes it, and its late replies with it.

    Its BINDINGS also fill the key bar, the help and the command palette, where each goes by its tooltip.
    Give a pane the class `pane` for the border. The page has the class `-narrow` below 120 columns.
    """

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
        self.set_class(self.app.size.width < 120, "-narrow")
        focused = self.screen.focused if self.is_attached else None
        if self.display and focused and not all(node.display for node in focused.ancestors_with_self):
            self.enter()

    @property
    def cluster(self) -> Cluster:
        return self.feed.cluster

    @property
    def jobtui(self) -> JobTui:
        return cast("JobTui", self.app)

    async def confirm(self, title: str, text: str, code: str = "", accept: str = "Yes") -> bool:
        """Call it from a `task`."""
        from jobtui.tui.dialogs import Confirm

        return bool(await self.app.push_screen_wait(Confirm(title, text, code, accept)))

    async def ask_where_to_write(self, title: str, question: str, name: str, *suffixes: str) -> Path | None:
        """A file that is new, or that the user agrees to replace. Call it from a `task`."""
        from jobtui.tui.dialogs import Ask, typed_path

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

    def show_snapshot(self, snapshot: Snapshot) -> None:
        """There is news of the queue."""
