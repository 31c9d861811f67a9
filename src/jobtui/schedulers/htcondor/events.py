"""The job event log, as changes to jobs."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import datetime, timezone, tzinfo
from functools import lru_cache
from typing import Any

from jobtui.schedulers.htcondor.causes import is_removal_for_hold

Fields = dict[str, Any]

_EVENT = re.compile(r"^(\d{3}) \((\d+)\.(\d+)\.\d+\) (\S+[ T]\d\d:\d\d:\d\d)(\S*) ?(.*?)^\.\.\.\n", re.M | re.S)
_USAGE = re.compile(r"Usr (\d+) (\d+):(\d+):(\d+), Sys (\d+) (\d+):(\d+):(\d+) +- +Total Remote")
_RESOURCE = re.compile(r"^\s+(Cpus|GPUs|Memory \(MB\)) +: +(?:(\d+)[\d.]* +)?(\d+) +\d+(?: +\"|\s*$)", re.M | re.I)
_OUT_OF_ORDER = 300  # seconds by which an event may precede the one before it, with no change of the clocks
# What an earlier event said, and a change of state takes back.
_MOVED_ON: Fields = {"reason": "", "cause": "", "hold_code": None, "hold_subcode": None, "ended": None}
_IDLE: Fields = {"state": "pending", "native_state": "Idle", "cause": "matchmaking"}


def parse_events(text: str, zone: tzinfo) -> list[Fields]:
    updates, previous = [], 0
    for event in _EVENT.finditer(text):
        kind, cluster, process, stamp, marker, body = event.groups()
        when = _epoch(stamp, timezone.utc if marker.endswith("Z") else zone, previous)
        previous = when or previous
        if kind in _READERS and (fields := _READERS[kind](when, body)):
            group, index = str(int(cluster)), int(process)
            updates.append({"id": f"{group}.{index}", "group": group, "index": index} | fields)
    return updates


@lru_cache(64)
def _epoch(stamp: str, zone: tzinfo, previous: int) -> int | None:
    try:
        moment = datetime.fromisoformat(stamp).replace(tzinfo=zone)
        if moment.timestamp() < previous - _OUT_OF_ORDER:  # the hour that comes twice when summer time ends
            moment = moment.replace(fold=1)
        return int(moment.timestamp())
    except (ValueError, OverflowError):  # before 8.8 a date has no year
        return None


def _detail(body: str) -> str:
    return "".join(body.split("\n")[1:2]).strip()


def _submitted(when: int | None, body: str) -> Fields:
    node = re.search(r'(?:DAG Node: |DAGNodeName = ")([\w-]+)_(\d+)(?:"|$)', body, re.M)  # before 25, and since
    task = {"step": node[1], "offset": int(node[2])} if node else {}
    return {**_IDLE, "submitted": when, **task}


def _executing(when: int | None, body: str) -> Fields:
    slot = re.search(r"SlotName: \S*@(\S+)|alias=([\w.-]+)", body)
    gpu = re.search(r'DeviceName = "(.*?)"', body)
    return _MOVED_ON | {
        "state": "running",
        "native_state": "Running",
        "node": (slot[1] or slot[2]) if slot else "",
        "gpu_model": gpu[1] if gpu else "",
        "started": when,
        "stopped": None,
        "exit_code": None,
        "signal": None,
    }


def _back_in_queue(when: int | None, body: str) -> Fields:
    """It lost its node, or it exited in order to run again."""
    return _MOVED_ON | _IDLE | {"stopped": when}


def _released(when: int | None, body: str) -> Fields:
    return _MOVED_ON | _IDLE


def _grown(when: int | None, body: str) -> Fields:
    usage = re.search(r"(\d+) +- +MemoryUsage", body)
    return {"memory_used": int(usage[1])} if usage else {}


def _removed(when: int | None, body: str) -> Fields:
    removed, reason = {"native_state": "Removed", "ended": when}, _detail(body)
    if is_removal_for_hold(reason, when):  # the hold's codes and words stay, as they are the cause
        return removed | {"state": "failed"}
    return _MOVED_ON | removed | {"state": "cancelled", "reason": reason}


def _held(when: int | None, body: str) -> Fields:
    codes = re.search(r"Code (\d+) Subcode (-?\d+)", body)
    hold = {"hold_code": int(codes[1]), "hold_subcode": int(codes[2])} if codes else {}
    return {**_MOVED_ON, **hold, "state": "held", "native_state": "Held", "reason": _detail(body), "stopped": when}


def _terminated(when: int | None, body: str) -> Fields:
    outcome = re.search(r"\((return value|signal) (\d+)\)", body)
    if not outcome:
        return _IDLE | {"native_state": f'"{_detail(body)[:60]}"', "cause": "unfamiliar-state"}
    ending = {"signal" if outcome[1] == "signal" else "exit_code": int(outcome[2])}
    state = "completed" if ending.get("exit_code") == 0 else "failed"
    return {**_MOVED_ON, **ending, **_usage(body), "state": state, "native_state": "Completed", "ended": when}


def _usage(body: str) -> Fields:
    fields: Fields = {}
    if cpu := _USAGE.search(body):
        units = (86400, 3600, 60, 1) * 2  # user time, then system time
        fields["cpu_seconds"] = sum(int(n) * unit for n, unit in zip(cpu.groups(), units, strict=True))
    for name, used, requested in _RESOURCE.findall(body):
        key = name.split()[0].lower()
        fields[key] = int(requested) or None
        if key == "memory" and used and int(used):
            fields["memory_used"] = int(used)
    return fields


_READERS: dict[str, Callable[[int | None, str], Fields]] = {
    "000": _submitted,
    "001": _executing,
    "004": _back_in_queue,  # evicted
    "005": _terminated,
    "006": _grown,
    "007": _back_in_queue,  # the shadow failed
    "009": _removed,
    "012": _held,
    "013": _released,
    "014": _executing,  # a node of a parallel job
    "024": _back_in_queue,  # reconnecting failed
}
