"""What squeue and sacct print, as jobs."""

from __future__ import annotations

import re
from functools import lru_cache
from sys import intern

from msgspec.structs import replace

from jobtui.model.job import ACTIVE, Job, State
from jobtui.model.run import HELPER, ONLY_STEP
from jobtui.schedulers.base import Listing

# A name may hold any printable character and line breaks, so control characters separate things.
FIELD, RECORD = "\x1f", "\x1e"
_QUEUE_FIELDS = (
    "JobArrayID JobID State Reason SubmitTime StartTime EndTime TimeLimit tres-alloc tres-per-node Partition "
    "NodeList exit_code RestartCnt WorkDir StdOut StdErr Command Name"
)
QUEUE_FORMAT = f":0{FIELD},".join(_QUEUE_FIELDS.split()) + f":0{RECORD}"
ACCOUNTING_FIELDS = (
    "JobID,JobIDRaw,State,Reason,Submit,Start,End,Timelimit,ReqTRES,AllocTRES,Partition,NodeList,ExitCode,"
    "MaxRSS,TotalCPU,WorkDir,JobName"
)
LOG_FIELDS = "StdOut,StdErr"  # sacct has them from 24.05

_STATES: dict[str, State] = {
    **dict.fromkeys(("PENDING", "REQUEUED", "REQUEUE_FED", "EXPEDITING", "SUSPENDED"), "pending"),
    **dict.fromkeys(
        ("RUNNING", "COMPLETING", "CONFIGURING", "STAGE_OUT", "SIGNALING", "RESIZING", "STOPPED"), "running"
    ),
    **dict.fromkeys(("REQUEUE_HOLD", "SPECIAL_EXIT", "RESV_DEL_HOLD"), "held"),
    **dict.fromkeys(
        ("FAILED", "TIMEOUT", "OUT_OF_MEMORY", "NODE_FAIL", "BOOT_FAIL", "DEADLINE", "PREEMPTED"), "failed"
    ),
    "COMPLETED": "completed",
    "CANCELLED": "cancelled",
    "REVOKED": "cancelled",
}
_BLANK = {"", "None", "N/A", "(null)", "None assigned", "Unknown"}
_RUN_FILE = re.compile(r"/slurm/([\w-]+)/(?:job\.sbatch|step-([\w-]+)\.sbatch|submit\.sh|native/[^/]+)$")
_MEBIBYTES = {"": 2**-20, "K": 2**-10, "M": 1, "G": 2**10, "T": 2**20, "P": 2**30}


def _text(field: str) -> str:
    return "" if field in _BLANK else intern(field)


def _epoch(field: str) -> int | None:
    return int(field) or None if field.isdecimal() else None


@lru_cache(1024)
def seconds(field: str) -> float | None:
    match = re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):(\d+(?:\.\d+)?)", field)
    return match and sum(float(n or 0) * unit for n, unit in zip(match.groups(), (86400, 3600, 60, 1), strict=True))


def mebibytes(field: str) -> int | None:
    match = re.fullmatch(r"(\d+(?:\.\d+)?)([KMGTP]?)", field)
    return round(float(match[1]) * _MEBIBYTES[match[2]]) if match else None


@lru_cache(1024)
def _resources(tres: str, per_node: str = "") -> tuple[int | None, int | None, int | None, str]:
    """CPUs, memory, GPUs and their model. A GPU may be listed untyped, typed, or both."""
    amounts = dict(re.findall(r"([^,=]+)=([^,]*)", tres))
    typed = {
        name[9:]: int(count) for name, count in amounts.items() if name.startswith("gres/gpu:") and count.isdecimal()
    }
    asked = re.search(r"(?:^|[,/:])gpu(?::(?!\d+(?:$|[,(]))([^:,=(]+))?(?:[:=](\d+))?(?:$|[,(])", per_node)
    gpus = _epoch(amounts.get("gres/gpu", "")) or sum(typed.values()) or (int(asked[2] or 1) if asked else None)
    model = ",".join(typed) or (asked and asked[1]) or ""
    return _epoch(amounts.get("cpu", "")), mebibytes(amounts.get("mem", "")), gpus, model


