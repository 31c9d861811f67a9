"""What a scheduler can find out about one waiting job when it is asked."""

from __future__ import annotations

from typing import NamedTuple

from msgspec import Struct


class Clause(NamedTuple):
    text: str
    machines: int  # that would meet it if they were empty


class Shape(NamedTuple):
    cpus: int
    memory: int  # MiB
    gpus: int


class Outdated(Struct, frozen=True):
    """A job asks about an attribute that the machines no longer have."""

    attribute: str
    advice: str
    fix: dict[str, str] = {}  # spec fields that ask the same in today's words, if a machine meets them
    alike: tuple[int, ...] = ()  # with `fix`: the indices in its group that have the same requirements


class Analysis(Struct, frozen=True):
    dependency: str = ""
    longest: int | None = None  # the time limit that the job is over, in seconds
    not_before: int | None = None
    machines: int | None = None  # in the pool; None where the scheduler does not match jobs to machines
    fitting: int = 0  # would meet every requirement if they were empty
    free: int = 0  # meet them now
    rejection: str = ""  # what the matchmaker last said
    command: str = ""  # with which the user can ask the scheduler for more
    # The rest is filled in only where no machine fits.
    clauses: tuple[Clause, ...] = ()
    shapes: tuple[Shape, ...] = ()  # of the machines that meet all but the job's size
    outdated: Outdated | None = None
