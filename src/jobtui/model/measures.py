"""What jobs cost and how long they waited. History and workload reports both count with this.

Times are seconds and sizes MiB. A measure is None where no job has what it needs.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TypeVar

from msgspec import Struct

from jobtui.model.group import Group
from jobtui.model.job import Job
from jobtui.model.units import Duration, Size

Number = TypeVar("Number", int, float)


def first_start(job: Job) -> int | None:
    return job.first_started or job.started


def wait(job: Job) -> int | None:
    """From submission to the start of the first attempt."""
    return _between(job.submitted, first_start(job))


def run_time(job: Job) -> int | None:
    """Of the latest attempt, once it has ended."""
    return _between(job.started, job.ended and (job.stopped or job.ended))


def turnaround(job: Job) -> int | None:
    """From submission to a successful end."""
    return _between(job.submitted, job.ended) if job.state == "completed" else None


def overhead(job: Job, nominal: float) -> float | None:
    """The part of the turnaround that was not the job's own work: queueing, start-up and lost attempts."""
    whole = turnaround(job)
    return None if whole is None else max(0, whole - nominal)


def cpu_hours(job: Job) -> float:
    return job.allocated.cpu_seconds / 3600 if job.allocated else _held_hours(job, job.cpus or 1)


def gpu_hours(job: Job) -> float:
    return job.allocated.gpu_seconds / 3600 if job.allocated else _held_hours(job, job.gpus)


def _held_hours(job: Job, units: int | None) -> float:
    """Those that were allocated, over all attempts."""
    return (units or 0) * ((run_time(job) or 0) + (job.lost_seconds or 0)) / 3600


def _between(earlier: int | None, later: int | None) -> int | None:
    return None if earlier is None or later is None else max(0, later - earlier)  # two hosts' clocks may differ


def known(values: Iterable[Number | None]) -> list[Number]:
    return [value for value in values if value is not None]


def mean(values: Iterable[float | None]) -> float | None:
    present = [value for value in values if value is not None]
    return sum(present) / len(present) if present else None


def quantile(values: Sequence[Number], share: float) -> Number:
    """One of the values themselves, the lower where it falls between two."""
    return sorted(values)[int(share * (len(values) - 1) + 1e-9)]


class Measures(Struct, frozen=True):
    jobs: int
    wait: float | None  # these three are means
    run_time: float | None
    turnaround: float | None
    wait_first: int | None  # from the earliest submission to the earliest start
    wait_last: int | None  # to the latest start
    span: int | None  # from the earliest start to the latest end
    longest: int | None
    time_limit: int | None
    attempts: int
    preemptions: int
    unscheduled: int  # never started
    unfinished: int  # started, but did not succeed
    cpus: int | None
    cpu_use: float | None  # the share of the allocated CPU time that was used
    memory: int | None
    memory_used: int | None  # the highest peak
    cpu_hours: float
    gpu_hours: float
    ended: int | None


def measure(jobs: Sequence[Job]) -> Measures:
    starts, times = known(map(first_start, jobs)), known(map(run_time, jobs))
    earliest_submit = min(known(job.submitted for job in jobs), default=None)
    earliest_start, latest_start = min(starts, default=None), max(starts, default=None)
    latest_end_of_started = _highest(job.ended for job in jobs if job.started)
    outcomes = Counter(map(standing, jobs))
    # A use stands beside its own job's request: steps and retries ask for different amounts.
    slowest = max(jobs, key=lambda job: (run_time(job) or 0, job.time_limit or 0), default=Job(""))
    largest = max(jobs, key=lambda job: (job.memory_used or 0, job.memory or 0), default=Job(""))
    return Measures(
        jobs=len(jobs),
        wait=mean(map(wait, jobs)),
        run_time=mean(times),
        turnaround=mean(map(turnaround, jobs)),
        wait_first=_between(earliest_submit, earliest_start),
        wait_last=_between(earliest_submit, latest_start),
        span=_between(earliest_start, latest_end_of_started),
        longest=_highest(times),
        time_limit=slowest.time_limit,
        attempts=sum(map(_attempts, jobs)),
        preemptions=sum(job.preemptions or 0 for job in jobs),
        unscheduled=outcomes["unscheduled"],
        unfinished=outcomes["unfinished"],
        cpus=_highest(job.cpus for job in jobs),
        cpu_use=_cpu_use(jobs),
        memory=largest.memory,
        memory_used=_highest(job.memory_used for job in jobs),
        cpu_hours=sum(map(cpu_hours, jobs)),
        gpu_hours=sum(map(gpu_hours, jobs)),
        ended=_highest(job.ended for job in jobs),
    )


def _highest(values: Iterable[int | None]) -> int | None:
    return max(known(values), default=None)


def _attempts(job: Job) -> int:
    """Where they were not counted, a job that started has had one."""
    return job.attempts or int(job.started is not None)


def _cpu_use(jobs: Sequence[Job]) -> float | None:
    timed = [job for job in jobs if job.cpu_seconds is not None and run_time(job)]
    allocated = sum((job.cpus or 1) * (run_time(job) or 0) for job in timed)
    used = sum(job.cpu_seconds or 0 for job in timed)
    return used / allocated if allocated else None


def standing(job: Job) -> str:
    return "finished" if job.state == "completed" else "unfinished" if first_start(job) else "unscheduled"


def jobs_of(group: Group) -> list[Job]:
    """One for each task."""
    if group.has_slots:
        return list(group.jobs())
    return [task for job in group.jobs() for task in [job] * job.count]


def ended_at(group: Group) -> int:
    """Its submission stands in where no end is on record."""
    return max((job.ended or 0 for job in group.jobs()), default=0) or group.submitted or 0


def first_waits(groups: Iterable[Group]) -> dict[tuple[str, str], list[int]]:
    """By GPU model and partition, how long each run waited for its first task there.

    Later tasks also wait for the run's own, and a later step or a scheduled run waits on purpose.
    The model is "" without GPUs, and "GPU" where the scheduler does not name it.
    """
    waits: dict[tuple[str, str], list[int]] = {}
    for group in groups:
        if group.run and "schedule" in group.run.spec:
            continue
        later = {step.name for step in group.run.steps if step.after} if group.run else set()
        own: dict[tuple[str, str], int] = {}
        for job in (job for step, jobs in group.steps.items() if step not in later for job in jobs):
            if (seconds := wait(job)) is not None:
                place = (job.gpu_model or ("GPU" if job.gpus else ""), job.partition)
                own[place] = min(seconds, own.get(place, seconds))
        for place, seconds in own.items():
            waits.setdefault(place, []).append(seconds)
    return waits


def as_time(seconds: float | None) -> str:
    return "" if seconds is None else Duration(round(seconds)).rounded()


def used_of(used: int | None, asked: int | None, unit: type[Size] | type[Duration]) -> str:
    """3.1G/32G, with a dash for what is not known."""
    parts = ["–" if amount is None else unit(amount).rounded() for amount in (used, asked)]
    return "/".join(parts) if asked else "" if used is None else parts[0]
