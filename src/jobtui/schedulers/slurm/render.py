"""A step as an sbatch script."""

from __future__ import annotations

import re

from jobtui.model.errors import Problem
from jobtui.model.profile import Profile
from jobtui.model.run import Plan, Step
from jobtui.model.spec import Spec
from jobtui.model.sweep import PLACEHOLDER
from jobtui.schedulers.base import site_directives
from jobtui.schedulers.script import Host, mpirun, render_script

# One file a host: appending is atomic among one machine's processes, but not across NFS clients.
_RECORD = """\
jobtui_started=$(date +%s)
jobtui_record() {
  printf '{"id":"%s","state":"%s","started":%s,"node":"%s"%s}\\n' \\
    "$JOBTUI_JOB${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}" "$1" "$jobtui_started" "$SLURM_JOB_NODELIST" "$2" \\
    >>"$JOBTUI_RUN/journal/$(uname -n).jsonl"
}
jobtui_record running"""

_RECORD_END = """\
case $jobtui_status$jobtui_stopped in 0) state=completed ;; 1431) state=unknown ;; *) state=failed ;; esac
jobtui_record $state ",\\"exit_code\\":$jobtui_status,\\"ended\\":$(date +%s),\\"attempts\\":${jobtui_attempt:-1}\""""

# It is cancelled, as a job is that HTCondor finds too late; the signal takes a moment to come.
_TOO_LATE = """\
if [ "$(date +%%s)" -gt %d ]; then
  echo "jobtui: too late to start" >&2
  scancel "$JOBTUI_JOB${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}" && sleep 30; exit 1
fi"""

_EXCLUSIVE_SETS = ({"mem", "mem-per-cpu", "mem-per-gpu"}, {"cpus-per-task", "cpus-per-gpu"})