@lru_cache(1024)
def _outcome(native: str, reason: str, exit_code: str) -> tuple[State, int | None, int | None]:
    state = _STATES.get(native, "pending")  # an unfamiliar state is taken as unfinished
    if state == "pending" and re.search("Held|held|JobHoldMaxRequeue", reason):
        return "held", None, None
    code, _, signal = exit_code.partition(":")
    if state in ACTIVE or not code.isdecimal():
        return state, None, None
    if not signal:  # before 20.11, the raw wait status
        code, signal = str(int(code) >> 8), str(int(code) & 127)
    killed_by = int(signal) if 0 < int(signal) < 65 else None
    return state, int(code) if int(code) or state == "completed" else None, killed_by


def split_id(text: str) -> tuple[str, int | None, tuple[tuple[int, int, int], ...]]:
    """The group, and the index or the ranges of indices: 8, 8_3 or 8_[0-20:4,30%2]."""
    group, _, tasks = text.partition("_")
    if not tasks or tasks.isdecimal():
        return group, int(tasks) if tasks else None, ()
    spans = re.findall(r"(\d+)(?:-(\d+)(?::([1-9]\d*))?)?", tasks.partition("%")[0])
    return group, None, tuple((int(first), int(last or first) + 1, int(step or 1)) for first, last, step in spans)


@lru_cache(1024)
def _run_of(command: str) -> tuple[str, str]:
    match = _RUN_FILE.search(command)
    return (match[1], match[2] or (HELPER if command.endswith("submit.sh") else ONLY_STEP)) if match else ("", "")


def parse_queue(text: str) -> Listing:
    jobs, malformed = [], 0
    for record in text.split(RECORD + "\n")[:-1]:
        try:
            jobs.append(_queued_job(*record.split(FIELD, 18)))
        except (TypeError, ValueError):
            malformed += 1
    return Listing(jobs, (f"{malformed} of squeue's records could not be read",) if malformed else ())


def _queued_job(
    id: str, own_id: str, native: str, reason: str, submitted: str, start: str, end: str, limit: str, tres: str,
    per_node: str, partition: str, node: str, exit_code: str, restarts: str, workdir: str, stdout: str, stderr: str,
    command: str, name: str,
) -> Job:  # fmt: skip
    group, index, waiting = split_id(id)
    state, code, signal = _outcome(native, reason, exit_code)
    cpus, memory, gpus, model = _resources(tres, per_node)
    run, step = _run_of(command)
    has_run, time_limit = node not in _BLANK, seconds(limit)
    return Job(
        id, group, index, intern(name), state, intern(native), _text(reason), _epoch(submitted),
        started=_epoch(start) if has_run else None, ended=None if state in ACTIVE else _epoch(end),
        expected_start=_epoch(start) if state == "pending" else None, exit_code=code, signal=signal,
        attempts=int(restarts) + 1 if has_run else None, cpus=cpus, memory=memory, gpus=gpus, gpu_model=model,
        time_limit=int(time_limit) if time_limit else None, partition=_text(partition), node=_text(node),
        workdir=intern(workdir), command=_text(command), stdout=_text(stdout), stderr=_text(stderr),
        own_id="" if own_id == id else own_id, run=run, step=step, waiting=waiting,
    )  # fmt: skip


def parse_accounting(text: str, fields: str) -> list[Job]:
    """One job for each of sacct's attempts, in order, with the usage of its steps folded in."""
    names, jobs = fields.split(","), list[Job]()
    for record in re.split(rf"\n(?=\d[^\n{FIELD}]*{FIELD})", text.removesuffix("\n")):
        values = record.split(FIELD)
        if len(values) != len(names):
            continue
        row = dict(zip(names, values, strict=True))
        id, _, step = row["JobID"].partition(".")
        if not step:
            jobs.append(_accounted_job(row))
        elif jobs and jobs[-1].id == id:
            job = jobs[-1]
            used = max(job.memory_used or 0, mebibytes(row["MaxRSS"]) or 0) or None
            ran_out = row["State"].startswith("OUT_OF_ME") and job.state == "failed"
            jobs[-1] = replace(job, memory_used=used, native_state="OUT_OF_MEMORY" if ran_out else job.native_state)
    return jobs


