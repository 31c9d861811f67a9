"""A few of a plan's tasks as they will run, with their values in the command."""

from __future__ import annotations

import re
import shlex
from typing import NamedTuple

from jobtui.model.plan import Plan, Step
from jobtui.schedulers.placeholders import in_shell_text, variables_for

SHOWN = 3


class Example(NamedTuple):
    step: str
    number: int
    command: str


def examples_of(plan: Plan) -> list[Example]:
    """The first task, one in the middle and the last, each of another sweep where a workflow has several."""
    sweeps = [step for step in plan.steps if step.tasks.names]
    chosen = {}
    for nth in range(SHOWN if sweeps else 0):
        step = sweeps[nth * (len(sweeps) - 1) // (SHOWN - 1)]
        position = nth * (step.count - 1) // (SHOWN - 1)
        chosen[step.name, position] = Example(step.name, step.tasks.indices[position], _filled(step, position))
    return list(chosen.values())


def _filled(step: Step, position: int) -> str:
    """The lines that differ from task to task. Where none does, the values come by the environment."""
    params, variables = step.tasks.params(position), variables_for(step.tasks.names)
    values = {variables[name]: value for name, value in (params | {"index": str(step.tasks.indices[position])}).items()}
    marks = {name: f"\1{variable}\1" for name, variable in variables.items()}

    def value(found: re.Match[str]) -> str:
        return shlex.quote(values[found[1]]) if found[1] else values[found[2]]

    lines = [line.strip() for line in in_shell_text(step.spec.command, marks).splitlines() if "\1" in line]
    if not lines:
        return " ".join(f"{variables[name]}={shlex.quote(text)}" for name, text in params.items())
    return re.sub(r'"\$\{\x01(\w+)\x01\}"|\$\{\x01(\w+)\x01\}', value, "; ".join(lines))
