"""Staying with a run, a job or a task until it ends."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator, Sequence

from jobtui.model.errors import ClusterError
from jobtui.model.group import Group, Task
from jobtui.model.job import ACTIVE
from jobtui.model.run import HELPER
from jobtui.services.status.finding import find, now_in
from jobtui.services.status.logs import LogReader, build_behind, locatable
from jobtui.services.status.monitor import Monitor
from jobtui.services.status.polling import Watcher
from jobtui.services.status.selection import Selection

PATIENCE = 600  # seconds that the cluster may fail to answer
STUCK_FOR = 2  # seconds between two polls that both show it, since a hold may be the scheduler's way to a retry


def until_done(monitor: Monitor, id: str, found: Selection, timeout: float | None = None) -> Iterator[Selection]:
    """What `id` names each time it changes, until it has ended or can only go on with the user's help."""
    yield found
    if found.is_done:
        return
    watcher, stuck_since = Watcher(monitor), None
    timer = threading.Timer(threading.TIMEOUT_MAX if timeout is None else timeout, watcher.stop)
    timer.daemon = True
    timer.start()
    try:
        for asked, now in _changes(watcher, id, found, every_tick=False):
            yield now
            stuck_since = (stuck_since or asked) if _is_stuck(now) else None
            if now.is_done or (stuck_since and asked > stuck_since + STUCK_FOR):
                return
    finally:
        timer.cancel()
    raise TimeoutError(f"{id} has not ended after {timeout:g} s; it goes on")


def _changes(watcher: Watcher, id: str, found: Selection, every_tick: bool) -> Iterator[tuple[float, Selection]]:
    """Each with the time at which the queue last answered."""
    monitor, answered, asked = watcher.monitor, time.monotonic(), 0.0
    watcher.hurry()
    for snapshot in watcher.snapshots(every_tick):
        if snapshot.error:
            if watcher.is_locked_out or time.monotonic() - answered > PATIENCE:
                raise ClusterError(snapshot.error)
            continue
        if found.group.id in monitor.runs:
            found = now_in(monitor, found)
        elif snapshot.asked != asked:  # another tool's job, which only the scheduler tells of
            found = find(monitor, id, monitor.listing)
        answered, asked = time.monotonic(), snapshot.asked
        yield asked, found


def _is_stuck(found: Selection) -> bool:
    queued = [task.job for task in found.part if task.job.state in ACTIVE] if found.part else found.group.queued
    own = [job for job in queued if job.step != HELPER and job.cause not in ("dependency", "dependency-failed")]
    return bool(own) and all(job.is_stuck and not job.is_doomed for job in own)


class LogStream:
    """A task's stdout or stderr, across its attempts."""

    def __init__(self, monitor: Monitor, group: Group, task: Task, stderr: bool, from_start: bool = True) -> None:
        self.monitor, self.group, self.task, self.stderr = monitor, group, task, stderr
        self.exists = False
        self._from_start = from_start
        self._reader: LogReader | None = None

    @property
    def path(self) -> str:
        return self._reader.path if self._reader else ""

    def read(self) -> Iterator[str]:
        """All that is new, in pieces of a bounded size."""
        cluster, job = self.monitor.cluster, self.task.job
        if not self._reader or self._reader.job.id != job.id or not self.exists:
            located = locatable(cluster, self.group, job)
            self._reader = LogReader(cluster, located, self.group.folder, self.stderr, self._from_start)
        self._reader.job = job
        yield from self._pieces(self._reader)

    def _pieces(self, reader: LogReader) -> Iterator[str]:
        while True:
            chunk = reader.read()
            self.exists |= chunk.exists
            if chunk.text:
                yield chunk.text
            if reader.offset >= reader.size:
                return


class BuildStream(LogStream):
    """The log of the build that a task waits for. It is none of the task's output, so it counts as stderr."""

    def __init__(self, monitor: Monitor, group: Group, task: Task) -> None:
        super().__init__(monitor, group, task, stderr=True)

    def read(self) -> Iterator[str]:
        job = self.task.job
        if self._reader and not (job.is_behind_build or self._reader.job.state == "running"):
            return
        self._reader = self._reader or LogReader(
            self.monitor.cluster, build_behind(job), self.group.folder, False, True
        )
        self._reader.job = build_behind(job)
        yield from self._pieces(self._reader)


def follow_logs(streams: Sequence[LogStream], waits_for_user: bool = True) -> Iterator[tuple[LogStream, str]]:
    """The streams of one task, looked at about once a second until it has ended or, if so asked, is stuck."""
    first = streams[0]
    submission, task = first.group.tries(first.task)[-1]
    found = Selection(submission, (task,), is_one_submission=True)
    changes = _changes(Watcher(first.monitor), first.task.job.id, found, every_tick=True)
    while True:
        for stream in streams:
            stream.task = next(iter(found.tasks()))
            yield from ((stream, text) for text in stream.read())
        if not found.is_under_way or (_is_stuck(found) and not waits_for_user):
            return
        _, found = next(changes)
