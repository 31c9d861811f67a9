"""The line that says why a list is stale or incomplete."""

from __future__ import annotations

from collections.abc import Sequence

from textual.widgets import Static

from jobtui.model.text import one_line
from jobtui_widgets.toned import Toned, content


class Trouble(Static):
    DEFAULT_CSS = "Trouble { display: none; max-height: 4; padding: 0 1; background: $error 15%; }"

    _text: Toned = ""

    def show(self, error: str, warnings: Sequence[str], has_answered: bool) -> None:
        text: Toned = ""
        if error:
            label = "Stale: " if has_answered else "No answer: "
            text = [(label, "bad"), (one_line(error)[:200], ""), ("  ^r tries again", "muted")]
        elif warnings:
            text = [("Warning: ", "bad"), (one_line("; ".join(warnings))[:200], "")]
        if text != self._text:
            self._text = text
            self.update(content(text))
            self.display = bool(text)
