"""The small jobs that steer a run. They must obey the site like any other, so there are several ways to ask for one."""

from __future__ import annotations

import shlex

from msgspec.structs import replace

from jobtui.model.plan import Plan, Step
from jobtui.model.sweep import Tasks
from jobtui.schedulers.runtime.notice import has_notice
from jobtui.schedulers.script import DEFAULT_SHELL
from jobtui.schedulers.shell import paragraphs
from jobtui.schedulers.slurm import render

# Who pays and which cluster: these hold wherever the helper runs.
_OWNERSHIP = ("account", "clusters", "comment", "wckey")
_PLACEMENT = ("partition", "qos", "constraint", "reservation", "time")
_GPUS = ("gres", "gpus", "gpus-per-node", "gpus-per-task")
_SIZE = ("nodes", "ntasks", "ntasks-per-node", "cpus-per-task", "exclusive")
_MEMORY = ("mem", "mem-per-cpu", "mem-per-gpu")


def needs_helpers(plan: Plan) -> bool:
    has_gates = any(render.has_gate(plan, step) for step in plan.steps)
    return has_gates or bool(plan.spec.schedule.every) or has_notice(plan)


def helper_scripts(plan: Plan) -> dict[str, str]:
    """The most modest first. submit.sh takes the first that the site's dry run accepts."""
    if not needs_helpers(plan):
        return {}
    folder = shlex.quote(plan.folder) if plan.folder else '"$jobtui_from"'
    scripts = [
        paragraphs(
            [f"#!{plan.profile.shell or DEFAULT_SHELL}", *(render.directive_line(*option) for option in way.items())],
            [f". {folder}/submit.sh"],
        )
        for way in _ways(plan)
    ]
    return {f"helper-{number}.sbatch": script for number, script in enumerate(dict.fromkeys(scripts), 1)}


def _ways(plan: Plan) -> list[dict[str, str]]:
    step = min(plan.steps, key=lambda step: step.spec.resources.gpus.wanted)
    theirs = render.directives(plan, step)
    small_step = Step(step.name, replace(plan.helper, workdir=""), Tasks((), [0], [()]))
    small = render.directives(replace(plan, spec=replace(plan.spec, steps=()), name=f"{plan.name}.next"), small_step)
    if not _only(theirs, _MEMORY):  # then the site may take no memory request
        small = _without(small, _MEMORY)
    small |= _only(theirs, _OWNERSHIP)
    placement = _only(theirs, _PLACEMENT)
    if not step.job_time or step.job_time > (plan.helper.resources.time or 0):
        placement.pop("time", None)
    beside_step = _without(small, ("partition", "qos", "constraint")) | placement
    beside_step |= dict.fromkeys(_only(theirs, ("nodes", "ntasks")), "1")
    like_step = _without(beside_step, _MEMORY) | _only(theirs, (*_GPUS, *_SIZE, *_MEMORY, "time"))
    modest = [small, beside_step] if step.spec.resources.gpus.wanted else [beside_step, small]
    return [*modest, like_step]


def _only(options: dict[str, str], names: tuple[str, ...]) -> dict[str, str]:
    return {name: value for name, value in options.items() if name in names}


def _without(options: dict[str, str], names: tuple[str, ...]) -> dict[str, str]:
    return {name: value for name, value in options.items() if name not in names}
