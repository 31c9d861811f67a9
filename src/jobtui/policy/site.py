"""What a site will do with a job: where it goes, or which rule refuses it and the nearest change that fits."""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from jobtui.model.errors import Problem
from jobtui.model.fields import S, merged, value_at
from jobtui.model.gpus import GpuModel
from jobtui.model.profile import Profile
from jobtui.model.spec import Placement, Spec
from jobtui.model.traits import Traits
from jobtui.policy.gpu_choice import choose, names_of
from jobtui.policy.limits import GPUS, MODELS, Request
from jobtui.policy.routing import PARTITION, QOS, Objections, Routing, holdings, named_partitions, names, route

MAX_TRIES = 60  # changed specs to try before giving a refusal without a fix
Refusals = tuple[Objections, ...]


class Site(NamedTuple):
    """All that decides where a user's job goes."""

    profile: Profile
    traits: Traits
    user: str

    @property
    def takes_one_model(self) -> bool:
        """A job cannot ask for any of several."""
        by_type = (None, "gres", "typed_gres", "gpus", "typed_gpus")
        return not self.traits.matches_gpus and self.profile.gpu_request in by_type


class Placing(Struct, frozen=True):
    qos: str = ""
    partitions: tuple[str, ...] = ()
    gpu_models: tuple[GpuModel, ...] = ()  # to ask for, best first; none means any
    placement: Placement = Placement()  # what the submit file must say
    problems: tuple[Problem, ...] = ()
    native: dict[str, str] = {}  # what its QoS or class adds to the submit file
    max_queued: int | None = None  # the most jobs like it that the user may have in the queue

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.level == "error"]


def place(spec: Spec, site: Site, interactive: bool = False) -> Placing:
    """`spec` is one step, with the profile's defaults merged in."""

    def attempt(spec: Spec) -> tuple[Placing, Refusals]:
        return _attempt(spec, site, interactive)

    placing, refusals = attempt(spec)
    if not refusals:
        return placing
    errors = _errors(spec, site.profile, refusals, lambda changed: attempt(changed)[1])
    if _rests_on_guesses(errors, spec, site):
        errors = [replace(error, level="warning") for error in errors]
    return replace(placing, problems=(*errors, *placing.problems))


def _rests_on_guesses(errors: list[Problem], spec: Spec, site: Site) -> bool:
    """Whether only a guess about the site's GPUs stands against a job that would otherwise go through."""
    if "gpus" not in site.profile.guessed or not spec.resources.gpus.wanted:
        return False
    is_about_gpus = all(error.field.startswith(("resources.gpus", PARTITION)) for error in errors)
    # Without a partition it could land on nodes that have no GPUs, and no dry run would tell.
    may_miss_gpus = site.profile.gpu_request == "partition" and not spec.placement.partition
    return is_about_gpus and not may_miss_gpus


def _attempt(spec: Spec, site: Site, interactive: bool) -> tuple[Placing, Refusals]:
    profile, names_queues = site.profile, site.traits.names_queues
    choice = choose(spec.resources.gpus, profile, site.traits)
    refused = Placing(placement=spec.placement, problems=choice.warnings)
    if choice.refusals:
        return refused, tuple([misfit] for misfit in choice.refusals)
    request = Request(
        resources=merged(profile.assumed, spec.resources),
        placement=spec.placement if names_queues else replace(spec.placement, partition="", qos=""),
        user=site.user,
        interactive=interactive,
        site_models=profile.gpus,
        names_queues=names_queues,
    )
    takes_one = site.takes_one_model
    routing, models = _route_to_models(request, choice.models, profile, takes_one)
    if routing.refusals:
        return replace(refused, qos="".join(names(routing.qos)), gpu_models=choice.models), routing.refusals

    problems = [*choice.warnings, *routing.warnings]
    others = [model for model in models if model.scheduler_name != models[0].scheduler_name]
    if takes_one and others:
        message = f"{site.traits.title} takes one GPU type, so this asks for {models[0].name}"
        level: Any = "warning" if spec.resources.gpus.is_choosy else "note"
        problems.append(Problem(MODELS, f"{message}; {names_of(others)} would also fit", level))
    for field, rules in ((QOS, routing.qos), (PARTITION, (*routing.partitions, *routing.limits))):
        problems += [Problem(field, notice, "note") for notice in dict.fromkeys(r.notice for r in rules) if notice]
    emitted = dict(_to_emit(request, routing, profile)) if names_queues else {}
    rules = (*routing.qos, *routing.partitions, *routing.limits)
    placing = Placing(
        qos="".join(names(routing.qos)),
        partitions=names(routing.partitions),
        gpu_models=models,
        placement=replace(spec.placement, **emitted),
        problems=tuple(problems),
        native=routing.qos[0].native if routing.qos else {},
        max_queued=min((rule.max_queued for rule in rules if rule.max_queued), default=None),
    )
    return placing, ()


