"""The calls that jobtui makes to Slurm."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING

from jobtui.model.analysis import Analysis
from jobtui.model.errors import ClusterError, Problem
from jobtui.model.job import Action, Job
from jobtui.model.profile import Profile
from jobtui.model.run import Plan
from jobtui.model.spec import Spec
from jobtui.schedulers.base import FIRST_PAGE, Listing, Scheduler, in_chunks, session_shell
from jobtui.schedulers.slurm import driver, parse, render
from jobtui.transport.base import Transport

if TYPE_CHECKING:
    from jobtui.model.inventory import Inventory

_BATCH_ONLY = {"array", "output", "error", "requeue", "no-requeue", "mail-user", "mail-type", "open-mode"}
DAY = 86400
_ENDS = "CD,F,CA,TO,OOM,NF,BF,DL,PR,RQ"
_HARMLESS = re.compile("already (finished|completing|completed)|Invalid job id|No error", re.IGNORECASE)


class Slurm(Scheduler):
    title = "Slurm"
    environment = f"{driver.CLEAR_ENVIRONMENT}\nexport SLURM_TIME_FORMAT=%s SLURM_BITSTR_LEN=0"

    def __init__(self, profile: Profile, transport: Transport) -> None:
        super().__init__(profile, transport)
        self.has_accounting = profile.slurm.accounting is not False
        self._accounting_fields = f"{parse.ACCOUNTING_FIELDS},{parse.LOG_FIELDS}"

    def caveats(self, spec: Spec) -> list[Problem]:
        return render.caveats(spec, self.profile)

    def render(self, plan: Plan) -> dict[str, str]:
        files = {name: text for step in plan.steps for name, text in render.render_step(plan, step).items()}
        first = plan.steps[0]
        is_one_sbatch = not (plan.spec.steps or plan.spec.schedule.every or render.has_gate(first))
        if plan.folder or not is_one_sbatch or len(plan.batches(first)) > 1:
            files["submit.sh"] = driver.render_driver(plan, self.commands)
        return files

    def render_native(self, plan: Plan, path: str, kind: str) -> dict[str, str]:
        if kind != "sbatch":
            return super().render_native(plan, path, kind)
        return {"submit.sh": driver.render_native(plan, self.commands, path)}

    def interactive_script(self, plan: Plan) -> str:
        directives = render.directives(plan, plan.steps[0])
        options = [
            f"--{name}={value}" if value else f"--{name}"
            for name, value in directives.items()
            if name not in _BATCH_ONLY
        ]
        srun = self.commands.line(["srun", *options, "--pty"])
        return f"{self.commands.site_setup}{driver.CLEAR_ENVIRONMENT}\nexec {srun} {session_shell(plan.steps[0].spec)}"

    def action_commands(self, action: Action, targets: Sequence[Job]) -> list[list[str]]:
        ids = [word for job in targets for word in _addresses(job)]
        if action == "cancel":
            return [["scancel", *chunk] for chunk in in_chunks(ids)]
        return [["scontrol", "uhold" if action == "hold" else "release", ",".join(chunk)] for chunk in in_chunks(ids)]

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
        ids = [word for job in targets for word in _addresses(job)]
        return [["scontrol", "update", f"JobId={','.join(chunk)}", *words] for chunk in in_chunks(ids)]

    def apply(self, commands: Sequence[Sequence[str]]) -> None:
        for argv in commands:
            result = self.commands.attempt(*argv)
            if any(not _HARMLESS.search(line) for line in result.stderr.splitlines()):
                result.checked()

    def log_path(self, job: Job, stderr: bool, user: str) -> str:
        pattern = (job.stderr if stderr else "") or job.stdout or "slurm-%j.out"
        return posixpath.join(job.workdir, parse.expand_log_pattern(pattern, job, user))

    def queue(self, fresh: bool = False) -> Listing:
        jobs, warnings = self._squeue()
        # squeue folds an array's held and free tasks into one row, and joins their reasons.
        if mixed := {job.group for job in jobs if job.state == "held" and job.waiting and "," in job.reason}:
            unfolded = self._squeue("--array", f"--jobs={','.join(sorted(mixed))}").jobs
            jobs = [job for job in jobs if job.group not in mixed] + unfolded
        return Listing(jobs, warnings)

    def _squeue(self, *options: str) -> Listing:
        arguments = ["squeue", "--noheader", "--all", "--states=all", "--me", f"--Format={parse.QUEUE_FORMAT}"]
        text, end = self.commands.run(*arguments, *options).text, f"{parse.RECORD}\n"
        if self.preview and len(records := text.rsplit(end, FIRST_PAGE + 1)) > FIRST_PAGE + 1:
            self.preview(parse.parse_queue(end.join(records[1:])).jobs)
        return parse.parse_queue(text)

    def job_file(self, job: Job) -> tuple[str, str] | None:
        script = self.commands.attempt("scontrol", "write", "batch_script", job.own_id or job.group, "-").text
        if not script.startswith("#!") and self.has_accounting:
            script = self.commands.attempt("sacct", "--batch-script", f"--jobs={job.id}").text
        return ("job.sbatch", script[script.index("#!") :]) if "#!" in script else None

    def lookup(self, groups: Sequence[Job], since: int) -> list[Job]:
        chunks = in_chunks([job.group for job in groups])
        return [job for chunk in chunks for job in self.accounting(f"--jobs={','.join(chunk)}")]

    def history(self, since: int, until: int, limit: int) -> Listing:
        """sacct has no limit of its own, so it is asked about ever longer spans, going back from the newest day."""
        attempts, span, growth = list[Job](), DAY, 8
        while until >= since and len(attempts) < limit:
            start = max(since, until - span)
            try:
                found = self.accounting("--duplicates", f"--state={_ENDS}", f"-Suts{start}", f"-Euts{until}")
            except ClusterError as error:
                if "Too wide" not in str(error) or span < 3600:  # the site's MaxQueryTimeRange
                    raise
                span, growth = span // 2, 1
            else:
                attempts, until, span = found + attempts, start - 1, span * growth
        return Listing(parse.fold_attempts(attempts))

    def accounting(self, *selection: str) -> list[Job]:
        """Jobs from sacct; none where the site keeps no accounts."""
        while self.has_accounting:
            fields = self._accounting_fields
            result = self.commands.attempt(
                "sacct", "-nP", f"--delimiter={parse.FIELD}", f"--format={fields}", *selection
            )
            if "storage is disabled" in result.stderr:
                self.has_accounting = False
            elif "Invalid field" in result.stderr and self._accounting_fields != parse.ACCOUNTING_FIELDS:
                self._accounting_fields = parse.ACCOUNTING_FIELDS
            else:
                return parse.parse_accounting(result.checked().text, fields)
        return []

    def analyze(self, job: Job) -> Analysis:
        if not re.search("Dependency|TimeLimit|MaxWall", job.reason):
            return Analysis()
        shown = self.commands.run("squeue", "--noheader", "--format=%q %E", f"--jobs={job.group}").text
        qos, _, dependency = shown.partition("\n")[0].partition(" ")
        if "Dependency" in job.reason:
            return Analysis(dependency=dependency.replace("(null)", ""))
        site = self.discover()
        names, rules = ([qos], site.qos) if "QOS" in job.reason else (job.partition.split(","), site.partitions)
        limits = [rule.max_time for rule in rules if rule.name in names and rule.max_time]
        return Analysis(longest=max(limits, default=None))

    def dry_run(self, plan: Plan) -> list[Problem]:
        problems = []
        for step in plan.steps:
            script = next(iter(render.render_step(plan, step).values()))
            result = self.commands.attempt("sbatch", "--test-only", stdin=script.encode())
            answer = " ".join(re.sub(r"(?m)^sbatch: (error: )?", "", result.stderr).split())
            if re.search("Unable to contact|timed out", answer):
                raise ClusterError(answer)
            answer = re.sub(r"Job \d+ to start at \d+ (.*)", r"would accept it, \1", answer)
            problems.append(
                Problem(
                    "", f"{shlex.quote(plan.job_name(step))}: Slurm: {answer}", "error" if result.status else "note"
                )
            )
        return problems

    def batch_limit(self) -> int | None:
        limits = re.findall(
            r"(?:MaxArraySize\s*= |max_array_tasks=)(\d+)", self.commands.run("scontrol", "show", "config").text
        )
        return min(map(int, limits), default=None)

    def inventory(self) -> Inventory:
        from jobtui.schedulers.slurm.inventory import inventory

        return inventory(self.commands)

    def discover(self) -> Profile:
        from jobtui.schedulers.slurm.inventory import discover

        return discover(self.commands)


def _addresses(job: Job) -> list[str]:
    """scancel refuses the steps and throttles that squeue prints, so ranges are spelled out."""
    if not job.waiting:
        return [job.group if job.index is None else f"{job.group}_{job.index}"]
    ranges = (range(*span) for span in job.waiting)
    spans = [text for r in ranges for text in ([f"{r[0]}-{r[-1]}"] if r.step == 1 else map(str, r))]
    return [f"{job.group}_[{','.join(chunk)}]" for chunk in in_chunks(spans)]
