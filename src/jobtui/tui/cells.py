"""How jobs, runs and tasks read in a table."""

from __future__ import annotations

import time
from collections import Counter

from jobtui.model.group import Group
from jobtui.model.job import ACTIVE, Job, State
from jobtui.model.text import one_line
from jobtui.model.units import Duration
from jobtui_widgets.table import Column
from jobtui_widgets.toned import Toned, bar, joined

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
ROW_COLUMNS = (
    Column("Name", 14, stretch=2),
    Column("State", 9),
    Column("Progress", 24, stretch=2),
    Column("Time", 6, right=True, drop=1),
    Column("ID", 13, stretch=1, drop=2),
)


def state_cell(state: State) -> list[tuple[str, str]]:
    return [(state, LOOKS[state][1])]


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


def duration(seconds: float | None) -> str:
    return "" if seconds is None else Duration(seconds).rounded()


def outcome(job: Job) -> str:
    """The shortest true thing to say beside a job's state."""
    if job.state == "running":
        return job.node
    if job.state == "failed":
        return one_line(job.failure)
    if job.state == "cancelled":  # any other reason is what it last waited for
        return "blocked by a failure" if job.reason == "DependencyNeverSatisfied" else ""
    return "" if job.state == "completed" else one_line(job.reason)


def _span(group: Group) -> float | None:
    """From its submission until now, or until its last task ended."""
    if group.state in ACTIVE:
        return (
            max(0, time.time() - group.submitted) if group.submitted and group.counts["pending"] < group.count else None
        )
    return max(0, group.ended - group.submitted) if group.ended and group.submitted else None


def row_cells(row: Job | Group) -> list[Toned]:
    if isinstance(row, Group) and row.count > 1:
        name: Toned = [("▹ ", "muted"), (one_line(row.name), "")]
        progress = [*progress_bar(row.counts, 10), (" ", ""), *count_marks(row.counts)]
        return [name, state_cell(row.state), progress, duration(_span(row)), [(row.id, "muted")]]
    job = row.lead if isinstance(row, Group) else row
    note = [(outcome(job), "bad" if job.state == "failed" else "muted")]
    return [
        f"  {one_line(row.name)}",
        state_cell(row.state),
        note,
        duration(job.elapsed(time.time())),
        [(row.id, "muted")],
    ]
