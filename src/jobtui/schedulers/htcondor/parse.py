"""Job ads, as jobs."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable
from operator import attrgetter
from typing import Generic, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from jobtui.model.job import Job, State
from jobtui.schedulers.htcondor.causes import SPOOLING, is_removal_for_hold, with_cause
from jobtui.schedulers.htcondor.client import FIELD, RECORD
from jobtui.schedulers.queries import Listing, doubts

T = TypeVar("T")


class _Ad(Struct, gc=False):
    """The attributes that are asked of the queue, as printed."""

    ClusterId: str
    ProcId: str
    JobStatus: str
    QDate: str
    JobCurrentStartDate: str
    EnteredCurrentStatus: str
    ExitCode: str
    ExitSignal: str
    TerminationPending: str
    HoldReasonCode: str
    HoldReasonSubCode: str
    PeriodicRelease: str
    PeriodicRemove: str
    NumJobStarts: str
    RequestCpus: str
    RequestMemory: str
    RequestGpus: str
    AllowedExecuteDuration: str
    ResidentSetSize: str
    DAGManJobId: str
    JobtuiTasks: str
    RemoteHost: str
    HoldReason: str
    RemoveReason: str
    Iwd: str
    Cmd: str
    Out: str
    Err: str
    JobBatchName: str


class _EndedAd(_Ad, gc=False):
    """Those that are asked of the history."""

    LastRemoteHost: str
    LastHoldReason: str
    RemoteUserCpu: str
    RemoteSysCpu: str
    JobStartDate: str
    NumJobCompletions: str
    NumHolds: str
    RemoteWallClockTime: str
    LastRemoteWallClockTime: str
    LastHoldReasonCode: str
    LastHoldReasonSubCode: str


ATTRIBUTES = _Ad.__struct_fields__
_EXIT_CODE = "ifThenElse(InteractiveJob =?= true, 0, ExitCode)"  # leaving a session kills its placeholder job
ENDED_ATTRIBUTES = tuple(_EXIT_CODE if name == "ExitCode" else name for name in _EndedAd.__struct_fields__)
OWNER_ATTRIBUTES = ("Owner", "JobUniverse", "MinHosts", "RemoteWallClockTime")  # before either of those
_ON_ACCESS_POINT = ("7", "12")  # universes that take nothing of the pool; DAGMan runs in one

_SHARED_ATTRIBUTES = attrgetter(
    "JobStatus", "JobBatchName", "Cmd", "RequestCpus", "RequestMemory", "RequestGpus", "AllowedExecuteDuration",
    "DAGManJobId", "JobtuiTasks", "HoldReason", "HoldReasonCode", "HoldReasonSubCode", "PeriodicRelease",
    "PeriodicRemove",
)  # fmt: skip

_REMOVED, _COMPLETED = "3", "4"
_STATUS: dict[str, tuple[State, str]] = {
    "1": ("pending", "Idle"),
    "2": ("running", "Running"),
    _REMOVED: ("cancelled", "Removed"),
    _COMPLETED: ("completed", "Completed"),
    "5": ("held", "Held"),
    "6": ("running", "Transferring output"),
    "7": ("pending", "Suspended"),
}


class _Memo(dict[str, T], Generic[T]):
    """Most values repeat from job to job; converting each once also makes the jobs share them."""

    def __init__(self, convert: Callable[[str], T]) -> None:
        self.convert = convert

    def __missing__(self, text: str) -> T:
        self[text] = value = self.convert(text)
        return value


def _number(text: str) -> int | None:
    try:
        return int(float(text))
    except (ValueError, OverflowError):
        return None


def _tag(text: str) -> tuple[str, str, int]:
    match = re.fullmatch(r"([\w-]+)/([\w-]+)/(\d+)", text)
    return (match[1], match[2], int(match[3])) if match else ("", "", 0)


def _word(text: str) -> str:
    return "" if text in ("undefined", "error", "/dev/null") else text


def parse_jobs(table: str, schedd: str = "", suffix: str = "", owned_at: float | None = None) -> Listing:
    """Rows of ATTRIBUTES or ENDED_ATTRIBUTES. `suffix` tells ids apart where there are several schedds.

    With `owned_at`, the time on the cluster, each row starts with OWNER_ATTRIBUTES.
    """
    reader, jobs, malformed = _Reader(schedd, suffix), [], 0
    *records, rest = table.split(RECORD)
    for record in records:
        values = record.split(FIELD)
        try:
            jobs.append(reader.job(values) if owned_at is None else reader.owned_job(values, owned_at))
        except (TypeError, ValueError):
            malformed += 1
    return Listing(jobs, doubts("HTCondor", jobs, malformed, rest))


class _Reader:
    def __init__(self, schedd: str, suffix: str) -> None:
        self.schedd, self.suffix = schedd, suffix
        self.number, self.word = _Memo(_number), _Memo(_word)
        self._alike: dict[tuple[str, ...], Job] = {}
        self.host = _Memo(lambda slot: _word(slot).rpartition("@")[2])

    def owned_job(self, values: list[str], now: float) -> Job:
        """RemoteWallClockTime grows only as an attempt ends."""
        owner, universe, hosts, past, *rest = values
        job = self.job(rest)
        seconds = (self.number[past] or 0) + ((job.elapsed(now) or 0) if job.state == "running" else 0)
        return job.owned_by(self.word[owner], 0 if universe in _ON_ACCESS_POINT else seconds, self.number[hosts] or 1)

    def job(self, values: list[str]) -> Job:
        ad = _Ad(*values) if len(values) == len(ATTRIBUTES) else _EndedAd(*values)
        # An ended job lingers in the queue for a moment, and DAGMan's exit removes any node that is still there.
        if ad.TerminationPending == "true" and ad.JobStatus == _REMOVED:
            ad.JobStatus = _COMPLETED
        job = self._as_listed(ad)
        if isinstance(ad, _EndedAd):
            job = self._with_usage(job, ad)
        if job.native_state == "Completed":
            return self._exited(job, ad)
        if job.native_state == "Removed":
            return with_cause(self._removed(job, ad))
        return job

    def _as_listed(self, ad: _Ad) -> Job:
        """A long queue is mostly jobs that are alike, so each starts as a copy of what they share."""
        number, word = self.number, self.word
        shared = _SHARED_ATTRIBUTES(ad)
        if shared not in self._alike:
            self._alike[shared] = self._shared_part(ad)
        kibibytes_used = number[ad.ResidentSetSize]
        return replace(
            self._alike[shared],
            id=f"{ad.ClusterId}.{ad.ProcId}{self.suffix}",
            group=word[ad.ClusterId],
            index=int(ad.ProcId),
            submitted=number[ad.QDate],
            started=number[ad.JobCurrentStartDate],
            attempts=number[ad.NumJobStarts] or None,
            memory_used=-(-kibibytes_used // 1024) if kibibytes_used else None,
            node=self.host[ad.RemoteHost],
            workdir=word[ad.Iwd],
            stdout=word[ad.Out],
            stderr=word[ad.Err],
        )

    def _shared_part(self, ad: _Ad) -> Job:
        """It may read only _SHARED_ATTRIBUTES."""
        number, word = self.number, self.word
        state, native_state = _STATUS.get(ad.JobStatus) or ("pending", ad.JobStatus)
        run, step, offset = _tag(ad.JobtuiTasks)
        job = Job(
            id="",
            name=word[ad.JobBatchName] or posixpath.basename(ad.Cmd),
            state=state,
            native_state=native_state,
            cpus=number[ad.RequestCpus],
            memory=number[ad.RequestMemory],
            gpus=number[ad.RequestGpus] or None,
            time_limit=number[ad.AllowedExecuteDuration],
            command=word[ad.Cmd],
            schedd=self.schedd,
            dag=word[ad.DAGManJobId],
            run=run,
            step=step,
            offset=offset,
            cause="" if ad.JobStatus in _STATUS else "unfamiliar-state",
        )
        return with_cause(self._held(job, ad) if state == "held" else job)

    def _held(self, job: Job, ad: _Ad) -> Job:
        code, is_to_be_removed = self.number[ad.HoldReasonCode], ad.PeriodicRemove == "true"
        goes_on_by_itself = not is_to_be_removed and (ad.PeriodicRelease == "true" or code == SPOOLING)
        return replace(
            job,
            state="pending" if goes_on_by_itself else "held",
            is_doomed=is_to_be_removed,  # the schedd acts on periodic_remove only once a minute
            reason=self.word[ad.HoldReason],
            hold_code=code,
            hold_subcode=self.number[ad.HoldReasonSubCode],
        )

    def _exited(self, job: Job, ad: _Ad) -> Job:
        return replace(
            job,
            state="completed" if ad.ExitCode == "0" else "failed",
            ended=self.number[ad.EnteredCurrentStatus],
            exit_code=self.number[ad.ExitCode],
            signal=self.number[ad.ExitSignal] if ad.ExitCode == "undefined" else None,
        )

    def _removed(self, job: Job, ad: _Ad) -> Job:
        ended = self.number[ad.EnteredCurrentStatus]
        if is_removal_for_hold(ad.RemoveReason, ended):
            job = replace(job, state="failed", reason=self.word[ad.LastHoldReason] if isinstance(ad, _EndedAd) else "")
        else:
            job = replace(job, reason=self.word[ad.RemoveReason])
        if not isinstance(ad, _EndedAd):
            return replace(job, ended=ended)
        last_time = self.number[ad.LastRemoteWallClockTime]
        return replace(
            job,
            ended=ended,
            stopped=job.started + last_time if job.started and last_time is not None else None,
            hold_code=self.number[ad.LastHoldReasonCode],
            hold_subcode=self.number[ad.LastHoldReasonSubCode],
        )

    def _with_usage(self, job: Job, ad: _EndedAd) -> Job:
        number = self.number
        all_time, last_time = number[ad.RemoteWallClockTime], number[ad.LastRemoteWallClockTime]
        # An attempt that did not exit, and was not held or removed, was preempted.
        exits, holds = number[ad.NumJobCompletions] or 0, number[ad.NumHolds] or 0
        explained = holds + (exits + 1 if job.native_state == "Removed" else max(exits, 1))
        return replace(
            job,
            node=self.host[ad.LastRemoteHost],
            cpu_seconds=(number[ad.RemoteUserCpu] or 0) + (number[ad.RemoteSysCpu] or 0) if job.started else None,
            first_started=number[ad.JobStartDate],
            preemptions=max(0, (job.attempts or 0) - explained),
            lost_seconds=all_time - last_time if all_time and last_time is not None else None,
        )
