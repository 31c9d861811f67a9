"""One step against one site: what the profile adds to it, where it goes, and what is wrong with it there."""

from __future__ import annotations

import os
import posixpath
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from jobtui.formats.portability import portability_problems
from jobtui.model.errors import InputError, Problem
from jobtui.model.fields import merged, value_at
from jobtui.model.profile import Profile
from jobtui.model.spec import Placement, Resources, Spec
from jobtui.model.units import Duration, Size
from jobtui.policy.clashes import clash_problems
from jobtui.policy.features import feature_problems
from jobtui.policy.routing import names
from jobtui.policy.shared_paths import shared_path_problems
from jobtui.policy.site import Placing, place
from jobtui.policy.spec import step_problems
from jobtui.schedulers.values_as_code import values_read_as_code
from jobtui.services.cluster.connection import Cluster
from jobtui.services.plan import axes
from jobtui.services.plan.data_checks import data_problems

HELPER_RESOURCES = Resources(memory=Size(200), time=Duration(600))
SHORT_TIME = 3600  # a site's default below this surprises people


class Fitted(NamedTuple):
    spec: Spec  # with the site's placement, and its axes as rows
    placing: Placing


def with_site_defaults(spec: Spec, profile: Profile) -> Spec:
    asked = merged(profile.defaults.resources, spec.resources)
    defaults = merged(profile.defaults, profile.gpu_jobs if asked.gpus.wanted else profile.cpu_jobs)
    if asked.preemptible:
        defaults = merged(defaults, profile.preemptible)
    if asked.exclusive:
        defaults = merged(defaults, profile.exclusive)
    return spec.inheriting(defaults)


def runs_in_place(spec: Spec, cluster: Cluster, has_upload: bool) -> bool:
    """Whether its tasks share a folder of the user's."""
    leaves_upload = spec.workdir.startswith(("/", "~")) or posixpath.normpath(spec.workdir).split("/")[0] == ".."
    return (leaves_upload or not has_upload) and not cluster.scheduler.runs_in_sandbox(spec)


def fit(
    own: Spec, cluster: Cluster, origin: Path, fetch: axes.Fetch | None, interactive: bool, has_upload: bool = False
) -> tuple[Fitted | None, list[Problem]]:
    """Without a result where a fault in the sweep keeps its tasks from being counted."""
    spec = with_site_defaults(own, cluster.profile)
    problems = [*_profile_problems(own, spec, cluster), *_overruled(own, spec, cluster)]
    if spec.files.upload and not os.path.exists(origin / os.path.expanduser(spec.files.upload)):
        problems.append(Problem("files.upload", f"{spec.files.upload} does not exist on this machine"))
    problems += data_problems(spec.files, origin)
    try:
        spec = axes.with_rows(spec, origin, fetch, problems)
    except InputError as error:
        return None, problems + error.problems
    problems += step_problems(spec, time.time(), needs_command=not interactive)
    problems += [*_objections(spec, cluster), *values_read_as_code(spec)]
    if not any(problem.level == "error" and problem.field.startswith("sweep") for problem in problems):
        problems += shared_path_problems(spec, runs_in_place(spec, cluster, has_upload))
    problems += portability_problems(spec, cluster.profile.scheduler or "")
    placing = place(spec, cluster.site, interactive)
    if not interactive:
        placing = replace(
            placing, problems=tuple(_with_offer_to_continue(each, spec, cluster) for each in placing.problems)
        )
    spec = _as_placed(spec, placing, cluster)
    if spec.memory_ladder() and not placing.errors:
        spec = _with_retries_that_fit(spec, cluster, problems)
    is_countable = not any(problem.level == "error" and problem.field.startswith("sweep") for problem in problems)
    return Fitted(spec, placing) if is_countable else None, [*problems, *placing.problems]


def _objections(spec: Spec, cluster: Cluster) -> list[Problem]:
    """To a step's features, wherever at the site it is placed."""
    clashes = clash_problems(spec, cluster.site, cluster.scheduler.runs_in_sandbox(spec))
    return [*clashes, *feature_problems(spec, cluster.site), *cluster.scheduler.caveats(spec)]


def _as_placed(spec: Spec, placing: Placing, cluster: Cluster) -> Spec:
    if placing.native:
        spec = merged(cluster.scheduler.native_spec(placing.native), spec)
    return replace(spec, placement=placing.placement)


