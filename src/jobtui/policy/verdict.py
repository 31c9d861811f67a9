"""What a task's use comes to against its request, in a few words."""

from __future__ import annotations

from typing import NamedTuple

from msgspec.structs import replace

from jobtui.model.job import Job
from jobtui.model.spec import Resources
from jobtui.model.units import Duration, counted
from jobtui.model.usage import Use

WARMING_UP = 120  # seconds for which an idle GPU or CPU is no cause for a warning
SILENT = 3600  # seconds without output
STALE = 600  # seconds without a sample
FULL = 0.9  # of the memory
RISING = 0.01  # of the memory, in the last minutes
LOW_GPU = 0.25
LOW_CPU = 0.5


class Finding(NamedTuple):
    kind: str
    text: str
    is_warning: bool


def with_request(job: Job, asked: Resources, use: Use) -> Job:
    """With the CPUs and GPUs of all its nodes, and with its memory only if that is a request."""
    nodes = asked.nodes or 1
    # HTCondor's default request is whatever the job has used, so it would always look full.
    has_outgrown = (use.memory or 0) > (job.memory or 0) and not job.ran_out_of_memory
    follows_use = has_outgrown or abs((job.memory or 0) - (job.memory_used or 0)) <= 1
    return replace(
        job,
        cpus=max(job.cpus or 1, (asked.cpus or 1) * (asked.tasks_per_node or 1) * nodes),
        gpus=max(job.gpus or 0, asked.gpus.wanted * nodes) or None,
        memory=(job.memory or int(asked.memory)) if asked.memory else None if follows_use else job.memory,
        time_limit=job.time_limit or (asked.time and int(asked.time)),
    )


def judge(job: Job, use: Use, now: float) -> list[Finding]:
    """What is amiss, the most pressing first. Only a running task gets a warning."""
    if job.state != "running":
        return [Finding(kind, text, False) for kind, text in _in_hindsight(job, use).items() if text]
    if use.sampled_at and now - use.sampled_at > STALE:
        return [Finding("stale", f"no sample for {_about(now - use.sampled_at)}", True)]
    findings = [_full_memory(job, use), _idle_gpus(job, use, now), _silence(job, use, now), _idle_cpus(job, use, now)]
    return sorted(filter(None, findings), key=lambda finding: not finding.is_warning)


def summary(job: Job, use: Use) -> str:
    """For a task of which there is nothing to complain."""
    is_running = job.state == "running"
    memory = f"memory {'at' if is_running else 'peaked at'}"
    parts = [
        "" if use.gpu is None else f"GPU {use.gpu:.0%} busy",
        "" if use.cpus is None else f"{'using' if is_running else 'used'} {_of_cpus(job, use.cpus)}",
        f"{memory} {use.memory / job.memory:.0%}" if use.memory is not None and job.memory else "",
    ]
    return " · ".join(filter(None, parts))


def _about(seconds: float) -> str:
    step = 3600 if seconds >= 7200 else 60 if seconds >= 60 else 1
    return Duration(seconds - seconds % step).rounded()


def _of_cpus(job: Job, busy: float) -> str:
    return f"{round(busy, 1 if busy < 0.85 else None):g} of {counted(job.cpus or 1, 'CPU')}"


def _is_full(job: Job, use: Use) -> bool:
    return bool(job.memory and use.memory and use.memory >= FULL * job.memory)


def _wastes_cpus(job: Job, use: Use) -> bool:
    """One spare CPU is no waste: many sites give out cores with two threads."""
    cpus = job.cpus or 1
    return use.cpus is not None and use.cpus <= LOW_CPU * cpus and cpus - max(1, round(use.cpus)) > 1


def _is_warm(job: Job, now: float) -> bool:
    return (job.elapsed(now) or 0) >= WARMING_UP


def _full_memory(job: Job, use: Use) -> Finding | None:
    if not (job.memory and use.memory and _is_full(job, use)):
        return None
    rising = " and rising" if use.memory_growth >= RISING * job.memory else ""
    return Finding("memory", f"memory at {use.memory / job.memory:.0%}{rising}", True)


def _idle_gpus(job: Job, use: Use, now: float) -> Finding | None:
    if not job.gpus:
        return None
    wanted = sorted(use.gpu_idle)[: job.gpus]  # a job that has a whole node may see more than it asked for
    idle = [seconds for seconds in wanted if seconds]
    idle = [seconds for seconds in idle if seconds >= WARMING_UP] or (idle if len(idle) == len(wanted) else [])
    if idle:
        which = "GPU" if len(wanted) == 1 else "GPUs" if idle == wanted else f"{len(idle)} of {len(wanted)} GPUs"
        return Finding("gpu", f"{which} idle for {_about(idle[0])}", idle[0] >= WARMING_UP)
    if use.gpu is not None and use.gpu < LOW_GPU and len(use.gpu_idle) <= job.gpus:
        return Finding("gpu", f"GPU only {use.gpu:.0%} busy", (job.elapsed(now) or 0) >= STALE)
    return None


def _silence(job: Job, use: Use, now: float) -> Finding | None:
    if use.last_output is None and use.sampled_at is None:  # its log may be out of sight
        return None
    quiet = now - max(use.last_output or 0, job.started or now)
    return Finding("output", f"no output for {_about(quiet)}", True) if quiet >= SILENT else None


def _idle_cpus(job: Job, use: Use, now: float) -> Finding | None:
    if use.cpus is None or not _wastes_cpus(job, use):
        return None
    has_busy_gpu = (use.gpu or 0) >= LOW_GPU
    return Finding("cpu", f"using {_of_cpus(job, use.cpus)}", _is_warm(job, now) and not has_busy_gpu)


def _in_hindsight(job: Job, use: Use) -> dict[str, str]:
    is_gpu_low = job.gpus and use.gpu is not None and use.gpu < LOW_GPU
    return {
        "memory": f"memory peaked at {(use.memory or 0) / (job.memory or 1):.0%}" if _is_full(job, use) else "",
        "gpu": f"GPU only {use.gpu:.0%} busy" if is_gpu_low else "",
        "cpu": f"used {_of_cpus(job, use.cpus or 0)}" if _wastes_cpus(job, use) else "",
    }
