"""A run as it is at this moment, with all that has been derived from it."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from jobtui.model.errors import InputError
from jobtui.model.group import Group
from jobtui.model.job import ACTIVE, Job
from jobtui.model.lineage import first_run_of
from jobtui.model.run import Run
from jobtui.model.run_folder import CLAIMED, CLEANED
from jobtui.model.run_id import name_part
from jobtui.model.sweep import Tasks
from jobtui.model.task_names import TaskNames
from jobtui.model.units import counted
from jobtui.services.cluster.connection import Cluster
from jobtui.services.status.finding import find, in_whole_run
from jobtui.services.status.monitor import Monitor
from jobtui.services.status.selection import Selection
from jobtui.store import move_mark

Numbers = Mapping[str, Collection[int]]  # of tasks, by step
SUBMIT_PATIENCE = 30  # seconds to wait for another submit to the same run
LONGEST_SUBMIT = 3600  # seconds, after which one that has not finished has died


class NothingToDo(InputError):
    """No task is to be run, so nothing was submitted."""


def may_be_running(job: Job) -> bool:
    return job.state in ACTIVE or job.cause == "not-found"


def record_of(group: Group) -> Run:
    run = group.run
    if run and not (run.steps or run.native_file):
        raise InputError(f"the record of {group.id} is unreadable, so its tasks are not known")
    if not run or not run.steps:
        raise InputError(f"{group.id} was not composed in jobtui, so its tasks are not known; edit it as a new job")
    return run


class Seen(NamedTuple):
    """What a command has just found. If that is out of date by the time of the submit, it loses its turn."""

    monitor: Monitor
    found: Selection

    @classmethod
    def now(cls, cluster: Cluster, id: str) -> Seen:
        monitor = Monitor(cluster, recent_runs=0)
        return cls(monitor, find(monitor, id, exact=True))


class Family:
    """Making it asks the scheduler, unless the run has been `seen`."""

    def __init__(self, cluster: Cluster, id: str, seen: Seen | None = None) -> None:
        self.cluster = cluster
        deadline = time.monotonic() + SUBMIT_PATIENCE
        while submitting := self._read(seen or Seen.now(cluster, id)):
            if time.monotonic() > deadline:
                raise InputError(f"{submitting} is still being submitted to {self.run.id}; try again when it has been")
            time.sleep(0.5)
            seen = None

    def _read(self, seen: Seen) -> str:
        """Returns the id of a submit that is under way, whose tasks cannot be told yet."""
        self.monitor = monitor = seen.monitor
        self.named = seen.found
        self.found = in_whole_run(monitor, self.named)  # the tasks that the id names
        self.run, self.record = self.found.group, record_of(self.found.group)
        self.turns = monitor.tracked[self.run.id].journal.turns
        last = [self.turns[max(self.turns)].run] if self.turns else []  # it may be newer than the queue's answer
        alike = {job.run for job in monitor.listing.jobs if name_part(job.run) == name_part(self.run.id)}
        listed = {job.run for job in monitor.listing.jobs}.intersection(turn.run for turn in self.turns.values())
        if others := {*last, *alike, *listed} - monitor.tracked.keys():
            monitor.poll(listing=monitor.listing, also=list(others))
        now = time.time() + self.cluster.transport.login.clock_offset
        journals = (monitor.tracked[id].journal for id in last if id in monitor.tracked)
        is_new = (each for each in journals if CLAIMED in each.marks and now - each.run.created < LONGEST_SUBMIT)
        return next((journal.run.id for journal in is_new), "")

    @property
    def next_turn(self) -> int:
        return max(self.turns, default=0) + 1

    @cached_property
    def tables(self) -> dict[str, Tasks]:
        """By step, the parameters of each task's latest try."""
        return self.cluster.runs.tasks(self.run)

    @cached_property
    def gone(self) -> dict[str, set[int]]:
        """The tasks whose rows have left their sheets. They stay in the run, but nothing waits for them."""
        recorded = record_of(self.run.submissions[-1]).gone
        return {step: set(recorded.get(step, ())) for step in self.run.steps}

    @cached_property
    def names(self) -> TaskNames:
        return TaskNames(self.run, self.tables)

    def next_number(self, step: str) -> int:
        """Also past those of an extension that has not reached the queue, and may yet."""
        runs = (each.run for each in self.monitor.tracked.values() if self.run.id in (each.run.id, each.run.joins))
        taken = (max(each.numbers) for run in runs for each in run.steps if each.name == step)
        return max(*taken, *self.tables[step].indices) + 1

    def holders(self, step: str, numbers: Collection[int]) -> list[Group]:
        """The submissions that have the latest tries of these tasks, in their order."""
        tasks = filter(None, (self.run.task_numbered(step, number) for number in numbers))
        ids = {self.run.submission_of(task.job).id for task in tasks}
        return [each for each in self.run.submissions if each.id in ids]

    def refuse_if_cleaned(self) -> None:
        if any(CLEANED in self.monitor.tracked[each.id].journal.marks for each in self.run.submissions):
            advice = "submit its spec again, or edit it as a new job"
            raise InputError(f"{self.run.id} was cleaned, so its files are gone; {advice}")

    def refuse_if_moved(self, tasks: Numbers) -> None:
        """Only a run that had not begun can have been moved."""
        for group in self._related():
            is_first = group.id == self.run.id
            if not any(job.started for job in group.jobs()) and (is_first or _shared(group, tasks)):
                move_mark.refuse_more_tasks(self.cluster.runs, group.id)

    def refuse_copies(self, tasks: Numbers) -> None:
        """Two copies of a task would do its work twice."""
        for group in self._related():
            if group.id != self.run.id and (copies := sum(map(may_be_running, _shared(group, tasks)))):
                raise NothingToDo(
                    f"{group.id} is already running {counted(copies, 'task')} of these; wait for it or cancel it. "
                    "`jobtui rerun --again` starts a second copy"
                )

    def refuse_if_taken_since(self, turn: int, tasks: Numbers) -> None:
        """In a workflow, whatever took a turn has changed what the other steps need."""
        ids = [each.run for number, each in self.turns.items() if number >= turn]
        for journal in self.cluster.runs.open(ids):
            taken = sum(len(set(tasks.get(step.name, ())).intersection(step.numbers)) for step in journal.run.steps)
            if taken or self.record.is_workflow:
                what = "rerun" if journal.run.rerun_of else "extended"
                raise NothingToDo(
                    f"{self.run.id} has been {what} meanwhile, as {journal.run.id}, so nothing was submitted"
                )

    def _related(self) -> Iterator[Group]:
        """Runs of the same origin number their tasks alike."""
        origin = first_run_of(self.record) or self.run.id
        for group in self.monitor.runs.values():
            is_akin = group.run and group.has_slots and origin in (group.id, first_run_of(group.run))
            if is_akin or group in self.run.submissions:
                yield group


def _shared(group: Group, tasks: Numbers) -> list[Job]:
    return [task.job for task in group.tasks() if task.number in tasks.get(task.step, ())]
