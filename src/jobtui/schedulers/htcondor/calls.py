"""The calls that jobtui makes to HTCondor."""

from __future__ import annotations

import re
import shlex
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from jobtui.model.analysis import Analysis
from jobtui.model.errors import ClusterError, ConnectionLost, LoginFailed, Problem
from jobtui.model.job import ACTIVE, Action, Job
from jobtui.model.profile import Profile
from jobtui.model.run import Plan
from jobtui.model.spec import Spec
from jobtui.schedulers.base import FIRST_PAGE, Listing, Scheduler, in_chunks
from jobtui.schedulers.htcondor import driver, parse, render, resubmit
from jobtui.schedulers.htcondor.client import Client, quoted
from jobtui.schedulers.htcondor.driver import schedd_option
from jobtui.transport.base import Transport

if TYPE_CHECKING:
    from jobtui.model.inventory import Inventory

INCREMENTAL_FROM = 500  # jobs; below this, one full query is cheaper than the two small ones
FULL_QUERY_AFTER = 600  # seconds; an edit changes no status, so only a full query shows it
HISTORY_SCAN_LIMIT = "100000"
_NOTHING_TO_DO = re.compile("not found|Couldn't find|already|not held", re.IGNORECASE)


class _Schedd:
    """One schedd's queue, kept between polls so that a long one is asked only for what changed."""

    def __init__(self, client: Client, name: str, suffix: str) -> None:
        self.client, self.name, self.suffix = client, name, suffix
        self.jobs: dict[str, Job] = {}
        self.asked = self.asked_in_full = 0.0

    def selection(self, constraint: str = "") -> list[str]:
        mine = f"Owner == {quoted(self.client.commands.transport.login.user)}"
        return [*schedd_option(self.name), "-constraint", f"{mine} && ({constraint})" if constraint else mine]

    def ask(self, constraint: str = "", *options: str) -> Listing:
        table = self.client.table("condor_q", parse.ATTRIBUTES, "-allusers", *self.selection(constraint), *options)
        return parse.parse_jobs(table, self.name, self.suffix)

    def history(self, constraint: str, since: int, *options: str) -> list[Job]:
        bounds = ["-since", f"EnteredCurrentStatus < {since}", "-scanlimit", HISTORY_SCAN_LIMIT, *options]
        table = self.client.table("condor_history", parse.ENDED_ATTRIBUTES, *self.selection(constraint), *bounds)
        return parse.parse_jobs(table, self.name, self.suffix).jobs

    def queue(self, fresh: bool, preview: Callable[[list[Job]], None] | None) -> Listing:
        now = time.time()
        if not fresh and len(self.jobs) >= INCREMENTAL_FROM and now - self.asked_in_full < FULL_QUERY_AFTER:
            # The schedd's own clock, so that ours need not agree with it.
            changed = self.ask(f"JobStatus == 2 || EnteredCurrentStatus >= time() - {int(now - self.asked) + 3}")
            jobs = {id: job for id, job in self.jobs.items() if job.native_state != "Running"}
            jobs.update((job.id, job) for job in changed.jobs)
            totals = self.client.commands.run("condor_q", "-allusers", "-totals", *self.selection()).text
            if re.search(rf"(?m)(^|query: ){len(jobs)} jobs", totals):  # else one has left unseen
                self.jobs, self.asked = jobs, now
                return changed._replace(jobs=list(jobs.values()))
        listing = self.ask("", "-limit", str(FIRST_PAGE)) if preview else self.ask()
        if preview and (len(listing.jobs) == FIRST_PAGE or listing.warnings):
            preview(listing.jobs)
            listing = self.ask()
        self.jobs, self.asked, self.asked_in_full = {job.id: job for job in listing.jobs}, now, now
        return listing


