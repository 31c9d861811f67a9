"""A whole run for HTCondor: its submit files, the DAG that orders them, and submit.sh."""

from __future__ import annotations

import posixpath
import shlex

from jobtui.model.plan import Plan, Step
from jobtui.model.run import HELPER, NOTICE, ONLY_STEP
from jobtui.schedulers import runtime
from jobtui.schedulers.commands import Commands
from jobtui.schedulers.htcondor.building import building_files
from jobtui.schedulers.htcondor.client import literal
from jobtui.schedulers.htcondor.dag import dag_files
from jobtui.schedulers.htcondor.program import is_parallel
from jobtui.schedulers.htcondor.render import SubmitFile
from jobtui.schedulers.htcondor.site import HELPER_ENVIRONMENT, helper_attributes
from jobtui.schedulers.runtime.notice import has_notice, helper_settings
from jobtui.schedulers.shell import paragraphs

NEVER = 2**32
_TOOLS = ("condor_submit", "condor_submit_dag", "condor_rm", "condor_q", "condor_history", "condor_wait")


def _files(plan: Plan, commands: Commands, submits: list[str]) -> dict[str, str]:
    schedd = "".join(plan.profile.htcondor.schedds[:1])
    uses_bindings = len(commands.stand_ins.get("condor_submit", ())) > 1
    folder = shlex.quote(plan.folder) if plan.folder else '$(cd "$(dirname "$0")" && pwd)'
    opening = [
        f"run={folder}",
        f'. "$run/{runtime.SUBMIT_FILE}" || exit',
        f"run_id={plan.id or 'run'} created={plan.created}" if plan.id or plan.notify.tells_of_end else "run_id=run",
        f"schedd={shlex.quote(schedd)}" if schedd else "",
        "hold='hold = true'" if plan.is_held else "",
        "may_move=1" if plan.id and not uses_bindings else "",
        commands.site_setup.rstrip(),
        commands.dispatcher("tool", _TOOLS),
        *helper_settings(plan),
    ]
    return {
        "submit.sh": paragraphs(["#!/bin/sh", *opening], ['obey "$@"', *submits]),
        runtime.SUBMIT_FILE: runtime.submit_runtime("htcondor/submit.sh", "htcondor/build.sh", "htcondor/accounts.sh"),
    }


def _tag(plan: Plan, step: str) -> list[str]:
    return [f'+JobtuiTasks = "{plan.id}/{step}/0"'] if plan.id else []


def _queue(step: str, file: str, more: list[str], offset: int = 0, may_hold: bool = False) -> str:
    appended = [word for line in more for word in ("-append", line)]
    held = ' ${hold:+-append "$hold"}' if may_hold else ""
    return f"{shlex.join(['queue', step, str(offset), *appended])}{held} {shlex.quote(file)}"


def _submit_dag(plan: Plan, name: str, on_old_files: str = "-force") -> list[str]:
    options = [on_old_files, "-no_submit", "-dont_suppress_notification", "-batch-name", literal(plan.name)]
    return [
        f"quietly tool condor_submit_dag {shlex.join([*options, name])}",
        _queue(HELPER, f"{name}.condor.sub", [*helper_attributes(plan), *_tag(plan, HELPER)], may_hold=plan.is_held),
    ]


def render_native(plan: Plan, commands: Commands, path: str, kind: str) -> dict[str, str]:
    folder, name = posixpath.split(path)
    if kind == "dag":
        return _files(plan, commands, [f"cd {shlex.quote(folder)} || exit", *_submit_dag(plan, name, "-update_submit")])
    return _files(plan, commands, [_queue(ONLY_STEP, path, _tag(plan, ONLY_STEP))])


def needs_dag(plan: Plan) -> bool:
    """The processes of a parallel-universe cluster are one job, so a sweep of such jobs is a DAG too.

    So is a held sweep with a throttle, since one release would not reach the jobs that its cluster makes later.
    """
    first = plan.steps[0]
    is_held_in_turns = plan.is_held and first.spec.throttle and not first.crew
    return bool(plan.spec.steps) or bool((is_parallel(first.spec) or is_held_in_turns) and first.count > 1)


