"""Other people's jobs, as far as the site shows them.

They are asked for apart from the user's own, and never pass through a monitor. So none joins a run, or reaches a
record, a notice or an action.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import chain
from typing import NamedTuple

from msgspec.structs import replace

from jobtui.model.errors import ClusterError, ConnectionLost, InputError, LoginFailed
from jobtui.model.group import Group
from jobtui.model.job import ACTIVE, FINAL, Job, JobId
from jobtui.model.people import Person, Whose, by_person
from jobtui.services.cluster.connection import Cluster
from jobtui.services.status.foreign import with_accounts


class Survey(NamedTuple):
    groups: list[Group]  # each array, cluster or DAG; the latest first
    warnings: tuple[str, ...] = ()
    is_hidden: bool = False  # the site shows the user's own jobs only, and a warning says so

    @property
    def jobs(self) -> list[Job]:
        return list(chain.from_iterable(group.jobs() for group in self.groups))

    @property
    def people(self) -> list[Person]:
        return by_person(self.jobs)


def queued(cluster: Cluster, whose: Whose, with_ended: bool = False) -> Survey:
    jobs, warnings = _listed(cluster, whose)
    jobs = [job for job in jobs if with_ended or job.state in ACTIVE]
    try:
        jobs = cluster.scheduler.with_earlier_attempts(jobs)
    except (ConnectionLost, LoginFailed):
        raise
    except ClusterError as error:
        warnings.append(f"the hours of requeued jobs' earlier attempts are missing: {error.headline}")
    return _survey(cluster, whose, _grouped(jobs), warnings, seen=jobs, is_of_ended=False)


def ended(
    cluster: Cluster,
    whose: Whose,
    since: int | None = None,
    until: int | None = None,
    name: str = "",
    states: Collection[str] = (),
) -> Survey:
    """Also the ended tasks of an array that goes on, so that each job's hours are either here or in `queued`."""
    from jobtui.services.status import history

    since, until = history.period(since, until)
    listed, warnings = _listed(cluster, whose)
    accounts = history.accounts_of(cluster, since, until, history.MAX_JOBS, warnings.append, whose)
    if not cluster.scheduler.has_accounting:
        warnings.append("the site keeps no accounts of ended jobs")
    going_on = {task.id for job in listed if job.state in ACTIVE for task in job.each()}
    # Where only an attempt that was requeued is on record in this time, its hours were spent all the same.
    jobs = [job if job.state in FINAL else replace(job, state="unknown") for job in accounts if job.id not in going_on]
    groups = [group for own in _by_owner(jobs) for group in history.foreign_groups(own)]
    chosen = history.last_first(history.select(groups, since, until, name, states))
    return _survey(cluster, whose, chosen, warnings, seen=accounts, is_of_ended=True)


def with_id(cluster: Cluster, id: JobId) -> Survey:
    """The array, cluster or DAG of another user that has this id."""
    from jobtui.services.status import history

    whose = Whose(job=id)
    listed, warnings = _listed(cluster, whose)
    accounts: list[Job] = []
    if not listed or listed[0].index is not None or listed[0].state in FINAL:
        since, until = history.period(min((job.submitted or 0 for job in listed), default=0), None)
        accounts = history.accounts_of(cluster, since, until, history.MAX_JOBS, warnings.append, whose)
        accounts = [job for job in accounts if not listed or (job.state in FINAL and job.owner == listed[0].owner)]
    jobs = [
        job
        for job in with_accounts(listed, accounts)
        if id.group in (job.group, job.group.partition("+")[0], job.own_id, job.dag)
        and job.owner != cluster.transport.login.user
    ]
    jobs = history.without_dagman(jobs)
    return _survey(cluster, whose, [Group.of(id.group, jobs)] if jobs else [], warnings, jobs, is_of_ended=False)


def _listed(cluster: Cluster, whose: Whose) -> tuple[list[Job], list[str]]:
    if not cluster.scheduler.traits.is_cluster:
        raise InputError(f"{cluster.profile.name} runs only your own jobs, so it has no users or accounts to choose")
    listing = cluster.scheduler.queue_of(whose)
    return listing.jobs, list(listing.warnings)


def _by_owner(jobs: Sequence[Job]) -> list[list[Job]]:
    """An id that was used again may have had two owners."""
    owned: dict[str, list[Job]] = defaultdict(list)
    for job in jobs:
        owned[job.owner].append(job)
    return list(owned.values())


def _grouped(jobs: Sequence[Job]) -> list[Group]:
    members: dict[str, list[Job]] = defaultdict(list)
    for job in jobs:
        members[job.family].append(job)
    return sorted((Group.of(*each) for each in members.items()), key=lambda group: -(group.submitted or 0))


def _survey(
    cluster: Cluster, whose: Whose, groups: list[Group], warnings: list[str], seen: Sequence[Job], is_of_ended: bool
) -> Survey:
    """A site that hides jobs still shows an account's to its coordinators, so what was `seen` counts first."""
    user = cluster.transport.login.user
    may_be_hidden = whose.user != user and all(job.owner == user for job in seen)
    is_hidden = may_be_hidden and cluster.scheduler.hides_others(is_of_ended)
    if is_hidden:
        warnings.append("the site hides other users' jobs, so only your own can be listed")
    return Survey(groups, tuple(warnings), is_hidden)
