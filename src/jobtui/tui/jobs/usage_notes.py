"""The note on a running row whose samples show something amiss."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import islice

from jobtui.model.group import Group, Task
from jobtui.model.text import one_line
from jobtui.policy.verdict import Finding
from jobtui.services.cluster.connection import Cluster
from jobtui.services.status.named_tasks import names_of_tasks
from jobtui.services.status.usage import Report, UsageReader
from jobtui.tui.jobs.notes import NoteSource
from jobtui_widgets.toned import Toned

MOST_OF_A_RUN = 64  # running tasks that are looked at for the run's row


class UsageNotes(NoteSource):
    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self._reader = UsageReader(cluster)

    def of_runs(self, groups: Sequence[Group]) -> Mapping[str, Toned]:
        tasks = [
            (group, task)
            for group in groups
            if group.run and group.counts["running"]
            for task in islice((task for task in group.tasks() if task.job.state == "running"), MOST_OF_A_RUN)
        ]
        warned: dict[Group, list[tuple[Task, Finding]]] = defaultdict(list)
        for (group, task), report in zip(tasks, self._reader.from_files(tasks), strict=True):
            if warning := _warning(report):
                warned[group].append((task, warning))
        return {
            group.id: [(_for_run(group, warnings, self._reader.cluster), "warn")] for group, warnings in warned.items()
        }

    def of_tasks(self, group: Group, tasks: Sequence[Task]) -> Mapping[tuple[str, int], Toned]:
        reports = self._reader.from_files([(group, task) for task in tasks if task.job.state == "running"])
        return {report.task.key: [(warning.text, "warn")] for report in reports if (warning := _warning(report))}


def _warning(report: Report) -> Finding | None:
    """Without samples, the queue's own figure for memory is a peak, and may be long out of date."""
    return next((finding for finding in report.findings if finding.is_warning and report.samples), None)


def _for_run(group: Group, warnings: list[tuple[Task, Finding]], cluster: Cluster) -> str:
    """Memory comes first, since it is about to end a task."""
    task, first = min(warnings, key=lambda each: each[1].kind != "memory")
    alike = sum(finding.kind == first.kind for _, finding in warnings)
    if group.count == 1:
        return first.text
    name = names_of_tasks(cluster, group).key(task.step, task.number) or f"task {task.number}"
    return f"{first.text} ({one_line(name)}{f' and {alike - 1} more' if alike > 1 else ''})"
