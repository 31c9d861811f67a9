"""The note on a failed task: the last line of its stderr."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from jobtui.model.group import Group, Task
from jobtui.model.text import last_line
from jobtui.services.status import logs
from jobtui.tui.jobs.notes import NoteSource
from jobtui_widgets.toned import Toned


class LastErrors(NoteSource):
    def of_tasks(self, group: Group, tasks: Sequence[Task]) -> Mapping[tuple[str, int], Toned]:
        failed = [task for task in tasks if task.job.state == "failed"]
        if not failed:
            return {}
        paths = [logs.log_path(self.cluster, task.job, group.folder, stderr=True) for task in failed]
        tails = logs.tails(self.cluster, paths, 2000)
        return {task.key: last_line(tail) for task, tail in zip(failed, tails, strict=False)}
