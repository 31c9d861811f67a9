"""Summing up a run for a table."""

from __future__ import annotations

import re
from itertools import compress
from operator import attrgetter
from weakref import WeakKeyDictionary

from msgspec.structs import replace

from jobtui.model.group import Group
from jobtui.model.job import ACTIVE, Job
from jobtui.model.lineage import first_run_of
from jobtui.model.run import HELPER, Run
from jobtui.model.summary import RunSummary
from jobtui.policy import brief

_known: WeakKeyDictionary[Group, RunSummary] = WeakKeyDictionary()


def summary_of(group: Group) -> RunSummary:
    """The first call for a group passes over its jobs, so make that one off the event loop."""
    if group not in _known:
        summary = replace(_of_jobs(group), has_tries=bool(group.members))
        _known[group] = _with_record(summary, group.run) if group.run else summary
    return _known[group]


def unread_summary(run: Run) -> RunSummary:
    """Until its journal has been read. Only a run that has left the queue is listed so."""
    count = sum(step.count for step in run.steps) or 1
    summary = RunSummary(
        run.id, run.name, "unknown", "unknown", {"unknown": count},
        is_done=True, is_unread=True, submitted=run.created, remark="being read",
    )  # fmt: skip
    return _with_record(summary, run)


def _with_record(summary: RunSummary, run: Run) -> RunSummary:
    is_sweep = any(step.is_sweep for step in run.steps)
    return replace(summary, has_record=True, is_sweep=is_sweep, first_run=first_run_of(run), labels=run.labels)


def _of_jobs(group: Group) -> RunSummary:
    """A run may have 100,000 jobs, so the loops over them are left to `map` and its like."""
    lead, has_many = group.lead, group.count > 1
    states = map(attrgetter("state"), group.jobs())
    telling = next(compress(group.jobs(), map(group.state.__eq__, states)), lead)
    started, stopped = _span_of_tasks(group) if has_many else _span_of(telling)
    return RunSummary(
        id=group.id,
        name=group.name,
        state=group.state,
        outcome=group.outcome,
        tally=dict(group.counts),
        is_done=group.is_done,
        submitted=group.submitted,
        started=started,
        stopped=stopped,
        scheduler_id=scheduler_id(group),
        first_batch=lead.group,
        remark="" if has_many and telling.state == "running" else brief.remark(telling),
        remarks_on_failure=telling.state == "failed",
        waits_until=brief.start_time(group.run) if group.run and telling.cause == "matchmaking" else 0,
    )


def _span_of_tasks(group: Group) -> tuple[int | None, int | None]:
    if group.state not in ACTIVE and not group.ended:
        return None, None
    first_start = min(filter(None, map(attrgetter("started"), group.jobs())), default=None)
    return first_start, None if group.state in ACTIVE else group.ended


def _span_of(job: Job) -> tuple[int | None, int | None]:
    has_run = job.ended is not None or job.state == "running"
    return (job.started, job.stopped or job.ended) if has_run else (None, None)


def scheduler_id(group: Group) -> str:
    """That of its job, array, cluster or DAG. Of several it is the first, with a plus."""
    one_of_each = dict(zip(map(attrgetter("group"), group.jobs()), group.jobs(), strict=True)).values()
    known = [job for job in one_of_each if job.id and not job.is_packed]
    if group.count == 1 and known:
        return known[0].id
    ids = {job.family for job in known or group.queued if job.step != HELPER}
    if not ids:  # its workers have ended
        ids = {re.split("[._]", worker)[0] for worker in set(map(attrgetter("worker"), group.jobs())) if worker}
    if not ids:  # a DAG that has no node yet
        ids = {job.family for job in known or group.queued}
    # On this machine, a job's id is that of its run, and tells nothing of their order.
    first = group.id if group.id in ids else min(ids, key=lambda id: (len(id), id), default="")
    return first + "+" * (len(ids) > 1)
