"""A step as a submit file and the script that it runs."""

from __future__ import annotations

import re

from jobtui.model.errors import InputError, Problem
from jobtui.model.profile import Profile
from jobtui.model.run import OUTPUTS, Plan, Step
from jobtui.model.spec import Spec
from jobtui.model.sweep import PLACEHOLDER
from jobtui.model.units import Size
from jobtui.schedulers.base import site_directives
from jobtui.schedulers.htcondor import expressions, parallel
from jobtui.schedulers.htcondor.client import literal
from jobtui.schedulers.script import Host, render_script

_OURS_ALONE = {"executable", "arguments", "args", "queue"}
# A row is split at these, and has no quoting. $Fx of a number is empty, but late, so no job factory trims the blank.
_SEPARATORS = {
    ",": ("jobtui_comma", ","),
    " ": ("jobtui_space", "$Fx(jobtui.row) $Fx(jobtui.row)"),
    "\t": ("jobtui_tab", "$Fx(jobtui.row)\t$Fx(jobtui.row)"),
}


def environment(spec: Spec) -> str:
    """For a session, which has no script of ours to export it."""
    if bad := next((name for name, value in spec.env.items() if re.search("[\n\r]", value)), None):
        raise InputError(Problem(f"env.{bad}", "HTCondor cannot give a session a value with a line break"))
    doubled = {name: re.sub("['\"]", r"\g<0>\g<0>", value) for name, value in spec.env.items()}
    settings = " ".join(f"{name}='{value}'" for name, value in doubled.items())
    return f'environment = "{literal(settings)}"'


def is_parallel(spec: Spec) -> bool:
    return (spec.resources.nodes or 1) > 1


def needs_dag(plan: Plan) -> bool:
    """The processes of a parallel-universe cluster are one job, so a sweep of such jobs is a DAG too."""
    return bool(plan.spec.steps) or (is_parallel(plan.steps[0].spec) and plan.steps[0].count > 1)


def _in_container(spec: Spec, profile: Profile) -> bool:
    needs_more = spec.container.mounts or spec.container.options or "input" in map(str.lower, spec.native.htcondor)
    is_plain = not (needs_more or spec.mpi.launcher or is_parallel(spec))
    return bool(spec.container.image) and is_plain and profile.htcondor.containers is not False


def _in_sandbox(spec: Spec, profile: Profile) -> bool:
    asked = {name.lower(): value.strip().lower() for name, value in spec.native.htcondor.items()}
    if "should_transfer_files" in asked:
        return asked["should_transfer_files"] == "yes"
    # A container sees its working folder, but not the run's.
    return profile.htcondor.shared_filesystem is False or (_in_container(spec, profile) and bool(spec.files.outputs))


