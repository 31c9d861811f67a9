"""Jobs that belong together: a jobtui run, or another tool's array, cluster or DAG."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jobtui.model.job import ACTIVE, Job, State
from jobtui.model.run import HELPER, Run

_BY_URGENCY: tuple[State, ...] = ("running", "held", "pending", "failed", "unknown", "cancelled", "completed")


class Task(NamedTuple):
    step: str
    position: int  # its row in the step's table of parameters
    number: int  # what the user knows it by; a rerun keeps it
    job: Job  # its latest attempt; without an id if it has not reached the queue


def tally(jobs: Sequence[Job], are_slots: bool) -> Counter[State]:
    counts = Counter(job.state for job in jobs)
    for job in () if are_slots else jobs:
        if job.waiting:
            counts[job.state] += job.count - 1
    return counts


def in_words(counts: Counter[State]) -> str:
    return ", ".join(f"{count:,} {state}" for state, count in counts.items() if count)


def overall(counts: Counter[State]) -> State:
    return next((state for state in _BY_URGENCY if counts[state]), "unknown")


class Group:
    """Never changed once made. A run's steps hold one job for each task; anything else holds its jobs as listed."""

    __slots__ = (
        "counts",
        "ended",
        "folder",
        "id",
        "lapses",
        "name",
        "queued",
        "run",
        "state",
        "step_counts",
        "steps",
        "submitted",
    )

    def __init__(
        self, id: str, steps: dict[str, list[Job]], queued: list[Job], run: Run | None = None, folder: str = "",
        lapses: int = 0, verdict: State | None = None,
    ) -> None:  # fmt: skip
        """`queued` is what the queue lists as unfinished, with the jobs that only steer the others.

        `lapses` counts the tasks that failed in a series' earlier occurrences. `verdict` overrules the tasks.
        """
        self.id, self.steps, self.queued, self.run, self.folder, self.lapses = id, steps, queued, run, folder, lapses
        self.name = run.name if run else self.lead.name
        self.submitted = run.created if run else self.lead.submitted
        self.step_counts = {step: tally(jobs, bool(run and run.steps)) for step, jobs in steps.items()}
        self.counts: Counter[State] = sum(self.step_counts.values(), Counter())
        self.state = verdict or overall(self.counts)
        if lapses and self.state in ("completed", "cancelled"):
            self.state = "failed"
        ends = () if self.state in ACTIVE else (job.ended for jobs in steps.values() for job in jobs)
        self.ended = max(filter(None, ends), default=None)
        if self.state not in ACTIVE and (helper := next((job for job in queued if job.step == HELPER), None)):
            self.state = "held" if helper.state == "held" else "pending"

    @classmethod
    def of(cls, id: str, jobs: list[Job]) -> Group:
        return cls(id, {"": jobs}, [job for job in jobs if job.state in ACTIVE])

    @property
    def count(self) -> int:
        return self.counts.total()

    @property
    def is_done(self) -> bool:
        return not self.queued and self.state not in ACTIVE

    @property
    def lead(self) -> Job:
        return next((jobs[0] for jobs in self.steps.values() if jobs), Job(self.id))

    def tasks(self, only_step: str | None = None) -> Iterator[Task]:
        if not (self.run and self.run.steps):
            jobs = (task for jobs in self.steps.values() for job in jobs for task in job.each())
            is_one_batch = len({job.group for jobs in self.steps.values() for job in jobs}) == 1
            for position, job in enumerate(sorted(jobs, key=lambda job: (len(job.group), job.group, job.index or 0))):
                yield Task("", position, (job.index or 0) if is_one_batch else position, job)
            return
        for step in self.run.steps:
            for position, job in enumerate(self.steps[step.name] if only_step in (None, step.name) else ()):
                number = step.indices[position] if step.indices else position
                yield Task(step.name, position, number, job.task(position - job.offset))

    def telling_task(self) -> Task | None:
        """The task to show for the whole group: a stuck one, else a running one, else a failed one."""
        for state in ("held", "running", "failed", "pending", "unknown", "completed", "cancelled"):
            if self.counts[state]:
                steps = [step for step, counts in self.step_counts.items() if counts[state]]
                return next(task for task in self.tasks(steps[-(state == "completed")]) if task.job.state == state)
        return None