class HTCondor(Scheduler):
    title = "HTCondor"
    lists_every_task = False
    allowed = Scheduler.allowed | {"hold": ACTIVE - {"held"}}

    def __init__(self, profile: Profile, transport: Transport) -> None:
        super().__init__(profile, transport)
        self.client = Client(self.commands, profile)
        names = profile.htcondor.schedds or ("",)
        self.schedds = [_Schedd(self.client, name, f"@{name}" if n else "") for n, name in enumerate(names)]

    def caveats(self, spec: Spec) -> list[Problem]:
        return render.caveats(spec, self.profile)

    def render(self, plan: Plan) -> dict[str, str]:
        return driver.render_run(plan, self.commands)

    def render_native(self, plan: Plan, path: str, kind: str) -> dict[str, str]:
        if kind not in ("htcondor", "dag"):
            return super().render_native(plan, path, kind)
        return {"submit.sh": driver.render_native(plan, self.commands, path, kind)}

    def interactive_script(self, plan: Plan) -> str:
        step = plan.steps[0]
        lines = [render.environment(step.spec), *render.SubmitFile(plan, step).text(range(1)).splitlines()]
        kept = "\n".join(
            line for line in lines if not re.match("(executable|arguments|output|error|log|max_retries) =", line)
        )
        submit = shlex.join(
            [self.profile.tools.commands.get("condor_submit", "condor_submit"), *schedd_option(self.schedds[0].name)]
        )
        return (
            f"{self.commands.preamble}file=$(mktemp) && trap 'rm -f \"$file\"' EXIT\n"
            f'printf "%s\\n" {shlex.quote(kept)} >"$file" && {submit} -interactive "$file"'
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
        }
        words = [f"{name}={value:d}" for name, value in numbers.items() if value is not None]
        words += [f"{name.lstrip('+')}={value}" for name, value in changes.native.htcondor.items()]
        return list(self._for_each_schedd("condor_qedit", targets, *words))

    def apply(self, commands: Sequence[Sequence[str]]) -> None:
        for argv in commands:
            result = self.commands.attempt(*argv)
            if not _NOTHING_TO_DO.search(result.stderr):
                result.checked()

    def parse_events(self, text: str, utc_offset: int) -> list[dict[str, Any]]:
        return parse.parse_events(text, utc_offset)

    def log_path(self, job: Job, stderr: bool, user: str) -> str:
        job = replace(job, stdout=job.stderr) if stderr else job
        return re.sub("#pArAlLeLnOdE#|#MpInOdE#", "0", super().log_path(job, False, user))

    def queue(self, fresh: bool = False) -> Listing:
        return self._from_all(
            lambda schedd: schedd.queue(fresh, self.preview),
            lambda schedd: Listing(list(schedd.jobs.values()), (f"{schedd.name} does not answer; its rows are stale",)),
        )

    def history(self, since: int, until: int, limit: int) -> Listing:
        return self._from_all(
            lambda schedd: Listing(schedd.history(f"EnteredCurrentStatus <= {until}", since, "-limit", str(limit))),
            lambda schedd: Listing([], (f"{schedd.name} does not answer; its history is missing",)),
        )

    def _from_all(self, ask: Callable[[_Schedd], Listing], instead: Callable[[_Schedd], Listing]) -> Listing:
        """It fails only if no schedd answers."""
        jobs, warnings, failures = list[Job](), list[str](), list[ClusterError]()
        for schedd in self.schedds:
            try:
                listing = ask(schedd)
            except LoginFailed:
                raise
            except ClusterError as error:
                failures.append(error)
                listing = instead(schedd)
            jobs += listing.jobs
            warnings += listing.warnings
        if len(failures) == len(self.schedds):
            raise failures[0]
        return Listing(jobs, tuple(warnings))

    def lookup(self, groups: Sequence[Job], since: int) -> list[Job]:
        jobs = []
        for schedd in self.schedds:
            for chunk in in_chunks(
                [job.group for job in groups if (job.schedd or self.schedds[0].name) == schedd.name]
            ):
                clusters = f"{{{', '.join(chunk)}}}"
                jobs += schedd.history(
                    f"member(ClusterId, {clusters}) || member(DAGManJobId ?: 0, {clusters})", since - 60
                )
        return jobs

    def is_making_jobs(self, groups: Sequence[Job]) -> bool:
        selection = self.schedds[0].selection(f"member(ClusterId, {{{', '.join(job.group for job in groups)}}})")
        return bool(self.client.rows("condor_q", ["ClusterId"], "-factory", "-allusers", *selection))

    def running_output(self, job: Job, stderr: bool, size: int) -> bytes | None:
        stream = ["-no-stdout", "-stderr"] if stderr else []
        try:
            arguments = [*schedd_option(job.schedd), "-maxbytes", str(size), *stream, f"{job.group}.{job.index}"]
            return self.commands.run("condor_tail", *arguments, timeout=20).stdout
        except (ConnectionLost, LoginFailed):
            raise
        except ClusterError:  # not transferred, or not there yet
            return None

    def job_file(self, job: Job) -> tuple[str, str] | None:
        constraint = f"ClusterId == {job.group} && ProcId == {job.index or 0}"
        selection = [*schedd_option(job.schedd), "-constraint", constraint, "-limit", "1"]
        if job.state in ACTIVE:
            ads = self.client.rows("condor_q", resubmit.ATTRIBUTES, "-allusers", *selection)
        else:
            ads = self.client.rows("condor_history", resubmit.ATTRIBUTES, *selection, "-scanlimit", HISTORY_SCAN_LIMIT)
        return ("job.sub", resubmit.submit_file(ads[0])) if ads else None

    def analyze(self, job: Job) -> Analysis:
        from jobtui.schedulers.htcondor.matching import analyze

        return analyze(self.client, job)

    def dry_run(self, plan: Plan) -> list[Problem]:
        problems = []
        for step in plan.steps:
            text = re.sub(
                r"(?m)^(executable|input) = .*", r"\1 = /bin/sh", render.SubmitFile(plan, step).text(range(1))
            )
            submit = shlex.quote(self.profile.tools.commands.get("condor_submit", "condor_submit"))
            result = self.commands.transport.run(
                f"{self.commands.preamble}{submit} -dry-run /dev/null -file /dev/stdin", [text.encode()]
            )
            answer = " ".join(result.stderr.split())
            level: Any = "error" if result.status else "warning" if answer else "note"
            problems.append(Problem("", f"{plan.job_name(step)}: HTCondor: {answer or 'would accept it'}", level))
        return problems

    def batch_limit(self) -> int | None:
        limit = self.client.setting("MAX_JOBS_PER_SUBMISSION")
        return int(limit) if limit.isdecimal() else None

    def inventory(self) -> Inventory:
        from jobtui.schedulers.htcondor.inventory import inventory

        return inventory(self.client)

    def discover(self) -> Profile:
        from jobtui.schedulers.htcondor.inventory import discover

        return discover(self.client)
