"""Ended runs, jobtui's or not, from the scheduler's accounts and our own records."""

from __future__ import annotations

import re
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import date, timedelta
from fnmatch import fnmatchcase
from functools import reduce

from msgspec.structs import replace

from jobtui.model.errors import ClusterError, ConnectionLost, InputError, LoginFailed
from jobtui.model.group import Group
from jobtui.model.job import FINAL, Job
from jobtui.model.measures import ended_at, known
from jobtui.model.people import Whose
from jobtui.model.spec import Resources
from jobtui.model.units import Duration, Moment
from jobtui.schedulers.queries import Listing
from jobtui.services.cluster.connection import Cluster
from jobtui.services.status.assemble import as_requested, in_place_of
from jobtui.services.status.foreign import with_accounts
from jobtui.services.status.joining import Joining, relatives
from jobtui.services.status.tracking import TrackedRun, keep_verdicts, open_runs, read_journals, split_by_run
from jobtui.services.status.usage import sampled_jobs
from jobtui.store.journal import Journal
from jobtui.store.recent import RecentRuns

DAY = 86400
DEFAULT_DAYS = 30
MAX_JOBS, MAX_RECORDS = 20_000, 2000
LONGEST_RUN_DAYS = 30  # a record is dated by its submission, a run in history by its end

Warn = Callable[[str], object]


def _ignore(message: str) -> None:
    pass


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


def gather(
    cluster: Cluster,
    listing: Listing,
    since: int | None = None,
    until: int | None = None,
    warn: Warn = _ignore,
    joins: bool = True,
) -> list[Group]:
    """Every run of this time, ended or under way, the last first. It asks the scheduler only for its accounts.

    Unless it `joins` them, each rerun and extension stands by itself.
    """
    since, until = period(since, until)
    submissions, journals = _everything(cluster, listing, since, until, MAX_JOBS, MAX_RECORDS, warn)
    if not joins:
        return last_first(submissions)
    runs = Joining().runs({group.id: group for group in submissions if group.id in journals}, journals)
    others = (group for group in submissions if group.id not in journals)
    return last_first([*map(_with_earlier_tries, runs.values()), *others])


def last_first(groups: list[Group]) -> list[Group]:
    return sorted(groups, key=lambda group: (ended_at(group), group.submitted or 0), reverse=True)


def _with_earlier_tries(run: Group) -> Group:
    """They count among a task's attempts, and their hours were spent too."""
    if not run.members:
        return run
    steps = {
        step: [reduce(in_place_of, (each.task.job for each in run.tries(task))) for task in run.tasks(step)]
        for step in run.steps
    }
    return _with_steps(run, steps)


def newest(cluster: Cluster, days: int, max_jobs: int, max_records: int) -> list[Group]:
    """A sample of the last days' submissions, at a cost that does not grow with the history."""
    since, until = period(int(time.time()) - days * DAY, None)
    return last_first(_everything(cluster, cluster.scheduler.queue(), since, until, max_jobs, max_records, _ignore)[0])


def select(
    groups: Iterable[Group],
    since: int | None = None,
    until: int | None = None,
    name: str = "",
    states: Collection[str] = (),
    labels: Mapping[str, str] = {},
) -> list[Group]:
    """Those that ended in this time. `name` is part of a name, a pattern with * and ?, or an id."""
    since, until = period(since, until)
    pattern = name.lower() if set(name) & set("*?") else f"*{name.lower().replace('[', '[[]')}*"
    return [
        group
        for group in groups
        if group.is_done
        and since <= ended_at(group) <= until
        and (fnmatchcase(group.name.lower(), pattern) or group.id == name or name in group.members)
        and (not states or group.state in states or group.outcome in states)
        and labels.items() <= (group.run.labels if group.run else {}).items()
    ]


def load(
    cluster: Cluster,
    since: int | None = None,
    until: int | None = None,
    name: str = "",
    states: Collection[str] = (),
    labels: Mapping[str, str] = {},
    warn: Warn = _ignore,
    joins: bool = True,
) -> list[Group]:
    """Ask the queue, gather and select."""
    groups = gather(cluster, cluster.scheduler.queue(fresh=True), since, until, warn, joins)
    return select(groups, since, until, name, states, labels)


def period(since: int | None, until: int | None) -> tuple[int, int]:
    now = int(time.time())
    if until is None:
        until = now + DAY  # the cluster's clock may be ahead
    if since is None:
        since = min(now, until) - DEFAULT_DAYS * DAY
    return since, until


def load_runs(cluster: Cluster, ids: Sequence[str], warn: Warn = _ignore) -> list[Group]:
    """These runs, ended or not."""
    runs, _ = open_runs(cluster, ids)
    listing = cluster.scheduler.queue(fresh=True)
    cluster.runs.date([run.journal for run in runs.values()])
    now = int(time.time())
    starts = [run.first_submit for run in runs.values()] or [now]
    until = min(now, max(starts) + LONGEST_RUN_DAYS * DAY) + DAY
    accounts = accounts_of(cluster, min(starts) - 60, until, MAX_JOBS + len(ids), warn)
    return _merge(cluster, runs, listing, accounts)[0]


