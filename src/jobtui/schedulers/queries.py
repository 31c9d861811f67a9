"""What a scheduler can be asked about jobs."""

from __future__ import annotations

import posixpath
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from datetime import tzinfo
from typing import Any, NamedTuple

from msgspec.structs import replace

from jobtui.model.analysis import Analysis
from jobtui.model.job import Job, JobId, unfamiliar
from jobtui.model.people import Whose
from jobtui.model.profile import Profile
from jobtui.model.run_id import is_run_id
from jobtui.model.spec import Spec
from jobtui.model.text import one_line
from jobtui.model.usage import Use
from jobtui.schedulers import traits_of
from jobtui.schedulers.commands import Commands
from jobtui.transport.base import Transport

IDS_PER_COMMAND = 2000


class Listing(NamedTuple):
    jobs: list[Job]
    warnings: tuple[str, ...] = ()  # each means that jobs may be missing
    asked: float = 0  # when, by this machine's clock; whoever keeps a listing for later sets it


def doubts(tool: str, jobs: Sequence[Job], malformed: int, rest: str) -> tuple[str, ...]:
    """Warnings of what could not be read. `rest` is the text after the last record."""
    states = dict.fromkeys(job.native_state for job in jobs if job.cause == "unfamiliar-state")
    is_unread = rest.strip() and not jobs  # beside records it is a site's remark
    warnings = [
        f"{malformed} of {tool}'s records could not be read" if malformed else "",
        f"{tool} printed what jobtui cannot read: {one_line(rest.strip())[:80]}" if is_unread else "",
        *map(unfamiliar, states),
    ]
    return tuple(filter(None, warnings))


def release_in(text: str) -> str:
    return "".join(re.findall(r"\d+\.\d+\.\d+", text)[:1])


class Queries(ABC):
    environment = ""  # sh text that its tools need first
    version_command: tuple[str, ...] = ()
    has_accounting = True  # False once the site is known to keep no history of ended jobs

    def __init__(self, profile: Profile, transport: Transport) -> None:
        self.profile = profile
        self.traits = traits_of(profile.scheduler)
        self.title, self.lists_every_task = self.traits.title, self.traits.lists_every_task
        self.commands = Commands(transport, profile.tools, self.environment)

    @property
    def usual_place(self) -> str:
        """The schedd or cluster that the profile submits to; empty for the host's own."""
        return ""

    def watch(self, place: str) -> bool:
        """List this schedd's or cluster's jobs too from now on. True if it was not watched before."""
        return False

    def suffix(self, place: str) -> str:
        """What tells the ids of this schedd or cluster from the usual one's."""
        return f"@{place}" if place and place != self.usual_place else ""

    def read_id(self, text: str) -> JobId | None:
        """None if it is no id of this scheduler. Unless it has its own, they are jobtui's: RUN[.STEP][_INDEX]."""
        match = re.fullmatch(r"([\w.-]+?)(?:_(\d+))?", text, re.ASCII)
        if not match or not is_run_id(match[1].partition(".")[0]):
            return None
        return JobId(match[1], int(match[2]) if match[2] else None)

    def with_cause(self, job: Job) -> Job:
        """A job from a run's files, with the cause that its native words come to. These are jobtui's own words."""
        if job.native_state == "TIMEOUT":
            return replace(job, cause="timeout")
        if job.reason == "DependencyNeverSatisfied":
            return replace(job, cause="dependency-failed")
        return job

    def log_path(self, job: Job, stderr: bool, user: str) -> str:
        path = (job.stderr if stderr else job.stdout) or job.stdout
        return path and posixpath.join(job.workdir, path)

    def parse_events(self, text: str, zone: tzinfo) -> list[dict[str, Any]]:
        """Job fields from the scheduler's own event log, whose times are in this zone unless they say otherwise."""
        return []

    @abstractmethod
    def queue(self, fresh: bool = False) -> Listing:
        """This user's jobs, in one query. `fresh` trusts nothing from an earlier one."""

    def version(self) -> str:
        """Its release, such as 24.11.5; empty if it has none."""
        return release_in(self.commands.run(*self.version_command).text) if self.version_command else ""

    def lookup(self, groups: Sequence[Job], since: int) -> list[Job]:
        """What became of the jobs of these groups, which were still queued at `since`, with their usage."""
        return []

    def history(self, since: int, until: int, limit: int, whose: Whose | None = None) -> Listing:
        """This user's jobs that ended in this time, with their usage. It stops near `limit`, keeping the newest.

        With `whose` it chooses among everyone's, as `queue_of` does.
        """
        return Listing([])

    def queue_of(self, whose: Whose) -> Listing:
        """Among everyone's jobs, each with its `owner` and what it was `allocated`. Nothing of it is kept."""
        return Listing([])

    def with_earlier_attempts(self, queued: list[Job]) -> list[Job]:
        """Jobs from `queue_of`, for a scheduler whose queue counts only the present attempt."""
        return queued

    def hides_others(self, ended: bool) -> bool:
        """Whether the site keeps other users' jobs out of its queue, or out of its history."""
        return False

    def is_making_jobs(self, groups: Sequence[Job]) -> bool:
        """Whether one of these groups has jobs that are yet to appear in the queue."""
        return False

    @property
    def keeps_files_on_nodes(self) -> bool:
        """Whether what a job writes comes home only when the job leaves its node."""
        return False

    def running_output(self, job: Job, stderr: bool, size: int) -> bytes | None:
        """The end of a log that is still on the node, or None where logs are always files on the login node."""
        return None

    def running_use(self, jobs: Sequence[Job], now: float) -> dict[str, Use]:
        """By id, what these running jobs of one group use. It loads the scheduler, so it is for a few jobs only."""
        return {}

    def samples_on_node(self, job: Job) -> str:
        """The samples of a running task whose node cannot write to the run's folder; empty if they cannot be had."""
        return ""

    def job_file(self, job: Job) -> tuple[str, str] | None:
        """The name and text of a file in the scheduler's own format that would submit this job again."""
        return None

    def sized_natively(self, spec: Spec) -> set[str]:
        """The fields of `resources` that a spec's native options ask for in another way than the queue shows."""
        return set()

    def analyze(self, job: Job) -> Analysis:
        """What the scheduler knows of why a job waits, beyond the reason in the queue."""
        return Analysis()


def in_chunks(words: Sequence[str]) -> list[list[str]]:
    return [list(words[start : start + IDS_PER_COMMAND]) for start in range(0, len(words), IDS_PER_COMMAND)]
