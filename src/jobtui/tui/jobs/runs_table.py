"""The table of every run and job, of one cluster or of several."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from itertools import compress
from operator import attrgetter
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from jobtui.model.group import Entry, Group, Task
from jobtui.model.job import ACTIVE, Job
from jobtui.model.lineage import RERUN_MARK, first_run_of, in_families
from jobtui.model.run import HELPER
from jobtui.model.text import one_line
from jobtui.services.feed.poller import Feed
from jobtui.tui.common import arrange
from jobtui.tui.common.arranged_table import ArrangedTable
from jobtui.tui.common.cells import count_marks, duration, group_state_cell, outcome, progress_bar, state_cell
from jobtui.tui.common.page import WIDE_FROM
from jobtui.tui.jobs.notes import Notes
from jobtui_widgets.table import Column
from jobtui_widgets.toned import Toned, joined

COLUMNS = (
    Column("Cluster", 7, stretch=1, hides_empty=True),
    Column("Name", 12, stretch=1),
    Column("State", 9),
    Column("Details", 32, stretch=1, hides_empty=True),
    Column("Submitted", 9, right=True, drop=1, presses=True),
    Column("Ran for", 7, right=True, drop=3, hides_empty=True),
    Column("Job ID", 9, stretch=1, drop=2, presses=True),
)


class Row(NamedTuple):
    feed: Feed
    entry: Entry

    @property
    def key(self) -> tuple[str, str]:
        """Two clusters may give out the same id."""
        return self.feed.cluster.profile.name, self.entry.id

    @property
    def first_run(self) -> str:
        return first_run_of(self.entry.run) if isinstance(self.entry, Group) else ""

    @property
    def group(self) -> Group:
        return self.entry if isinstance(self.entry, Group) else Group.of(self.entry.id, [self.entry])


def entry_of(row: Row | Task) -> Entry:
    return row.entry if isinstance(row, Row) else row.job


class _Summary(NamedTuple):
    """What takes a pass over a run's jobs."""

    telling: Job  # the one whose node or reason stands for the run
    first_start: int | None
    job_id: str


def _of_entry(sort: Callable[[Entry], Any]) -> Callable[[Row], Any]:
    return lambda row: sort(row.entry)


class RunsTable(ArrangedTable[Row]):
    sorts = {name: _of_entry(sort) for name, sort in arrange.ROW_SORTS.items()}

    def __init__(self, notes_of: Callable[[Feed], Notes]) -> None:
        super().__init__(COLUMNS, self._cells, lambda row: row.key)
        self.facts, self._notes_of = self._facts, notes_of
        self.names_clusters = False
        self._summaries: WeakKeyDictionary[Group, _Summary] = WeakKeyDictionary()

    def _facts(self, row: Row, field: str) -> str:
        if field == "cluster":
            return row.key[0]
        cluster = f" {row.key[0]}" if self.names_clusters and not field else ""
        return arrange.facts_of(row.entry, field) + cluster

    def grouped(self, rows: list[Row]) -> list[Row]:
        if self.sort_name == "state" or not any(row.first_run for row in rows):
            return rows
        return in_families(
            rows,
            family=lambda row: (row.key[0], row.first_run or row.entry.id),
            age=lambda row: (row.entry.submitted or 0) if row.first_run else 0,
        )

    def _summary(self, entry: Entry) -> _Summary:
        if isinstance(entry, Job):
            return _Summary(entry, entry.started, entry.id)
        if entry not in self._summaries:
            self._summaries[entry] = _summarise(entry)
        return self._summaries[entry]

    def _progress(self, group: Group, has_note: bool) -> Toned:
        """The bar only repeats the counts, so on a narrow screen it gives its room to a note."""
        if has_note and self.app.size.width < WIDE_FROM:
            return count_marks(group.counts)
        return joined([progress_bar(group.counts, 7), count_marks(group.counts)], " ")

    def _cells(self, row: Row) -> list[Toned]:
        entry, summary = row.entry, self._summary(row.entry)
        many = entry if isinstance(entry, Group) and entry.count > 1 else None
        job, now = summary.telling, row.feed.latest.remembered or time.time()
        says = "" if many and job.state == "running" else outcome(job, entry.run if isinstance(entry, Group) else None)
        note = self._notes_of(row.feed).of_run(entry.id)
        progress = self._progress(many, has_note=bool(note)) if many else ""
        return [
            [(one_line(row.key[0]) * self.names_clusters, "bad" if row.feed.latest.error else "muted")],
            [
                ("▹ " if many else "  ", "muted"),
                (RERUN_MARK * bool(row.first_run), "muted"),
                (one_line(entry.name), ""),
            ],
            group_state_cell(many) if many else state_cell(entry.state),
            joined([progress, [(says, "bad" if job.state == "failed" else "muted")], note], " · "),
            [(moment(entry.submitted), "muted")],
            duration(_ran_for(many, summary.first_start, now) if many else job.elapsed(now)),
            [(summary.job_id, "muted")],
        ]


def _summarise(group: Group) -> _Summary:
    """It runs on the event loop, so the passes over a large run's jobs are kept out of Python."""
    states = map(attrgetter("state"), group.jobs())
    telling = next(compress(group.jobs(), map(group.state.__eq__, states)), group.lead)
    first_start = min(filter(None, map(attrgetter("started"), group.jobs())), default=None)
    return _Summary(telling, first_start, scheduler_id(group))


def scheduler_id(group: Group) -> str:
    """That of its job, array, cluster or DAG. Of several it is the first, with a plus."""
    one_of_each = dict(zip(map(attrgetter("group"), group.jobs()), group.jobs(), strict=True)).values()
    known = [job for job in one_of_each if job.id and not job.is_packed]
    if group.count == 1 and known:
        return known[0].id
    ids = {job.family for job in known or group.queued if job.step != HELPER}
    if not ids:  # its workers have ended
        ids = {re.split("[._]", worker)[0] for worker in set(map(attrgetter("worker"), group.jobs())) if worker}
    if not ids:  # a DAG that has no node yet
        ids = {job.family for job in known or group.queued}
    # On this machine, a job's id is that of its run, and tells nothing of their order.
    first = group.id if group.id in ids else min(ids, key=lambda id: (len(id), id), default="")
    return first + "+" * (len(ids) > 1)


def _ran_for(group: Group, first_start: int | None, now: float) -> float | None:
    """From its first task's start until now, or until its last task ended."""
    end = now if group.state in ACTIVE else group.ended
    return max(0, end - first_start) if end and first_start else None


def moment(epoch: int | None) -> str:
    """The clock today, with the weekday this week, and the date before that."""
    if not epoch:
        return ""
    then, days = time.localtime(epoch), (time.time() - epoch) / 86400
    if then[:3] == time.localtime(time.time())[:3]:
        return time.strftime("%H:%M", then)
    return time.strftime("%a %H:%M" if days < 6 else "%b %d" if days < 300 else "%b %Y", then)
