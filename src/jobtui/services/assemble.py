"""One view of a run from three witnesses: the queue, the run's journal, and what is missing from both."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import Any

from msgspec.structs import asdict, replace

from jobtui.model.group import Group
from jobtui.model.job import ACTIVE, FINAL, Job
from jobtui.model.run import HELPER, Run, StepRecord
from jobtui.store.runs import Journal

Key = tuple[str, int | None]
_PROGRESS = ("state", "native_state", "reason", "started", "ended", "exit_code", "signal", "hold_code", "hold_subcode")
GONE = "ended, outcome unknown"


def key_of(job: Job) -> Key:
    return job.group, job.index


def _latest(queued: Job, logged: Job | None, fresh: Collection[str]) -> Job:
    """The queue wins, unless the journal has seen the job start or end since."""
    if logged is None:
        return queued
    has_ended = queued.state == "running" and logged.state in FINAL and (logged.ended or 0) >= (queued.started or 0)
    known: dict[str, Any] = {
        "attempts": _most_attempts(queued, logged),
        "gpu_model": queued.gpu_model or logged.gpu_model,
    }
    if queued.state in ACTIVE and logged.state != "unknown" and (logged.id in fresh or has_ended):
        known |= {name: getattr(logged, name) for name in _PROGRESS} | {"node": logged.node or queued.node}
    return replace(queued, **known)


def filled(job: Job, other: Job) -> Job:
    """`job`, with whatever it lacks taken from another report of the same job."""
    lacking = {name: value for name, value in asdict(other).items() if getattr(job, name) in (None, "")}
    taken = {name: value for name, value in lacking.items() if name not in _PROGRESS[1:] or name == "started"}
    return replace(job, **taken | {"attempts": _most_attempts(job, other)})


def _most_attempts(*reports: Job) -> int | None:
    """The scheduler does not see the tries that a job's script makes itself."""
    return max(job.attempts or 0 for job in reports) or None


def assemble(
    journal: Journal, queue: list[Job], fresh: Collection[str], is_making_jobs: bool, lists_every_task: bool = False
) -> Group:
    """`queue` holds the run's jobs as last listed; `fresh` the ids that the journal has had news of since."""
    run = journal.run
    for job in queue:
        if job.step:
            journal.batches.setdefault(job.group, (job.step, job.offset))
    helpers = {group for group, (step, _) in journal.batches.items() if step == HELPER}
    queued = [replace(job, step=HELPER) if job.group in helpers else job for job in queue if job.state in ACTIVE]
    is_alive = bool(queued) or is_making_jobs
    reports = _reports(journal, queue, fresh, is_alive)
    if not run.steps:
        return _native(journal, reports, queued, helpers)
    steps = {step.name: [_unseen(step, journal, is_alive, lists_every_task)] * step.count for step in run.steps}
    age = {group: position for position, group in enumerate(journal.batches)}
    earlier: dict[tuple[str, int], Job] = {}  # for a task that was submitted again: a memory retry, or a repeat
    lapses = 0
    for job in sorted(reports, key=lambda job: age.get(job.group, -1)):
        step, offset = journal.batches.get(job.group, ("", 0))
        slots, job = steps.get(step, []), replace(job, offset=offset) if job.waiting else job
        for index in _indices(job):
            if (position := offset + index) >= len(slots):
                continue
            if (before := slots[position]).state in FINAL and before.id and before.group != job.group:
                earlier[step, position] = before
                lapses += before.state == "failed" and not (before.was_killed and _retries_memory(run, step))
            slots[position] = _after(earlier[step, position], job) if earlier and (step, position) in earlier else job
    is_series = "every" in run.spec.get("schedule", ()) and "cancelled" not in journal.marks
    return Group(run.id, steps, queued, run, journal.folder, lapses if is_series else 0)


