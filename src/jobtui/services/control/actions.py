"""Cancel, hold and release: first what would be done, for the user to agree to, then doing it."""

from __future__ import annotations

import shlex
from collections.abc import Iterable
from typing import NamedTuple

from jobtui.model.errors import InputError
from jobtui.model.group import Entry, Group
from jobtui.model.job import Action, Job, State
from jobtui.model.run import HELPER
from jobtui.model.run_folder import CANCELLED
from jobtui.model.units import counted
from jobtui.services.cluster.connection import Cluster
from jobtui.services.control.last_logs import PATIENCE, keeping_logs
from jobtui.services.status.left_files import rescuable_steps
from jobtui.store import move_mark


class Order(NamedTuple):
    """Its ids are fixed when it is made, so what the user agrees to is what runs."""

    verb: str
    jobs: int
    commands: list[list[str]]
    ends_runs: tuple[str, ...] = ()
    ends_tasks: tuple[Job, ...] = ()
    ends_packed: tuple[Job, ...] = ()  # no command of the scheduler's reaches these
    loses_results: bool = False  # of completed tasks, which their workers still hold
    on_nodes: tuple[Job, ...] = ()  # tasks whose logs and files are on their nodes alone
    rescued: tuple[Job, ...] = ()  # the targets, where some have files that can be brought home once they are held
    holds_first: tuple[list[str], ...] = ()  # the commands for that, before a cancel
    restarts: int = 0  # how many running jobs a hold would stop

    @property
    def question(self) -> str:
        return f"{self.verb.capitalize()} {counted(self.jobs, 'job')}?"

    @property
    def text(self) -> str:
        lines = [shlex.join(command) for command in self.holds_first]
        if self.holds_first:
            lines.append("# the files of the stopped jobs are brought from their nodes")
        lines += [shlex.join(command) for command in self.commands]
        if self.ends_packed:
            lines.append(f"# workers are told to drop {' '.join(task.id for task in self.ends_packed[:20])}")
        return "\n".join([*lines, *(f"# {warning}" for warning in self.warnings)])

    @property
    def warnings(self) -> list[str]:
        """What is lost by it."""
        lines = []
        if self.restarts:
            lines.append(f"This stops {counted(self.restarts, 'running job')}.")
            lines.append("After a release, each starts its command again, with the files that it has written.")
        if self.loses_results:
            lines.append("Outputs that running workers still hold are lost, those of completed tasks too.")
            lines.append("To keep them, cancel the unfinished tasks and not the whole run.")
        if self.on_nodes:
            lines.append("The files of a running task are lost with its folder on the node.")
            lines.append(f"The ends of the logs are fetched first, for up to {PATIENCE} s.")
        return lines


def whole_groups(jobs: Iterable[Job]) -> list[Job]:
    """Helpers first, so that none of them submits more while the rest go."""
    ordered = sorted(jobs, key=lambda job: job.step != HELPER)
    return [Job(group, group, schedd=schedd) for group, schedd in dict.fromkeys((j.group, j.schedd) for j in ordered)]


def prepare(cluster: Cluster, action: Action, chosen: Iterable[Entry]) -> Order:
    allowed, items = cluster.scheduler.allowed[action], list(chosen)
    jobs, packed = _single_jobs(items, allowed)
    if packed and action != "cancel":
        raise InputError(f"a packed task has no job of its own to {action}; {action} its whole run")
    groups = [group for group in items if isinstance(group, Group) and _is_affected(group, action, allowed)]
    targets = [*jobs, *(job for group in groups for job in _targets(group, allowed))]
    if not targets and not packed:
        raise InputError(f"nothing to {action}: no job of these is {' or '.join(sorted(allowed))}")
    if action == "release":
        runs = {
            *(job.run for job in jobs if job.run),
            *(each.id for group in groups if group.run for each in group.submissions),
        }
        move_mark.refuse_release(cluster.runs, sorted(runs))
    count = sum(job.count for job in jobs) + sum(_size(group, action, allowed) for group in groups) + len(packed)
    order = Order(action, count, cluster.scheduler.action_commands(action, targets))
    can_be_rescued = _rescuable(cluster, groups, jobs) if "running" in cluster.scheduler.allowed["hold"] else set()
    if action != "release" and can_be_rescued:
        order = order._replace(rescued=tuple(targets))
    if action == "hold" and "running" in allowed:
        running = sum(_own_jobs(group, frozenset({"running"})) for group in groups)
        return order._replace(restarts=running + sum(job.state == "running" for job in jobs))
    if action != "cancel":
        return order
    order = _with_endings(order, groups, jobs, packed)
    if order.rescued:  # all are held, so that no other starts meanwhile
        order = order._replace(holds_first=tuple(cluster.scheduler.action_commands("hold", targets)))
    return _with_losses(order, groups, jobs, can_be_rescued) if cluster.scheduler.keeps_files_on_nodes else order


