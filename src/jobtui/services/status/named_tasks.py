"""Finding the tasks that a user names by their numbers or their keys."""

from __future__ import annotations

from jobtui.model.errors import InputError
from jobtui.model.group import Group, Task
from jobtui.model.task_names import TaskNames
from jobtui.services.cluster.connection import Cluster
from jobtui.services.status.parameters import Parameters
from jobtui.services.status.selection import Selection


def names_of_tasks(cluster: Cluster, group: Group) -> TaskNames:
    return cluster.shared(Parameters).names(group)


def named_tasks(cluster: Cluster, found: Selection, name: int | str | None, step: str | None) -> list[Task]:
    """All that a number or a key, and a step, name among those that were found. In a workflow, sweeps come first."""
    tasks = [task for task in found.tasks() if step in (None, task.step)]
    if isinstance(name, str) and not (name.isascii() and name.isdecimal()):
        meant = names_of_tasks(cluster, found.group).matching(name)
        tasks = [task for task in tasks if (task.step, task.number) in meant]
    elif name is not None:
        tasks = [task for task in tasks if task.number == int(name)]
        tasks = [task for task in tasks if len(found.group.steps[task.step]) > 1] or tasks
    if not tasks:
        where = f" in a step named {step}" if step else ""
        raise InputError(f"{found.group.id} has no task {name or 0}{where}")
    return tasks


def narrowed(cluster: Cluster, found: Selection, name: int | str | None, step: str | None) -> Selection:
    if name is None and step is None:
        return found
    return found._replace(part=tuple(named_tasks(cluster, found, name, step)))


def chosen_task(cluster: Cluster, found: Selection, name: int | str | None, step: str | None) -> Task | None:
    """The task that the id, or a name and a step, name; None if they name the whole."""
    return found.task if name is None and step is None else named_tasks(cluster, found, name, step)[0]


def one_task(cluster: Cluster, found: Selection, name: int | str | None, step: str | None) -> Task:
    """The chosen task, else the first."""
    return chosen_task(cluster, found, name, step) or next(iter(found.tasks()))