def is_one_call(plan: Plan) -> bool:
    return not plan.steps or (
        not (helper_files(plan) or building_files(plan)) and (needs_dag(plan) or len(_clusters(plan)) == 1)
    )


def _clusters(plan: Plan) -> list[range]:
    """A throttled cluster makes its jobs as it goes, so no size limit applies."""
    [step] = plan.steps
    return [range(step.jobs)] if step.spec.throttle else plan.batches(step)


def render_run(plan: Plan, commands: Commands) -> dict[str, str]:
    submit_files = [SubmitFile(plan, step) for step in plan.steps]
    files, submits = _as_dag(plan, submit_files) if needs_dag(plan) else _as_clusters(plan, submit_files[0])
    is_one_command = needs_dag(plan) or len(files) == 1
    for submit_file in submit_files:
        files |= submit_file.program.files()
    if building := building_files(plan):
        files |= building
        submits = ["if is_prepared; then", *(f"  {line}" for line in submits), "fi"]
    helpers = helper_files(plan)
    for name in helpers:
        step = NOTICE if name == "notice.sub" else HELPER
        submits.append(f'[ "$1" = again ] || {_queue(step, name, _tag(plan, step))}')
    if plan.folder or helpers or not is_one_command:
        files |= helpers | _files(plan, commands, ['cd "$run" || exit', *submits])
    return files


def _as_dag(plan: Plan, submit_files: list[SubmitFile]) -> tuple[dict[str, str], list[str]]:
    files = {f"{plan.stem(each.step)}.sub": each.text(None) for each in submit_files}
    checks = [_try_step(plan, each.step, each) for each in submit_files]
    return dag_files(plan, submit_files) | files, [*checks, *_submit_dag(plan, "job.dag")]


def _as_clusters(plan: Plan, submit_file: SubmitFile) -> tuple[dict[str, str], list[str]]:
    step, files, submits = submit_file.step, {}, []
    for batch in _clusters(plan):
        name = f"job-{batch.start}.sub" if batch.start else "job.sub"
        files[name] = submit_file.text(batch)
        submits.append(_queue(step.name, name, [], batch.start, plan.is_held))
    return files, submits


def helper_files(plan: Plan) -> dict[str, str]:
    """Jobs that run submit.sh on the access point, as DAGMan runs there."""
    files, schedule = {}, plan.spec.schedule
    if schedule.every:
        first = schedule.not_before.epoch() if schedule.not_before else plan.created
        last = schedule.not_after.epoch() if schedule.not_after else NEVER
        files["repeat.sub"] = _helper_file(plan, "repeat", f"{first} {schedule.every:d} {last}", shown_as="next")
    if has_notice(plan):
        files["notice.sub"] = _helper_file(plan, "notice", "", shown_as="notice")
    return files


def _helper_file(plan: Plan, duty: str, arguments: str, shown_as: str) -> str:
    lines = [
        "universe = scheduler",
        "executable = submit.sh",
        f"arguments = {duty} {arguments}".rstrip(),
        f"batch_name = {literal(plan.name)}.{shown_as}",
        HELPER_ENVIRONMENT,
        "error = logs/$(Cluster).$(Process).err" if plan.folder else f"error = {duty}.err",
        *helper_attributes(plan),
        f'+JobtuiHelper = "{duty}"',
    ]
    return "\n".join([*lines, "queue\n"])


def _try_step(plan: Plan, step: Step, submit_file: SubmitFile) -> str:
    """DAGMan would find a fault in a step's file only once the steps before it had run."""
    values = {"offset": "0"} | submit_file.macro_values(0)
    settings = [f"{name}={value}" for name, value in values.items()]
    # What a step reads may be made by the steps before it.
    later = ["-disable", "-append", "initialdir = ."] if step.spec.after else []
    dry_run = ["condor_submit", "-dry-run", "/dev/null", *later, *settings, f"{plan.stem(step)}.sub"]
    return f"quietly tool {shlex.join(dry_run)}"
