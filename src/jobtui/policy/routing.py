"""The QoS and partitions that a site's rules give one request."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from jobtui.model.errors import Problem, did_you_mean
from jobtui.model.fields import set_fields
from jobtui.model.gpus import GpuModel
from jobtui.model.profile import Profile
from jobtui.model.rules import Rule
from jobtui.policy.limits import GPUS, MODELS, Misfit, Request, closed_to, held_by, misfits

QOS, PARTITION = "placement.qos", "placement.partition"
Objections = list[Misfit]  # all that one rule has against a job


class Routing(NamedTuple):
    qos: tuple[Rule, ...] = ()  # one at most
    partitions: tuple[Rule, ...] = ()
    reach: tuple[Rule, ...] = ()  # where the job could be sent if it were smaller
    limits: tuple[Rule, ...] = ()  # of its account, and of every job
    warnings: tuple[Problem, ...] = ()
    refusals: tuple[Objections, ...] = ()  # alternatives; any at all means that the job is refused


class _Choice(NamedTuple):
    """What is being chosen for a job: its QoS, or its partition."""

    field: str
    kind: str  # as a message calls it
    is_named: bool  # the job names its own
    is_nameable: bool = True  # else the rules only stand for kinds of machine

    def title(self, rule: Rule) -> str:
        if not rule.name:
            return "the nearest kind of machine"
        return f"{self.kind} {rule.name}" if self.is_nameable else rule.name


class _Candidate(NamedTuple):
    rule: Rule
    why_closed: str  # to this job, whatever its size; empty if it is open


def route(request: Request, profile: Profile) -> Routing:
    qos = _qos(request, profile)
    if qos.refusals:
        return qos
    chosen = qos.qos[0] if qos.qos else Rule()
    routing = _partitions(request, profile, chosen)
    routing = routing._replace(qos=qos.qos, warnings=(*qos.warnings, *routing.warnings))
    if routing.refusals:
        return routing
    limits = [_overridden(rule, chosen) for rule in _account_limits(request, profile, names(routing.partitions))]
    refusal = [
        misfit._replace(message=f"{f'account {rule.name}' if rule.name else 'this site'} {misfit.message}")
        for rule in limits
        for misfit in misfits(rule, request)
    ]
    return routing._replace(limits=tuple(limits), refusals=(refusal,) if refusal else ())


def _account_limits(request: Request, profile: Profile, partitions: Sequence[str]) -> list[Rule]:
    account = request.placement.account or next(iter(profile.accounts), "")
    own = [rule for rule in profile.limits if rule.name.lower() in ("", account.lower())]
    here = [rule for rule in own if not rule.partitions or set(rule.partitions) & set(partitions)]
    return [rule for rule in here if not closed_to(rule, request)]


def _overridden(limit: Rule, qos: Rule) -> Rule:
    """Where a QoS sets a limit, Slurm passes over the account's."""
    taken = [name for name in set_fields(qos) if name.startswith("max_")] if limit.name else []
    return replace(limit, **dict.fromkeys(taken))


def _unlisted(field: str, kind: str, name: str, rules: Sequence[Rule]) -> Problem:
    hint = did_you_mean(name, names(rules))
    return Problem(field, f"the profile lists no {kind} {name}, so the scheduler decides{hint}", "warning")


def names(rules: Sequence[Rule]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(rule.name for rule in rules if rule.name))


def named_partitions(request: Request) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, request.placement.partition.split(",")))))


def _qos(request: Request, profile: Profile) -> Routing:
    named = request.placement.qos
    if not profile.qos:
        return Routing(qos=(Rule(name=named),) if named else ())
    rules = [rule for rule in profile.qos if not named or rule.name.lower() == named.lower()]
    if not rules and "qos" in profile.guessed:
        return Routing(qos=(Rule(name=named),), warnings=(_unlisted(QOS, "QoS", named, profile.qos),))
    if not rules:
        return Routing(refusals=_unknown(QOS, "QoS", named, [named], profile.qos))
    candidates = [_Candidate(rule, _closed(rule, request) or _outside(rule, request)) for rule in rules]
    fitting, refusals = _judge(_Choice(QOS, "QoS", is_named=bool(named)), candidates, request)
    return Routing(qos=tuple(fitting[:1]), refusals=refusals)


