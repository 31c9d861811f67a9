"""When to ask: quickly just after the user acts, seldom when idle, and less and less while the cluster fails."""

from __future__ import annotations

import random
import threading
import time
from collections.abc import Iterator
from typing import NamedTuple

from jobtui.model.errors import ClusterError, JobtuiError, LoginFailed
from jobtui.model.group import Group, Task
from jobtui.model.job import ACTIVE, TO_BE_REMOVED, Job
from jobtui.model.run import HELPER
from jobtui.services.monitor import Monitor, Row

DEFAULT_POLL = 30.0
LONGEST_BACK_OFF = 300.0
FOLLOW_EVERY = 1.0  # journals are files, so this costs the scheduler nothing
QUIET_FOLLOW_EVERY = 5.0
AWAY_AFTER, AWAY_FACTOR = 1800.0, 8  # with no key for so many seconds, polls are this much further apart
SLOW_SHARE = 10  # a query takes at most one part in this many of the time


class Snapshot(NamedTuple):
    rows: list[Row]
    asked: float = 0  # when the queue last answered; 0 if it never has
    error: str = ""  # why the rows are stale
    warnings: tuple[str, ...] = ()
    is_partial: bool = False


class Watcher:
    """`snapshots` runs in one thread, so queries never overlap; any thread may call the rest."""

    def __init__(self, monitor: Monitor) -> None:
        self.monitor = monitor
        self._idle = float(monitor.cluster.profile.poll or DEFAULT_POLL)
        self._pause = self._idle
        self._due, self._attended = 0.0, time.monotonic()
        self._wants_fresh = self._is_stopped = self.is_locked_out = False
        self._wake = threading.Event()

    def hurry(self, fresh: bool = False) -> None:
        """The user has just acted: ask now, then after 1, 2, 4... seconds."""
        self._pause, self._due, self.is_locked_out = 0.5, 0, False
        self._wants_fresh |= fresh
        self._wake.set()

    def attend(self) -> None:
        """The user is here. After an absence, ask now."""
        self._attended = time.monotonic()
        if self._pause > self._idle:
            self._pause, self._due = self._idle, 0
            self._wake.set()

    def stop(self) -> None:
        self._is_stopped = True
        self._wake.set()

    def snapshots(self, every_tick: bool = False) -> Iterator[Snapshot]:
        """One whenever there is news."""
        monitor, snapshot, failures, changed = self.monitor, Snapshot([]), 0, time.monotonic()
        while not self._is_stopped:
            self._wake.clear()
            started = time.monotonic()
            try:
                if started >= self._due and not self.is_locked_out:
                    fresh, self._wants_fresh, self._due = self._wants_fresh, False, float("inf")
                    monitor.poll(fresh)
                    failures = 0
                    self._schedule_after_poll(took=time.monotonic() - started)
                    snapshot = Snapshot(monitor.rows, time.time(), warnings=monitor.warnings)
                    yield snapshot
                elif not snapshot.error and (monitor.follow() or every_tick):
                    changed, snapshot = started, snapshot._replace(rows=monitor.rows)
                    yield snapshot
                if monitor.wants_poll:
                    monitor.wants_poll, self._pause = False, 1
                    self._schedule(0.5)
            except (JobtuiError, OSError) as error:
                failures += 1
                self.is_locked_out = isinstance(error, LoginFailed)  # another try could get the address banned
                self._due = time.monotonic() + min(max(LONGEST_BACK_OFF, self._idle), 2.0**failures)
                snapshot = snapshot._replace(error=str(error).strip() or type(error).__name__)
                yield snapshot
            is_lively = self._pause < self._idle or started - changed < 30
            follow = FOLLOW_EVERY if is_lively else QUIET_FOLLOW_EVERY
            self._wake.wait(None if self.is_locked_out else max(0, min(follow, self._due - time.monotonic())))

    def _schedule_after_poll(self, took: float) -> None:
        is_away = time.monotonic() - self._attended > AWAY_AFTER
        self._pause = min(self._idle * (AWAY_FACTOR if is_away else 1), self._pause * 2)
        self._schedule(max(self._pause * random.uniform(1, 1.1), took * SLOW_SHARE * (self._pause >= self._idle)))

    def _schedule(self, pause: float) -> None:
        self._due = min(self._due, time.monotonic() + pause)  # a hurry during the query still counts


def until_done(monitor: Monitor, id: str, patience: float = 600) -> Iterator[Group]:
    """A run each time it changes, until it has ended or can only go on with the user's help."""
    monitor.track([id])
    watcher, answered, stuck_since = Watcher(monitor), time.monotonic(), None
    watcher.hurry()
    for snapshot in watcher.snapshots():
        if snapshot.error:
            if watcher.is_locked_out or time.monotonic() - answered > patience:
                raise ClusterError(snapshot.error)
            continue
        answered, group = time.monotonic(), monitor.runs[id]
        yield group
        # Two polls in a row, since a hold may be the scheduler's way to a retry.
        stuck_since = (stuck_since or snapshot.asked) if _is_stuck(group) else None
        if group.is_done or (stuck_since and snapshot.asked > stuck_since + 2):
            return


def _is_stuck(group: Group) -> bool:
    own = [job for job in group.queued if job.step != HELPER and not job.reason.startswith("Dependency")]
    return bool(own) and all(job.is_stuck and job.native_state != TO_BE_REMOVED for job in own)


def follow_task(monitor: Monitor, group: Group, task: Task) -> Iterator[Job]:
    """A task's latest attempt about once a second, until it has ended."""
    job, watcher = task.job, Watcher(monitor)
    watcher.hurry()
    snapshots = watcher.snapshots(every_tick=True)
    yield job
    while job.state in ACTIVE:
        snapshot = next(snapshots)
        if watcher.is_locked_out:
            raise ClusterError(snapshot.error)
        if group.run:
            job = next((other.job for other in monitor.runs[group.id].tasks() if other[:2] == task[:2]), job)
        else:
            jobs = (
                each for row in snapshot.rows for each in ([row] if isinstance(row, Job) else row.steps.get("", []))
            )
            job = next((each for each in jobs if each.id == job.id), job)
        if not snapshot.error:
            yield job
