"""The note on a running job whose log gives a URL on its node."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence

from jobtui.model.group import Group, Task
from jobtui.model.job import Job
from jobtui.services.cluster.connection import Cluster
from jobtui.services.inside.urls import served_by_each
from jobtui.tui.jobs.notes import NoteSource
from jobtui_widgets.toned import Toned

# A server says where it is when it starts, so the log of a job that is older than this is read only once.
YOUNG_JOB, YOUNG_TASK = 600, 60  # seconds


class UrlNotes(NoteSource):
    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self._settled: dict[tuple[str, int | None], Toned] = {}  # by a job's id and start

    def of_runs(self, groups: Sequence[Group]) -> Mapping[str, Toned]:
        lone = [group for group in groups if group.count == 1]
        notes = self._notes([(group, next(group.tasks()).job) for group in lone])
        return {group.id: note for group, note in zip(lone, notes, strict=True)}

    def of_tasks(self, group: Group, tasks: Sequence[Task]) -> Mapping[tuple[str, int], Toned]:
        notes = self._notes([(group, task.job) for task in tasks])
        return {task.key: note for task, note in zip(tasks, notes, strict=True)}

    def _notes(self, jobs: list[tuple[Group, Job]]) -> list[Toned]:
        unread = [(group, job) for group, job in jobs if job.state == "running" and _key(job) not in self._settled]
        for (group, job), served in zip(unread, served_by_each(self.cluster, unread), strict=True):
            if served:
                self._settled[_key(job)] = [(f"P opens port {served[0].port}", "busy")]
            elif time.time() - (job.started or 0) > (YOUNG_JOB if group.count == 1 else YOUNG_TASK):
                self._settled[_key(job)] = ""
        return [self._settled.get(_key(job), "") if job.state == "running" else "" for _, job in jobs]


def _key(job: Job) -> tuple[str, int | None]:
    return job.id, job.started
