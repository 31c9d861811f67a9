"""Whether a cluster's nodes have room for a job now, and who has them if not."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple

from msgspec.structs import replace

from jobtui.model.gpus import GpuModel, matching
from jobtui.model.inventory import Node
from jobtui.model.load import Closure, Holder, Load, Waiter
from jobtui.model.outlook import Holding, Standing


class Need(NamedTuple):
    """What a job asks of each of its nodes."""

    partitions: tuple[str, ...] = ()  # none for any
    models: tuple[str, ...] | None = None  # as the nodes name them; None for any
    gpus: int = 0
    cpus: int = 1
    memory: int = 0
    nodes: int = 1
    seconds: int | None = None
    is_whole: bool = False  # it shares no node
    group: str = ""  # where it is in the queue already

    def counted(self, gpus: dict[str, int]) -> dict[str, int]:
        """Those of these GPUs that it could take."""
        return {name: count for name, count in gpus.items() if self.models is None or name in self.models}


def names_on_nodes(wanted: Sequence[GpuModel], on_nodes: Sequence[GpuModel]) -> tuple[str, ...]:
    """A profile may call a model something else than the scheduler does."""

    def meant(model: GpuModel) -> list[GpuModel]:
        same_name = [each for each in on_nodes if each.name == model.name]
        same_type = [each for each in on_nodes if each.scheduler_name == model.scheduler_name]
        same_size = [each for each in same_type if each.feature == model.feature]
        return same_name or same_size or same_type or matching(model.name, on_nodes)

    return tuple(dict.fromkeys(each.name for model in wanted for each in meant(model)))


def suited(need: Need, nodes: Iterable[Node]) -> list[Node]:
    """Those that could run it if they were empty."""
    return [
        node
        for node in nodes
        if not need.partitions or set(need.partitions) & set(node.partitions)
        if node.cpus >= need.cpus and node.memory >= need.memory and sum(need.counted(node.gpus).values()) >= need.gpus
    ]


def _has_room(need: Need, node: Node) -> bool:
    has_gpus = sum(need.counted(node.gpus_free).values()) >= need.gpus
    cpus = node.cpus if need.is_whole else need.cpus
    return node.is_up and has_gpus and node.cpus_free >= cpus and node.memory_free >= need.memory


def closures_before(group: str, load: Load) -> list[Closure]:
    """Reservations, and what is planned for the jobs ahead of this one. A new job is taken to come last."""
    ahead = {waiter.group for waiter in takewhile(lambda waiter: waiter.group != group, load.waiting)}
    return [closure for closure in load.closures if not closure.group or closure.group in ahead]


def free_for(need: Need, nodes: Iterable[Node], closures: Sequence[Closure], now: float) -> float:
    """For how many seconds enough of these nodes are free for it; 0 if they are not free now."""
    closes: dict[str, float] = {}
    for closure in closures:
        if (closure.end or math.inf) > now:
            closes |= {name: min(closes.get(name, math.inf), closure.start) for name in closure.nodes}
    spans = [max(0, closes.get(node.name, math.inf) - now) for node in suited(need, nodes) if _has_room(need, node)]
    return sorted(spans)[-need.nodes] if len(spans) >= need.nodes else 0


def is_free(need: Need, nodes: Iterable[Node], closures: Sequence[Closure], now: float) -> bool:
    return free_for(need, nodes, closures, now) >= (need.seconds or math.inf)


def competes(waiter: Waiter, need: Need) -> bool:
    """Jobs without GPUs are no rivals of one that waits for a GPU."""
    shares_a_queue = not need.partitions or bool(set(need.partitions) & set(waiter.partitions))
    if not need.gpus:
        return shares_a_queue
    shares_a_model = need.models is None or waiter.models is None or bool(set(need.models) & set(waiter.models))
    return shares_a_queue and waiter.gpus > 0 and shares_a_model


def holdings(need: Need, nodes: Iterable[Node], holders: Iterable[Holder]) -> tuple[Holding, ...]:
    """For a GPU job, only those who hold GPUs that it could take."""
    names = {node.name for node in suited(need, nodes)}
    is_blind = not names  # a site may list its jobs and hide its nodes
    found = []
    for holder in holders:
        gpus = need.counted(holder.gpus) | {name: count for name, count in holder.gpus.items() if not name}
        if (holder.node in names and (gpus or not need.gpus)) or (is_blind and gpus and need.gpus):
            found.append(replace(holder, gpus=gpus if need.gpus else {}))
    return by_user(found)


def by_user(holders: Iterable[Holder]) -> tuple[Holding, ...]:
    """The first to give something back comes first."""
    held: dict[str, list[Holder]] = {}
    for holder in holders:
        held.setdefault(holder.user, []).append(holder)
    found = [holding_of(user, own) for user, own in held.items()]
    return tuple(sorted(found, key=lambda each: (each.first_end or math.inf, each.user)))


def holding_of(user: str, held: Sequence[Holder]) -> Holding:
    ends = [holder.until for holder in held]
    return Holding(
        user=user,
        gpus=dict(sum((Counter(holder.gpus) for holder in held), Counter[str]())),
        jobs=len({holder.job for holder in held}),
        nodes=tuple(dict.fromkeys(holder.node for holder in held)),
        first_end=min(filter(None, ends), default=None),
        last_end=None if None in ends else max(filter(None, ends)),
    )


def standing(need: Need, nodes: Iterable[Node], load: Load, user: str) -> Standing:
    position = next((n for n, waiter in enumerate(load.waiting) if waiter.group == need.group), None)
    before = [waiter for waiter in load.waiting[: position or 0] if competes(waiter, need)]
    return Standing(
        user=user,
        ahead=None if position is None else sum(waiter.count for waiter in before),
        own_ahead=sum(waiter.count for waiter in before if waiter.user == user),
        holdings=holdings(need, nodes, load.holders),
        shares=load.shares,
        hidden=load.hidden,
    )
