"""Packing a new run's code, and what a rerun has taken over, for the steps that run in a sandbox."""

from __future__ import annotations

import posixpath
import shlex
from collections.abc import Iterator

from jobtui.model.plan import Plan, Step
from jobtui.model.run_folder import CODE, TASKS
from jobtui.schedulers.htcondor.program import Program, parcels_of, step_is_in_sandbox
from jobtui.schedulers.runtime import shell_file


def packing_script(plan: Plan, is_rerun: bool) -> str:
    """It works in the run's new folder, with the functions of the runtime's files.sh."""
    in_sandbox = [step for step in plan.steps if step_is_in_sandbox(plan, step)]
    if not in_sandbox:
        return ""
    copies = sorted({posixpath.basename(step.project) for step in in_sandbox if step.project})
    earlier = dict.fromkeys(name for step in plan.steps for name in plan.steps_before(step))
    calls = [["jobtui_archive", f"./jobtui-code.{copy}.tar", f"{CODE}/{copy}"] for copy in copies]
    lines = [shlex.join(call) for call in calls]
    for step in plan.steps if is_rerun else ():
        lines.append(f"set_aside {step.name} {' '.join(map(str, step.tasks.indices))}")
    in_rows = {*plan.follows, *plan.follows.values()}
    lines += [f"{'pack_rows' if name in in_rows else 'pack_step'} {name} {parcels_of(name)}" for name in earlier]
    lines.append("take_back")
    lines += [shlex.join(call) for step in in_sandbox if is_rerun for call in _own_folders(plan, step)]
    return "\n".join([shell_file("htcondor/parcels.sh"), *(f"{line} || exit" for line in lines)])


def _own_folders(plan: Plan, step: Step) -> Iterator[list[str]]:
    program, indices = Program(plan, step), step.tasks.indices
    folders = [f"{TASKS}/{step.name}/{index}" for index in indices]
    if step.crew:
        yield from (["carry", program.carried_name(str(n)), *folders[n :: step.jobs]] for n in range(step.jobs))
    else:
        yield from (["carry", program.carried_name(str(n)), folder] for n, folder in zip(indices, folders, strict=True))
