"""Gathering a run's witnesses: its rows of the queue, its journal, and its part of the scheduler's history."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence

from jobtui.model.errors import ClusterError, ConnectionLost, LoginFailed
from jobtui.model.group import Group
from jobtui.model.job import FINAL, Job
from jobtui.model.run import HELPER, NOTICE
from jobtui.model.run_folder import ACCOUNTED
from jobtui.policy.outcome import is_earlier
from jobtui.services.cluster.connection import Cluster
from jobtui.services.status.assemble import TaskKey, Witnesses, assemble, key_of
from jobtui.store.journal import Journal

HISTORY_LAG = 30  # seconds that a scheduler's history may take to hear of a job's end
SUBMIT_SKEW = 5  # seconds by which the file server's clock may differ from the scheduler's
_LONGEST_SUBMIT = 3600


class TrackedRun:
    """Times are the cluster's."""

    def __init__(self, journal: Journal, lists_every_task: bool) -> None:
        self.journal, self.run = journal, journal.run
        self.lists_every_task = lists_every_task
        self.queue: list[Job] = []
        self.history: list[Job] = []
        self.news: set[str] = set()  # the ids that the journal has told of since the queue was asked
        self.is_making_jobs = False
        self.is_queue_whole = True
        self.is_settled = False
        self.last_listed = 0.0  # when the queue last had an unfinished job of it

    def witnesses(self) -> Witnesses:
        """The one place where they come together."""
        self.journal.note_batches(self.queue)  # only now, since `ids` must have given the batches their order
        return Witnesses(
            run=self.run,
            folder=self.journal.folder,
            batches=self.journal.batches,
            queue=self.queue,
            records=self.journal.records,
            packed=self.journal.packed,
            remarks=self.journal.remarks,
            history=self.history,
            marks=self.journal.marks,
            news=self.news,
            is_making_jobs=self.is_making_jobs,
            lists_every_task=self.lists_every_task,
            is_queue_whole=self.is_queue_whole,
            is_settled=self.is_settled,
        )

    def group(self) -> Group:
        if problem := self.journal.problem:
            jobs = self.queue or [Job("", name=self.run.name, reason=problem)]
            return Group(self.run.id, {"": jobs}, Group.of(self.run.id, jobs).queued, self.run, self.journal.folder)
        return assemble(self.witnesses())

    def see_queue(self, jobs: list[Job], is_whole: bool) -> bool:
        """Take the run's rows of a new listing. True if they say anything new."""
        if jobs == self.queue and is_whole == self.is_queue_whole and not self.news:
            return False
        self.queue, self.is_queue_whole, self.news = jobs, is_whole, set()
        return True

    def could_settle(self, listed_at: float) -> bool:
        """Whether a job that is missing from a listing of this time, and from the history, will stay missing."""
        last_sign = max(self.last_listed, self.journal.last_submit or self.run.created)
        return self.is_queue_whole and listed_at > last_sign + HISTORY_LAG

    @property
    def first_submit(self) -> int:
        """No job of the run is older. An earlier release dated a run by the laptop's clock, which may be ahead."""
        last = self.journal.last_submit
        return last - _LONGEST_SUBMIT if last and self.run.created > last + SUBMIT_SKEW else self.run.created

    def own_accounts(self, accounts: Iterable[Job]) -> list[Job]:
        """Those that are of this run's jobs. Ids start again after a reinstall, so the submit time must fit too."""
        batches, accounts = self.journal.batches, list(accounts)
        tagged = [job for job in accounts if job.run == self.run.id and (job.step or job.group in batches)]
        untagged = [job for job in accounts if not job.run and job.place in ("", self.run.schedd)]
        earliest = self.first_submit - SUBMIT_SKEW
        latest = (self.journal.last_submit or math.inf) + SUBMIT_SKEW
        own = tagged + [job for job in untagged if job.group in batches and _was_submitted(job, earliest, latest)]
        return own + self._dag_nodes(untagged, own, earliest)

    def _dag_nodes(self, untagged: Sequence[Job], own: Sequence[Job], earliest: int) -> list[Job]:
        """Those that the run's DAGMan jobs submitted, which they may do for as long as they run."""
        batches = self.journal.batches
        nodes = [job for job in untagged if job.dag in batches and job.group not in batches]
        if not nodes:
            return []
        ends = {job.group: job.ended for job in (*self.journal.records, *own)}
        return [job for job in nodes if _was_submitted(job, earliest, latest=ends.get(job.dag) or math.inf)]

    def unrecorded(self, jobs: Iterable[Job]) -> list[Job]:
        """The outcomes among these that the journal does not have from the scheduler yet."""
        ended = [job for job in jobs if job.state in FINAL]
        if not ended:
            return []
        verdicts: dict[TaskKey | str, list[Job]] = defaultdict(list)
        for record in self.journal.records:
            if record.native_state:
                verdicts[_slot(record)].append(record)
        return [
            job
            for job in ended
            if not any(kept.state == job.state and not is_earlier(kept, job) for kept in verdicts.get(_slot(job), ()))
        ]

    def open_questions(self, group: Group) -> tuple[int, ...]:
        """How many jobs of each kind only the scheduler's history can explain."""
        if self.journal.problem or not self.journal.batches:
            return ()
        if self.run.native_file:  # its size is not on record, so whenever the queue changes, some may have left
            return group.counts["unknown"], 0 if ACCOUNTED in self.journal.marks else 1 + len(group.queued)
        # A task that was killed cannot tell whether that was for time, for memory or by request.
        unconfirmed = sum(not job.native_state for job in group.jobs() if job.state == "failed")
        heard_of = {job.group for job in self.queue}
        heard_of.update(job.group for job in self.journal.records if job.state in FINAL)
        unheard_of = [
            step for name, (step, _) in self.journal.batches.items() if name not in heard_of and step != NOTICE
        ]
        if group.counts["completed"] == group.count and not self.run.is_series:  # then its helpers do not matter
            unheard_of = [step for step in unheard_of if step != HELPER]
        return group.counts["unknown"], unconfirmed, len(unheard_of)

    def batches(self) -> list[Job]:
        """Each array or cluster, as the scheduler is asked about it."""
        return [Job(name, name, schedd=self.run.schedd) for name in self.journal.batches]


