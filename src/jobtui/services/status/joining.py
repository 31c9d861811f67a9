"""A run and the submissions that have joined it, as one run that shows each task's latest try."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from jobtui.model.group import Group
from jobtui.model.job import Job
from jobtui.model.run import Run
from jobtui.model.run_folder import CLEANED
from jobtui.store.journal import Journal


def relatives(journal: Journal) -> Iterator[str]:
    """The runs that must be read to know which run this one is a part of, and all of that."""
    yield from filter(None, [_named_by(journal.run), *journal.old_relatives])
    yield from (turn.run for turn in journal.turns.values() if turn.joins)


def _named_by(run: Run) -> str:
    return run.joins or run.extends or ("" if run.lists_turns else run.rerun_of)


class Joining:
    """A joined run stays the same object for as long as its submissions do."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[list[Group], list[Group]]] = {}  # by first run: those related, and their runs

    def runs(self, groups: Mapping[str, Group], journals: Mapping[str, Journal]) -> dict[str, Group]:
        """The runs as the user knows them, by the ids of their first submissions."""
        runs, known = dict(groups), {}
        for first, related in _related(groups).items():
            known[first] = self._known.get(first, ([], []))
            if known[first][0] != related:
                known[first] = related, [join(members) for members in _sorted_into_runs(related, journals)]
            for group in related:
                del runs[group.id]
            runs |= {run.id: run for run in known[first][1]}
        self._known = known
        return runs


def _related(groups: Mapping[str, Group]) -> dict[str, list[Group]]:
    """Those that name one another, in the order in which they were submitted."""
    families: dict[str, list[tuple[int, int, Group]]] = {}
    for group in groups.values():
        chain = [group]
        while (run := chain[-1].run) and (named := groups.get(_named_by(run))) and named not in chain:
            chain.append(named)
        if len(chain) > 1 and group.run and all(each.has_slots for each in chain):
            families.setdefault(chain[-1].id, []).append((group.run.created, len(chain), group))
    return {
        first: [groups[first], *(group for *_, group in sorted(later, key=_order))] for first, later in families.items()
    }


def _order(entry: tuple[int, int, Group]) -> tuple[object, ...]:
    created, depth, group = entry
    return group.run and group.run.turn, created, depth, next(group.tasks()).number


def _sorted_into_runs(related: Sequence[Group], journals: Mapping[str, Journal]) -> list[list[Group]]:
    runs: list[list[Group]] = []
    run_of: dict[str, list[Group]] = {}
    for group in related:
        journal = journals[group.id]
        members = run_of.get(_named_by(journal.run))
        if members is None or not _joins(journal, journals[members[0].id], members):
            runs.append(members := [])
        members.append(group)
        run_of[group.id] = members
    return runs


def _joins(journal: Journal, first: Journal, members: list[Group]) -> bool:
    run = journal.run
    if not {step.name for step in run.steps} <= {step.name for step in first.run.steps}:
        return False
    if not journal.batches:  # it has not reached the queue, and perhaps never will
        return False
    return bool(run.joins or run.extends) or _mends(journal, first, join(members))


def _mends(rerun: Journal, first: Journal, so_far: Group) -> bool:
    """Whether a rerun by an earlier release would have joined its run today."""
    if first.run.lists_turns or first.run.is_series or rerun.run.name != first.run.name:
        return False
    if (CLEANED in rerun.marks) != (CLEANED in first.marks):  # they could be cleaned apart
        return False
    later = {step.name for step in rerun.run.steps}
    for step in first.run.steps:
        if later.intersection(step.after):
            if so_far.step_counts[step.name]["completed"]:  # it went on after the failure, and rests on that try
                return False
            later.add(step.name)
    tasks = (so_far.task_numbered(step.name, number) for step in rerun.run.steps for number in step.numbers)
    return all(task and task.job.state != "completed" for task in tasks)


def join(members: Sequence[Group]) -> Group:
    """A task keeps its position through all its tries, and new tasks come last."""
    first = members[0]
    if len(members) == 1:
        return first
    assert first.run
    steps, records = {}, []
    for record in first.run.steps:
        numbers, steps[record.name] = _latest_tries(members, record.name)
        records.append(replace(record, count=len(numbers), indices=numbers))
    queued = [job for member in members for job in member.queued]
    unfinished = {job.run or first.id for jobs in steps.values() for job in jobs if job.state != "completed"}
    failed_helpers = (member.failed_helper for member in reversed(members) if member.id in unfinished)
    return Group(
        first.id,
        steps,
        queued,
        replace(first.run, steps=tuple(records)),
        first.folder,
        failed_helper=next(filter(None, failed_helpers), None),
        members=members,
    )


def _latest_tries(members: Sequence[Group], step: str) -> tuple[tuple[int, ...], list[Job]]:
    """The numbers of a step's tasks, and their jobs, each of which names its submission."""
    positions: dict[int, int] = {}
    latest: dict[int, Job] = {}
    for member in members:
        if not member.run or step not in member.steps:
            continue
        for own, (number, job) in enumerate(zip(member.run.step(step).numbers, member.steps[step], strict=True)):
            position = positions.setdefault(number, len(positions))
            if job.waiting and position != own:  # it stands for many tasks, and tells them apart by their positions
                job = replace(job, offset=job.offset + position - own)
            is_named = job.run == member.id or member is members[0]
            latest[number] = job if is_named else replace(job, run=member.id)
    return tuple(latest), list(latest.values())


def as_of(run: Group, submission: str) -> Group:
    """The run without what joined it after this one."""
    ids = [each.id for each in run.submissions]
    return run if submission == ids[-1] else join(run.submissions[: ids.index(submission) + 1])


def by_folder(run: Group) -> list[Group]:
    """Its submissions, of which those that share a folder of files count as one."""
    first, *later = run.submissions
    in_first = [each for each in later if each.run and each.run.extends]
    return [join([first, *in_first]), *(each for each in later if each not in in_first)]
