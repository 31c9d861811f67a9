"""What squeue prints, as jobs, and the kinds of field that sacct shares with it."""

from __future__ import annotations

import re
from functools import lru_cache
from sys import intern
from typing import NamedTuple

from msgspec import Struct

from jobtui.model.job import ACTIVE, Job, State
from jobtui.model.run import HELPER, ONLY_STEP
from jobtui.schedulers.queries import Listing, doubts
from jobtui.schedulers.slurm.causes import STATES, cause_of
from jobtui.schedulers.slurm.ids import split_id

# A name may hold any printable character and line breaks, so control characters separate things.
FIELD, RECORD = "\x1f", "\x1e"
_QUEUE_FIELDS = (
    "JobArrayID JobID State Reason SubmitTime StartTime EndTime TimeLimit tres-alloc tres-per-node Partition "
    "NodeList exit_code RestartCnt WorkDir StdOut StdErr Command Name"
)
QUEUE_FORMAT = f":0{FIELD},".join(_QUEUE_FIELDS.split()) + f":0{RECORD}"
OWNED_FORMAT = f"UserName:0{FIELD},TimeUsed:0{FIELD},{QUEUE_FORMAT}"


class _Record(Struct, gc=False):
    """The fields of QUEUE_FORMAT, in its order."""

    id: str
    own_id: str
    state: str
    reason: str
    submitted: str
    start: str
    end: str
    limit: str
    tres: str
    per_node: str
    partition: str
    node: str
    exit_code: str
    restarts: str
    workdir: str
    stdout: str
    stderr: str
    command: str
    name: str


_SEPARATORS = len(_Record.__struct_fields__) - 1  # the name comes last, and may hold more
_BLANK = {"", "None", "N/A", "(null)", "None assigned", "Unknown"}
# Before 23.02 the script's arguments follow its path.
_RUN_FILE = re.compile(
    r"/slurm/([\w-]+)/(?:job\.sbatch|step-([\w-]+)\.sbatch"
    r"|(submit\.sh|(?:helper|build)-\d+\.sbatch)|native/[^/]+)(?: [^/]*)?$"
)
_CLUSTER_LINES = re.compile(r"\A(?:\s*CLUSTER: .*\n)+")  # what --clusters prints before each one's jobs
_MEBIBYTES = {"": 2**-20, "K": 2**-10, "M": 1, "G": 2**10, "T": 2**20, "P": 2**30}


def as_text(field: str) -> str:
    return "" if field in _BLANK else intern(field)


def as_number(field: str) -> int | None:
    """None for 0 too, which Slurm prints for "not set"."""
    return int(field) or None if field.isdecimal() else None


@lru_cache(1024)
def seconds(field: str) -> float | None:
    match = re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):(\d+(?:\.\d+)?)", field)
    return match and sum(float(n or 0) * unit for n, unit in zip(match.groups(), (86400, 3600, 60, 1), strict=True))


def mebibytes(field: str) -> int | None:
    match = re.fullmatch(r"(\d+(?:\.\d+)?)([KMGTP]?)", field)
    return round(float(match[1]) * _MEBIBYTES[match[2]]) if match else None


class Allocation(NamedTuple):
    cpus: int | None
    memory: int | None  # on each node
    gpus: int | None
    gpu_model: str


def tres_amounts(tres: str) -> dict[str, str]:
    return dict(re.findall(r"([^,=]+)=([^,]*)", tres))


@lru_cache(1024)
def allocation(tres: str, per_node: str = "") -> Allocation:
    """A GPU may be listed untyped, typed, or both."""
    amounts = tres_amounts(tres)
    typed = {
        name.removeprefix("gres/gpu:"): int(count)
        for name, count in amounts.items()
        if name.startswith("gres/gpu:") and count.isdecimal()
    }
    asked = re.search(r"(?:^|[,/:])gpu(?::(?!\d+(?:$|[,(]))([^:,=(]+))?(?:[:=](\d+))?(?:$|[,(])", per_node)
    asked_model, asked_count = (asked[1] or "", int(asked[2] or 1)) if asked else ("", None)
    memory, nodes = mebibytes(amounts.get("mem", "")), as_number(amounts.get("node", "")) or 1
    return Allocation(
        cpus=as_number(amounts.get("cpu", "")),
        memory=memory and memory // nodes,
        gpus=as_number(amounts.get("gres/gpu", "")) or sum(typed.values()) or asked_count,
        gpu_model=",".join(typed) or asked_model,
    )


class Status(NamedTuple):
    state: State
    exit_code: int | None = None
    signal: int | None = None