def _was_submitted(job: Job, earliest: float, latest: float) -> bool:
    return earliest <= (job.submitted or 0) <= latest


def _slot(job: Job) -> TaskKey | str:
    return job.id if job.waiting else key_of(job)


def open_runs(
    cluster: Cluster, ids: Iterable[str], reads: bool = False, optional: Sequence[str] = (), seeks_reruns: bool = False
) -> tuple[dict[str, TrackedRun], bool]:
    """The runs that have a record, and whether one is in a place that the queue was not asked about so far."""
    journals = cluster.runs.open(ids, cluster.scheduler if reads else None, optional, seeks_reruns)
    new_places = [journal.run.schedd for journal in journals if cluster.scheduler.watch(journal.run.schedd)]
    runs = {journal.run.id: TrackedRun(journal, cluster.scheduler.lists_every_task) for journal in journals}
    return runs, bool(new_places)


def read_journals(cluster: Cluster, runs: Iterable[TrackedRun]) -> dict[str, list[Job]]:
    """For each run whose files changed: the records that did."""
    return cluster.runs.follow([run.journal for run in runs], cluster.scheduler)


def keep_verdicts(cluster: Cluster, run: TrackedRun, jobs: Iterable[Job]) -> None:
    """Adds to the run's journal the outcomes among these that it lacks."""
    if not run.journal.problem and (verdicts := run.unrecorded(jobs)):
        cluster.runs.keep_verdicts(run.journal, verdicts)


def split_by_run(jobs: Sequence[Job], ids: Container[str]) -> tuple[dict[str, list[Job]], list[Job]]:
    """The rows of the queue by run, and those of none of these runs. A DAG's nodes go with their DAGMan job."""
    run_of_dag = {(job.group, job.schedd): job.run for job in jobs if job.step == HELPER}
    by_run: dict[str, list[Job]] = defaultdict(list)
    others: list[Job] = []
    for job in jobs:
        id = job.run or (job.dag and run_of_dag.get((job.dag, job.schedd), ""))
        (by_run[id] if id in ids else others).append(job)
    return dict(by_run), others


def look_up(cluster: Cluster, groups: Sequence[Job], since: float, warnings: list[str]) -> list[Job] | None:
    """None if the scheduler's history is down, which must not take the queue down with it."""
    try:
        return cluster.scheduler.lookup(groups, int(since)) if groups else []
    except (ConnectionLost, LoginFailed):
        return None
    except ClusterError as error:
        warnings.append(f"outcomes are unavailable: {error.headline}")
        return None
