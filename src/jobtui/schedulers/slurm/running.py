"""What sstat says of the steps of running jobs."""

from __future__ import annotations

from collections.abc import Sequence

from jobtui.model.job import Job
from jobtui.model.measures import known
from jobtui.model.usage import Use
from jobtui.schedulers.slurm.parse import as_number, mebibytes, seconds, tres_amounts

FORMAT = "JobID,NTasks,MaxRSS,TRESUsageInTot,Nodelist"


def parse_sstat(text: str, jobs: Sequence[Job], now: float) -> dict[str, Use]:
    """By job id. sstat may name an array's task by either of its ids."""
    steps: dict[str, list[list[str]]] = {}
    for row in (line.split("|") for line in text.splitlines()):
        # The step for ssh sessions holds none of the work, and its CPU time may be nonsense.
        if len(row) == len(FORMAT.split(",")) and not row[0].endswith(".extern"):
            steps.setdefault(row[0].partition(".")[0], []).append(row)
    own = {job: steps.get(job.own_id) or steps.get(job.id.removesuffix(job.suffix)) for job in jobs}
    return {job.id: _use(job, rows, now) for job, rows in own.items() if rows}


def _use(job: Job, rows: list[list[str]], now: float) -> Use:
    totals = [tres_amounts(row[3]) for row in rows]
    cpu_seconds = known(seconds(total.get("cpu", "")) for total in totals)
    gpu_percents = known(as_number(total.get("gres/gpuutil", "")) for total in totals) if job.gpus else []
    gpu_memory = known(mebibytes(total.get("gres/gpumem", "")) for total in totals) if job.gpus else []
    memory = known(_memory_on_a_node(row) for row in rows)
    elapsed = job.elapsed(now)
    return Use(
        cpus=sum(cpu_seconds) / elapsed if cpu_seconds and elapsed else None,
        memory=sum(memory) if memory else None,
        gpu=sum(gpu_percents) / 100 / (job.gpus or 1) if gpu_percents else None,
        gpu_memory=sum(gpu_memory) // (job.gpus or 1) if gpu_memory else None,
    )


def _memory_on_a_node(row: list[str]) -> int | None:
    """The total is of all the step's nodes, and MaxRSS the peak of its largest rank."""
    _, _, largest_rank, total, nodes = row
    on_all_nodes = mebibytes(tres_amounts(total).get("mem", ""))
    return on_all_nodes // _count(nodes) if on_all_nodes else mebibytes(largest_rank)


def _count(nodes: str) -> int:
    """Of a list such as gpu[1-3,7],cpu2."""
    ranges = [part.rpartition("[")[2].partition("]")[0].partition("-") for part in nodes.split(",")]
    return sum(int(last) - int(first) + 1 if first.isdecimal() and last.isdecimal() else 1 for first, _, last in ranges)
