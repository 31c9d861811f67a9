"""Asking Slurm for GPUs."""

from __future__ import annotations

import re
from collections.abc import Sequence

from jobtui.model.gpus import UNNAMED, GpuModel
from jobtui.model.plan import Step
from jobtui.model.profile import Profile


def gpu_directives(profile: Profile, step: Step, native: dict[str, str]) -> dict[str, object]:
    """Ours. The user's own gres and constraint are taken out of `native` and merged in."""
    gpus, style = step.spec.resources.gpus, profile.gpu_request or "gres"
    if not gpus.wanted or _asks_for_gpus(native):
        return {}
    names = _type_names(profile, step)
    names_a_type = bool(names) and style in ("gres", "typed_gres", "gpus", "typed_gpus")
    amount = f"{names[0]}:{gpus.wanted}" if names_a_type else str(gpus.wanted)

    asked: dict[str, object] = {}
    if style in ("gpus", "typed_gpus"):
        asked["gpus-per-node" if (step.spec.resources.nodes or 1) > 1 else "gpus"] = amount
    elif profile.directives.get("gres") != "":
        asked["gres"] = ",".join(filter(None, [f"gpu:{amount}", native.pop("gres", "")]))

    choices: list[list[str]] = []  # a node must have all the features of one of these
    if names_a_type:
        choices = [[feature] for feature in _size_features(names[0], step.gpu_models, profile)]
    elif style == "constraint":
        for name in dict.fromkeys(names):
            features = _size_features(name, step.gpu_models, profile)
            choices += [[name, feature] for feature in features] or [[name]]
    if choices:
        asked["constraint"] = _constraint(choices, native.pop("constraint", ""))
    return asked


def _asks_for_gpus(native: dict[str, str]) -> bool:
    return any(
        name.startswith("gpus") or (name in ("gres", "tres-per-task") and re.search(r"\bgpu\b", value))
        for name, value in native.items()
    )


def _type_names(profile: Profile, step: Step) -> list[str]:
    if profile.gpus:
        return [model.scheduler_name for model in step.gpu_models if model.name != UNNAMED]
    # There is nothing to match against, so each is spelt as gres types usually are.
    return [re.sub(r"^(nvidia|tesla|quadro|geforce) | ", "", name.lower()) for name in step.spec.resources.gpus.models]


def _size_features(name: str, chosen: Sequence[GpuModel], profile: Profile) -> list[str]:
    """The features that pick the chosen sizes of one card. None where every size will do, or one has no feature."""
    sizes = [model for model in profile.gpus if model.scheduler_name == name]
    features = [model.feature for model in sizes if model in chosen]
    every_size_will_do = len(sizes) > 1 and len(features) == len(sizes)
    return features if all(features) and not every_size_will_do else []


def _constraint(choices: list[list[str]], own: str) -> str:
    """With no parentheses that can be spared: Slurm cannot nest them, and sites' plugins read the text."""
    if re.search(r"[(\[]", own):  # left as the user wrote it
        either = _constraint(choices, "")
        return f"{own}&({either})" if len(choices) > 1 else f"{own}&{either}"
    terms = [
        "&".join(dict.fromkeys(filter(None, [*own_choice.split("&"), *features])))
        for own_choice in own.split("|")
        for features in choices
    ]
    if len(terms) == 1:
        return terms[0]
    return "|".join(f"({term})" if "&" in term else term for term in terms)
