"""Facts about common GPUs, for the models that a profile only names."""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path

from msgspec.structs import replace

import jobtui_profiles
from jobtui.formats import yamlfile
from jobtui.model.gpus import GpuModel, bare_name, size_in_name
from jobtui.model.profile import Profile
from jobtui.model.units import Size

_JOINED_ENDING = re.compile(r"(?<=00)([0-9]{2}gb?|mig)")  # a10080gb, a100mig
_RTX_PRO = re.compile(r"rtx[ _-]?([2-6][05]00)[ _-]?(?:pro|blackwell)(?![a-z])")  # other orders of its words
_CAN_BE_SLICED = {"A30", "A100", "A100L", "A800", "H20", "H100", "H100 NVL", "H800", "H200", "GH200", "B200", "GB200"}


def with_catalogue(profile: Profile) -> Profile:
    """The profile, with whatever its GPU models leave out filled in."""
    return replace(profile, gpus=tuple(map(_filled, profile.gpus))) if profile.gpus else profile


@cache
def catalogue() -> tuple[GpuModel, ...]:
    return yamlfile.load(Path(jobtui_profiles.__file__).with_name("gpus.yaml")).read(Profile).gpus


@cache
def _spellings() -> list[tuple[str, GpuModel]]:
    """Longest first, so that H100 NVL is tried before H100."""
    spellings = [(bare_name(name), card) for card in catalogue() for name in (card.name, *card.aliases)]
    return sorted(spellings, key=lambda pair: -len(pair[0]))


def _card(name: str) -> GpuModel | None:
    """The card whose name is a run of whole words in `name`. No regular expression is compiled for each card."""
    words = re.findall(r"[a-z0-9]+", _JOINED_ENDING.sub(" ", _RTX_PRO.sub(r"rtx pro \1", name.lower())))[:12]
    runs = {bare_name(" ".join(words[start:end])) for end in range(len(words) + 1) for start in range(end)}
    candidates = (card for spelling, card in _spellings() if spelling in runs)
    other_card = {"ada", "ti", "super"} & set(words)
    return next((card for card in candidates if other_card <= set(card.name.lower().split())), None)


def _filled(model: GpuModel) -> GpuModel:
    """The model, with what it leaves out taken from its name and from the card that it names."""
    card = next(filter(None, map(_card, (model.name, *model.aliases))), GpuModel())
    memory = model.memory or size_in_name(model.name)
    model = replace(model, capability=model.capability or card.capability, cuda=model.cuda or card.cuda)
    if model.slice is None and not model.is_slice and _is_part_of(card, memory):
        model = replace(model, slice=True)
    if model.is_slice:  # it has neither the whole card's memory nor its names
        return replace(model, memory=memory)
    aliases = filter(None, (*model.aliases, card.name, *card.aliases))
    return replace(model, aliases=tuple(dict.fromkeys(aliases)), memory=memory or card.memory)


def _is_part_of(card: GpuModel, memory: Size | None) -> bool:
    """Some sites name a slice only by its size, as in a100_20gb: no whole A100 is so small."""
    if card.name not in _CAN_BE_SLICED or not card.memory or not memory:
        return False
    return memory < card.memory * 3 // 4
