"""What Why adds for a job that only waits its turn: who is before it, and where it would start sooner."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec.structs import replace

from jobtui.model.errors import InputError
from jobtui.model.group import Group
from jobtui.model.job import Job
from jobtui.model.load import Waiter
from jobtui.model.outlook import TIME, Place
from jobtui.model.spec import Gpus, Resources, Spec
from jobtui.model.units import Duration, Size
from jobtui.policy import ranking, room
from jobtui.policy.diagnose import Diagnosis
from jobtui.policy.outlook_words import estimate_of, offer_of, standing_lines
from jobtui.services.cluster.connection import Cluster
from jobtui.services.derive.recorded import recorded_spec
from jobtui.services.explain.starts import probes
from jobtui.services.explain.starts.candidates import Candidate, Candidates, request_of
from jobtui.services.explain.starts.places import Estimator
from jobtui.services.sites.discovery import with_discovered

if TYPE_CHECKING:
    from jobtui.services.feed.poller import Feed

OFFERS_SHOWN = 3


def with_outlook(
    cluster: Cluster, group: Group, job: Job, diagnosis: Diagnosis, max_age: float | None, feed: Feed | None
) -> Diagnosis:
    max_age = probes.PROBES_LAST if max_age is None else max_age
    scene = probes.look_at(cluster, feed.inventory.read(probes.NODES_LAST) if feed else None)
    waiter = next((each for each in scene.load.waiting if each.group == job.group + job.suffix), None)
    if not waiter:  # something else than its turn keeps it, or it has started meanwhile
        return diagnosis
    if job.owner:
        return _with_standing_of_another(cluster, diagnosis, waiter, scene)
    cluster = feed.site.read() if feed else with_discovered(cluster)
    estimator = Estimator(cluster, _as_it_waits(cluster, group, job, waiter, scene), scene, waiter.group, max_age)
    own = estimator.candidates.as_asked
    need = own.need if own else room.Need(waiter.partitions, waiter.models, waiter.gpus, group=waiter.group)
    nodes = (own and estimator.nodes_for(own)) or scene.inventory.nodes
    standing = room.standing(need, nodes, scene.load, cluster.transport.login.user)
    diagnosis = replace(diagnosis, standing=standing, details=(*standing_lines(standing), *diagnosis.details))
    return _with_offers(cluster, group, job, diagnosis, estimator)


def _with_standing_of_another(cluster: Cluster, diagnosis: Diagnosis, waiter: Waiter, scene: probes.Scene) -> Diagnosis:
    """A dry run and the fair share would be the reader's own, and say nothing of this job."""
    need = room.Need(waiter.partitions, waiter.models, waiter.gpus, group=waiter.group)
    load = replace(scene.load, shares=(), hidden=tuple(part for part in scene.load.hidden if part != "share"))
    standing = room.standing(need, scene.inventory.nodes, load, cluster.transport.login.user)
    unread = "Not read: its owner's fair share, and where it would start sooner."
    return replace(diagnosis, standing=standing, details=(*standing_lines(standing), *diagnosis.details, unread))


def _with_offers(cluster: Cluster, group: Group, job: Job, diagnosis: Diagnosis, estimator: Estimator) -> Diagnosis:
    if not (own := estimator.candidates.as_asked):
        return diagnosis
    found = estimator.rank(job.expected_start)
    if not (present := found.as_asked):
        return diagnosis
    if not job.expected_start and present.basis in ("dry run", "past waits"):
        diagnosis = replace(diagnosis, details=(*diagnosis.details, f"Likely start: {estimate_of(present)}."))
    sooner = [place for place in found.places if place.changes and _gains(place, present, job)]
    if not sooner:
        return diagnosis
    safe = [place for place in sooner if _is_safe(place, group)]
    chosen, edits = _first_editable(cluster, job, estimator.candidates, own, safe)
    first = chosen or sooner[0]
    advice = f"It would start sooner {offer_of(first)}."
    if not chosen:
        advice += " For that, cancel it and edit it as a new job."
    others = [f"Also sooner {offer_of(place)}." for place in sooner if place is not first][:OFFERS_SHOWN]
    diagnosis = replace(diagnosis, advice=advice, sooner=tuple(sooner), details=(*diagnosis.details, *others))
    return replace(diagnosis, fix=chosen.changes, edits=edits, remedy="edit") if chosen else diagnosis


def _gains(place: Place, present: Place, job: Job) -> bool:
    """The scheduler's own plan for the job knows the jobs ahead of it, which a dry run hardly does."""
    if job.expected_start:
        planned = replace(present, start=job.expected_start, basis="dry run")
        return ranking.is_sooner(place, planned) and (place.basis == "free now" or ranking.is_sooner(place, present))
    return ranking.is_sooner(place, present)


def _is_safe(place: Place, group: Group) -> bool:
    """No key puts a job on another maker's GPU, or cuts the time by which its script plans its work."""
    plans_by_time = group.run and any(step.workers or step.parts for step in group.run.steps)
    return place.cost < ranking.OTHER_MAKER and not (plans_by_time and TIME in place.changes)


def _first_editable(
    cluster: Cluster, job: Job, candidates: Candidates, own: Candidate, sooner: list[Place]
) -> tuple[Place | None, dict[str, str]]:
    for place in sooner:
        candidate = candidates.with_changes(place.changes)
        if candidate and (edits := cluster.scheduler.edits_between(job, own.plan, candidate.plan)):
            return place, edits
    return None, {}


def _as_it_waits(cluster: Cluster, group: Group, job: Job, waiter: Waiter, scene: probes.Scene) -> Spec:
    """The job may have been changed since it was submitted, and then the queue knows best."""
    step = request_of(_submitted(cluster, group, job))
    asked, placement = step.resources, step.placement
    is_plain = not (asked.nodes or asked.tasks_per_node)
    resources = replace(
        asked,
        time=Duration(job.time_limit) if job.time_limit else asked.time,
        memory=Size(job.memory) if job.memory and asked.memory else asked.memory,
        cpus=job.cpus if job.cpus and asked.cpus and is_plain else asked.cpus,
    )
    step = replace(step, resources=resources)
    recorded = Candidates(cluster, step, scene.inventory).as_asked
    need = recorded.need if recorded else room.Need()
    if waiter.gpus and waiter.models and set(waiter.models) != set(need.models or ()):
        resources = replace(resources, gpus=replace(asked.gpus, count=waiter.gpus, models=waiter.models))
    if "partition" in cluster.profile.site_picks:
        placement = replace(placement, partition="")
    elif job.partition and set(waiter.partitions) != set(need.partitions):
        placement = replace(placement, partition=job.partition)
        if cluster.profile.gpu_request == "partition" and not waiter.gpus:
            resources = replace(resources, gpus=Gpus(count=asked.gpus.wanted or None))
    return replace(step, resources=resources, placement=placement)


def _submitted(cluster: Cluster, group: Group, job: Job) -> Spec:
    try:
        steps = recorded_spec(cluster, group).resolved_steps()
    except InputError:
        return Spec(resources=Resources(cpus=job.cpus, gpus=Gpus(count=job.gpus)))
    return next((step for step in steps if step.name == job.step), steps[0])
