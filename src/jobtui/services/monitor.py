"""The user's jobs and runs, kept up to date with one query a cycle."""

from __future__ import annotations

import re
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from jobtui.model.errors import ClusterError, ConnectionLost, InputError, LoginFailed
from jobtui.model.group import Group, Task
from jobtui.model.job import ACTIVE, FINAL, Job
from jobtui.model.run import HELPER
from jobtui.schedulers.base import Listing
from jobtui.services.assemble import GONE, assemble, filled, key_of
from jobtui.services.cluster import Cluster
from jobtui.store.runs import Journal, is_run_id

RECENT_RUNS, RECENT_DAYS = 50, 7
MAX_ENDED = 20_000  # jobs of other tools that stay listed after they have left the queue

Row = Job | Group


class Found(NamedTuple):
    group: Group
    part: tuple[Task, ...] = ()  # where the id named only some of its tasks

    @property
    def task(self) -> Task | None:
        return self.part[0] if len(self.part) == 1 else None

    def tasks(self) -> Iterable[Task]:
        return self.part or self.group.tasks()


class Monitor:
    """Use it from one thread at a time."""

    def __init__(self, cluster: Cluster, recent_runs: int = RECENT_RUNS, recent_days: int = RECENT_DAYS) -> None:
        """With no recent runs, it reads the records of those runs only that it is asked to `track`."""
        self.cluster, self._recent = cluster, (recent_runs, recent_days)
        self.warnings: tuple[str, ...] = ()
        self.wants_poll = False  # a journal says something that only the queue can confirm
        self.runs: dict[str, Group] = {}
        self._journals: dict[str, Journal] = {}
        self._queue_of: dict[str, list[Job]] = {}
        self._fresh: dict[str, set[str]] = defaultdict(set)
        self._making: set[str] = set()
        self._looked_up: dict[str, tuple[int, int]] = {}  # run -> what it lacked when we last asked
        self._without_record: set[str] = set()
        self._others: list[Job] = []
        self._ended: dict[str, Job] = {}
        self._other_rows: list[Row] = []
        self._polled = time.time()

    @property
    def rows(self) -> list[Row]:
        return [*self.runs.values(), *self._other_rows]

    def track(self, ids: Iterable[str]) -> None:
        """Read these runs' records. They are shown after the next poll."""
        new = [id for id in dict.fromkeys(ids) if id not in self._journals]
        self._journals |= {journal.run.id: journal for journal in self.cluster.runs.open(new)}

    def poll(self, fresh: bool = False, listing: Listing | None = None) -> None:
        """One query of the queue. If it fails, the rows stay as they were."""
        # Listed before the query, so that a run submitted meanwhile does not look as if it had vanished.
        recent = self.cluster.runs.recent(*self._recent) if self._recent[0] else []
        started = time.time()
        listing = listing or self.cluster.scheduler.queue(fresh)
        tagged = {job.run for job in listing.jobs if job.run} if self._recent[0] else set()
        self.track([*recent, *(tagged - self._without_record)])
        self._without_record = tagged - set(self._journals)
        self.warnings, self.wants_poll = listing.warnings, False

        queue_of, others = self._split(listing.jobs)
        unsettled = [id for id in self._journals if id in queue_of or id not in self.runs or self._is_open(id)]
        stale = {id for id in unsettled if self._fresh.pop(id, None) or queue_of.get(id) != self._queue_of.get(id)}
        self._queue_of = queue_of
        stale |= self._read_journals(unsettled) | (set(unsettled) - set(self.runs)) | self._making
        self._settle([self._journals[id] for id in unsettled if id in stale or self._is_open(id)], stale)
        self._update_others(others)
        self._polled = started

    def follow(self) -> bool:
        """Read the journals of unfinished runs, which costs the scheduler nothing. True if anything changed."""
        changed = self._read_journals([id for id, group in self.runs.items() if not group.is_done])
        for id in changed:
            before, group = self.runs[id], self._assemble(id)
            was_stopped = any(self._journals[id].jobs[job].state == "unknown" for job in self._fresh[id])
            was_held = group.counts["held"] > before.counts["held"]
            self.wants_poll |= was_stopped or was_held or _busy_steps(group) != _busy_steps(before)
        return bool(changed)

    def _is_open(self, id: str) -> bool:
        return (
            id not in self.runs
            or not self.runs[id].is_done
            or (bool(self.runs[id].counts["unknown"]) and id not in self._looked_up)
        )

    def _split(self, jobs: list[Job]) -> tuple[dict[str, list[Job]], list[Job]]:
        journals = self._journals
        dags = {job.group: job.run for job in jobs if job.run and job.step == HELPER}
        queue_of: dict[str, list[Job]] = defaultdict(list)
        others: list[Job] = []
        for job in jobs:
            id = job.run or (job.dag and dags.get(job.dag, ""))
            (queue_of[id] if id in journals else others).append(job)
        return dict(queue_of), others

    def _read_journals(self, ids: Sequence[str]) -> set[str]:
        changed = self.cluster.runs.follow([self._journals[id] for id in ids])
        for id, jobs in changed.items():
            if id in self.runs:  # at first sight a journal is history, not news
                self._fresh[id].update(job.id for job in jobs)
        return set(changed)

    def _assemble(self, id: str) -> Group:
        queue, is_whole = self._queue_of.get(id, []), self.cluster.scheduler.lists_every_task
        self.runs[id] = assemble(self._journals[id], queue, self._fresh[id], id in self._making, is_whole)
        return self.runs[id]

    def _settle(self, journals: list[Journal], stale: set[str]) -> None:
        """Rebuild runs, keep the outcomes that the scheduler will forget, and ask about tasks that have none."""
        scheduler, missing = self.cluster.scheduler, list[Journal]()
        for journal in journals:
            id = journal.run.id
            self._making.discard(id)
            self._keep(journal, self._queue_of.get(id, []))
            group = self._assemble(id) if id in stale else self.runs[id]
            may_grow = group.counts["unknown"] and not group.queued and "throttle" in journal.run.spec
            if may_grow and journal.batches and scheduler.is_making_jobs([Job(name, name) for name in journal.batches]):
                self._making.add(id)
                group = self._assemble(id)
            gaps = group.counts["unknown"], self._left_unseen(journal, group)
            if any(gaps) and gaps != self._looked_up.get(id):
                missing.append(journal)
                self._looked_up[id] = gaps
        groups = [Job(name, name, schedd=journal.run.schedd) for journal in missing for name in journal.batches]
        found = self._lookup(groups, min((journal.run.created for journal in missing), default=0))
        for journal in missing:
            if found is None:
                del self._looked_up[journal.run.id]
            # The scheduler's ids start again when it is reinstalled; a job from another time is not this run's.
            ours = [
                job for job in found or () if (job.dag or job.group) in journal.batches or job.group in journal.batches
            ]
            self._keep(
                journal,
                [
                    job
                    for job in ours
                    if job.run in ("", journal.run.id) and (job.submitted or 0) > journal.run.created - 3600
                ],
            )
            if self._assemble(journal.run.id).is_done and found and journal.run.native_file:
                self.cluster.runs.mark(journal.run.id, "accounted")

    def _left_unseen(self, journal: Journal, group: Group) -> int:
        """Tasks of a run that goes on, whose whole batch has left the queue without a word."""
        if journal.run.native_file:  # its size is not on record, so whenever the queue changes, some may have left
            return 0 if "accounted" in journal.marks else 1 + len(group.queued)
        heard_of = {job.group for job in (*self._queue_of.get(group.id, ()), *journal.jobs.values())}
        return sum(name not in heard_of and step != HELPER for name, (step, _) in journal.batches.items())

    def _keep(self, journal: Journal, jobs: Iterable[Job]) -> None:
        kept = {
            key_of(job) if not job.waiting else job.id
            for job in journal.jobs.values()
            if job.native_state and job.state in FINAL
        }
        if new := [job for job in jobs if job.state in FINAL and (job.id if job.waiting else key_of(job)) not in kept]:
            self.cluster.runs.keep_verdicts(journal, new)

    def _lookup(self, groups: Sequence[Job], since: int) -> list[Job] | None:
        """None if the scheduler's history is down, which must not take the queue down with it."""
        try:
            return self.cluster.scheduler.lookup(groups, since) if groups else []
        except (ConnectionLost, LoginFailed):
            return None
        except ClusterError as error:
            self.warnings += (f"outcomes are unavailable: {str(error).splitlines()[0]}",)
            return None

    def _update_others(self, jobs: list[Job]) -> None:
        """Jobs that jobtui did not submit. One that leaves the queue stays listed, with its outcome."""
        if jobs == self._others:
            return
        present, groups = {job.id for job in jobs}, {job.group for job in jobs}
        left = [job for job in self._others if job.id not in present and job.run not in self._journals]
        left = [job for job in left if not (job.waiting and job.state in ACTIVE and job.group in groups)][-MAX_ENDED:]
        unexplained = {(job.group, job.schedd): job for job in left if job.state in ACTIVE}
        found = [
            job for job in self._lookup(list(unexplained.values()), int(self._polled) - 300) or () if job.state in FINAL
        ]
        explained = {job.group for job in found}
        for job in left:
            if job.state in FINAL or not (job.waiting and job.group in explained):
                self._ended[job.id] = (
                    job if job.state in FINAL else replace(job, state="unknown", native_state="", reason=GONE)
                )
        for job in found:
            self._ended[job.id] = filled(job, self._ended.get(job.id, job))
        excess = list(islice(self._ended, max(0, len(self._ended) - MAX_ENDED)))
        for id in [*excess, *(present & self._ended.keys())]:
            self._ended.pop(id, None)
        self._others = jobs
        self._other_rows = fold([*jobs, *self._ended.values()], self._other_rows)

    def find(self, id: str, listing: Listing | None = None) -> Found:
        """A run by the id that submit printed, or a job, array or cluster by the scheduler's. It polls."""
        match = re.fullmatch(r"(.+?)(?:(?:_|\.(?=\d+(?:@|$)))(\d+))?(?:@(.+))?", id)
        if not match or not re.fullmatch(r"[\w.@+-]+", id, re.ASCII):
            raise InputError(f"{id!r} is not a run or job id")
        name, index, schedd = (
            (id, None, "") if is_run_id(id) else (match[1], int(match[2]) if match[2] else None, match[3] or "")
        )
        listing = listing or self.cluster.scheduler.queue(fresh=True)
        if index is None and (task := next((job for job in listing.jobs if _is_task_numbered(job, name)), None)):
            return self.find(task.id, listing)
        listed = [job for job in listing.jobs if job.group == name and job.id.partition("@")[2] == schedd]
        if is_run_id(name.partition(".")[0]):
            candidates = [name.partition(".")[0]]
        else:
            candidates = [job.run for job in listed[:1] if job.run] if listed else self.cluster.runs.holding(name)[:1]
        self.track(candidates)
        self.poll(listing=listing)
        group = next((self.runs[run] for run in candidates if run in self.runs), None)
        if group and group.run and name.isdecimal() and not listed:  # each schedd numbers its own jobs
            asked = schedd or "".join(self.cluster.profile.htcondor.schedds[:1])
            group = group if group.run.schedd == asked else None
        if not group and name.replace("+", "").isdecimal():
            ended = (
                self._lookup([Job(name, name, schedd=schedd)], min([job.submitted or 0 for job in listed] or [0]))
                if not listed or listed[0].index is not None
                else []
            )
            # A scheduler may take an id that it cannot read, or 0, for no restriction at all.
            ours = [job for job in ended or () if name in (job.group, job.group.partition("+")[0], job.own_id, job.dag)]
            known = {job.id: job for job in [*(job for job in ours if job.state in FINAL or not listed), *listed]}
            group = Group.of(name, list(known.values())) if known else None
            if group and not listed and group.lead.run:  # DAGMan submitted it, so the run's ids do not list it
                self.track([group.lead.run])
                self.poll(listing=listing)
                group = self.runs.get(group.lead.run, group)
        if not group and self.warnings:  # it may be known to whatever did not answer
            raise ClusterError(f"{id} is not in the queue, and {self.warnings[-1]}")
        if not group:
            raise InputError(f"{self.cluster.profile.name} has no run or job {id}")
        if name == group.id and index is None:
            return Found(group)
        tasks = [task for task in group.tasks() if task.job.group == name and index in (None, task.job.index)]
        if not tasks and group.run:
            return self._find_bystander(group, name, index, listed)
        if index is not None and not tasks:
            raise InputError(f"{name} has no task {index}")
        return Found(group, tuple(tasks) if len(tasks) < group.count else ())

    def _find_bystander(self, run: Group, name: str, index: int | None, listed: list[Job]) -> Found:
        """A job of a run that is none of its tasks: an earlier try, or one that steers. DAGMan stands for its run."""
        journal = self._journals[run.id]
        if next(iter(journal.batches.items()), None) == (name, (HELPER, 0)) and not index:
            return Found(run)
        known = {job.id: job for job in (*journal.jobs.values(), *listed) if job.group == name}
        jobs = [
            replace(task, run=run.id) for job in known.values() for task in job.each() if index in (None, task.index)
        ]
        if not jobs:
            raise InputError(
                f"{name} has no task {index}" if known else f"{name} was part of {run.id}; name that instead"
            )
        return Found(Group.of(name, jobs))


def _is_task_numbered(job: Job, number: str) -> bool:
    """Slurm gives each array task a number of its own too. The array's number means the whole array."""
    return job.own_id == number != job.group and job.index is not None


def _busy_steps(group: Group) -> list[str]:
    return [step for step, counts in group.step_counts.items() if any(counts[state] for state in ACTIVE)]


def fold(jobs: list[Job], before: Sequence[Row] = ()) -> list[Row]:
    """One row for each array, cluster or DAG. A group that has not changed is not made again."""
    members: dict[tuple[str, str], list[Job]] = defaultdict(list)
    for job in jobs:
        members[job.dag or job.group, job.schedd].append(job)
    old = {row.id: row for row in before if isinstance(row, Group)}
    rows: list[Row] = []
    for group in members.values():
        if len(group) == 1 and not group[0].waiting:
            rows.append(group[0])
            continue
        id = group[0].family
        rows.append(old[id] if id in old and old[id].steps[""] == group else Group.of(id, group))
    return rows
