"""A job as a scheduler reports it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from jobtui.model.memory import KILLED

State = Literal["pending", "running", "held", "completed", "failed", "cancelled", "unknown"]
Action = Literal["cancel", "hold", "release"]
ACTIVE: frozenset[State] = frozenset({"pending", "running", "held"})
FINAL: frozenset[State] = frozenset({"completed", "failed", "cancelled"})
OVER_TIME = 47  # HTCondor's hold code, and the subcode of the policy hold that stands in for it
POLICY_HOLDS = (3, 21, 26, 34)  # by the job's own policy, the node's, the site's, and for using too much
_OVER_MEMORY = 102  # their subcode
TO_BE_REMOVED = "Held, to be removed"  # a native state: the schedd acts on periodic_remove only once a minute
_SYSTEM_HOLDS = {"JobHeldAdmin", "JobHoldMaxRequeue", "launch failed requeued held"}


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
    memory: int | None = None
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
    waiting: tuple[tuple[int, int, int], ...] = ()  # (start, stop, step) ranges, if it stands for many array tasks

    @property
    def count(self) -> int:
        return sum(len(range(*span)) for span in self.waiting) or 1

    @property
    def is_stuck(self) -> bool:
        """Held by the system and not by the user: it will not go on by itself."""
        return self.state == "held" and (self.hold_code not in (None, 1, 15, 16) or self.reason in _SYSTEM_HOLDS)

    @property
    def ran_out_of_time(self) -> bool:
        is_held_for_it = self.hold_code == OVER_TIME or (self.hold_code, self.hold_subcode) == (3, OVER_TIME)
        return self.native_state == "TIMEOUT" or is_held_for_it

    @property
    def ran_out_of_memory(self) -> bool:
        """By the scheduler's own verdict. Hold 34 has no subcode on pools where it means memory alone."""
        is_about_memory = self.hold_subcode == _OVER_MEMORY or "memory" in self.reason.lower()
        is_held_for_it = (self.hold_code in POLICY_HOLDS and is_about_memory) or (
            self.hold_code == 34 and not self.hold_subcode
        )
        return self.native_state == "OUT_OF_MEMORY" or is_held_for_it

    @property
    def was_killed(self) -> bool:
        """As a job is that runs out of memory, whether or not the scheduler says so."""
        has_signs = self.state == "failed" and (self.signal == 9 or self.exit_code == KILLED)
        return self.ran_out_of_memory or (has_signs and not self.ran_out_of_time)

    @property
    def failure(self) -> str:
        """How a failed job ended, in a word or two."""
        if self.ran_out_of_time or self.ran_out_of_memory:
            return "timeout" if self.ran_out_of_time else "out of memory"
        if self.native_state.isupper() and self.native_state != "FAILED":
            return self.native_state.lower().replace("_", " ")
        return f"signal {self.signal}" if self.signal else f"exit {self.exit_code}" if self.exit_code else self.reason

    @property
    def family(self) -> str:
        """The id of the array, cluster or DAG that it is listed under."""
        return (self.dag or self.group) + "".join(self.id.partition("@")[1:])

    def each(self) -> Iterator[Job]:
        """The job itself, or each of the array tasks that it stands for."""
        if not self.waiting:
            yield self
        for span in self.waiting:
            yield from map(self.task, range(*span))

    def task(self, index: int) -> Job:
        return replace(self, id=f"{self.group}_{index}", index=index, waiting=(), own_id="") if self.waiting else self

    def elapsed(self, now: float) -> int | None:
        if self.started is None or (self.ended is None and self.state != "running"):
            return None
        return max(0, (self.stopped or self.ended or int(now)) - self.started)
