"""The line that says why a list is stale or incomplete."""

from __future__ import annotations

from collections.abc import Sequence

from textual.widgets import Static

from jobtui.model.text import one_line
from jobtui_widgets.toned import content


class Trouble(Static):
    DEFAULT_CSS = "Trouble { display: none; max-height: 4; padding: 0 1; background: $error 15%; }"

    def show(self, error: str, warnings: Sequence[str], has_answered: bool) -> None:
        text = one_line(error or "; ".join(warnings))[:200]
        if text or self.display:
            label = "Warning" if not error else "Stale" if has_answered else "No answer"
            self.update(content([(f"{label}: ", "bad"), (text, ""), ("  ^r tries again" * bool(error), "muted")]))
            self.display = bool(text)