def _route_to_models(
    request: Request, acceptable: tuple[GpuModel, ...], profile: Profile, takes_one: bool
) -> tuple[Routing, tuple[GpuModel, ...]]:
    """The routing, and the models that the submit file must ask for to get an acceptable one."""
    untyped = route(request, profile)
    if not acceptable:
        return untyped, ()
    any_will_do = set(holdings(untyped.reach, profile.gpus)) <= set(acceptable)
    if any_will_do and not untyped.refusals and profile.gpu_request not in ("partition", "typed_gres", "typed_gpus"):
        return untyped, ()
    if not takes_one:
        routing = route(request._replace(models=acceptable), profile)
        held = holdings(routing.partitions, profile.gpus)
        return routing, tuple(model for model in acceptable if model in held)
    routings = {model: route(request._replace(models=(model,)), profile) for model in acceptable}
    if fitting := tuple(model for model, routing in routings.items() if not routing.refusals):
        return routings[fitting[0]], fitting
    refusals = tuple(refusal for routing in routings.values() for refusal in routing.refusals)
    return routings[acceptable[0]]._replace(refusals=refusals), ()


def _to_emit(request: Request, routing: Routing, profile: Profile) -> Iterator[tuple[str, Any]]:
    if named := named_partitions(request):
        yield "partition", ",".join(named)
    for field, rules in (("qos", routing.qos), ("partition", routing.partitions)):
        selects_gpus = field == profile.gpu_request and request.resources.gpus.is_choosy
        goes_there_anyway = field in profile.site_picks or any(rule.default for rule in rules)
        if not getattr(request.placement, field) and (selects_gpus or not goes_there_anyway):
            yield field, ",".join(names(rules))


def _errors(spec: Spec, profile: Profile, refusals: Refusals, judge: Callable[[Spec], Refusals]) -> list[Problem]:
    """Follows the rules' own suggestions, smallest change first, until a changed spec is accepted."""
    effective = replace(spec, resources=merged(profile.assumed, spec.resources))
    queue: list[tuple[float, int, dict[str, Any], dict[str, str]]] = []
    seen, order = set(), count()

    def offer(refusals: Refusals, changes: dict[str, Any], messages: dict[str, str]) -> None:
        for refusal in _with_renamings(refusals, profile):
            more = changes | {misfit.field: misfit.value for misfit in refusal}
            if None not in more.values() and (key := frozenset(more.items())) not in seen:
                seen.add(key)
                cost = sum(_cost(field, value_at(effective, field), value) for field, value in more.items())
                said = messages | {misfit.field: misfit.message for misfit in refusal if misfit.field not in messages}
                heapq.heappush(queue, (cost, next(order), more, said))

    offer(refusals, {}, {})
    for _ in range(MAX_TRIES):
        if not queue:
            break
        _, _, changes, messages = heapq.heappop(queue)
        changed = spec
        for field, value in changes.items():  # a cleared field takes the profile's default again
            changed = _with(changed, field, value or value_at(profile.defaults, field))
        if spec.resources.gpus.wanted and not changed.resources.gpus.wanted:  # the cleared field implied the count
            changes, changed = changes | {GPUS: 1}, _with(changed, GPUS, 1)
        if not (remaining := judge(changed)):
            fix = {field: ", ".join(new) if isinstance(new, tuple) else str(new) for field, new in changes.items()}
            return [Problem(field, message, fix=fix) for field, message in messages.items()]
        offer(remaining, changes, messages)
    return [Problem(misfit.field, misfit.message) for misfit in min(refusals, key=len)]


def _with_renamings(refusals: Refusals, profile: Profile) -> Iterator[Objections]:
    """Where the profile's default would refill a cleared partition or QoS, the way out is to name another."""
    for refusal in refusals:
        yield refusal
        for field, rules in ((PARTITION, profile.partitions), (QOS, profile.qos)):
            if (refusal[0].field, refusal[0].value) == (field, "") and value_at(profile.defaults, field):
                yield from ([refusal[0]._replace(value=name)] for name in names(rules))


def _cost(field: str, old: Any, new: Any) -> float:
    """How far a change is from what was asked. Another queue leaves the job as it is; another GPU does not."""
    if isinstance(old, int) and isinstance(new, int):
        return 0.1 + abs(math.log(new / old))
    return (0.3 if field.startswith("placement") else 1.0) * (1.0 if new else 1.5)


def _with(section: S, path: str, value: Any) -> S:
    name, _, rest = path.partition(".")
    return replace(section, **{name: _with(getattr(section, name), rest, value) if rest else value})
