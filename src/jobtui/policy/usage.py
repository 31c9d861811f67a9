"""From a task's samples to its figures and curves."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from jobtui.model.job import Job
from jobtui.model.measures import known, mean, run_time
from jobtui.model.usage import Sample, Use
from jobtui.policy.outcome import CLOCK_SKEW

RECENT = 300  # seconds that "now" is a mean of; half its life for a younger task
RECENT_SAMPLES = 20  # the most that this time holds
MOST_POINTS = 400

Points = list[tuple[float, float]]
Stretch = list[Sample]  # what one sampler wrote: of one start of the task, or of one step on a further node


class Curves(NamedTuple):
    """Against the seconds since the task began."""

    cpus: Points
    memory: Points
    gpu: Points
    gpu_memory: Points


def of_latest_start(samples: Iterable[Sample], job: Job) -> list[Sample]:
    if job.started is None:
        return []
    return [sample for sample in samples if sample.at > job.started - CLOCK_SKEW]


def _stretches(samples: Iterable[Sample]) -> list[Stretch]:
    found: dict[tuple[str, int], Stretch] = defaultdict(list)
    for sample in samples:
        found[sample.node, sample.began].append(sample)
    return list(found.values())


def latest(samples: Sequence[Sample]) -> list[Sample]:
    """As many as the figures need."""
    return [sample for stretch in _stretches(samples) for sample in stretch[-RECENT_SAMPLES:]]


def _holds_until(stretch: Stretch) -> int:
    """Nodes are not sampled at the same moments, so a last sample stands until the next would be overdue."""
    pause = stretch[-1].at - (stretch[-2].at if len(stretch) > 1 else stretch[-1].began)
    return stretch[-1].at + 2 * pause + 10


def _under_way(stretches: Sequence[Stretch], moment: int) -> list[Stretch]:
    """At most one for each node."""
    begun = sorted((each for each in stretches if each[0].began < moment), key=lambda each: each[0].began)
    return [each for each in {each[0].node: each for each in begun}.values() if moment <= _holds_until(each)]


def _busy_cpus(before: Sample | None, sample: Sample) -> float:
    cpu_time, elapsed = (before.cpu_time, before.elapsed) if before else (0, 0)
    return (sample.cpu_time - cpu_time) / max(1, sample.elapsed - elapsed)


def _gpu_share(before: Sample | None, sample: Sample) -> float | None:
    work, span = (before.gpu_work, before.gpu_span) if before else (0, 0)
    return (sample.gpu_work - work) / (sample.gpu_span - span) if sample.gpu_span > span else None


def _a_while_ago(stretch: Stretch) -> Sample | None:
    moment = stretch[-1].at - min(RECENT, stretch[-1].elapsed / 200)
    return next((sample for sample in reversed(stretch[:-1]) if sample.at <= moment), None)


def present_use(samples: Sequence[Sample]) -> Use:
    newest = max(samples, key=lambda sample: sample.at)
    stretches = _under_way(_stretches(samples), newest.at) or [[newest]]
    spans = [(_a_while_ago(stretch), stretch[-1]) for stretch in stretches]
    earlier, fullest = max(spans, key=lambda span: span[1].memory)
    fullest_gpu = max((last for _, last in spans), key=lambda last: last.gpu_memory or 0)
    idle = (word for _, last in spans for word in (last.gpu_idle or "").split(","))
    return Use(
        cpus=sum(_busy_cpus(*span) for span in spans),
        memory=fullest.memory,
        memory_growth=fullest.memory - earlier.memory if earlier else 0,
        gpu=mean(_gpu_share(*span) for span in spans),
        gpu_memory=fullest_gpu.gpu_memory,
        gpu_memory_total=fullest_gpu.gpu_memory_total,
        gpu_idle=tuple(int(word) for word in idle if word.isdecimal()),
        last_output=max(known(sample.wrote_at for sample in samples), default=None),
        sampled_at=newest.at,
    )


def whole_use(samples: Sequence[Sample]) -> Use:
    lasts = [stretch[-1] for stretch in _stretches(samples)]
    began = min(last.began for last in lasts)
    elapsed = max((last.began - began) * 100 + last.elapsed for last in lasts)
    gpu_span = sum(last.gpu_span for last in lasts)
    return Use(
        cpus=sum(last.cpu_time for last in lasts) / max(1, elapsed),
        memory=max(last.memory_peak for last in lasts),
        gpu=sum(last.gpu_work for last in lasts) / gpu_span if gpu_span else None,
        gpu_memory=max(known(last.gpu_memory_peak for last in lasts), default=None),
        gpu_memory_total=max(known(last.gpu_memory_total for last in lasts), default=None),
        last_output=max(known(last.wrote_at for last in lasts), default=None),
        sampled_at=max(last.at for last in lasts),
    )


def use_of(job: Job, samples: Sequence[Sample], now: float) -> Use:
    """From the samples of its latest start, else from what the scheduler has said of the job."""
    if not samples:
        elapsed = job.elapsed(now)
        busy = job.cpu_seconds / elapsed if job.cpu_seconds is not None and elapsed else None
        return Use(cpus=busy, memory=job.memory_used)
    if job.state == "running":
        return present_use(samples)
    return replace(whole_use(samples), memory=_peak_memory(job, samples))


def _peak_memory(job: Job, samples: Sequence[Sample]) -> int:
    """Samples may miss the peak. A job that was killed for its memory had reached its limit."""
    is_told = samples[-1].trusts_scheduler or job.ran_out_of_memory
    return max((job.memory_used or 0) if is_told else 0, *(sample.memory_peak for sample in samples))


def with_samples(job: Job, samples: Sequence[Sample]) -> Job:
    """An ended job for History. The peaks are of all its starts, since a request must do for each."""
    latest = of_latest_start(samples, job)
    if not latest:
        return job
    use = whole_use(latest)
    return replace(
        job,
        memory_used=_peak_memory(job, samples),
        cpu_seconds=job.cpu_seconds or (use.cpus or 0) * (run_time(job) or 0),
        cpus_used=max(sample.cpu_peak for sample in samples) / 100,
        gpu_use=use.gpu,
    )


def curves_of(samples: Sequence[Sample]) -> Curves:
    stretches = _stretches(samples)
    began = min((sample.began for sample in samples), default=0)
    moments = sorted({sample.at for sample in samples}, reverse=True)
    moments = moments[:: len(moments) // MOST_POINTS + 1][::-1]
    spans = [[_span_at(stretch, moment) for stretch in _under_way(stretches, moment)] for moment in moments]

    def curve(
        measure: Callable[[Sample | None, Sample], float | None], joined: Callable[[list[float]], float]
    ) -> Points:
        values = [known(measure(*span) for span in of_nodes) for of_nodes in spans]
        return [(moment - began, joined(each)) for moment, each in zip(moments, values, strict=True) if each]

    return Curves(
        cpus=curve(_busy_cpus, sum),
        memory=curve(lambda _, sample: sample.memory, max),
        gpu=curve(_gpu_share, lambda shares: sum(shares) / len(shares)),
        gpu_memory=curve(lambda _, sample: sample.gpu_memory, max),
    )


def _span_at(stretch: Stretch, moment: int) -> tuple[Sample | None, Sample]:
    place = min(bisect_left(stretch, moment, key=lambda sample: sample.at), len(stretch) - 1)
    return stretch[place - 1] if place else None, stretch[place]
