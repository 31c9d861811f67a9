"""What an id names: a whole run, array or job, or some of its tasks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from jobtui.model.errors import InputError
from jobtui.model.group import Entry, Group, Task, overall
from jobtui.model.job import ACTIVE, State
from jobtui.model.run_id import is_run_id


class Selection(NamedTuple):
    group: Group
    part: tuple[Task, ...] = ()  # where the id named only some of its tasks
    workers_of: str = ""  # the run, where the id named its workers and not its tasks

    @property
    def id(self) -> str:
        """The one that finds its whole group again."""
        group = self.group
        return group.id if is_run_id(group.id) else group.id + group.lead.suffix

    @property
    def task(self) -> Task | None:
        return self.part[0] if len(self.part) == 1 else None

    @property
    def counts(self) -> Counter[State]:
        return Counter(task.job.state for task in self.part) if self.part else self.group.counts

    @property
    def state(self) -> State:
        return overall(self.counts) if self.part else self.group.state

    @property
    def is_under_way(self) -> bool:
        return self.state in ACTIVE or (not self.part and bool(self.group.queued))

    @property
    def is_done(self) -> bool:
        """It has ended, and no word of its outcome is still to come."""
        if not self.part:
            return self.group.is_done
        return not self.is_under_way and all(task.job.cause != "not-found" for task in self.part)

    def tasks(self) -> Iterable[Task]:
        return self.part or self.group.tasks()

    def entries(self) -> list[Entry]:
        """What an action on it is aimed at."""
        if run := self.workers_of:
            raise InputError(f"that is a worker of {run}; name the run, or a task as `jobtui tasks {run}` lists it")
        return [task.job for task in self.part] if self.part else [self.group]

    def within(self, group: Group) -> Selection:
        """The same tasks, as a newer view of their run has them."""
        keys = {task.key for task in self.part}
        return Selection(group, tuple(task for task in group.tasks() if task.key in keys) if keys else ())

    def chosen_task(self, number: int | None, step: str | None) -> Task | None:
        """The task that the id, or a number and a step, name; None if they name the whole."""
        if number is None and step is None:
            return self.task
        if isinstance(number, str):
            raise InputError(f"a task is named by its number, not by the text {number!r}")
        tasks = [task for task in self.tasks() if number in (None, task.number) and step in (None, task.step)]
        if not tasks:
            where = f" in a step named {step}" if step else ""
            raise InputError(f"{self.group.id} has no task {number or 0}{where}")
        sweeps = [task for task in tasks if len(self.group.steps[task.step]) > 1]
        return (sweeps or tasks)[0]

    def one_task(self, number: int | None, step: str | None) -> Task:
        """The chosen task, else the first."""
        return self.chosen_task(number, step) or next(iter(self.tasks()))
