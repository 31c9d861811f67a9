"""What a cluster has, and how much of it is free now."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from msgspec import Struct

from jobtui.model.gpus import GpuModel
from jobtui.model.rules import Rule
from jobtui.model.units import Duration, Size


class GpuStock(Struct, frozen=True):
    name: str  # empty where the scheduler does not know the model
    free: int
    total: int
    partitions: tuple[str, ...] = ()


class PartitionStock(Struct, frozen=True):
    name: str  # empty for an HTCondor pool
    nodes: int
    cpus_free: int
    cpus: int
    memory_free: int  # MiB
    memory: int
    time_limit: int | None = None  # seconds


class Node(Struct, frozen=True):
    """One machine. Nothing is free on one that takes no jobs."""

    partitions: tuple[str, ...]
    cpus_free: int
    cpus: int
    memory_free: int
    memory: int
    gpus_free: dict[str, int]
    gpus: dict[str, int]
    name: str = ""
    state: str = ""  # in the scheduler's own word
    is_up: bool = True
    features: tuple[str, ...] = ()


class Inventory(Struct, frozen=True):
    gpus: tuple[GpuStock, ...] = ()
    partitions: tuple[PartitionStock, ...] = ()
    nodes: tuple[Node, ...] = ()
    models: tuple[GpuModel, ...] = ()  # what the scheduler says of each name in `gpus`


def take_stock(nodes: Sequence[Node], time_limits: dict[str, Duration | None]) -> Inventory:
    """GPU models come most plentiful first, partitions in the order of `time_limits`."""
    gpus = []
    for model in {model for node in nodes for model in node.gpus}:
        holders = [node for node in nodes if model in node.gpus]
        names = {name for node in holders for name in node.partitions}
        free, total = sum(node.gpus_free.get(model, 0) for node in holders), sum(node.gpus[model] for node in holders)
        gpus.append(GpuStock(model, free, total, tuple(name for name in time_limits if name and name in names)))
    partitions = []
    for name, limit in time_limits.items():
        if members := [node for node in nodes if name in node.partitions]:
            sizes = ((node.cpus_free, node.cpus, node.memory_free, node.memory) for node in members)
            cpus_free, cpus, memory_free, memory = map(sum, zip(*sizes, strict=True))
            seconds = None if limit is None else int(limit)
            partitions.append(PartitionStock(name, len(members), cpus_free, cpus, memory_free, memory, seconds))
    return Inventory(tuple(sorted(gpus, key=lambda row: (-row.total, row.name))), tuple(partitions), tuple(nodes))


def shapes(nodes: Iterable[Node]) -> list[Rule]:
    """A rule for each size of node, leaving out those that another can stand in for."""
    kept: list[Node] = []
    for node in sorted(nodes, key=lambda node: (sum(node.gpus.values()), node.cpus, node.memory), reverse=True):
        if not any(_covers(larger, node) for larger in kept):
            kept.append(node)
    return [
        Rule(
            jobs=None if node.gpus else "cpu",
            gpus=tuple(filter(None, node.gpus)) if len(node.gpus) == 1 else (),
            gpu_counts={model: n for model, n in node.gpus.items() if model} if len(node.gpus) > 1 else {},
            max_gpus=sum(node.gpus.values()) or None,
            max_cpus=node.cpus or None,
            max_memory=Size(node.memory) if node.memory > 1 else None,  # 1 is Slurm's word for not configured
        )
        for node in kept
    ]


def _covers(larger: Node, node: Node) -> bool:
    has_the_gpus = all(larger.gpus.get(model, 0) >= count for model, count in node.gpus.items())
    return has_the_gpus and larger.cpus >= node.cpus and larger.memory >= node.memory
