"""Asking Slurm about jobs."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from msgspec.structs import replace

from jobtui.model.analysis import Analysis
from jobtui.model.errors import ClusterError, ConnectionLost, InputError, LoginFailed
from jobtui.model.job import ACTIVE, Job, JobId
from jobtui.model.memory import NEARLY_FULL
from jobtui.model.people import Whose
from jobtui.model.profile import Profile
from jobtui.model.spec import Spec
from jobtui.model.usage import Use
from jobtui.schedulers.queries import Listing, Queries, in_chunks
from jobtui.schedulers.slurm import accounting, causes, ids, parse
from jobtui.schedulers.slurm.environment import CLEAR_ENVIRONMENT
from jobtui.transport.base import Result, Transport

DAY = 86400
_ENDS = "CD,F,CA,TO,OOM,NF,BF,DL,PR,RQ"


def cluster_option(place: str) -> list[str]:
    return [f"--clusters={place}"] if place else []


def _chosen(whose: Whose) -> list[str]:
    """Options that squeue and sacct both take."""
    values = {"user": whose.user, "account": whose.account, "jobs": whose.job.group if whose.job else ""}
    return [f"--{name}={value}" for name, value in values.items() if value]


def _checked(result: Result, whose: Whose | None) -> str:
    """squeue fails for a lone id that it has forgotten, and only warns of a user whom it does not know."""
    if whose and whose.user and "Invalid user" in result.stderr:
        raise InputError(f"the cluster has no user {whose.user}")
    return "" if whose and whose.job and "Invalid job id" in result.stderr else result.checked().text


class SlurmQueries(Queries):
    environment = f"{CLEAR_ENVIRONMENT}\nexport SLURM_TIME_FORMAT=%s SLURM_BITSTR_LEN=0"
    version_command = ("squeue", "--version")

    def __init__(self, profile: Profile, transport: Transport) -> None:
        super().__init__(profile, transport)
        self.has_accounting = profile.slurm.accounting is not False
        self._accounting_fields = [*accounting.FIELDS, *accounting.NEWER_FIELDS]
        self._other_clusters: list[str] = []

    def watch(self, place: str) -> bool:
        if not place or place in self._other_clusters:
            return False
        self._other_clusters = [*self._other_clusters, place]
        return True

    @cached_property
    def config(self) -> str:
        return self.commands.attempt("scontrol", "show", "config").text

    def read_id(self, text: str) -> JobId | None:
        return ids.read_id(text)

    def with_cause(self, job: Job) -> Job:
        return causes.with_cause(job)

    def log_path(self, job: Job, stderr: bool, user: str) -> str:
        pattern = (job.stderr if stderr else "") or job.stdout or "slurm-%j.out"
        return posixpath.join(job.workdir, parse.expand_log_pattern(pattern, job, user))

    def queue(self, fresh: bool = False) -> Listing:
        return self._queues(None)

    def queue_of(self, whose: Whose) -> Listing:
        return self._queue_at(whose.job.place, whose) if whose.job else self._queues(whose)

    def _queues(self, whose: Whose | None) -> Listing:
        jobs, warnings, _ = self._queue_at("", whose)
        for place in self._other_clusters:
            try:
                other = self._queue_at(place, whose)
            except (ConnectionLost, LoginFailed):
                raise
            except ClusterError:
                other = Listing([], (f"cluster {place} does not answer, so its jobs are missing",))
            jobs, warnings = jobs + other.jobs, warnings + other.warnings
        return Listing(jobs, warnings)

    def _queue_at(self, place: str, whose: Whose | None) -> Listing:
        jobs, warnings, _ = self._squeue(place, whose)
        # squeue folds an array's held and free tasks into one row, and joins their reasons.
        if mixed := {job.group for job in jobs if job.state == "held" and job.waiting and "," in job.reason}:
            unfolded = self._squeue(place, whose, "--array", f"--jobs={','.join(sorted(mixed))}").jobs
            jobs = [job for job in jobs if job.group not in mixed] + unfolded
        return Listing(jobs, warnings)

    def _squeue(self, place: str, whose: Whose | None, *options: str) -> Listing:
        chosen, form = (_chosen(whose), parse.OWNED_FORMAT) if whose else (["--me"], parse.QUEUE_FORMAT)
        arguments = ["--noheader", "--all", "--states=all", *chosen, f"--Format={form}", *options]
        text = _checked(self.commands.attempt("squeue", *cluster_option(place), *arguments), whose)
        return parse.parse_queue(text, place, self.suffix(place), has_owners=bool(whose))

    def with_earlier_attempts(self, queued: list[Job]) -> list[Job]:
        """A row of waiting tasks does not show whether some of them were requeued."""
        doubtful = [job for job in queued if job.restart or (job.waiting and job.state in ACTIVE)]
        attempts: dict[tuple[str, str, str], list[Job]] = defaultdict(list)
        for place in dict.fromkeys(job.schedd for job in doubtful):
            for chunk in in_chunks(sorted({job.group for job in doubtful if job.schedd == place})):
                selection = "--allocations", "--state=RQ,PR,NF", f"--jobs={','.join(chunk)}", "-S2000-01-01", "-Enow"
                for attempt in self.accounting(*selection, place=place, whose=Whose()):
                    attempts[attempt.id, attempt.owner, attempt.name].append(attempt)
        requeued = {own[0].group for own in attempts.values()}
        jobs = (task for job in queued for task in (job.each() if job.group in requeued else [job]))
        return [accounting.with_earlier(job, attempts.get((job.id, job.owner, job.name), ())) for job in jobs]

    def hides_others(self, ended: bool) -> bool:
        """The controller and the accounts each have the setting. sacctmgr prints both, that of the accounts last."""
        config = self.commands.attempt("sacctmgr", "show", "config").text if ended else self.config
        return "jobs" in "".join(re.findall(r"(?m)^PrivateData *= *(\S*)", config)[-1:]).split(",")

    def running_use(self, jobs: Sequence[Job], now: float) -> dict[str, Use]:
        from jobtui.schedulers.slurm import running

        here = [job for job in jobs if not job.schedd]  # sstat cannot ask another cluster
        if not here:
            return {}
        selection = f"--jobs={','.join(job.own_id or job.id for job in here)}"
        text = self.commands.run("sstat", "--allsteps", "-nP", f"--format={running.FORMAT}", selection).text
        return running.parse_sstat(text, here, now)

    def job_file(self, job: Job) -> tuple[str, str] | None:
        there = cluster_option(job.schedd)
        script = self.commands.attempt("scontrol", *there, "write", "batch_script", job.own_id or job.group, "-").text
        if not script.startswith("#!") and self.has_accounting:
            script = self.commands.attempt(
                "sacct", *there, "--batch-script", f"--jobs={job.id.removesuffix(job.suffix)}"
            ).text
        return ("job.sbatch", script[script.index("#!") :]) if "#!" in script else None

    def sized_natively(self, spec: Spec) -> set[str]:
        if "ntasks" in spec.native.slurm:
            return {"cpus", "memory", "gpus"}
        return {"memory"} if any(name.startswith("mem-") for name in spec.native.slurm) else set()

    def lookup(self, groups: Sequence[Job], since: int) -> list[Job]:
        attempts = []
        for place in dict.fromkeys(job.schedd for job in groups):
            for chunk in in_chunks([job.group for job in groups if job.schedd == place]):
                attempts += self.accounting(f"--jobs={','.join(chunk)}", place=place)
        return accounting.fold_attempts(attempts)

    def history(self, since: int, until: int, limit: int, whose: Whose | None = None) -> Listing:
        """sacct has no limit of its own, so it is asked about ever longer spans, going back from the newest day."""
        if whose and whose.job:
            return Listing(accounting.fold_attempts(self.accounting(place=whose.job.place, whose=whose)))
        places = "", *self._other_clusters
        attempts, span, growth = list[Job](), DAY, 8
        while until >= since and len(attempts) < limit:
            start = max(since, until - span)
            try:
                period = f"--state={_ENDS}", f"-Suts{start}", f"-Euts{until}"
                found = [job for place in places for job in self.accounting(*period, place=place, whose=whose)]
            except ClusterError as error:
                if "Too wide" not in str(error) or span < 3600:  # the site's MaxQueryTimeRange
                    raise
                span, growth = span // 2, 1
            else:
                attempts, until, span = found + attempts, start - 1, span * growth
        return Listing(accounting.fold_attempts(attempts))

    def accounting(self, *selection: str, place: str = "", whose: Whose | None = None) -> list[Job]:
        """Every attempt that sacct knows of; none where the site keeps no accounts."""
        # Unless it is given a user, sacct answers for a job's id whoever owns it.
        chosen = _chosen(whose or Whose(self.commands.transport.login.user))
        chosen += ["--allusers"] if whose and not whose.user else []
        while self.has_accounting:
            fields = [*self._accounting_fields, *(accounting.OWNER_FIELDS if whose else ())]
            options = ["-nP", "--duplicates", f"--delimiter={parse.FIELD}", f"--format={','.join(fields)}"]
            result = self.commands.attempt("sacct", *cluster_option(place), *options, *chosen, *selection)
            unknown = [name for name in accounting.NEWER_FIELDS if name in fields and f'"{name}"' in result.stderr]
            if "storage is disabled" in result.stderr:
                self.has_accounting = False
            elif unknown:
                self._accounting_fields = [name for name in self._accounting_fields if name not in unknown]
            else:
                jobs = accounting.parse_accounting(_checked(result, whose), fields, place, self.suffix(place))
                return [self._without_page_cache(job) for job in jobs]
        return []

    def _without_page_cache(self, job: Job) -> Job:
        """Files that a job reads fill its cgroup to the limit, and such a peak says nothing of what it needs."""
        is_full = job.memory and (job.memory_used or 0) >= NEARLY_FULL * job.memory and not job.ran_out_of_memory
        if is_full and "jobacct_gather/cgroup" in self.config and "no_file_cache" not in self.config.lower():
            return replace(job, memory_used=None)
        return job

    def analyze(self, job: Job) -> Analysis:
        is_about_dependency = job.cause in ("dependency", "dependency-failed")
        if not is_about_dependency and job.cause not in ("partition-time-limit", "account-time-limit"):
            return Analysis()
        selection = [*cluster_option(job.schedd), f"--jobs={job.group}"]
        shown = self.commands.run("squeue", "--noheader", "--format=%q %E", *selection).text
        qos, _, dependency = "".join(shown.splitlines()[-1:]).partition(" ")
        if is_about_dependency:
            return Analysis(dependency=dependency.replace("(null)", ""))
        from jobtui.schedulers.slurm.discovery import discover

        site = discover(self.commands)
        names, rules = ([qos], site.qos) if "QOS" in job.reason else (job.partition.split(","), site.partitions)
        limits = [rule.max_time for rule in rules if rule.name in names and rule.max_time]
        return Analysis(longest=max(limits, default=None))
