"""History's three plots, as data."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence

from jobtui.model import measures
from jobtui.model.group import Group
from jobtui.model.job import Job
from jobtui.model.task_names import TaskNames
from jobtui.model.text import one_line
from jobtui.model.units import Duration, counted
from jobtui_widgets.chart import SHAPES, Bar, Chart

DAY = 86400
MOST_PERIODS = 32
_AMOUNTS = ((3600, "hours", 3600), (181, "minutes", 60), (0, "seconds", 1))  # from how many seconds, and its size
_STAMPS = ((DAY, "%b %d"), (3600, "%a %H:%M"), (60, "%H:%M"), (0, "%H:%M:%S"))  # by the length of a period
_UNITS = {"d": DAY, "h": 3600, "m": 60, "s": 1}
_PERIODS = (1, 5, 15, 60, 300, 900, 3600, 3 * 3600, 6 * 3600, DAY, 7 * DAY)
_PERIOD_NAMES = {1: "second", 60: "minute", 3600: "hour", DAY: "day", 7 * DAY: "week"}


def _unit_for(seconds: float) -> tuple[str, int]:
    return next(((unit, size) for unit, size in _UNITS.items() if seconds >= 3 * size), ("s", 1))


def waits(groups: Sequence[Group]) -> list[Chart]:
    places = [
        (measures.quantile(seconds, 0.5), " on ".join(filter(None, [model or "CPU", partition])), len(seconds))
        for (model, partition), seconds in measures.first_waits(groups).items()
    ]
    unit, size = _unit_for(max((wait for wait, _, _ in places), default=0))
    bars = [
        Bar(f"{name}: {Duration(wait).rounded()}, {counted(runs, 'run')}", [(0, wait / size, "busy")])
        for wait, name, runs in sorted(places, reverse=True)
    ]
    return [Chart("Median wait for a run's first task" if bars else "No run has a known wait", bars, unit)]


def usage(groups: Sequence[Group]) -> list[Chart]:
    """CPU time allocated in each period, and GPU time where there is any."""
    jobs = [job for group in groups for job in measures.jobs_of(group) if measures.run_time(job)]
    if not jobs:
        return [Chart("No run has a known run time", [])]
    periods = _periods(first=min(job.started or 0 for job in jobs), last=max(job.ended or 0 for job in jobs))
    held = {
        "CPU": _seconds_held(jobs, periods, count=lambda job: job.cpus or 1),
        "GPU": _seconds_held(jobs, periods, count=lambda job: job.gpus or 0),
    }
    return [_usage_chart(kind, periods, seconds) for kind, seconds in held.items() if any(seconds)]


def _periods(first: int, last: int) -> range:
    """The start of each, on a round local time."""
    least = (last - first) / (MOST_PERIODS - 1)
    length = next((length for length in _PERIODS if length >= least), math.ceil(least / DAY) * DAY)
    past_round_time = (first + time.localtime(first).tm_gmtoff) % min(length, DAY)
    return range(first - past_round_time, last, length)


def _seconds_held(jobs: Sequence[Job], periods: range, count: Callable[[Job], int]) -> list[int]:
    held = [0] * len(periods)
    for job in jobs:
        start, end = job.started or 0, job.stopped or job.ended or 0
        first = (start - periods.start) // periods.step
        last = (end - 1 - periods.start) // periods.step
        for position in range(first, last + 1):
            overlap = min(end, periods[position] + periods.step) - max(start, periods[position])
            held[position] += overlap * count(job)
    return held


def _usage_chart(kind: str, periods: range, seconds: list[int]) -> Chart:
    word, size = next((word, size) for least, word, size in _AMOUNTS if max(seconds) >= least)
    stamp = next(stamp for least, stamp in _STAMPS if periods.step >= least)
    bars = [
        Bar(time.strftime(stamp, time.localtime(start)), spans=[(0, amount / size, "busy")] if amount else [])
        for start, amount in zip(periods, seconds, strict=True)
    ]
    return Chart(f"{kind}-{word} per {_PERIOD_NAMES.get(periods.step, Duration(periods.step))}", bars, is_upright=True)


def timeline(group: Group) -> list[Chart]:
    """Each task's wait and run, counted from the first submission."""
    tasks = [task for task in group.tasks() if task.job.submitted and task.job.ended]
    if not tasks:
        return [Chart(f"{one_line(group.name)}: no task has known times", [])]
    zero = min(task.job.submitted or 0 for task in tasks)
    unit, size = _unit_for(max(task.job.ended or 0 for task in tasks) - zero)
    names = TaskNames(group)
    bars = [
        Bar(names.short(task.step, task.number), _wait_and_run(task.job, zero=zero, unit_size=size)) for task in tasks
    ]
    mishap = "not completed" if group.counts["cancelled"] or group.counts["unknown"] else "failed"
    key = f"{SHAPES['muted']} waiting  {SHAPES['busy']} completed  {SHAPES['bad']} {mishap}"
    return [Chart(f"{one_line(group.name)[:20]}  {key}", bars, unit)]


def _wait_and_run(job: Job, zero: int, unit_size: int) -> list[tuple[float, float, str]]:
    def place(moment: int | None) -> float:
        return max(0, (moment or 0) - zero) / unit_size

    if job.started is None:
        return [(place(job.submitted), place(job.ended), "muted")]
    tone = "busy" if job.state == "completed" else "bad"
    return [(place(job.submitted), place(job.started), "muted"), (place(job.started), place(job.ended), tone)]
