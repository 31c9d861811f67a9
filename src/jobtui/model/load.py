"""Who uses a cluster, who waits for it, and where the user stands among them."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

# What a site may keep from its users, or a scheduler may not know.
Hidden = Literal["jobs", "nodes", "share", "other-queues", "long-queue"]


class Holder(Struct, frozen=True):
    """What one running job has of one node."""

    user: str
    job: str
    node: str
    gpus: dict[str, int] = {}  # by model; the empty name where that cannot be told
    until: int | None = None  # when its time limit is reached


class Waiter(Struct, frozen=True):
    """Jobs of one array or cluster that ask for the same, and wait for nothing but their turn."""

    user: str
    group: str
    count: int = 1
    partitions: tuple[str, ...] = ("",)
    gpus: int = 0  # for each job
    models: tuple[str, ...] | None = None  # those that it could take; None for any
    native: dict[str, str] = {}  # native settings that narrow its choice of nodes


class Closure(Struct, frozen=True):
    """A time for which nodes are promised to others. A job starts before it only if it ends before it."""

    nodes: tuple[str, ...]
    start: int
    end: int | None = None
    group: str = ""  # the waiting job that they are kept for; empty for a reservation


class Share(Struct, frozen=True):
    """Fair share as a factor from 0 to 1, or as a place among the users who compete."""

    account: str
    factor: float | None = None
    priority: float | None = None  # lower goes first
    rank: int | None = None
    users: int | None = None


class Limit(Struct, frozen=True):
    scope: str  # such as "account lab"
    what: str  # such as "running jobs"
    value: str


class Load(Struct, frozen=True):
    holders: tuple[Holder, ...] = ()
    waiting: tuple[Waiter, ...] = ()  # in the order in which they would be served now
    closures: tuple[Closure, ...] = ()
    shares: tuple[Share, ...] = ()
    limits: tuple[Limit, ...] = ()
    hidden: tuple[Hidden, ...] = ()
