"""The lines above a table of several clusters: how fresh each one's rows are, and what keeps it from answering."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from textual.app import ComposeResult
from textual.containers import VerticalGroup
from textual.widgets import Static

from jobtui.model.text import one_line
from jobtui.services.feed.poller import Feed
from jobtui.tui.common.ages import freshness
from jobtui_widgets.toned import Toned, content, joined


class ClustersLine(VerticalGroup):
    DEFAULT_CSS = """
    ClustersLine {
        display: none; padding: 0 1;
        #troubles { max-height: 3; text-wrap: nowrap; text-overflow: ellipsis; }
    }
    """

    def __init__(self) -> None:
        super().__init__()
        self._states, self._troubles = Static(), Static(id="troubles")
        self._shown: tuple[Toned, Toned] = [], []

    def compose(self) -> ComposeResult:
        yield from (self._states, self._troubles)

    def show(self, feeds: Sequence[Feed], unreadable: Mapping[str, str]) -> None:
        states: list[Toned] = []
        troubles = dict(unreadable)
        for feed in feeds:
            name, latest = feed.cluster.profile.name, feed.latest
            states.append([(f"{one_line(name)} ", "strong"), freshness(latest)])
            troubles[name] = latest.error or "; ".join(latest.warnings)
        if any(feed.latest.error for feed in feeds):
            states.append([("^r tries again", "muted")])
        lines = [[(one_line(f"{name}: {trouble}")[:200], "bad")] for name, trouble in troubles.items() if trouble]
        shown = _packed(states, self.size.width or self.app.size.width), joined(lines, "\n")
        if shown != self._shown:
            self._shown = shown
            self._states.update(content(shown[0]))
            self._troubles.update(content(shown[1]))
            self.display, self._troubles.display = bool(states), bool(lines)


def _packed(parts: Sequence[Toned], room: int) -> Toned:
    """As many to a line as fit, so that a cluster's name stays beside its state."""
    lines: list[Toned] = []
    for part in parts:
        if lines and content(longer := joined([lines[-1], part], "   ")).cell_length <= room:
            lines[-1] = longer
        else:
            lines.append(part)
    return joined(lines, "\n")
