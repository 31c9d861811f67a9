"""Jobs that jobtui did not submit. One that leaves the queue stays listed, with its outcome."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from jobtui.model.group import Entry, Group
from jobtui.model.job import ACTIVE, FINAL, Job
from jobtui.policy.outcome import Situation, is_same_job, missing, on_record, outcome
from jobtui.services.cluster.connection import Cluster
from jobtui.services.status.tracking import HISTORY_LAG, look_up

MAX_ENDED = 20_000  # jobs that stay listed after they have left the queue


class _Departure(NamedTuple):
    job: Job  # as it was last listed
    last_listed: float
    noticed: float


class ForeignJobs:
    """Times are the cluster's."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self.entries: list[Entry] = []
        self._listed: list[Job] = []
        self._listed_at = 0.0
        self._unexplained: dict[str, _Departure] = {}
        self._ended: dict[str, Job] = {}

    def update(self, jobs: list[Job], listed_at: float, runs: Container[str], warnings: list[str]) -> None:
        """`runs` are the ids of the runs that are shown by themselves."""
        if jobs != self._listed or self._unexplained:
            present = {job.id for job in jobs}
            for job in self._departed(jobs, present, runs):
                self._ended[job.id] = job
                if job.state in ACTIVE:
                    self._unexplained[job.id] = _Departure(job, self._listed_at, listed_at)
            self._forget(present & self._ended.keys())
            self._explain(listed_at, warnings)
            self._forget(list(islice(self._ended, max(0, len(self._ended) - MAX_ENDED))))
            self._forget(self._with_reused_ids(jobs))
            self.entries = fold([*jobs, *self._ended.values()], self.entries)
        self._listed, self._listed_at = jobs, listed_at

    def _departed(self, jobs: list[Job], present: set[str], runs: Container[str]) -> list[Job]:
        groups = {job.group for job in jobs}
        gone = [job for job in self._listed if job.id not in present and job.run not in runs]
        # The row of an array's waiting tasks changes its id as they start.
        return [job for job in gone if not (job.waiting and job.state in ACTIVE and job.group in groups)][-MAX_ENDED:]

    def _forget(self, ids: Iterable[str]) -> None:
        for id in ids:
            self._ended.pop(id, None)
            self._unexplained.pop(id, None)

    def _with_reused_ids(self, jobs: list[Job]) -> list[str]:
        """Ended jobs whose array or cluster id now belongs to one that was submitted after them."""
        if not self._ended:
            return []
        first_tasks = {job.family: job for job in jobs if not job.dag and not job.restart}
        return [
            id
            for id, job in self._ended.items()
            if job.ended and not job.dag and (first_tasks.get(job.family, job).submitted or 0) > job.ended
        ]

    def _explain(self, listed_at: float, warnings: list[str]) -> None:
        if not self._unexplained:
            return
        departures = list(self._unexplained.values())
        groups = {(each.job.group, each.job.schedd): each.job for each in departures}
        since = min(each.last_listed for each in departures) - 300
        accounts = look_up(self._cluster, list(groups.values()), since, warnings)
        explained = set[str]()
        for account in accounts or ():
            departure = self._unexplained.get(account.id)
            seen = departure.job if departure else groups.get((account.group, account.schedd))
            if account.state in FINAL and seen and is_same_job(account, seen):
                self._ended[account.id] = on_record([seen, account]) if departure else account
                self._unexplained.pop(account.id, None)
                explained.add(account.group)
        for job, _, noticed in list(self._unexplained.values()):
            if job.waiting and job.group in explained:
                self._forget([job.id])
                continue
            is_settled = accounts is not None and not warnings and listed_at > noticed + HISTORY_LAG
            self._ended[job.id] = missing(job, is_settled)
            if is_settled:
                del self._unexplained[job.id]


def with_accounts(listed: Sequence[Job], accounts: Sequence[Job]) -> list[Job]:
    """Rows of the queue and the history's ended jobs, as one job each. Of jobs that share an id, the newest stays."""
    jobs = {job.id: job for job in _of_the_newest(accounts)}
    accounted = {job.group for job in accounts}
    for job in listed:
        # The queue and the accounts may cut an array's cancelled tasks into different ranges.
        if job.waiting and job.state in FINAL and job.group in accounted:
            continue
        account = jobs.get(job.id)
        jobs[job.id] = outcome(job, [account], Situation()) if account and is_same_job(account, job) else job
    return list(jobs.values())


def _of_the_newest(accounts: Sequence[Job]) -> list[Job]:
    groups: dict[tuple[str, str], dict[str, Job]] = defaultdict(dict)
    for job in sorted(accounts, key=lambda job: job.submitted or 0):
        group = groups[job.group, job.schedd]
        if job.id in group:  # the id was used again, so everything before belongs to an older array or cluster
            group.clear()
        group[job.id] = job
    return [job for group in groups.values() for job in group.values()]


def fold(jobs: list[Job], before: Sequence[Entry] = ()) -> list[Entry]:
    """One entry for each array, cluster or DAG. A group that has not changed is not made again."""
    members: dict[tuple[str, str], list[Job]] = defaultdict(list)
    for job in jobs:
        members[job.dag or job.group, job.schedd].append(job)
    old = {entry.id: entry for entry in before if isinstance(entry, Group)}
    entries: list[Entry] = []
    for group in members.values():
        if len(group) == 1 and not group[0].waiting:
            entries.append(group[0])
            continue
        id = group[0].family
        entries.append(old[id] if id in old and old[id].steps[""] == group else Group.of(id, group))
    return entries
