"""The line that `/` opens."""

from __future__ import annotations

from collections.abc import Callable

from textual.binding import Binding
from textual.widget import Widget
from textual.widgets import Input


class FindLine(Input):
    """Calls back as the user types. Enter keeps the text and Escape drops it; both give the focus back."""

    DEFAULT_CSS = "FindLine { dock: bottom; background: $panel; &.-textual-compact { padding: 0 1; } }"
    BINDINGS = [
        Binding("enter,down,up", "close(True)", "Keep"),
        Binding("escape", "close(False)", "Clear"),
    ]

    def __init__(self, owner: Widget, text: str, hint: str, on_change: Callable[[str], object]) -> None:
        super().__init__(text, hint, compact=True)
        self._owner, self._on_change = owner, on_change
        self.cursor_blink = False

    def on_mount(self) -> None:
        self.screen.set_focus(self)

    def on_input_changed(self, event: Input.Changed) -> None:
        event.stop()
        self._on_change(event.value)

    def action_close(self, keep: bool) -> None:
        self._on_change(self.value if keep else "")
        self.screen.set_focus(self._owner)

    def on_blur(self) -> None:
        if self.app.app_focus:
            self.remove()