def fold_attempts(attempts: list[Job]) -> list[Job]:
    """One job for the records that `sacct --duplicates` gives of it. Each requeue has a new submit time."""
    jobs: dict[str, Job] = {}
    for job in sorted(dict.fromkeys(attempts), key=lambda job: (job.submitted or 0, job.ended or 0)):
        tries, taken_off = int(job.started is not None), int(job.native_state in ("PREEMPTED", "REQUEUED"))
        job = replace(job, first_started=job.started, attempts=tries or None, preemptions=taken_off)
        before = jobs.get(job.id)
        if before and before.native_state in ("PREEMPTED", "REQUEUED", "NODE_FAIL"):  # else the id was used again
            job = replace(
                job, submitted=before.submitted, first_started=before.first_started or job.started,
                attempts=(before.attempts or 0) + tries, preemptions=(before.preemptions or 0) + taken_off,
                lost_seconds=(before.lost_seconds or 0) + (before.elapsed(0) or 0),
            )  # fmt: skip
        jobs[job.id] = job
    return list(jobs.values())


def _accounted_job(row: dict[str, str]) -> Job:
    group, index, waiting = split_id(row["JobID"])
    native = row["State"].partition(" ")[0]
    state, code, signal = _outcome(native, row["Reason"], row["ExitCode"])
    cpus, memory, gpus, model = _resources(row["AllocTRES"] or row["ReqTRES"])
    node, time_limit = _text(row["NodeList"]), seconds(row["Timelimit"])
    return Job(
        row["JobID"], group, index, row["JobName"], state, native, "" if node else _text(row["Reason"]),
        _epoch(row["Submit"]), started=_epoch(row["Start"]) if node else None, ended=_epoch(row["End"]),
        exit_code=code, signal=signal, cpus=cpus, memory=memory, gpus=gpus, gpu_model=model,
        time_limit=int(time_limit) if time_limit else None, cpu_seconds=seconds(row["TotalCPU"]) if node else None,
        partition=_text(row["Partition"]), node=node, workdir=row["WorkDir"], stdout=row.get("StdOut", ""),
        stderr=row.get("StdErr", ""), own_id="" if row["JobIDRaw"] == row["JobID"] else row["JobIDRaw"],
        waiting=waiting,
    )  # fmt: skip


def expand_log_pattern(pattern: str, job: Job, user: str) -> str:
    """The file that an --output pattern names for this job."""
    if job.index is not None and re.search(rf"(^|/)slurm-(%j|{job.own_id or job.group})\.out$", pattern):
        pattern = re.sub(r"slurm-[^/]*$", "slurm-%A_%a.out", pattern)  # squeue misreports an array's default
    if "\\" in pattern:
        return pattern.replace("\\", "")
    index = 4294967294 if job.index is None else job.index
    first_node = re.sub(r"\[(\d+).*", r"\1", job.node).partition(",")[0]
    own_id = job.own_id or job.group
    values = {"A": job.group, "a": str(index), "b": str(index % 10), "j": own_id, "J": own_id, "N": first_node}
    values |= {"n": "0", "r": str((job.attempts or 1) - 1), "s": "batch", "t": "0", "u": user, "x": job.name, "%": "%"}

    def value(match: re.Match[str]) -> str:
        text = values.get(match[2], match[0])
        return text.zfill(min(int(match[1] or 0), 10)) if match[2] in "AabjJnrt" else text

    return re.sub(r"%(\d{0,4})(.)", value, pattern)
