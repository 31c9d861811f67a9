"""The script that an HTCondor job runs, and where: on shared files, in a sandbox, or in the pool's own container."""

from __future__ import annotations

import re
import shlex

from jobtui.model.plan import Plan, Step
from jobtui.model.profile import Profile
from jobtui.model.run import packed_group
from jobtui.model.run_folder import CANCEL_MARKS
from jobtui.model.spec import Spec
from jobtui.schedulers import rows
from jobtui.schedulers.launch import MPI_LAUNCHERS, mpirun, ranks_per_node
from jobtui.schedulers.runtime import node_runtime, secrets
from jobtui.schedulers.script import JobScript, Setting

PACKED_LOGS = "jobtui-logs"  # in a worker's sandbox, as in sandbox.sh
SANDBOX_USAGE = ".jobtui-usage"  # likewise: the file of samples, or a worker's folder of them
HOME, TOP = "jobtui-home", "jobtui-top/"  # likewise: what goes to the run's folder, and what to the working folder
_OWN_TRANSFER = {"transfer_output_files", "transfer_output_remaps", "output_destination"}
_OWN_HOLDS = {"on_exit_hold", "on_exit_hold_reason", "on_exit_hold_subcode", "allowed_execute_duration"}


def is_parallel(spec: Spec) -> bool:
    return (spec.resources.nodes or 1) > 1


def suits_container_universe(spec: Spec, profile: Profile) -> bool:
    needs_more = spec.container.mounts or spec.container.options or "input" in map(str.lower, spec.native.htcondor)
    is_plain = not (needs_more or spec.mpi.launcher or is_parallel(spec))
    return bool(spec.container.image) and is_plain and profile.htcondor.containers is not False


def in_sandbox(spec: Spec, profile: Profile, runs_in_upload: bool = False) -> bool:
    asked = {name.lower(): value.strip().lower() for name, value in spec.native.htcondor.items()}
    if "should_transfer_files" in asked:
        return asked["should_transfer_files"] == "yes"
    # A container sees its working folder, but not the run's.
    keeps_from_container = suits_container_universe(spec, profile) and bool(spec.files.outputs or runs_in_upload)
    return profile.htcondor.shared_filesystem is False or keeps_from_container


def step_is_in_sandbox(plan: Plan, step: Step) -> bool:
    """A packed step calls Apptainer instead, since its workers share the run's folder."""
    return in_sandbox(step.spec, plan.profile, runs_in_upload=step.inside_upload is not None and not step.crew)


def parcels_of(step: str) -> str:
    """The folder, as in runtime/folder.sh."""
    return f"parcels/jobtui-step.{step}"


