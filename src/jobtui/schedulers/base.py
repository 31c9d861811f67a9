"""What a scheduler must do. Rendering and parsing are pure, in modules beside each scheduler's calls."""

from __future__ import annotations

import posixpath
import shlex
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from jobtui.model.analysis import Analysis
from jobtui.model.errors import InputError, Problem
from jobtui.model.job import ACTIVE, Action, Job, State
from jobtui.model.profile import Profile
from jobtui.model.run import Plan
from jobtui.model.spec import Spec
from jobtui.schedulers.commands import Commands
from jobtui.transport.base import Transport

if TYPE_CHECKING:
    from jobtui.model.inventory import Inventory

IDS_PER_COMMAND = 2000
FIRST_PAGE = 200  # jobs


class Listing(NamedTuple):
    jobs: list[Job]
    warnings: tuple[str, ...] = ()


class Scheduler(ABC):
    title: str
    environment = ""  # sh text that its tools need first
    lists_every_task = True  # False where a run's later jobs come into being as it goes
    # While this is set, `queue` hands it the first page of a long queue before it reads the rest.
    preview: Callable[[list[Job]], None] | None = None
    allowed: dict[Action, frozenset[State]] = {
        "cancel": ACTIVE,
        "hold": frozenset({"pending"}),
        "release": frozenset({"held"}),
    }

    def __init__(self, profile: Profile, transport: Transport) -> None:
        self.profile = profile
        self.commands = Commands(transport, profile.tools, self.environment)

    # Offline

    @abstractmethod
    def caveats(self, spec: Spec) -> list[Problem]:
        """What this scheduler cannot do for one step."""

    @abstractmethod
    def render(self, plan: Plan) -> dict[str, str]:
        """The run's files by name, the main one first. submit.sh submits them and lists each batch in `ids`."""

    def render_native(self, plan: Plan, path: str, kind: str) -> dict[str, str]:
        """The submit.sh for a file in this scheduler's own format."""
        raise InputError(f"{self.title} cannot take a {kind} file as it is; convert it with `jobtui import`")

    @abstractmethod
    def interactive_script(self, plan: Plan) -> str:
        """sh text that opens a shell with the plan's resources."""

    @abstractmethod
    def action_commands(self, action: Action, targets: Sequence[Job]) -> list[list[str]]:
        """A target with neither an index nor waiting tasks stands for its whole group."""

    def edit_commands(self, targets: Sequence[Job], changes: Spec) -> list[list[str]]:
        """Commands that give waiting or held jobs the resources and placement that `changes` sets."""
        raise InputError(f"{self.title} cannot change a job; edit it as a new one")

    def log_path(self, job: Job, stderr: bool, user: str) -> str:
        path = (job.stderr if stderr else job.stdout) or job.stdout
        return path and posixpath.join(job.workdir, path)

    def parse_events(self, text: str, utc_offset: int) -> list[dict[str, Any]]:
        """Job fields from the scheduler's own event log."""
        return []

    # On the cluster

    @abstractmethod
    def queue(self, fresh: bool = False) -> Listing:
        """This user's jobs, in one query. `fresh` trusts nothing from an earlier one."""

    def lookup(self, groups: Sequence[Job], since: int) -> list[Job]:
        """What became of the jobs of these groups, which were still queued at `since`, with their usage."""
        return []

    def history(self, since: int, until: int, limit: int) -> Listing:
        """This user's jobs that ended in this time, with their usage. It stops near `limit`, keeping the newest."""
        return Listing([])

    def is_making_jobs(self, groups: Sequence[Job]) -> bool:
        """Whether one of these groups has jobs that are yet to appear in the queue."""
        return False

    def apply(self, commands: Sequence[Sequence[str]]) -> None:
        for argv in commands:
            self.commands.run(*argv)

    def running_output(self, job: Job, stderr: bool, size: int) -> bytes | None:
        """The end of a log that is still on the node, or None where logs are always files on the login node."""
        return None

    def job_file(self, job: Job) -> tuple[str, str] | None:
        """The name and text of a file in the scheduler's own format that would submit this job again."""
        return None

    def analyze(self, job: Job) -> Analysis:
        """What the scheduler knows of why a job waits, beyond the reason in the queue."""
        return Analysis()

    def dry_run(self, plan: Plan) -> list[Problem]:
        """The scheduler's verdict on a plan that stands alone."""
        return []

    def batch_limit(self) -> int | None:
        return None

    @abstractmethod
    def inventory(self) -> Inventory: ...

    @abstractmethod
    def discover(self) -> Profile: ...


def session_shell(spec: Spec) -> str:
    """sh words that start the user's shell with a spec's environment."""
    return shlex.join(["env", *(f"{name}={value}" for name, value in spec.env.items())]) + ' "${SHELL:-/bin/sh}"'


def in_chunks(words: Sequence[str]) -> list[list[str]]:
    return [list(words[start : start + IDS_PER_COMMAND]) for start in range(0, len(words), IDS_PER_COMMAND)]


def site_directives(profile: Profile, ours: dict[str, object], native: dict[str, str]) -> dict[str, str]:
    """Ours that are set, under the site's names, then the user's own. True is a flag without a value."""
    taken = {name.lower() for name in native}
    named = ((profile.directives.get(name, name), value) for name, value in ours.items())
    directives = {
        name: "" if value is True else str(value)
        for name, value in named
        if name and name.lower() not in taken and value is not None and value is not False and value != ""
    } | native
    for name, value in directives.items():
        if any(character in name + value for character in "\n\r\0"):
            raise InputError(Problem(name, "a directive must be one line"))
    return directives
