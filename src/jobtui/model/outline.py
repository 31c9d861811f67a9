"""What a list shows of a group, without its thousands of tasks."""

from __future__ import annotations

from collections import Counter

from msgspec import Struct

from jobtui.model.group import Group
from jobtui.model.job import Job, State
from jobtui.model.run import Run

_MOST_FAMILIES = 2  # enough to show that there is more than one


class Sketch(Struct, frozen=True, omit_defaults=True):
    """An outline as it is stored."""

    id: str
    state: State
    step_counts: dict[str, dict[State, int]]
    samples: dict[str, list[Job]]  # by step: the first of each state and array, the first to start, the last to end
    run: Run | None = None
    journal_size: int | None = None  # of a run that has ended: it is true for as long as its files have this size
    is_unread: bool = False


class Outline(Group):
    """Its state, counts and times are the group's, but its jobs are only samples. `Feed.whole` gives the rest."""

    def __init__(self, sketch: Sketch, folder: str = "") -> None:
        super().__init__(sketch.id, sketch.samples, [], sketch.run, folder, verdict=sketch.state)
        self.sketch = sketch
        self.step_counts = {step: Counter(counts) for step, counts in sketch.step_counts.items()}
        self.counts = sum(self.step_counts.values(), Counter())

    @property
    def has_slots(self) -> bool:
        return False


def sketch_of(group: Group, journal_size: int | None = None) -> Sketch:
    if isinstance(group, Outline):
        return group.sketch
    counts = {step: dict(counts) for step, counts in group.step_counts.items()}
    samples = {step: _samples(jobs) for step, jobs in group.steps.items()}
    return Sketch(group.id, group.state, counts, samples, group.run, journal_size)


def unread_sketch(run: Run) -> Sketch:
    counts: dict[str, dict[State, int]] = {step.name: {"unknown": step.count} for step in run.steps}
    samples = {"": [Job("", name=run.name, reason="being read")]}
    return Sketch(run.id, "unknown", counts or {"": {"unknown": 1}}, samples, run, is_unread=True)


def _samples(jobs: list[Job]) -> list[Job]:
    if not jobs:
        return []
    of_state = {job.state: job for job in reversed(jobs)}
    of_family = {job.dag or job.group: job for job in reversed(jobs) if job.id}
    first = min(jobs, key=lambda job: job.started or float("inf"))
    last = max(jobs, key=lambda job: job.ended or 0)
    return list(dict.fromkeys([jobs[0], *of_state.values(), *list(of_family.values())[-_MOST_FAMILIES:], first, last]))
