"""The places on one cluster where its rules would let a job run, offline."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from jobtui.formats.yamlfile import Document
from jobtui.model.errors import Problem
from jobtui.model.fields import merged, to_plain
from jobtui.model.gpus import GpuModel, matching
from jobtui.model.inventory import Inventory
from jobtui.model.outlook import MODELS, PARTITION, TIME
from jobtui.model.plan import Plan
from jobtui.model.profile import Profile
from jobtui.model.spec import Spec
from jobtui.model.units import Duration
from jobtui.policy import ranking
from jobtui.policy.gpu_choice import choose, names_of
from jobtui.policy.room import Need, names_on_nodes
from jobtui.policy.routing import holdings, names
from jobtui.services.cluster.connection import Cluster
from jobtui.services.plan import compose
from jobtui.services.plan.fitting import with_site_defaults
from jobtui.store.catalogue import with_catalogue

MOST_CHECKED = 60  # pairs of a model and a partition
LEAST_TIME = 600  # seconds; nothing shorter is offered


class Candidate(NamedTuple):
    changes: dict[str, str]
    plan: Plan
    need: Need
    gpu: str
    cost: float = 0
    cautions: tuple[str, ...] = ()


def request_of(step: Spec) -> Spec:
    """All of a step that bears on where and when it starts."""
    return Spec(
        name="probe",
        command="true",
        resources=step.resources,
        placement=step.placement,
        mpi=step.mpi,
        native=step.native,
        without=step.without,
    )


def first_step(spec: Spec) -> Spec:
    steps = spec.resolved_steps()
    return next((step for step in steps if not step.after), steps[0])


def changed(spec: Spec, changes: Mapping[str, str]) -> Spec:
    return Document(to_plain(spec)).read(Spec, changes) if changes else spec


class Candidates:
    def __init__(self, cluster: Cluster, request: Spec, inventory: Inventory, group: str = "") -> None:
        """`group` is the waiting job that the request stands for."""
        self._cluster, self._request, self._inventory, self._group = cluster, request, inventory, group
        self._profile, self._site = cluster.profile, cluster.site
        self.objections: list[Problem] = []  # of the site's rules, to the job as it is
        self.as_asked = self.with_changes({})

    def others(self) -> list[Candidate]:
        """With another model or partition, each place once and by the smallest change."""
        found = {_identity(self.as_asked): self.as_asked} if self.as_asked else {}
        for changes in islice(self._other_changes(), MOST_CHECKED):
            if candidate := self.with_changes(changes):
                found.setdefault(_identity(candidate), candidate)
        return [candidate for candidate in found.values() if candidate.changes]

    def with_less_time(self) -> list[Candidate]:
        """Cut to the limit of each queue that the job is too long for."""
        asked = self._request.resources.time or 0
        rules = [
            rule for rule in (*self._profile.partitions, *self._profile.routes) if 0 < (rule.max_time or 0) < asked
        ]
        named = set(self._partitions())
        tries = [{TIME: str(rule.max_time)} | ({PARTITION: rule.name} if rule.name in named else {}) for rule in rules]
        if not self._inventory.nodes:  # gaps cannot be seen, so only a dry run can find one
            tries += [{TIME: str(Duration(asked // part // 60 * 60))} for part in (2, 4) if asked // part >= LEAST_TIME]
        candidates = filter(None, map(self.with_changes, tries[:MOST_CHECKED]))
        return list({_identity(candidate): candidate for candidate in candidates}.values())

    def _partitions(self) -> tuple[str, ...]:
        """Those that it could name. A job without GPUs is not sent to take up GPU nodes."""
        if not self._site.traits.names_queues or "partition" in self._profile.site_picks:
            return ()
        wants_gpus = with_site_defaults(self._request, self._profile).resources.gpus.wanted
        return names([rule for rule in self._profile.partitions if wants_gpus or not rule.has_gpus or rule.default])

    def _other_changes(self) -> Iterator[dict[str, str]]:
        models = ranking.other_models(self._request.resources.gpus, self._site)
        homes = {stock.name: stock.partitions for stock in self._inventory.gpus}
        yield from ({MODELS: model.name} for model in models)
        yield from ({PARTITION: name} for name in self._partitions())
        for model in models:
            there = [name for name in self._partitions() if name in homes.get(model.name, [name])]
            yield from ({MODELS: model.name, PARTITION: name} for name in there)

    def with_changes(self, changes: dict[str, str]) -> Candidate | None:
        source = compose.Source(changed(self._request, changes))
        verdict = compose.check(source, self._cluster)
        if verdict.errors:
            self.objections += [] if changes else verdict.errors
            return None
        plan = compose.make_plan(source, verdict, self._profile, limit=1)
        partitions = verdict.steps[0].placing.partitions if self._site.traits.names_queues else ()
        if changes and not partitions and self._site.traits.names_queues and names(self._profile.partitions):
            return None  # the rules refuse it, though they are only a guess
        models = self._models(plan, partitions)
        wanted = plan.steps[0].spec.resources.gpus.wanted and self._site.traits.is_cluster
        gpu = names_of(models) or ", ".join(source.spec.resources.gpus.models) or "any" if wanted else ""
        costs = list(self._costs(changes, models))
        cautions = tuple(caution for _, said in costs for caution in said)
        return Candidate(changes, plan, self._need(plan, partitions, models), gpu, sum(c for c, _ in costs), cautions)

    def _models(self, plan: Plan, partitions: tuple[str, ...]) -> tuple[GpuModel, ...]:
        """Those that the job could be given; none for any."""
        step = plan.steps[0]
        if step.gpu_models:
            return step.gpu_models[:1] if self._site.takes_one_model else step.gpu_models
        if self._profile.gpu_request == "partition" and step.spec.resources.gpus.wanted:
            by_request = tuple(model for model in self._profile.gpus if model.request in partitions)
            rules = [rule for rule in self._profile.partitions if rule.name in partitions]
            return by_request or tuple(holdings(rules, self._profile.gpus))
        return choose(step.spec.resources.gpus, self._profile, self._site.traits).models

    def _need(self, plan: Plan, partitions: tuple[str, ...], models: tuple[GpuModel, ...]) -> Need:
        resources = merged(self._profile.assumed, plan.steps[0].spec.resources)
        # Where the scheduler counts no GPUs, they come with a whole node.
        are_counted = bool(self._inventory.gpus) or (
            not self._inventory.nodes and self._profile.gpu_request != "partition"
        )
        comes_with_node = bool(resources.gpus.wanted) and not are_counted and self._site.traits.names_queues
        on_nodes = names_on_nodes(models, self._inventory.models or [*map(_as_requested, models)])
        return Need(
            partitions=partitions,
            models=on_nodes if models and not comes_with_node else None,
            gpus=0 if comes_with_node or not self._site.traits.is_cluster else resources.gpus.wanted,
            cpus=(resources.cpus or 1) * (resources.tasks_per_node or 1),
            memory=resources.memory or 0,
            nodes=resources.nodes or 1,
            seconds=resources.time,
            is_whole=comes_with_node or bool(resources.exclusive),
            group=self._group,
        )

    def _costs(self, changes: dict[str, str], models: tuple[GpuModel, ...]) -> Iterator[tuple[float, tuple[str, ...]]]:
        if changes and models and (MODELS in changes or self._profile.gpu_request == "partition"):
            yield ranking.model_change(self._asked_models(), models[0])
        if PARTITION in changes:
            rule = next(rule for rule in self._profile.partitions if rule.name == changes[PARTITION])
            is_special = rule.only_when_named or rule.notice
            notice = rule.notice or f"{rule.name} takes only jobs that name it, so read its rules first"
            yield (ranking.SPECIAL_PARTITION, (notice,)) if is_special else (ranking.OTHER_PARTITION, ())
        if TIME in changes:
            share = Duration.parse(changes[TIME]) / (self._request.resources.time or 1)
            yield ranking.LESS_TIME + 1 - share, ()

    def _asked_models(self) -> list[GpuModel]:
        """The catalogue describes those that this cluster lacks."""
        asked = self._request.resources.gpus.models
        own = [model for name in asked for model in matching(name, self._profile.gpus)]
        return own or list(with_catalogue(Profile(gpus=tuple(map(GpuModel, asked)))).gpus)


def _as_requested(model: GpuModel) -> GpuModel:
    """Where the nodes are hidden, jobs are known by the name that they ask for."""
    return replace(model, name=model.scheduler_name)


def _identity(candidate: Candidate) -> object:
    return candidate.need.partitions, candidate.gpu, candidate.need.seconds
