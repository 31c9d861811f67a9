"""How an ended run reads: as a row of the History table, and in full."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from jobtui.model.group import Group
from jobtui.model.measures import Measures, as_time, ended_at, jobs_of, measure, used_of
from jobtui.model.text import one_line
from jobtui.model.units import Duration, Size, counted
from jobtui.services import arrange
from jobtui.tui.cells import count_words, state_cell
from jobtui.tui.tables import ArrangedTable
from jobtui_widgets.table import Column
from jobtui_widgets.toned import Toned, facts, gauge, joined

COLUMNS = (
    Column("Name", 14, stretch=2),
    Column("State", 9),
    Column("Ended", 12),
    Column("Tasks", 5, right=True, drop=1),
    Column("Wait", 6, right=True),
    Column("Time", 6, right=True),
    Column("Memory", 10, right=True),
    Column("CPU", 4, right=True, drop=2),
    Column("CPU-h", 6, right=True, drop=3),
    Column("GPU-h", 6, right=True, drop=4),
    Column("ID", 16, stretch=1, drop=5),
)


class Ended(NamedTuple):
    """Measured once, off the event loop."""

    group: Group
    measures: Measures
    at: int
    where: str

    @classmethod
    def of(cls, group: Group) -> Ended:
        jobs = jobs_of(group)
        places = {" on ".join(filter(None, (job.gpu_model, job.partition))) for job in jobs}
        return cls(group, measure(jobs), ended_at(group), ", ".join(sorted(places - {""})))


class HistoryTable(ArrangedTable[Ended]):
    sorts: Mapping[str, Callable[[Ended], Any]] = {
        "newest": lambda row: -row.at,
        "name": lambda row: row.group.name.lower(),
        "wait": lambda row: -(row.measures.wait or 0),
        "time": lambda row: -(row.measures.longest or 0),
        "memory": lambda row: -(row.measures.memory_used or 0),
        "CPU-hours": lambda row: -row.measures.cpu_hours,
    }

    def __init__(self) -> None:
        super().__init__(COLUMNS, _cells, lambda row: row.group.id)
        self.facts = lambda row, field: arrange.facts_of(row.group, field) + ("" if field else f" {row.where}")


def _hours(amount: float) -> str:
    return f"{amount:,.0f}" if amount >= 100 else f"{amount:.1f}" if amount >= 0.05 else "<0.1" if amount else ""


def _cells(row: Ended) -> list[Toned]:
    group, m = row.group, row.measures
    used, slash, asked = used_of(m.memory_used, m.memory, Size).partition("/")
    is_recent = time.time() - row.at < 300 * 86400
    return [
        one_line(group.name),
        state_cell(group.state),
        [(time.strftime("%b %d %H:%M" if is_recent else "%Y-%m-%d", time.localtime(row.at)), "muted")],
        f"{m.jobs:,}",
        as_time(m.wait),
        as_time(m.longest),
        [(used, ""), (slash + asked, "muted")],
        "" if m.cpu_use is None else f"{m.cpu_use:.0%}",
        _hours(m.cpu_hours),
        _hours(m.gpu_hours),
        [(group.id, "muted")],
    ]


def _used(used: int | None, asked: int | None, unit: type[Size] | type[Duration], word: str) -> Toned:
    if used is None:
        return [(f"{unit(asked).rounded()} requested; its use is not on record", "muted")] if asked else ""
    text = f"{word}{unit(used).rounded()}"
    return gauge(used / asked, f"{text} of {unit(asked).rounded()}") if asked else text


def details(row: Ended) -> Toned:
    group, m = row.group, row.measures
    is_many = m.jobs > 1

    def times(**seconds: float | None) -> Toned:
        return joined([f"{as_time(value)} {word}" for word, value in seconds.items() if value is not None], " · ")

    hours = {"CPU-hours": m.cpu_hours, "GPU-hours": m.gpu_hours}
    named: dict[str, Toned] = {
        "Memory": _used(m.memory_used, m.memory, Size, "peak "),
        "Time": _used(m.longest, m.time_limit, Duration, "longest " * is_many),
        "CPU": "" if m.cpu_use is None else gauge(m.cpu_use, f"{m.cpu_use:.0%} of {counted(m.cpus or 1, 'CPU')}"),
        "Wait": times(mean=m.wait, first=m.wait_first, last=m.wait_last) if is_many else as_time(m.wait),
        "Turnaround": times(mean=m.turnaround, span=m.span) if is_many else as_time(m.turnaround),
        "Attempts": f"{m.attempts or 'none; it never started'}"
        + f", {m.preemptions:,} preempted" * bool(m.preemptions),
        "Allocated": joined([f"{_hours(n)} {unit}" for unit, n in hours.items() if n], " · "),
        "Where": row.where,
        "Labels": " ".join(f"{key}={value}" for key, value in group.run.labels.items()) if group.run else "",
    }
    outcome = count_words(group.counts) if is_many else state_cell(group.state)
    return joined([joined([[(one_line(group.name)[:40], "strong")], outcome], " · "), *facts(named)], "\n")
