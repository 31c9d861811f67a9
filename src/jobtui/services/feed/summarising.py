"""Listing runs that have ended without reading all their tasks, and starting from the rows of last time."""

from __future__ import annotations

import heapq
from collections.abc import Collection, Sequence

from jobtui.model.errors import InputError
from jobtui.model.group import Group
from jobtui.model.job import ACTIVE, Job
from jobtui.model.summary import Listed, RunSummary
from jobtui.policy.summary import summary_of, unread_summary
from jobtui.services.cluster.connection import Cluster
from jobtui.services.feed.overview import Overview
from jobtui.services.status.joining import relatives
from jobtui.services.status.monitor import Monitor
from jobtui.services.status.polling import Snapshot
from jobtui.store import last_rows
from jobtui.store.last_rows import LastRows, SavedRun

MOST_REMEMBERED = 200  # rows, besides runs
MOST_WHOLE = 2  # untracked runs whose tasks are held too


class SummarisingMonitor(Monitor):
    """It does not track an ended run whose journal is too long to read at once, but keeps only its summary.

    That comes from last time, or from `read_whole`. `read_whole` and `remember` may be called from other threads.
    """

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self._last = last_rows.recall(cluster.profile)
        self._untracked: dict[str, SavedRun] = {}
        self._whole: dict[str, Group] = {}
        self._unfinished: set[str] = set()  # they turned out to need following
        self._has_news = False

    def last_time(self) -> Overview:
        rows: list[Listed] = [*(saved.summary for saved in self._last.runs), *self._last.jobs]
        return Overview(rows, remembered=self._last.asked if rows else 0)

    def overview(self, snapshot: Snapshot) -> Overview:
        """The snapshot's rows, and those of the untracked runs."""
        rows = [summary_of(row) if isinstance(row, Group) else row for row in snapshot.rows]
        groups = {row.id: row for row in snapshot.rows if isinstance(row, Group)}
        cleaned, whole = self.cleaned, self._whole
        for id, saved in self._untracked.items():
            if id not in self.runs and id not in cleaned:
                rows.append(saved.summary)
                if id in whole:
                    groups[id] = whole[id]
        return Overview(rows, groups, snapshot.asked, warnings=snapshot.warnings)

    @property
    def unread(self) -> list[str]:
        """The runs whose rows say only that they are being read, newest first."""
        return [id for id, saved in self._untracked.items() if saved.summary.is_unread and id not in self._unfinished]

    def follow(self) -> bool:
        had_news, self._has_news = self._has_news, False
        return super().follow() or had_news

    def _track_listed(self, queued: Collection[str], others: Sequence[str]) -> None:
        needed = {*queued, *self._unfinished, *self.tracked}
        still = {id: saved for id, saved in self._untracked.items() if id in others and id not in needed}
        optional = [id for id in others if id not in needed and id not in still]
        left = self._open([*needed, *optional], optional)
        last = {saved.summary.id: saved for saved in self._last.runs}
        self._open(journal.run.id for journal in left if any(relatives(journal)))  # it may have no row of its own
        for journal in left:
            saved = last.get(journal.run.id)
            if not saved or saved.journal_size != journal.size:
                saved = SavedRun(unread_summary(journal.run))
            still[journal.run.id] = saved
        self._untracked = still

    def read_whole(self, id: str, keeps: bool = True) -> Group:
        """It may ask the scheduler's history, so it must have the turn. Unless it `keeps`, only the summary stays."""
        if known := (id in self.runs and self.whole(id)) or self._whole.get(id):
            return known
        alone = Monitor(self.cluster, recent_runs=0)
        alone.poll(listing=self.listing._replace(jobs=[]), also=[id])
        if not (group := alone.runs.get(id)):
            self._untracked = {other: saved for other, saved in self._untracked.items() if other != id}
            raise InputError(f"the record of {id} is gone")
        if group.is_done and id in self._untracked and len(alone.runs) == 1:
            self._untracked[id] = SavedRun(summary_of(group), alone.final_size(id))
            if keeps:
                self._whole = dict([*self._whole.items(), (id, group)][-MOST_WHOLE:])
        else:
            self._unfinished.add(id)
            self.wants_poll = True
        self._has_news = True
        return alone.whole(id)

    def remember(self, overview: Overview) -> None:
        if not overview.asked:
            return
        own = [row for row in overview.rows if isinstance(row, RunSummary) and row.has_record]
        others = (row for row in overview.rows if isinstance(row, Job) or not row.has_record)
        shown = heapq.nlargest(MOST_REMEMBERED, others, key=lambda row: (row.state in ACTIVE, row.submitted or 0))
        runs = [self._saved(row, overview) for row in (*own, *shown) if isinstance(row, RunSummary)]
        jobs = [row for row in shown if isinstance(row, Job)]
        last_rows.remember(self.cluster.profile, LastRows(overview.asked, runs, jobs))

    def _saved(self, summary: RunSummary, overview: Overview) -> SavedRun:
        if saved := self._untracked.get(summary.id):
            return saved
        # The size of one journal says nothing of a run that others have joined, nor of a row that is out of date.
        is_its_own = summary.id in self.runs and overview.groups.get(summary.id) is self.runs[summary.id]
        return SavedRun(summary, self.final_size(summary.id) if is_its_own else None)
