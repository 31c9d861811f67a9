"""How many jobs wait for each partition and GPU model."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from jobtui.model.inventory import GpuStock
from jobtui.model.load import Waiter


def by_partition(waiting: Iterable[Waiter]) -> Counter[str]:
    """A job that would take any of several is counted in each."""
    depth: Counter[str] = Counter()
    for waiter in waiting:
        depth.update(dict.fromkeys(waiter.partitions, waiter.count))
    return depth


def for_model(waiting: Iterable[Waiter], stock: GpuStock) -> list[Waiter]:
    """Those who could take it, with those who would take any."""
    return [
        waiter
        for waiter in waiting
        if waiter.gpus and (waiter.models is None or stock.name in waiter.models)
        if not stock.partitions or set(stock.partitions) & set(waiter.partitions)
    ]
