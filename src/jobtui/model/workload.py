"""A workload: the model of who submits what, and the schedule of jobs that is drawn from it.

It follows the Cook simulator. Times are seconds and sizes MiB.
"""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Iterator, Sequence
from itertools import count, islice, pairwise
from statistics import NormalDist, fmean, pstdev
from string import ascii_lowercase
from typing import Annotated, TypeVar

from jobtui.model import measures
from jobtui.model.errors import InputError, Problem
from jobtui.model.fields import Plain, Section, about
from jobtui.model.group import Group
from jobtui.model.spec import Words
from jobtui.model.units import Duration, Size

MAX_JOBS = 20_000
LARGEST = 10**9  # of any one number
S = TypeVar("S", bound="Spread")


def _in_units(plain: Plain, suffix: str, parse: Callable[[str], int]) -> Plain:
    """A bare number is in the base unit, and may be zero or a fraction."""
    if not isinstance(plain, str) or not plain.strip():
        return plain
    try:
        return str(float(plain.strip().lower().removesuffix(suffix)))
    except ValueError:
        return str(int(parse(plain)))


class Seconds(float):
    @classmethod
    def parse(cls, text: str) -> Seconds:
        if not 0 < (seconds := cls(_in_units(text, "s", Duration.parse))) <= LARGEST:
            raise ValueError(f"must be more than zero, and at most {LARGEST:,} seconds")
        return seconds


class Spread(Section, frozen=True):
    mean: Annotated[float | None, about("Mean", "Of the normal distribution", ge=0, le=LARGEST)] = None
    std_dev: Annotated[float, about("Deviation", "Its standard deviation", ge=0, le=LARGEST)] = 0
    floor: Annotated[float, about("Floor", "A smaller draw becomes this", ge=0, le=LARGEST)] = 0
    ceiling: Annotated[float, about("Ceiling", "A larger draw becomes this", ge=0, le=LARGEST)] = LARGEST

    @classmethod
    def widen(cls, plain: Plain) -> Plain:
        entries = plain if isinstance(plain, dict) else {"mean": plain}
        return {key: cls.number(value) for key, value in entries.items()}

    @staticmethod
    def number(plain: Plain) -> Plain:
        return plain

    def draw(self, source: random.Random, parts: int = 1) -> float:
        """Cut to a whole number of `parts` to the unit, then clamped."""
        # Of all that Random offers, only random() is promised to stay the same in every Python.
        value = (self.mean or 0) + self.std_dev * NormalDist().inv_cdf(source.random() or 0.5)
        return min(max(int(round(value * parts, 6)), self.floor * parts), self.ceiling * parts)

    @classmethod
    def fitted(cls: type[S], values: Sequence[float], parts: int = 1) -> S:
        """Draws keep the values' mean. That takes a deviation small enough for clamping to be rare."""
        mean, floor, ceiling = fmean(values), min(values), max(values)
        if floor == ceiling:
            return cls(mean)
        std_dev = min(pstdev(values), (mean - floor) / 2, (ceiling - mean) / 2)
        return cls(round(mean + 0.5 / parts, 3), round(std_dev, 3), floor, ceiling)  # cutting takes a half off


class Times(Spread, frozen=True):
    @staticmethod
    def number(plain: Plain) -> Plain:
        return _in_units(plain, "s", Duration.parse)


class Sizes(Spread, frozen=True):
    @staticmethod
    def number(plain: Plain) -> Plain:
        return _in_units(plain, "m", Size.parse)


class Users(Section, frozen=True):
    description: Annotated[str, about("Description", "What kind of users these are")] = ""
    names: Annotated[Words, about("Names", "Each submits a stream of jobs of its own")] = ()
    gap: Annotated[Times, about("Gap", "From one of a user's jobs to the next")] = Times()
    duration: Annotated[Times, about("Duration", "How long a job runs")] = Times()
    memory: Annotated[Sizes, about("Memory", "What a job asks for")] = Sizes()
    cpus: Annotated[Spread, about("CPUs", "What a job asks for")] = Spread()
    group_tendency: Annotated[float, about("Grouping", "The chance that a job joins a group", ge=0, le=1)] = 0
    group_size: Annotated[Spread, about("Group size", "Jobs in a group")] = Spread()

    def problems(self) -> Iterator[tuple[str, str]]:
        if not self.names:
            yield "names", "is required"
        for name in ("gap", "duration", "memory", "cpus", *["group_size"] * bool(self.group_tendency)):
            spread: Spread = getattr(self, name)
            if spread.mean is None:
                yield name, "needs a mean"
            elif spread.floor > spread.ceiling:
                yield name, "its floor is above its ceiling"


