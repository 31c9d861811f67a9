"""What a task uses, as the API shows it."""

from __future__ import annotations

from dataclasses import dataclass

from jobtui.services.cluster.connection import Cluster
from jobtui.services.status.selection import Selection


@dataclass(frozen=True)
class Usage:
    """Its fields are the keys of `jobtui usage --json`. None is unknown.

    A running task has the figures of its last minutes, and an ended one its means and peaks.
    """

    index: int
    cpu: float | None  # the share of its CPUs that is busy, from 0 to 1
    memory: int | None  # MiB, on its fullest node
    gpu: float | None  # the share of the time that its GPUs are busy
    gpu_memory: int | None  # MiB, on its fullest GPU
    last_output: int | None  # epoch seconds
    step: str | None
    state: str
    verdict: str


def usage_in(cluster: Cluster, found: Selection) -> list[Usage]:
    from jobtui.services.status.usage import UsageReader

    has_steps = bool(found.group.run and found.group.run.is_workflow)
    return [
        Usage(
            index=report.task.number,
            cpu=_share(report.use.cpus, report.job.cpus or 1),
            memory=report.use.memory,
            gpu=_share(report.use.gpu, 1),
            gpu_memory=report.use.gpu_memory,
            last_output=report.use.last_output,
            step=report.task.step if has_steps else None,
            state=report.job.state,
            verdict=report.verdict or report.trouble,
        )
        for report in UsageReader(cluster).in_full(found.group, list(found.tasks()))
    ]


def _share(used: float | None, given: int) -> float | None:
    """Where nothing holds a task to its CPUs, it may use more."""
    return None if used is None else round(min(1.0, used / given), 3)
