"""submit.sh for Slurm. Small jobs run it again on the cluster, to retry with more memory and to repeat."""

from __future__ import annotations

import shlex

from jobtui.model import memory
from jobtui.model.run import HELPER, ONLY_STEP, Plan, Step
from jobtui.schedulers.base import site_directives
from jobtui.schedulers.commands import Commands
from jobtui.schedulers.slurm import render

# These would leak from the allocation that we run in, or change what a query shows.
CLEAR_ENVIRONMENT = """\
unset $(env | sed -En '/^SLURM_(CONF|JWT)/d; s/^((SLURM|SQUEUE|SACCT|SINFO|SCANCEL)_[A-Za-z0-9_]*)=.*/\\1/p') jobtui_"""

_VARIABLES = {"time": "TIMELIMIT", "mem": "MEM_PER_NODE", "array": "ARRAY_INX"}

_QUEUE = """\
# queue STEP OFFSET SBATCH-ARGUMENTS...: submits one batch. If that fails, it takes back the ones before it.
queue() {
  batch="$1 $2"; shift 2
  id=$(%(sbatch)s --parsable "$@") || give_up
  id=$(echo "$id" | sed -n 's/^\\([0-9][0-9]*\\)\\(;.*\\)\\{0,1\\}$/\\1/p' | tail -n 1)
  all=$all:$id
  echo "$id $batch" >>"$run/ids" || give_up
}
give_up() { [ -z "$all" ] || %(scancel)s $(echo "$all" | tr : ' '); exit 1; }
all="""

_GATE = """\
# gate STEP FILE STOPS FAILED "MEMORY..." THROTTLE ID:OFFSET:TASKS...: runs after a step and stands for its outcome.
gate() {
  step=$1 file=$2 stops=$3 failed=$4 memory=${5%%%% *} later=$(echo "$5 " | cut -d' ' -f2- | xargs) throttle=$6 again=
  halts=0; shift 6
  for tried; do
    array=${tried%%%%:*} offset=$(echo "$tried" | cut -d: -f2) tasks=${tried##*:} short=
    case $tasks in *-*) tasks=$(seq -s, 0 "${tasks#*-}") ;; esac
    cat "$run"/journal/*.jsonl 2>/dev/null | grep -F "\\"id\\":\\"${array}_" >"$run/.gate$me"
    killed=$(%(sacct)s -nP -j "$array" -o JobID,State,ExitCode 2>/dev/null | grep -E 'OUT_OF_MEMORY|FAILED.0:9$')
    for task in $(echo "$tasks" | tr , ' '); do
      grep -qF "_$task\\",\\"state\\":\\"completed" "$run/.gate$me" && continue
      if [ -n "$memory" ] && { echo "$killed" | grep -q "^${array}_$task[.|]" ||
        grep -q "_$task\\",.*\\"exit_code\\":%(killed)s," "$run/.gate$me" ||
        tail -n 50 "$run/logs/${array}_$task.err" "slurm-${array}_$task.out" 2>/dev/null | grep -aEiq %(pattern)s; }
      then short=$short,$task; continue; fi
      failed=1
      grep -qF "_$task\\",\\"state\\":\\"running" "$run/.gate$me" && halts=$stops # not if it was blocked
    done
    rm -f "$run/.gate$me"
    [ -n "$short" ] || continue
    queue "$step" "$offset" --%(mem)s="$memory" --array="${short#,}$throttle" "$run/$file" "$offset"
    again="$again $id:$offset:${short#,}"
  done
  if [ "$halts" = 1 ]; then # all but the job that starts a series' next occurrence
    %(scancel)s $(grep -v ' - 1$' "$run/ids" | cut -d' ' -f1 | grep -vx "$me") 2>/dev/null
    exit 1
  fi
  [ -n "$again" ] || exit "$failed"
  helper --dependency="afterany$all" "$run/submit.sh" \\
    gate "$step" "$file" "$stops" "$failed" "$later" "$throttle" $again
  # Whatever waits for this gate now waits for the next one.
  %(squeue)s -h -u "$(id -un)" -t PD -o '%%F %%E' | sed 's/(unfulfilled)//g; s/_\\*//g' |
    grep -E ":$me(,|\\$)" | sort -u | while read -r job waits; do
      %(scontrol)s update JobId="$job" Dependency="$(echo "$waits" | sed -E "s/:$me(,|\\$)/:$id\\1/g")" || exit
    done
  exit
}
[ "$1" = gate ] && shift && gate "$@\""""


