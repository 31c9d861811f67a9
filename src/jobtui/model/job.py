"""A job as a scheduler reports it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from jobtui.model.cause import Cause
from jobtui.model.memory import KILLED, NEARLY_FULL

State = Literal["pending", "running", "held", "completed", "failed", "cancelled", "unknown"]
Action = Literal["cancel", "hold", "release"]
ACTIVE: frozenset[State] = frozenset({"pending", "running", "held"})
FINAL: frozenset[State] = frozenset({"completed", "failed", "cancelled"})


class JobId(Struct, frozen=True):
    """An id as a user types it, taken apart by its scheduler's grammar."""

    group: str
    index: int | None = None
    place: str = ""  # the schedd or cluster, where that is not the usual one


class Allocated(Struct, frozen=True, gc=False):
    """What a job has held, on all its nodes and in all its attempts."""

    cpu_seconds: int = 0
    gpu_seconds: int = 0

    def __add__(self, other: Allocated | None) -> Allocated:
        return Allocated(self.cpu_seconds + other.cpu_seconds, self.gpu_seconds + other.gpu_seconds) if other else self


class Job(Struct, frozen=True, gc=False, omit_defaults=True):
    """Times are epoch seconds and sizes MiB. None or an empty string means that the scheduler did not say."""

    id: str
    group: str = ""  # the array or cluster; the id itself for a lone Slurm job
    index: int | None = None  # within the group
    name: str = ""
    state: State = "unknown"
    native_state: str = ""
    reason: str = ""
    submitted: int | None = None
    started: int | None = None  # of the latest attempt; for a waiting Slurm job, see `expected_start`
    ended: int | None = None
    exit_code: int | None = None
    signal: int | None = None
    hold_code: int | None = None
    hold_subcode: int | None = None
    expected_start: int | None = None
    attempts: int | None = None
    cpus: int | None = None
    memory: int | None = None  # on each node, as is `memory_used`
    gpus: int | None = None
    gpu_model: str = ""
    time_limit: int | None = None
    memory_used: int | None = None
    cpu_seconds: float | None = None
    partition: str = ""
    node: str = ""
    workdir: str = ""
    command: str = ""
    stdout: str = ""  # as the scheduler holds it: maybe relative, maybe a pattern
    stderr: str = ""
    schedd: str = ""
    dag: str = ""  # the group of the DAGMan job that submitted it
    own_id: str = ""  # a Slurm array task's plain job id, for %j
    run: str = ""  # the jobtui run that it belongs to
    step: str = ""  # with `offset`, where the job itself says which tasks its group holds
    offset: int = 0
    first_started: int | None = None  # this and the next two come from the scheduler's history only
    preemptions: int | None = None  # attempts that were taken off their node
    lost_seconds: int | None = None  # the run time of the attempts before the latest
    stopped: int | None = None  # when the latest attempt left its node, if the job stayed in the queue after that
    restart: int | None = None  # how often the scheduler had put it back in the queue before this attempt
    part: int | None = None  # which stretch of a job that saves its work and goes back to the queue
    parts: int | None = None  # the most that it may take
    unanswered_part: int | None = None  # the last in which nothing answered the request to save
    worker: str | None = None  # of a packed task: the job that runs it or that it waits for, or "" if none does
    has_left_node: bool = False  # of an ended packed task: any files that it had on its node have come home
    is_doomed: bool = False  # held, but its scheduler is about to remove it
    cause: Cause = ""  # what the native state, the reason and the hold codes come to
    waiting: tuple[tuple[int, int, int], ...] = ()  # (start, stop, step) ranges, if it stands for many array tasks
    cpus_used: float | None = None  # the most at a time; this and the next come from its samples, for History
    gpu_use: float | None = None  # the mean share
    owner: str = ""  # only of a job that was chosen among everyone's; it has no `run`, and is only looked at
    allocated: Allocated | None = None  # of such a job, by the scheduler's own count

    @property
    def count(self) -> int:
        return sum(len(range(*span)) for span in self.waiting) or 1

    @property
    def is_stuck(self) -> bool:
        """Held by the system and not by the user: it will not go on by itself."""
        return self.state == "held" and self.cause not in ("", "held-by-user")

    @property
    def is_behind_build(self) -> bool:
        """It waits for its run's software or image, or never ran for the lack of it."""
        return self.cause in ("building", "build-failed")

    @property
    def ran_out_of_time(self) -> bool:
        return self.cause == "timeout"

    @property
    def ran_out_of_memory(self) -> bool:
        """By the verdict of the scheduler, or of the runtime on the node."""
        return self.cause == "out-of-memory"

    @property
    def was_killed(self) -> bool:
        """As a job is that runs out of memory, whether or not the scheduler says so."""
        has_signs = self.state == "failed" and (self.signal == 9 or self.exit_code == KILLED)
        return self.ran_out_of_memory or (has_signs and not self.cause)

    @property
    def lacked_memory(self) -> bool:
        """A kill alone shows nothing, since `timeout` and people kill too."""
        was_nearly_full = bool(self.memory and (self.memory_used or 0) >= NEARLY_FULL * self.memory)
        return self.ran_out_of_memory or (self.was_killed and was_nearly_full)

    @property
    def failure(self) -> str:
        """How a failed job ended, in a word or two."""
        if self.cause:
            return self.cause.replace("-", " ")
        if self.signal:
            return f"signal {self.signal}"
        if self.exit_code:
            return f"exit {self.exit_code}"
        return self.reason or self.native_state.lower()

    @property
    def is_packed(self) -> bool:
        """Then the scheduler knows nothing of it, and its id is jobtui's own."""
        return self.worker is not None

    @property
    def which_part(self) -> str:
        return f"part {self.part} of at most {self.parts}" if self.part and self.parts else ""

    @property
    def first_node(self) -> str:
        """Of a list such as gpu[03-05,08],cpu1."""
        return re.sub(r"\[(\d+)[^\]]*\]", r"\1", self.node).partition(",")[0]

    @property
    def place(self) -> str:
        """The schedd or cluster that its id names; empty for the usual one."""
        return self.id.partition("@")[2]

    @property
    def suffix(self) -> str:
        return f"@{self.place}" if "@" in self.id else ""

    @property
    def family(self) -> str:
        """The id of the array, cluster or DAG that it is listed under."""
        return (self.dag or self.group) + self.suffix

    def each(self) -> Iterator[Job]:
        """The job itself, or each of the array tasks that it stands for."""
        if not self.waiting:
            yield self
        for span in self.waiting:
            yield from map(self.task, range(*span))

    def task(self, index: int) -> Job:
        if not self.waiting:
            return self
        return replace(self, id=f"{self.group}_{index}{self.suffix}", index=index, waiting=(), own_id="")

    def owned_by(self, owner: str, seconds: int, nodes: int = 1) -> Job:
        """As one of everyone's jobs. `nodes` is for a scheduler that gives `cpus` and `gpus` for each node."""
        allocated = Allocated((self.cpus or 1) * nodes * seconds, (self.gpus or 0) * nodes * seconds)
        return replace(self, owner=owner, allocated=allocated, run="", step="", offset=0)

    def elapsed(self, now: float) -> int | None:
        if self.started is None or (self.ended is None and self.state != "running"):
            return None
        return max(0, (self.stopped or self.ended or int(now)) - self.started)


def unfamiliar(native_state: str) -> str:
    return f"the scheduler gives the state {native_state}, which jobtui does not know"
