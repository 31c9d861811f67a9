"""A whole run for HTCondor: its submit files, the DAG that orders them, and submit.sh."""

from __future__ import annotations

import posixpath
import re
import shlex

from jobtui.model.run import HELPER, ONLY_STEP, Plan, Step
from jobtui.schedulers.commands import Commands
from jobtui.schedulers.htcondor.client import literal
from jobtui.schedulers.htcondor.render import SubmitFile, needs_dag

_QUEUE = """\
# queue STEP OFFSET ARGUMENTS...: submits one file. If that fails, it takes back the ones before it.
queue() {
  batch="$1 $2"; shift 2
  ids=$(%(submit)s -terse "$@") || give_up "$ids"
  for id in $(echo "$ids" | sed -n 's/^\\([0-9][0-9]*\\)\\.[0-9]* - .*/\\1/p' | uniq); do
    all="$all $id"
    echo "$id $batch" >>"$run/ids" || unrecorded=1
  done
  [ -z "$unrecorded" ] || give_up "cannot write to $run"
}
give_up() { echo "$1" >&2; [ -z "$all" ] || %(remove)s $all >/dev/null; exit 1; }
all= unrecorded="""

# Runs on the access point, as DAGMan does, until it is removed or the series is over.
_REPEAT = """\
#!/bin/sh
run=$(dirname "$0")
while :; do
  now=$(date +%%s); next=$((%(first)s + (now > %(first)s ? (now - %(first)s) / %(every)s + 1 : 1) * %(every)s))
  [ "$next" -le %(last)s ] || exit 0
  sleep $((next - now))
  until others=$(%(others)s) && [ -z "$others" ]; do sleep %(pause)s; done
  [ "$(date +%%s)" -le %(last)s ] && [ ! -e "$run/cancelled" ] || exit 0
  sh "$run/submit.sh" again
done
"""


def schedd_option(schedd: str) -> list[str]:
    return ["-name", schedd] if schedd else []


def _first_schedd(plan: Plan) -> list[str]:
    return schedd_option("".join(plan.profile.htcondor.schedds[:1]))


def _opening(plan: Plan, commands: Commands) -> list[str]:
    tools = {"submit": "condor_submit", "remove": "condor_rm"}
    lines = {key: commands.line([tool, *_first_schedd(plan)]) for key, tool in tools.items()}
    return [
        "#!/bin/sh",
        f"run={shlex.quote(plan.folder) if plan.folder else '$PWD'}",
        commands.site_setup + _QUEUE % lines,
    ]


def _tag(plan: Plan, step: str) -> str:
    return shlex.join(["-append", f'+JobtuiTasks = "{plan.id}/{step}/0"']) if plan.id else ""


def _submit_dag(plan: Plan, commands: Commands, name: str) -> list[str]:
    prepare = commands.line(
        [
            "condor_submit_dag",
            "-force",
            "-no_submit",
            "-dont_suppress_notification",
            "-batch-name",
            literal(plan.name),
            name,
        ]
    )
    return [
        f"{prepare} >dag.out 2>&1 || {{ cat dag.out >&2; exit 1; }}",
        f"queue {HELPER} 0 {_tag(plan, HELPER)} {shlex.quote(name + '.condor.sub')}",
    ]


def render_native(plan: Plan, commands: Commands, path: str, kind: str) -> str:
    folder, name = posixpath.split(path)
    if kind == "dag":
        lines = [f"cd {shlex.quote(folder)} || exit", *_submit_dag(plan, commands, name)]
        lines[1] = lines[1].replace("dag.out", '"$run/dag.out"').replace(" -force", " -update_submit")
    else:
        lines = [f"queue {ONLY_STEP} 0 {_tag(plan, ONLY_STEP)} {shlex.quote(path)}"]
    return "\n".join([*_opening(plan, commands), *lines]) + "\n"


