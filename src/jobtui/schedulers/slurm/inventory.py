"""The nodes of a Slurm cluster: their sizes, their GPUs, and what is free now."""

from __future__ import annotations

import re
from collections import Counter
from typing import NamedTuple

from msgspec.structs import replace

from jobtui.model.errors import ClusterError, Withheld
from jobtui.model.gpus import GpuModel
from jobtui.model.inventory import Inventory, Node, take_stock
from jobtui.model.units import Duration
from jobtui.schedulers.commands import Commands
from jobtui.schedulers.slurm.features import models_on_nodes, partition_model

_COLUMNS = (
    "NodeList",
    "Partition",
    "Time",
    "StateLong",
    "CPUsState",
    "Memory",
    "AllocMem",
    "Gres",
    "GresUsed",
    "Features",
)
_SINFO = ("sinfo", "--noheader", "--Node", "--Format=" + ",".join(f"{column}:0|" for column in _COLUMNS))
_TAKES_JOBS = re.compile(r"(idle|mixed|allocated|completing|planned)[~#%!+-]*")
_FLAGS = {
    "-": "planned", "*": "silent", "~": "off", "#": "starting", "!": "stopping", "%": "stopping",
    "$": "maintenance", "@": "to reboot", "^": "rebooting", "+": "busy",
}  # fmt: skip
_GRES_GPU = re.compile(r"(?:gres[:/])?gpu(?::(.*?))??(?::no_consume)?(?:[:=](\d+))?")


class Survey(NamedTuple):
    nodes: list[Node]
    time_limits: dict[str, Duration | None]  # by partition
    by_feature: bool  # the gres has no types, so features name the models
    features: dict[str, tuple[str, ...]] = {}  # by partition: those of its nodes, commonest first
    models: tuple[GpuModel, ...] = ()  # each name in a node's `gpus`
    shared_features: dict[str, tuple[str, ...]] = {}  # by partition: those that all of its nodes have


def inventory(commands: Commands) -> Inventory:
    listing = commands.attempt(*_SINFO)
    if listing.status and "Access/permission denied" in listing.stderr:
        raise Withheld(f"the site hides its nodes: {listing.stderr.strip()}")
    survey = parse_nodes(listing.checked().text)
    return replace(take_stock(survey.nodes, survey.time_limits), models=survey.models)


def survey_nodes(commands: Commands) -> Survey:
    return parse_nodes(commands.run(*_SINFO).text)


def gpu_models(survey: Survey) -> tuple[GpuModel, ...]:
    """Most plentiful first."""
    models = {model.name: model for model in survey.models}
    return tuple(models[row.name] for row in take_stock(survey.nodes, {}).gpus if row.name)


def models_by_partition(survey: Survey) -> tuple[GpuModel, ...]:
    """Where no node has a GPU gres: a model for each partition whose name or features speak of GPUs."""
    if any(node.gpus for node in survey.nodes):
        return ()
    models: dict[str, GpuModel] = {}
    for partition, features in survey.shared_features.items():
        if model := partition_model(partition, features):
            if model.name in models:  # a second queue for the same card
                model = replace(model, name=partition, aliases=(model.name,))
            models[model.name] = model
    return tuple(models.values())


def parse_gpus(gres: str) -> dict[str, int]:
    """GPUs by type; the empty type is for those that have none."""
    counts: Counter[str] = Counter()
    for item in re.sub(r"\([^()]*\)", "", gres).split(","):
        if match := _GRES_GPU.fullmatch(item.strip()):
            counts[match[1] or ""] += int(match[2] or 1)
    return dict(+counts)


def parse_nodes(text: str) -> Survey:
    """sinfo lists a node once for each of its partitions."""
    nodes: dict[str, Node] = {}
    features: dict[str, list[str]] = {}
    time_limits = {}
    for line in filter(str.strip, text.splitlines()):
        cells = [cell.strip() for cell in line.split("|")]
        if len(cells) < len(_COLUMNS) or not re.fullmatch(r"\d+(/\d+){3}", cells[4], re.ASCII):
            raise ClusterError(f"sinfo printed a line that is not a node: {line[:200]!r}")
        name, partition, time, state, cpus, memory, allocated, gres, used, listed = cells[: len(_COLUMNS)]
        features[name] = [feature for feature in listed.split(",") if feature not in ("", "(null)")]
        partition, is_up = partition.removesuffix("*"), bool(_TAKES_JOBS.fullmatch(state))
        time_limits[partition] = parse_time(time)
        _, idle, _, total = map(int, cpus.split("/"))
        gpus, size = parse_gpus(gres), leading_number(memory) or 0
        nodes[name] = Node(
            partitions=(*(nodes[name].partitions if name in nodes else ()), partition),
            cpus_free=idle if is_up else 0,
            cpus=total,
            memory_free=max(size - (leading_number(allocated) or 0), 0) if is_up else 0,
            memory=size,
            gpus_free=dict(Counter(gpus) - Counter(parse_gpus(used))) if is_up else {},
            gpus=gpus,
            name=name,
            state=_in_words(state),
            is_up=is_up,
            features=tuple(features[name]),
        )
    return _survey(nodes, features, time_limits)


def _in_words(state: str) -> str:
    word = state.rstrip("".join(_FLAGS))
    return ", ".join([word, *(_FLAGS[flag] for flag in state[len(word) :])])


def _survey(nodes: dict[str, Node], features: dict[str, list[str]], time_limits: dict[str, Duration | None]) -> Survey:
    by_feature = not any(gres_type for node in nodes.values() for gres_type in node.gpus)
    models = models_on_nodes({name: list(node.gpus) for name, node in nodes.items()}, features, by_feature)
    commonest, shared = {}, {}
    for partition in time_limits:
        members = [name for name, node in nodes.items() if partition in node.partitions]
        counts = Counter(feature for name in members for feature in features[name])
        commonest[partition] = tuple(feature for feature, _ in counts.most_common())
        shared[partition] = tuple(feature for feature, count in counts.items() if count == len(members))
    return Survey(
        nodes=[_with_model_names(node, models[name]) for name, node in nodes.items()],
        time_limits=time_limits,
        by_feature=by_feature,
        features=commonest,
        models=tuple(dict.fromkeys(model for by_type in models.values() for model in by_type.values())),
        shared_features=shared,
    )


def _with_model_names(node: Node, models: dict[str, GpuModel]) -> Node:
    def renamed(counts: dict[str, int]) -> dict[str, int]:
        return {models[gres_type].name: count for gres_type, count in counts.items()}

    return replace(node, gpus=renamed(node.gpus), gpus_free=renamed(node.gpus_free))


def leading_number(text: str) -> int | None:
    return int(match[0]) if (match := re.match(r"[0-9]{1,15}", text)) else None


def parse_time(text: str) -> Duration | None:
    try:
        return Duration.parse(f"0:{text}" if text.count(":") == 1 else text)
    except ValueError:  # infinite, UNLIMITED, n/a or nothing
        return None
