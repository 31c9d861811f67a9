"""Checking a spec against the cluster itself, without queueing anything."""

from __future__ import annotations

from jobtui.services.cluster.connection import Cluster
from jobtui.services.plan.compose import Source, Verdict, check, make_plan
from jobtui.services.plan.dry_run import dry_run
from jobtui.services.sites.discovery import with_discovered


def check_live(source: Source, cluster: Cluster) -> Verdict:
    """`check` against what the cluster has now, and the scheduler's own dry run."""
    cluster = with_discovered(cluster)
    verdict = check(source, cluster)
    if verdict.errors:
        return verdict
    plan = make_plan(source, verdict, cluster.profile, limit=1)
    return verdict._replace(problems=verdict.problems + dry_run(plan, cluster, cluster.base_folder()))
