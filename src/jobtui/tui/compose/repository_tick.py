"""Beneath Code: the offer to send the git repository that jobtui was started in."""

from __future__ import annotations

from dataclasses import dataclass

from textual.app import ComposeResult
from textual.message import Message

from jobtui.model.text import one_line
from jobtui.services.code.repository_offer import RepositoryOffer
from jobtui.tui.common.cells import short_path
from jobtui.tui.common.editors import Editor
from jobtui_widgets.choices import Choices


class RepositoryTick(Editor):
    DEFAULT_CSS = "RepositoryTick { margin-left: 13; }"

    @dataclass
    class Changed(Message):
        is_ticked: bool

    def __init__(self, offer: RepositoryOffer) -> None:
        help_text = f"Space sends {short_path(offer.top)} as it is now, committed or not, without what git ignores"
        super().__init__("repository", help_text)
        self._tick = Choices([one_line(f"Send the git repository {offer.top.name} with the job")], many=True)

    def compose(self) -> ComposeResult:
        yield self._tick

    def show(self, is_ticked: bool) -> None:
        self._tick.picked = list(self._tick.options) if is_ticked else []
        self._tick.refresh()

    def on_choices_changed(self, event: Choices.Changed) -> None:
        self.post_message(self.Changed(bool(event.picked)))
