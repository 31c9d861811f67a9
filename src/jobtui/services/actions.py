"""Cancel, hold and release: first what would be done, for the user to agree to, then doing it."""

from __future__ import annotations

import shlex
from collections.abc import Iterable
from typing import NamedTuple

from jobtui.model.errors import InputError
from jobtui.model.group import Group
from jobtui.model.job import Action, Job, State
from jobtui.model.run import HELPER
from jobtui.model.units import counted
from jobtui.services.cluster import Cluster


class Order(NamedTuple):
    """Its ids are fixed when it is made, so what the user agrees to is what runs."""

    verb: str
    jobs: int
    commands: list[list[str]]
    ends_runs: tuple[str, ...] = ()
    ends_tasks: tuple[Job, ...] = ()

    @property
    def question(self) -> str:
        return f"{self.verb.capitalize()} {counted(self.jobs, 'job')}?"

    @property
    def text(self) -> str:
        return "\n".join(map(shlex.join, self.commands))


def whole_groups(jobs: Iterable[Job]) -> list[Job]:
    """Helpers first, so that none of them submits more while the rest go."""
    ordered = sorted(jobs, key=lambda job: job.step != HELPER)
    return [Job(group, group, schedd=schedd) for group, schedd in dict.fromkeys((j.group, j.schedd) for j in ordered)]


def order_for(cluster: Cluster, action: Action, chosen: Iterable[Job | Group]) -> Order:
    allowed, items = cluster.scheduler.allowed[action], list(chosen)
    jobs = [job for job in items if isinstance(job, Job) and job.id and job.state in allowed]
    groups = [group for group in items if isinstance(group, Group) and _targets(group, allowed)]
    targets = [*jobs, *(job for group in groups for job in _targets(group, allowed))]
    if not targets:
        raise InputError(f"nothing to {action}: no job of these is {' or '.join(sorted(allowed))}")
    # Between two occurrences of a series, the job that starts the next is all there is.
    in_groups = sum(sum(group.counts[state] for state in allowed) or 1 for group in groups)
    order = Order(
        action, sum(job.count for job in jobs) + in_groups, cluster.scheduler.action_commands(action, targets)
    )
    if action != "cancel":
        return order
    tasks = [*jobs, *(job for group in groups if not group.run for job in group.queued)]
    return order._replace(
        ends_runs=tuple(group.run.id for group in groups if group.run),
        ends_tasks=tuple(job for job in tasks if job.run),
    )


def _targets(group: Group, allowed: frozenset[State]) -> list[Job]:
    """An array or cluster is named as one, unless the action does not suit some of its jobs."""
    fitting = [job for job in group.queued if job.state in allowed]
    mixed = {job.group for job in group.queued if job.state not in allowed}
    whole = whole_groups(job for job in fitting if job.group not in mixed)
    return whole + [job for job in fitting if job.group in mixed]


def carry_out(cluster: Cluster, order: Order) -> None:
    for id in order.ends_runs:  # first, so that a repeat or a retry does not start meanwhile
        cluster.runs.mark(id, "cancelled")
    cluster.scheduler.apply(order.commands)
    cluster.runs.note_cancelled(order.ends_tasks)
