"""Gathering what a diagnosis needs, and turning its fix into scheduler commands."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from msgspec.structs import replace

from jobtui.formats.yamlfile import Document
from jobtui.model.cause import ONLY_ITS_TURN
from jobtui.model.errors import ClusterError, ConnectionLost, InputError, LoginFailed
from jobtui.model.group import Group, Task, in_words
from jobtui.model.job import Job, State
from jobtui.model.run import HELPER
from jobtui.model.run_folder import MOVED, MOVING, NOTICE_TROUBLE
from jobtui.model.spec import Checkpoint, Resources, Retry, Schedule, Spec
from jobtui.model.task_names import TaskNames
from jobtui.model.text import one_line
from jobtui.model.units import counted
from jobtui.policy.diagnose import Diagnosis, Evidence, diagnose, diagnose_build, diagnose_helper
from jobtui.services.cluster.connection import Cluster
from jobtui.services.control.actions import Order, whole_groups
from jobtui.services.status import logs
from jobtui.services.status.assemble import as_requested
from jobtui.services.status.log_ends import LOG_BYTES, LogEnd, LogEnds
from jobtui.services.status.named_tasks import names_of_tasks
from jobtui.store import move_mark

if TYPE_CHECKING:
    from jobtui.services.feed.poller import Feed

_BY_INTEREST: tuple[State, ...] = ("held", "failed", "pending", "running", "unknown", "cancelled", "completed")


def subject(group: Group, among: Sequence[Task] = ()) -> Task:
    """The task that most needs explaining: a cause comes before what it holds up."""

    def rank(task: Task) -> tuple[bool, int, bool]:
        job = task.job
        is_held_up = job.state == "pending" and (not job.id or job.cause in ("dependency", "throttle"))
        return is_held_up and bool(group.counts["running"]), _BY_INTEREST.index(job.state), is_held_up

    if group.failed_helper and not among:
        return Task(HELPER, 0, 0, group.failed_helper)
    helpers = [job for job in group.queued if job.step == HELPER]
    task = min(among or group.tasks(), key=rank, default=Task("", 0, 0, group.lead))
    has_not_begun = helpers and helpers[0].state == "pending" and not any(job.id for job in group.jobs())
    steers = helpers and (helpers[0].state == "held" or task.job.state == "completed" or has_not_begun)
    return Task(HELPER, 0, 0, helpers[0]) if steers else task


def _or_its_worker(group: Group, task: Task) -> Task:
    """A packed task that waits with all the workers waits for the same reason as they do."""
    if not task.job.worker or task.job.state not in ("pending", "held"):
        return task
    workers = (worker for job in group.queued for worker in job.each())
    return task._replace(job=next((worker for worker in workers if worker.id == task.job.worker), task.job))


def explain(
    cluster: Cluster,
    group: Group,
    task: Task | None = None,
    max_age: float | None = None,
    feed: Feed | None = None,
    log_ends: Sequence[LogEnd] | None = None,
) -> Diagnosis:
    """Without a task, of the whole group.

    A screen may accept dry runs of another `max_age` than the usual, and lend what its `feed` knows. A caller that
    gives the task's `log_ends` has also looked up its details.
    """
    is_of_group = task is None
    asked = task or subject(group)
    chosen = _or_its_worker(group, asked)
    if is_of_group and group.state == "completed" and chosen.job.state != "completed":
        return Diagnosis("It completed. DAGMan retried or passed over the jobs that failed.")
    if chosen.step == HELPER and _only_winds_up(group, chosen.job):
        return Diagnosis("Its tasks have completed.", (f"Only a helper, job {chosen.job.id}, is still in the queue.",))
    if moved := _moved(cluster, group, chosen.job):
        return moved
    whole, group = group, group.submission_of(chosen.job)
    if group.build and group.build.state != "held" and (chosen.step == HELPER or asked.job.is_behind_build):
        return _of_build(cluster, group, group.build, whole.id)
    retry = group.run.section(Retry, "retry", chosen.step) if group.run else Retry()
    job, evidence, notes = _investigate(cluster, group, chosen, retry, log_ends)
    if chosen.step == HELPER and job.state == "failed":
        return _of_failed_helper(group, job, evidence)
    diagnosis = diagnose(job, evidence)
    if _only_waits_its_turn(job, evidence, diagnosis) and cluster.scheduler.traits.is_cluster:
        from jobtui.services.explain.starts.sooner import with_outlook

        with noting_failure(notes):
            diagnosis = with_outlook(cluster, group, job, diagnosis, max_age, feed)
    diagnosis = _with_remedies_of_run(diagnosis, group, job, retry)
    if logs.was_lost_on_node(cluster, job) and not (evidence.stderr or evidence.stdout or job.owner):
        loss = "The log and files of that start were lost with its folder on the node."
        diagnosis = replace(diagnosis, advice=f"{diagnosis.advice} {loss}".strip())
    if is_of_group:
        diagnosis = _for_whole_group(diagnosis, whole, chosen, names_of_tasks(cluster, whole))
    notes += (
        _earlier_tries(whole, chosen)
        + _missed_deadline(group, job, chosen.step)
        + _run_notes(cluster, group, job, chosen.step)
    )
    return replace(diagnosis, details=(*diagnosis.details, *notes))


def _only_winds_up(group: Group, helper: Job) -> bool:
    """The helper of a series stands for its next occurrence."""
    has_all_done = (
        group.run and group.has_slots and not group.run.is_series and group.counts["completed"] == group.count
    )
    return bool(has_all_done) and helper.state in ("pending", "running")


def _of_build(cluster: Cluster, group: Group, build: Job, run: str) -> Diagnosis:
    [log] = logs.tails(cluster, [logs.log_path(cluster, build, group.folder, stderr=False)], LOG_BYTES)
    in_queue = next((job for job in reversed(group.queued) if job.step == HELPER and job.state != "running"), None)
    waits_for_node = in_queue and in_queue.cause not in ("start-time", "dependency") and build.state != "failed"
    of_its_job = diagnose(in_queue, Evidence()) if in_queue and waits_for_node else None
    return diagnose_build(build, log, of_its_job, run, group.id)


def _of_failed_helper(group: Group, job: Job, evidence: Evidence) -> Diagnosis:
    has_tasks_left = bool(group.counts["failed"] or group.counts["cancelled"])
    return replace(diagnose_helper(job, evidence), remedy="rerun" if has_tasks_left else "")


def _with_remedies_of_run(diagnosis: Diagnosis, group: Group, job: Job, retry: Retry) -> Diagnosis:
    """A diagnosis knows only the job, but what can be done also depends on its run."""
    if job.owner:
        whose = (
            f"This is {one_line(job.owner)}'s job, and the advice is for its owner, who can send you `jobtui report`."
        )
        return replace(diagnosis, remedy="", details=(whose, *diagnosis.details))
    if diagnosis.remedy == "rerun" and not group.has_slots:
        diagnosis = replace(diagnosis, remedy="")
    needs_more_memory = job.state != "pending" and "resources.memory" in diagnosis.fix
    if group.run and needs_more_memory and not retry.memory_multiplier:
        automatic = "To have this done for you, set retry.memory_multiplier."
        diagnosis = replace(diagnosis, advice=f"{diagnosis.advice} {automatic}")
    return diagnosis


def _for_whole_group(diagnosis: Diagnosis, group: Group, chosen: Task, names: TaskNames) -> Diagnosis:
    """The chosen task's diagnosis, with how the other tasks stand."""
    if group.outcome == "partial":
        diagnosis = replace(diagnosis, headline="Some of its tasks completed, and the rest were cancelled.")
    if group.count > 1 and chosen.step != HELPER:
        diagnosis = replace(diagnosis, details=(*_overview(group, names.in_words(chosen)), *diagnosis.details))
    return diagnosis


