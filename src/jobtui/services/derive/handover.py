"""Moving a waiting run to another cluster, so that it never runs on both and is never lost.

The run is marked with its new id and held; only then is it submitted there, and only after that cancelled here. While
nobody knows whether the other cluster has it, it stays held, and the mark lets a later call find out.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from jobtui.model.errors import ClusterError, InputError, JobtuiError
from jobtui.model.group import Group, in_words
from jobtui.model.job import Action, Job
from jobtui.model.profile import Profile
from jobtui.model.run import HELPER
from jobtui.model.run_folder import MOVED
from jobtui.services.cluster.connection import Cluster
from jobtui.services.cluster.several import SeveralClusters
from jobtui.services.control import actions
from jobtui.services.status.finding import find
from jobtui.services.status.monitor import Monitor
from jobtui.services.submit import in_flight, sending
from jobtui.services.submit.errors import Uncertain
from jobtui.services.submit.submission import Submission
from jobtui.store import claim, move_mark, profiles
from jobtui.store.move_mark import Mark
from jobtui.transport.base import Prompter
from jobtui.transport.files import Progress

HOLD_ROUNDS = 3  # a helper may queue more while it is being held


def refuse_unmovable(group: Group) -> None:
    if not group.has_slots:
        raise InputError(f"{group.id} was not composed in jobtui, so it cannot be moved; edit it as a new job")
    has_busy_worker = any(job.state == "running" and job.step != HELPER for job in group.queued)
    if has_busy_worker or not group.queued or not all(map(_never_started, group.jobs())):
        raise InputError(f"only a run that has not begun can be moved, and {group.id} has {in_words(group.counts)}")
    for run in (each.run for each in group.submissions if each.run and (each.run.rerun_of or each.run.joins)):
        is_part = run.is_workflow and (run.rerun_of or not group.members)
        if is_part or (run.rerun_of and any(step.parts for step in run.steps)):
            raise InputError(
                f"{run.id} goes on from what {run.rerun_of or run.joins} saved on this cluster, so it cannot be moved"
            )


def _never_started(job: Job) -> bool:
    return job.state in ("pending", "held") and not (job.started or job.restart or (job.part or 1) > 1)


def hand_over(source: Cluster, id: str, submission: Submission, progress: Progress | None = None) -> str:
    """Returns what the other cluster's scheduler said beside the ids."""
    group = current(source, id)
    refuse_unmovable(group)
    if group.count != submission.tasks:
        raise InputError(f"{id} has been extended meanwhile, so it was not moved; try again")
    held = tuple(job.id for job in group.queued if job.state == "held")
    mark = Mark(submission.cluster.profile.name, submission.run.id, submission.plan.folder, held)
    fate = f"{id} may be held on {source.profile.name}, and may have been submitted to {mark.profile} as {mark.run}"
    in_flight.note(id, f"{fate}.\n{mark.advice(id)}")
    try:
        words = _move(source, group, submission, mark, progress)
    except JobtuiError:  # it says where the run is
        in_flight.settle(id)
        raise
    in_flight.settle(id, f"{id} was moved to {mark.profile}, where it is {mark.run}")
    return words


def _move(source: Cluster, group: Group, submission: Submission, mark: Mark, progress: Progress | None) -> str:
    id = group.id
    move_mark.put(source.runs, id, mark)
    try:
        _hold(source, group)
        words = sending.send(submission, progress)
    except Uncertain as error:
        raise _unsettled(f"{error.reason}\nIt may have reached {mark.profile}", source, id, mark) from None
    except JobtuiError as error:
        with _or_unsettled(f"{error}\nIt did not reach {mark.profile}", source, id, mark):
            _take_back(source, id, mark)
        kind = InputError if isinstance(error, InputError) else ClusterError
        raise kind(f"{error}\n{id} stays on {source.profile.name}, as it was") from None
    _finish(source, id, mark)
    return words


def settle(source: Cluster, id: str, prompter: Prompter | None = None, to: Profile | None = None) -> Mark | None:
    """End a move that was cut off. If the other cluster has the run, this says where; else the run waits here again.

    `to` is the profile that the user names now, which may be a file.
    """
    mark = move_mark.marks(source.runs, [id]).get(id)
    if not mark:
        return move_mark.marks(source.runs, [id], MOVED).get(id)
    profile = to if to and to.name == mark.profile else profiles.load(mark.profile)
    with (
        _or_unsettled(f"It may have reached {mark.profile}", source, id, mark),
        contextlib.closing(SeveralClusters([profile], prompter or source.prompter)) as one,
    ):
        if not _has_arrived(one.clusters[0], mark):
            _take_back(source, id, mark)
            return None
    _finish(source, id, mark)
    return mark


def _has_arrived(target: Cluster, mark: Mark) -> bool:
    if target.runs.folder(mark.run) != mark.folder:  # then finding nothing there would prove nothing
        raise ClusterError(f"the profile {mark.profile} no longer leads to {mark.folder}")
    fate = claim.settle(target.transport, mark.folder)
    if fate == "submitting":
        raise ClusterError(f"{target.profile.name} is still submitting it")
    if fate != "failed":
        return fate == "submitted"
    listing = target.scheduler.queue(fresh=True)  # a submit that timed out may have worked
    if listing.warnings:
        raise ClusterError(listing.warnings[0])
    return any(job.run == mark.run for job in listing.jobs)


def current(source: Cluster, id: str) -> Group:
    monitor = Monitor(source, recent_runs=0)
    group = find(monitor, id, exact=True).group
    if monitor.listing.warnings:  # some of its jobs may be missing
        raise ClusterError(monitor.listing.warnings[0])
    return group


def _act(source: Cluster, action: Action, group: Group) -> None:
    if any(job.state in source.scheduler.allowed[action] for job in group.queued):
        actions.send(source, actions.prepare(source, action, [group]))


def _hold(source: Cluster, group: Group) -> None:
    """Returns only if the queue shows every job held, and none has started."""
    for _ in range(HOLD_ROUNDS):
        _act(source, "hold", group)
        group = current(source, group.id)
        refuse_unmovable(group)
        if all(job.state == "held" for job in group.queued):
            return
    raise InputError(f"not every job of {group.id} could be held")


def _take_back(source: Cluster, id: str, mark: Mark) -> None:
    group, kept = current(source, id), set(mark.held_before)
    if not move_mark.take_back(source.runs, id, mark):
        return
    if not kept:
        _act(source, "release", group)
    elif ours := [job for job in group.queued if job.state == "held" and job.id not in kept]:
        actions.send(source, actions.prepare(source, "release", ours))


def _finish(source: Cluster, id: str, mark: Mark) -> None:
    with _or_unsettled(f"{mark.profile} has it as {mark.run}", source, id, mark):
        _act(source, "cancel", current(source, id))
        move_mark.close(source.runs, id)


@contextlib.contextmanager
def _or_unsettled(known: str, source: Cluster, id: str, mark: Mark) -> Iterator[None]:
    try:
        yield
    except ClusterError as error:
        raise _unsettled(f"{error}\n{known}", source, id, mark) from None


def _unsettled(known: str, source: Cluster, id: str, mark: Mark) -> Uncertain:
    return Uncertain(f"{known}, and {id} may still be held on {source.profile.name}.", advice=mark.advice(id))
