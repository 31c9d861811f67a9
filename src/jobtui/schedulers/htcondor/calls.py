"""The calls that jobtui makes to HTCondor."""

from __future__ import annotations

import re
import shlex
import time
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from jobtui.model.errors import Problem
from jobtui.model.job import ACTIVE, Action, Job
from jobtui.model.plan import Plan, Step
from jobtui.model.profile import Profile
from jobtui.model.run import FolderKind, Keeping
from jobtui.model.run_folder import CANCEL_MARKS
from jobtui.model.spec import Spec
from jobtui.schedulers.base import NODE_PATIENCE, TRIAL_REPORT, Answer, Scheduler, Wiring
from jobtui.schedulers.htcondor import caveats, driver, parcels, render, spool
from jobtui.schedulers.htcondor.client import literal, schedd_option
from jobtui.schedulers.htcondor.program import Program, in_sandbox, suits_container_universe
from jobtui.schedulers.htcondor.queries import HTCondorQueries
from jobtui.schedulers.htcondor.site import helper_attributes, time_attributes
from jobtui.schedulers.queries import in_chunks

if TYPE_CHECKING:
    from jobtui.model.inventory import Inventory, Node
    from jobtui.model.lessons import Lessons
    from jobtui.model.load import Load

_ABOUT_THE_PROGRAM = re.compile(r"(executable|arguments|output|error|log|max_retries|erase_\w+|on_exit_remove|queue)\b")
_NOTHING_TO_DO = re.compile("not found|Couldn't find|already|not held", re.IGNORECASE)


