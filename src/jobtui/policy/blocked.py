"""The tasks of an `after_each` step that will never run, known as soon as their own parents have ended.

The scheduler may hear of it only when the parent's whole step has ended.
"""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from jobtui.model.job import Job
from jobtui.model.run import StepRecord


def with_blocked(
    step: StepRecord, slots: Sequence[Job], parent: StepRecord, parents: Sequence[Job], *, may_retry: bool
) -> list[Job]:
    """A job for each of the step's tasks. `may_retry` says that a parent which lacked memory may yet run again."""
    blocking = {
        number
        for number, job in zip(_numbers(parent), parents, strict=True)
        if _blocks(job, parent.may_fail) and not (may_retry and job.was_killed)
    }
    return [
        _as_blocked(job.task(position - job.offset)) if number in blocking and _has_not_run(job) else job
        for position, (number, job) in enumerate(zip(_numbers(step), slots, strict=True))
    ]


def _numbers(step: StepRecord) -> Sequence[int]:
    return step.indices or range(step.count)


def _blocks(parent: Job, may_fail: bool) -> bool:
    if parent.state not in ("failed", "cancelled"):
        return False
    return not may_fail or parent.cause == "dependency-failed"


def _has_not_run(job: Job) -> bool:
    """A scheduler may give a start time to a job that it cancelled, but never a node."""
    return job.state in ("pending", "held", "unknown", "cancelled") and not (job.started and job.node)


def _as_blocked(job: Job) -> Job:
    return replace(job, state="cancelled", reason="DependencyNeverSatisfied", cause="dependency-failed")
