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
    is_one_submission: bool = False  # the id named it, so the tries that came before and after it are left out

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
        return self._replace(
            group=group, part=tuple(task for task in group.tasks() if task.key in keys) if keys else ()
        )