def _closed(rule: Rule, request: Request) -> str:
    """For a QoS or a route, whose models are ones that the job must ask for."""
    if rule.models and not (request.models and set(request.models) <= set(held_by(rule, request.site_models))):
        return f"is only for jobs that ask for {' or '.join(rule.models)}"
    return closed_to(rule, request)


def _outside(qos: Rule, request: Request) -> str:
    is_outside = qos.partitions and not set(named_partitions(request)) <= set(qos.partitions)
    return f"is only for partition {' or '.join(qos.partitions)}" if is_outside else ""


def _partitions(request: Request, profile: Profile, qos: Rule) -> Routing:
    rules, named = _partition_rules(request, profile), named_partitions(request)
    if not rules:
        return Routing(partitions=tuple(Rule(name=name) for name in named))
    if named:
        return _named(request, profile, rules, named)
    return _unnamed(request, profile, _offered(request, profile, rules, qos))


def _offered(request: Request, profile: Profile, rules: list[Rule], qos: Rule) -> list[Rule]:
    """The partitions of the QoS, else those of the first route that fits, else all."""
    routes = (rule for rule in profile.routes if not _closed(rule, request) and not misfits(rule, request))
    offered = qos.partitions or next(routes, Rule()).partitions
    return [rule for name in offered for rule in rules if rule.name == name] or rules


def _unnamed(request: Request, profile: Profile, rules: Sequence[Rule]) -> Routing:
    choice = _Choice(PARTITION, "partition", is_named=False, is_nameable=request.names_queues)
    candidates = [_Candidate(rule, _barred(rule, request, profile, rules)) for rule in rules]
    fitting, refusals = _judge(choice, candidates, request)
    if not request.names_queues or "partition" in profile.site_picks:
        return Routing(partitions=tuple(fitting), reach=tuple(rules), refusals=refusals)
    partitions_choose_gpus = bool(request.models) and profile.gpu_request == "partition"
    if fitting and not partitions_choose_gpus:
        best = min(fitting, key=lambda rule: (not rule.default, rule.has_gpus))
        fitting = [rule for rule in fitting if rule.name == best.name]
    reach = tuple(rule for rule in rules if rule.name in names(fitting))
    return Routing(partitions=tuple(fitting), reach=reach, refusals=refusals)


def _named(request: Request, profile: Profile, rules: Sequence[Rule], named: list[str]) -> Routing:
    if unknown := [name for name in named if name not in names(rules)]:
        if "partitions" in profile.guessed:
            warning = _unlisted(PARTITION, "partition", unknown[0], rules)
            return Routing(partitions=tuple(Rule(name=name) for name in named), warnings=(warning,))
        return Routing(refusals=_unknown(PARTITION, "partition", unknown[0], named, rules))
    fitting: list[Rule] = []
    refused: dict[str, tuple[Objections, ...]] = {}
    for name in named:
        candidates = [_Candidate(rule, _barred(rule, request, profile, rules)) for rule in rules if rule.name == name]
        fits, refusals = _judge(_Choice(PARTITION, "partition", is_named=True), candidates, request)
        fitting += fits
        refused |= {name: refusals} if refusals else {}
    reasons = [Misfit(PARTITION, refusals[0][0].message, ",".join(names(fitting))) for refusals in refused.values()]
    # Slurm runs a job in any one partition that fits, where a site that picks for itself insists on each.
    if refused and (not fitting or "partition" in profile.site_picks or profile.gpu_request == "partition"):
        return Routing(refusals=(*(refusal for refusals in refused.values() for refusal in refusals), reasons[:1]))
    warnings = tuple(Problem(PARTITION, reason.message, "warning", {PARTITION: reason.value}) for reason in reasons)
    reach = tuple(rule for rule in rules if rule.name in named)
    return Routing(partitions=tuple(fitting), reach=reach, warnings=warnings)


