"""What a running job's ad says of its use. A pool updates that every few minutes."""

from __future__ import annotations

import math
from collections.abc import Sequence

from jobtui.model.job import Job
from jobtui.model.usage import Use

ATTRIBUTES = (
    "ClusterId", "ProcId", "RemoteUserCpu + RemoteSysCpu", "StatsLifetimeStarter", "ResidentSetSize",
    "GPUsAverageUsage", "GPUsMemoryUsage",
)  # fmt: skip
# The sampler's file is one of these; see runtime/usage.sh and sandbox.sh.
READ_SAMPLES = 'cd "$_CONDOR_SCRATCH_DIR"; cat .jobtui-usage .jobtui-usage/* .jobtui.*.usage 2>/dev/null; :'


def _number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


def parse_use(rows: Sequence[Sequence[str]], jobs: Sequence[Job]) -> dict[str, Use]:
    """By job id."""
    ads = {tuple(row[:2]): list(map(_number, row[2:])) for row in rows if len(row) == len(ATTRIBUTES)}
    return {job.id: _use(job, *ad) for job in jobs if (ad := ads.get((job.group, str(job.index))))}


def _use(job: Job, *figures: float | None) -> Use:
    """The CPU time is as old as the last update, so it is set against the time until then."""
    cpu_seconds, seconds, kibibytes, busy_gpus, gpu_memory = figures
    return Use(
        cpus=cpu_seconds / seconds if cpu_seconds is not None and seconds else None,
        memory=math.ceil(kibibytes / 1024) if kibibytes else None,
        gpu=busy_gpus / job.gpus if busy_gpus is not None and job.gpus else None,
        gpu_memory=None if gpu_memory is None else round(gpu_memory),
    )
