"""A step as a submit file."""

from __future__ import annotations

import posixpath
import re

from jobtui.model.errors import InputError, Problem
from jobtui.model.plan import Plan, Step
from jobtui.model.prepared import Need
from jobtui.model.run_folder import CANCEL_MARKS, PREPARED, USAGE
from jobtui.model.spec import Spec
from jobtui.model.sweep import PLACEHOLDER
from jobtui.model.units import Size
from jobtui.schedulers import rows, runtime
from jobtui.schedulers.base import names_files_natively, site_directives
from jobtui.schedulers.building import software_link
from jobtui.schedulers.htcondor import expressions, site
from jobtui.schedulers.htcondor.client import literal, quoted
from jobtui.schedulers.htcondor.gpus import gpu_conditions
from jobtui.schedulers.htcondor.program import HOME, SANDBOX_USAGE, TOP, Program, is_parallel, parcels_of
from jobtui.schedulers.runtime import secrets

Settings = dict[str, object]

# Where the user sets one of these too, both conditions hold, or either reason counts.
JOINED = {"requirements": "&&", "require_gpus": "&&", "periodic_remove": "||", "periodic_release": "||"}
# From a file, so that the script can start itself again. On shared files, HTCondor 25 leaves the scratch folder out of
# a container, and the job's ad with it. So the script gets another folder, and the counts as arguments.
_RUN_STDIN = literal(
    '[ -d ""$_CONDOR_SCRATCH_DIR"" ] || export _CONDOR_SCRATCH_DIR=""$(mktemp -d /tmp/jobtui.XXXXXX)""; '
    's=$_CONDOR_SCRATCH_DIR/.jobtui-script; cat >""$s"" && exec /bin/sh ""$s"" ""$@""'
)
_COUNTS = "$$([NumJobStarts?:0]) $$([NumJobCompletions?:0])"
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


