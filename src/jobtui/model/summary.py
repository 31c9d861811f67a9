"""What a list shows of a run, without its thousands of tasks."""

from __future__ import annotations

from collections import Counter

from msgspec import Struct

from jobtui.model.job import Job, State


class RunSummary(Struct, frozen=True, omit_defaults=True):
    """Of a `Group`. Tables take this; tabs and actions need the group itself."""

    id: str
    name: str
    state: State
    outcome: str  # as `Group.outcome`
    tally: dict[State, int]
    is_done: bool = False
    is_unread: bool = False  # only its record has been read, so every task counts as unknown
    submitted: int | None = None
    started: int | None = None  # its first task; this and the next are what `ran_for` counts
    stopped: int | None = None
    scheduler_id: str = ""  # as a table shows it
    first_batch: str = ""  # the array or cluster of its first job
    remark: str = ""  # on the job that stands for it: its node, why it waits, or how it failed
    remarks_on_failure: bool = False
    waits_until: int = 0  # a start time that the user set, where the queue's reason does not tell of it
    has_record: bool = False  # jobtui submitted it; the rest is from that record
    is_sweep: bool = False
    has_tries: bool = False  # a rerun or an extension has joined it
    first_run: str = ""  # for a rerun
    labels: dict[str, str] = {}

    @property
    def counts(self) -> Counter[State]:
        return Counter(self.tally)

    @property
    def count(self) -> int:
        return sum(self.tally.values())

    @property
    def may_need_rerun(self) -> bool:
        """After a rerun of only some tasks, what their failure kept from running may be all that is left."""
        return self.has_record and bool(self.tally.get("failed") or (self.has_tries and self.tally.get("cancelled")))

    def ran_for(self, now: float) -> int | None:
        return None if self.started is None else max(0, (self.stopped or int(now)) - self.started)


Listed = Job | RunSummary  # one line of a table of jobs
