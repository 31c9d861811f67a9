"""A sweep and the runs that have extended it, shown as one."""

from __future__ import annotations

from collections.abc import Mapping

from msgspec.structs import replace

from jobtui.model.group import Group
from jobtui.model.job import Job


class Extensions:
    """A joined run stays the same object for as long as its members do."""

    def __init__(self) -> None:
        self._joined: dict[str, tuple[list[Group], Group]] = {}

    def joined(self, runs: Mapping[str, Group]) -> dict[str, Group]:
        """The runs, with each extension inside the run that it extends."""
        wholes, families = dict(runs), dict[str, list[Group]]()
        for id, group in runs.items():
            first = runs.get(group.run.extends) if group.run else None
            if first and first.has_slots and group.has_slots:
                families.setdefault(first.id, [first]).append(wholes.pop(id))
        for id, members in families.items():
            if id not in self._joined or self._joined[id][0] != members:
                self._joined[id] = members, _join(members)
            wholes[id] = self._joined[id][1]
        return wholes


def _join(members: list[Group]) -> Group:
    first, *later = members
    assert first.run
    [step] = first.run.steps
    later.sort(key=lambda group: next(group.tasks()).number)
    jobs, numbers = list(first.steps[step.name]), list(step.indices or range(step.count))
    for group in later:
        numbers += [task.number for task in group.tasks()]
        jobs += _moved(group.steps[step.name], by=len(jobs))
    record = replace(
        first.run,
        steps=(replace(step, count=len(jobs), indices=tuple(numbers)),),
        extensions=tuple(group.id for group in later),
    )
    queued = [job for group in members for job in group.queued]
    failed_helper = next(filter(None, (group.failed_helper for group in members)), None)
    return Group(first.id, {step.name: jobs}, queued, record, first.folder, failed_helper=failed_helper)


def _moved(jobs: list[Job], by: int) -> list[Job]:
    """A job that stands for many waiting tasks tells them apart by their places in the step."""
    return [replace(job, offset=job.offset + by) if job.waiting else job for job in jobs]
