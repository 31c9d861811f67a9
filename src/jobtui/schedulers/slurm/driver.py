"""submit.sh for Slurm: a run's sbatch calls, in terms of the functions in this folder's submit.sh."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from jobtui.model.plan import Plan, Step
from jobtui.model.run import ONLY_STEP, packed_group
from jobtui.schedulers import following, runtime
from jobtui.schedulers.building import build_files
from jobtui.schedulers.commands import Commands
from jobtui.schedulers.runtime.notice import has_notice, helper_settings
from jobtui.schedulers.shell import paragraphs
from jobtui.schedulers.slurm import render
from jobtui.schedulers.slurm.helpers import build_scripts, helper_scripts

NEVER = 2**32
_TOOLS = ("sbatch", "scancel", "sacct", "squeue", "scontrol")
_SHELL_FILES = tuple(
    f"slurm/{name}.sh" for name in ("submit", "build", "accounts", "gate", "crew", "followers", "environment")
)
_VARIABLES = {"time": "TIMELIMIT", "mem": "MEM_PER_NODE", "array": "ARRAY_INX"}


def _files(plan: Plan, commands: Commands, settings: list[str], submits: list[str]) -> dict[str, str]:
    folder = (
        shlex.quote(plan.folder)
        if plan.folder
        else '${jobtui_from:-$(cd "$(dirname "$0")" && pwd)}; export jobtui_from="$run"'
    )
    opening = [
        f"run={folder}",
        f'. "$run/{runtime.SUBMIT_FILE}" || exit',
        f"run_id={plan.id or 'run'}",
        commands.site_setup.rstrip(),
        commands.dispatcher("tool", _TOOLS),
    ]
    return {
        "submit.sh": paragraphs(["#!/bin/sh", *opening, *settings], ['obey "$@"', *submits]),
        runtime.SUBMIT_FILE: runtime.submit_runtime(*_SHELL_FILES),
    }


def render_native(plan: Plan, commands: Commands, path: str) -> dict[str, str]:
    return _files(plan, commands, [], [f"queue {ONLY_STEP} 0 {shlex.quote(path)}"])


def is_one_call(plan: Plan) -> bool:
    has_helpers = plan.steps and (helper_scripts(plan) or build_files(plan))
    return not plan.steps or (sum(len(plan.batches(step)) for step in plan.steps) == 1 and not has_helpers)


def render_driver(plan: Plan, commands: Commands) -> dict[str, str]:
    helpers = helper_scripts(plan)
    has_followers = any(step.spec.after_each for step in plan.steps)
    submits = ['rm -rf "$run/completed"'] if has_followers else []  # an earlier occurrence's marks
    building = build_files(plan)
    builders = build_scripts(plan) if building else {}
    submits += [f"queue_build {shlex.quote(' '.join(builders))}"] if building else []
    variables = {step.name: f"step{number}" for number, step in enumerate(plan.steps)}
    waits: dict[str, list[str]] = {}  # what it takes to come after each step
    for step in plan.steps:
        variable = variables[step.name]
        needs = list(dict.fromkeys(wait for each in following.awaited_whole(plan, step) for wait in waits[each.name]))
        turn = [f"afterany${variables[step.spec.after_each]}"] if step.spec.after_each else []
        submits += _submit_step(plan, step, list(dict.fromkeys([*needs, *turn])), variable, bool(building))
        if step.spec.on_failure == "continue":  # it must still have had its turn
            waits[step.name] = [f"afterany${variable}", *needs]
        else:
            waits[step.name] = [f"afterok${variable}"]
    if has_followers:
        submits.append("release_ready")
    schedule = plan.spec.schedule
    if schedule.every:
        first = schedule.not_before.epoch() if schedule.not_before else plan.created
        last = schedule.not_after.epoch() if schedule.not_after else NEVER
        submits.append(f"queue_next {first} {schedule.every:d} {last}")
    if has_notice(plan):
        submits.append("queue_notice")
    if building:
        submits.append("start_fetching")
    memory_option = plan.profile.directives.get("mem")
    replaced = " ".join(step.name for step in plan.steps if render.replaces_workers(step))
    settings = [
        _unset_rivals(plan),
        f"helper_files={shlex.quote(' '.join(helpers))}" if helpers else "",
        f"memory_option={shlex.quote(memory_option)}" if helpers and memory_option else "",
        f"replaced_steps={shlex.quote(replaced)}" if replaced else "",
        "has_followers=1" if has_followers else "",
        *helper_settings(plan),
    ]
    table = {"followers": "".join(_followers(plan))} if has_followers else {}
    return _files(plan, commands, settings, submits) | helpers | building | builders | table


def _followers(plan: Plan) -> Iterator[str]:
    """The lines that followers.sh describes. Workers wait for the whole step, so packed tasks have none."""
    for step in plan.steps:
        if step.crew or not step.spec.after_each:
            continue
        links = following.links(plan, step)
        for batch in plan.batches(step):
            for index, link in enumerate(links[batch.start : batch.stop]):
                wait = f"{step.spec.after_each} {link.required or '-'} {int(link.parent_position is not None)}"
                yield f"{step.name} {batch.start} {index} {link.number} {wait}\n"


def _unset_rivals(plan: Plan) -> str:
    options = {name for step in plan.steps for name in render.directives(plan, step)}
    variables = {f"SBATCH_{_VARIABLES.get(name, name).upper().replace('-', '_')}" for name in options}
    if "clusters" in options:
        variables.add("SLURM_CLUSTERS")
    return f"unset {' '.join(sorted(variables))} # each would beat a directive"


def _submit_step(plan: Plan, step: Step, needs: list[str], variable: str, may_build: bool) -> list[str]:
    """Leaves in `variable` the ids that stand for the step, each after a colon."""
    file, has_gate = f"{plan.stem(step)}.sbatch", render.has_gate(plan, step)
    lines = [f"{variable}= tried=" if has_gate else f"{variable}="]
    for batch in plan.batches(step):
        # Split arrays share a throttle by taking turns.
        waits = [*needs, "afterany:$id"] if batch.start and render.throttle_of(step) else needs
        arguments = _dependency(",".join(waits), may_build)
        arguments += ["--hold"] if plan.is_held else []
        if batch.start:
            arguments += [f"--array={render.array_of(step, batch)}", f'"$run/{file}"', str(batch.start)]
        else:
            arguments.append(f'"$run/{file}"')
        lines.append(f"queue {step.name} {batch.start} {' '.join(arguments)}; {variable}=${variable}:$id")
        if has_gate and not step.crew:
            lines.append(f'tried="$tried $id:{batch.start}:0-{len(batch) - 1}"')
    if has_gate and step.crew:
        lines.append(f"tried={packed_group(plan.id, step.name)}:0:0-{step.count - 1}")
    if has_gate:
        lines.append(f'queue_gate "${variable}" {_gate_arguments(plan, step, file)} $tried; {variable}=:$id')
    if has_gate and not render.must_be_judged(plan, step):
        lines.append(f'spare_gate {packed_group(plan.id, step.name)} "$id" || :')
    return lines


def _dependency(waits: str, may_build: bool) -> list[str]:
    """Whether there is a build is known only at the submit, which then sets `build` to its job."""
    if waits:
        for_build = "${build:+,afterok:$build}" if may_build else ""
        return [f'--dependency="{waits}{for_build}" --kill-on-invalid-dep=yes']
    return ["${build:+--dependency=afterok:$build --kill-on-invalid-dep=yes}"] if may_build else []


def _gate_arguments(plan: Plan, step: Step, file: str) -> str:
    spec = step.spec
    ladder = " ".join(render.memory_amount(plan.profile, spec.resources, size) for size in spec.memory_ladder())
    stops, has_failed = int(spec.on_failure == "stop"), 0
    workers = step.crew.workers if step.crew else 0
    return shlex.join(map(str, [step.name, file, stops, has_failed, ladder, render.throttle_of(step), workers]))
