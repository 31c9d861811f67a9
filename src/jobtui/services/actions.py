"""Cancel, hold and release: first what would be done, for the user to agree to, then doing it."""

from __future__ import annotations

import shlex
from collections.abc import Iterable
from typing import NamedTuple

from jobtui.model.errors import InputError
from jobtui.model.group import Group
from jobtui.model.job import Action, Job
from jobtui.model.run import HELPER
from jobtui.model.units import counted
from jobtui.services.cluster import Cluster


class Order(NamedTuple):
    """Its ids are fixed when it is made, so what the user agrees to is what runs."""

    verb: str
    jobs: int
    commands: list[list[str]]
    ends_runs: tuple[str, ...] = ()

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
    allowed = cluster.scheduler.allowed[action]
    targets: list[Job] = []
    jobs, runs = 0, []
    for item in chosen:
        if isinstance(item, Job):
            if item.id and item.state in allowed:
                targets.append(item)
                jobs += item.count
            continue
        fitting = [job for job in item.queued if job.state in allowed]
        unfit = {job.group for job in item.queued if job.state not in allowed}
        targets += whole_groups(job for job in fitting if job.group not in unfit)
        targets += [job for job in fitting if job.group in unfit]
        jobs += (sum(item.counts[state] for state in allowed) or len(fitting)) if fitting else 0
        runs += [item.run.id] if item.run and fitting and action == "cancel" else []
    if not targets:
        states = " or ".join(sorted(allowed))
        raise InputError(f"nothing to {action}: no job of these is {states}")
    return Order(action, jobs, cluster.scheduler.action_commands(action, targets), tuple(runs))


def carry_out(cluster: Cluster, order: Order) -> None:
    for id in order.ends_runs:  # first, so that a repeat or a retry does not start meanwhile
        cluster.runs.mark_cancelled(id)
    cluster.scheduler.apply(order.commands)