@lru_cache(1024)
def status(native: str, reason: str, exit_code: str) -> Status:
    state = STATES.get(native, "pending")  # an unfamiliar state is taken as unfinished
    if state == "pending" and re.search("Held|held|JobHoldMaxRequeue", reason):
        return Status("held")
    code, _, signal = exit_code.partition(":")
    if state in ACTIVE or not code.isdecimal():
        return Status(state)
    if not signal:  # before 20.11, the raw wait status
        code, signal = str(int(code) >> 8), str(int(code) & 127)
    return Status(
        state,
        exit_code=int(code) if int(code) or state == "completed" else None,
        signal=int(signal) if signal.isdecimal() and 0 < int(signal) < 65 else None,
    )


@lru_cache(1024)
def _run_and_step(command: str) -> tuple[str, str]:
    match = _RUN_FILE.search(command)
    if not match:
        return "", ""
    return match[1], match[2] or (HELPER if match[3] else ONLY_STEP)


def parse_queue(text: str, schedd: str = "", suffix: str = "", has_owners: bool = False) -> Listing:
    """`schedd` names the cluster, and `suffix` tells its ids from the usual cluster's. Owners are in OWNED_FORMAT."""
    jobs, malformed, read = [], 0, _owned_job if has_owners else _queued_job
    *records, rest = text.split(RECORD + "\n")
    for record in records:
        if not record[:1].isdecimal():
            record = _CLUSTER_LINES.sub("", record)
        try:
            jobs.append(read(record, schedd, suffix))
        except (TypeError, ValueError):
            malformed += 1
    return Listing(jobs, doubts("squeue", jobs, malformed, _CLUSTER_LINES.sub("", rest)))


def _owned_job(text: str, schedd: str, suffix: str) -> Job:
    owner, used, rest = text.split(FIELD, 2)
    job = _queued_job(rest, schedd, suffix)
    return job.owned_by(intern(owner), int(seconds(used) or 0) if job.node else 0)


def _queued_job(text: str, schedd: str, suffix: str) -> Job:
    record = _Record(*text.split(FIELD, _SEPARATORS))
    group, index, waiting = split_id(record.id)
    state, exit_code, signal = status(record.state, record.reason, record.exit_code)
    cpus, memory, gpus, gpu_model = allocation(record.tres, record.per_node)
    run, step = _run_and_step(record.command)
    node, reason, restart = as_text(record.node), as_text(record.reason), int(record.restarts)
    return Job(
        id=record.id + suffix,
        group=group,
        index=index,
        waiting=waiting,
        own_id="" if record.own_id == record.id else record.own_id,
        name=intern(record.name),
        state=state,
        native_state=intern(record.state),
        reason=reason,
        cause=cause_of(state, record.state, reason, signal, bool(node)),
        submitted=as_number(record.submitted),
        started=as_number(record.start) if node else None,
        ended=None if state in ACTIVE else as_number(record.end),
        expected_start=as_number(record.start) if state == "pending" else None,
        exit_code=exit_code,
        signal=signal,
        restart=restart,
        attempts=restart + 1 if node else None,
        cpus=cpus,
        memory=memory,
        gpus=gpus,
        gpu_model=gpu_model,
        time_limit=int(seconds(record.limit) or 0) or None,
        partition=as_text(record.partition),
        node=node,
        workdir=intern(record.workdir),
        command=as_text(record.command),
        stdout=as_text(record.stdout),
        stderr=as_text(record.stderr),
        schedd=schedd,
        run=run,
        step=step,
    )


def expand_log_pattern(pattern: str, job: Job, user: str) -> str:
    """The file that an --output pattern names for this job."""
    if job.index is not None and re.search(rf"(^|/)slurm-(%j|{job.own_id or job.group})\.out$", pattern):
        pattern = re.sub(r"slurm-[^/]*$", "slurm-%A_%a.out", pattern)  # squeue misreports an array's default
    if "\\" in pattern:
        return pattern.replace("\\", "")
    index = 4294967294 if job.index is None else job.index
    own_id = job.own_id or job.group
    values = {"A": job.group, "a": str(index), "b": str(index % 10), "j": own_id, "J": own_id, "N": job.first_node}
    values |= {
        "n": "0",
        "r": str((job.attempts or 1) - 1 if job.restart is None else job.restart),
        "s": "batch",
        "t": "0",
        "u": user,
        "x": job.name,
        "%": "%",
    }

    def value(match: re.Match[str]) -> str:
        text = values.get(match[2], match[0])
        return text.zfill(min(int(match[1] or 0), 10)) if match[2] in "AabjJnrt" else text

    return re.sub(r"%(\d{0,4})(.)", value, pattern)
