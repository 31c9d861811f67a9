"""The site's words against a job. They stay under the form while the user mends it."""

from __future__ import annotations

from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.widgets import Static

from jobtui.model.text import printable
from jobtui.services.sites.profile_fixes import Refusal
from jobtui_widgets.toned import content


class RefusalPane(VerticalScroll, can_focus=False):
    DEFAULT_CSS = """
    RefusalPane {
        display: none; height: auto; max-height: 25vh; padding: 0 1; scrollbar-size: 1 1;
        border-top: solid $error 60%; border-title-color: $foreground; border-title-style: bold;
    }
    """

    def __init__(self) -> None:
        super().__init__()
        self.refusals: tuple[Refusal, ...] = ()  # of the job in the form, the latest last
        self._words = Static()

    def compose(self) -> ComposeResult:
        yield self._words

    def add(self, refusal: Refusal, site: str) -> None:
        self.refusals += (refusal,)
        self.border_title = content(f" {site} refused it. Mend it, then ^s ")
        self._words.update(content([(printable(refusal.words).strip(), "bad")]))
        self.display = True
        self.anchor()  # a banner comes first, and the reason last

    def clear(self) -> None:
        self.refusals, self.display = (), False
