"""Gathering what a diagnosis needs, and turning its fix into scheduler commands."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from jobtui.formats.yamlfile import Document
from jobtui.model.errors import ClusterError, ConnectionLost, InputError, LoginFailed
from jobtui.model.group import Group, Task, in_words
from jobtui.model.job import Job, State
from jobtui.model.run import HELPER
from jobtui.model.spec import Retry, Spec
from jobtui.model.text import one_line
from jobtui.model.units import counted
from jobtui.policy.diagnose import Diagnosis, Evidence, diagnose
from jobtui.services import logs
from jobtui.services.actions import Order, whole_groups
from jobtui.services.cluster import Cluster

LOG_BYTES = 16 * 1024
_BY_INTEREST: tuple[State, ...] = ("held", "failed", "pending", "running", "unknown", "cancelled", "completed")


def subject(group: Group, among: Sequence[Task] = ()) -> Task:
    """The task that most needs explaining: a cause comes before what it holds up."""

    def rank(task: Task) -> tuple[bool, int, bool]:
        job = task.job
        is_held_up = job.state == "pending" and (not job.id or job.reason in ("Dependency", "JobArrayTaskLimit"))
        return is_held_up and bool(group.counts["running"]), _BY_INTEREST.index(job.state), is_held_up

    helpers = [job for job in group.queued if job.step == HELPER]
    task = min(among or group.tasks(), key=rank, default=Task("", 0, 0, group.lead))
    steers = helpers and (helpers[0].state == "held" or task.job.state == "completed")
    return Task(HELPER, 0, 0, helpers[0]) if steers else task


def explain(cluster: Cluster, group: Group, task: Task | None = None) -> Diagnosis:
    """Without a task, of the whole group."""
    chosen = task or subject(group)
    job, evidence, notes = chosen.job, Evidence(gpus=cluster.profile.gpus), list[str]()
    retry = group.run.section(Retry, "retry", chosen.step) if group.run else Retry()
    try:
        if job.id and job.state == "pending" and job.native_state not in ("Held", "Suspended"):
            evidence = replace(evidence, analysis=cluster.scheduler.analyze(job))
        elif job.id and job.state in ("failed", "unknown", "held"):
            job = logs.locatable(cluster, group, job)
            paths = [logs.log_path(cluster, job, group.folder, stderr) for stderr in (True, False)]
            stderr, stdout = logs.tails(cluster, paths, LOG_BYTES)
            evidence = replace(evidence, stderr=stderr, stdout=stdout, memory_pattern=retry.memory_pattern)
            job = logs.with_details(cluster, job)
    except (ConnectionLost, LoginFailed):
        raise
    except ClusterError as error:
        notes.append(one_line(f"The scheduler could not tell more: {error}"))
    diagnosis = diagnose(job, evidence)
    if not task and group.state == "completed" != job.state:
        return Diagnosis("It completed. DAGMan retried or passed over the jobs that failed.")
    if diagnosis.remedy == "rerun" and not (group.run and group.run.steps):
        diagnosis = replace(diagnosis, remedy="")
    overview = _overview(group, chosen) if task is None and group.count > 1 and chosen.step != HELPER else []
    if group.lapses:
        notes.append(f"In earlier occurrences {counted(group.lapses, 'task')} failed; `jobtui fetch` brings every log.")
    if group.run and job.state != "pending" and "resources.memory" in diagnosis.fix and not retry.memory_multiplier:
        automatic = "To have this done for you, set Memory × under Retry (retry.memory_multiplier)."
        diagnosis = replace(diagnosis, advice=f"{diagnosis.advice} {automatic}")
    return replace(diagnosis, details=(*overview, *diagnosis.details, *notes))


def _overview(group: Group, task: Task) -> list[str]:
    which = f"task {task.number}"
    if len(group.steps) > 1:
        which = f"{which} of " * (len(group.steps.get(task.step, ())) > 1) + f"step {task.step}"
    lines = [f"This is {which}. In all: {in_words(group.counts)}."]
    ends = Counter(job.failure for jobs in group.steps.values() for job in jobs if job.state == "failed")
    if len(ends) > 1:
        lines.append("The failures differ: " + ", ".join(f"{n:,} × {end}" for end, n in ends.most_common(6)))
    return lines


def _plight(job: Job) -> tuple[object, ...]:
    """Equal for jobs that the same edit suits. A hold's message names the node, so its code stands for it."""
    cause = (job.hold_code, job.hold_subcode) if job.hold_code else job.reason
    return job.state, cause, job.step, job.schedd, job.cpus, job.memory, job.gpus, job.time_limit


def repair_order(cluster: Cluster, group: Group, task: Task | None, diagnosis: Diagnosis) -> Order:
    """Changes the task, or every queued job of the group that is in the same plight, and releases what is held."""
    if diagnosis.remedy not in ("edit", "release"):
        raise InputError("there is no change to the queued job that would help")
    job = (task or subject(group)).job
    jobs = targets = [job]
    if task is None:
        example = next((each for each in group.queued if each.id == job.id), job)
        suited = None if diagnosis.suits is None else {(job.group, index) for index in diagnosis.suits}

        def is_alike(each: Job) -> bool:
            return _plight(each) == _plight(example) and (suited is None or (each.group, each.index) in suited)

        jobs = list(filter(is_alike, group.queued)) or jobs
        mixed = {each.group for each in group.queued if not is_alike(each)}
        targets = whole_groups(j for j in jobs if j.group not in mixed) + [j for j in jobs if j.group in mixed]
    commands = cluster.scheduler.edit_commands(targets, Document({}).read(Spec, diagnosis.fix)) if diagnosis.fix else []
    if job.state == "held":
        commands += cluster.scheduler.action_commands("release", targets)
    return Order("change" if diagnosis.fix else "release", sum(each.count for each in jobs), commands)
