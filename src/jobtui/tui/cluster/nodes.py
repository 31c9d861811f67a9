"""The list of nodes, with their GPUs and who holds them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from jobtui.model.inventory import Node
from jobtui.model.load import Holder
from jobtui.model.outlook import Holding
from jobtui.policy.outlook_words import gpus_of, until_of
from jobtui.policy.room import by_user, holding_of
from jobtui_widgets.table import Column, LineTable
from jobtui_widgets.toned import Toned


class NodeLine(NamedTuple):
    """A node takes a line for each of its models or of their holders."""

    node: Node
    number: int
    model: str | None
    holder: Toned


def node_lines(nodes: Sequence[Node], holders: Sequence[Holder], user: str) -> list[NodeLine]:
    """Nodes with GPUs come first."""
    on_node: dict[str, list[Holder]] = {}
    for holder in holders:
        on_node.setdefault(holder.node, []).append(holder)
    lines = []
    for node in sorted(nodes, key=lambda node: not node.gpus):
        pairs = list(_models_and_holders(node, on_node.get(node.name, []), user)) or [(None, "")]
        lines += [NodeLine(node, number, model, holder) for number, (model, holder) in enumerate(pairs)]
    return lines


def _models_and_holders(node: Node, holders: Sequence[Holder], user: str) -> Iterator[tuple[str | None, Toned]]:
    """Each model beside its first holder. Those without GPUs share the last line."""
    for model in dict.fromkeys([*node.gpus, *(model for holder in holders for model in holder.gpus)]):
        own = by_user(replace(each, gpus={"": each.gpus[model]}) for each in holders if model in each.gpus)
        texts = [_held(holding, f" has {gpus_of(holding.gpus)}", user) for holding in own]
        for number, text in enumerate(texts or [""]):
            yield model if model in node.gpus and not number else None, text
    if plain := [holder for holder in holders if not holder.gpus]:
        users = ", ".join(dict.fromkeys(holder.user for holder in plain))
        yield None, _held(holding_of(users, plain), "", user)


def _held(holding: Holding, what: str, user: str) -> Toned:
    return [(holding.user, "key" if holding.user == user else ""), (what, ""), (f" {until_of(holding)}", "muted")]


def _cells(line: NodeLine) -> list[Toned]:
    node, gpus = line.node, list[tuple[str, str]]()
    if line.model is not None:
        free = node.gpus_free.get(line.model, 0)
        gpus = [(f"{free}/{node.gpus[line.model]}", "good" if free else "warn"), (f" {line.model}", "")]
    if line.number:
        return ["", "", "", gpus, line.holder, ""]
    state: Toned = [(node.state, "muted" if node.is_up else "bad")]
    partitions: Toned = [(", ".join(node.partitions), "muted")]
    return [node.name, state, f"{node.cpus_free}/{node.cpus}", gpus, line.holder, partitions]


def nodes_table() -> LineTable[NodeLine]:
    columns = [
        Column("Node", 14, 1),
        Column("State", 6, 1),
        Column("CPUs free", 9, right=True, drop=1),
        Column("GPUs free", 36, 2, hides_empty=True),
        Column("Held by", 26, 4),
        Column("Partitions", 10, 1, drop=2, hides_empty=True),
    ]
    return LineTable(columns, _cells, lambda line: (line.node.name, line.number))
