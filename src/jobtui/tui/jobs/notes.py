"""Short notes on the rows in view, read from the runs' files in the background."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, TypeVar

from textual.widget import Widget

from jobtui.model.errors import JobtuiError
from jobtui.model.group import Group, Task
from jobtui.services.cluster.connection import Cluster
from jobtui.services.feed.poller import Feed
from jobtui.tui.common.background import in_thread
from jobtui_widgets.toned import Toned, joined

PERIOD = 10  # seconds between readings for a row that is running
RowKey = TypeVar("RowKey", bound=Hashable)


class NoteSource:
    """It lasts as long as its cluster is open, and is called in a thread, one call at a time.

    A call should cost one remote command at most, and must not ask the scheduler. A row left out has no note.
    """

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster

    def of_runs(self, groups: Sequence[Group]) -> Mapping[str, Toned]:
        """By the group's id."""
        return {}

    def of_tasks(self, group: Group, tasks: Sequence[Task]) -> Mapping[tuple[str, int], Toned]:
        """By the task's key."""
        return {}


class _Reading(NamedTuple):
    progress: object
    at: float


class Notes:
    """Of one cluster. A row is read when it comes into view, when its state changes, and now and then as it runs."""

    def __init__(self, feed: Feed, new_sources: Callable[[Cluster], list[NoteSource]]) -> None:
        self.feed, self._new_sources = feed, new_sources
        self._notes: dict[tuple[str, Hashable], dict[int, Toned]] = {}  # by group id and row key, then by source
        self._readings: dict[tuple[str, Hashable], _Reading] = {}
        self._is_reading = False

    @cached_property
    def _sources(self) -> list[NoteSource]:
        return self._new_sources(self.feed.cluster)

    def of_run(self, id: str) -> Toned:
        return self._joined("", id)

    def of_task(self, group: Group, task: Task) -> Toned:
        return self._joined(group.id, task.key)

    def _joined(self, scope: str, key: Hashable) -> Toned:
        return joined(list(self._notes.get((scope, key), {}).values()), " · ")

    def read_runs(self, table: Widget, groups: Sequence[Group]) -> None:
        due = [group for group in groups if self._is_due("", group.id, group.counts, group.state == "running")]
        self._start(table, "", {group.id: group.counts for group in due}, lambda source: source.of_runs(due))

    def read_tasks(self, table: Widget, group: Group, tasks: Sequence[Task]) -> None:
        def progress(task: Task) -> object:
            return task.job.id, task.job.state

        due = [task for task in tasks if self._is_due(group.id, task.key, progress(task), task.job.state == "running")]
        self._start(table, group.id, {task.key: progress(task) for task in due}, lambda s: s.of_tasks(group, due))

    def _is_due(self, scope: str, key: Hashable, progress: object, is_running: bool) -> bool:
        last = self._readings.get((scope, key))
        if last is None or last.progress != progress:
            return True
        return is_running and time.monotonic() - last.at > PERIOD * self.feed.watcher.slowdown

    def _start(
        self,
        table: Widget,
        scope: str,
        rows: Mapping[RowKey, object],
        read: Callable[[NoteSource], Mapping[RowKey, Toned]],
    ) -> None:
        """`rows` has the progress of each row to read."""
        latest = self.feed.latest
        if not rows or self._is_reading or latest.error or not latest.asked:
            return  # reconnecting is left to the poll of the queue

        async def read_all() -> None:
            try:
                for place, source in enumerate(await in_thread(lambda: self._sources)):
                    with contextlib.suppress(JobtuiError):  # the old note stays, and the poll reports the trouble
                        notes = await in_thread(read, source)
                        for key in rows:
                            self._notes.setdefault((scope, key), {})[place] = notes.get(key, "")
                        table.refresh()
                self._readings |= {(scope, key): _Reading(rows[key], time.monotonic()) for key in rows}
            finally:
                self._is_reading = False

        self._is_reading = True
        table.app.run_worker(read_all(), group="notes")
