"""The small jobs that steer a run. They must obey the site like any other, so there are several ways to ask for one."""

from __future__ import annotations

import shlex

from msgspec.structs import replace

from jobtui.model.plan import Plan, Step
from jobtui.model.spec import Spec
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
    return _scripts(plan, "helper", _ways(plan, plan.helper, "next")) if needs_helpers(plan) else {}


def build_scripts(plan: Plan) -> dict[str, str]:
    """A short job's time would not do for its build, so that comes last."""
    ways = _ways(plan, plan.builder, "build")
    own_time = _only(render.directives(plan, _as_step(plan.builder)), ("time",))
    return _scripts(plan, "build", [*(way | own_time for way in ways[:-1]), *ways])


def _scripts(plan: Plan, stem: str, ways: list[dict[str, str]]) -> dict[str, str]:
    folder = shlex.quote(plan.folder) if plan.folder else '"$jobtui_from"'
    scripts = [
        paragraphs(
            [f"#!{plan.profile.shell or DEFAULT_SHELL}", *(render.directive_line(*option) for option in way.items())],
            [f". {folder}/submit.sh"],
        )
        for way in ways
    ]
    return {f"{stem}-{number}.sbatch": script for number, script in enumerate(dict.fromkeys(scripts), 1)}


def _as_step(spec: Spec) -> Step:
    return Step("", replace(spec, workdir=""), Tasks((), [0], [()]))


def _ways(plan: Plan, helper: Spec, shown_as: str) -> list[dict[str, str]]:
    step = min(plan.steps, key=lambda step: step.spec.resources.gpus.wanted)
    theirs = render.directives(plan, step)
    alone = replace(plan, spec=replace(plan.spec, steps=()), name=f"{plan.name}.{shown_as}")
    small = render.directives(alone, _as_step(helper))
    if not _only(theirs, _MEMORY):  # then the site may take no memory request
        small = _without(small, _MEMORY)
    small |= _only(theirs, _OWNERSHIP)
    placement = _only(theirs, _PLACEMENT)
    if not step.job_time or step.job_time > (helper.resources.time or 0):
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