def _moved(cluster: Cluster, group: Group, job: Job) -> Diagnosis | None:
    name = {"held": MOVING, "cancelled": MOVED}.get(job.state)
    ids = list(dict.fromkeys([group.id, group.submission_of(job).id]))
    marks = move_mark.marks(cluster.runs, ids, name) if name and group.run else {}
    if not marks:
        return None
    id, mark = next(iter(marks.items()))
    if name == MOVED:
        return Diagnosis(f"It was moved to {mark.profile}, where it is {mark.run}.")
    headline = f"It is held for a move to {mark.profile}, which is under way or was cut off."
    return Diagnosis(headline, waiting_helps=False, advice=mark.advice(id))


def _only_waits_its_turn(job: Job, evidence: Evidence, diagnosis: Diagnosis) -> bool:
    is_queued = job.state == "pending" and bool(job.id) and not job.is_packed and job.step != HELPER
    is_barred = diagnosis.waiting_helps is False or diagnosis.remedy or evidence.analysis.not_before
    return is_queued and job.cause in ONLY_ITS_TURN and not is_barred


@contextmanager
def noting_failure(notes: list[str]) -> Iterator[None]:
    try:
        yield
    except (ConnectionLost, LoginFailed):
        raise
    except ClusterError as error:
        notes.append(one_line(f"The scheduler could not tell more: {error}"))


def _earlier_tries(run: Group, task: Task) -> list[str]:
    *earlier, latest = run.tries(task)
    if not earlier:
        return []
    job = earlier[-1].task.job
    before = f"failed ({job.failure})" if job.state == "failed" else f"was {job.state}"
    return [f"This is try {len(earlier) + 1}, submitted as {latest.submission.id}. The one before {before}."]


def _missed_deadline(group: Group, job: Job, step: str) -> list[str]:
    """Such a task is cancelled, and the scheduler does not say why."""
    if job.state != "cancelled" or not group.run:
        return []
    deadline = group.run.section(Schedule, "schedule", step).not_after
    if deadline and (job.started or job.ended or 0) > deadline.epoch():
        return [f"It had not started by {deadline}, which is its schedule.not_after."]
    return []


