"""Facts about common GPUs, for the models that a profile only names."""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path

from msgspec.structs import replace

import jobtui_profiles
from jobtui.formats import yamlfile
from jobtui.model.gpus import GpuModel, bare_name
from jobtui.model.profile import Profile
from jobtui.model.units import Size

_MEMORY_IN_NAME = re.compile(r"(?<![a-z0-9])([1-9][0-9]{0,2}) ?gb?(?![a-z0-9]|[._][0-9])", re.IGNORECASE)
_MIG_SLICE = re.compile(r"[0-9]g[._][0-9]+gb", re.IGNORECASE)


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
    words = re.findall(r"[a-z0-9]+", name.lower())[:12]
    runs = {bare_name(" ".join(words[start:end])) for end in range(len(words) + 1) for start in range(end)}
    candidates = (card for spelling, card in _spellings() if spelling in runs)
    other_card = {"ada", "ti", "super"} & set(words)
    return next((card for card in candidates if other_card <= set(card.name.lower().split())), None)


def _filled(model: GpuModel) -> GpuModel:
    card = next(filter(None, map(_card, (model.name, *model.aliases))), GpuModel())
    stated = _MEMORY_IN_NAME.findall(model.name)  # a slice's size comes after its card's
    # A slice of a card does not go by the whole card's names.
    aliases = () if _MIG_SLICE.search(model.name) else filter(None, (card.name, *card.aliases))
    return replace(
        model,
        aliases=tuple(dict.fromkeys((*model.aliases, *aliases))),
        memory=model.memory or (Size(int(stated[-1]) * 1024) if stated else card.memory),
        capability=model.capability or card.capability,
        cuda=model.cuda or card.cuda,
    )
