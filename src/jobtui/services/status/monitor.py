"""The user's jobs and runs, kept up to date with one query a cycle."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterable, Sequence

from jobtui.model.group import Entry, Group
from jobtui.model.job import ACTIVE, Job
from jobtui.model.run_folder import ACCOUNTED
from jobtui.schedulers.queries import Listing
from jobtui.services.cluster.connection import Cluster
from jobtui.services.status.foreign import ForeignJobs
from jobtui.services.status.joining import Joining, relatives
from jobtui.services.status.left_secrets import delete_secrets, has_left_secrets
from jobtui.services.status.tracking import TrackedRun, keep_verdicts, look_up, open_runs, read_journals, split_by_run
from jobtui.store.journal import Journal
from jobtui.store.recent import RecentRuns

RECENT_RUNS, RECENT_DAYS = 50, 7


class Monitor:
    """Use it from one thread at a time."""

    def __init__(self, cluster: Cluster, recent_runs: int = RECENT_RUNS, recent_days: int = RECENT_DAYS) -> None:
        """With no recent runs, it reads the records of those runs only that it is asked to `track`."""
        self.cluster = cluster
        self._recent = RecentRuns(recent_runs, recent_days) if recent_runs else None
        self.listing = Listing([])  # what the queue last answered
        self.warnings: tuple[str, ...] = ()
        self.note = ""  # what the last `find` chose between
        self.wants_poll = False  # a journal says something that only the queue can confirm
        self.runs: dict[str, Group] = {}  # each submission by itself
        self.tracked: dict[str, TrackedRun] = {}
        self._answered: dict[str, tuple[object, ...]] = {}  # run -> the questions that the history last answered
        self._without_record: set[str] = set()
        self._just_read: set[str] = set()  # since the queue answered
        self._has_new_place = False
        self._foreign = ForeignJobs(cluster)
        self._joining = Joining()
        self._sought: set[str] = set()  # runs that another's record names

    @property
    def rows(self) -> list[Entry]:
        runs = self.joined_runs
        yet_to_join = {id for id, group in runs.items() if group.run and group.run.joins in runs}
        hidden = self.cleaned | yet_to_join
        return [*(group for id, group in runs.items() if id not in hidden), *self._foreign.entries]

    @property
    def cleaned(self) -> set[str]:
        """The recent runs that only History lists."""
        return self._recent.cleaned if self._recent else set()

    @property
    def joined_runs(self) -> dict[str, Group]:
        """As the user knows them: a run holds its reruns and extensions."""
        return self._joining.runs(self.runs, {id: run.journal for id, run in self.tracked.items()})

    def whole(self, id: str) -> Group:
        """The run that a tracked submission is a part of."""
        joined = self.joined_runs
        return joined.get(id) or next(run for run in joined.values() if id in run.members)

    def track(self, ids: Iterable[str]) -> None:
        """Read these runs' records. They are shown after the next poll."""
        runs, has_new_place = open_runs(self.cluster, [id for id in dict.fromkeys(ids) if id not in self.tracked])
        self.tracked |= runs
        self._has_new_place |= has_new_place

    def poll(self, fresh: bool = False, listing: Listing | None = None, also: Sequence[str] = ()) -> None:
        """One query of the queue. If it fails, the rows stay as they were. It tracks the runs in `also` too."""
        listing = self._list_and_track(fresh, listing, also)
        self.listing, self.wants_poll = listing, False
        listed_at = (listing.asked or time.time()) + self.cluster.transport.login.clock_offset
        warnings = list(listing.warnings)
        queue_of, others = split_by_run(listing.jobs, self.tracked)
        unsettled = self._with_first_submissions(
            id for id in self.tracked if id in queue_of or id in also or self._is_open(id)
        )
        changed = {id for id in self.tracked if id not in self.runs}
        for run in unsettled:
            if run.see_queue(queue_of.get(run.run.id, []), is_whole=not listing.warnings):
                changed.add(run.run.id)
        changed |= self._read_journals([run for run in unsettled if run.run.id not in self._just_read]).keys()
        for run in unsettled:
            self._refresh(run, listed_at, has_changed=run.run.id in changed)
        self._ask_history(unsettled, listed_at, warnings)
        if left := [run for run in unsettled if has_left_secrets(run, self.runs[run.run.id])]:
            delete_secrets(self.cluster, left)
        self._foreign.update(others, listed_at, self.tracked, warnings)
        self.warnings = tuple(warnings)
        if self._unread_relatives():  # one has joined since the last poll
            self.poll(fresh=True)

    def follow(self) -> bool:
        """Read the journals of unfinished runs, which costs the scheduler nothing. True if anything changed."""
        changes = self._read_journals(
            self._with_first_submissions(id for id, group in self.runs.items() if not group.is_done)
        )
        self.wants_poll |= bool(changes and self._unread_relatives())
        for id, records in changes.items():
            before, group = self.runs[id], self._assemble(self.tracked[id])
            was_stopped = any(record.state == "unknown" for record in records)
            was_held = group.counts["held"] > before.counts["held"]
            self.wants_poll |= was_stopped or was_held or _busy_steps(group) != _busy_steps(before)
        return bool(changes)

    def ask_queue(self, fresh: bool) -> Listing:
        asked = time.time()
        listing = self.cluster.scheduler.queue(fresh)
        self._has_new_place = False
        return listing._replace(asked=asked)

    def _list_and_track(self, fresh: bool, listing: Listing | None, also: Sequence[str]) -> Listing:
        # Listed before the query, so that a run submitted meanwhile does not look as if it had vanished.
        recent = self._recent.ids(self.cluster.runs, fresh) if self._recent else []
        recent = [id for id in recent if id not in self.cleaned]
        listing = listing or self.ask_queue(fresh)
        self._just_read = set()
        self._open(also, seeks_reruns=True)
        if self._recent:
            tagged = {job.run for job in listing.jobs if job.run}
            self._track_listed(tagged - self._without_record, recent)
            self._without_record = tagged - self.tracked.keys()
        self._open_relatives()
        if self._has_new_place:
            listing, self._just_read = self.ask_queue(fresh), set()
        return listing

    def _with_first_submissions(self, ids: Iterable[str]) -> list[TrackedRun]:
        """Whatever joins a run is listed in the journal of its first submission."""
        wanted = {each for id in ids for each in (id, self.tracked[id].run.joins)}
        return [run for id, run in self.tracked.items() if id in wanted]

    def _unread_relatives(self) -> set[str]:
        named = {id for run in self.tracked.values() for id in relatives(run.journal)}
        return named - self.tracked.keys() - self._sought

    def _open_relatives(self) -> None:
        """No part of a run is shown without the rest."""
        while new := self._unread_relatives():
            self._sought |= new
            self._open(new, seeks_reruns=True)

    def _track_listed(self, queued: Collection[str], others: Sequence[str]) -> None:
        self._open([*others, *queued])

    def _open(self, ids: Iterable[str], optional: Sequence[str] = (), seeks_reruns: bool = False) -> list[Journal]:
        """Once the queue has answered: track and read these runs. Returns the optional ones that were left unread."""
        new = [id for id in dict.fromkeys(ids) if id not in self.tracked]
        runs, has_new_place = open_runs(self.cluster, new, reads=True, optional=optional, seeks_reruns=seeks_reruns)
        read = {id: run for id, run in runs.items() if not run.journal.is_left_unread}
        self.tracked |= read
        self._just_read |= read.keys()
        self._has_new_place |= has_new_place
        return [run.journal for id, run in runs.items() if id not in read]

    def final_size(self, id: str) -> int | None:
        """That of a tracked run's files, if nothing but their growing could change what became of it."""
        group = self.runs[id]
        is_sure = group.is_done and not group.counts["unknown"] and not self._is_open(id)
        return self.tracked[id].journal.size if is_sure else None

    def _is_open(self, id: str) -> bool:
        """Whether a run that is not in the queue may still change."""
        group, run = self.runs.get(id), self.tracked[id]
        if group is None or not group.is_done or run.queue or id not in self._answered:
            return True
        return bool(self._answered[id]) and not run.is_settled  # a late history may still answer

    def _read_journals(self, runs: list[TrackedRun]) -> dict[str, list[Job]]:
        changes = read_journals(self.cluster, runs)
        for id, records in changes.items():
            if id in self.runs:  # at first sight a journal is history, not news
                self.tracked[id].news.update(record.id for record in records)
        return changes

    def _assemble(self, run: TrackedRun) -> Group:
        self.runs[run.run.id] = group = run.group()
        return group

    def _refresh(self, run: TrackedRun, listed_at: float, has_changed: bool) -> None:
        """Rebuild a run from the new listing, and keep the outcomes that the scheduler will forget."""
        if has_changed or run.is_making_jobs:
            run.is_making_jobs = False
            keep_verdicts(self.cluster, run, run.queue)
            self._assemble(run)
        group = self.runs[run.run.id]
        may_grow = group.counts["unknown"] and not group.queued and "throttle" in run.run.spec and run.journal.batches
        if may_grow and self.cluster.scheduler.is_making_jobs(run.batches()):
            run.is_making_jobs = True
            self._assemble(run)
        if group.queued or run.is_making_jobs:
            run.last_listed, run.is_settled = listed_at, False

    def _ask_history(self, runs: list[TrackedRun], listed_at: float, warnings: list[str]) -> None:
        """One query for all runs: when a run has new questions, and once more when the history has had its time."""
        asking: list[TrackedRun] = []
        for run in runs:
            id = run.run.id
            questions = run.open_questions(self.runs[id])
            if not any(questions):
                self._answered[id] = ()
            elif self._answered.get(id) != (questions, run.could_settle(listed_at)):
                asking.append(run)
                self._answered.pop(id, None)
        if not asking:
            return
        self.cluster.runs.date([run.journal for run in asking])
        batches = [batch for run in asking for batch in run.batches()]
        accounts = look_up(self.cluster, batches, min(run.first_submit for run in asking), warnings)
        if accounts is not None:
            for run in asking:
                self._take_accounts(run, accounts, listed_at)

    def _take_accounts(self, run: TrackedRun, accounts: list[Job], listed_at: float) -> None:
        own = run.own_accounts(accounts)
        keep_verdicts(self.cluster, run, own)
        run.is_settled = run.could_settle(listed_at)
        group = self._assemble(run)
        if group.is_done and own and run.run.native_file:
            self.cluster.runs.mark(run.run.id, ACCOUNTED)
        self._answered[run.run.id] = run.open_questions(group), run.is_settled


def _busy_steps(group: Group) -> list[str]:
    return [step for step, counts in group.step_counts.items() if any(counts[state] for state in ACTIVE)]