def _run_notes(cluster: Cluster, group: Group, job: Job, step: str) -> list[str]:
    notes = []
    if job.which_part:
        notes.append(f"This is {job.which_part}.")
    if job.unanswered_part and group.run:
        checkpoint = group.run.section(Checkpoint, "checkpoint", step)
        notes.append(
            f"In part {job.unanswered_part} nothing answered the signal {checkpoint.signal or 'USR1'} by saving and "
            "exiting, so a next part has only what the program saves by itself. Lightning answers only under `srun`."
        )
    if group.run and group.is_done and (group.run.has_notice_url or "notify" in group.run.spec):
        notes += cluster.runs.read(group.id, NOTICE_TROUBLE).decode(errors="replace").splitlines()
    if group.earlier_failures:
        failed = counted(group.earlier_failures, "task")
        notes.append(f"In earlier occurrences {failed} failed; `jobtui fetch {group.id}` brings every log.")
    return notes


def _investigate(
    cluster: Cluster, group: Group, task: Task, retry: Retry, log_ends: Sequence[LogEnd] | None
) -> tuple[Job, Evidence, list[str]]:
    """The job with its details, what else the cluster can tell of it, and notes on what it could not."""
    job, notes = task.job, list[str]()
    upload = group.run.code.uploads.get(task.step) if group.run and group.run.code else None
    evidence = Evidence(
        gpus=cluster.profile.gpus,
        memory_pattern=retry.memory_pattern,
        follows_gitignore=bool(upload and upload.gitignore),
    )
    with noting_failure(notes):
        if job.id and job.state == "pending" and job.cause not in ("brief-hold", "suspended") and not job.is_packed:
            evidence = replace(evidence, analysis=cluster.scheduler.analyze(job))
        elif job.id and job.state in ("failed", "unknown", "held"):
            is_looked_up = log_ends is not None
            if log_ends is None:
                job = logs.locatable(cluster, group, job)
                log_ends = LogEnds(cluster, job, group.folder).read()
            texts = {end.is_stderr: end.text for end in log_ends}
            evidence = replace(evidence, stderr=texts.get(True, ""), stdout=texts.get(False, ""))
            notes += [end.note for end in log_ends if end.trouble and (job.owner or not end.is_missing)]
            job = job if is_looked_up else logs.with_details(cluster, job)
    if job.is_packed and job.started is None and job.worker:  # then its worker's log tells why
        [worker_log] = logs.tails(cluster, [logs.log_path(cluster, Job(job.worker), group.folder, True)], LOG_BYTES)
        evidence = replace(evidence, stderr=worker_log)
    if group.run and job.state == "failed":
        job = as_requested(job, group.run.section(Resources, "resources", task.step))
    return job, evidence, notes


def _overview(group: Group, which: str) -> list[str]:
    lines = [f"This is {which}. In all: {in_words(group.counts)}."]
    ends = Counter(job.failure for job in group.jobs() if job.state == "failed")
    if len(ends) > 1:
        lines.append("The failures differ: " + ", ".join(f"{n:,} × {end}" for end, n in ends.most_common(6)))
    return lines


def _trouble(job: Job, needs_edit: bool) -> tuple[object, ...]:
    """Equal for jobs that the same remedy suits. A hold's message names the node, so its code stands for it."""
    cause = (job.hold_code, job.hold_subcode) if job.hold_code else job.reason
    is_in_line = job.state == "pending" and job.cause in ONLY_ITS_TURN  # the first in line has another reason
    request = (job.step, job.cpus, job.memory, job.gpus, job.time_limit) if needs_edit else ()
    return job.state, is_in_line or cause, job.schedd, request


def repair_order(cluster: Cluster, group: Group, task: Task | None, diagnosis: Diagnosis) -> Order:
    """Changes the task, or every queued job of the group that has the same trouble, and releases what is held."""
    if diagnosis.remedy not in ("edit", "release"):
        raise InputError("there is no change to the queued job that would help")
    job = _or_its_worker(group, task or subject(group)).job
    jobs = targets = [job]
    if task is None:
        example = next((each for each in group.queued if each.id == job.id), job)
        suited = None if diagnosis.suits is None else {(job.group, index) for index in diagnosis.suits}

        needs_edit = diagnosis.remedy == "edit"
        trouble = _trouble(example, needs_edit)

        def is_alike(each: Job) -> bool:
            return _trouble(each, needs_edit) == trouble and (suited is None or (each.group, each.index) in suited)

        jobs = list(filter(is_alike, group.queued)) or jobs
        mixed = {each.group for each in group.queued if not is_alike(each)}
        targets = whole_groups(j for j in jobs if j.group not in mixed) + [j for j in jobs if j.group in mixed]
    scheduler = cluster.scheduler
    changes = scheduler.native_spec(diagnosis.edits) if diagnosis.edits else Document({}).read(Spec, diagnosis.fix)
    commands = scheduler.edit_commands(targets, changes) if diagnosis.fix else []
    if job.state == "held":
        commands += scheduler.action_commands("release", targets)
    return Order("change" if diagnosis.fix else "release", sum(each.count for each in jobs), commands)