class Program:
    def __init__(self, plan: Plan, step: Step) -> None:
        spec = step.spec
        self.plan, self.step, self.name = plan, step, f"{plan.stem(step)}.sh"
        self.in_sandbox = step_is_in_sandbox(plan, step)
        native = set(map(str.lower, spec.native.htcondor))
        self.lists_outputs = self.in_sandbox and "transfer_output_files" in native
        # HTCondor's own containers cannot mount the run's folder.
        reads_run_folder = plan.reads_outputs(step) or step.crew or spec.files.data or secrets.file_of(step)
        needs_run_folder = bool(reads_run_folder) and not self.in_sandbox
        self.in_container = suits_container_universe(spec, plan.profile) and not needs_run_folder
        self.is_bundled = self.in_container and not self.in_sandbox
        self.enters_workdir = bool(step.crew) and not self.in_sandbox  # each of a worker's tasks may have its own
        starts_again = spec.retry.attempts or spec.memory_ladder() or spec.checkpoint.settled() or step.crew
        self.carries = self.in_sandbox and bool(starts_again or plan.folder)
        # At an eviction, HTCondor would hold a job that has yet to make a file of the user's own list.
        has_own_timing = self.lists_outputs or "when_to_transfer_output" in native or is_parallel(spec)
        self.outlasts_eviction = self.carries and not has_own_timing
        may_hold = bool(plan.folder and step.job_time) and not (step.crew or is_parallel(spec) or native & _OWN_HOLDS)
        self.minds_limit = self.in_sandbox and may_hold
        # HTCondor itself brings a job's new top files to its working folder, and a program may count on that.
        goes_elsewhere = native & _OWN_TRANSFER or not (step.project or spec.files.outputs)
        self.returns_top = self.in_sandbox and bool(goes_elsewhere) and not (step.crew or self.lists_outputs)
        is_whole_path = re.compile(r"[/~]|\w+://").match
        self.brought_inputs = tuple(
            path for path in spec.files.inputs if step.inside_upload is None or is_whole_path(path)
        )
        has_own_transfer = is_parallel(spec) or bool(native & _OWN_TRANSFER)
        self.brings_usage = self.in_sandbox and bool(plan.folder) and not has_own_transfer
        # A worker needs its tasks' marks, and any follower the parcels of its own rows and no others.
        self.takes_rows = self.in_sandbox and bool(plan.steps_of_own_row(step) or (spec.after_each and step.crew))
        self.pack_folder = f"packs/{packed_group(plan.id, step.name)}"
        self.script = JobScript(plan, step, self._setting(), self.name)
        self.tables = -(-step.count // rows.ROWS_PER_FILE) if self.script.table else 0

    def files(self) -> dict[str, str]:
        if self.is_bundled:
            return {self.bundle_name(str(number)): text for number, text in enumerate(self.script.bundles())}
        numbers = range(self.step.jobs) if self.step.crew else self.step.tasks.indices
        carried = [self.carried_name(str(number)) for number in numbers] if self.carries else []
        files = self.script.files() | dict.fromkeys(carried, "")
        if self.in_sandbox and self.step.crew and self.plan.folder:
            files[f"{self.pack_folder}/{CANCEL_MARKS}/none"] = ""  # so that there is a folder to send
        return files

    def bundle_name(self, number: str) -> str:
        return f"{self.plan.stem(self.step)}.{number}.sh" if self.tables > 1 else self.name

    def carried_name(self, number: str) -> str:
        """What a job takes from one start to the next, by a worker's position or a task's index."""
        if self.step.crew:
            return f"carry/jobtui-carried.{self.step.name}.{number}"
        return f"{parcels_of(self.step.name)}/jobtui-parcel.{number}.tar"

    def rows_folder(self, position: str) -> str:
        """What turns.sh gathers for one job."""
        return f"rows/{self.step.name}/{position}/jobtui-rows"

    def _setting(self) -> Setting:
        spec, folder = self.step.spec, self.plan.folder
        if self.is_bundled:
            find_folder = "jobtui_folder=${_CONDOR_SCRATCH_DIR:-$PWD}"
        else:  # if HTCondor has copied the script to the node, the runtime is there too
            find_folder = 'jobtui_folder=$(cd "$(dirname "$0")" && pwd)'
        place = "jobtui_in_sandbox" if self.in_sandbox else folder and f"JOBTUI_RUN={shlex.quote(folder)}"
        kill_signal = spec.native.htcondor.get("kill_sig", "").upper().removeprefix("SIG")
        return Setting(
            runtime=node_runtime("htcondor/node.sh", "htcondor/sandbox.sh", "htcondor/parallel.sh"),
            position="$1 + $2",
            group="$3",
            find_folder=find_folder,
            preamble='export PATH HOME="${HOME:-$(echo ~)}" # a job starts with almost no environment',
            settings=(
                place,
                "jobtui_brings_usage=1" if self.brings_usage else "",
                "jobtui_minds_limit=1" if self.minds_limit else "",
                "jobtui_returns=listed" if self.lists_outputs else "jobtui_returns=top" if self.returns_top else "",
            ),
            enters_workdir=self.enters_workdir,
            retries_itself=not (self.step.crew or spec.checkpoint.settled()),
            stager="jobtui_take_inputs" if self.in_sandbox else "jobtui_fetch",
            brought_inputs=self.brought_inputs if self.in_sandbox else (),
            sees_run_folder=not self.is_bundled,
            has_parcels=bool(folder) and any(step_is_in_sandbox(self.plan, step) for step in self.plan.steps),
            names_outputs=self.lists_outputs,
            keeps_marks=bool(self.step.crew),
            in_container=self.in_container,
            in_sandbox=self.in_sandbox,
            launcher=_mpirun(spec) if spec.mpi.launcher in MPI_LAUNCHERS else "",
            relayed_signals=(kill_signal,) if kill_signal.isalnum() and kill_signal not in ("TERM", "KILL") else (),
        )


def _mpirun(spec: Spec) -> str:
    """The other nodes go by names that only the remote shell of parallel.sh knows."""
    hosts = ["$(uname -n)", *(f"jobtui-node{rank}" for rank in range(1, spec.resources.nodes or 1))]
    if spec.mpi.launcher == "openmpi":
        slots = ",".join(f"{host}:{ranks_per_node(spec)}" for host in hosts)
        return f'{mpirun(spec)} --host "{slots}"'
    if len(hosts) == 1:
        return mpirun(spec)
    option = "-bootstrap" if spec.mpi.launcher == "intelmpi" else "-launcher"
    return f'{mpirun(spec)} {option} rsh {option}-exec "$jobtui_nodes/rsh" -hosts "{",".join(hosts)}"'
