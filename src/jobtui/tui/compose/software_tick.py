"""Beneath Code: the offer to install the file of packages that the upload holds. Without one it takes no room."""

from __future__ import annotations

from pathlib import Path

from textual.app import ComposeResult

from jobtui.model.spec import Spec
from jobtui.model.text import one_line
from jobtui.services.software.offer import software_offer
from jobtui.tui.common.background import background, in_thread
from jobtui.tui.common.editors import Editor
from jobtui_widgets.choices import Choices


class SoftwareTick(Editor):
    DEFAULT_CSS = "SoftwareTick { margin-left: 13; display: none; }"

    def __init__(self) -> None:
        super().__init__("software-offer", "Space has these packages installed once on the cluster, for every task")
        self._tick, self._file = Choices([""], many=True), ""

    def compose(self) -> ComposeResult:
        yield self._tick

    @background
    async def show(self, spec: Spec, defaults: Spec, origin: Path) -> None:
        """It stays while it is ticked, whichever file that is for."""
        whole = spec.inheriting(defaults)
        self._file = spec.software or ("" if whole.software else await in_thread(software_offer, whole, origin))
        self.display = bool(self._file)
        self._tick.options = [one_line(f"Run it with the packages of {self._file}")]
        self._tick.picked = list(self._tick.options) if spec.software else []
        self._tick.refresh(layout=True)

    def on_choices_changed(self, event: Choices.Changed) -> None:
        self.post_message(self.Edited("software", self._file if event.picked else ""))
