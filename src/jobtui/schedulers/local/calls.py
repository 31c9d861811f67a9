"""The local scheduler: it starts a runner for each run, and reads what the runners publish."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from jobtui.model.errors import Problem
from jobtui.model.inventory import Inventory, PartitionStock
from jobtui.model.job import Action, Job
from jobtui.model.profile import Profile
from jobtui.model.run import Plan, Step
from jobtui.model.spec import Retry, Spec
from jobtui.schedulers.base import Listing, Scheduler, session_shell
from jobtui.schedulers.local import runner
from jobtui.schedulers.placeholders import as_word
from jobtui.schedulers.script import Host, mpirun, or_exit, render_script


class Local(Scheduler):
    title = "This machine"

    @property
    def _runs(self) -> Path:
        return Path(self.profile.runs_folder(self.commands.transport.login.home))

    def caveats(self, spec: Spec) -> list[Problem]:
        resources = spec.resources
        ignored = {
            "resources.memory": resources.memory and "is not reserved or enforced",
            "resources.gpus": resources.gpus.wanted and "GPUs are not reserved; the job sees those there are",
            "resources.nodes": (resources.nodes or 1) > 1 and "every rank runs on this machine",
            "placement": spec.placement != Spec().placement and "is not used",
            "notify.email": spec.notify.wanted and "no mail is sent",
            "retry.memory_multiplier": spec.retry.memory_multiplier and "there is no memory limit to raise",
            "schedule.every": spec.schedule.every and "the job runs once",
            "native": spec.native != Spec().native and "is not used",
        }
        return [
            Problem(field, f"{text} here (local)", "note")
            for field, text in ignored.items()
            if isinstance(text, str) and text
        ]

    def render(self, plan: Plan) -> dict[str, str]:
        files: dict[str, str] = {}
        for step in plan.steps:
            mpi = step.spec.mpi
            host = Host(
                position="${1:-0}",
                group="$2",
                folder='$(cd "$(dirname "$0")" && pwd)',
                before_command=or_exit('(eval "$(node_setup_text)")') if mpi.node_setup else "",
                launcher="" if mpi.launcher in (None, "srun") else mpirun(step, on_one_node=True),
            )
            plain_retry = replace(step.spec, retry=Retry(step.spec.retry.attempts))  # there is no limit to raise
            files |= render_script(plan, replace(step, spec=plain_retry), host, f"{plan.stem(step)}.sh")
        if plan.folder:
            files["local.json"] = msgspec.json.encode([_local_step(plan, step) for step in plan.steps]).decode()
            files["submit.sh"] = f"#!/bin/sh\n{shlex.join([sys.executable, runner.__file__, plan.folder])}\n"
        return files

    def interactive_script(self, plan: Plan) -> str:
        spec = plan.steps[0].spec
        return f"cd {as_word(spec.workdir or '.', path=True)} && exec {session_shell(spec)}"

    def action_commands(self, action: Action, targets: Sequence[Job]) -> list[list[str]]:
        spans = [
            (job, span)
            for job in targets
            for span in job.waiting or [() if job.index is None else (job.index, job.index + 1)]
        ]
        return [[action, job.group, *map(str, span)] for job, span in spans]

    def apply(self, commands: Sequence[Sequence[str]]) -> None:
        for words in commands:
            with (self._runs / words[1].partition(".")[0] / "control").open("a") as control:
                control.write(" ".join(words) + "\n")

    def queue(self, fresh: bool = False) -> Listing:
        jobs = []
        for path in self._runs.glob("*/queue.json"):
            if lock := runner.try_lock(self._runs, path.parent.name):  # its runner is gone
                lock.close()
                continue
            with contextlib.suppress(FileNotFoundError):  # it has just ended
                jobs += msgspec.json.decode(path.read_bytes(), type=list[Job])
        return Listing(jobs)

    def inventory(self) -> Inventory:
        cores, busy = runner.core_count(), sum(job.state == "running" for job in self.queue().jobs)
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2**20
        free = (
            os.sysconf("SC_AVPHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2**20 if sys.platform == "linux" else memory
        )
        return Inventory(partitions=(PartitionStock("", 1, cores - busy, cores, free, memory),))

    def discover(self) -> Profile:
        return Profile(scheduler="local")


def _local_step(plan: Plan, step: Step) -> runner.LocalStep:
    def group(name: str) -> str:
        return f"{plan.id}.{name}" if plan.spec.steps else plan.id

    spec, resources, schedule = step.spec, step.spec.resources, step.spec.schedule
    is_array = bool(step.tasks.names or re.search(r"_\d+$", step.name))  # or step a_1 would be task 1 of step a
    job = Job(
        group(step.name), group(step.name), name=plan.job_name(step), submitted=plan.created, cpus=resources.cpus,
        memory=resources.memory and int(resources.memory), time_limit=resources.time and int(resources.time),
        workdir=spec.workdir, run=plan.id, step=step.name,
    )  # fmt: skip
    return runner.LocalStep(
        job, f"{plan.stem(step)}.sh", step.count, is_array, list(map(group, spec.after)),
        spec.on_failure or "block", spec.throttle or step.count,
        schedule.not_before.epoch() if schedule.not_before else 0,
        schedule.not_after.epoch() if schedule.not_after else 2**40,
    )  # fmt: skip
