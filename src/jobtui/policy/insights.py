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

LAST_RUNS = 20
WORTH_CHANGING = 0.7  # a suggestion must be at most this share of the request


class Use(NamedTuple):
    """One run's use of one resource."""

    peak: int | None  # None unless a task succeeded: one that failed early says nothing of what it needs
    ran_out_at: int | None  # the largest request that was not enough; 0 if its size is unknown


def _ran_out_of_time(job: Job) -> bool:
    return job.ran_out_of_time or job.hold_code == 46


def _round_memory(size: float) -> Size:
    step = 256 if size <= 2048 else 1024
    return Size(max(1, math.ceil(size / step)) * step)


def _round_time(seconds: float) -> Duration:
    step = 300 if seconds <= 3600 else 1800 if seconds <= 4 * 3600 else 3600
    return Duration(max(1, math.ceil(seconds / step)) * step)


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
    _Resource("memory", lambda job: job.memory_used, lambda job: job.memory, lambda job: job.was_killed, 1.25,
              _round_memory, Size, "peaked at"),
    _Resource("time", measures.run_time, lambda job: job.time_limit, _ran_out_of_time, 1.5, _round_time,
              Duration, "took at most"),
)  # fmt: skip


class Insights:
    """All the counting is done when it is made, so its answers are instant."""

    def __init__(self, groups: Sequence[Group] = ()) -> None:
        """`groups` are newest first."""
        self._uses: dict[tuple[str, str], list[list[Use]]] = {}
        for group in groups:
            if len(group.steps) == 1:  # a workflow's steps have needs of their own
                jobs = next(iter(group.steps.values()))
                uses = [resource.use(jobs) for resource in _RESOURCES]
                if outgrown := _outgrown(group):
                    uses[0] = uses[0]._replace(ran_out_at=max(outgrown, uses[0].ran_out_at or 0))
                for key in (("name", group.name), ("template", group.run.template if group.run else "")):
                    if key[1] and len(kept := self._uses.setdefault(key, [])) < LAST_RUNS:
                        kept.append(uses)
        self._waits: dict[str, list[int]] = {}
        for (model, _), waits in measures.first_waits(groups).items():
            self._waits.setdefault(bare_name(model), []).extend(waits)

    def suggest(self, name: str, template: str, resources: Resources) -> Problem | None:
        """A note with a `fix`, from the runs of this template, else from those of this name."""
        runs = self._uses.get(("template", template)) or self._uses.get(("name", name), [])
        fix, phrases = dict[str, str](), dict[str, list[str]]()
        for number, resource in enumerate(_RESOURCES):
            if advice := resource.advise([uses[number] for uses in runs], getattr(resources, resource.name)):
                better, count, text = advice
                fix[f"resources.{resource.name}"] = str(better)
                phrases.setdefault(_which(count, len(runs)), []).append(text)
        message = "; ".join(f"{which} {' and '.join(texts)}" for which, texts in phrases.items())
        return Problem(next(iter(fix)), message, "note", fix) if fix else None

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
    return (
        "the last run"
        if runs == 1
        else f"the last {runs} runs"
        if count == runs
        else f"{count} of the last {runs} runs"
    )
