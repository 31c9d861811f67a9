"""One view of a run from its witnesses. It is pure, and everything that shows a run's state goes through it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from jobtui.model.group import Group
from jobtui.model.job import ACTIVE, FINAL, Job
from jobtui.model.packed import PackedTasks
from jobtui.model.remark import Remark
from jobtui.model.run import BUILD, HELPER, NOTICE, Run, StepRecord, packed_group
from jobtui.model.run_folder import CANCELLED, CLAIMED
from jobtui.model.spec import Resources
from jobtui.policy.blocked import with_blocked
from jobtui.policy.building import behind, build_of
from jobtui.policy.outcome import Situation, as_remarked, missing, outcome
from jobtui.policy.packed import packed_outcomes

TaskKey = tuple[str, int | None]
_STEP_FAILED = 1  # the exit code with which a helper only passes on that tasks have failed


class Witnesses(Struct, frozen=True):
    """Everything that is said of one run's jobs, and of no other job."""

    run: Run
    folder: str
    batches: Mapping[str, tuple[str, int]]  # group -> step and offset, oldest first
    queue: Sequence[Job] = ()
    records: Sequence[Job] = ()  # from the run's journal
    packed: Mapping[str, PackedTasks] = {}  # what its workers wrote, by packed group
    remarks: Mapping[str, Sequence[Remark]] = {}  # by job id
    history: Sequence[Job] = ()  # the scheduler's accounts of ended jobs
    marks: Collection[str] = ()
    news: Collection[str] = ()  # the ids that the journal has told of since the queue was asked
    is_making_jobs: bool = False
    lists_every_task: bool = False
    is_queue_whole: bool = True
    is_settled: bool = True  # see `Situation`


def key_of(job: Job) -> TaskKey:
    return job.group, job.index


def as_requested(job: Job, asked: Resources) -> Job:
    """With what the spec asked for, where the scheduler no longer says."""
    return replace(
        job,
        cpus=job.cpus or asked.cpus,
        memory=job.memory or (asked.memory and int(asked.memory)),
        time_limit=job.time_limit or (asked.time and int(asked.time)),
        gpus=job.gpus or asked.gpus.wanted or None,
    )


def assemble(witnesses: Witnesses) -> Group:
    reports_of_build = [job for job in witnesses.records if job.group == BUILD]
    witnesses = _without_notice(witnesses)
    if reports_of_build:
        witnesses = replace(witnesses, records=[job for job in witnesses.records if job.group != BUILD])
    helpers = {group for group, (step, _) in witnesses.batches.items() if step == HELPER}
    queued = [
        replace(job, step=HELPER) if job.group in helpers else job for job in witnesses.queue if job.state in ACTIVE
    ]
    situation = Situation(
        is_settled=witnesses.is_settled,
        is_queue_whole=witnesses.is_queue_whole,
        is_alive=bool(queued) or witnesses.is_making_jobs,
        was_cancelled=CANCELLED in witnesses.marks,
    )
    jobs = _outcomes(witnesses, situation)
    if remarks := witnesses.remarks:
        jobs = [as_remarked(job, remarks.get(job.id.removesuffix(job.suffix), ())) for job in jobs]
    own = [job for job in jobs if job.group not in helpers]
    steering = [job for job in jobs if job.group in helpers]
    if not witnesses.run.steps:
        unheard = [missing(Job(group, group), situation.is_settled) for group in helpers]
        return _native_run(witnesses, own, steering or unheard, queued)
    build = build_of(reports_of_build, steering, situation)
    return _composed_run(witnesses, own, steering, queued, situation, build)


def _without_notice(witnesses: Witnesses) -> Witnesses:
    """The job that tells of the run's end is no part of it: it keeps no run open, and a cancel spares it."""
    notices = {group for group, (step, _) in witnesses.batches.items() if step == NOTICE}
    if not notices:
        return witnesses
    return replace(
        witnesses,
        batches={group: batch for group, batch in witnesses.batches.items() if group not in notices},
        queue=[job for job in witnesses.queue if job.group not in notices],
        records=[job for job in witnesses.records if job.group not in notices],
        history=[job for job in witnesses.history if job.group not in notices],
    )