class SubmitFile:
    def __init__(self, plan: Plan, step: Step) -> None:
        self.plan, self.step, self.spec = plan, step, step.spec
        self.macros: dict[str, None] = {}  # the parameters that the submit file itself uses
        self.in_sandbox = _in_sandbox(self.spec, plan.profile)
        # HTCondor's own containers cannot mount the run's folder.
        needs_mount = plan.reads_outputs(step) and not self.in_sandbox
        self.in_container = _in_container(self.spec, plan.profile) and not needs_mount
        self.script = render_script(plan, step, self._host(), f"{plan.stem(step)}.sh")

    def _host(self) -> Host:
        spec = self.spec
        return Host(
            position="$1 + $2",
            group="$3",
            header=('export PATH HOME="${HOME:-$(echo ~)}" # a job starts with almost no environment',),
            folder='$(dirname "$0")' if not self.in_container else "$PWD",
            enters_workdir=False,
            loops_attempts=False,
            in_container=self.in_container,
            in_sandbox=self.in_sandbox,
            stages_unless='[ "$PWD" = "$_CONDOR_SCRATCH_DIR" ]',
            before_command=parallel.before_command(spec),
            launcher=parallel.launcher(self.step),
        )

    def with_macros(self, text: str) -> str:
        def macro(match: re.Match[str]) -> str:
            if match[1] not in ("index", *self.step.tasks.names):
                return match[0]
            self.macros[match[1]] = None
            return f"$(param_{match[1]})"

        return PLACEHOLDER.sub(macro, text)

    def path(self, text: str) -> str:
        return self.with_macros(re.sub(r"^~(?=/|$)", "$ENV(HOME)", literal(text)))

    def in_folder(self, name: str) -> str:
        """A file of the run, as it must be named once initialdir has moved."""
        folder = literal(self.plan.folder) or ("$ENV(PWD)" if self.spec.workdir else "")
        return f"{folder}/{name}" if folder else name

    def macro_values(self, position: int) -> dict[str, str]:
        values = self.step.tasks.params(position) | {"index": str(self.step.tasks.indices[position])}
        if bad := next((name for name in self.macros if re.search("[\n\r\x1f]", values[name])), None):
            raise InputError(Problem("sweep", f"{bad} is used in a path, so its values cannot hold a line break"))
        in_lists = set(PLACEHOLDER.findall(" ".join(self.spec.files.inputs)))
        if bad := next((name for name in self.macros if name in in_lists and "," in values[name]), None):
            raise InputError(Problem("files.inputs", f"HTCondor cannot transfer a path with a comma: {values[bad]}"))
        return {f"param_{name}": literal(values[name]) for name in self.macros}

    def text(self, batch: range | None) -> str:
        """The file for one batch of tasks, or for a DAG whose nodes each say which task they are."""
        offset = "$(offset)" if batch is None else str(batch.start)
        native = {name: self.with_macros(value) for name, value in self.spec.native.htcondor.items()}
        if self.plan.base:  # condor_submit runs in the run's folder
            native = {name: value.replace("$ENV(PWD)", literal(self.plan.base)) for name, value in native.items()}
        ours = self._commands(offset, is_node=batch is None)
        for name in list(native):  # both conditions hold, or either reason counts
            joiner = {
                "requirements": "&&",
                "require_gpus": "&&",
                "periodic_remove": "||",
                "periodic_release": "||",
            }.get(name.lower())
            if joiner and ours.get(name.lower()) and native[name]:
                native[name] = f"({ours[name.lower()]}) {joiner} ({native[name]})"
            elif name.lower() == "transfer_input_files" and ours.get("transfer_input_files"):
                native[name] = f"{ours['transfer_input_files']}, {native[name]}"
        commands = site_directives(self.plan.profile, ours, native)
        lines = [
            f"{name} = {value}".rstrip() + ("$(nothing)" if value.endswith("\\") else "")
            for name, value in commands.items()
        ]
        return "\n".join([*lines, self._queue(batch)]) + "\n"

    def _queue(self, batch: range | None) -> str:
        if batch is None or not self.macros:
            return f"queue {len(batch)}" if batch and len(batch) > 1 else "queue"
        rows = "".join(f"{n}, {', '.join(map(_item, self.macro_values(n).values()))}\n" for n in batch)
        macros = "".join(f"{name} = {value}\n" for name, value in _SEPARATORS.values() if f"$({name})" in rows)
        return f"{macros}queue jobtui.row, {', '.join(self.macro_values(batch.start))} from (\n{rows})"

    def _commands(self, offset: str, is_node: bool) -> dict[str, object]:
        plan, spec, resources = self.plan, self.spec, self.spec.resources
        mail = spec.notify.wanted if plan.profile.mail is not False else set()
        log = self.in_folder("logs/") if plan.folder else f"{plan.stem(self.step)}."
        start = spec.schedule.not_before and f"time() >= {spec.schedule.not_before.epoch()}"
        in_time = spec.schedule.not_after and f"time() <= {spec.schedule.not_after.epoch()}"
        too_late = spec.schedule.not_after and f"JobStatus == 1 && time() > {spec.schedule.not_after.epoch()}"
        old_pool = plan.profile.gpu_request == "CUDADeviceName"
        gpu_terms = expressions.gpu_conditions(self.step, "CUDA" if old_pool else "")
        return {
            "batch_name": literal(plan.job_name(self.step)),
            "universe": "parallel" if is_parallel(spec) else "container" if self.in_container else "",
            "container_image": self.in_container and self.path(spec.container.address),
            "transfer_container": "false"
            if self.in_container
            and plan.profile.htcondor.shared_filesystem is not False
            and "://" not in spec.container.address
            else "",
            **self._program(f"$(Process) {offset} $(Cluster)"),
            "initialdir": self.path(spec.workdir),
            "output": f"{log}$(Cluster).$(Process).out",
            "error": f"{log}$(Cluster).$(Process).err",
            "log": self.in_folder("journal/events.log") if plan.folder else f"{log}log",
            "machine_count": is_parallel(spec) and resources.nodes,
            "+ParallelShutdownPolicy": is_parallel(spec) and spec.mpi.launcher == "srun" and '"WAIT_FOR_ALL"',
            "request_cpus": (resources.cpus or 1) * resources.tasks_per_node
            if resources.tasks_per_node
            else resources.cpus,
            "request_memory": resources.memory and _size(resources.memory),
            "request_disk": resources.disk and _size(resources.disk),
            "request_gpus": resources.gpus.wanted or None,
            "require_gpus": "" if old_pool else " && ".join(gpu_terms),
            "requirements": " && ".join(filter(None, [*(gpu_terms if old_pool else []), start, in_time])),
            "allowed_execute_duration": resources.time and int(resources.time),
            "periodic_remove": " || ".join(filter(None, [too_late, spec.on_failure and expressions.HELD_FOR_GOOD])),
            "accounting_group": literal(spec.placement.account),
            "priority": spec.placement.priority,
            "notify_user": literal(spec.notify.email) if mail else "",
            "notification": "Always" if "begin" in mail else "Complete" if "end" in mail else "Error" if mail else "",
            "max_retries": spec.retry.attempts or None,
            "max_materialize": None if is_node or self.step.count == 1 else spec.throttle,
            **(expressions.time_backstop(spec) if plan.id else {}),
            **expressions.memory_retry(spec),
            **self._transfer(),
            "+JobtuiTasks": plan.id and f'"{plan.id}/{self.step.name}/{offset}"',
        }

    def _program(self, arguments: str) -> dict[str, object]:
        script = next(iter(self.script))
        if not self.in_container:
            return {"executable": self.in_folder(script) if self.plan.folder else script, "arguments": arguments}
        # The run's folder is not mounted in the container, so the script comes in on stdin.
        return {
            "executable": "/bin/sh",
            "transfer_executable": "false",
            "input": self.in_folder(script),
            "arguments": f'''"-c 'eval ""$(DOLLAR)(cat)""' job {arguments}"''',
        }

    def _transfer(self) -> dict[str, object]:
        files = self.spec.files
        inputs = [self.path(source) for source in files.inputs]
        inputs += [self.in_folder(name) for name in list(self.script)[1:]]
        if not self.in_sandbox:
            return {"transfer_input_files": ", ".join(inputs)}
        if self.plan.project:
            inputs.append(f"{literal(self.plan.project)}/")
        if self.plan.reads_outputs(self.step):
            inputs.append(self.in_folder(OUTPUTS))
        remap = f'"{OUTPUTS} = {self.in_folder(OUTPUTS)}"'
        return {
            "should_transfer_files": "YES",
            "transfer_input_files": ", ".join(inputs),
            "transfer_output_files": OUTPUTS if files.outputs else "",
            "transfer_output_remaps": remap if files.outputs else "",
        }


