"""The calls that jobtui makes to Slurm."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from jobtui.model.errors import Problem
from jobtui.model.job import Action, Job
from jobtui.model.plan import Plan
from jobtui.model.profile import Profile
from jobtui.model.spec import Spec
from jobtui.schedulers.base import Answer, Scheduler, Wiring, session_shell
from jobtui.schedulers.commands import Commands
from jobtui.schedulers.queries import in_chunks
from jobtui.schedulers.runtime import shell_file
from jobtui.schedulers.script import DEFAULT_SHELL
from jobtui.schedulers.shell import paragraphs
from jobtui.schedulers.slurm import caveats, driver, render
from jobtui.schedulers.slurm.dry_run import try_script
from jobtui.schedulers.slurm.helpers import helper_scripts, needs_helpers
from jobtui.schedulers.slurm.queries import SlurmQueries, cluster_option

if TYPE_CHECKING:
    from jobtui.model.inventory import Inventory, Node
    from jobtui.model.lessons import Lessons
    from jobtui.model.load import Load

_BATCH_ONLY = {"array", "output", "error", "requeue", "no-requeue", "mail-user", "mail-type", "open-mode", "signal"}
_VISIT = (
    "--overlap --nodes=1 --ntasks=1 --mem=0 --mpi=none --cpu-bind=none --chdir=/ --export=ALL --quiet -Jjobtui-inside"
)
_HARMLESS = re.compile("already (finished|completing|completed)|Invalid job id|No error", re.IGNORECASE)


class Slurm(SlurmQueries, Scheduler):
    def caveats(self, spec: Spec) -> list[Problem]:
        return caveats.caveats(spec, self.profile)

    def overruled(self, spec: Spec) -> dict[str, str]:
        return caveats.overruled(spec)

    def render(self, plan: Plan) -> dict[str, str]:
        files: dict[str, str] = {}
        for step in plan.steps:
            files |= render.render_step(plan, step, self.commands)
        is_one_sbatch = not (plan.spec.steps or needs_helpers(plan)) and len(plan.batches(plan.steps[0])) == 1
        if plan.folder or not is_one_sbatch:
            files |= driver.render_driver(plan, self.commands)
        return files

    def is_one_call(self, plan: Plan) -> bool:
        return driver.is_one_call(plan)

    def render_native(self, plan: Plan, path: str, kind: str) -> dict[str, str]:
        return driver.render_native(plan, self.commands, path)

    def render_trial(self, plan: Plan, script: str) -> dict[str, str]:
        """It needs no folder of the user's to start, since the nodes may have none of them."""
        options = render.directives(plan, plan.steps[0]) | {
            "chdir": "/tmp",
            "output": "/dev/null",
            "error": "/dev/null",
        }
        directives = [render.directive_line(name, value) for name, value in options.items()]
        files = {
            "job.sbatch": paragraphs(
                [f"#!{self.profile.shell or DEFAULT_SHELL}", *directives], [_trial_tools(self.commands)], [script]
            )
        }
        return files | driver.render_native(plan, self.commands, f"{plan.folder}/job.sbatch")

    def interactive_script(self, plan: Plan) -> str:
        directives = render.directives(plan, plan.steps[0])
        options = [
            f"--{name}={value}" if value else f"--{name}"
            for name, value in directives.items()
            if name not in _BATCH_ONLY
        ]
        srun = self.commands.line(["srun", *options, "--pty"])
        environment = f"{self.commands.preamble}unset SLURM_TIME_FORMAT SLURM_BITSTR_LEN"
        return f"{environment}\nexec {srun} {session_shell(plan.steps[0].spec)}"

    def entry_script(self, job: Job, command: Sequence[str], wiring: Wiring) -> str:
        """A step that shares all that the job has. `ssh NODE` is often forbidden, and may land in another job."""
        options = [*cluster_option(job.schedd), f"--jobid={job.own_id or job.group}", *_VISIT.split()]
        options += [f"--nodelist={job.first_node}"] if job.first_node else []
        options += {"terminal": ["--pty"], "lines": [], "binary": ["--unbuffered"]}[wiring]
        environment = f"{self.commands.preamble}unset SLURM_TIME_FORMAT SLURM_BITSTR_LEN"
        return f"{environment}\nexec {self.commands.line(['srun', *options, *command])}"

    def process_signs(self, job: Job) -> str:
        return '"SLURM_JOB_ID=$SLURM_JOB_ID"'

    def entry_refusal(self, words: str) -> str:
        if re.search("expired|already completing|Invalid job id", words, re.IGNORECASE):
            return "it has just ended"
        return "`srun --overlap`, which starts a command in a job, failed or is not allowed here"

    def action_commands(self, action: Action, targets: Sequence[Job]) -> list[list[str]]:
        if action == "cancel":
            return [["scancel", *there, *ids] for there, ids in _in_batches(targets)]
        verb = "uhold" if action == "hold" else "release"
        return [["scontrol", *there, verb, ",".join(ids)] for there, ids in _in_batches(targets)]

    def edit_commands(self, targets: Sequence[Job], changes: Spec) -> list[list[str]]:
        resources, placement = changes.resources, changes.placement
        settings = {
            "TimeLimit": resources.time and render.clock(resources.time),
            "MinMemoryNode": resources.memory and int(resources.memory),
            "CPUsPerTask": resources.cpus,
            "NumCPUs": resources.cpus,
            "MinCPUsNode": resources.cpus,
            "Partition": placement.partition,
            "QOS": placement.qos,
            "Account": placement.account,
        }
        words = [f"{name}={value}" for name, value in settings.items() if value]
        words += [f"{name}={value}" for name, value in changes.native.slurm.items()]
        return [["scontrol", *there, "update", f"JobId={','.join(ids)}", *words] for there, ids in _in_batches(targets)]

    def apply(self, commands: Sequence[Sequence[str]]) -> None:
        for argv in commands:
            result = self.commands.attempt(*argv)
            if any(not _HARMLESS.search(line) for line in result.stderr.splitlines()):
                result.checked()

    def dry_run(self, plan: Plan, folder: str = "") -> dict[str, Answer]:
        answers = {}
        for step in plan.steps:
            script = next(iter(render.render_step(plan, step, self.commands).values()))
            answers[plan.job_name(step)] = try_script(self.commands, script, folder)
        for script in helper_scripts(plan).values():
            answers[f"{plan.name}.next"] = answer = try_script(self.commands, script, folder)
            if answer.is_accepted:
                break
        return answers

    def batch_limit(self) -> int | None:
        limits = re.findall(r"(?:MaxArraySize\s*= |max_array_tasks=)(\d+)", self.config)
        return min(map(int, limits), default=None)

    def inventory(self) -> Inventory:
        from jobtui.schedulers.slurm.inventory import inventory

        return inventory(self.commands)

    def load(self, inventory: Inventory) -> Load:
        from jobtui.schedulers.slurm.load import read_load

        return read_load(self.commands, inventory, self.has_accounting)

    def nodes_for(self, plan: Plan, nodes: Sequence[Node]) -> list[Node]:
        from jobtui.schedulers.slurm.places import nodes_for

        return nodes_for(plan, nodes)

    def probe(self, plans: Sequence[Plan], folder: str) -> list[Answer]:
        from jobtui.schedulers.slurm.places import probe

        return probe(self.commands, plans, folder)

    def edits_between(self, job: Job, before: Plan, after: Plan) -> dict[str, str]:
        from jobtui.schedulers.slurm.places import edits_between

        return edits_between(self.commands, job, before, after)

    def learn(self, lessons: Lessons) -> None:
        from jobtui.schedulers.slurm.experiments import Experiments

        Experiments(self.commands, lessons).run()

    def discover(self) -> Profile:
        from jobtui.schedulers.slurm.discovery import discover

        return discover(self.commands)


def _trial_tools(commands: Commands) -> str:
    """A helper job would call them in the same way."""
    dispatcher = commands.dispatcher("tool", ("sbatch", "scontrol", "scancel")) or 'tool() { "$@"; }'
    return "\n".join([commands.site_setup, dispatcher, shell_file("slurm/trial.sh")])


def _in_batches(targets: Sequence[Job]) -> Iterator[tuple[list[str], list[str]]]:
    """The option that names a cluster, with some ids there."""
    for place in dict.fromkeys(job.schedd for job in targets):
        ids = [word for job in targets if job.schedd == place for word in _addresses(job)]
        yield from ((cluster_option(place), chunk) for chunk in in_chunks(ids))


def _addresses(job: Job) -> list[str]:
    """scancel refuses the steps and throttles that squeue prints, so ranges are spelled out."""
    if not job.waiting:
        return [job.group if job.index is None else f"{job.group}_{job.index}"]
    ranges = (range(*span) for span in job.waiting)
    spans = [text for r in ranges for text in ([f"{r[0]}-{r[-1]}"] if r.step == 1 else map(str, r))]
    return [f"{job.group}_[{','.join(chunk)}]" for chunk in in_chunks(spans)]
