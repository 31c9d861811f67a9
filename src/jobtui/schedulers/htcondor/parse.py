"""Job ads and the job event log, as jobs."""

from __future__ import annotations

import calendar
import posixpath
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, Generic, TypeVar

from msgspec.structs import replace

from jobtui.model.job import TO_BE_REMOVED, Job, State
from jobtui.schedulers.base import Listing
from jobtui.schedulers.htcondor.client import FIELD, RECORD

T = TypeVar("T")

ATTRIBUTES = (
    "ClusterId", "ProcId", "JobStatus", "QDate", "JobCurrentStartDate", "EnteredCurrentStatus", "ExitCode",
    "ExitSignal", "HoldReasonCode", "HoldReasonSubCode", "PeriodicRelease", "PeriodicRemove", "NumJobStarts",
    "RequestCpus", "RequestMemory", "RequestGpus", "AllowedExecuteDuration", "ResidentSetSize", "DAGManJobId",
    "JobtuiTasks", "RemoteHost", "HoldReason", "RemoveReason", "Iwd", "Cmd", "Out", "Err", "JobBatchName",
)  # fmt: skip
_EXIT_CODE = "ifThenElse(InteractiveJob =?= true, 0, ExitCode)"  # leaving a session kills its placeholder job
ENDED_ATTRIBUTES = (
    *(_EXIT_CODE if name == "ExitCode" else name for name in ATTRIBUTES),
    "LastRemoteHost", "LastHoldReason", "RemoteUserCpu", "RemoteSysCpu", "JobStartDate", "NumJobCompletions",
    "NumHolds", "RemoteWallClockTime", "LastRemoteWallClockTime", "LastHoldReasonCode", "LastHoldReasonSubCode",
)  # fmt: skip

_STATUS: dict[str, tuple[State, str]] = {
    "1": ("pending", "Idle"),
    "2": ("running", "Running"),
    "3": ("cancelled", "Removed"),
    "4": ("completed", "Completed"),
    "5": ("held", "Held"),
    "6": ("running", "Transferring output"),
    "7": ("pending", "Suspended"),
}
_SPOOLING = 16
_FOR_ITS_HOLD = re.compile("PeriodicRemove expression .*HoldReasonCode")  # a removal that nobody asked for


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


