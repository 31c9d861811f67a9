"""How an ended run reads: as a row of the History table, and in full."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from jobtui.model.group import Group
from jobtui.model.measures import Measures, as_time, ended_at, jobs_of, measure, used_of
from jobtui.model.summary import RunSummary
from jobtui.model.text import one_line
from jobtui.model.units import Duration, Size, counted
from jobtui.policy.summary import summary_of
from jobtui.tui.common import arrange
from jobtui.tui.common.arranged_table import ArrangedTable
from jobtui.tui.common.cells import count_words, run_state_cell, state_cell
from jobtui_widgets.table import Column
from jobtui_widgets.toned import Toned, content, facts, gauge, joined

_STATE = Column("State", 9)
COLUMNS = (
    Column("Name", 14, stretch=2),
    _STATE,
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


class EndedRun(NamedTuple):
    """Measured once, off the event loop."""

    summary: RunSummary
    group: Group  # for the plots and the keys
    measures: Measures
    at: int
    where: str

    @classmethod
    def of(cls, group: Group) -> EndedRun:
        jobs = jobs_of(group)
        places = {" on ".join(filter(None, (job.gpu_model, job.partition))) for job in jobs}
        return cls(summary_of(group), group, measure(jobs), ended_at(group), ", ".join(sorted(places - {""})))


class HistoryTable(ArrangedTable[EndedRun]):
    sorts: Mapping[str, Callable[[EndedRun], Any]] = {
        "newest": lambda row: -row.at,
        "name": lambda row: row.summary.name.lower(),
        "wait": lambda row: -(row.measures.wait or 0),
        "time": lambda row: -(row.measures.longest or 0),
        "memory": lambda row: -(row.measures.memory_used or 0),
        "CPU-hours": lambda row: -row.measures.cpu_hours,
    }

    def __init__(self) -> None:
        super().__init__(COLUMNS, _cells, lambda row: row.summary.id)
        self.facts = lambda row, field: arrange.facts_of(row.summary, field) + ("" if field else f" {row.where}")

    def show_runs(self, rows: list[EndedRun]) -> None:
        """The state takes more room only where a run's share of done tasks needs it."""
        mixed = (row.summary for row in rows if row.summary.state == "failed" and row.summary.count > 1)
        need = max((content(run_state_cell(run)).cell_length for run in mixed), default=0)
        self.columns = [each._replace(width=max(each.width, need)) if each is _STATE else each for each in COLUMNS]
        self.rearrange(rows)


def _hours(amount: float) -> str:
    if amount < 0.05:
        return "<0.1" if amount else ""
    return f"{amount:,.0f}" if amount >= 100 else f"{amount:.1f}"


def _cells(row: EndedRun) -> list[Toned]:
    run, measures = row.summary, row.measures
    used, slash, asked = used_of(measures.memory_used, measures.memory, Size).partition("/")
    is_recent = time.time() - row.at < 300 * 86400
    return [
        one_line(run.name),
        run_state_cell(run),
        [(time.strftime("%b %d %H:%M" if is_recent else "%Y-%m-%d", time.localtime(row.at)), "muted")],
        f"{measures.jobs:,}",
        as_time(measures.wait),
        as_time(measures.longest),
        [(used, ""), (slash + asked, "muted")],
        "" if measures.cpu_use is None else f"{measures.cpu_use:.0%}",
        _hours(measures.cpu_hours),
        _hours(measures.gpu_hours),
        [(run.id, "muted")],
    ]


def _used(used: int | None, asked: int | None, unit: type[Size] | type[Duration], word: str) -> Toned:
    if used is None:
        return [(f"{unit(asked).rounded()} requested; its use is not on record", "muted")] if asked else ""
    text = f"{word}{unit(used).rounded()}"
    return gauge(used / asked, f"{text} of {unit(asked).rounded()}") if asked else text


def details(row: EndedRun) -> Toned:
    run, measures = row.summary, row.measures
    outcome = count_words(run.counts) if measures.jobs > 1 else state_cell(run.state)
    headline = joined([[(one_line(run.name)[:40], "strong")], outcome], " · ")
    named = _use_of_requests(measures) | _waits(measures)
    named["Attempts"] = _attempts(measures)
    hours = {"CPU-hours": measures.cpu_hours, "GPU-hours": measures.gpu_hours}
    named["Allocated"] = joined([f"{_hours(amount)} {unit}" for unit, amount in hours.items() if amount], " · ")
    named["Where"] = row.where
    named["Labels"] = " ".join(f"{key}={value}" for key, value in run.labels.items())
    return joined([headline, *facts(named)], "\n")


def _use_of_requests(measures: Measures) -> dict[str, Toned]:
    cpu_use, cpus = measures.cpu_use, counted(measures.cpus or 1, "CPU")
    return {
        "Memory": _used(measures.memory_used, measures.memory, unit=Size, word="peak "),
        "Time": _used(
            measures.longest, measures.time_limit, unit=Duration, word="longest " if measures.jobs > 1 else ""
        ),
        "CPU": "" if cpu_use is None else gauge(cpu_use, f"{cpu_use:.0%} of {cpus}"),
    }


def _waits(measures: Measures) -> dict[str, Toned]:
    if measures.jobs <= 1:
        return {"Wait": as_time(measures.wait), "Turnaround": as_time(measures.turnaround)}
    return {
        "Wait": _times(mean=measures.wait, first=measures.wait_first, last=measures.wait_last),
        "Turnaround": _times(mean=measures.turnaround, span=measures.span),
    }


def _times(**seconds: float | None) -> Toned:
    return joined([f"{as_time(value)} {word}" for word, value in seconds.items() if value is not None], " · ")


def _attempts(measures: Measures) -> str:
    attempts = str(measures.attempts or "none; it never started")
    return f"{attempts}, {measures.preemptions:,} preempted" if measures.preemptions else attempts