def _rescuable(cluster: Cluster, groups: list[Group], jobs: list[Job]) -> set[str]:
    """The ids of the jobs that have begun, and whose files can be brought home."""
    begun = [
        job
        for job in (*jobs, *(job for group in groups for job in group.queued))
        if job.run and (job.state != "pending" or job.started or job.attempts or job.restart)
    ]
    runs = {each.id: each.run for group in groups for each in group.submissions if each.run}
    runs |= {journal.run.id: journal.run for journal in cluster.runs.open({job.run for job in begun} - set(runs))}
    steps = {id: rescuable_steps(run) for id, run in runs.items()}
    return {job.id for job in begun if job.step in steps.get(job.run, ())}


def _with_losses(order: Order, groups: list[Group], jobs: list[Job], rescued: set[str]) -> Order:
    """Of the jobs that cannot be rescued, such as those whose own settings say what HTCondor transfers."""
    tasks = [*jobs, *(job for group in groups if group.run for job in group.jobs())]
    alone = [job for job in tasks if job.run and job.state == "running" and not (job.is_packed or job.id in rescued)]
    packed = [job for group in groups for job in _on_running_workers(group) if job.worker not in rescued]
    return order._replace(loses_results=any(job.state == "completed" for job in packed), on_nodes=(*alone, *packed))


def _on_running_workers(group: Group) -> list[Job]:
    running = {job.id for job in group.queued if job.state == "running"}
    return [job for job in group.jobs() if job.started and job.worker in running]


def _single_jobs(items: list[Entry], allowed: frozenset[State]) -> tuple[list[Job], list[Job]]:
    """Those that the scheduler knows, and the packed tasks."""
    jobs = [job for job in items if isinstance(job, Job) and job.id and job.state in allowed]
    packed = [task for job in jobs if job.is_packed for task in job.each()]
    return [job for job in jobs if not job.is_packed], packed


def _is_packed(group: Group) -> bool:
    return any(step.workers for each in _under_way(group) if each.run for step in each.run.steps)


def _own_jobs(group: Group, allowed: frozenset[State]) -> int:
    return sum(job.count for job in group.queued if job.state in allowed and job.step != HELPER)


def _is_affected(group: Group, action: Action, allowed: frozenset[State]) -> bool:
    """Holding only the helper would not stop running workers from taking the waiting tasks."""
    if action == "hold" and _is_packed(group) and _own_jobs(group, frozenset({"running"})):
        return bool(_own_jobs(group, allowed))
    return bool(_targets(group, allowed))


def _size(group: Group, action: Action, allowed: frozenset[State]) -> int:
    """Between two occurrences of a series, the job that starts the next is all there is."""
    if action != "cancel" and _is_packed(group):  # it reaches workers, and not their tasks
        return _own_jobs(group, allowed) or 1
    return sum(group.counts[state] for state in allowed) or 1


def _with_endings(order: Order, groups: list[Group], jobs: list[Job], packed: list[Job]) -> Order:
    """What a cancel must note in the runs' own folders."""
    tasks = [*jobs, *(job for group in groups if not group.run for job in group.queued)]
    return order._replace(
        ends_runs=tuple(each.id for group in groups if group.run for each in _under_way(group)),
        ends_tasks=tuple(job for job in tasks if job.run),
        ends_packed=tuple(packed),
    )


def _under_way(run: Group) -> list[Group]:
    """A submission that has ended keeps its outcome."""
    return [each for each in run.members.values() if not each.is_done] if run.members else [run]


def _targets(group: Group, allowed: frozenset[State]) -> list[Job]:
    """An array or cluster is named as one, unless the action does not suit some of its jobs."""
    fitting = [job for job in group.queued if job.state in allowed]
    mixed = {job.group for job in group.queued if job.state not in allowed}
    whole = whole_groups(job for job in fitting if job.group not in mixed)
    return whole + [job for job in fitting if job.group in mixed]


def send(cluster: Cluster, order: Order) -> None:
    for id in order.ends_runs:  # first, so that a repeat or a retry does not start meanwhile
        cluster.runs.mark(id, CANCELLED)
    with keeping_logs(cluster, order.on_nodes):
        try:
            if order.holds_first:
                cluster.scheduler.apply(order.holds_first)
                cluster.scheduler.rescue(order.rescued)
        finally:  # also after an interrupt, which would leave the jobs held
            cluster.scheduler.apply(order.commands)
            cluster.runs.note_cancelled(order.ends_tasks)
    if order.verb == "hold":
        cluster.scheduler.rescue(order.rescued)
    if order.ends_packed:
        cluster.runs.cancel_packed(order.ends_packed)
        cluster.scheduler.tell_workers(order.ends_packed)