def parse_jobs(table: str, schedd: str = "", suffix: str = "") -> Listing:
    """Rows of ATTRIBUTES or ENDED_ATTRIBUTES. `suffix` tells ids apart where there are several schedds."""
    number, tags, basename = _Memo(_number), _Memo(_tag), _Memo(posixpath.basename)
    word = _Memo(lambda text: "" if text in ("undefined", "error", "/dev/null") else text)
    jobs, malformed = [], 0
    for record in table.split(RECORD)[:-1]:
        try:
            (cluster, process, status, queued, start, entered, code, signal, hold, subcode, releases, removes,
             starts, cpus, memory, gpus, limit, resident, dag, tag, host, reason, removal, workdir, command, out, err,
             name, *more) = record.split(FIELD)  # fmt: skip
            index = int(process)
        except ValueError:
            malformed += 1
            continue
        state, native = _STATUS.get(status) or ("pending", status)
        has_ended, is_held = status in ("3", "4"), status == "5"
        killed_by = number[signal] if status == "4" and code == "undefined" else None
        if (status == "4" and code != "0") or (status == "3" and _FOR_ITS_HOLD.search(removal)):
            state = "failed"
        elif is_held and removes == "true":
            native = TO_BE_REMOVED
        elif is_held and (releases == "true" or number[hold] == _SPOOLING):
            state = "pending"  # it goes on by itself
        if more:
            host, reason = more[0], "" if status != "3" else more[1] if state == "failed" else removal
        run, step, offset = tags[tag]
        used = number[resident]
        jobs.append(
            Job(
                f"{cluster}.{process}{suffix}", word[cluster], index, word[name] or basename[command], state, native,
                word[reason] if is_held or more else "", number[queued], number[start],
                number[entered] if has_ended else None, number[code] if status == "4" else None, killed_by,
                number[hold] if is_held else None, number[subcode] if is_held else None,
                attempts=number[starts] or None, cpus=number[cpus], memory=number[memory], gpus=number[gpus] or None,
                time_limit=number[limit], memory_used=-(-used // 1024) if used else None,
                node=word[host].rpartition("@")[2], workdir=word[workdir],
                cpu_seconds=(number[more[2]] or 0) + (number[more[3]] or 0) if more and number[start] else None,
                command=word[command], stdout=word[out], stderr=word[err], schedd=schedd, dag=word[dag], run=run,
                step=step, offset=offset,
            )
        )  # fmt: skip
        if more[4:]:
            jobs[-1] = _with_attempts(jobs[-1], *(number[text] for text in more[4:]))
    return Listing(jobs, (f"{malformed} of HTCondor's records could not be read",) if malformed else ())


def _with_attempts(
    job: Job, first_start: int | None, completions: int | None, holds: int | None, all_time: int | None,
    last_time: int | None, hold: int | None, subcode: int | None,
) -> Job:  # fmt: skip
    """An attempt that did not exit, and was not held or removed, was preempted."""
    is_removed = job.native_state == "Removed"
    explained = max(completions or 0, not is_removed) + (holds or 0) + is_removed
    return replace(
        job, first_started=first_start, preemptions=max(0, (job.attempts or 0) - explained),
        lost_seconds=all_time - last_time if all_time and last_time is not None else None,
        stopped=job.started + last_time if is_removed and job.started and last_time is not None else None,
        hold_code=hold if is_removed else None, hold_subcode=subcode if is_removed else None,
    )  # fmt: skip


_EVENT = re.compile(r"^(\d{3}) \((\d+)\.(\d+)\.\d+\) (\S+)[ T](\d\d):(\d\d):(\d\d)(\S*) ?(.*?)^\.\.\.\n", re.M | re.S)
_USAGE = re.compile(r"Usr (\d+) (\d+):(\d+):(\d+), Sys (\d+) (\d+):(\d+):(\d+) +- +Total Remote")
_RESOURCE = re.compile(r"^\s+(Cpus|GPUs|Memory \(MB\)) +: +(?:([\d.]+) +)?(\d+) +\d+(?: +\"|\s*$)", re.M | re.I)


@lru_cache(64)
def _midnight(date: str) -> int | None:
    match = re.fullmatch(r"(\d{4})-(0[1-9]|1[0-2])-(\d\d)", date)  # before 8.8 a date has no year
    return calendar.timegm((int(match[1]), int(match[2]), int(match[3]), 0, 0, 0)) if match and int(match[1]) else None


def parse_events(text: str, utc_offset: int) -> list[dict[str, Any]]:
    updates = []
    for event in _EVENT.finditer(text):
        kind, cluster, process, date, hour, minute, second, zone, body = event.groups()
        day, clock = _midnight(date), int(hour) * 3600 + int(minute) * 60 + int(second)
        when = day and day + clock - (0 if zone.endswith("Z") else utc_offset)
        if fields := _event_fields(kind, when, body):
            updates.append(
                {"id": f"{int(cluster)}.{int(process)}", "group": str(int(cluster)), "index": int(process)} | fields
            )
    return updates


def _event_fields(kind: str, when: int | None, body: str) -> dict[str, Any]:
    detail = "".join(body.split("\n")[1:2]).strip()
    fields: dict[str, Any] = {"reason": "", "hold_code": None, "hold_subcode": None, "ended": None}
    if kind == "000":
        node = re.search(r"DAG Node: ([\w-]+)_(\d+)$", body, re.M)
        tasks = {"step": node[1], "offset": int(node[2])} if node else {}
        return {"state": "pending", "native_state": "Idle", "submitted": when} | tasks
    if kind in ("001", "014"):
        slot, gpu = re.search(r"SlotName: \S*@(\S+)|alias=([\w.-]+)", body), re.search(r'DeviceName = "(.*?)"', body)
        fields |= {"node": (slot[1] or slot[2]) if slot else "", "gpu_model": gpu[1] if gpu else ""}
        return fields | {
            "state": "running",
            "native_state": "Running",
            "started": when,
            "stopped": None,
            "exit_code": None,
            "signal": None,
        }
    if kind in ("004", "007", "013", "024"):  # evicted, shadow exception, released, reconnect failed
        return fields | {"state": "pending", "native_state": "Idle"} | ({} if kind == "013" else {"stopped": when})
    if kind == "006" and (usage := re.search(r"(\d+) +- +MemoryUsage", body)):
        return {"memory_used": int(usage[1])}
    if kind == "009" and _FOR_ITS_HOLD.search(detail):
        return {"state": "failed", "native_state": "Removed", "ended": when}
    if kind == "009":
        return fields | {"state": "cancelled", "native_state": "Removed", "ended": when, "reason": detail}
    if kind == "012":
        codes = re.search(r"Code (\d+) Subcode (-?\d+)", body)
        fields |= {"hold_code": int(codes[1]), "hold_subcode": int(codes[2])} if codes else {}
        return fields | {"state": "held", "native_state": "Held", "reason": detail}
    if kind == "005" and (outcome := re.search(r"\((return value|signal) (\d+)\)", body)):
        fields |= {"signal" if outcome[1] == "signal" else "exit_code": int(outcome[2])} | _usage(body)
        state = "completed" if fields.get("exit_code") == 0 else "failed"
        return fields | {"state": state, "native_state": "Completed", "ended": when}
    return {}


def _usage(body: str) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    if cpu := _USAGE.search(body):
        fields["cpu_seconds"] = sum(
            int(n) * unit for n, unit in zip(cpu.groups(), (86400, 3600, 60, 1) * 2, strict=True)
        )
    for name, used, requested in _RESOURCE.findall(body):
        key = name.split()[0].lower()
        fields[key] = int(requested) or None
        if key == "memory" and _number(used):
            fields["memory_used"] = _number(used)
    return fields
