"""How jobs, runs and tasks read in a table."""

from __future__ import annotations

from collections import Counter
from pathlib import Path

from jobtui.model.group import Group
from jobtui.model.job import Job, State
from jobtui.model.run import Run
from jobtui.model.text import one_line
from jobtui.model.units import Duration
from jobtui.policy.brief import reason_in_words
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


def group_state_cell(group: Group) -> list[tuple[str, str]]:
    return [(group.outcome, LOOKS[group.state][1])]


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


def outcome(job: Job, run: Run | None = None) -> str:
    """The shortest true thing to say beside a job's state."""
    if job.which_part and job.state in ("running", "pending"):
        return job.which_part
    if job.state == "running":
        return job.node
    if job.state == "failed":
        return reason_in_words(job) if job.failure == job.reason else one_line(job.failure)
    if job.state == "cancelled":  # any other reason is what it last waited for
        return "blocked by a failure" if job.cause == "dependency-failed" else ""
    return "" if job.state == "completed" else reason_in_words(job, run)