def _partition_rules(request: Request, profile: Profile) -> list[Rule]:
    """The profile's partitions, with what it leaves implied made plain."""
    rules = list(profile.partitions)
    if profile.gpu_request == "partition" and request.resources.gpus.wanted:
        homes: dict[str, tuple[str, ...]] = {}
        for model in profile.gpus:
            if model.request or not any(model in held_by(rule, profile.gpus) for rule in rules):
                home = model.request or model.name
                homes[home] = (*homes.get(home, ()), model.name)
        rules = [replace(rule, gpus=(*rule.models, *homes.get(rule.name, ()))) for rule in rules]
        rules += [Rule(name=home, gpus=models) for home, models in homes.items() if home not in names(rules)]
    if any(rule.has_gpus for rule in rules):
        rules = [rule if rule.has_gpus else replace(rule, jobs="cpu") for rule in rules]
    return rules


def _barred(rule: Rule, request: Request, profile: Profile, rules: Sequence[Rule]) -> str:
    if (reason := closed_to(rule, request)) or not request.models or not any(other.models for other in rules):
        return reason
    if not set(held_by(rule, request.site_models)) & set(request.models):
        return f"has no {' or '.join(model.name for model in request.models)}"
    if profile.gpu_request == "partition":
        alike = [other for other in rules if other.name == rule.name]
        if others := [model.name for model in holdings(alike, request.site_models) if model not in request.models]:
            return f"also has {', '.join(others)}, and this site chooses GPUs only by partition"
    return ""


def holdings(rules: Sequence[Rule], site_models: tuple[GpuModel, ...]) -> list[GpuModel]:
    """The models that a GPU job could get in these partitions: any, if one does not say."""
    held = [held_by(rule, site_models) or site_models for rule in rules if rule.jobs != "cpu"] or [site_models]
    return [model for model in site_models if any(model in models for models in held)]


def _judge(
    choice: _Choice, candidates: Sequence[_Candidate], request: Request
) -> tuple[list[Rule], tuple[Objections, ...]]:
    """The rules that fit, or else the refusals."""
    fitting: list[Rule] = []
    fitting_if_named: list[Rule] = []
    refusals: list[Objections] = []
    # A job is told first of the rule that is meant for its kind.
    wants_gpus = bool(request.resources.gpus.wanted)
    for rule, why_closed in sorted(candidates, key=lambda each: each.rule.has_gpus and not wants_gpus):
        if why_closed:
            continue
        objections = misfits(rule, request)
        if rule.only_when_named and not choice.is_named:
            if not objections:
                fitting_if_named.append(rule)
        elif objections:
            refusals.append([each._replace(message=f"{choice.title(rule)} {each.message}") for each in objections])
        else:
            fitting.append(rule)
    if fitting:
        return fitting, ()
    if not refusals:
        refusals = _none_open(choice, candidates, request)
    elif choice.is_named:  # it could also stop naming one
        refusals.append([Misfit(choice.field, _nearest_miss(refusals), value="")])
    reason = _nearest_miss(refusals)
    for rule in fitting_if_named:
        refusals.append([Misfit(choice.field, f"{reason}; {choice.title(rule)} fits", value=rule.name)])
    return [], tuple(refusals)


def _none_open(choice: _Choice, candidates: Sequence[_Candidate], request: Request) -> list[Objections]:
    """The refusals where every rule is closed to the job, or must be named."""
    reasons = dict.fromkeys(f"{choice.title(rule)} {why_closed or 'must be named'}" for rule, why_closed in candidates)
    message = "; ".join(list(reasons)[:3]) if choice.is_nameable else "no machine here takes such a job"
    if choice.is_named:
        return [[Misfit(choice.field, message, value="")]]
    of_choice = Misfit(choice.field, message)
    if not request.resources.gpus.wanted:
        return [[of_choice]]
    of_gpus = Misfit(MODELS, message, value=()) if request.models else Misfit(GPUS, message)
    return [[of_gpus], [of_choice]]


def _nearest_miss(refusals: Sequence[Objections]) -> str:
    """The first objection of the rule that has the fewest."""
    return min(refusals, key=len)[0].message


def _unknown(field: str, kind: str, name: str, named: list[str], rules: Sequence[Rule]) -> tuple[Objections, ...]:
    hint = did_you_mean(name, names(rules))
    message = f"there is no {kind} {name}{hint}"
    meant = [known for known in names(rules) if hint.endswith(f" {known}?")]
    respelt = [",".join(known if other == name else other for other in named) for known in meant]
    return tuple([Misfit(field, message, value)] for value in (*respelt, ""))
