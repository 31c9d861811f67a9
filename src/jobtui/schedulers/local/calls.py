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
from jobtui.model.inventory import Inventory, Node, take_stock
from jobtui.model.job import Action, Job
from jobtui.model.plan import Plan, Step
from jobtui.model.profile import Profile
from jobtui.model.spec import Retry, Spec
from jobtui.schedulers import following, runtime
from jobtui.schedulers.base import Listing, Scheduler, Wiring, session_shell
from jobtui.schedulers.building import SCRIPT, build_files
from jobtui.schedulers.launch import MPI_LAUNCHERS, mpirun, ranks_per_node
from jobtui.schedulers.local import runner
from jobtui.schedulers.placeholders import as_word
from jobtui.schedulers.runtime import WORKER_GOES_ON, secrets
from jobtui.schedulers.runtime.notice import has_notice, helper_settings
from jobtui.schedulers.script import JobScript, Setting
from jobtui.schedulers.shell import paragraphs


class Local(Scheduler):
    @property
    def _runs(self) -> Path:
        login = self.commands.transport.login
        return Path(self.profile.runs_folder(login.home, login.user))

    def caveats(self, spec: Spec) -> list[Problem]:
        resources = spec.resources
        ignored = {
            "resources.memory": resources.memory and "is not reserved or enforced",
            "resources.disk": resources.disk and "is not reserved or enforced",
            "resources.tasks_per_node": resources.tasks_per_node and not spec.mpi.launcher and "needs a launcher",
            "resources.exclusive": resources.exclusive and "other programs still run",
            "resources.preemptible": resources.preemptible and "nothing preempts a job",
            "resources.gpus": resources.gpus.wanted and "only the count is used, up to as many as there are",
            "resources.nodes": (resources.nodes or 1) > 1 and "every rank runs on this machine",
            "placement": spec.placement != Spec().placement and "is not used",
            "notify.email": spec.notify.wanted and "no mail is sent",
            "notify.events": spec.notify.events and "no mail is sent",
            "retry.memory_max": spec.retry.memory_max and "there is no memory limit to raise",
            "retry.memory_pattern": spec.retry.memory_pattern and "there is no memory limit to raise",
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
            files |= _script(plan, step).files()
        if plan.folder:
            files["local.json"] = msgspec.json.encode([_local_step(plan, step) for step in plan.steps]).decode()
            usual = str(self._runs / plan.id)  # its locks go by this path, also if it links to the work folder
            start = shlex.join([sys.executable, runner.__file__, usual])
            building = build_files(plan)
            check = f"bash {shlex.quote(f'{plan.folder}/{SCRIPT}')} check || [ $? = 10 ] || exit" if building else ""
            files |= building | {"submit.sh": paragraphs(["#!/bin/sh", secrets.unsetting(plan), check, start])}
        if plan.folder and has_notice(plan):
            opening = [
                f"run={shlex.quote(plan.folder)}",
                f'. "$run/{runtime.SUBMIT_FILE}" || exit',
                f"run_id={plan.id}",
            ]
            files[runner.NOTICE_SCRIPT] = paragraphs(["#!/bin/sh", *opening, *helper_settings(plan)], ["send_notice"])
            files[runtime.SUBMIT_FILE] = runtime.submit_runtime()
        return files

    def interactive_script(self, plan: Plan) -> str:
        spec = plan.steps[0].spec
        return f"cd {as_word(spec.workdir or '.', path=True)} && exec {session_shell(spec)}"

    def entry_script(self, job: Job, command: Sequence[str], wiring: Wiring) -> str:
        return f"exec {shlex.join(command)}"

    def action_commands(self, action: Action, targets: Sequence[Job]) -> list[list[str]]:
        """The user is shown these, so each names one task, a first and a last one, or none for the whole job."""
        commands = []
        for job in targets:
            if job.waiting:
                spans = (range(*span) for span in job.waiting)
                commands += [[action, job.group, text] for span in spans for text in _task_numbers(span)]
            else:
                commands.append([action, job.group] if job.index is None else [action, job.group, str(job.index)])
        return commands

    def apply(self, commands: Sequence[Sequence[str]]) -> None:
        for action, group, *tasks in commands:
            with (self._runs / group.partition(".")[0] / "control").open("a") as control:
                control.write(" ".join([action, group, *map(_as_bounds, tasks)]) + "\n")

    def queue(self, fresh: bool = False) -> Listing:
        jobs = []
        for path in self._runs.glob("*/queue.json"):
            if not runner.is_under_way(path.parent):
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
        node = Node(("",), cores - busy, cores, free, memory, {}, {}, os.uname().nodename, "busy" if busy else "idle")
        return take_stock([node], {"": None})

    def discover(self) -> Profile:
        return Profile(scheduler="local")


def _is_array(step: Step) -> bool:
    return bool(step.tasks.names or re.search(r"_\d+$", step.name))  # or step a_1 would be task 1 of step a


def _script(plan: Plan, step: Step) -> JobScript:
    spec = replace(step.spec, retry=Retry(step.spec.retry.attempts))  # there is no memory limit to raise
    if spec.mpi.launcher == "torchrun":  # every rank runs on this machine
        ranks = (spec.resources.nodes or 1) * ranks_per_node(spec)
        spec = replace(spec, resources=replace(spec.resources, nodes=None, tasks_per_node=ranks))
    is_mpi = spec.mpi.launcher in MPI_LAUNCHERS
    setting = Setting(
        runtime=runtime.node_runtime("local/node.sh"),
        position="${1:-0}",
        group="$2",
        find_folder='jobtui_folder=$(cd "$(dirname "$0")" && pwd)',
        settings=("" if _is_array(step) else "jobtui_is_lone=1",),
        launcher=mpirun(spec, on_one_node=True) if is_mpi else "",
    )
    return JobScript(plan, replace(step, spec=spec), setting, f"{plan.stem(step)}.sh")


def _group(plan: Plan, name: str) -> str:
    if next(step.crew for step in plan.steps if step.name == name):
        return f"{plan.id}.{name}.workers"
    return f"{plan.id}.{name}" if plan.spec.steps else plan.id


def _local_step(plan: Plan, step: Step) -> runner.LocalStep:
    spec, resources, schedule = step.spec, step.spec.resources, step.spec.schedule
    group, checkpoint = _group(plan, step.name), spec.checkpoint.settled()
    job = Job(
        id=group,
        group=group,
        name=plan.job_name(step),
        submitted=plan.created,
        cpus=resources.cpus,
        memory=resources.memory and int(resources.memory),
        gpus=resources.gpus.wanted * (resources.nodes or 1) or None,
        time_limit=step.job_time and int(step.job_time),
        workdir=spec.workdir,
        run=plan.id,
        step=step.name,
    )
    return runner.LocalStep(
        job=job,
        script=f"{plan.stem(step)}.sh",
        count=step.jobs,
        is_array=_is_array(step),
        is_held=plan.is_held,
        after=[_group(plan, each.name) for each in following.awaited_whole(plan, step)],
        on_failure=spec.on_failure or "block",
        throttle=spec.throttle or step.jobs,
        not_before=schedule.not_before.epoch() if schedule.not_before else 0,
        not_after=schedule.not_after.epoch() if schedule.not_after else 2**40,
        again_code=checkpoint.exit_code if checkpoint else WORKER_GOES_ON if step.crew else None,
        most_starts=checkpoint.parts if checkpoint else step.count + 1,
        is_crew=bool(step.crew),
        parent=spec.after_each and _group(plan, spec.after_each),
        links=following.links(plan, step) if spec.after_each and not step.crew else [],
    )


def _task_numbers(span: range) -> list[str]:
    return [f"{span[0]}-{span[-1]}"] if len(span) > 1 and span.step == 1 else [str(number) for number in span]


def _as_bounds(tasks: str) -> str:
    """The runner takes the arguments of a `range`."""
    first, _, last = tasks.partition("-")
    return f"{first} {int(last or first) + 1}"
