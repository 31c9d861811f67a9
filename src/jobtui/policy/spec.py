"""What is wrong with a spec on any cluster."""

from __future__ import annotations

import re
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from jobtui.model.errors import Problem, did_you_mean
from jobtui.model.spec import Spec
from jobtui.model.sweep import EXTERNAL, MAX_TASKS, PLACEHOLDER, axis_fault, names_of, task_count


def workflow_problems(spec: Spec) -> Iterator[Problem]:
    names = [step.name for step in spec.steps]
    if spec.after:
        yield Problem("after", "only a step can come after another")
    if spec.steps and spec.sweep:
        yield Problem("sweep", "steps do not inherit a sweep; give it to the step that needs it", "warning")
    for number, step in enumerate(spec.steps):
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
    try:
        step_order(spec)
    except CycleError as error:
        cycle = error.args[1]
        yield Problem(f"steps.{names.index(cycle[0])}.after", f"a cycle: {' → '.join(cycle)}")


def step_order(spec: Spec) -> list[str]:
    return list(TopologicalSorter({step.name: step.after for step in spec.steps}).static_order())


def step_problems(spec: Spec, now: float, needs_command: bool = True) -> Iterator[Problem]:
    if needs_command and not spec.command.strip():
        yield Problem("command", "a command is required")
    for name, value in spec.env.items():
        if re.search(rf"\$\{{?{re.escape(name)}\b", value):
            yield Problem(f"env.{name}", f"is taken literally; to extend ${name}, export it in setup", "warning")
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            yield Problem(f"env.{name}", f"{name!r} cannot name a variable; use letters, digits and _")
    if spec.notify.email and not re.fullmatch(r"\w[\w.+%=-]*(@[\w.-]+)?(,\w[\w.+%=-]*(@[\w.-]+)?)*", spec.notify.email):
        yield Problem("notify.email", f"{spec.notify.email!r} is not a mail address")
    gpus, retry, schedule = spec.resources.gpus, spec.retry, spec.schedule
    if gpus.count == 0 and gpus.models:
        yield Problem("resources.gpus.count", "0 GPUs, so the models are not used", "warning")
    if retry.memory_multiplier and not spec.resources.memory:
        yield Problem("resources.memory", "retry.memory_multiplier needs a memory request to multiply")
    elif retry.memory_multiplier and not spec.memory_ladder():
        yield Problem("retry.memory_max", "is no more than resources.memory, so a retry gains nothing", "warning")
    elif (retry.memory_max or retry.memory_pattern) and not retry.memory_multiplier:
        yield Problem("retry.memory_multiplier", "is needed for a retry with more memory", "warning")
    if (bare := re.sub(r"\\.|\[[^]]*]", "", retry.memory_pattern)).count("(") > bare.count(")") or "[" in bare:
        yield Problem("retry.memory_pattern", "a bracket is never closed; write \\( or \\[ for the character itself")
    if schedule.not_after and schedule.not_after.epoch() <= max(
        now, schedule.not_before.epoch() if schedule.not_before else 0
    ):
        yield Problem("schedule.not_after", "is in the past, or before not_before, so nothing could start")
    if (spec.container.mounts or spec.container.options) and not spec.container.image:
        yield Problem("container.image", "mounts and options need an image")
    if (spec.files.include or spec.files.exclude) and not spec.files.upload:
        yield Problem("files.upload", "include and exclude need something to upload", "warning")
    if any(not output.path for output in spec.files.outputs):
        yield Problem("files.outputs", "an output needs a path")
    for source in spec.files.inputs if spec.sweep and not PLACEHOLDER.search(spec.workdir) else ():
        if PLACEHOLDER.search(source) and not PLACEHOLDER.search(name := source.rstrip("/").rpartition("/")[2]):
            message = f"every task's input is named {name}, so they clash where tasks share a working folder"
            yield Problem("files.inputs", message, "warning")
    yield from _sweep_problems(spec)


def _sweep_problems(spec: Spec) -> Iterator[Problem]:
    faults = [Problem(f"sweep.{key}", fault) for key, axis in spec.sweep.items() if (fault := axis_fault(key, axis))]
    names = [name for key in spec.sweep for name in names_of(key)]
    faults += [Problem("sweep", f"two axes set {name}") for name in set(names) if names.count(name) > 1]
    yield from faults
    if faults:
        return
    count = task_count({key: axis for key, axis in spec.sweep.items() if axis.kind not in EXTERNAL})
    if count > MAX_TASKS:
        shown = f"{count:,}" if count < 10**15 else "far too many"
        yield Problem("sweep", f"{shown} tasks; the limit is {MAX_TASKS:,}")
    for name in set(PLACEHOLDER.findall(spec.command)) - {"index", *names} if names else ():
        if (hint := did_you_mean(name, names)).endswith("?") and not name.endswith(("_name", "_stem")):
            yield Problem("command", f"{{{name}}} is not a parameter and stays as it is{hint}", "warning")