def _item(value: str) -> str:
    return re.sub("[, \t]", lambda match: f"$({_SEPARATORS[match[0]][0]})", value) or "$(nothing)"


def _size(size: Size) -> str:
    return f"{size // 1024}GB" if size % 1024 == 0 else f"{size:d}MB"


def caveats(spec: Spec, profile: Profile) -> list[Problem]:
    problems = []
    for name in spec.native.htcondor:
        if name.lower() in _OURS_ALONE:
            problems.append(Problem(f"native.htcondor.{name}", "jobtui writes this one; use command and sweep"))
        elif not re.fullmatch(r"\+?[A-Za-z_][\w.]*", name) or name.lower() in (
            "include",
            "if",
            "else",
            "elif",
            "endif",
            "use",
        ):
            problems.append(Problem(f"native.htcondor.{name}", "is not the name of a submit command"))
    ignored = {
        "placement.partition": spec.placement.partition and "HTCondor has no partitions, so this is not used",
        "placement.qos": spec.placement.qos and "HTCondor has no QoS, so this is not used",
        "resources.exclusive": spec.resources.exclusive and profile.exclusive == Spec() and
            "HTCondor has no standard way to ask for a whole machine; set `exclusive` in the profile",
    }  # fmt: skip
    problems += [
        Problem(field, message, "warning") for field, message in ignored.items() if isinstance(message, str) and message
    ]
    if "begin" in spec.notify.events and set(spec.notify.events) != {"begin", "end", "fail"}:
        problems.append(
            Problem("notify.events", "HTCondor cannot mail at the start alone; it will mail always", "note")
        )
    if spec.notify.wanted and spec.sweep and profile.mail is not False:
        problems.append(Problem("notify.email", "HTCondor mails for each task of a sweep, not once", "warning"))
    if any("," in source for source in spec.files.inputs):
        problems.append(Problem("files.inputs", "HTCondor cannot transfer a path with a comma in it"))
    if is_parallel(spec) and spec.mpi.launcher != "srun" and _in_sandbox(spec, profile):
        problems.append(Problem("resources.nodes", "the nodes meet through a shared folder, and this pool has none"))
    if spec.mpi.launcher == "srun" and (spec.resources.tasks_per_node or 1) > 1:
        problems.append(
            Problem("mpi.launcher", "on HTCondor srun starts the command once per node; use an MPI launcher")
        )
    if spec.native.slurm:
        problems.append(Problem("native.slurm", f"not used on HTCondor: {', '.join(spec.native.slurm)}", "note"))
    return problems
