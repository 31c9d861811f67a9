"""What sacct prints, as jobs."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

from msgspec.structs import replace

from jobtui.model.errors import ClusterError
from jobtui.model.job import Allocated, Job
from jobtui.model.text import one_line
from jobtui.schedulers.slurm.causes import with_cause
from jobtui.schedulers.slurm.ids import split_id
from jobtui.schedulers.slurm.parse import (
    FIELD,
    allocation,
    as_number,
    as_text,
    mebibytes,
    seconds,
    status,
    tres_amounts,
)

FIELDS = (
    "JobID", "JobIDRaw", "State", "Reason", "Submit", "Start", "End", "Timelimit", "ReqTRES", "AllocTRES", "Partition",
    "NodeList", "ExitCode", "MaxRSS", "TRESUsageInTot", "NTasks", "NNodes", "TotalCPU", "Priority", "WorkDir",
    "JobName",
)  # fmt: skip
NEWER_FIELDS = ("SubmitLine", "Restarts", "StdOut", "StdErr")  # an older sacct refuses some of them
OWNER_FIELDS = ("User", "ElapsedRaw")

_RECORD_START = re.compile(rf"\n(?=\d[^\n{FIELD}]*{FIELD})")  # a name or a submit line may hold line breaks
_RUN_FILE = re.compile(r"/slurm/([\w-]+)/(?:[\w-]+\.(?:sbatch|sh)\b|native/|logs/%)")

Record = dict[str, str]


def parse_accounting(text: str, fields: Sequence[str], schedd: str = "", suffix: str = "") -> list[Job]:
    """One job for each of sacct's attempts, in order, with the usage of its steps folded in."""
    attempts: list[tuple[Record, list[Record]]] = []
    for line in _RECORD_START.split(f"\n{text}".removesuffix("\n")):
        values = line.split(FIELD)
        if len(values) != len(fields):
            continue
        record = dict(zip(fields, values, strict=True))
        id, _, step = record["JobID"].partition(".")
        if not step:
            attempts.append((record, []))
        elif attempts and attempts[-1][0]["JobID"] == id:
            attempts[-1][1].append(record)
    if text.strip() and not attempts:
        raise ClusterError(f"sacct printed what jobtui cannot read: {one_line(text.strip())[:80]}")
    return [
        with_cause(_job(record, steps, schedd, suffix))
        for record, steps in attempts
        if not (_is_placeholder(record) or _was_wiped(record))
    ]


def _is_placeholder(record: Record) -> bool:
    """The accounts may hear of a job's end before its start. Until then its id lacks the index in its array."""
    return record["JobName"] == "allocation" and not record["Partition"]


def _was_wiped(record: Record) -> bool:
    """A controller that starts afresh closes the accounts of the jobs that it has lost as cancelled, by nobody."""
    if record["State"] != "CANCELLED" or "Dependency" in record["Reason"]:
        return False
    # A job whose dependency failed is cancelled by nobody too, but it has neither run, nor waited, nor been held.
    return bool(as_text(record["NodeList"]) or as_text(record["Reason"])) or record.get("Priority") == "0"


def _job(record: Record, steps: list[Record], schedd: str, suffix: str) -> Job:
    group, index, waiting = split_id(record["JobID"])
    native = record["State"].partition(" ")[0]
    state, exit_code, signal = status(native, record["Reason"], record["ExitCode"])
    if state == "failed" and any(step["State"].startswith("OUT_OF_ME") for step in steps):
        native = "OUT_OF_MEMORY"
    cpus, memory, gpus, gpu_model = allocation(record["AllocTRES"] or record["ReqTRES"])
    node, restarts = as_text(record["NodeList"]), record.get("Restarts", "")
    run_file = _RUN_FILE.search(record.get("StdOut", "")) or _RUN_FILE.search(record.get("SubmitLine", ""))
    job = Job(
        id=record["JobID"] + suffix,
        group=group,
        index=index,
        waiting=waiting,
        own_id="" if record["JobIDRaw"] == record["JobID"] else record["JobIDRaw"],
        name=record["JobName"],
        state=state,
        native_state=native,
        reason="" if node else as_text(record["Reason"]),
        submitted=as_number(record["Submit"]),
        started=as_number(record["Start"]) if node else None,
        ended=as_number(record["End"]),
        exit_code=exit_code,
        signal=signal,
        restart=int(restarts) if restarts.isdecimal() else None,
        cpus=cpus,
        memory=memory,
        gpus=gpus,
        gpu_model=gpu_model,
        time_limit=int(seconds(record["Timelimit"]) or 0) or None,
        memory_used=_peak_memory(steps, nodes=as_number(record["NNodes"]) or 1) or None,
        cpu_seconds=seconds(record["TotalCPU"]) if node else None,
        partition=as_text(record["Partition"]),
        node=node,
        workdir=record["WorkDir"],
        stdout=record.get("StdOut", ""),
        stderr=record.get("StdErr", ""),
        schedd=schedd,
        run=run_file[1] if run_file else "",
    )
    if "User" not in record:
        return job
    return job.owned_by(record["User"], (as_number(record["ElapsedRaw"]) or 0) if node else 0)


