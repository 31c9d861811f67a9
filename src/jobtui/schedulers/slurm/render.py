"""A step as an sbatch script."""

from __future__ import annotations

import re
import shlex

from jobtui.model.plan import Plan, Step
from jobtui.model.profile import Profile
from jobtui.model.spec import Resources, Spec
from jobtui.model.sweep import PLACEHOLDER
from jobtui.schedulers.base import names_files_natively, site_directives
from jobtui.schedulers.commands import Commands
from jobtui.schedulers.following import followers_of
from jobtui.schedulers.launch import MPI_LAUNCHERS, mpirun
from jobtui.schedulers.runtime import node_runtime, shell_file
from jobtui.schedulers.script import JobScript, Setting
from jobtui.schedulers.slurm.gpus import gpu_directives

PROLOG_FILE = "jobtui-prolog.sh"
MOST_WARNING = 65535  # seconds; sbatch takes no more for --signal
_NODE_TOOLS = ("scontrol", "squeue", "scancel", "srun")
# A script that is run again for a rank is told its folder. Else it is beside where it was submitted from.
_FIND_FOLDER = """\
jobtui_folder=${jobtui_from:-$SLURM_SUBMIT_DIR}
[ -e "$jobtui_folder/jobtui.sh" ] || jobtui_folder=$(dirname "$(squeue -hj "$SLURM_JOB_ID" -o %o | head -n 1)")"""
_EXCLUSIVE_SETS = ({"mem", "mem-per-cpu", "mem-per-gpu"}, {"cpus-per-task", "cpus-per-gpu"})


