"""Finding what an id names: a run, some of its tasks, or jobs that jobtui has no record of."""

from __future__ import annotations

import re

from msgspec.structs import replace

from jobtui.model.errors import ClusterError, InputError
from jobtui.model.group import Group
from jobtui.model.job import FINAL, Job, JobId
from jobtui.model.run import HELPER
from jobtui.model.run_folder import RECORD
from jobtui.model.run_id import is_run_id
from jobtui.policy.outcome import on_record
from jobtui.schedulers.queries import Listing
from jobtui.services.cluster.connection import Cluster
from jobtui.services.cluster.names import meant_by
from jobtui.services.status import others
from jobtui.services.status.foreign import with_accounts
from jobtui.services.status.monitor import Monitor
from jobtui.services.status.selection import Selection
from jobtui.services.status.tracking import look_up

LONGEST_ID = 500  # characters


class NotYours(InputError):
    """The id is of another user's job. Only what merely reads a job may catch this, and go on with `found`."""

    def __init__(self, text: str, cluster: Cluster, found: Selection) -> None:
        owner = found.group.lead.owner
        super().__init__(f"{text} is {owner}'s job", advice="you can only look at it, with `why` or `report`")
        self.cluster, self.found = cluster, found


def find_alone(cluster: Cluster, text: str) -> Selection:
    """As it is now, without reading any other run."""
    return find(Monitor(cluster, recent_runs=0), text)


def now_in(monitor: Monitor, found: Selection) -> Selection:
    """What was found before, as the monitor has it now."""
    id = found.group.id
    return found.within(monitor.runs[id] if found.is_one_submission else monitor.whole(id))


def in_whole_run(monitor: Monitor, found: Selection) -> Selection:
    """The latest tries of the tasks that were found."""
    if not found.is_one_submission:
        return found
    run = monitor.whole(found.group.id)
    latest = (run.task_numbered(task.step, task.number) for task in found.tasks())
    return Selection(run, tuple(filter(None, latest)))


def find(monitor: Monitor, text: str, listing: Listing | None = None, exact: bool = False) -> Selection:
    """A run or job by its id, its name, a unique prefix or `last`. It polls.

    Of several with one name it takes the newest, and says so in the monitor's `note`; with `exact` it refuses.
    """
    if not text or not text.isprintable() or len(text) > LONGEST_ID:
        raise InputError(f"{text[:80]!r} is not a run or job id")
    listing, monitor.note = listing or monitor.ask_queue(fresh=True), ""
    found = _by_id(monitor, text, listing)
    # A job's number that is not found must not come to mean some run that starts with those digits.
    may_be_name = not (found or text.isdigit() or _job_id(monitor, text))
    if may_be_name and (meant := meant_by(monitor.cluster, text, listing.jobs, exact)):
        found, monitor.note = _by_id(monitor, meant.id, listing), meant.note
        if found and meant.id in monitor.runs:  # `last` may be a rerun or an extension
            found = Selection(monitor.whole(meant.id))
    if found:
        return found
    if monitor.warnings:  # it may be known to whatever did not answer
        raise ClusterError(f"{text} is not in the queue, and {monitor.warnings[-1]}")
    raise _not_among_own(monitor, text)


def _not_among_own(monitor: Monitor, text: str) -> InputError:
    cluster, unknown = monitor.cluster, f"{monitor.cluster.profile.name} has no run or job {text}"
    id = None if is_run_id(text.partition(".")[0]) else _job_id(monitor, text)
    if not (id and cluster.scheduler.traits.is_cluster):
        return InputError(unknown)
    survey = others.with_id(cluster, id)
    if survey.groups:
        group = survey.groups[0]
        id = _as_array_task(id, Listing(list(group.jobs())))
        return NotYours(text, cluster, _select(monitor, group, id, []))
    return InputError(unknown, advice="the site hides other users' jobs" if survey.is_hidden else "")


def _by_id(monitor: Monitor, text: str, listing: Listing) -> Selection | None:
    if is_run_id(text):
        group = _recorded_run(monitor, text, listing) or _run_without_record(text, monitor.listing)
        if not (group and (group.run or group.queued)):
            _refuse_if_purged(monitor, text)
        if group and group.id != text:
            return Selection(monitor.runs[text], is_one_submission=True)
        return Selection(group) if group else None
    id = _job_id(monitor, text)
    return _find_job(monitor, _as_array_task(id, listing), listing) if id else None


def _job_id(monitor: Monitor, text: str) -> JobId | None:
    if not re.fullmatch(r"[\w.@+\[\]-]+", text, re.ASCII):
        return None
    return _packed_id(text) or monitor.cluster.scheduler.read_id(text)


def _packed_id(text: str) -> JobId | None:
    """RUN.STEP_POSITION, which the scheduler knows nothing of."""
    match = re.fullmatch(r"(([\w-]+)\.[\w-]+)_(\d+)", text)
    return JobId(match[1], int(match[3])) if match and is_run_id(match[2]) else None


def _recorded_run(monitor: Monitor, id: str, listing: Listing) -> Group | None:
    monitor.poll(listing=listing, also=[id])
    return monitor.whole(id) if id in monitor.runs else None


