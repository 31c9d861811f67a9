"""When to ask: quickly just after the user acts, seldom when idle, and less and less while the cluster fails."""

from __future__ import annotations

import random
import threading
import time
from collections.abc import Iterator
from typing import NamedTuple

from jobtui.model.errors import JobtuiError, LoginFailed, for_the_user
from jobtui.model.group import Entry
from jobtui.services.status.monitor import Monitor

DEFAULT_POLL = 30.0
LONGEST_BACK_OFF = 300.0
FOLLOW_EVERY = 1.0  # journals are files, so this costs the scheduler nothing
QUIET_FOLLOW_EVERY = 5.0
LIVELY_FOR = 30.0  # seconds after a journal has changed
AWAY_AFTER, AWAY_FACTOR = 1800.0, 8  # with no key for so many seconds, polls are this much further apart
SLOW_SHARE = 10  # a query takes at most one part in this many of the time


class Snapshot(NamedTuple):
    rows: list[Entry]
    asked: float = 0  # when the queue last answered; 0 if it never has
    error: str = ""  # why the rows are stale
    warnings: tuple[str, ...] = ()


class Watcher:
    """`snapshots` runs in one thread; any thread may call the rest."""

    def __init__(self, monitor: Monitor) -> None:
        self.monitor = monitor
        self.turn = threading.Lock()  # held by whoever is asking the scheduler
        self.idle_pause = float(monitor.cluster.profile.poll or DEFAULT_POLL)
        self.is_stopped = False
        self.is_locked_out = False
        self._snapshot = Snapshot([])
        self._pause = self.idle_pause
        self._due = 0.0
        self._failures = 0
        self._attended = time.monotonic()
        self._wants_fresh = False
        self._wake = threading.Event()

    @property
    def slowdown(self) -> int:
        """How many times further apart than usual queries are, because nobody is looking."""
        return AWAY_FACTOR if time.monotonic() - self._attended > AWAY_AFTER else 1

    def hurry(self, fresh: bool = False) -> None:
        """The user has just acted: ask now, then after 1, 2, 4... seconds."""
        self._pause, self._due, self.is_locked_out = 0.5, 0, False
        self._wants_fresh |= fresh
        self._wake.set()

    def attend(self) -> None:
        """The user is here. After an absence, ask now."""
        self._attended = time.monotonic()
        if self._pause > self.idle_pause:
            self._pause, self._due = self.idle_pause, 0
            self._wake.set()

    def nudge(self) -> None:
        """The monitor has news that needs no query."""
        self._wake.set()

    def stop(self) -> None:
        self.is_stopped = True
        self._wake.set()

    def snapshots(self, every_tick: bool = False) -> Iterator[Snapshot]:
        """One whenever there is news."""
        last_change = time.monotonic()
        while not self.is_stopped:
            self._wake.clear()
            now = time.monotonic()
            try:
                if now >= self._due and not self.is_locked_out:
                    yield self._poll()
                    self._failures = 0
                elif not self._snapshot.error and (self.monitor.follow() or every_tick):
                    last_change = now
                    self._snapshot = self._snapshot._replace(rows=self.monitor.rows)
                    yield self._snapshot
                if self.monitor.wants_poll and not self._snapshot.error:
                    self.monitor.wants_poll = False
                    self._pause = 1
                    self._schedule(0.5)
            except (JobtuiError, OSError) as error:
                yield self.fail(error)
            self._rest(is_lively=self._pause < self.idle_pause or now - last_change < LIVELY_FOR)

    def fail(self, error: Exception) -> Snapshot:
        """Keep the last rows, as stale, and back off."""
        self._failures += 1
        self.is_locked_out = isinstance(error, LoginFailed)  # another try could get the address banned
        longest = max(LONGEST_BACK_OFF, self.idle_pause)
        self._due = time.monotonic() + min(longest, 2**self._failures)
        reason = str(for_the_user(error)).strip() or type(error).__name__
        self._snapshot = self._snapshot._replace(error=reason)
        return self._snapshot

    def _poll(self) -> Snapshot:
        with self.turn:
            if self.is_locked_out:  # while it waited for its turn
                return self._snapshot
            fresh, self._wants_fresh = self._wants_fresh, False
            self._due = float("inf")
            started = time.monotonic()
            self.monitor.poll(fresh)
        self._schedule_after_poll(took=time.monotonic() - started)
        self._snapshot = Snapshot(self.monitor.rows, time.time(), warnings=self.monitor.warnings)
        return self._snapshot

    def _rest(self, is_lively: bool) -> None:
        if self.is_locked_out:
            self._wake.wait()
            return
        until_follow = FOLLOW_EVERY if is_lively else QUIET_FOLLOW_EVERY
        until_poll = max(0, self._due - time.monotonic())
        self._wake.wait(min(until_follow, until_poll))

    def _schedule_after_poll(self, took: float) -> None:
        self._pause = min(self.idle_pause * self.slowdown, self._pause * 2)
        pause = self._pause * random.uniform(1, 1.1)
        if self._pause >= self.idle_pause:
            pause = max(pause, took * SLOW_SHARE)
        self._schedule(pause)

    def _schedule(self, pause: float) -> None:
        self._due = min(self._due, time.monotonic() + pause)  # a hurry during the query still counts
