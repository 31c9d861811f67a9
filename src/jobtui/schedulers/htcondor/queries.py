"""Asking HTCondor about jobs."""

from __future__ import annotations

import posixpath
import re
import time
from collections.abc import Callable, Sequence
from datetime import tzinfo
from typing import Any

from msgspec.structs import replace

from jobtui.model.analysis import Analysis
from jobtui.model.errors import ClusterError, ConnectionLost, LoginFailed
from jobtui.model.job import ACTIVE, Job, JobId
from jobtui.model.people import Whose
from jobtui.model.profile import Profile
from jobtui.model.usage import Use
from jobtui.schedulers.htcondor import causes, events, ids, parse, resubmit, running
from jobtui.schedulers.htcondor.client import Client, quoted, schedd_option
from jobtui.schedulers.htcondor.program import PACKED_LOGS, SANDBOX_USAGE
from jobtui.schedulers.queries import Listing, Queries, in_chunks
from jobtui.transport.base import Transport

INCREMENTAL_FROM = 500  # jobs; below this, one full query is cheaper than the two small ones
FULL_QUERY_AFTER = 600  # seconds; an edit changes no status, so only a full query shows it
HISTORY_SCAN_LIMIT = "100000"


class _Schedd:
    """One schedd's queue, kept between polls so that a long one is asked only for what changed."""

    def __init__(self, client: Client, name: str, suffix: str) -> None:
        self.client, self.name, self.suffix = client, name, suffix
        self.jobs: dict[str, Job] = {}
        self.asked = self.asked_in_full = 0.0

    def selection(self, constraint: str = "", whose: Whose | None = None) -> list[str]:
        chosen = self.client.constraint_for(whose or Whose(self.client.commands.transport.login.user))
        return [*schedd_option(self.name), "-constraint", f"{chosen} && ({constraint})" if constraint else chosen]

    def _jobs(self, tool: str, attributes: Sequence[str], options: list[str], whose: Whose | None) -> Listing:
        table = self.client.table(tool, (*parse.OWNER_ATTRIBUTES, *attributes) if whose else attributes, *options)
        owned_at = time.time() + self.client.commands.transport.login.clock_offset if whose else None
        return parse.parse_jobs(table, self.name, self.suffix, owned_at)

    def ask(self, constraint: str = "", whose: Whose | None = None) -> Listing:
        if self._is_ruled_out(whose):
            return Listing([])
        return self._jobs("condor_q", parse.ATTRIBUTES, ["-allusers", *self.selection(constraint, whose)], whose)

    def _is_ruled_out(self, whose: Whose | None) -> bool:
        """Each schedd numbers its own jobs."""
        return bool(whose and whose.job and whose.job.place != self.suffix.removeprefix("@"))

    def history(self, constraint: str, since: int, *options: str, whose: Whose | None = None) -> list[Job]:
        if self._is_ruled_out(whose):
            return []
        bounds = ["-since", f"EnteredCurrentStatus < {since}", "-scanlimit", HISTORY_SCAN_LIMIT, *options]
        chosen = self.selection(constraint, whose)
        jobs, warnings, _ = self._jobs("condor_history", parse.ENDED_ATTRIBUTES, [*chosen, *bounds], whose)
        if warnings and not jobs:
            raise ClusterError(warnings[0])
        return jobs

    def queue(self, fresh: bool) -> Listing:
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
        listing = self.ask()
        self.jobs, self.asked, self.asked_in_full = {job.id: job for job in listing.jobs}, now, now
        return listing


