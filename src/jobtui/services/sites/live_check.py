"""Checking a spec against the cluster itself, without queueing anything."""

from __future__ import annotations

from jobtui.model.fields import to_plain
from jobtui.model.plan import Step
from jobtui.model.sheet import keys_in
from jobtui.services.cluster.connection import Cluster
from jobtui.services.plan import axes
from jobtui.services.plan.compose import Source, Verdict, check, make_plan
from jobtui.services.plan.dry_run import dry_run
from jobtui.services.sites.discovery import with_discovered
from jobtui.services.sites.inputs import missing_inputs


def check_live(source: Source, cluster: Cluster) -> Verdict:
    """`check` against what the cluster has now, the scheduler's own dry run, and a look for the tasks' inputs."""
    cluster, steps = with_discovered(cluster), source.spec.resolved_steps()
    has_generator = any(axis.command for step in steps for axis in step.sweep.values())  # nobody has agreed to run it
    verdict = check(source, cluster, None if has_generator else axes.from_cluster(cluster, lambda _: False))
    if verdict.errors:
        return verdict
    base, plan = cluster.base_folder(), make_plan(source, verdict, cluster.profile)
    sweeps = {step.name: to_plain(step).get("sweep", {}) for step in steps}

    def keys(step: Step) -> list[str]:
        return keys_in(sweeps.get(step.name if source.spec.steps else source.spec.name, {}), step.tasks)

    missing = missing_inputs(cluster, plan, base, any(step.spec.files.upload for step in plan.steps), keys)
    answers = dry_run(make_plan(source, verdict, cluster.profile, limit=1), cluster, base)
    return verdict._replace(problems=[*verdict.problems, *missing, *answers])