def _opening(plan: Plan, commands: Commands, overridden: set[str]) -> list[str]:
    variables = sorted(f"SBATCH_{_VARIABLES.get(name, name).upper().replace('-', '_')}" for name in overridden)
    folder = shlex.quote(plan.folder) if plan.folder else '${JOBTUI_RUN:-$PWD}; export JOBTUI_RUN="$run"'
    return [
        "#!/bin/sh",
        f"run={folder}",
        "me=$SLURM_JOB_ID",
        commands.site_setup + CLEAR_ENVIRONMENT,
        f"unset {' '.join(variables)} # each would beat the script's directive" if variables else "",
        '[ -e "$run/cancelled" ] && exit',
        _QUEUE % _tools(commands),
    ]


def _tools(commands: Commands) -> dict[str, str]:
    tools = {name: commands.line([name]) for name in ("sbatch", "scancel", "sacct", "squeue", "scontrol")}
    return tools | {"killed": str(memory.KILLED), "pattern": shlex.quote(memory.SCHEDULER_PATTERN)}


def render_native(plan: Plan, commands: Commands, path: str) -> str:
    return "\n".join(filter(None, [*_opening(plan, commands, set()), f"queue {ONLY_STEP} 0 {shlex.quote(path)}\n"]))


def render_driver(plan: Plan, commands: Commands) -> str:
    lines = _opening(plan, commands, {name for step in plan.steps for name in render.directives(plan, step)})
    gated = any(map(render.has_gate, plan.steps))
    if gated or plan.spec.schedule.every:
        lines.append(f'helper() {{ queue {HELPER} "${{repeats:-0}}" {_helper_options(plan)} "$@"; }}; repeats=')
    if gated:
        lines.append(_GATE % (_tools(commands) | {"mem": shlex.quote(plan.profile.directives.get("mem", "mem"))}))
    waits: dict[str, list[str]] = {}  # what it takes to come after each step
    for number, step in enumerate(plan.steps):
        needs = list(dict.fromkeys(wait for parent in step.spec.after for wait in waits[parent]))
        lines += _submit_step(plan, step, needs, f"step{number}")
        # A step that may fail must still have had its turn.
        waits[step.name] = (
            [f"afterany$step{number}", *needs] if step.spec.on_failure == "continue" else [f"afterok$step{number}"]
        )
    if every := plan.spec.schedule.every:
        schedule = plan.spec.schedule
        first = schedule.not_before.epoch() if schedule.not_before else plan.created
        in_time = f'[ "$next" -gt {schedule.not_after.epoch()} ] || ' if schedule.not_after else ""
        lines += [
            f"now=$(date +%s); next=$(({first} + (now > {first} ? (now - {first}) / {every:d} + 1 : 1) * {every:d}))",
            "repeats=1",
            f'{in_time}helper --begin="uts$next" --dependency="afterany$all" "$run/submit.sh"',
        ]
    return "\n".join(filter(None, lines)) + "\n"


def _helper_options(plan: Plan) -> str:
    placement = plan.profile.defaults.placement
    ours: dict[str, object] = {
        "job-name": f"{plan.name}.next",
        "account": plan.steps[0].spec.placement.account,
        "partition": placement.partition,
        "mem": "200M",
        "time": "0-00:10:00",
    }
    options = site_directives(plan.profile, ours | render.log_options(plan, "%j"), {})
    return shlex.join(f"--{name}={value}" for name, value in options.items())


def _submit_step(plan: Plan, step: Step, needs: list[str], variable: str) -> list[str]:
    file = f"{plan.stem(step)}.sbatch"
    lines, tried = [f"{variable}= tried="], render.has_gate(step)
    for batch in plan.batches(step):
        # Split arrays share a throttle by taking turns.
        waits = [*needs, "afterany:$id"] if batch.start and step.spec.throttle else needs
        options = [f'--dependency="{",".join(waits)}" --kill-on-invalid-dep=yes'] if waits else []
        options += [f"--array={render.array_of(step, batch)}"] if batch.start else []
        arguments = [*options, f'"$run/{file}"', *([str(batch.start)] if batch.start else [])]
        lines.append(f"queue {step.name} {batch.start} {' '.join(arguments)}; {variable}=${variable}:$id")
        lines += [f'tried="$tried $id:{batch.start}:0-{len(batch) - 1}"'] if tried else []
    if tried:
        ladder = " ".join(f"{size:d}M" for size in step.spec.memory_ladder())
        throttle = f"%{step.spec.throttle}" if step.spec.throttle else ""
        arguments = [step.name, file, str(int(step.spec.on_failure == "stop")), "0", ladder, throttle]
        lines.append(f'helper --dependency="afterany${variable}" "$run/submit.sh" gate {shlex.join(arguments)} $tried')
        lines.append(f"{variable}=:$id")
    return lines
