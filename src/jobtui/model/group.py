"""Jobs that belong together: a jobtui run, or another tool's array, cluster or DAG."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from jobtui.model.job import ACTIVE, Job, State
from jobtui.model.run import HELPER, Run

_BY_URGENCY: tuple[State, ...] = ("running", "held", "pending", "failed", "unknown", "cancelled", "completed")
_BY_INTEREST: tuple[State, ...] = ("held", "running", "failed", "pending", "unknown", "completed", "cancelled")


class Task(NamedTuple):
    step: str
    position: int  # its row in the step's table of parameters
    number: int  # what the user knows it by; a rerun keeps it
    job: Job  # its latest attempt; without an id if it has not reached the queue

    @property
    def key(self) -> tuple[str, int]:
        return self.step, self.position


class Try(NamedTuple):
    """One go at a task. The attempts that its scheduler makes by itself are all within one try."""

    submission: Group
    task: Task  # as that submission has it


def tally(jobs: Sequence[Job], are_slots: bool) -> Counter[State]:
    counts = Counter(job.state for job in jobs)
    if not are_slots:
        for job in jobs:
            if job.waiting:
                counts[job.state] += job.count - 1
    return counts


def in_words(counts: Counter[State]) -> str:
    return ", ".join(f"{count:,} {state}" for state, count in counts.items() if count)


def overall(counts: Counter[State]) -> State:
    return next((state for state in _BY_URGENCY if counts[state]), "unknown")


class Group:
    """Never changed once made. A run's steps hold each task's latest try; anything else holds its jobs as listed."""

    def __init__(
        self,
        id: str,
        steps: dict[str, list[Job]],
        queued: list[Job],
        run: Run | None = None,
        folder: str = "",
        *,
        earlier_failures: int = 0,
        failed_helper: Job | None = None,
        build: Job | None = None,
        verdict: State | None = None,
        members: Sequence[Group] = (),
    ) -> None:
        self.id, self.steps, self.run, self.folder = id, steps, run, folder
        self.members: dict[str, Group] = {each.id: each for each in members}  # all its submissions, if it has several
        self.queued = queued  # what the queue lists as unfinished, with the helpers
        self.earlier_failures = earlier_failures  # of tasks, in a series' occurrences before the latest
        self.failed_helper = failed_helper  # one that could not do its own work, so that the run stopped short
        self.build = build  # of its software and images, while that is under way or if it failed
        self.name = run.name if run else self.lead.name
        self.submitted = run.created if run else self.lead.submitted
        self.step_counts = {step: tally(jobs, self.has_slots) for step, jobs in steps.items()}
        self.counts: Counter[State] = sum(self.step_counts.values(), Counter())
        state = verdict or overall(self.counts)  # a verdict overrules the tasks
        self.ended = None if state in ACTIVE else max((job.ended or 0 for job in self.jobs()), default=0) or None
        self.state = state if state in ACTIVE else self._after_the_tasks(state)
        self._awaits_outcome = bool(self.counts["unknown"]) and any(job.cause == "not-found" for job in self.jobs())

    def _after_the_tasks(self, state: State) -> State:
        if helper := next((job for job in self.queued if job.step == HELPER), None):
            return "held" if helper.state == "held" else "pending"
        if self.failed_helper or (self.earlier_failures and state != "unknown"):
            return "failed"
        return state

    @classmethod
    def of(cls, id: str, jobs: list[Job]) -> Group:
        return cls(id, {"": jobs}, [job for job in jobs if job.state in ACTIVE])

    @property
    def count(self) -> int:
        return self.counts.total()

    @property
    def is_done(self) -> bool:
        return not self.queued and self.state not in ACTIVE and not self._awaits_outcome

    @property
    def has_slots(self) -> bool:
        """Whether `steps` holds exactly one job for each task."""
        return bool(self.run and self.run.steps)

    @property
    def outcome(self) -> str:
        """Its state, but "partial" where some tasks completed and the rest were cancelled."""
        return "partial" if self.state == "cancelled" and self.counts["completed"] else self.state

    @property
    def lead(self) -> Job:
        return next(self.jobs(), None) or Job(self.id)

    def jobs(self) -> Iterator[Job]:
        return chain.from_iterable(self.steps.values())

    def tasks(self, only_step: str | None = None) -> Iterator[Task]:
        if not (self.run and self.run.steps):
            yield from self._listed_tasks()
            return
        for step in self.run.steps:
            if only_step not in (None, step.name):
                continue
            for position, job in enumerate(self.steps[step.name]):
                number = step.indices[position] if step.indices else position
                yield Task(step.name, position, number, job.task(position - job.offset))

    @property
    def submissions(self) -> list[Group]:
        """The first, and then whatever has joined it."""
        return list(self.members.values()) or [self]

    def submission_of(self, job: Job) -> Group:
        """The one whose folder and record go with this job."""
        return self.members.get(job.run) or self.members.get(self.id) or self

    def tries(self, task: Task) -> list[Try]:
        """The first comes first."""
        if not self.members or task.step not in self.steps:
            return [Try(self.submission_of(task.job), task)]
        found = ((member, member.task_numbered(task.step, task.number)) for member in self.members.values())
        return [Try(member, own) for member, own in found if own]

    def task_numbered(self, step: str, number: int) -> Task | None:
        position = self._positions.get(step, {}).get(number)
        if position is None:
            return None
        job = self.steps[step][position]
        return Task(step, position, number, job.task(position - job.offset))

    @cached_property
    def _positions(self) -> dict[str, dict[int, int]]:
        steps = self.run.steps if self.run else ()
        return {step.name: {number: at for at, number in enumerate(step.numbers)} for step in steps}

    def _listed_tasks(self) -> Iterator[Task]:
        jobs = [task for job in self.jobs() for task in job.each()]
        jobs.sort(key=lambda job: (len(job.group), job.group, job.index or 0))
        is_one_batch = len({job.group for job in jobs}) == 1
        for position, job in enumerate(jobs):
            yield Task("", position, (job.index or 0) if is_one_batch else position, job)

    def telling_task(self) -> Task | None:
        """The task to show for the whole group: a stuck one, else a running one, else a failed one."""
        state = next((state for state in _BY_INTEREST if self.counts[state]), None)
        if state is None:
            return None
        steps = [step for step, counts in self.step_counts.items() if counts[state]]
        step = steps[-1] if state == "completed" else steps[0]  # a finished workflow's result is in its last step
        return next(task for task in self.tasks(step) if task.job.state == state)


Entry = Job | Group  # one line of a list of jobs