def clock(seconds: int) -> str:
    minutes, seconds = divmod(int(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours // 24}-{hours % 24:02}:{minutes:02}:{seconds:02}"


def has_gate(plan: Plan, step: Step) -> bool:
    """Whether a small job follows the step, to judge it or to replace its workers."""
    return must_be_judged(plan, step) or replaces_workers(step)


def replaces_workers(step: Step) -> bool:
    return bool(step.crew and step.crew.is_replaced)


def must_be_judged(plan: Plan, step: Step) -> bool:
    """Whether the exit codes of the step's own jobs do not say enough."""
    # Slurm fails a job for a try that lacked memory, even if the next one succeeds.
    hides_tries = bool(step.crew or (step.spec.retry.attempts and step.spec.on_failure != "continue"))
    has_duties = step.spec.memory_ladder() or step.spec.on_failure == "stop" or followers_of(plan, step)
    return bool(has_duties) or (hides_tries and plan.is_waited_for(step))


def is_array(plan: Plan, step: Step) -> bool:
    return bool(step.tasks.names) or has_gate(plan, step)


def throttle_of(step: Step) -> str:
    return f"%{step.spec.throttle}" if step.spec.throttle and not step.crew else ""


def array_of(step: Step, batch: range) -> str:
    return f"0-{len(batch) - 1}{throttle_of(step)}"


def log_options(plan: Plan, stem: str) -> dict[str, object]:
    folder = plan.folder.replace("%", "%%")
    logs: dict[str, object] = {"output": f"{folder}/logs/{stem}.out", "error": f"{folder}/logs/{stem}.err"}
    return logs | {"open-mode": "append"} if folder else {}


def directives(plan: Plan, step: Step) -> dict[str, str]:
    spec, resources = step.spec, step.spec.resources
    native = {name.lstrip("-"): value for name, value in spec.native.slurm.items()}
    is_fixed = spec.workdir.startswith("/") and not PLACEHOLDER.search(spec.workdir)
    is_fixed = is_fixed and (step.inside_upload is None or names_files_natively(spec))
    checkpoint = spec.checkpoint.settled()
    ours: dict[str, object] = {
        "job-name": plan.job_name(step),
        "partition": spec.placement.partition,
        "account": spec.placement.account,
        "qos": spec.placement.qos,
        "nice": max(0, -(spec.placement.priority or 0)) or None,
        "nodes": resources.nodes,
        "ntasks-per-node": resources.tasks_per_node,
        "cpus-per-task": resources.cpus,
        "mem": resources.memory and memory_amount(plan.profile, resources, resources.memory),
        "tmp": resources.disk and _size(resources.disk),
        "time": step.job_time and clock(step.job_time),
        **gpu_directives(plan.profile, step, native),
        "exclusive": resources.exclusive,
        "requeue": bool(resources.preemptible or checkpoint or step.crew),
        "signal": checkpoint and f"B:URG@{min(checkpoint.before, MOST_WARNING):d}",
        **_mail_options(plan, step),
        **_schedule_options(step),
        "array": is_array(plan, step) and array_of(step, plan.batches(step)[0]),
        "ignore-pbs": _holds_foreign_directive(spec),
        "chdir": is_fixed and spec.workdir,
        **log_options(plan, "%A_%a" if is_array(plan, step) or "array" in native else "%j"),
    }
    ours = _made_way_for(native, ours)
    if checkpoint:
        ours["open-mode"] = "append"
    if "hetjob" in native:  # what follows it belongs to another component
        native["hetjob"] = native.pop("hetjob")
    return site_directives(plan.profile, ours, native)


def _holds_foreign_directive(spec: Spec) -> bool:
    """sbatch obeys such a line wherever it stands in a script, even inside a user's quoted text."""
    return bool(re.search(r"#(PBS|BSUB)", repr(spec)))


def _mail_options(plan: Plan, step: Step) -> dict[str, object]:
    events = step.spec.notify.wanted if plan.profile.mail is not False else set()
    return {
        "mail-user": (events and step.spec.notify.email) or None,
        "mail-type": ",".join(event.upper() for event in ("begin", "end", "fail") if event in events),
    }


def _schedule_options(step: Step) -> dict[str, object]:
    schedule = step.spec.schedule
    options: dict[str, object] = {"begin": schedule.not_before and f"uts{schedule.not_before.epoch()}"}
    may_start_again = step.spec.checkpoint.settled() or step.crew
    if schedule.not_after and step.job_time and not may_start_again:
        # A deadline is for the end of a job, so the start's limit is one time limit earlier.
        options["deadline"] = f"uts{schedule.not_after.epoch() + step.job_time + 60}"
    return options


def _made_way_for(native: dict[str, str], ours: dict[str, object]) -> dict[str, object]:
    """Ours, without what the user's own options rule out. Mail events that have no field move into ours."""
    if ours["mail-type"] and not re.search(r"(?i)\b(begin|end|fail|all|none)\b", native.get("mail-type", "none")):
        ours["mail-type"] = f"{ours['mail-type']},{native.pop('mail-type')}"
    if "output" in native:
        ours.pop("open-mode", None)  # a file of the user's own naming may be meant to be replaced
        ours.pop("error", None)  # as in sbatch, stderr then joins stdout
    for rivals in _EXCLUSIVE_SETS:
        if rivals & set(native):
            ours = {name: value for name, value in ours.items() if name not in rivals}
    return ours


def memory_amount(profile: Profile, resources: Resources, mebibytes: int) -> str:
    """A node's memory in the terms of the site's directive, which may be for each CPU or GPU."""
    cpus = (resources.cpus or 1) * (resources.tasks_per_node or 1)
    shares = {"mem-per-cpu": cpus, "mem-per-gpu": resources.gpus.wanted or 1}
    return _size(-(-mebibytes // shares.get(profile.directives.get("mem", "mem"), 1)))


def _size(mebibytes: int) -> str:
    return f"{mebibytes // 1024}G" if mebibytes % 1024 == 0 else f"{int(mebibytes)}M"


def directive_line(name: str, value: str) -> str:
    if name == "hetjob":  # the options of the further components, with " : " between components
        return "\n".join(f"#SBATCH hetjob\n#SBATCH {options}" for options in value.split(" : "))
    if re.search(r"""[\s"'#\\]""", value):
        value = '"' + re.sub(r'["\\]', r"\\\g<0>", value) + '"'
    return f"#SBATCH --{name}={value}" if value else f"#SBATCH --{name}"


def render_step(plan: Plan, step: Step, commands: Commands) -> dict[str, str]:
    spec, options = step.spec, directives(plan, step)
    own_signal = re.match(r"R?BR?:(?:SIG)?(\w+)", spec.native.slurm.get("signal", ""), re.IGNORECASE)
    keeps_journal = bool(plan.folder) or has_gate(plan, step) or bool(spec.after_each) or plan.notify.tells_of_end
    settings = (
        "" if keeps_journal else "jobtui_keeps_journal=",
        f"jobtui_not_after={spec.schedule.not_after.epoch()}" if spec.schedule.not_after else "",
        commands.dispatcher("jobtui_tool", _NODE_TOOLS),
    )
    setting = Setting(
        runtime=node_runtime("slurm/node.sh", "slurm/followers.sh", "slurm/steps.sh", "slurm/usage.sh"),
        position="SLURM_ARRAY_TASK_ID + ${1:-0}",
        group="${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}",
        find_folder=f"jobtui_folder={shlex.quote(plan.folder)}" if plan.folder else _FIND_FOLDER,
        directives=tuple(directive_line(name, value) for name, value in options.items()),
        settings=settings,
        needs_runtime=keeps_journal or bool(spec.schedule.not_after),
        launcher=_launcher(spec),
        relayed_signals=(own_signal[1].upper(),) if own_signal else (),
    )
    files = JobScript(plan, step, setting, f"{plan.stem(step)}.sbatch").files()
    if (spec.resources.nodes or 1) > 1 and (plan.folder or not spec.mpi.launcher):
        files[PROLOG_FILE] = shell_file("slurm/prolog.sh")
    return files


def _launcher(spec: Spec) -> str:
    """The count of CPUs is the running job's own, since a fix may have changed it in the queue."""
    ranks, options = spec.resources.tasks_per_node or 1, spec.mpi.options
    if spec.mpi.launcher == "srun":
        is_alone = ranks == 1 and not any("ntasks" in name for name in spec.native.slurm)
        whole = "--whole --cpu-bind=none" if is_alone and not re.search("cpu[-_]bind|ntasks|-n", options) else ""
        return " ".join(filter(None, ["srun --export=ALL", _cpus_for(1), whole, options]))
    if spec.mpi.launcher == "torchrun":
        return f"jobtui_on_each_node --kill-on-bad-exit {_cpus_for(ranks)}"
    return mpirun(spec) if spec.mpi.launcher in MPI_LAUNCHERS else ""


def _cpus_for(ranks: int) -> str:
    count = "$SLURM_CPUS_PER_TASK" if ranks == 1 else f"$((SLURM_CPUS_PER_TASK * {ranks}))"
    return f"${{SLURM_CPUS_PER_TASK:+--cpus-per-task={count}}}"