def _run_without_record(id: str, listing: Listing) -> Group | None:
    """Its folder is gone, but its jobs still name it."""
    jobs = [job for job in listing.jobs if job.run == id]
    return Group.of(id, jobs) if jobs else None


def _refuse_if_purged(monitor: Monitor, id: str) -> None:
    """A run that is kept in the work folder leaves a link behind."""
    if folder := monitor.cluster.runs.in_root(f"[ ! -L {id} ] || [ -e {id}/{RECORD} ] || readlink {id}").text.strip():
        raise ClusterError(f"{id} was kept in {folder}, and is gone from there; the site may have purged that folder")


def _as_array_task(id: JobId, listing: Listing) -> JobId:
    """An array's task may have a number of its own too. The array's number means the whole array."""
    if id.index is None:
        for job in listing.jobs:
            if job.own_id == id.group != job.group and job.index is not None and job.place == id.place:
                return replace(id, group=job.group, index=job.index)
    return id


def _find_job(monitor: Monitor, id: JobId, listing: Listing) -> Selection | None:
    listed = [job for job in listing.jobs if job.group == id.group and job.place == id.place]
    run_id = listed[0].run if listed else _run_that_submitted(monitor, id)
    group = _recorded_run(monitor, run_id, listing)
    if not group:
        group = _unrecorded_jobs(monitor, id, listed)
        if group and not listed and group.lead.run:  # DAGMan submitted it, so the run's ids do not list it
            group = _recorded_run(monitor, group.lead.run, monitor.listing) or group
    if group and group.members:  # a job is one try, whatever came after it
        submitter = run_id if run_id in group.members else _submitter_among(monitor, group, id)
        return _select(monitor, group.members[submitter], id, listed)._replace(is_one_submission=True)
    return _select(monitor, group, id, listed) if group else None


def _submitter_among(monitor: Monitor, run: Group, id: JobId) -> str:
    return next((each for each in run.members if id.group in monitor.tracked[each].journal.batches), run.id)


def _run_that_submitted(monitor: Monitor, id: JobId) -> str:
    """The newest that has this id in this place, since each schedd or cluster numbers its own jobs."""
    if is_run_id(run_id := id.group.partition(".")[0]):
        return run_id
    runs, scheduler = monitor.cluster.runs, monitor.cluster.scheduler
    candidates = [journal.run for journal in runs.open(runs.holding(id.group))]
    return next((run.id for run in candidates if scheduler.suffix(run.schedd) == scheduler.suffix(id.place)), "")


def _unrecorded_jobs(monitor: Monitor, id: JobId, listed: list[Job]) -> Group | None:
    accounts: list[Job] = []
    if not listed or listed[0].index is not None:  # some tasks may have left the queue
        warnings = list(monitor.warnings)
        since = min((job.submitted or 0 for job in listed), default=0)
        accounts = look_up(monitor.cluster, [Job(id.group, id.group, schedd=id.place)], since, warnings) or []
        monitor.warnings = tuple(warnings)
        # A scheduler may take an id that it cannot read, or 0, for no restriction at all.
        accounts = [
            job
            for job in accounts
            if id.group in (job.group, job.group.partition("+")[0], job.own_id, job.dag)
            and (not listed or (job.state in FINAL and (job.ended or 0) >= since))
        ]
    jobs = with_accounts(listed, accounts)
    return Group.of(id.group, jobs) if jobs else None


def _select(monitor: Monitor, group: Group, id: JobId, listed: list[Job]) -> Selection:
    if id.group == group.id and id.index is None:
        return Selection(group)
    tasks = [task for task in group.tasks() if task.job.group == id.group and id.index in (None, task.job.index)]
    if not tasks and group.run:
        return _other_job_of_run(monitor, group, id, listed)
    if not tasks:
        raise InputError(f"{id.group} has no task {id.index}")
    # Another tool's cluster may have jobs that are yet to appear, so one job never stands for it.
    is_whole = len(tasks) == group.count and (group.run or id.index is None)
    return Selection(group, () if is_whole else tuple(tasks))


def _other_job_of_run(monitor: Monitor, run: Group, id: JobId, listed: list[Job]) -> Selection:
    """A job that is none of the run's tasks: an earlier try, or a helper. DAGMan stands for its run."""
    journal = monitor.tracked[run.id].journal
    if next(iter(journal.batches.items()), None) == (id.group, (HELPER, 0)) and not id.index:
        return Selection(run)
    reports: dict[str, list[Job]] = {}
    for record in journal.records:
        if record.group == id.group:
            reports.setdefault(record.id, []).append(record)
    known = {name: on_record(each) for name, each in reports.items()} | {job.id: job for job in listed}
    if not known:
        raise InputError(f"there is no such job or task in {run.id} now; `jobtui tasks {run.id}` lists its tasks")
    jobs = [replace(task, run=run.id) for job in known.values() for task in job.each()]
    step = journal.batches.get(id.group, ("", 0))[0]
    is_packed = any(each.name == step and each.workers for each in journal.run.steps)
    return _select(monitor, Group.of(id.group, jobs), id, listed)._replace(workers_of=run.id if is_packed else "")