class HTCondor(HTCondorQueries, Scheduler):
    allowed = Scheduler.allowed | {"hold": ACTIVE - {"held"}}

    def caveats(self, spec: Spec) -> list[Problem]:
        return caveats.caveats(spec, self.profile)

    def overruled(self, spec: Spec) -> dict[str, str]:
        return caveats.overruled(spec, self.profile)

    def render(self, plan: Plan) -> dict[str, str]:
        return driver.render_run(plan, self.commands)

    def runs_in_sandbox(self, spec: Spec) -> bool:
        return in_sandbox(spec, self.profile)

    def pulls_images(self, spec: Spec) -> bool:
        """A pool that starts the container itself may have only Docker, which runs no such file."""
        if not suits_container_universe(spec, self.profile):
            return super().pulls_images(spec)
        return bool(self.client.machines(["Name"], "HasSIF =?= true && SlotID == 1"))

    def keeping(self, plan: Plan, step: Step) -> Keeping:
        program = Program(plan, step)
        folder: FolderKind = "" if program.is_bundled else "own" if program.script.has_folder else "shared"
        return Keeping(folder, program.script.names_outputs, program.outlasts_eviction)

    def parcel_script(self, plan: Plan, is_rerun: bool) -> str:
        return parcels.packing_script(plan, is_rerun)

    def rescue(self, held: Sequence[Job]) -> None:
        login = self.commands.transport.login
        spool.rescue(self.client, held, self.profile.runs_folder(login.home, login.user))

    def is_one_call(self, plan: Plan) -> bool:
        return driver.is_one_call(plan)

    def render_native(self, plan: Plan, path: str, kind: str) -> dict[str, str]:
        return driver.render_native(plan, self.commands, path, kind)

    def render_trial(self, plan: Plan, script: str) -> dict[str, str]:
        """It runs in a sandbox, where it starts whatever the nodes share, and its report comes back as its output."""
        step = plan.steps[0]
        settings = {
            "executable": literal(f"{plan.folder}/job.sh"),
            "output": literal(f"{plan.folder}/{TRIAL_REPORT}"),
            "should_transfer_files": "YES",
            "transfer_output_files": '""',
        }
        lines = [*self._requests_only(replace(plan, folder=""), step), *(f"{k} = {v}" for k, v in settings.items())]
        files = {"job.sub": "\n".join([*lines, "queue\n"]), "job.sh": f"#!/bin/sh\n{script}"}
        return files | driver.render_native(plan, self.commands, f"{plan.folder}/job.sub", "htcondor")

    def _requests_only(self, plan: Plan, step: Step) -> list[str]:
        """The lines of a step's submit file that do not concern its program."""
        lines = render.SubmitFile(plan, step).text(range(1)).splitlines()
        return [line for line in lines if not _ABOUT_THE_PROGRAM.match(line)]

    def interactive_script(self, plan: Plan) -> str:
        step = plan.steps[0]
        kept = "\n".join([render.environment(step.spec), *self._requests_only(plan, step), "queue"])
        submit = shlex.join(
            [self.profile.tools.commands.get("condor_submit", "condor_submit"), *schedd_option(self.schedds[0].name)]
        )
        return (
            f"{self.commands.preamble}file=$(mktemp) && trap 'rm -f \"$file\"' EXIT\n"
            f'printf "%s\\n" {shlex.quote(kept)} >"$file" && {submit} -interactive "$file"'
        )

    def entry_script(self, job: Job, command: Sequence[str], wiring: Wiring) -> str:
        options = ["-ssh", "ssh -oLogLevel=ERROR -enone " + ("-tt" if wiring == "terminal" else "-T")]
        words = [*schedd_option(job.schedd), *options, f"{job.group}.{job.index or 0}", f"exec {shlex.join(command)}"]
        return f"{self.commands.preamble}exec {self.commands.line(['condor_ssh_to_job', *words])}"

    def process_signs(self, job: Job) -> str:
        return '"_CONDOR_JOB_AD=$_CONDOR_JOB_AD"'

    def entry_refusal(self, words: str) -> str:
        if "ENABLE_SSH_TO_JOB" in words:
            return "the site has switched off condor_ssh_to_job, which is HTCondor's only way in"
        if re.search("is not running|job is finished", words):
            return "it has just ended"
        return "condor_ssh_to_job, which is HTCondor's only way in, failed or is not allowed here"

    def is_too_early(self, words: str) -> bool:
        return bool(
            re.search("not (yet )?(ready|initialized|running)|Failed to get (address|starter)|-auto-retry", words)
        )

    def _for_each_schedd(self, tool: str, targets: Sequence[Job], *words: str) -> Iterator[list[str]]:
        for schedd in dict.fromkeys(job.schedd for job in targets):
            ids = [
                job.group if job.index is None else f"{job.group}.{job.index}"
                for job in targets
                if job.schedd == schedd
            ]
            yield from ([tool, *schedd_option(schedd), *chunk, *words] for chunk in in_chunks(ids))

    def action_commands(self, action: Action, targets: Sequence[Job]) -> list[list[str]]:
        return list(self._for_each_schedd("condor_rm" if action == "cancel" else f"condor_{action}", targets))

    def edit_commands(self, targets: Sequence[Job], changes: Spec) -> list[list[str]]:
        resources = changes.resources
        numbers = {
            "RequestMemory": resources.memory,
            "RequestCpus": resources.cpus,
            "RequestGpus": resources.gpus.count,
            "RequestDisk": resources.disk and resources.disk * 1024,
            "AllowedExecuteDuration": resources.time,
            "JobPrio": changes.placement.priority,
            **time_attributes(self.profile, resources.time),
        }
        words = [f"{name}={value:d}" for name, value in numbers.items() if value is not None]
        words += [f"{name.lstrip('+')}={value}" for name, value in changes.native.htcondor.items()]
        return list(self._for_each_schedd("condor_qedit", targets, *words))

    def apply(self, commands: Sequence[Sequence[str]]) -> None:
        for argv in commands:
            result = self.commands.attempt(*argv)
            if not _NOTHING_TO_DO.search(result.stderr):
                result.checked()

    def tell_workers(self, cancelled: Sequence[Job]) -> None:
        """A worker that starts later gets them among its inputs."""
        for run, group, schedd in {(task.run, task.group, task.schedd) for task in cancelled}:
            marks = [f"{CANCEL_MARKS}/{task.index}" for task in cancelled if task.group == group]
            for chunk in in_chunks(marks):
                self._run_in_workers(run, group, schedd, shlex.join(["touch", *chunk]))

    def _run_in_workers(self, run: str, group: str, schedd: str, command: str) -> None:
        """It may run twice in one. They are listed anew for each try, since the one that refused may have ended."""
        deadline = time.monotonic() + NODE_PATIENCE
        while True:
            results = [
                self.commands.attempt("condor_ssh_to_job", *schedd_option(schedd), worker, command)
                for worker in self.sandboxed_workers(run, group, schedd)
            ]
            failed = [result for result in results if result.status]
            if not failed:
                return
            for result in failed:
                if not self.is_too_early(result.stderr) or time.monotonic() > deadline:
                    result.checked()
            time.sleep(1)

    def dry_run(self, plan: Plan, folder: str = "") -> dict[str, Answer]:
        """It reads the files and never asks the schedd, so a pool's submit requirements have no say in it."""
        alone = replace(plan, folder="")
        texts = {plan.job_name(step): render.SubmitFile(alone, step).text(range(1)) for step in plan.steps}
        if driver.needs_dag(plan) or driver.helper_files(plan):
            helper = ["universe = scheduler", "executable = submit.sh", *helper_attributes(plan), "queue\n"]
            texts[f"{plan.name}.next"] = "\n".join(helper)
        return {name: self._try_file(text) for name, text in texts.items()}

    def _try_file(self, text: str) -> Answer:
        """The files that it names are yet to be made."""
        text = re.sub(r"(?m)^(executable|input) = .*", r"\1 = /bin/sh", text)
        text = re.sub(r"(?m)^(initialdir|transfer_input_files) = .*\n", "", text)
        submit = self.commands.line(["condor_submit", "-dry-run", "/dev/null", "-disable"])
        script = f"""\
{self.commands.preamble}file=$(mktemp) || exit
trap 'rm -f "$file"' EXIT
cat >"$file" && {submit} "$file" 2>&1"""
        result = self.commands.transport.run(script, [text.encode()])
        words = re.sub(r"(?m)^(Dry-Run job\(s\)\.*|\d+ job\(s\) dry-run .*)$", "", result.text + result.stderr).strip()
        return Answer(is_accepted=not result.status, words=words, is_sites_own=False)

    def batch_limit(self) -> int | None:
        limit = self.client.setting("MAX_JOBS_PER_SUBMISSION")
        return int(limit) if limit.isdecimal() else None

    def inventory(self) -> Inventory:
        from jobtui.schedulers.htcondor.inventory import inventory

        return inventory(self.client)

    def load(self, inventory: Inventory) -> Load:
        from jobtui.schedulers.htcondor.load import read_load

        return read_load(self.client, inventory, self.profile, {each.name: each.suffix for each in self.schedds})

    def nodes_for(self, plan: Plan, nodes: Sequence[Node]) -> list[Node]:
        from jobtui.schedulers.htcondor.places import nodes_for

        return nodes_for(self.client, plan, nodes)

    def edits_between(self, job: Job, before: Plan, after: Plan) -> dict[str, str]:
        from jobtui.schedulers.htcondor.places import edits_between

        return edits_between(before, after)

    def discover(self) -> Profile:
        from jobtui.schedulers.htcondor.learning import read_pool

        return read_pool(self.client)

    def learn(self, lessons: Lessons) -> None:
        from jobtui.schedulers.htcondor.learning import learn

        learn(self.client, lessons)

    def without_shared_files(self) -> dict[str, str]:
        return {"htcondor.shared_filesystem": "false"}
