"""What node features and partition names say about GPUs: the card, and its size."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from jobtui.model.gpus import CARD_SIZES, UNNAMED, GpuModel, bare_name, names_a_slice, size_in_name
from jobtui.model.units import Size

_CARD = re.compile(
    r"(?<![a-z0-9])"
    r"([vpahb][123]00[sl]?|g[hb][23]00|[ah]800|h20|a[134]0|a\d[05]00|l4|l40s?|t4|k[248]0|p40|pvc"
    r"|[rg]tx.?a?\d{4}(?:.?(?:ti|ada))?|mi\d{2,3}[ax]?)"
    r"(?!\d)",
    re.IGNORECASE,
)
_GPU_WORD = re.compile(r"(?<!no)(?<!no[_-])(?<!non)(?<!non[_-])gpu|(?<![a-z])[rg]tx", re.IGNORECASE)
# gpu80, hbm80g, GPU_MEM:80GB, vram80 and 80gb_vram. A bare 80gb may be the node's own memory.
_SIZE = re.compile(
    r"(?:gpu|hbm|vram|gmem|gpu.?(?:mem|memory|ram))[:=_-]?([1-9]\d{0,2})(gb?)?|([1-9]\d{0,2})(gb?)[_-]?(?:gpu|vram|hbm)",
    re.IGNORECASE,
)


class _Gpu(NamedTuple):
    """One kind of GPU on one node."""

    name: str  # its gres type, or the feature that names it
    size: Size | None = None
    size_feature: str = ""


def card_in(text: str) -> str:
    return match[1].lower() if (match := _CARD.search(text)) else ""


@lru_cache(maxsize=1024)
def size_in_feature(feature: str) -> Size | None:
    if card_in(feature):
        return size_in_name(feature)
    if not (match := _SIZE.fullmatch(feature)):
        return None
    gigabytes, has_unit = int(match[1] or match[3]), bool(match[2] or match[4])
    is_a_size = has_unit or (gigabytes > 10 and gigabytes in CARD_SIZES)  # gpu4 counts the cards
    return Size(gigabytes * 1024) if is_a_size else None


def partition_model(partition: str, features: Sequence[str]) -> GpuModel | None:
    """`features` are those that every node of the partition has."""
    labels = (partition, *features)
    cards = list(dict.fromkeys(filter(None, map(card_in, labels))))
    if not cards and not any(map(_GPU_WORD.search, labels)):
        return None
    name = card_in(partition) or (cards[0] if len(cards) == 1 else partition)
    memory = next(filter(None, map(size_in_feature, labels)), None)
    return GpuModel(name, memory=memory, request=partition, slice=names_a_slice(partition) or None)


def models_on_nodes(
    gres_types: dict[str, list[str]], features: dict[str, list[str]], by_feature: bool
) -> dict[str, dict[str, GpuModel]]:
    """For each node, the model that each of its gres types is. A type that comes in two sizes is two models."""
    gpus = {
        node: {gres_type: _gpu(gres_type, types, features[node], by_feature) for gres_type in types}
        for node, types in gres_types.items()
    }
    kinds: dict[str, set[_Gpu]] = defaultdict(set)
    for by_type in gpus.values():
        for gpu in by_type.values():
            kinds[gpu.name].add(gpu)
    models = {gpu: _model(gpu, kinds) for alike in kinds.values() for gpu in alike}
    return {node: {gres_type: models[gpu] for gres_type, gpu in by_type.items()} for node, by_type in gpus.items()}


def _gpu(gres_type: str, node_types: list[str], features: list[str], by_feature: bool) -> _Gpu:
    name = _naming_feature(features) if by_feature else gres_type
    if not name or _says_its_size(name):
        return _Gpu(name)
    is_only_card = sum(not _says_its_size(other) for other in node_types) == 1
    for feature in features:
        size = size_in_feature(feature)
        if not size or names_a_slice(feature):
            continue
        if card_in(feature) and card_in(name):
            is_about_it = bare_name(card_in(feature)) == bare_name(card_in(name))
        else:
            is_about_it = is_only_card  # beside another card, it could describe either
        if is_about_it:
            return _Gpu(name, size, feature)
    return _Gpu(name)


def _naming_feature(features: list[str]) -> str:
    """A sliced node often has its card's feature too, so the slice's comes first."""
    for says_enough in (names_a_slice, card_in, size_in_feature):
        if feature := next(filter(says_enough, features), ""):
            return feature
    return ""


def _says_its_size(name: str) -> bool:
    return names_a_slice(name) or size_in_name(name) is not None


def _model(gpu: _Gpu, kinds: dict[str, set[_Gpu]]) -> GpuModel:
    """`kinds` is every GPU in the cluster, by name."""
    if not gpu.name:
        return GpuModel(UNNAMED if len(kinds) > 1 else "")
    alike = kinds[gpu.name]
    if not gpu.size or len({other.size for other in alike}) == 1:
        return GpuModel(gpu.name, memory=gpu.size)
    feature = min(other.size_feature for other in alike if other.size == gpu.size)
    name = f"{gpu.name}-{gpu.size // 1024}gb"
    if name in kinds:  # another gres type is already called that
        name = f"{gpu.name}-{feature}"
    return GpuModel(name, memory=gpu.size, request=gpu.name, feature=feature)
