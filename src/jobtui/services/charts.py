"""History's three plots, as data."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence

from jobtui.model import measures
from jobtui.model.group import Group
from jobtui.model.job import Job
from jobtui.model.text import one_line
from jobtui.model.units import Duration, counted
from jobtui_widgets.chart import SHAPES, Bar, Chart

MOST_PERIODS = 32
_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_PERIODS = (1, 5, 15, 60, 300, 900, 3600, 3 * 3600, 6 * 3600, 86400, 7 * 86400)
_PERIOD_NAMES = {1: "second", 60: "minute", 3600: "hour", 86400: "day", 7 * 86400: "week"}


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
    first, last = min(job.started or 0 for job in jobs), max(job.ended or 0 for job in jobs)
    length = (last - first) / (MOST_PERIODS - 1)
    period = next((period for period in _PERIODS if period >= length), math.ceil(length / 86400) * 86400)
    first -= (first + time.localtime(first).tm_gmtoff) % min(period, 86400)
    stamp = "%b %d" if period >= 86400 else "%a %H:%M" if period >= 3600 else "%H:%M" if period >= 60 else "%H:%M:%S"
    starts = range(first, last, period)
    held = {"CPU": [0] * len(starts), "GPU": [0] * len(starts)}
    for job in jobs:
        start, end = job.started or 0, job.stopped or job.ended or 0
        for n in range((start - first) // period, (end - 1 - first) // period + 1):
            seconds = min(end, starts[n] + period) - max(start, starts[n])
            held["CPU"][n] += seconds * (job.cpus or 1)
            held["GPU"][n] += seconds * (job.gpus or 0)
    charts = []
    for kind, amounts in held.items():
        word, size = (
            ("hours", 3600) if max(amounts) >= 3600 else ("minutes", 60) if max(amounts) > 180 else ("seconds", 1)
        )
        bars = [
            Bar(time.strftime(stamp, time.localtime(start)), [(0, amount / size, "busy")] if amount else [])
            for start, amount in zip(starts, amounts, strict=True)
        ]
        charts += (
            [Chart(f"{kind}-{word} per {_PERIOD_NAMES.get(period, Duration(period))}", bars, is_upright=True)]
            if any(amounts)
            else []
        )
    return charts


def timeline(group: Group) -> list[Chart]:
    """Each task's wait and run, counted from the first submission."""
    tasks = [task for task in group.tasks() if task.job.submitted and task.job.ended]
    if not tasks:
        return [Chart(f"{one_line(group.name)}: no task has known times", [])]
    zero = min(task.job.submitted or 0 for task in tasks)
    unit, size = _unit_for(max(task.job.ended or 0 for task in tasks) - zero)

    def spans(job: Job) -> list[tuple[float, float, str]]:
        submitted, started, ended = (max(0, (at or 0) - zero) / size for at in (job.submitted, job.started, job.ended))
        if job.started is None:
            return [(submitted, ended, "muted")]
        return [(submitted, started, "muted"), (started, ended, "busy" if job.state == "completed" else "bad")]

    bars = [
        Bar(
            f"{task.step * (len(group.steps) > 1)} {task.number if len(group.steps[task.step]) > 1 else ''}".strip()
            or str(task.number),
            spans(task.job),
        )
        for task in tasks
    ]
    mishap = "not completed" if group.counts["cancelled"] or group.counts["unknown"] else "failed"
    key = f"{SHAPES['muted']} waiting  {SHAPES['busy']} completed  {SHAPES['bad']} {mishap}"
    return [Chart(f"{one_line(group.name)[:20]}  {key}", bars, unit)]