def render_run(plan: Plan, commands: Commands) -> dict[str, str]:
    submit_files = {step.name: SubmitFile(plan, step) for step in plan.steps}
    files, lines = {}, [*_opening(plan, commands), 'cd "$run" || exit']
    if needs_dag(plan):
        files = {f"{plan.stem(step)}.sub": submit_files[step.name].text(None) for step in plan.steps}
        files = {"job.dag": "\n".join(_dag(plan, step, submit_files[step.name]) for step in plan.steps)} | files
        lines += [_try_step(plan, commands, step, submit_files[step.name]) for step in plan.steps]
        lines += _submit_dag(plan, commands, "job.dag")
    else:
        step = plan.steps[0]
        # A throttled cluster makes its jobs as it goes, so no size limit applies.
        for batch in [range(step.count)] if step.spec.throttle else plan.batches(step):
            name = f"job-{batch.start}.sub" if batch.start else "job.sub"
            files[name] = submit_files[step.name].text(batch)
            lines.append(f"queue {step.name} {batch.start} {name}")
    is_one_command = "job.dag" in files or len(files) == 1
    for submit_file in submit_files.values():
        files |= submit_file.script
    if plan.spec.schedule.every:
        files |= _repeater(plan, commands)
        lines.append(f'[ "$1" = again ] || queue {HELPER} 0 {_tag(plan, HELPER)} repeat.sub')
    if plan.folder or plan.spec.schedule.every or not is_one_command:
        files["submit.sh"] = "\n".join(lines) + "\n"
    return files


def _try_step(plan: Plan, commands: Commands, step: Step, submit_file: SubmitFile) -> str:
    """DAGMan would find a fault in a step's file only once the steps before it had run."""
    values = {"offset": "0"} | submit_file.macro_values(0)
    settings = [f"{name}={value}" for name, value in values.items()]
    # What a step reads may be made by the steps before it.
    later = ["-disable", "-append", "initialdir = ."] if step.spec.after else []
    dry_run = ["condor_submit", "-dry-run", "/dev/null", *later, *settings, f"{plan.stem(step)}.sub"]
    return f"{commands.line(dry_run)} >/dev/null || exit"


def _dag(plan: Plan, step: Step, submit_file: SubmitFile) -> str:
    """One node a task: DAGMan removes a whole cluster as soon as one of its jobs fails."""

    def nodes(step: Step) -> list[str]:
        return [f"{step.name}_{position}" for position in range(step.count)]

    lines = []
    for position, node in enumerate(nodes(step)):
        values = {"offset": str(position)} | submit_file.macro_values(position)
        escaped = {name: re.sub(r'["\\]', r"\\\g<0>", value) for name, value in values.items()}
        lines += [
            f"JOB {node} {plan.stem(step)}.sub",
            f"VARS {node} " + " ".join(f'{k}="{v}"' for k, v in escaped.items()),
        ]
        if step.spec.throttle:
            lines.append(f"CATEGORY {node} {step.name}")
        if step.spec.on_failure == "continue":
            lines.append(f"SCRIPT POST {node} /bin/true")
        elif step.spec.on_failure == "stop":
            lines += [f"SCRIPT POST {node} /usr/bin/test $RETURN -eq 0", f"ABORT-DAG-ON {node} 1"]
    if step.spec.throttle:
        lines.append(f"MAXJOBS {step.name} {step.spec.throttle}")
    if parents := [node for parent in plan.steps if parent.name in step.spec.after for node in nodes(parent)]:
        lines.append(f"PARENT {' '.join(parents)} CHILD {' '.join(nodes(step))}")
    return "\n".join(lines) + "\n"


def _repeater(plan: Plan, commands: Commands) -> dict[str, str]:
    schedule = plan.spec.schedule
    assert schedule.every
    clusters = (
        '''"member(ClusterId, {$(cut -d' ' -f1 "$run/ids" | tail -n 1000 | paste -sd, -)}) && JobtuiRepeats =!= true"'''
    )
    query = commands.line(["condor_q", *_first_schedd(plan), "-format", "%v ", "ClusterId", "-constraint"])
    script = _REPEAT % {
        "first": schedule.not_before.epoch() if schedule.not_before else plan.created,
        "last": schedule.not_after.epoch() if schedule.not_after else 2**32,
        "every": int(schedule.every),
        "pause": max(1, min(60, schedule.every // 4)),
        "others": f"{query} {clusters}",
    }
    lines = [
        "universe = scheduler",
        "executable = repeat.sh",
        f"batch_name = {literal(plan.name)}.next",
        "+JobtuiRepeats = true",
    ]
    lines += ["getenv = PATH, HOME, USER, CONDOR_CONFIG, PYTHONPATH", "error = repeat.err", "queue\n"]
    return {"repeat.sub": "\n".join(lines), "repeat.sh": script}