def builder_spec(step: Spec, cluster: Cluster) -> Spec:
    """A build has what its step asks for, within bounds, so a user can give it more."""
    asked = step.resources
    resources = Resources(
        cpus=min(asked.cpus or 1, 4),
        memory=Size(min(max(asked.memory or 0, 4096), 32768)),
        time=Duration(min(max(asked.time or 0, 3600), 3 * 3600)),
    )
    return helper_spec(step.placement.account, cluster, resources)


def helper_spec(account: str, cluster: Cluster, resources: Resources = HELPER_RESOURCES) -> Spec:
    """A small job without GPUs, as the site wants one. Of the profile's defaults it takes only those that place it."""
    defaults = merged(cluster.profile.defaults, cluster.profile.cpu_jobs)
    resources = replace(resources, nodes=defaults.resources.nodes and 1)
    spec = Spec(
        resources=resources, placement=merged(defaults.placement, Placement(account=account)), native=defaults.native
    )
    return _as_placed(spec, place(spec, cluster.site), cluster)


def _profile_problems(own: Spec, spec: Spec, cluster: Cluster) -> Iterator[Problem]:
    profile = cluster.profile
    if spec.resources.preemptible and profile.preemptible == Spec() and cluster.scheduler.traits.is_cluster:
        message = f"{profile.name} does not say how to ask for preemptible capacity; set `preemptible` in it"
        yield Problem("resources.preemptible", message, "warning")
    if spec.schedule.every and not own.schedule.every:
        yield Problem("schedule.every", "a profile cannot make a job repeat; set it in the spec", "warning")
    if not spec.resources.time and profile.assumed.time and profile.assumed.time < SHORT_TIME:
        yield Problem("resources.time", f"a job that gives none is ended after {profile.assumed.time} here", "warning")
    if spec.notify.wanted and profile.mail is False:
        yield Problem("notify.email", f"{profile.name} sends no mail", "warning")


def _overruled(own: Spec, spec: Spec, cluster: Cluster) -> Iterator[Problem]:
    """A profile's default may give way to a native setting without a word, but not what the user wrote."""
    own_settings = cluster.scheduler.overruled(own).values()
    for field, setting in cluster.scheduler.overruled(spec).items():
        if value_at(own, field) == value_at(Spec(), field):
            continue
        if setting in own_settings:
            yield Problem(field, f"is not used, because {setting} takes its place", "warning", {setting: ""})
        else:
            yield Problem(field, f"is not used, because the profile's {setting} takes its place", "warning")


def _with_offer_to_continue(problem: Problem, spec: Spec, cluster: Cluster) -> Problem:
    """A job that is too long for every queue can run in parts."""
    wanted = spec.resources.time
    if not wanted or "resources.time" not in problem.fix or problem.field != "resources.time":
        return problem
    allowed = Duration.parse(problem.fix["resources.time"])
    in_parts = replace(spec, checkpoint=replace(spec.checkpoint, enabled=True))
    objections = _objections(in_parts, cluster)
    if allowed >= wanted or spec.checkpoint.settled() or any(each.level == "error" for each in objections):
        return problem
    parts = max(10, -(-wanted // allowed) + 1)
    fix = problem.fix | ({"checkpoint.enabled": "true"} if parts == 10 else {"checkpoint.times": str(parts)})
    return replace(problem, message=f"{problem.message}; a program that saves checkpoints can run in parts", fix=fix)


def _with_retries_that_fit(spec: Spec, cluster: Cluster, problems: list[Problem]) -> Spec:
    """A retry that asks for more memory than the site has would wait for ever."""
    most = spec.memory_ladder()[-1]
    refusals = place(replace(spec, resources=replace(spec.resources, memory=most)), cluster.site).errors
    if refusals and list(refusals[0].fix) == ["resources.memory"]:
        limit = Size.parse(refusals[0].fix["resources.memory"])
        problems.append(Problem("retry.memory_max", f"retries stop at {limit}: {refusals[0].message}", "note"))
        return replace(spec, retry=replace(spec.retry, memory_max=limit))
    if refusals:
        message = f"a retry with {most} may not start: {refusals[0].message}"
        problems.append(Problem("retry.memory_max", message, "warning"))
    return spec


def foreign_placement(spec: Spec, profile: Profile) -> dict[str, str]:
    """The changes that clear the partition, QoS and account of another cluster."""
    known = {"partition": names(profile.partitions), "qos": names(profile.qos), "account": profile.accounts}
    sections = {"": spec} | {f"steps.{step.name}.": step for step in spec.steps}
    return {
        f"{prefix}placement.{field}": ""
        for prefix, section in sections.items()
        for field, listed in known.items()
        if (value := getattr(section.placement, field)) and not set(value.replace(" ", "").split(",")) <= set(listed)
    }
