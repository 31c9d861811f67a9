"""What earlier runs say about the next one: how much it needs, and how long it will wait."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from jobtui.model import measures
from jobtui.model.errors import Problem
from jobtui.model.gpus import bare_name
from jobtui.model.group import Group
from jobtui.model.job import ACTIVE, Job
from jobtui.model.spec import Resources
from jobtui.model.units import Duration, Size
from jobtui.policy.verdict import LOW_CPU, LOW_GPU

LAST_RUNS = 20
WORTH_CHANGING = 0.7  # a suggestion must be at most this share of the request
CPU_NOISE = 0.15  # a program with one thread has a little more on the side


class Use(NamedTuple):
    """One run's use of one resource."""

    peak: int | None  # None unless a task succeeded: one that failed early says nothing of what it needs
    ran_out_at: int | None  # the largest request that was not enough; 0 if its size is unknown


def _ran_out_of_time(job: Job) -> bool:
    return job.cause in ("timeout", "job-duration")


def _round_memory(size: float) -> Size:
    step = 256 if size <= 2048 else 1024
    return Size(max(1, math.ceil(size / step)) * step)


def _round_time(seconds: float) -> Duration:
    step = 300 if seconds <= 3600 else 1800 if seconds <= 4 * 3600 else 3600
    return Duration(max(1, math.ceil(seconds / step)) * step)


def _whole_cpus(job: Job) -> int | None:
    return None if job.cpus_used is None else max(1, math.ceil(job.cpus_used - CPU_NOISE))


class _Resource(NamedTuple):
    name: str
    used: Callable[[Job], int | None]
    requested: Callable[[Job], int | None]
    ran_out: Callable[[Job], bool]
    headroom: float
    round_up: Callable[[float], int]
    unit: type[Size] | type[Duration]
    verb: str

    def use(self, jobs: Sequence[Job]) -> Use:
        has_proof = any(job.state == "completed" and self.used(job) is not None for job in jobs)
        has_proof &= not any(job.state in ACTIVE for job in jobs)  # the tasks that end first are the small ones
        return Use(
            max(measures.known(map(self.used, jobs))) if has_proof else None,
            max((self.requested(job) or 0 for job in jobs if self.ran_out(job)), default=None),
        )

    def advise(self, uses: Sequence[Use], request: int | None) -> tuple[int, int, str] | None:
        """A better request, how many runs it rests on, and what they did."""
        peaks, limits = measures.known(use.peak for use in uses), measures.known(use.ran_out_at for use in uses)
        enough = self.round_up(max(peaks, default=0) * self.headroom)
        if limits:
            if not max(limits) or (request or 0) > max(limits):
                return None
            text = f"ran out of {self.name} at {self.unit(max(limits)).rounded()}"
            return max(enough, self.round_up(2 * max(limits))), len(limits), text
        if not peaks or (request and max(peaks) <= request and enough > WORTH_CHANGING * request):
            return None
        share = f" of {self.unit(request).rounded()}" if request else ""
        return enough, len(peaks), f"{self.verb} {self.unit(max(peaks)).rounded()}{share}"


_RESOURCES = (
    _Resource(
        name="memory",
        used=lambda job: job.memory_used,
        requested=lambda job: job.memory,
        ran_out=lambda job: job.lacked_memory,
        headroom=1.25,
        round_up=_round_memory,
        unit=Size,
        verb="peaked at",
    ),
    _Resource(
        name="time",
        used=measures.run_time,
        requested=lambda job: job.time_limit,
        ran_out=_ran_out_of_time,
        headroom=1.5,
        round_up=_round_time,
        unit=Duration,
        verb="took at most",
    ),
)


class _RunUse(NamedTuple):
    uses: list[Use]  # of each of _RESOURCES
    cpus: int | None  # this and the next come from samples
    gpu: float | None


def _proven(jobs: Sequence[Job]) -> list[Job]:
    return [] if any(job.state in ACTIVE for job in jobs) else [job for job in jobs if job.state == "completed"]


