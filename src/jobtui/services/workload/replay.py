"""Replaying a schedule as real jobs, one run each, and reading back what became of them."""

from __future__ import annotations

import threading
import time
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from jobtui.model.errors import ClusterError, ConnectionLost, InputError, LoginFailed
from jobtui.model.group import Group
from jobtui.model.job import Job, State
from jobtui.model.replay import Outcome, Replay
from jobtui.model.spec import Spec
from jobtui.services.cluster.connection import Cluster
from jobtui.services.control.teardown import cancel_runs
from jobtui.services.plan.compose import Source, check
from jobtui.services.status import history
from jobtui.services.status.monitor import Monitor
from jobtui.services.status.polling import Snapshot, Watcher
from jobtui.services.submit.errors import Uncertain
from jobtui.services.verbs import submit
from jobtui.store import replays

MAX_JOBS = 10_000
LONGEST_DAYS = 14
PATIENCE = 600  # seconds without an answer from the cluster


class ReplayProgress(NamedTuple):
    sent: int  # refused ones too
    ended: int
    counts: Counter[State]


class Player:
    """Making one checks the replay; nothing is written until `play`."""

    def __init__(self, cluster: Cluster, replay: Replay) -> None:
        if not 0 < len(replay.jobs) <= MAX_JOBS:
            raise InputError(f"the schedule has {len(replay.jobs):,} jobs; a replay takes 1 to {MAX_JOBS:,}")
        if max(job.at + job.duration for job in replay.jobs) * replay.scale > LONGEST_DAYS * 86400:
            raise InputError(f"the replay would last longer than the limit of {LONGEST_DAYS} days; lower --time-scale")
        self.cluster, self.replay, self._specs = cluster, replay, replay.specs()
        for spec in self._specs:
            if errors := check(Source(spec), cluster).errors:
                raise InputError(f"{cluster.profile.name} would refuse the job {spec.name}: {errors[0]}")
        replays.require_free(cluster.runs, replay.label)
        self.refusals: list[str] = []
        self.most_late = 0.0  # seconds by which a submission missed its time
        self._ids: list[str] = []
        self._unsure: list[str] = []  # the one that is on its way
        self._latest = Snapshot([])

    def play(self) -> Iterator[ReplayProgress]:
        """Yields between submissions and while waiting, so that the caller can stop at any of those points."""
        replays.create(self.cluster.runs, self.replay)
        watcher = Watcher(Monitor(self.cluster, recent_runs=0))
        threading.Thread(target=self._watch, args=[watcher], daemon=True).start()
        start = time.monotonic()
        try:
            for position, (job, spec) in enumerate(zip(self.replay.jobs, self._specs, strict=True)):
                while (early := start + job.at * self.replay.scale - time.monotonic()) > 0:
                    yield self._progress()
                    time.sleep(min(early, 0.2))
                self.most_late = max(self.most_late, -early)
                self._submit(position, spec)
                yield self._progress()
            watcher.hurry()
            answered = time.monotonic()
            while (progress := self._progress()).ended < len(self._specs):
                answered = answered if self._latest.error else time.monotonic()
                if self._latest.error and (watcher.is_locked_out or time.monotonic() - answered > PATIENCE):
                    raise ClusterError(self._latest.error)
                yield progress
                time.sleep(0.2)
            yield progress
        finally:
            watcher.stop()

    def _watch(self, watcher: Watcher) -> None:
        """On a thread of its own, so that a slow query delays no submission."""
        for self._latest in watcher.snapshots():
            try:
                watcher.monitor.track(list(self._ids))
            except ClusterError:  # the next poll meets it too, and reports it
                continue

    def _submit(self, position: int, spec: Spec) -> None:
        proposal = submit.prepare(self.cluster, Source(spec))
        submission = proposal.submission
        self._unsure = [submission.run.id]
        replays.note_run(self.cluster.runs, self.replay.label, position, submission.run.id)
        try:
            submit.send(proposal)
        except (Uncertain, ConnectionLost, LoginFailed):
            raise
        except ClusterError as error:  # a site's limit is part of what is being measured
            self.refusals.append(f"{spec.name}: {' '.join(str(error).split())}")
        else:
            self._ids.append(submission.run.id)
        self._unsure = []

    def _progress(self) -> ReplayProgress:
        runs = [row for row in self._latest.rows if isinstance(row, Group) and row.run]
        counts = Counter(run.state for run in runs)
        refused = len(self.refusals)
        return ReplayProgress(len(self._ids) + refused, sum(run.is_done for run in runs) + refused, counts)

    def cancel(self) -> int:
        """How many of its jobs were still in the queue."""
        return cancel_runs(self.cluster, self._ids + self._unsure)


def outcomes(cluster: Cluster, label: str, warn: history.Warn) -> tuple[Replay, list[Outcome]]:
    replay, ids = replays.load(cluster.runs, label)
    jobs = {group.id: group.lead for group in history.load_runs(cluster, list(ids.values()), warn)}
    return replay, [
        Outcome(planned, jobs.get(ids.get(position, ""), Job("")), planned.duration * replay.scale)
        for position, planned in enumerate(replay.jobs)
    ]
