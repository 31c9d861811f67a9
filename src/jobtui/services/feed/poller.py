"""A cluster as the screens see it: one poll of the queue, shared answers, and one query at a time."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from jobtui.model.errors import ClusterError, LoginFailed, failing_for_the_user
from jobtui.model.group import Group
from jobtui.model.job import ACTIVE
from jobtui.model.profile import Profile
from jobtui.model.summary import Listed, RunSummary
from jobtui.services.cluster.connection import Cluster
from jobtui.services.feed.cached import Cached, Warn
from jobtui.services.feed.notices import Notice, Notifier
from jobtui.services.feed.overview import Overview
from jobtui.services.feed.summarising import SummarisingMonitor
from jobtui.services.status.polling import Snapshot, Watcher
from jobtui.threads.background import in_background
from jobtui.transport.base import Prompter

if TYPE_CHECKING:
    from jobtui.model.inventory import Inventory

T = TypeVar("T")
Listener = Callable[[list[Notice]], None]
HISTORY_MAX_AGE = 300.0  # seconds; accounts cost the scheduler more than the queue does
HISTORY_AGE_AFTER_AN_END = 30.0
REMEMBER_EVERY = 300.0  # seconds; the rows are also kept on leaving


class Feed:
    """It starts at once. News and login questions wait until a front end has attached."""

    def __init__(self, profile: Profile, connected: Cluster | None = None) -> None:
        self.cluster = Cluster(profile, self, connected.transport if connected else None)
        self._monitor = SummarisingMonitor(self.cluster)
        self.latest = self._monitor.last_time()
        self.watcher = Watcher(self._monitor)
        self.notifier = Notifier(profile)
        self.site = Cached(self, self._discover)
        self.inventory = Cached(self, self._take_inventory, max_age=self.watcher.idle_pause)
        self.history = self._cached_history(since=None, until=None)  # of the default period
        self._other_history: dict[tuple[int | None, int | None], Cached[list[Group]]] = {}
        self._ended: set[str] = set()
        self._is_summarising, self._remember_at = False, 0.0
        self._may_do_chores = False
        self._attached = threading.Event()
        self._listener: Listener | None = None
        threading.Thread(target=self._run, name="feed", daemon=True).start()

    def attach(self, prompter: Prompter, listener: Listener) -> None:
        """`listener` is called from other threads, whenever the queue or a cached answer is new."""
        self._prompter, self._listener = prompter, listener
        self._attached.set()

    def query(self, call: Callable[[], T]) -> Future[T]:
        """Run whatever asks or tells the scheduler, once no other query is under way.

        Cancelling the future drops a call that still waits for its turn. It fails with a JobtuiError only.
        """
        return in_background(partial(self._answer, call), self.watcher.turn)

    def _answer(self, call: Callable[[], T]) -> T:
        if self.watcher.is_stopped:
            raise ClusterError(f"{self.cluster.profile.name} is no longer open")
        try:
            with failing_for_the_user():
                return call()
        except LoginFailed as error:  # so that nothing else tries again unasked
            self._take(self.watcher.fail(error))
            raise

    def read_whole(self, id: str) -> Group:
        """A run that is listed by its summary alone, with all its tasks. Call it through `query`."""
        try:
            return self._monitor.read_whole(id)
        finally:
            self.watcher.nudge()

    def refresh(self) -> None:
        """The user trusts nothing that is cached: poll now, and ask for the rest when it is next looked at."""
        self.site.expire()
        self.inventory.expire()
        for history in self._histories():
            history.expire()
        self.watcher.hurry(fresh=True)

    def history_between(self, since: int | None, until: int | None) -> Cached[list[Group]]:
        """For a period that `history` does not cover. The last one asked for is kept."""
        if (since, until) not in self._other_history:
            self._other_history = {(since, until): self._cached_history(since, until)}
        return self._other_history[since, until]

    def _histories(self) -> list[Cached[list[Group]]]:
        return [self.history, *self._other_history.values()]

    def _cached_history(self, since: int | None, until: int | None) -> Cached[list[Group]]:
        return Cached(self, partial(self._gather_history, since, until), max_age=HISTORY_MAX_AGE)

    def _gather_history(self, since: int | None, until: int | None, warn: Warn) -> list[Group]:
        from jobtui.services.status import history

        own = (row for row in self.latest.rows if isinstance(row, RunSummary) and row.has_record)
        polled = {row.id: row.submitted or 0 for row in own}
        newest = max(polled.values(), default=time.time() - history.DAY)
        groups = history.gather(self.cluster, self.watcher.monitor.listing, since, until, warn)
        # A run that was submitted after the poll is not in its listing, and would look as if it had vanished.
        known = polled.keys() | self.watcher.monitor.cleaned
        return [group for group in groups if not group.run or group.id in known or group.run.created < newest]

    def _take_inventory(self, warn: Warn) -> Inventory:
        return self.cluster.scheduler.visible_inventory()

    def _discover(self, warn: Warn) -> Cluster:
        """The cluster with the partitions and GPUs that its profile does not list."""
        from jobtui.services.sites.discovery import with_discovered
        from jobtui.services.sites.trial import settle

        settle(self.cluster, warn)
        return with_discovered(self.cluster)

    def _run(self) -> None:
        while not self.watcher.is_stopped:
            try:
                for snapshot in self.watcher.snapshots():
                    self._take(snapshot)
            except Exception as error:  # a fault of our own must not leave old rows under a green light
                self._take(self.watcher.fail(error))

    def _take(self, snapshot: Snapshot) -> None:
        if snapshot.error:
            self._publish(self.latest._replace(error=snapshot.error), [])
            return
        overview = self._monitor.overview(snapshot)
        self._expire_history_if_more_have_ended(overview)
        self._publish(overview, self.notifier.news(snapshot.rows))
        self._do_chores()

    def allow_chores(self) -> None:
        """From now on it reads large runs and saves its rows, which would have slowed the first frame."""
        self._may_do_chores = True
        in_background(self._do_chores)

    def _do_chores(self) -> None:
        latest = self.latest
        if not self._may_do_chores or not latest.asked or latest.error:
            return
        if unread := self._monitor.unread:
            self._summarise(unread[0])
        elif time.monotonic() > self._remember_at:
            self._remember_at = time.monotonic() + REMEMBER_EVERY
            self._monitor.remember(latest)

    def _summarise(self, id: str) -> None:
        """One at a time, so that the rows come as they are read and other queries get their turn."""

        def go_on(_: object) -> None:
            self._is_summarising, self._remember_at = False, time.monotonic()
            self.watcher.nudge()

        if not self._is_summarising:
            self._is_summarising = True
            self.query(partial(self._monitor.read_whole, id, keeps=False)).add_done_callback(go_on)

    def _expire_history_if_more_have_ended(self, overview: Overview) -> None:
        ended = {row.id for row in overview.rows if _has_ended(row)}
        if ended - self._ended:
            for cached in self._histories():
                cached.expire(at_age=HISTORY_AGE_AFTER_AN_END if self.cluster.scheduler.traits.is_cluster else 2)
        self._ended = ended

    def _publish(self, overview: Overview, notices: list[Notice]) -> None:
        self.latest = overview
        if listener := self._listener:
            listener(notices)

    def announce(self) -> None:
        """A cached answer is new."""
        if listener := self._listener:
            listener([])

    def ask(self, question: str, secret: bool) -> str | None:
        self._attached.wait()
        return self._prompter.ask(question, secret)

    def confirm(self, question: str) -> bool:
        self._attached.wait()
        return self._prompter.confirm(question)

    def close(self) -> None:
        self._listener = None
        self.watcher.stop()
        self.cluster.close()
        self._monitor.remember(self.latest)


def _has_ended(row: Listed) -> bool:
    return row.is_done if isinstance(row, RunSummary) else row.state not in ACTIVE