def clock(seconds: int) -> str:
    minutes, seconds = divmod(int(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours // 24}-{hours % 24:02}:{minutes:02}:{seconds:02}"


def has_gate(step: Step) -> bool:
    """Whether a small job after the step must judge it, to retry with more memory or to stop the run."""
    return bool(step.spec.memory_ladder()) or step.spec.on_failure == "stop"


def is_array(step: Step) -> bool:
    return bool(step.tasks.names) or has_gate(step)


def array_of(step: Step, batch: range) -> str:
    return f"0-{len(batch) - 1}" + (f"%{step.spec.throttle}" if step.spec.throttle else "")


def log_options(plan: Plan, stem: str) -> dict[str, object]:
    folder = plan.folder.replace("%", "%%")
    return {"output": f"{folder}/logs/{stem}.out", "error": f"{folder}/logs/{stem}.err"} if folder else {}


def directives(plan: Plan, step: Step) -> dict[str, str]:
    spec, resources, schedule = step.spec, step.spec.resources, step.spec.schedule
    native = {name.lstrip("-"): value for name, value in spec.native.slurm.items()}
    mail = spec.notify.wanted if plan.profile.mail is not False else set()
    is_fixed = spec.workdir.startswith("/") and not PLACEHOLDER.search(spec.workdir)
    ours: dict[str, object] = {
        "job-name": plan.job_name(step),
        "partition": spec.placement.partition,
        "account": spec.placement.account,
        "qos": spec.placement.qos,
        "nice": max(0, -(spec.placement.priority or 0)) or None,
        "nodes": resources.nodes,
        "ntasks-per-node": resources.tasks_per_node,
        "cpus-per-task": resources.cpus,
        "mem": resources.memory and _size(resources.memory),
        "tmp": resources.disk and _size(resources.disk),
        "time": resources.time and clock(resources.time),
        **_gpu_directives(plan.profile, step, native),
        "exclusive": resources.exclusive,
        "requeue": resources.preemptible,
        "mail-user": (mail and spec.notify.email) or None,
        "mail-type": ",".join(event.upper() for event in ("begin", "end", "fail") if event in mail),
        "begin": schedule.not_before and f"uts{schedule.not_before.epoch()}",
        # A deadline is for the end of a job, so the start's limit is one time limit earlier.
        "deadline": schedule.not_after and resources.time and f"uts{schedule.not_after.epoch() + resources.time + 60}",
        "array": is_array(step) and array_of(step, plan.batches(step)[0]),
        "chdir": is_fixed and spec.workdir,
        **log_options(plan, "%A_%a" if is_array(step) or "array" in native else "%j"),
    }
    if ours["mail-type"] and not re.search(r"(?i)\b(begin|end|fail|all|none)\b", native.get("mail-type", "none")):
        ours["mail-type"] = f"{ours['mail-type']},{native.pop('mail-type')}"  # events that have no field
    if "output" in native:
        ours.pop("error", None)  # as in sbatch, stderr then joins stdout
    for rivals in _EXCLUSIVE_SETS:
        if rivals & set(native):
            ours = {name: value for name, value in ours.items() if name not in rivals}
    if "hetjob" in native:  # what follows it belongs to another component
        native["hetjob"] = native.pop("hetjob")
    return site_directives(plan.profile, ours, native)


def _size(mebibytes: int) -> str:
    return f"{mebibytes // 1024}G" if mebibytes % 1024 == 0 else f"{int(mebibytes)}M"


def _gpu_directives(profile: Profile, step: Step, native: dict[str, str]) -> dict[str, object]:
    """Ours. The user's own gres and constraint are taken out of `native` and merged in."""
    gpus, style = step.spec.resources.gpus, profile.gpu_request or "gres"
    asks_itself = any(
        name.startswith("gpus") or (name in ("gres", "tres-per-task") and re.search(r"\bgpu\b", value))
        for name, value in native.items()
    )
    if not gpus.wanted or asks_itself:
        return {}
    names = [model.request or model.name for model in step.gpu_models]
    if not profile.gpus:  # nothing to match against, so spell it as gres types usually are
        names = [re.sub(r"^(nvidia|tesla|quadro|geforce) | ", "", name.lower()) for name in gpus.models]
    typed = f"{names[0]}:{gpus.wanted}" if names and style in ("gres", "gpus") else str(gpus.wanted)
    if style == "gpus":
        return {"gpus-per-node" if (step.spec.resources.nodes or 1) > 1 else "gpus": typed}
    asked: dict[str, object] = {"gres": ",".join(filter(None, [f"gpu:{typed}", native.pop("gres", "")]))}
    if style == "constraint" and names:
        either, own = "|".join(names), native.pop("constraint", "")
        asked["constraint"] = f"({either})&({own})" if own else either
    return asked


def _directive_line(name: str, value: str) -> str:
    if name == "hetjob":  # the options of the further components, with " : " between components
        return "\n".join(f"#SBATCH hetjob\n#SBATCH {options}" for options in value.split(" : "))
    if re.search(r"""[\s"'#\\]""", value):
        value = '"' + re.sub(r'["\\]', r"\\\g<0>", value) + '"'
    return f"#SBATCH --{name}={value}" if value else f"#SBATCH --{name}"


def render_step(plan: Plan, step: Step) -> dict[str, str]:
    spec, options = step.spec, directives(plan, step)
    launcher = spec.mpi.launcher
    cpus = f" --cpus-per-task={spec.resources.cpus}" if spec.resources.cpus else ""
    before = []
    if late := spec.schedule.not_after:
        before.append(_TOO_LATE % late.epoch())
    if spec.mpi.node_setup:
        each_node = 'srun --export=ALL --ntasks="$SLURM_JOB_NUM_NODES" --ntasks-per-node=1'
        before.append(f'{each_node} /bin/bash -c "$(node_setup_text)" || exit')
    signal = re.match(r"R?BR?:(?:SIG)?(\w+)", options.get("signal", ""), re.IGNORECASE)
    host = Host(
        position="SLURM_ARRAY_TASK_ID + ${1:-0}",
        group="${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}",
        header=tuple(_directive_line(name, value) for name, value in options.items()),
        folder="$SLURM_SUBMIT_DIR",
        on_start=_RECORD if plan.folder else f'mkdir -p "$JOBTUI_RUN/journal"\n{_RECORD}' if has_gate(step) else "",
        on_end=_RECORD_END if plan.folder or has_gate(step) else "",
        before_command="\n".join(before),
        launcher=f"srun --export=ALL{cpus} {spec.mpi.options}".strip()
        if launcher == "srun"
        else mpirun(step)
        if launcher
        else "",
        forwarded_signals=(signal[1].upper(),) if signal else (),
    )
    return render_script(plan, step, host, f"{plan.stem(step)}.sbatch")


def caveats(spec: Spec, profile: Profile) -> list[Problem]:
    problems = [
        Problem(f"native.slurm.{name}", "is not the name of a long sbatch option")
        for name in spec.native.slurm
        if not re.fullmatch(r"-{0,2}[a-z][a-z0-9-]+", name)
    ]
    problems += [
        Problem(f"native.slurm.{name}", f'sbatch refuses {value} after a flag; set one with "" as its value', "warning")
        for name, value in spec.native.slurm.items()
        if value.lower() in ("true", "false")
    ]
    if "array" in spec.native.slurm and (spec.sweep or spec.memory_ladder()):
        problems.append(Problem("native.slurm.array", "a sweep or memory retry is the array; remove one or the other"))
    if spec.memory_ladder() and profile.directives.get("mem") == "":
        problems.append(Problem("retry.memory_multiplier", f"{profile.name} takes no memory request to multiply"))
    if (spec.placement.priority or 0) > 0:
        message = "Slurm lets users only lower a priority, so this job gets the usual one"
        problems.append(Problem("placement.priority", message, "warning"))
    if spec.native.htcondor:
        problems.append(Problem("native.htcondor", f"not used on Slurm: {', '.join(spec.native.htcondor)}", "note"))
    return problems