class SubmitFile:
    def __init__(self, plan: Plan, step: Step) -> None:
        self.plan, self.step, self.spec = plan, step, step.spec
        self.macros: dict[str, None] = {}  # the parameters that the submit file itself uses
        self.program = Program(plan, step)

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
        ours = self._settings(offset, is_node=batch is None)
        commands = site_directives(self.plan.profile, ours, self._native(ours))
        lines = [
            f"{name} = {value}".rstrip() + ("$(nothing)" if value.endswith("\\") else "")
            for name, value in commands.items()
        ]
        return "\n".join([*lines, self._queue(batch)]) + "\n"

    def _native(self, ours: Settings) -> dict[str, str]:
        native = {}
        for name, typed in self.spec.native.htcondor.items():
            value, own = self.with_macros(typed), ours.get(name.lower())
            if self.plan.base:  # condor_submit runs in the run's folder
                value = value.replace("$ENV(PWD)", literal(self.plan.base))
            if own and value and name.lower() in JOINED:
                value = f"({own}) {JOINED[name.lower()]} ({value})"
            elif own and name.lower() == "transfer_input_files":
                value = f"{own}, {value}"
            elif own and name.lower() == "transfer_output_files":
                value = ", ".join(filter(None, [value.strip('"'), str(own)]))
            elif own and name.lower() == "transfer_output_remaps":
                value = '"' + "; ".join(filter(None, (each.strip('"; ') for each in (value, str(own))))) + '"'
            native[name] = value
        return native

    def _queue(self, batch: range | None) -> str:
        if batch is None or not self.macros:
            return f"queue {len(batch)}" if batch and len(batch) > 1 else "queue"
        items = "".join(f"{n}, {', '.join(map(_item, self.macro_values(n).values()))}\n" for n in batch)
        macros = "".join(f"{name} = {value}\n" for name, value in _SEPARATORS.values() if f"$({name})" in items)
        return f"{macros}queue jobtui.row, {', '.join(self.macro_values(batch.start))} from (\n{items})"

    def _settings(self, offset: str, is_node: bool) -> Settings:
        plan, spec, step = self.plan, self.spec, self.step
        is_throttled = not is_node and step.count > 1 and not step.crew
        return {
            "batch_name": literal(plan.job_name(step)),
            **self._position_macros(offset),
            **self._universe(),
            **self._executable(f"$(Process) {offset} $(Cluster)"),
            "initialdir": "" if self.program.enters_workdir else self.path(self._initial_folder),
            **self._logs(),
            **self._requests(),
            **self._conditions(),
            **site.attributes(plan.profile, spec, step.job_time),
            "priority": spec.placement.priority,
            **self._mail(),
            "max_materialize": spec.throttle if is_throttled else None,
            **(expressions.time_backstop(step) if plan.id else {}),
            **expressions.starting_again(step, self.program.minds_limit),
            **self._transfer(),
            "+JobtuiTasks": plan.id and f'"{plan.id}/{step.name}/{offset}"',
        }

    @property
    def _initial_folder(self) -> str:
        has_own_folder = self.step.inside_upload is not None and not names_files_natively(self.spec)
        return self.step.project if has_own_folder else self.spec.workdir

    def _position_macros(self, offset: str) -> Settings:
        return {
            "jobtui.position": self.program.carries and f"$(Process) + {offset}",
            "jobtui.table": self.program.tables > 1 and f"($(Process) + {offset}) / {rows.ROWS_PER_FILE}",
        }

    @property
    def _table_number(self) -> str:
        return "$INT(jobtui.table)" if self.program.tables > 1 else "0"

    def _universe(self) -> Settings:
        spec = self.spec
        if is_parallel(spec):
            starts_on_each_node = spec.mpi.launcher in ("srun", "torchrun")
            return {
                "universe": "parallel",
                "machine_count": spec.resources.nodes,
                "+ParallelShutdownPolicy": starts_on_each_node and '"WAIT_FOR_ALL"',
            }
        if not self.program.in_container:
            return {}
        is_on_nodes = self.plan.profile.htcondor.shared_filesystem is not False and "://" not in spec.container.address
        return {
            "universe": "container",
            "container_image": self.path(spec.container.address),
            "transfer_container": is_on_nodes and "false",
        }

    def _executable(self, arguments: str) -> Settings:
        program = self.program
        if not program.in_container:
            return {
                "executable": self.in_folder(program.name) if self.plan.folder else program.name,
                "arguments": arguments,
            }
        shell: Settings = {"executable": "/bin/sh", "transfer_executable": "false"}
        if program.in_sandbox:
            return shell | {"arguments": f"./{program.name} {arguments}"}
        # The run's folder is not mounted in the container, so the script comes in on stdin.
        return shell | {
            "input": self.in_folder(program.bundle_name(self._table_number)),
            "arguments": f'''"-c '{_RUN_STDIN}' job {arguments} {_COUNTS}"''',
        }

    def _logs(self) -> Settings:
        start = self.in_folder("logs/") if self.plan.folder else f"{self.plan.stem(self.step)}."
        logs: Settings = {
            "output": f"{start}$(Cluster).$(Process).out",
            "error": f"{start}$(Cluster).$(Process).err",
            "log": self.in_folder("journal/events.log") if self.plan.folder else f"{start}log",
        }
        if not self.program.in_sandbox:
            has_own_logs = {"output", "error"} & set(map(str.lower, self.spec.native.htcondor))
            return logs | {"erase_output_and_error_on_restart": not has_own_logs and "false"}
        if self.step.crew:  # its stdout is its journal
            journal = self.in_folder("journal/") if self.plan.folder else start
            logs |= {"output": f"{journal}$(Cluster).$(Process).tasks", "stream_output": "true"}
            logs["erase_output_and_error_on_restart"] = "false"
        return logs

    def _requests(self) -> Settings:
        resources = self.spec.resources
        per_node = resources.tasks_per_node and (resources.cpus or 1) * resources.tasks_per_node
        return {
            "request_cpus": per_node or resources.cpus,
            "request_memory": resources.memory and _size(resources.memory),
            "request_disk": resources.disk and _size(resources.disk),
            "request_gpus": resources.gpus.wanted or None,
            "allowed_execute_duration": self.step.job_time and int(self.step.job_time),
        }

    def _conditions(self) -> Settings:
        spec, schedule = self.spec, self.spec.schedule
        is_old_pool = self.plan.profile.gpu_request == "CUDADeviceName"
        gpu_terms = gpu_conditions(self.step, "CUDA" if is_old_pool else "")
        requirements = list(gpu_terms) if is_old_pool else []
        requirements += site.time_requirements(self.plan.profile, self.step.job_time)
        removals = [expressions.HELD_FOR_GOOD] if spec.on_failure else []
        if schedule.not_before:
            requirements.append(f"time() >= {schedule.not_before.epoch()}")
        if schedule.not_after:
            in_time, too_late = f"time() <= {schedule.not_after.epoch()}", f"time() > {schedule.not_after.epoch()}"
            if spec.checkpoint.settled() or self.step.crew:  # what has begun in time may go on
                in_time, too_late = f"({in_time} || NumJobStarts > 0)", f"{too_late} && NumJobStarts == 0"
            requirements.append(in_time)
            removals.insert(0, f"JobStatus == 1 && {too_late}")
        return {
            "require_gpus": "" if is_old_pool else " && ".join(gpu_terms),
            "requirements": " && ".join(requirements),
            "periodic_remove": " || ".join(removals),
        }

    def _mail(self) -> Settings:
        events = self.spec.notify.wanted
        if not events or self.plan.profile.mail is False:
            return {}
        when = "Always" if "begin" in events else "Complete" if "end" in events else "Error"
        return {"notify_user": literal(self.spec.notify.email), "notification": when}

    def _transfer(self) -> Settings:
        program = self.program
        if self.step.crew and not program.in_sandbox:
            return {"should_transfer_files": "NO"}  # workers share the run's folder
        inputs = [self.path(source) for source in program.brought_inputs] + self._runtime_files()
        if not program.in_sandbox:
            return {"transfer_input_files": ", ".join(inputs)}
        if program.script.is_plain:
            return {"should_transfer_files": "YES", "transfer_input_files": ", ".join(inputs)}
        homes = {HOME: self.in_folder(".").removesuffix("/.")}
        if program.brings_usage:
            homes[SANDBOX_USAGE] = self.in_folder(USAGE if self.step.crew else f"{USAGE}/$(Cluster).$(Process)")
        return {
            "should_transfer_files": "YES",
            "+JobtuiJournal": self.step.crew and self.plan.folder and self._journal_after_hold(),
            "when_to_transfer_output": program.outlasts_eviction and "ON_EXIT_OR_EVICT",
            "transfer_input_files": ", ".join([*inputs, *self._sandbox_files()]),
            "transfer_output_files": ", ".join([*homes, *([TOP] if program.returns_top else [])]),
            "transfer_output_remaps": '"' + "; ".join(f"{name} = {home}" for name, home in homes.items()) + '"',
        }

    def _sandbox_files(self) -> list[str]:
        step, program = self.step, self.program
        names = [f"jobtui-code.{posixpath.basename(step.project)}.tar"] if step.project else []
        links = [Need("data", source).link for source in step.spec.files.data]
        links += [software_link(step, is_packed=True)] if step.spec.software else []
        names += [f"{PREPARED}/jobtui-{link}.tar" for link in links if self.plan.folder]
        own_row = self.plan.steps_of_own_row(step)
        names += [parcels_of(name) for name in self.plan.steps_before(step) if name not in own_row]
        if program.takes_rows:
            names.append(program.rows_folder("$(offset)"))
        if step.crew and self.plan.folder:
            names.append(f"{program.pack_folder}/{CANCEL_MARKS}")
        after_hold = ["$$([JobtuiJournal])"] if step.crew and self.plan.folder else []
        if program.carries:
            is_numbered_by_position = step.crew or step.tasks.indices[-1] == step.count - 1
            number = "$INT(jobtui.position)" if is_numbered_by_position else self.with_macros("{index}")
            names.append(program.carried_name(number))
        image = [self.path(step.spec.container.image)] if step.images and not program.in_container else []
        return [*map(self.in_folder, names), *image, *after_hold]

    def _journal_after_hold(self) -> str:
        """A worker's own, which tells what it was at. Until there is one, a file that it has no use for stands in."""
        folder, other = (literal(quoted(f"{self.plan.folder}/{name}")) for name in ("journal/", runtime.SUBMIT_FILE))
        journal = f'strcat({folder}, ClusterId, ".", ProcId, ".tasks")'
        return f"ifThenElse((NumHolds ?: 0) > 0 && NumJobStarts > 0, {journal}, {other})"

    def _runtime_files(self) -> list[str]:
        program = self.program
        if program.is_bundled:
            return []
        names = [program.name] if program.in_container else []
        if not program.script.is_plain:
            names.append(runtime.NODE_FILE)
        if private := secrets.file_of(self.step):
            names.append(private)
        if program.script.table:
            numbers = map(str, range(program.tables)) if self.step.crew else [self._table_number]
            names += [f"{program.script.table}.{number}" for number in numbers]
        return [self.in_folder(name) for name in names]


def _item(value: str) -> str:
    return re.sub("[, \t]", lambda match: f"$({_SEPARATORS[match[0]][0]})", value) or "$(nothing)"


def _size(size: Size) -> str:
    return f"{size // 1024}GB" if size % 1024 == 0 else f"{size:d}MB"
