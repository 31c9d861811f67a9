"""How jobs, runs and tasks read in a table."""

from __future__ import annotations

from collections import Counter
from pathlib import Path

from jobtui.model.group import Group
from jobtui.model.job import State
from jobtui.model.summary import RunSummary
from jobtui.model.units import Duration
from jobtui.policy.brief import share_done
from jobtui_widgets.toned import bar, joined

LOOKS: dict[State, tuple[str, str]] = {
    "completed": ("✓", "good"),
    "failed": ("✗", "bad"),
    "cancelled": ("–", "muted"),
    "unknown": ("?", "muted"),
    "running": ("▸", "busy"),
    "held": ("‖", "odd"),
    "pending": ("·", "warn"),
}
ORIGINS = {"user": "yours", "project": "project", "lab": "lab", "shipped": "built in", "file": "file"}


def state_cell(state: State) -> list[tuple[str, str]]:
    return [(state, LOOKS[state][1])]


def run_state_cell(run: Group | RunSummary, with_failures: bool = True) -> list[tuple[str, str]]:
    """Leave out the failures where another column counts them."""
    if not (done := share_done(run)):
        return [(run.outcome, LOOKS[run.state][1])]
    failures = [(" ", ""), *count_marks(Counter({"failed": run.counts["failed"]}))] if with_failures else []
    return [(done, "warn"), *failures]


def progress_bar(counts: Counter[State], width: int) -> list[tuple[str, str]]:
    return bar([(counts[state], "faint" if state == "pending" else tone) for state, (_, tone) in LOOKS.items()], width)


def count_marks(counts: Counter[State]) -> list[tuple[str, str]]:
    """✓8 ✗2 ▸2: short enough for a column."""
    return joined(
        [[(f"{mark}{_short(counts[state])}", tone)] for state, (mark, tone) in LOOKS.items() if counts[state]], " "
    )


def count_words(counts: Counter[State]) -> list[tuple[str, str]]:
    return joined([[(f"{counts[state]:,} {state}", tone)] for state, (_, tone) in LOOKS.items() if counts[state]], ", ")


def _short(count: int) -> str:
    return str(count) if count < 10_000 else f"{count // 1000}k"


def short_path(path: Path) -> str:
    home = Path.home()
    return str("~" / path.relative_to(home) if path.is_relative_to(home) else path)


def duration(seconds: float | None) -> str:
    return "" if seconds is None else Duration(seconds).rounded()