def _native(journal: Journal, reports: list[Job], queued: list[Job], helpers: set[str]) -> Group:
    """A file that was submitted as it is. For a DAG, with its retries and scripts, DAGMan's verdict is the run's."""
    if any(job.waiting and job.state in FINAL for job in reports):  # then several reports may tell of one task
        reports = list({key_of(task): task for job in reports for task in job.each()}.values())
    own = [job for job in reports if job.group not in helpers]
    steering = [job for job in reports if job.group in helpers] or [Job(name, name, reason=GONE) for name in helpers]
    verdict = steering[0].state if steering and not queued else None
    if not own or verdict not in (None, "completed", *(job.state for job in own)):
        own += steering
    jobs = own or [Job(group, group, reason=GONE) for group in journal.batches]
    return Group(journal.run.id, {"": jobs}, queued, journal.run, journal.folder, verdict=verdict)


def _retries_memory(run: Run, step: str) -> bool:
    return any(each.retries_memory for each in run.steps if each.name == step)


def _after(before: Job, job: Job) -> Job:
    """`job`, counting the attempts of the one that it took over from."""
    attempts = sum(each.attempts or (each.started is not None) for each in (before, job))
    lost = sum(each.lost_seconds or 0 for each in (before, job)) + (before.elapsed(0) or 0)
    return replace(
        job, attempts=attempts or None, lost_seconds=lost, submitted=before.submitted or job.submitted,
        first_started=before.first_started or before.started or job.first_started,
    )  # fmt: skip


def _reports(journal: Journal, queue: list[Job], fresh: Collection[str], is_alive: bool) -> list[Job]:
    """Everything that is known of the run's jobs. Where two speak of one task, the later one holds."""
    logged = {key_of(job): job for job in journal.jobs.values() if not job.waiting}
    listed = {key_of(job) for job in queue}
    unlisted = [job for key, job in logged.items() if key not in listed]
    collapsed = [job for job in queue if job.waiting]
    started_since = [job for job in unlisted if job.id in fresh and job.state != "unknown"] if collapsed else []
    return [
        *(job for job in journal.jobs.values() if job.waiting),
        *(_unlisted(job, journal, job.id in fresh, is_alive) for job in unlisted),
        *collapsed,
        *(_latest(job, logged.get(key_of(job)), fresh) for job in queue if not job.waiting),
        *started_since,
    ]


def _indices(job: Job) -> Iterable[int]:
    return (index for span in job.waiting for index in range(*span)) if job.waiting else (job.index or 0,)


def _unlisted(job: Job, journal: Journal, is_fresh: bool, is_alive: bool) -> Job:
    """A job that the journal knows and the queue does not."""
    if job.state in FINAL or (job.state in ACTIVE and (is_fresh or (job.native_state and is_alive))):
        return job
    return (
        replace(job, state="cancelled") if "cancelled" in journal.marks else replace(job, state="unknown", reason=GONE)
    )


def _unseen(step: StepRecord, journal: Journal, is_alive: bool, lists_every_task: bool) -> Job:
    """Stands for each task that nobody has reported."""
    name = journal.run.name
    if "cancelled" in journal.marks and not is_alive:
        return Job("", name=name, state="cancelled")
    is_submitted = any(batch[0] == step.name for batch in journal.batches.values())
    if is_alive and not (is_submitted and lists_every_task):
        return Job("", name=name, state="pending", reason="Dependency" if step.after and not is_submitted else "")
    has_failure = any(job.state in ("failed", "cancelled") for job in journal.jobs.values())
    is_dag = next(iter(journal.batches.values()), ("",))[0] == HELPER  # then each task is submitted by itself
    if has_failure and (step.after or is_dag or not is_submitted):
        return Job("", name=name, state="cancelled", reason="DependencyNeverSatisfied")
    unsubmitted = "its submit has not finished" if "claimed" in journal.marks else "never reached the queue"
    return Job("", name=name, reason=GONE if journal.batches else unsubmitted)
