"""Which of a site's GPU models a spec accepts."""

from __future__ import annotations

import difflib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jobtui.model.errors import Problem
from jobtui.model.gpus import GpuModel, bare_name, matching
from jobtui.model.profile import Profile
from jobtui.model.spec import Gpus
from jobtui.model.units import Version
from jobtui.policy.limits import MODELS, Misfit

_DISCOVER = "`jobtui profile add` discovers the cluster's models"


class Choice(NamedTuple):
    models: tuple[GpuModel, ...] = ()  # in the spec's order, else the profile's
    warnings: tuple[Problem, ...] = ()
    refusals: tuple[Misfit, ...] = ()  # alternatives; any at all means that no model will do


def choose(gpus: Gpus, profile: Profile) -> Choice:
    if not gpus.is_choosy:
        return Choice()
    is_slurm = profile.scheduler == "slurm"
    if not profile.gpus:
        return Choice(warnings=tuple(_unlisted(gpus)) if is_slurm else ())
    models = list(dict.fromkeys(model for name in gpus.models for model in matching(name, profile.gpus)))
    if gpus.models and not models:
        message, near = _lacking(gpus.models[0], profile.gpus)
        return Choice(refusals=(Misfit(MODELS, message, near), Misfit(MODELS, message, ())))
    warnings = [
        Problem(f"resources.gpus.{field}", _lacking(name, profile.gpus)[0], "warning")
        for field, names in (("models", gpus.models), ("exclude", gpus.exclude))
        for name in names
        if not matching(name, profile.gpus)
    ]
    excluded = {model for name in gpus.exclude for model in matching(name, profile.gpus)}
    if not (models := [model for model in models or profile.gpus if model not in excluded]):
        return Choice(refusals=(Misfit("resources.gpus.exclude", "leaves no GPU model to run on", ()),))
    for fact in ("memory", "capability", "cuda"):
        if not (wanted := getattr(gpus, fact)):
            continue
        passing = [model for model in models if _passes(model, fact, gpus, profile)]
        if not passing:
            return Choice(refusals=tuple(_too_demanding(fact, gpus, models)))
        if is_slurm and (unsure := [model for model in passing if getattr(model, fact) is None]):
            shown = ", ".join(wanted) if isinstance(wanted, tuple) else wanted
            message = f"Slurm cannot ask for {fact} {shown}, and the profile does not give it for {names_of(unsure)}"
            warnings.append(Problem(f"resources.gpus.{fact}", message, "warning"))
        models = passing
    return Choice(tuple(models), tuple(warnings))


def names_of(models: Sequence[GpuModel]) -> str:
    return ", ".join(model.name for model in models)


def _passes(model: GpuModel, fact: str, gpus: Gpus, profile: Profile) -> bool:
    has, wanted = getattr(model, fact), getattr(gpus, fact)
    if has is None:
        if profile.scheduler != "slurm":
            return True  # HTCondor asks the device itself
        # Beside models that are known, one that is not is left out. Only a card with a capability runs CUDA.
        sign = "capability" if fact == "cuda" else fact
        return bool(getattr(model, sign)) or not any(getattr(other, sign) for other in profile.gpus)
    if isinstance(wanted, tuple):
        return any(has.pair == version.pair for version in wanted)
    return _rank(has) >= _rank(wanted)


def _rank(fact: int | Version) -> tuple[int, ...]:
    return fact.pair if isinstance(fact, Version) else (fact,)


def _too_demanding(fact: str, gpus: Gpus, models: Sequence[GpuModel]) -> Iterator[Misfit]:
    wanted, known = getattr(gpus, fact), [getattr(model, fact) for model in models if getattr(model, fact)]
    offer = ", ".join(f"{model.name} has {getattr(model, fact) or 'none on record'}" for model in models)
    asked = " or ".join(wanted) if isinstance(wanted, tuple) else f"{wanted} or more"
    message = f"no GPU {'asked for' if gpus.models or gpus.exclude else 'here'} has {fact} {asked}: {offer}"
    yield Misfit(f"resources.gpus.{fact}", message, max(known, key=_rank, default=""))
    if gpus.models:
        yield Misfit(MODELS, message, ())


def _lacking(name: str, models: Sequence[GpuModel]) -> tuple[str, tuple[str, ...] | None]:
    spellings = {bare_name(spelling): model.name for model in models for spelling in (*model.aliases, model.name)}
    if near := difflib.get_close_matches(bare_name(name)[:100], spellings, n=1):
        return f"this cluster has no {name}; did you mean {spellings[near[0]]}?", (spellings[near[0]],)
    return f"this cluster has no {name}; it has {names_of(models)}", None


def _unlisted(gpus: Gpus) -> Iterator[Problem]:
    if len(gpus.models) > 1:
        yield Problem(MODELS, f"Slurm takes one GPU type, so this asks for {gpus.models[0]}; {_DISCOVER}", "warning")
    for field in ("exclude", "memory", "capability", "cuda"):
        if getattr(gpus, field):
            message = f"has no effect: Slurm chooses GPUs by name and this profile lists none; {_DISCOVER}"
            yield Problem(f"resources.gpus.{field}", message, "warning")
