"""Which of a site's GPU models a spec accepts."""

from __future__ import annotations

import difflib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jobtui.model.errors import Problem
from jobtui.model.gpus import UNNAMED, GpuModel, bare_name, least_reported, matching, names_a_slice
from jobtui.model.profile import Profile
from jobtui.model.spec import Gpus
from jobtui.model.traits import Traits
from jobtui.model.units import Version
from jobtui.policy.limits import MODELS, Misfit

_ONLY_SLICES = "this cluster has only slices of cards, so the job gets a slice; name one to say that it will do"
_DISCOVER = "`jobtui profile add` discovers the cluster's models"


class Choice(NamedTuple):
    models: tuple[GpuModel, ...] = ()  # in the spec's order, else the profile's
    warnings: tuple[Problem, ...] = ()
    refusals: tuple[Misfit, ...] = ()  # alternatives; any at all means that no model will do


def choose(gpus: Gpus, profile: Profile, traits: Traits) -> Choice:
    """A slice of a card is chosen only for a spec that names it."""
    cards = [model for model in profile.gpus if not model.is_slice]
    if not gpus.is_choosy:
        must_name_a_model = 0 < len(cards) < len(profile.gpus) or profile.gpu_request in ("typed_gres", "typed_gpus")
        if not gpus.wanted:
            return Choice()
        has_only_slices = bool(profile.gpus) and not cards
        warnings = (Problem("resources.gpus", _ONLY_SLICES, "warning"),) if has_only_slices else ()
        return Choice(tuple(cards or profile.gpus) if must_name_a_model else (), warnings)
    asks_by_name = not traits.matches_gpus
    if not profile.gpus:
        return Choice(warnings=tuple(_unlisted(gpus)) if asks_by_name else ())
    by_name = _choose_by_name(gpus, profile.gpus, cards)
    if by_name.refusals:
        return by_name
    by_facts = _choose_by_facts(gpus, by_name.models, profile, traits)
    if by_facts.refusals:
        return by_facts
    doubts = _inseparable(by_facts.models, profile.gpus) if asks_by_name else ()
    return Choice(by_facts.models, warnings=(*by_name.warnings, *by_facts.warnings, *doubts))


def _choose_by_name(gpus: Gpus, known: Sequence[GpuModel], cards: Sequence[GpuModel]) -> Choice:
    named = list(dict.fromkeys(model for name in gpus.models for model in _meant(name, known)))
    if gpus.models and not named:
        message, near = _lacking(gpus.models[0], known)
        return Choice(refusals=(Misfit(MODELS, message, near), Misfit(MODELS, message, ())))
    if not named and not cards:
        message = f"this cluster has only slices of cards, so name one: {names_of(known)}"
        return Choice(refusals=tuple(Misfit(MODELS, message, (model.name,)) for model in known))
    excluded = {model for name in gpus.exclude for model in _ruled_out_by(name, known)}
    models = tuple(model for model in named or cards if model not in excluded)
    if not models:
        return Choice(refusals=(Misfit("resources.gpus.exclude", "leaves no GPU model to run on", ()),))
    return Choice(models, warnings=tuple(_unknown_names(gpus, known)))


def _unknown_names(gpus: Gpus, known: Sequence[GpuModel]) -> Iterator[Problem]:
    for name in gpus.models:
        if not _meant(name, known):
            yield Problem(MODELS, _lacking(name, known)[0], "warning")
    for name in gpus.exclude:
        if not _meant(name, known) and not names_a_slice(name):
            yield Problem("resources.gpus.exclude", _lacking(name, known)[0], "warning")


def _choose_by_facts(gpus: Gpus, models: Sequence[GpuModel], profile: Profile, traits: Traits) -> Choice:
    warnings = []
    for fact in ("memory", "capability", "cuda"):
        wanted = getattr(gpus, fact)
        if not wanted:
            continue
        passing = [model for model in models if _passes(model, fact, gpus, profile, traits)]
        if not passing:
            return Choice(refusals=tuple(_too_demanding(fact, gpus, models)))
        unsure = [model for model in passing if getattr(model, fact) is None]
        if unsure and not traits.matches_gpus:
            shown = ", ".join(wanted) if isinstance(wanted, tuple) else wanted
            message = f"Slurm cannot ask for {fact} {shown}, and the profile does not give it for {names_of(unsure)}"
            warnings.append(Problem(f"resources.gpus.{fact}", message, "warning"))
        models = passing
    return Choice(tuple(models), tuple(warnings))


def _meant(name: str, models: Sequence[GpuModel]) -> list[GpuModel]:
    """A gres type that comes in several sizes means all of them."""
    sizes = [model for model in models if model.feature and bare_name(model.scheduler_name) == bare_name(name)]
    return list(dict.fromkeys([*matching(name, models), *sizes]))


def _ruled_out_by(name: str, models: Sequence[GpuModel]) -> list[GpuModel]:
    """Whoever excludes a card wants no slice of it either."""
    return [*_meant(name, models), *(model for model in models if model.is_slice and model.answers_to(name))]


def _inseparable(chosen: Sequence[GpuModel], site_models: Sequence[GpuModel]) -> Iterator[Problem]:
    """Slurm can ask for a name or a feature, but not for GPUs that are known by lacking one."""
    unwanted = [model for model in site_models if model not in chosen]
    if names_of(chosen) == UNNAMED and unwanted:
        yield Problem(MODELS, f"Slurm has no name for these GPUs, so the job may get {names_of(unwanted)}", "warning")
    for model in chosen:
        twins = [other for other in unwanted if other.feature and other.scheduler_name == model.scheduler_name]
        if twins and not model.feature:
            message = f"no feature marks this size of {model.name}, so the job may get {names_of(twins)}"
            yield Problem(MODELS, message, "warning")


def names_of(models: Sequence[GpuModel]) -> str:
    return ", ".join(model.name for model in models)


def _passes(model: GpuModel, fact: str, gpus: Gpus, profile: Profile, traits: Traits) -> bool:
    has, wanted = getattr(model, fact), getattr(gpus, fact)
    if has is None:
        if traits.matches_gpus:
            return True  # the scheduler asks the device itself
        # Beside models that are known, one that is not is left out. Only a card with a capability runs CUDA.
        sign = "capability" if fact == "cuda" else fact
        return bool(getattr(model, sign)) or not any(getattr(other, sign) for other in profile.gpus)
    if isinstance(wanted, tuple):
        return any(has.pair == version.pair for version in wanted)
    if fact == "memory":
        return bool(has >= least_reported(wanted))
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
    alike = [model for model in models if model.is_slice == names_a_slice(name)]
    spellings = {bare_name(spelling): model.name for model in alike for spelling in (*model.aliases, model.name)}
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