def _outcomes(witnesses: Witnesses, situation: Situation) -> list[Job]:
    """What became of each job. A row may stand for many tasks; where two speak of one task, the later one holds."""
    reports: dict[TaskKey, list[Job]] = defaultdict(list)
    ended_rows: list[Job] = []
    for job in (*witnesses.records, *witnesses.history):
        (ended_rows if job.waiting else reports[job.group, job.index]).append(job)
    listed_rows, listed = list[Job](), list[Job]()
    news = witnesses.news
    for job in witnesses.queue:
        if job.waiting:
            listed_rows.append(job)
        else:
            listed.append(outcome(job, reports.pop((job.group, job.index), ()), situation, job.id in news))
    unlisted = [outcome(None, each, situation, each[0].id in news) for each in reports.values()]
    started_since = [job for job in unlisted if job.id in news and job.state != "unknown"] if listed_rows else []
    # A task that was requeued and then cancelled as it waited may be accounted for in such a row alone.
    in_ended_rows = {key for row in ended_rows for key in _keys(row)}
    unlisted = [job for job in unlisted if job.state != "unknown" or key_of(job) not in in_ended_rows]
    return [*ended_rows, *unlisted, *listed_rows, *listed, *started_since]


def _indices(job: Job) -> Iterable[int]:
    return (index for span in job.waiting for index in range(*span)) if job.waiting else (job.index or 0,)


def _keys(row: Job) -> Iterable[TaskKey]:
    return ((row.group, index) for index in _indices(row))


def _native_run(witnesses: Witnesses, own: list[Job], steering: list[Job], queued: list[Job]) -> Group:
    """A file that was submitted as it is. For a DAG, with its retries and scripts, DAGMan's verdict is the run's."""
    if any(job.waiting and job.state in FINAL for job in own):  # then several reports may tell of one task
        own = list({key_of(task): task for job in own for task in job.each()}.values())
    verdict = steering[0].state if steering and not queued else None
    if not own or verdict not in (None, "completed", *(job.state for job in own)):
        own = own + steering
    jobs = own or [missing(Job(group, group), witnesses.is_settled) for group in witnesses.batches]
    return Group(witnesses.run.id, {"": jobs}, queued, witnesses.run, witnesses.folder, verdict=verdict)


def _composed_run(
    witnesses: Witnesses,
    own: list[Job],
    steering: list[Job],
    queued: list[Job],
    situation: Situation,
    build: Job | None,
) -> Group:
    run = witnesses.run
    has_failed_task = any(job.state in ("failed", "cancelled") for job in own)
    failed_helper = None if situation.was_cancelled else _failed_helper(steering, has_failed_task)
    failed_helper = build if build and build.state == "failed" else failed_helper
    has_failure = has_failed_task or failed_helper is not None
    steps = {
        step.name: [_unheard_of(step, witnesses, situation, has_failure)] * (step.workers or step.count)
        for step in run.steps
    }
    earlier_failures = _place_tasks(witnesses, own, steps)
    for step in run.steps:
        if step.workers:
            steps[step.name] = _unpacked(step, steps[step.name], own, queued, witnesses, situation)
        elif step.parts:
            steps[step.name] = [_with_part(job, step.parts) for job in steps[step.name]]
    if not situation.was_cancelled:
        _mark_blocked(witnesses, steps, queued)
    if build:
        steps = {name: [behind(build, job) for job in jobs] for name, jobs in steps.items()}
    if not run.is_series and failed_helper and all(job.state == "completed" for jobs in steps.values() for job in jobs):
        failed_helper = None  # it had nothing left to do
    return Group(
        run.id,
        steps,
        queued,
        run,
        witnesses.folder,
        earlier_failures=earlier_failures if run.is_series and not situation.was_cancelled else 0,
        failed_helper=failed_helper,
        build=build,
    )


def _mark_blocked(witnesses: Witnesses, steps: dict[str, list[Job]], queued: list[Job]) -> None:
    records = {step.name: step for step in witnesses.run.steps}
    # Where every task is listed from the start, a memory retry is a new job that a helper submits.
    awaits_helper = witnesses.lists_every_task and any(job.step == HELPER for job in queued)
    for step in witnesses.run.steps:
        if parent := records.get(step.after_each):
            may_retry = parent.retries_memory and awaits_helper
            steps[step.name] = with_blocked(step, steps[step.name], parent, steps[parent.name], may_retry=may_retry)


