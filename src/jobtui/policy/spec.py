"""What is wrong with a spec on any cluster."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from graphlib import CycleError, TopologicalSorter

from jobtui.model.errors import Problem, did_you_mean
from jobtui.model.spec import Spec
from jobtui.model.sweep import (
    MAX_TASKS,
    PLACEHOLDER,
    Axis,
    axis_fault,
    countable_axes,
    is_name,
    names_of,
    task_count,
    written_length,
)
from jobtui.policy.secret_variables import secret_problems

MAX_PARAMETER_TEXT = 128 * 2**20  # of all a run's tasks together; it is held in memory, and sent to the cluster
_MOST_LISTED = 20  # a pasted program may hold any number of braces

_MAIL_ADDRESS = re.compile(r"\w[\w.+%=-]*(@[\w.-]+)?")
_NUMBER = r"-?(\d+(\.\d+)?|\.\d+)(e[-+]?\d+)?"
_LIKE_A_RANGE = re.compile(rf"{_NUMBER}( *\.\. *{_NUMBER}){{1,2}}", re.IGNORECASE)


def workflow_problems(spec: Spec, numbered: Collection[str] = ()) -> Iterator[Problem]:
    """`numbered` names the steps whose tasks come from an earlier run, and so are spelled out as their own sweeps."""
    names = [step.name for step in spec.steps]
    if spec.parents:
        yield Problem("after" if spec.after else "after_each", "only a step can come after another")
    if spec.steps and spec.sweep:
        yield Problem("sweep", "steps do not inherit a sweep; give it to the step that needs it", "warning")
    for number, step in enumerate(spec.steps):
        yield from _membership_problems(step, number, names)
        if step.after_each:
            yield from _following_problems(spec, number, is_numbered=step.name in numbered)
    try:
        step_order(spec)
    except CycleError as error:
        cycle = error.args[1]
        number = names.index(cycle[0])
        field = "after_each" if spec.steps[number].after_each == cycle[-2] else "after"
        yield Problem(f"steps.{number}.{field}", f"a cycle: {' → '.join(cycle)}")
    if len(spec.steps) > 1:
        yield from size_problems(spec.steps, field="steps")


def _membership_problems(step: Spec, number: int, names: list[str]) -> Iterator[Problem]:
    """What keeps a spec from being a step of this workflow."""
    field = f"steps.{number}"
    if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,63}", step.name, re.ASCII):
        yield Problem(f"{field}.name", "a step needs a name of letters, digits, - and _")
    elif step.name.lower() in map(str.lower, names[:number]):
        yield Problem(f"{field}.name", f"two steps are named {step.name}")
    if step.steps:
        yield Problem(f"{field}.steps", "a step cannot have steps of its own")
    if step.schedule.every:
        yield Problem(f"{field}.schedule.every", "only the whole run can repeat")
    for parent in set(step.after) - set(names):
        yield Problem(f"{field}.after", f"no step is named {parent}{did_you_mean(parent, names)}")


def _following_problems(spec: Spec, number: int, is_numbered: bool) -> Iterator[Problem]:
    step, field = spec.steps[number], f"steps.{number}"
    name = step.after_each
    parent = next((each for each in spec.steps if each.name == name), None)
    if not parent:
        hint = did_you_mean(name, [each.name for each in spec.steps])
        yield Problem(f"{field}.after_each", f"no step is named {name}{hint}")
    elif not (parent.sweep or parent.after_each):
        fix = {f"{field}.after_each": "", f"{field}.after": ", ".join(step.parents)}
        yield Problem(f"{field}.after_each", f"{name} has no sweep; use `after`", fix=fix)
    elif step.sweep and not is_numbered:
        message = f"it has one task for each of {name}'s, so it cannot have a sweep of its own"
        yield Problem(f"{field}.sweep", message, fix={f"{field}.sweep": ""})


def step_order(spec: Spec) -> list[str]:
    return list(TopologicalSorter({step.name: step.parents for step in spec.steps}).static_order())


def step_problems(spec: Spec, now: float, needs_command: bool = True) -> Iterator[Problem]:
    if needs_command and not spec.command.strip():
        yield Problem("command", "a command is required", code="no-command")
    yield from _env_problems(spec)
    yield from _mail_problems(spec)
    yield from _gpu_problems(spec)
    yield from _retry_problems(spec)
    yield from _schedule_problems(spec, now)
    yield from _container_problems(spec)
    yield from _file_problems(spec)
    yield from _sweep_problems(spec)


def _env_problems(spec: Spec) -> Iterator[Problem]:
    yield from secret_problems(spec)
    for name, value in spec.env.items():
        names_itself = re.search(rf"\$\{{?{re.escape(name)}\b", value)
        if names_itself:
            yield Problem(f"env.{name}", f"is taken literally; to extend ${name}, export it in `setup`", "warning")
        if not is_name(name):
            yield Problem(f"env.{name}", f"{name!r} cannot name a variable; use letters, digits and _")


def _mail_problems(spec: Spec) -> Iterator[Problem]:
    addresses = spec.notify.email
    if addresses and not all(map(_MAIL_ADDRESS.fullmatch, addresses.split(","))):
        yield Problem("notify.email", f"{addresses!r} is not a mail address")


def _gpu_problems(spec: Spec) -> Iterator[Problem]:
    gpus = spec.resources.gpus
    if gpus.count == 0 and gpus.models:
        yield Problem("resources.gpus.count", "0 GPUs, so the models are not used", "warning")


def _retry_problems(spec: Spec) -> Iterator[Problem]:
    retry = spec.retry
    if retry.memory_multiplier and not spec.resources.memory:
        yield Problem("resources.memory", "retry.memory_multiplier needs a memory request to multiply")
    elif retry.memory_multiplier and not spec.memory_ladder():
        yield Problem("retry.memory_max", "is no more than resources.memory, so a retry gains nothing", "warning")
    elif (retry.memory_max or retry.memory_pattern) and not retry.memory_multiplier:
        yield Problem("retry.memory_multiplier", "is needed for a retry with more memory", "warning")
    if _has_open_bracket(retry.memory_pattern):
        yield Problem("retry.memory_pattern", "a bracket is never closed; write \\( or \\[ for the character itself")


def _has_open_bracket(pattern: str) -> bool:
    without_escapes_and_sets = re.sub(r"\\.|\[[^]]*]", "", pattern)
    opened, closed = without_escapes_and_sets.count("("), without_escapes_and_sets.count(")")
    return opened > closed or "[" in without_escapes_and_sets


def _schedule_problems(spec: Spec, now: float) -> Iterator[Problem]:
    not_before, not_after = spec.schedule.not_before, spec.schedule.not_after
    earliest_start = max(now, not_before.epoch()) if not_before else now
    if not_after and not_after.epoch() <= earliest_start:
        yield Problem("schedule.not_after", "is in the past, or before schedule.not_before, so nothing could start")


def _container_problems(spec: Spec) -> Iterator[Problem]:
    container = spec.container
    if (container.mounts or container.options) and not container.image:
        yield Problem("container.image", "container.mounts and container.options need an image")


def _file_problems(spec: Spec) -> Iterator[Problem]:
    files = spec.files
    if (files.include or files.exclude) and not files.upload:
        yield Problem("files.upload", "files.include and files.exclude need something to upload", "warning")
    if any(not output.path for output in files.outputs):
        yield Problem("files.outputs", "an output needs a path")


def _sweep_problems(spec: Spec) -> Iterator[Problem]:
    names = [name for key in spec.sweep for name in names_of(key)]
    faults = [Problem(f"sweep.{key}", fault) for key, axis in spec.sweep.items() if (fault := axis_fault(key, axis))]
    faults += [Problem("sweep", f"two axes set {name}") for name, axes in Counter(names).items() if axes > 1]
    if faults:
        yield from faults
        return
    count = task_count(countable_axes(spec.sweep))
    if count > MAX_TASKS:
        shown = f"{count:,}" if count < 10**15 else "far too many"
        yield Problem("sweep", f"{shown} tasks; the limit is {MAX_TASKS:,}")
    yield from size_problems([spec], field="sweep")
    for key, axis in spec.sweep.items():
        yield from _mistyped_range(key, axis)
    yield from _unfilled_placeholders(spec.command, names)


def size_problems(steps: Iterable[Spec], *, field: str) -> Iterator[Problem]:
    """Reckoned without expanding a sweep. One with too many tasks has a problem of its own."""
    sweeps = [countable_axes(step.sweep) for step in steps]
    length = sum(written_length(sweep) for sweep in sweeps if task_count(sweep) <= MAX_TASKS)
    if length > MAX_PARAMETER_TEXT:
        amount, limit = math.ceil(length / 2**20), MAX_PARAMETER_TEXT // 2**20
        yield Problem(
            field,
            f"the tasks' parameters add up to {amount:,} MiB; the limit is {limit} MiB. "
            "Put a long value in a file, or in `env` if every task has it",
        )


def _mistyped_range(key: str, axis: Axis) -> Iterator[Problem]:
    if axis.range and axis.range.count("..") == 1 and not axis.range.reaches_last():
        message = f"{axis.range} goes in steps of 1, and so misses its end; give a step, as in 0.1..0.5..0.1"
        yield Problem(f"sweep.{key}", message, "warning")
    if len(axis.values) == 1 and _LIKE_A_RANGE.fullmatch(axis.values[0]):
        message = f"{axis.values[0]} is taken as one value; list the values, or write a range as 0.1..0.5..0.1"
        yield Problem(f"sweep.{key}", message, "warning")


def _unfilled_placeholders(command: str, names: list[str]) -> Iterator[Problem]:
    """Only a warning, since a program such as awk has braces of its own."""
    unfilled = [name for name in dict.fromkeys(PLACEHOLDER.findall(command)) if name not in ("index", *names)]
    if not unfilled:
        return
    listed = ", ".join(f"{{{name}}}" for name in unfilled[:_MOST_LISTED])
    hints = (did_you_mean(name, names) for name in unfilled[:_MOST_LISTED] if names)
    hint = next((each for each in hints if each.endswith("?")), "")
    yield Problem("command", f"Sweep gives no values for {listed}, so it runs as written{hint}", "warning")
