"""Listing runs that have ended without reading all their tasks, and starting from the rows of last time."""

from __future__ import annotations

import heapq
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from jobtui.model.errors import InputError
from jobtui.model.group import Entry, Group
from jobtui.model.job import ACTIVE, Job
from jobtui.model.outline import Outline, Sketch, sketch_of, unread_sketch
from jobtui.services.cluster.connection import Cluster
from jobtui.services.status.monitor import Monitor
from jobtui.services.status.polling import Snapshot
from jobtui.store import last_rows

MOST_REMEMBERED = 200  # rows, besides runs
MOST_WHOLE = 2  # outlined runs whose tasks are held too


class OutliningMonitor(Monitor):
    """A run whose journal is too long to read at once is shown by its outline: from last time, or from `read_whole`.

    `read_whole` and `remember` may be called from other threads.
    """

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self._last = last_rows.recall(cluster.profile)
        self._outlines: dict[str, Outline] = {}
        self._whole: dict[str, Group] = {}
        self._unfinished: set[str] = set()  # they turned out to need following
        self._has_news = False

    def last_time(self) -> Snapshot:
        rows: list[Entry] = [*map(Outline, self._last.groups), *self._last.jobs]
        return Snapshot(rows, remembered=self._last.asked) if rows else Snapshot([])

    @property
    def rows(self) -> list[Entry]:
        outlined = {
            id: outline for id, outline in self._outlines.items() if id not in self.runs and id not in self.cleaned
        }
        return [*super().rows, *(self._whole.get(id) or outline for id, outline in outlined.items())]

    @property
    def unread(self) -> list[str]:
        """The runs whose rows say only that they are being read, newest first."""
        return [id for id, each in self._outlines.items() if each.sketch.is_unread and id not in self._unfinished]

    def follow(self) -> bool:
        had_news, self._has_news = self._has_news, False
        return super().follow() or had_news

    def _track_listed(self, queued: Collection[str], others: Sequence[str]) -> None:
        needed = {*queued, *self._unfinished, *self.tracked}
        still = {id: each for id, each in self._outlines.items() if id in others and id not in needed}
        optional = [id for id in others if id not in needed and id not in still]
        left = self._open([*needed, *optional], optional)
        sketches = {sketch.id: sketch for sketch in self._last.groups}
        self._open(journal.run.id for journal in left if journal.run.extends)  # it has no row of its own
        for journal in left:
            sketch = sketches.get(journal.run.id)
            if not sketch or sketch.journal_size != journal.size:
                sketch = unread_sketch(journal.run)
            still[journal.run.id] = Outline(replace(sketch, run=journal.run), journal.folder)
        self._outlines = still

    def read_whole(self, id: str, keeps: bool = True) -> Group:
        """It may ask the scheduler's history, so it must have the turn. Unless it `keeps`, only the outline stays."""
        if known := (id in self.runs and self.whole(id)) or self._whole.get(id):
            return known
        alone = Monitor(self.cluster, recent_runs=0)
        alone.poll(listing=self.listing._replace(jobs=[]), also=[id])
        if not (group := alone.runs.get(id)):
            self._outlines = {other: each for other, each in self._outlines.items() if other != id}
            raise InputError(f"the record of {id} is gone")
        if group.is_done and id in self._outlines and len(alone.runs) == 1:
            self._outlines[id] = Outline(sketch_of(group, alone.final_size(id)), group.folder)
            if keeps:
                self._whole = dict([*self._whole.items(), (id, group)][-MOST_WHOLE:])
        else:
            self._unfinished.add(id)
            self.wants_poll = True
        self._has_news = True
        return group

    def remember(self, snapshot: Snapshot) -> None:
        if not snapshot.asked:
            return
        runs = [row for row in snapshot.rows if isinstance(row, Group) and row.run]
        others = (row for row in snapshot.rows if isinstance(row, Job) or not row.run)
        shown = heapq.nlargest(MOST_REMEMBERED, others, key=lambda row: (row.state in ACTIVE, row.submitted or 0))
        groups = [self._sketch(row) for row in (*runs, *shown) if isinstance(row, Group)]
        jobs = [row for row in shown if isinstance(row, Job)]
        last_rows.remember(self.cluster.profile, last_rows.LastRows(snapshot.asked, groups, jobs))

    def _sketch(self, group: Group) -> Sketch:
        if outline := self._outlines.get(group.id):
            return outline.sketch
        return sketch_of(group, self.final_size(group.id) if group is self.runs.get(group.id) else None)
