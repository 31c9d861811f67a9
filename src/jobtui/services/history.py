"""Ended runs, jobtui's or not: the scheduler's accounts laid over our own records."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import date, timedelta
from fnmatch import fnmatchcase

from msgspec.structs import replace

from jobtui.model.errors import ClusterError, ConnectionLost, InputError, LoginFailed
from jobtui.model.group import Group
from jobtui.model.job import ACTIVE, FINAL, Job
from jobtui.model.measures import ended_at, known
from jobtui.model.run import Run
from jobtui.model.spec import Resources
from jobtui.model.units import Duration, Moment
from jobtui.policy.insights import Insights
from jobtui.services.assemble import assemble, filled, key_of
from jobtui.services.cluster import Cluster
from jobtui.store.runs import Journal

__all__ = ["Insights", "insights", "load", "load_runs", "time_of"]

DAY = 86400
DEFAULT_DAYS = 30
MAX_JOBS, MAX_RECORDS = 20_000, 2000
INSIGHT_JOBS, INSIGHT_RECORDS = 5000, 200
LONGEST_RUN_DAYS = 30  # a record is dated by its submission, a run in history by its end

Warn = Callable[[str], object]


def time_of(text: str, is_end: bool = False) -> int:
    """A date, or a length of time before now. A bare date as an end takes in that whole day."""
    typed = text.strip().lower()
    if typed in ("today", "yesterday"):
        typed = str(date.today() - timedelta(typed == "yesterday"))
    try:
        if not re.match(r"\d{4}[-/.]", typed):
            return max(0, int(time.time()) - Duration.parse(typed.removesuffix("ago")))
        return max(0, Moment.parse(f"{typed} 23:59:59" if is_end and not re.search("[ t]", typed) else typed).epoch())
    except ValueError:
        raise InputError(f"{text!r} is neither a date with the year first (2027-01-31) nor an age (7d)") from None


def load(
    cluster: Cluster,
    since: int | None = None,
    until: int | None = None,
    name: str = "",
    states: Collection[str] = (),
    labels: Mapping[str, str] = {},
    warn: Warn = lambda message: None,
) -> list[Group]:
    """Runs that ended in this time, the last first. `name` is part of a name, a pattern with * and ?, or an id."""
    now = int(time.time())
    until = now + DAY if until is None else until  # the cluster's clock may be ahead
    since = min(now, until) - DEFAULT_DAYS * DAY if since is None else since
    pattern = name.lower() if set(name) & set("*?") else f"*{name.lower().replace('[', '[[]')}*"
    return [
        group
        for group in _everything(cluster, since, until, MAX_JOBS, MAX_RECORDS, warn)
        if group.is_done
        and since <= ended_at(group) <= until
        and (fnmatchcase(group.name.lower(), pattern) or group.id == name)
        and (not states or group.state in states)
        and labels.items() <= (group.run.labels if group.run else {}).items()
    ]


def insights(cluster: Cluster) -> Insights:
    """Runs under way count too: one may be held just now for want of memory."""
    now = int(time.time())
    since = now - DEFAULT_DAYS * DAY
    return Insights(_everything(cluster, since, now + DAY, INSIGHT_JOBS, INSIGHT_RECORDS, lambda message: None))


def load_runs(cluster: Cluster, ids: Sequence[str], warn: Warn = lambda message: None) -> list[Group]:
    """These runs, ended or not."""
    journals = cluster.runs.open(ids)
    now = int(time.time())
    since = min((journal.run.created for journal in journals), default=now) - 3600
    until = min(now, max((journal.run.created for journal in journals), default=now) + LONGEST_RUN_DAYS * DAY) + DAY
    return _runs(cluster, journals, _reports(cluster, since, until, MAX_JOBS + len(ids), warn))[0]


def _everything(cluster: Cluster, since: int, until: int, max_jobs: int, max_records: int, warn: Warn) -> list[Group]:
    ids = cluster.runs.recent(max_records, max(0, int(time.time() - since) // DAY) + LONGEST_RUN_DAYS)
    if len(ids) >= max_records:
        warn(f"only the records of the last {max_records:,} runs were read")
    runs, others = _runs(cluster, cluster.runs.open(ids), _reports(cluster, since, until, max_jobs, warn))
    members: dict[str, list[Job]] = {}
    steering = {job.dag for job in others if job.dag}
    for job in (job for job in others if job.state != "completed" or job.group not in steering):
        members.setdefault(job.family, []).append(job)
    foreign = [Group.of(id, jobs) for id, jobs in members.items()]
    return sorted(runs + foreign, key=lambda group: (ended_at(group), group.submitted or 0), reverse=True)


def _reports(cluster: Cluster, since: int, until: int, limit: int, warn: Warn) -> list[Job]:
    """The queue, and the accounts of what has ended. Without accounts, the records still tell much."""
    jobs = {job.id: job for job in cluster.scheduler.queue(fresh=True).jobs}
    try:
        ended, warnings = cluster.scheduler.history(max(since, 1), until, limit)
    except (ConnectionLost, LoginFailed):
        raise
    except ClusterError as error:
        ended, warnings = [], (f"the scheduler's history is unavailable: {str(error).splitlines()[0]}",)
    for warning in warnings:
        warn(warning)
    if len(ended) >= limit:
        warn(f"only the scheduler's last {len(ended):,} jobs were read; an earlier end date shows older ones")
    accounted = {job.group for job in ended}
    # The queue and the accounts may cut an array's cancelled tasks into different ranges.
    jobs = {id: job for id, job in jobs.items() if not (job.waiting and job.state in FINAL and job.group in accounted)}
    for job in ended:
        listed = jobs.get(job.id)
        if listed and listed.state in ACTIVE:  # it was requeued
            jobs[job.id] = replace(
                listed, submitted=job.submitted, first_started=job.first_started, preemptions=job.preemptions
            )
        elif job.state in FINAL:
            jobs[job.id] = filled(job, listed) if listed else job
    return list(jobs.values())


def _runs(cluster: Cluster, journals: list[Journal], reports: list[Job]) -> tuple[list[Group], list[Job]]:
    """The runs, and the reports that belong to none of them."""
    cluster.runs.follow(journals)
    by_id = {journal.run.id: journal for journal in journals}
    # The scheduler's ids start again when it is reinstalled, so a group belongs to the newest run that claims it.
    claims = {
        group: journal
        for journal in sorted(journals, key=lambda journal: journal.run.created)
        for group in journal.batches
    }
    own: dict[str, list[Job]] = {id: [] for id in by_id}
    others: list[Job] = []
    for job in reports:
        journal = by_id.get(job.run) if job.run else claims.get(job.group) or claims.get(job.dag)
        is_its = journal and (job.run or _is_same_job(job, journal))
        (own[journal.run.id] if journal and is_its else others).append(job)
    return [_run(journal, own[journal.run.id]) for journal in journals], others


def _is_same_job(job: Job, journal: Journal) -> bool:
    logged = journal.jobs.get(job.id)
    is_later = logged and logged.state in FINAL and logged.ended and (job.submitted or 0) > logged.ended + 3600
    return (job.submitted or 0) > journal.run.created - 3600 and not is_later


def _run(journal: Journal, reports: Iterable[Job]) -> Group:
    logged = {key_of(job): job for job in journal.jobs.values() if not job.waiting}
    jobs = [filled(job, logged[key_of(job)]) if key_of(job) in logged and not job.waiting else job for job in reports]
    group = assemble(journal, jobs, (), False)
    # DAGMan submits a step only when its turn has come, but it has waited since the run was submitted.
    submitted = min(known(job.submitted for job in (*jobs, *journal.jobs.values())), default=journal.run.created)
    steps = {step: _with_requests(jobs, journal.run, step, submitted) for step, jobs in group.steps.items()}
    return Group(group.id, steps, group.queued, group.run, group.folder, group.lapses, group.state)


def _with_requests(jobs: list[Job], run: Run, step: str, submitted: int) -> list[Job]:
    """What the spec asked for, where the scheduler no longer says."""
    asked = run.section(Resources, "resources", step)
    memory, limit = asked.memory and int(asked.memory), asked.time and int(asked.time)
    return [
        replace(job, submitted=submitted, cpus=job.cpus or asked.cpus, memory=job.memory or memory,
                time_limit=job.time_limit or limit, gpus=job.gpus or asked.gpus.wanted or None)
        for job in jobs
    ]  # fmt: skip
