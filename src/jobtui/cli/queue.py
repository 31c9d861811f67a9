"""The list of the user's jobs or of other people's, on one cluster or on all of them."""

from __future__ import annotations

import contextlib
import sys
import threading
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import click

from jobtui.cli import common, people
from jobtui.cli.common import json_option, open_cluster, profile_option
from jobtui.cli.job_text import elapsed_text, job_data, reason_text
from jobtui.model.errors import JobtuiError
from jobtui.model.job import ACTIVE, Job
from jobtui.model.lineage import RERUN_MARK, first_run_of, in_families
from jobtui.model.measures import cpu_hours, gpu_hours
from jobtui.model.people import Whose, by_person
from jobtui.model.text import one_line
from jobtui.services.cluster.connection import Cluster

ROWS_WAIT = 2  # seconds
_HEADER = ("id", "name", "state", "time", "run", "reason or node")
_OWNED_HEADER = ("id", "user", "name", "state", "time", "cpu-h", "gpu-h", "reason or node")


@click.command()
@profile_option
@click.option(
    "--all",
    "everything",
    is_flag=True,
    help="Also the ended jobs that the queue still lists, and all your clusters unless a profile is named.",
)
@people.user_option
@people.account_option
@json_option
def queue(profile: str | None, everything: bool, user: str | None, account: str | None, as_json: bool) -> None:
    """List your jobs, whoever submitted them, or those of a user or an account."""
    whose, first = Whose.named(user, account), open_cluster(profile)
    if everything and not common.named_profile(profile):
        _print_all(first, whose, as_json)
    else:
        _print_one(first, whose, everything, as_json)


def _print_one(cluster: Cluster, whose: Whose | None, with_ended: bool, as_json: bool) -> None:
    listing = _list(cluster, whose, with_ended)
    for warning in listing.warnings:
        common.say(f"warning: {warning}")
    if not as_json:
        common.print_table(_OWNED_HEADER if whose else _HEADER, _rows(cluster, listing))
    _finish({cluster: listing}, whose, as_json)


def _finish(listed: dict[Cluster, _Listed], whose: Whose | None, as_json: bool) -> None:
    """Prints the JSON, or what follows the table."""
    persons = by_person(job for each in listed.values() for job in each.jobs) if whose else []
    if as_json:
        jobs = [job for cluster, each in listed.items() for job in _as_data(cluster, each)]
        is_hidden = any(each.is_hidden for each in listed.values())
        common.print_json({"jobs": jobs, "people": persons, "hidden": is_hidden} if whose else jobs)
    else:
        people.print_people(persons, of_queue=True)


def _print_all(first: Cluster, whose: Whose | None, as_json: bool) -> None:
    """Only the failure of the default cluster is the command's own, as it is when that is the only one."""
    from jobtui.services.cluster.several import SeveralClusters
    from jobtui.store import run_homes
    from jobtui.store.own_clusters import other_clusters

    others, unreadable = other_clusters(first.profile)
    for name, problem in unreadable.items():
        common.say(f"warning: {name} is left out: {one_line(problem)}")
    if not others:
        _print_one(first, whose, with_ended=True, as_json=as_json)
        return
    listed: dict[Cluster, _Listed] = {}
    with contextlib.closing(SeveralClusters([first.profile, *others], first.prompter)) as several:
        table = _Table(_OWNED_HEADER if whose else _HEADER, several.between_questions())
        for cluster, answer in several.ask_each(partial(_list, whose=whose), awaited=[first.profile.name]):
            name = cluster.profile.name
            if isinstance(answer, JobtuiError):
                common.say(f"warning: {name} is left out: {one_line(str(answer))}")
                continue
            for warning in answer.warnings:
                common.say(f"warning: {name}: {warning}")
            run_homes.note({job.run for job in answer.jobs if job.run}, cluster.profile)
            listed[cluster] = answer
            if not as_json:
                table.add([(name, *row) for row in _rows(cluster, answer)])
        if not as_json:
            table.print()
        _finish({each: listed[each] for each in several.clusters if each in listed}, whose, as_json)
    if several.clusters[0] not in listed:
        sys.exit(1)


class _Table:
    """Rows wait a moment for those of the other clusters, so that one table is usual and a silent one delays little."""

    def __init__(self, header: Sequence[str], terminal: contextlib.AbstractContextManager[object]) -> None:
        self._header, self._terminal, self._has_printed = header, terminal, False
        self._rows: list[tuple[str, ...]] = []

    def add(self, rows: list[tuple[str, ...]]) -> None:
        with self._terminal:
            self._rows += rows
        timer = threading.Timer(ROWS_WAIT, self.print)
        timer.daemon = True
        timer.start()

    def print(self) -> None:
        with self._terminal:
            if self._rows or not self._has_printed:
                common.print_table(("profile", *self._header), self._rows)
                sys.stdout.flush()
            self._rows, self._has_printed = [], True


class _Listed(NamedTuple):
    jobs: list[Job]  # in order, and a rerun's under those of its first run
    first_runs: dict[str, str]  # by rerun
    warnings: tuple[str, ...]
    is_hidden: bool = False  # the site keeps other users' jobs to itself


def _list(cluster: Cluster, whose: Whose | None, with_ended: bool = True) -> _Listed:
    if whose:
        from jobtui.services.status import others

        survey = others.queued(cluster, whose, with_ended)
        return _Listed(_in_order(survey.jobs), {}, survey.warnings, survey.is_hidden)
    listing = cluster.scheduler.queue()
    jobs = _in_order([job for job in listing.jobs if with_ended or job.state in ACTIVE])
    runs = (journal.run for journal in cluster.runs.open({job.run for job in jobs if job.run}))
    first_runs = {run.id: first for run in runs if (first := first_run_of(run))}
    if first_runs:
        jobs = in_families(
            jobs, lambda job: first_runs.get(job.run, job.run) or job.id, lambda job: job.run in first_runs
        )
    return _Listed(jobs, first_runs, listing.warnings)


def _in_order(jobs: list[Job]) -> list[Job]:
    def place(job: Job) -> tuple[int, int, str, int]:
        return job.submitted or 0, len(job.group), job.group, job.waiting[0][0] if job.waiting else job.index or 0

    return sorted(jobs, key=place)


def _as_data(cluster: Cluster, listed: _Listed) -> Iterator[dict[str, Any]]:
    for job in listed.jobs:
        place = {"run": job.run or None, "first_run": listed.first_runs.get(job.run), "profile": cluster.profile.name}
        owned = {"owner": job.owner, "cpu_hours": round(cpu_hours(job), 4), "gpu_hours": round(gpu_hours(job), 4)}
        for task in job.each():
            yield job_data(task) | place | (owned if job.owner else {})


def _rows(cluster: Cluster, listed: _Listed) -> Iterator[tuple[str, ...]]:
    for job in listed.jobs:
        first = listed.first_runs.get(job.run)
        name = f"{RERUN_MARK}{job.name}, rerun of {first}" if first else job.name
        time, where = elapsed_text(cluster, job), reason_text(job) or job.node
        if job.owner:
            yield job.id, job.owner, name, job.state, time, *people.hours(cpu_hours(job), gpu_hours(job)), where
        else:
            yield job.id, name, job.state, time, job.run, where