class Model(Section, frozen=True):
    label: Annotated[str, about("Label", "What the workload is called")] = ""
    duration: Annotated[Seconds | None, about("Duration", "For how long jobs arrive")] = None
    users: Annotated[tuple[Users, ...], about("Users", "The kinds of user")] = ()

    def problems(self) -> Iterator[Problem]:
        yield from (Problem(name, "is required") for name in ("duration", "users") if not getattr(self, name))
        seen: set[str] = set()
        for number, users in enumerate(self.users):
            yield from (Problem(f"users.{number}.{field}", message) for field, message in users.problems())
            for name in users.names:
                if name in seen:
                    yield Problem(f"users.{number}.names", f"{name} is named twice")
                seen.add(name)


class Arrival(Section, frozen=True):
    """One job of a schedule."""

    at: Annotated[float, about("At", "When it is submitted", ge=0, le=LARGEST * 1000)] = -1
    user: Annotated[str, about("User", "Who it stands for")] = ""
    name: Annotated[str, about("Name", "Replays are compared by it")] = ""
    priority: Annotated[int, about("Priority", "Higher goes first", ge=0, le=LARGEST)] = 50
    duration: Annotated[float, about("Duration", "How long it sleeps", ge=0, le=LARGEST)] = -1
    memory: Annotated[float, about("Memory", "What it asks for", ge=0, le=LARGEST)] = 1
    cpus: Annotated[float, about("CPUs", "What it asks for", ge=0, le=LARGEST)] = 1
    group: Annotated[str | None, about("Group", "Jobs with the same one are measured together")] = None
    exit_code: Annotated[int, about("Exit code", "What it ends with", ge=0, le=255)] = 0


def generate(model: Model, seed: int) -> list[Arrival]:
    """In order of time. Adding a user leaves the other users' jobs as they were."""
    streams = (_stream(users, name, model.duration or 0, seed) for users in model.users for name in users.names)
    jobs = list(islice((job for stream in streams for job in stream), MAX_JOBS + 1))
    if len(jobs) > MAX_JOBS:
        raise InputError(f"the model gives more than the limit of {MAX_JOBS:,} jobs; shorten it or widen its gaps")
    return sorted(jobs, key=lambda job: job.at)


def _stream(users: Users, user: str, duration: float, seed: int) -> Iterator[Arrival]:
    source, milliseconds = random.Random(f"{seed}/{user}"), 0.0
    groups = (f"group-{n}" for n in count() for _ in range(max(1, int(users.group_size.draw(source)))))
    while (milliseconds := milliseconds + users.gap.draw(source, 1000)) < duration * 1000:
        yield Arrival(
            at=round(milliseconds / 1000, 3),
            user=user,
            name="".join(sorted(ascii_lowercase, key=lambda _: source.random())[:10]),
            priority=int(source.random() * 101),
            duration=users.duration.draw(source),
            memory=max(1, users.memory.draw(source)),
            cpus=max(1, users.cpus.draw(source)),
            group=next(groups) if source.random() < users.group_tendency else None,
        )


def fit(groups: Sequence[Group], user: str) -> Model:
    """One user who submits like these runs. Each task is a job, and a run of several is a group."""
    runs = [
        [job for job in measures.jobs_of(group) if job.submitted and measures.run_time(job) is not None]
        for group in groups
    ]
    jobs = [job for run in runs for job in run]
    times = sorted(job.submitted or 0 for job in jobs)
    if len(set(times)) < 2:
        raise InputError("too little history to fit a model: it takes jobs that were submitted at two different times")
    gaps = [later - earlier for earlier, later in pairwise(times)]
    sizes = [len(run) for run in runs if len(run) > 1]
    users = Users(
        f"Fitted to {len(jobs):,} jobs in {sum(map(bool, runs)):,} runs",
        (user,),
        Times.fitted(gaps, 1000),
        Times.fitted(measures.known(map(measures.run_time, jobs))),
        Sizes.fitted(measures.known(job.memory or job.memory_used for job in jobs) or [1]),
        Spread.fitted([job.cpus or 1 for job in jobs]),
        round(sum(sizes) / len(jobs), 3),
        Spread.fitted(sizes) if sizes else Spread(),
    )
    return Model("fitted", Seconds(math.ceil(fmean(gaps) * (min(len(jobs), MAX_JOBS // 4) + 0.5))), (users,))
