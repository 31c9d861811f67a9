"""The script that an HTCondor job runs, and where: on shared files, in a sandbox, or in the pool's own container."""

from __future__ import annotations

import shlex

from jobtui.model.profile import Profile
from jobtui.model.run import CANCEL_MARKS, Plan, Run, Step, packed_group
from jobtui.model.spec import Spec
from jobtui.schedulers import rows
from jobtui.schedulers.launch import MPI_LAUNCHERS, mpirun, ranks_per_node
from jobtui.schedulers.runtime import node_runtime
from jobtui.schedulers.script import JobScript, Setting

PACKED_LOGS = "jobtui-logs"  # in a worker's sandbox, as in sandbox.sh
SANDBOX_USAGE = ".jobtui-usage"  # likewise: the file of samples, or a worker's folder of them
_OWN_TRANSFER = {"transfer_output_files", "transfer_output_remaps", "output_destination"}


def is_parallel(spec: Spec) -> bool:
    return (spec.resources.nodes or 1) > 1


def _suits_container_universe(spec: Spec, profile: Profile) -> bool:
    needs_more = spec.container.mounts or spec.container.options or "input" in map(str.lower, spec.native.htcondor)
    is_plain = not (needs_more or spec.mpi.launcher or is_parallel(spec))
    return bool(spec.container.image) and is_plain and profile.htcondor.containers is not False


def in_sandbox(spec: Spec, profile: Profile) -> bool:
    asked = {name.lower(): value.strip().lower() for name, value in spec.native.htcondor.items()}
    if "should_transfer_files" in asked:
        return asked["should_transfer_files"] == "yes"
    # A container sees its working folder, but not the run's.
    keeps_from_container = _suits_container_universe(spec, profile) and bool(spec.files.outputs)
    return profile.htcondor.shared_filesystem is False or keeps_from_container


class Program:
    def __init__(self, plan: Plan, step: Step) -> None:
        spec = step.spec
        self.plan, self.step, self.name = plan, step, f"{plan.stem(step)}.sh"
        self.in_sandbox = in_sandbox(spec, plan.profile)
        # HTCondor's own containers cannot mount the run's folder.
        needs_run_folder = bool(plan.reads_outputs(step) or step.crew) and not self.in_sandbox
        self.in_container = _suits_container_universe(spec, plan.profile) and not needs_run_folder
        self.is_bundled = self.in_container and not self.in_sandbox
        self.enters_workdir = bool(step.crew) and not self.in_sandbox  # each of a worker's tasks may have its own
        starts_again = spec.retry.attempts or spec.memory_ladder() or spec.checkpoint.settled() or step.crew
        self.carries = self.in_sandbox and bool(starts_again)
        has_own_transfer = is_parallel(spec) or bool(_OWN_TRANSFER.intersection(map(str.lower, spec.native.htcondor)))
        self.brings_usage = self.in_sandbox and bool(plan.folder) and not has_own_transfer
        self.pack_folder = f"packs/{packed_group(plan.id, step.name)}"
        self.script = JobScript(plan, step, self._setting(), self.name)
        self.tables = -(-step.count // rows.ROWS_PER_FILE) if self.script.table else 0

    def files(self) -> dict[str, str]:
        if self.is_bundled:
            return {self.bundle_name(str(number)): text for number, text in enumerate(self.script.bundles())}
        carried = [self.carried_name(str(position)) for position in range(self.step.jobs)] if self.carries else []
        files = self.script.files() | dict.fromkeys(carried, "")
        if self.in_sandbox and self.step.crew and self.plan.folder:
            files[f"{self.pack_folder}/{CANCEL_MARKS}/none"] = ""  # so that there is a folder to send
        return files

    def bundle_name(self, number: str) -> str:
        return f"{self.plan.stem(self.step)}.{number}.sh" if self.tables > 1 else self.name

    def carried_name(self, position: str) -> str:
        return f"carry/jobtui-carried.{self.step.name}.{position}"

    def inherit(self, parent: Run, parent_folder: str) -> str:
        """sh text that copies the files that each task last carried, without the logs and the count of its starts."""
        earlier = next((step for step in parent.steps if step.name == self.step.name), None)
        if not (earlier and self.carries and self.step.spec.checkpoint.settled()) or self.step.crew or earlier.workers:
            return ""
        position_of = {index: position for position, index in enumerate(earlier.indices or range(earlier.count))}
        indices = self.step.tasks.indices
        moves = " ".join(f"{position_of[index]}:{new}" for new, index in enumerate(indices) if index in position_of)
        old, new = (shlex.quote(f"{top}/{self.carried_name('')}") for top in (parent_folder, self.plan.folder))
        return f"""for move in {moves}; do
  from={old}${{move%:*}} to={new}${{move#*:}}
  if tar -tf "$from" ./.jobtui-state/start >/dev/null 2>&1; then
    tar --delete -f - ./.jobtui-state <"$from" >"$to"
  elif [ -s "$from" ]; then
    cp "$from" "$to"
  fi || return
done"""

    def _setting(self) -> Setting:
        spec, folder = self.step.spec, self.plan.folder
        if self.is_bundled:
            find_folder = "jobtui_folder=${_CONDOR_SCRATCH_DIR:-$PWD}"
        else:  # if HTCondor has copied the script to the node, the runtime is there too
            find_folder = 'jobtui_folder=$(cd "$(dirname "$0")" && pwd)'
        if self.in_sandbox:
            place = "jobtui_in_sandbox; jobtui_carries=1" if self.carries else "jobtui_in_sandbox"
        else:
            place = folder and f"JOBTUI_RUN={shlex.quote(folder)}"
        kill_signal = spec.native.htcondor.get("kill_sig", "").upper().removeprefix("SIG")
        return Setting(
            runtime=node_runtime("htcondor/node.sh", "htcondor/sandbox.sh", "htcondor/parallel.sh"),
            position="$1 + $2",
            group="$3",
            find_folder=find_folder,
            preamble='export PATH HOME="${HOME:-$(echo ~)}" # a job starts with almost no environment',
            settings=(place, "jobtui_brings_usage=1" if self.brings_usage else ""),
            enters_workdir=self.enters_workdir,
            retries_itself=not (self.step.crew or spec.checkpoint.settled()),
            stager="" if self.in_sandbox else "jobtui_fetch",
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