def _everything(
    cluster: Cluster, listing: Listing, since: int, until: int, max_jobs: int, max_records: int, warn: Warn
) -> tuple[list[Group], dict[str, Journal]]:
    ids = RecentRuns(max_records, max(0, int(time.time() - since) // DAY) + LONGEST_RUN_DAYS).ids(cluster.runs)
    if len(ids) >= max_records:
        warn(f"only the records of the last {max_records:,} runs were read")
    runs, has_new_place = open_runs(cluster, ids)
    has_new_place |= _open_earlier_parts(cluster, runs)
    if has_new_place:
        listing = cluster.scheduler.queue(fresh=True)
    cluster.runs.date([run.journal for run in runs.values()])
    groups, others = _merge(cluster, runs, listing, accounts_of(cluster, since, until, max_jobs, warn))
    sampled = sampled_jobs(cluster, groups)
    groups = [_with_steps(group, sampled[group.id]) if group.id in sampled else group for group in groups]
    return groups + foreign_groups(others), {id: run.journal for id, run in runs.items()}


def _open_earlier_parts(cluster: Cluster, runs: dict[str, TrackedRun]) -> bool:
    """A recent submission may have joined a run that began long ago. True if one of them is in a new place."""
    sought, has_new_place = set(runs), False
    while new := {id for run in runs.values() for id in relatives(run.journal)} - sought:
        sought |= new
        opened, is_new = open_runs(cluster, new, reads=True, seeks_reruns=True)
        runs |= opened
        has_new_place |= is_new
    return has_new_place


def foreign_groups(jobs: list[Job]) -> list[Group]:
    members: dict[str, list[Job]] = defaultdict(list)
    for job in without_dagman(jobs):
        members[job.family].append(job)
    return [Group.of(id, jobs) for id, jobs in members.items()]


def without_dagman(jobs: list[Job]) -> list[Job]:
    """A DAGMan job that has ended is not counted among its nodes, unless only it tells of a failure."""
    failed = {job.dag for job in jobs if job.dag and job.state == "failed"}
    told_by_nodes = {"completed": {job.dag for job in jobs if job.dag}, "failed": failed}
    return [job for job in jobs if job.group not in told_by_nodes.get(job.state, ())]


def accounts_of(
    cluster: Cluster, since: int, until: int, limit: int, warn: Warn, whose: Whose | None = None
) -> list[Job]:
    """What has ended. Without accounts, the records still tell much."""
    try:
        ended = cluster.scheduler.history(max(since, 1), until, limit, whose)
    except (ConnectionLost, LoginFailed):
        raise
    except ClusterError as error:
        ended = Listing([], (f"the scheduler's history is unavailable: {error.headline}",))
    for warning in ended.warnings:
        warn(warning)
    if len(ended.jobs) >= limit:
        warn(f"only the scheduler's last {len(ended.jobs):,} jobs were read; an earlier end date shows older ones")
    return ended.jobs


def _merge(
    cluster: Cluster, runs: dict[str, TrackedRun], listing: Listing, accounts: list[Job]
) -> tuple[list[Group], list[Job]]:
    """The runs, and the jobs that belong to none of them."""
    listed_at = (listing.asked or time.time()) + cluster.transport.login.clock_offset
    read_journals(cluster, runs.values())
    queue_of, listed_others = split_by_run(listing.jobs, runs)
    candidates = _by_possible_run(accounts, runs)
    claimed: set[Job] = set()
    groups = []
    for id, run in runs.items():
        run.see_queue(queue_of.get(id, []), is_whole=not listing.warnings)
        own = run.own_accounts(candidates[id])
        claimed.update(own)
        run.history = [job for job in own if job.state in FINAL]
        run.journal.note_batches(sorted(own, key=lambda job: job.submitted or 0))
        # A requeued job whose script never ran again has left no word in the journal, so nothing else asks about it.
        keep_verdicts(cluster, run, (job for job in run.history if job.restart or job.preemptions))
        run.is_settled = run.could_settle(listed_at)
        groups.append(_with_requests(run.group(), run))
    unclaimed = [job for job in accounts if job.state in FINAL and job not in claimed]
    return groups, with_accounts(listed_others, unclaimed)


def _by_possible_run(accounts: list[Job], runs: dict[str, TrackedRun]) -> dict[str, list[Job]]:
    submitters: dict[str, list[str]] = defaultdict(list)
    for id, run in runs.items():
        for group in run.journal.batches:
            submitters[group].append(id)
    candidates: dict[str, list[Job]] = defaultdict(list)
    for job in accounts:
        for id in [job.run] if job.run else submitters.get(job.group) or submitters.get(job.dag, []):
            candidates[id].append(job)
    return candidates


def _with_requests(group: Group, run: TrackedRun) -> Group:
    # DAGMan submits a step only when its turn has come, but it has waited since the run was submitted.
    reports = (*run.queue, *run.history, *run.journal.records)
    submitted = min(known(job.submitted for job in reports), default=run.run.created)
    steps = {}
    for step, jobs in group.steps.items():
        asked = run.run.section(Resources, "resources", step)
        steps[step] = [as_requested(replace(job, submitted=submitted), asked) for job in jobs]
    return _with_steps(group, steps)


def _with_steps(group: Group, steps: dict[str, list[Job]]) -> Group:
    return Group(
        group.id,
        steps,
        group.queued,
        group.run,
        group.folder,
        earlier_failures=group.earlier_failures,
        failed_helper=group.failed_helper,
        verdict=group.state,
        members=list(group.members.values()),
    )
