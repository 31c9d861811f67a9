"""The parameters and names of the runs that were looked at last. Screens read them here, so none is fetched twice."""

from __future__ import annotations

from typing import NamedTuple

from jobtui.model.group import Group
from jobtui.model.sheet import has_sheet
from jobtui.model.sweep import Tasks
from jobtui.model.task_names import TaskNames
from jobtui.services.cluster.connection import Cluster

RUNS_KEPT = 4


class Known(NamedTuple):
    tables: dict[str, Tasks]  # of each step that is a sweep
    names: TaskNames


class Parameters:
    """Any thread may call it."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._known: dict[tuple[str, ...], Known] = {}

    def read(self, group: Group) -> Known:
        """It may block."""
        version = (group.id, *group.members)
        if not (known := self._known.get(version)):
            tables = {step: table for step, table in self._cluster.runs.tasks(group).items() if table.names}
            known = Known(tables, TaskNames(group, tables))
            self._known = dict([*self._known.items(), (version, known)][-RUNS_KEPT:])
        return known

    def names(self, group: Group) -> TaskNames:
        """It may block, but only for a run that has a sheet."""
        return self.read(group).names if has_sheet(group.run) else TaskNames(group)