def _most_cpus(jobs: Sequence[Job]) -> int | None:
    has_proof = any(job.cpus_used is not None for job in _proven(jobs))
    return max(measures.known(map(_whole_cpus, jobs))) if has_proof else None


def _gpu_use(jobs: Sequence[Job]) -> float | None:
    return measures.mean(job.gpu_use for job in _proven(jobs))


def _is_one_process(resources: Resources) -> bool:
    """Else `cpus` is for each of several ranks, and the samples are of all of them."""
    return (resources.nodes or 1) * (resources.tasks_per_node or 1) == 1


class Insights:
    """All the counting is done when it is made, so its answers are instant."""

    def __init__(self, groups: Sequence[Group] = ()) -> None:
        """`groups` are newest first."""
        self._uses: dict[tuple[str, str], list[_RunUse]] = {}
        for group in (each for run in groups for each in reversed(run.submissions)):
            if len(group.steps) == 1:  # a workflow's steps have needs of their own
                jobs = next(iter(group.steps.values()))
                uses = [resource.use(jobs) for resource in _RESOURCES]
                if outgrown := _outgrown(group):
                    uses[0] = uses[0]._replace(ran_out_at=max(outgrown, uses[0].ran_out_at or 0))
                for key in (("name", group.name), ("template", group.run.template if group.run else "")):
                    if key[1] and len(kept := self._uses.setdefault(key, [])) < LAST_RUNS:
                        kept.append(_RunUse(uses, _most_cpus(jobs), _gpu_use(jobs)))
        self._waits: dict[str, list[int]] = {}
        for (model, _), waits in measures.first_waits(groups).items():
            self._waits.setdefault(bare_name(model), []).extend(waits)

    def suggest(self, name: str, template: str, resources: Resources) -> Problem | None:
        """A note with a `fix`, from the runs of this template, else from those of this name."""
        runs = self._uses.get(("template", template)) or self._uses.get(("name", name), [])
        fix, phrases = dict[str, str](), dict[str, list[str]]()
        for number, resource in enumerate(_RESOURCES):
            if advice := resource.advise([run.uses[number] for run in runs], getattr(resources, resource.name)):
                better, count, text = advice
                fix[f"resources.{resource.name}"] = str(better)
                phrases.setdefault(_which(count, len(runs)), []).append(text)
        cpus = measures.known(run.cpus for run in runs)
        if cpus and _is_one_process(resources) and max(cpus) <= LOW_CPU * (resources.cpus or 1):
            fix["resources.cpus"] = str(max(cpus))
            phrases.setdefault(_which(len(cpus), len(runs)), []).append(
                f"used at most {max(cpus)} of {resources.cpus} CPUs"
            )
        gpus = measures.known(run.gpu for run in runs)
        if gpus and resources.gpus.wanted and max(gpus) < LOW_GPU:  # only the user can tell what to do about it
            phrases.setdefault(_which(len(gpus), len(runs)), []).append(f"kept the GPU at most {max(gpus):.0%} busy")
        message = "; ".join(f"{which} {' and '.join(texts)}" for which, texts in phrases.items())
        return Problem(next(iter(fix), "resources.gpus"), message, "note", fix) if message else None

    def typical_wait(self, gpu_model: str) -> tuple[int, int] | None:
        """The median wait in seconds, and how many runs it rests on."""
        waits = self._waits.get(bare_name(gpu_model))
        return (measures.quantile(waits, 0.5), len(waits)) if waits else None


def _outgrown(group: Group) -> int | None:
    """The memory that a run asked for, if it had to retry with more. The retry hides the attempt that ran out."""
    if not (group.run and any(step.retries_memory for step in group.run.steps)):
        return None
    asked = group.run.section(Resources, "resources").memory
    return asked if asked and any((job.memory or 0) > asked for job in measures.jobs_of(group)) else None


def _which(count: int, runs: int) -> str:
    if runs == 1:
        return "the last run"
    return f"the last {runs} runs" if count == runs else f"{count} of the last {runs} runs"
