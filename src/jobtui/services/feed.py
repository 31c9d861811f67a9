"""A cluster that is being watched from a thread of its own, for a front end to subscribe to."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable

from jobtui.model.job import Job
from jobtui.model.profile import Profile
from jobtui.services.cluster import Cluster
from jobtui.services.monitor import Monitor, fold
from jobtui.services.notices import Notice, Notifier
from jobtui.services.watch import Snapshot, Watcher
from jobtui.transport.base import Prompter

Listener = Callable[[Snapshot, list[Notice]], None]


class Feed:
    """It starts at once. Snapshots and login questions wait until a front end has attached."""

    def __init__(self, profile: Profile, connected: Cluster | None = None) -> None:
        self.cluster = Cluster(profile, self, connected.transport if connected else None)
        self.watcher = Watcher(Monitor(self.cluster))
        self.notifier = Notifier(profile)
        self.latest = Snapshot([])
        self._discovered: Cluster | None = None
        self._attached, self.is_drawn = threading.Event(), threading.Event()
        self._listener: Listener | None = None
        threading.Thread(target=self._run, name="feed", daemon=True).start()

    def attach(self, prompter: Prompter, listener: Listener) -> None:
        """`listener` is called from the feed's thread."""
        self._prompter, self._listener = prompter, listener
        self._attached.set()

    def _run(self) -> None:
        self.cluster.scheduler.preview = self._preview
        for snapshot in self.watcher.snapshots():
            if snapshot.asked:
                self.cluster.scheduler.preview = None
            self._publish(snapshot, self.notifier.news(snapshot.rows))

    def _preview(self, jobs: list[Job]) -> None:
        self.cluster.scheduler.preview = None
        self._publish(Snapshot(fold(jobs), time.time(), is_partial=True), [])
        self.is_drawn.wait(2)  # reading the rest would take the processor from the start-up

    def _publish(self, snapshot: Snapshot, notices: list[Notice]) -> None:
        self.latest = snapshot
        if listener := self._listener:
            listener(snapshot, notices)

    def discovered(self) -> Cluster:
        """The cluster with the partitions and GPUs that its profile does not list. It blocks the first time."""
        from jobtui.services.discovery import with_discovered

        self._discovered = self._discovered or with_discovered(self.cluster)
        return self._discovered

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
