"""The scheduler's verdict on a plan, without queueing it."""

from __future__ import annotations

from jobtui.model.errors import Problem
from jobtui.model.plan import Plan
from jobtui.services.cluster.connection import Cluster


def dry_run(plan: Plan, cluster: Cluster, folder: str) -> list[Problem]:
    """One for each kind of job in the plan, with the site's own words."""
    problems = []
    for name, answer in cluster.scheduler.dry_run(plan, folder).items():
        speaker = cluster.scheduler.title if name == plan.name else f"{name}: {cluster.scheduler.title}"
        words = answer.words.strip()
        if answer.is_accepted:
            where = f" in partition {answer.partition}" if answer.partition else ""
            where += "" if answer.is_sites_own else " as a file; the site's own rules are applied only at the submit"
            problems.append(Problem("", f"{speaker} would accept it{where}", "note", words=words))
        elif answer.is_certain:
            problems.append(Problem("", f"{speaker} refuses it", words=words))
        else:
            problems.append(Problem("", f"{speaker} gave no verdict", "warning", words=words))
    return problems