def _peak_memory(steps: list[Record], nodes: int) -> int:
    """The most that one node held. Steps that ran at the same time share their nodes' memory."""
    changes: list[tuple[float, float]] = []
    peak = level = 0.0
    for step in steps:
        on_a_node = _memory_on_a_node(step)
        peak = max(peak, on_a_node)
        share = on_a_node * (as_number(step["NNodes"]) or 1) / nodes
        start = as_number(step["Start"]) or 0
        end = max(as_number(step["End"]) or math.inf, start + 0.5)
        changes += [(start, share), (end, -share)]
    for _, change in sorted(changes):  # within one second, ends sort before starts
        level += change
        peak = max(peak, level)
    return round(peak)


def _memory_on_a_node(step: Record) -> int:
    """MaxRSS is the largest rank's alone, and TRESUsageInTot the sum over all nodes."""
    largest_rank = mebibytes(step["MaxRSS"]) or 0
    ranks_on_a_node = math.ceil((as_number(step["NTasks"]) or 1) / (as_number(step["NNodes"]) or 1))
    all_ranks = mebibytes(tres_amounts(step["TRESUsageInTot"]).get("mem", ""))
    return max(largest_rank, min(largest_rank * ranks_on_a_node, all_ranks or 0))


def fold_attempts(attempts: list[Job]) -> list[Job]:
    """One job for all its attempts, with the first one's submit time: each requeue gives it a new one.

    Jobs that only share an id stay apart, the older first.
    """
    jobs: list[Job] = []
    latest: dict[str, int] = {}  # id -> position in `jobs`
    for attempt in sorted(
        dict.fromkeys(attempts), key=lambda job: (job.submitted or 0, job.restart or 0, job.ended or 0)
    ):
        job = replace(
            attempt,
            first_started=attempt.started,
            attempts=None if attempt.started is None else 1,
            preemptions=int(attempt.native_state == "PREEMPTED"),  # a job that requeues itself is REQUEUED
        )
        position = latest.get(job.id)
        if position is not None and _is_requeue_of(job, jobs[position]):
            jobs[position] = _continued(jobs[position], job)
        else:
            latest[job.id] = len(jobs)
            jobs.append(job)
    return jobs


def with_earlier(job: Job, attempts: Sequence[Job]) -> Job:
    """A queued job that also counts what these attempts of it were allocated."""
    earlier = [attempt.allocated for attempt in attempts if attempt.allocated and attempt.started != job.started]
    return replace(job, allocated=sum(earlier, job.allocated or Allocated())) if earlier else job


def _is_requeue_of(job: Job, before: Job) -> bool:
    if job.owner != before.owner:
        return False
    if job.run or before.run:
        return job.run == before.run
    if job.restart is not None:
        return job.restart > (before.restart or 0)
    return before.native_state in ("PREEMPTED", "REQUEUED", "NODE_FAIL") and job.name == before.name


def _continued(before: Job, job: Job) -> Job:
    return replace(
        job,
        submitted=before.submitted,
        first_started=before.first_started or job.started,
        attempts=(before.attempts or 0) + (job.attempts or 0),
        preemptions=(before.preemptions or 0) + (job.preemptions or 0),
        lost_seconds=(before.lost_seconds or 0) + (before.elapsed(0) or 0),
        allocated=job.allocated and job.allocated + before.allocated,
    )
