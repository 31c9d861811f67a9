"""Which tasks of a workflow run with the chosen ones: all that depend on them, as far as those can run now."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from jobtui.model.errors import InputError
from jobtui.model.group import Task
from jobtui.model.run import StepRecord
from jobtui.services.derive.family import Family, Numbers, may_be_running
from jobtui.services.derive.revision import Revision


class Reach(NamedTuple):
    tasks: dict[str, set[int]]  # by step, for the steps that have any
    left_out: list[str] = []  # a line for each step that has tasks which cannot run yet


def fed_anew(step: StepRecord, numbers: Collection[int], tasks: Numbers, shrunk: Collection[str]) -> set[int]:
    """Those of a step's tasks that come after one of `tasks`, or after all of a step that has lost rows."""
    if any(tasks.get(parent) or parent in shrunk for parent in step.after if parent != step.after_each):
        return set(numbers)
    return set(tasks.get(step.after_each, ())).intersection(numbers)


def with_dependents(revision: Revision, chosen: Numbers) -> Reach:
    """No result is left standing on an earlier try, or on a row that is gone."""
    family, tables, gone = revision.family, revision.tables, revision.gone
    reach, may_fail = Reach({}, []), _may_fail(family)
    for step in family.record.steps:
        outdated = fed_anew(step, tables[step.name].indices, reach.tasks, revision.shrunk) - gone[step.name]
        wanted = outdated.union(chosen.get(step.name, ()))
        settled = {parent: gone[parent].union(reach.tasks.get(parent, ())) for parent in step.after}
        obstacles = dict(_obstacles(family, step, wanted, settled, may_fail))
        for number in sorted(wanted):
            _check_can_give_way(family, step.name, number, obstacles.get(number))
        _admit(family, reach, step.name, wanted, obstacles)
    return reach


def without_blocked(family: Family, chosen: Numbers) -> Reach:
    """For a run of its own, which adds no task to those that were chosen."""
    reach, may_fail = Reach({}, []), _may_fail(family)
    for step in family.record.steps:
        wanted = set(chosen.get(step.name, ()))
        settled = {parent: family.gone[parent].union(reach.tasks.get(parent, ())) for parent in step.after}
        _admit(family, reach, step.name, wanted, dict(_obstacles(family, step, wanted, settled, may_fail)))
    return reach


def _may_fail(family: Family) -> set[str]:
    plain = family.record.spec
    policies = {step.get("name"): step.get("on_failure") or plain.get("on_failure") for step in plain.get("steps", ())}
    return {step for step, policy in policies.items() if policy == "continue"}


def _admit(family: Family, reach: Reach, step: str, wanted: set[int], obstacles: Mapping[int, Task]) -> None:
    if obstacles:
        number = min(obstacles)
        more = f" and {len(obstacles) - 1:,} more are" if len(obstacles) > 1 else " is"
        reach.left_out.append(
            f"{family.names.short(step, number)}{more} left out: {_state_of(family, obstacles[number])}"
        )
    if runnable := wanted - obstacles.keys():
        reach.tasks[step] = runnable


def _obstacles(
    family: Family, step: StepRecord, wanted: set[int], settled: Numbers, may_fail: Collection[str]
) -> Iterator[tuple[int, Task]]:
    """Each wanted task that has one, with an earlier task that has not succeeded, and is neither rerun nor gone."""

    def is_in_the_way(task: Task) -> bool:
        job = task.job
        is_excused = (
            task.step in may_fail and not may_be_running(job) and job.cause not in ("dependency-failed", "build-failed")
        )
        return task.number not in settled.get(task.step, ()) and job.state != "completed" and not is_excused

    wholly = (task for parent in step.after if parent != step.after_each for task in family.run.tasks(parent))
    common = next(filter(is_in_the_way, wholly), None) if wanted else None
    for number in wanted:
        own = family.run.task_numbered(step.after_each, number)
        if obstacle := common or (own and is_in_the_way(own) and own):
            yield number, obstacle


def _check_can_give_way(family: Family, step: str, number: int, obstacle: Task | None) -> None:
    task, run = family.run.task_numbered(step, number), family.run
    if task and may_be_running(task.job):
        raise InputError(
            f"{run.id} is still under way, and {family.names.short(step, number)} would have to run again; "
            "wait, or cancel it first"
        )
    if obstacle and (not task or task.job.state == "completed"):
        advice = (
            "wait for it" if may_be_running(obstacle.job) else f"mend that first: jobtui rerun {run.id} --unfinished"
        )
        raise InputError(f"step {step} cannot take these tasks yet: {_state_of(family, obstacle)}; {advice}")


def _state_of(family: Family, obstacle: Task) -> str:
    state = "has failed" if obstacle.job.state == "failed" else f"is {obstacle.job.state}"
    return f"it comes after {family.names.short(obstacle.step, obstacle.number)}, which {state}"
