"""The table of every run and job, of one cluster or of several."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any, NamedTuple

from jobtui.model.group import Group, Task
from jobtui.model.job import Job
from jobtui.model.lineage import RERUN_MARK, in_families
from jobtui.model.summary import Listed, RunSummary
from jobtui.model.text import one_line
from jobtui.policy import brief
from jobtui.services.feed.poller import Feed
from jobtui.tui.common import arrange
from jobtui.tui.common.arranged_table import ArrangedTable
from jobtui.tui.common.background import in_turn
from jobtui.tui.common.cells import count_marks, duration, progress_bar, run_state_cell, state_cell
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
    entry: Listed
    group: Group | None = None  # that of a summary, if its tasks have been read

    @property
    def key(self) -> tuple[str, str]:
        """Two clusters may give out the same id."""
        return self.feed.cluster.profile.name, self.entry.id

    @property
    def first_run(self) -> str:
        return self.entry.first_run if isinstance(self.entry, RunSummary) else ""

    @property
    def at_hand(self) -> Group | None:
        """The whole run, if that takes no reading. A lone job is a run of one."""
        return Group.of(self.entry.id, [self.entry]) if isinstance(self.entry, Job) else self.group

    async def whole(self) -> Group:
        return self.at_hand or await in_turn(self.feed, self.feed.read_whole, self.entry.id)


def entry_of(row: Row | Task) -> Listed:
    return row.entry if isinstance(row, Row) else row.job


def _of_entry(sort: Callable[[Listed], Any]) -> Callable[[Row], Any]:
    return lambda row: sort(row.entry)


class RunsTable(ArrangedTable[Row]):
    sorts = {name: _of_entry(sort) for name, sort in arrange.ROW_SORTS.items()}

    def __init__(self, notes_of: Callable[[Feed], Notes]) -> None:
        super().__init__(COLUMNS, self._cells, lambda row: row.key)
        self.facts, self._notes_of = self._facts, notes_of
        self.names_clusters = False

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

    def _progress(self, run: RunSummary, has_note: bool) -> Toned:
        """The bar only repeats the counts, so on a narrow screen it gives its room to a note."""
        if has_note and self.app.size.width < WIDE_FROM:
            return count_marks(run.counts)
        return joined([progress_bar(run.counts, 7), count_marks(run.counts)], " ")

    def _cells(self, row: Row) -> list[Toned]:
        entry, now = row.entry, row.feed.latest.remembered or time.time()
        many = entry if isinstance(entry, RunSummary) and entry.count > 1 else None
        note = self._notes_of(row.feed).of_run(entry.id)
        progress = self._progress(many, has_note=bool(note)) if many else ""
        return [
            [(one_line(row.key[0]) * self.names_clusters, "bad" if row.feed.latest.error else "muted")],
            [
                ("▹ " if many else "  ", "muted"),
                (RERUN_MARK * bool(row.first_run), "muted"),
                (one_line(entry.name), ""),
            ],
            run_state_cell(many, with_failures=False) if many else state_cell(entry.state),
            joined([progress, _remark(entry), note], " · "),
            [(moment(entry.submitted), "muted")],
            duration(entry.elapsed(now) if isinstance(entry, Job) else entry.ran_for(now)),
            [(entry.id if isinstance(entry, Job) else entry.scheduler_id, "muted")],
        ]


def _remark(entry: Listed) -> Toned:
    if isinstance(entry, Job):
        return [(brief.remark(entry), "bad" if entry.state == "failed" else "muted")]
    words = brief.BRIEFLY["start-time"] if entry.waits_until > time.time() else entry.remark
    return [(words, "bad" if entry.remarks_on_failure else "muted")]


def moment(epoch: int | None) -> str:
    """The clock today, with the weekday this week, and the date before that."""
    if not epoch:
        return ""
    then, days = time.localtime(epoch), (time.time() - epoch) / 86400
    if then[:3] == time.localtime(time.time())[:3]:
        return time.strftime("%H:%M", then)
    return time.strftime("%a %H:%M" if days < 6 else "%b %d" if days < 300 else "%b %Y", then)