class HTCondorQueries(Queries):
    version_command = ("condor_version",)

    def __init__(self, profile: Profile, transport: Transport) -> None:
        super().__init__(profile, transport)
        self.client = Client(self.commands, profile)
        names = profile.htcondor.schedds or ("",)
        self.schedds = [_Schedd(self.client, name, f"@{name}" if n else "") for n, name in enumerate(names)]

    @property
    def usual_place(self) -> str:
        return self.schedds[0].name

    def watch(self, place: str) -> bool:
        if not place or any(schedd.name == place for schedd in self.schedds):
            return False
        self.schedds = [*self.schedds, _Schedd(self.client, place, f"@{place}")]
        return True

    def read_id(self, text: str) -> JobId | None:
        return ids.read_id(text)

    def with_cause(self, job: Job) -> Job:
        return causes.with_cause(job)

    def parse_events(self, text: str, zone: tzinfo) -> list[dict[str, Any]]:
        return events.parse_events(text, zone)

    def log_path(self, job: Job, stderr: bool, user: str) -> str:
        path = job.stderr if stderr else job.stdout
        if job.command.endswith("/condor_dagman"):  # it writes its troubles to a log of its own
            path = re.sub(r"\.lib\.err$", ".dagman.out", path)
        path = re.sub("#pArAlLeLnOdE#|#MpInOdE#", "0", path)
        return path and posixpath.join(job.workdir, path)

    def queue(self, fresh: bool = False) -> Listing:
        return self._from_all(
            lambda schedd: schedd.queue(fresh),
            lambda schedd: Listing(list(schedd.jobs.values()), (f"{schedd.name} does not answer; its rows are stale",)),
        )

    def queue_of(self, whose: Whose) -> Listing:
        return self._from_all(
            lambda schedd: schedd.ask(whose=whose),
            lambda schedd: Listing([], (f"{schedd.name} does not answer; its jobs are missing",)),
        )

    def history(self, since: int, until: int, limit: int, whose: Whose | None = None) -> Listing:
        has_ended = f"EnteredCurrentStatus <= {until}"
        return self._from_all(
            lambda schedd: Listing(schedd.history(has_ended, since, "-limit", str(limit), whose=whose)),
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
        schedd = next((schedd for schedd in self.schedds if schedd.name == groups[0].schedd), self.schedds[0])
        selection = schedd.selection(f"member(ClusterId, {{{', '.join(job.group for job in groups)}}})")
        return bool(self.client.rows("condor_q", ["ClusterId"], "-factory", "-allusers", *selection))

    @property
    def keeps_files_on_nodes(self) -> bool:
        return self.profile.htcondor.shared_filesystem is False

    def running_output(self, job: Job, stderr: bool, size: int) -> bytes | None:
        stream = ["-no-stdout", "-stderr"] if stderr else []
        try:
            if job.is_packed:
                return self._packed_output(job, stderr, size)
            arguments = [*schedd_option(job.schedd), "-maxbytes", str(size), *stream, f"{job.group}.{job.index}"]
            return self.commands.run_briefly("condor_tail", *arguments).stdout
        except (ConnectionLost, LoginFailed):
            raise
        except ClusterError:  # not transferred, or not there yet
            return None

    def _packed_output(self, task: Job, stderr: bool, size: int) -> bytes | None:
        worker = (task.worker or "").partition("@")[0]
        if worker not in self.sandboxed_workers(task.run, task.group, task.schedd):
            return None
        tail = f"tail -c {size} {PACKED_LOGS}/{task.id}.{'err' if stderr else 'out'}"
        return self.commands.run_briefly("condor_ssh_to_job", *schedd_option(task.schedd), worker, tail).stdout

    def sandboxed_workers(self, run: str, packed_group: str, schedd: str) -> list[str]:
        """The ids of those that run now, without shared files."""
        tag = f"{run}/{packed_group.partition('.')[2]}/"
        constraint = (
            f'JobStatus == 2 && ShouldTransferFiles == "YES" && substr(JobtuiTasks, 0, {len(tag)}) == {quoted(tag)}'
        )
        selection = [*schedd_option(schedd), "-constraint", constraint]
        return [".".join(row) for row in self.client.rows("condor_q", ["ClusterId", "ProcId"], "-allusers", *selection)]

    def running_use(self, jobs: Sequence[Job], now: float) -> dict[str, Use]:
        named = " || ".join(f"(ClusterId == {job.group} && ProcId == {job.index or 0})" for job in jobs)
        selection = [*schedd_option(jobs[0].schedd), "-constraint", named]
        return running.parse_use(self.client.rows("condor_q", running.ATTRIBUTES, "-allusers", *selection), jobs)

    def samples_on_node(self, job: Job) -> str:
        """condor_tail reads only a file that the job lists as an output, and many pools forbid condor_ssh_to_job."""
        id, there = (job.worker or job.id).partition("@")[0], schedd_option(job.schedd)
        tail = ["condor_tail", *there, "-no-stdout", "-maxbytes", str(2**20), id, SANDBOX_USAGE]
        visit = ["condor_ssh_to_job", *there, id, running.READ_SAMPLES]
        for argv in [visit] if job.is_packed else [tail, visit]:
            try:
                return self.commands.run_briefly(*argv).text
            except (ConnectionLost, LoginFailed):
                raise
            except ClusterError:
                continue
        return ""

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

        command = " ".join(["condor_q", *schedd_option(job.schedd), "-better-analyze", f"{job.group}.{job.index}"])
        return replace(analyze(self.client, job), command=command)
