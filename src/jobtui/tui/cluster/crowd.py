"""Everyone's jobs, summed up for the screen. It is made off the event loop, since a queue may be very long."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from jobtui.model.inventory import Inventory
from jobtui.model.load import Load
from jobtui.policy import depth
from jobtui.tui.cluster.allowance import allowance_lines
from jobtui.tui.cluster.nodes import NodeLine, node_lines
from jobtui_widgets.toned import Toned


class Crowd(NamedTuple):
    by_partition: Counter[str]  # the jobs that wait
    by_model: dict[str, int]
    by_model_and_partition: dict[str, Counter[str]]
    nodes: list[NodeLine]
    allowance: list[Toned]
    hides_nodes: bool


def crowd_of(inventory: Inventory, load: Load, user: str) -> Crowd:
    waiting = {stock.name: depth.for_model(load.waiting, stock) for stock in inventory.gpus}
    return Crowd(
        by_partition=depth.by_partition(load.waiting),
        by_model={model: sum(waiter.count for waiter in waiters) for model, waiters in waiting.items()},
        by_model_and_partition={model: depth.by_partition(waiters) for model, waiters in waiting.items()},
        nodes=node_lines(inventory.nodes, load.holders, user),
        allowance=allowance_lines(load),
        hides_nodes="nodes" in load.hidden,
    )
