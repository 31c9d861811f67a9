"""The tables of other people's jobs, and of their hours."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from jobtui.model.group import Group
from jobtui.model.measures import cpu_hours, ended_at, gpu_hours
from jobtui.model.people import Person
from jobtui.model.summary import RunSummary
from jobtui.model.text import one_line
from jobtui.policy.summary import summary_of
from jobtui.tui.common import arrange
from jobtui.tui.common.arranged_table import ArrangedTable
from jobtui.tui.common.cells import count_marks, run_state_cell
from jobtui.tui.jobs.runs_table import moment
from jobtui_widgets.table import Column, LineTable
from jobtui_widgets.toned import Toned, joined

_HOURS = (Column("CPU-h", 7, right=True), Column("GPU-h", 7, right=True))
_JOB_COLUMNS = (
    Column("User", 6, stretch=1),
    Column("Job ID", 6, stretch=1),
    Column("Name", 10, stretch=1),
    Column("State", 9),
    Column("Details", 16, stretch=2, hides_empty=True),
    Column("Submitted", 9, right=True, drop=1),
    *_HOURS,
)
_PEOPLE_COLUMNS = (
    Column("User", 12),
    Column("Jobs", 7, right=True),
    Column("Running", 7, right=True, hides_empty=True),
    Column("Waiting", 7, right=True, hides_empty=True),
    *_HOURS,
)


class OwnedRow(NamedTuple):
    """Counted once, off the event loop."""

    owner: str
    summary: RunSummary
    group: Group
    at: int
    cpu_hours: float
    gpu_hours: float

    @classmethod
    def of(cls, group: Group) -> OwnedRow:
        hours = sum(map(cpu_hours, group.jobs())), sum(map(gpu_hours, group.jobs()))
        return cls(group.lead.owner, summary_of(group), group, ended_at(group), *hours)


class OwnedTable(ArrangedTable[OwnedRow]):
    filter_example = "bob train state:fail"
    sorts: Mapping[str, Callable[[OwnedRow], Any]] = {
        "newest": lambda row: -row.at,
        "user": lambda row: row.owner,
        "CPU-hours": lambda row: -row.cpu_hours,
        "GPU-hours": lambda row: -row.gpu_hours,
    }

    def __init__(self) -> None:
        super().__init__(_JOB_COLUMNS, _job_cells, lambda row: (row.owner, row.summary.id))
        self.facts = lambda row, field: arrange.facts_of(row.summary, field) + ("" if field else f" {row.owner}")


def _job_cells(row: OwnedRow) -> list[Toned]:
    run = row.summary
    remark = [(run.remark, "bad" if run.remarks_on_failure else "muted")]
    return [
        one_line(row.owner),
        [(run.id, "muted")],
        one_line(run.name),
        run_state_cell(run, with_failures=False),
        joined([count_marks(run.counts) if run.count > 1 else "", remark], " · "),
        [(moment(run.submitted), "muted")],
        *_hours(row.cpu_hours, row.gpu_hours),
    ]


def people_table() -> LineTable[Person]:
    return LineTable(_PEOPLE_COLUMNS, _person_cells, lambda person: person.user)


def _person_cells(person: Person) -> list[Toned]:
    counts = (f"{count:,}" if count else "" for count in (person.jobs, person.running, person.waiting))
    return [one_line(person.user), *counts, *_hours(person.cpu_hours, person.gpu_hours)]


def _hours(*amounts: float) -> list[str]:
    return [f"{amount:,.{2 if amount < 100 else 0}f}" if amount else "" for amount in amounts]


def totals(people: Sequence[Person]) -> str:
    cpu, gpu = _hours(sum(each.cpu_hours for each in people), sum(each.gpu_hours for each in people))
    return ", ".join(f"{amount} {kind}-hours" for kind, amount in (("CPU", cpu), ("GPU", gpu)) if amount)
