"""Which submission's folder a fetch takes each task's files from: that of its latest try."""

from __future__ import annotations

from typing import NamedTuple

from jobtui.model.group import Group, Task
from jobtui.model.run import Run
from jobtui.model.run_folder import LOGS, OUTPUTS
from jobtui.services.status.joining import by_folder


class Folders(NamedTuple):
    created: dict[str, int]  # by id, the first one first
    holders: dict[str, str]  # for the folder of a task's outputs, or an earlier try's log: the id of its latest try


def folders_of(run: Group) -> Folders:
    """A task whose only try is in the first folder is not among the holders."""
    if not run.run:
        return Folders({}, {})
    created = {each.id: each.submitted or 0 for each in by_folder(run)}
    holders = {}
    for task in run.tasks() if run.members else ():
        if (holder := task.job.run) in created and holder != run.id:
            holders[outputs_of(run.run, task)] = holder
            earlier = (each.task.job for each in run.tries(task)[:-1] if each.task.job.id)
            names = (job.id.removesuffix(job.suffix) for job in earlier)
            holders |= {f"{LOGS}/{name}.{ending}": holder for name in names for ending in ("out", "err")}
    return Folders(created, holders)


def outputs_of(run: Run, task: Task) -> str:
    levels = [task.step] * run.is_workflow + [str(task.number)] * run.step(task.step).is_sweep
    return "/".join([OUTPUTS, *levels])