def _unpacked(
    step: StepRecord, slots: list[Job], jobs: list[Job], queued: list[Job], witnesses: Witnesses, situation: Situation
) -> list[Job]:
    """A step's tasks in place of its workers. New workers take the first slots of those before them."""
    workers = [job.task(position - job.offset) for position, job in enumerate(slots)]
    present = {worker.id for worker in workers}
    earlier = [job for job in jobs if witnesses.batches.get(job.group, ("",))[0] == step.name and not job.waiting]
    workers += [job for job in earlier if job.id not in present]
    group = packed_group(witnesses.run.id, step.name)
    workers = [replace(worker, run=witnesses.run.id) for worker in workers]
    written = witnesses.packed.get(group) or PackedTasks()
    awaits_helper = step.replaces_workers and any(job.step == HELPER for job in queued)
    return packed_outcomes(group, step.count, workers, written, situation, awaits_helper)


def _with_part(job: Job, parts: int) -> Job:
    """Each start is a part. A job that waits is about to begin the next."""
    waits = job.state in ("pending", "held")
    has_last_word = job.part and job.state in ("completed", "failed")  # Slurm may add a start that does nothing
    if job.restart is not None and job.native_state and not has_last_word:
        part = job.restart + 1
    else:
        part = (job.part or job.attempts or (job.started is not None)) + waits
    return replace(job, part=part or None, parts=parts) if job.id else job


def _failed_helper(helpers: list[Job], has_failed_task: bool) -> Job | None:
    for helper in helpers:
        only_passes_it_on = has_failed_task and helper.exit_code == _STEP_FAILED
        if helper.state == "failed" and not only_passes_it_on:
            return replace(helper, step=HELPER)
    return None


def _place_tasks(witnesses: Witnesses, jobs: list[Job], steps: dict[str, list[Job]]) -> int:
    """Put each job in its task's slot. Returns how many failures were followed by a new job that was no retry."""
    age = {group: position for position, group in enumerate(witnesses.batches)}
    retrying = {step.name for step in witnesses.run.steps if step.retries_memory}
    replaced: dict[tuple[str, int], Job] = {}  # of a task that was submitted again: a memory retry, or a repeat
    failures = 0
    for job in sorted(jobs, key=lambda job: age.get(job.group, -1)):
        step, offset = witnesses.batches.get(job.group, ("", 0))
        slots = steps.get(step, [])
        if job.waiting:
            job = replace(job, offset=offset)
        for index in _indices(job):
            position = offset + index
            if position >= len(slots):
                continue
            before = slots[position]
            if before.state in FINAL and before.id and before.group != job.group:
                replaced[step, position] = before
                if before.state == "failed" and not (before.was_killed and step in retrying):
                    failures += 1
            predecessor = replaced.get((step, position)) if replaced else None
            slots[position] = in_place_of(predecessor, job) if predecessor else job
    return failures


def in_place_of(before: Job, job: Job) -> Job:
    """`job`, counting the attempts of the one that it took over from."""
    attempts = sum(each.attempts or (each.started is not None) for each in (before, job))
    return replace(
        job,
        attempts=attempts or None,
        lost_seconds=(before.lost_seconds or 0) + (before.elapsed(0) or 0) + (job.lost_seconds or 0),
        submitted=before.submitted or job.submitted,
        first_started=before.first_started or before.started or job.first_started,
    )


def _unheard_of(step: StepRecord, witnesses: Witnesses, situation: Situation, has_failure: bool) -> Job:
    """Stands for each task of a step that nobody has reported."""
    task, batches = Job("", name=witnesses.run.name), list(witnesses.batches.values())
    is_submitted = any(name == step.name for name, _ in batches)
    if situation.is_alive and not (is_submitted and witnesses.lists_every_task):
        if step.after_each or (step.after and not is_submitted):
            return replace(task, state="pending", reason="Dependency", cause="dependency")
        return replace(task, state="pending")
    if batches and not situation.is_queue_whole:
        return missing(task, is_settled=False)
    if situation.was_cancelled and not situation.is_alive:
        return replace(task, state="cancelled")
    if not batches:
        is_claimed = CLAIMED in witnesses.marks
        return replace(task, reason="its submit has not finished" if is_claimed else "never reached the queue")
    is_dag = batches[0][0] == HELPER  # then each task is submitted by itself
    if has_failure and (step.after or is_dag or not is_submitted):
        return replace(task, state="cancelled", reason="DependencyNeverSatisfied", cause="dependency-failed")
    return missing(task, situation.is_settled)
