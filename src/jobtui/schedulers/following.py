"""Who waits for whom where steps have `after_each`, among the steps and tasks that a plan submits.

A follower's task is ordered after its parent's by the scheduler. Whether it may then run is told by a mark that each
completed task leaves; runtime/following.sh names it.
"""

from __future__ import annotations

from typing import NamedTuple

from jobtui.model.plan import Plan, Step


class Link(NamedTuple):
    """What one task of a follower waits for."""

    number: int
    parent_position: int | None  # None where the parent's task completed in an earlier run
    required: str  # the step whose task of this number must have completed, if any


def parent_of(plan: Plan, step: Step) -> Step | None:
    name = step.spec.after_each
    return next(each for each in plan.steps if each.name == name) if name else None


def followers_of(plan: Plan, step: Step) -> list[Step]:
    return [each for each in plan.steps if each.spec.after_each == step.name]


def lineage(plan: Plan, step: Step) -> list[Step]:
    """The step, the one that it follows, the one which that follows, and so on."""
    steps = [step]
    while parent := parent_of(plan, steps[-1]):
        steps.append(parent)
    return steps


def awaited_whole(plan: Plan, step: Step) -> list[Step]:
    """The steps that all of this one's tasks wait for.

    A follower inherits them from its parent. To come after a follower is to come after its whole lineage, since a task
    that was only kept from running is no failure in the scheduler's eyes.
    """
    names = {name for each in lineage(plan, step) for name in each.spec.after if name != each.spec.after_each}
    names |= {earlier.name for each in plan.steps if each.name in names for earlier in lineage(plan, each)}
    return [each for each in plan.steps if each.name in names]


def links(plan: Plan, step: Step) -> list[Link]:
    """For each of a step's tasks, in order. A parent that may fail must still have had its turn."""
    ancestors = lineage(plan, step)[1:]
    positions = [{number: position for position, number in enumerate(each.tasks.indices)} for each in ancestors]

    def required(number: int) -> str:
        for ancestor, position_of in zip(ancestors, positions, strict=True):
            if number not in position_of:
                break
            if ancestor.spec.on_failure != "continue":
                return ancestor.name
        return ""

    in_parent = positions[0] if positions else {}
    return [Link(number, in_parent.get(number), required(number)) for number in step.tasks.indices]
