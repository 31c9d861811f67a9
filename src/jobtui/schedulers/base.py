"""What a scheduler must do. Rendering and parsing are pure, in modules beside each scheduler's calls."""

from __future__ import annotations

import re
import shlex
from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from jobtui.model.errors import InputError, Problem, Withheld
from jobtui.model.fields import read
from jobtui.model.job import ACTIVE, Action, Job, State
from jobtui.model.plan import Plan, Step
from jobtui.model.profile import Profile
from jobtui.model.run import Keeping
from jobtui.model.spec import Spec
from jobtui.schedulers.queries import Listing as Listing
from jobtui.schedulers.queries import Queries

if TYPE_CHECKING:
    from jobtui.model.inventory import Inventory, Node
    from jobtui.model.lessons import Lessons
    from jobtui.model.load import Load


Wiring = Literal["terminal", "lines", "binary"]  # what a command in a job has for stdin and stdout
TRIAL_REPORT = "report"  # in the trial job's folder
_NAMES_A_FILE = re.compile(r"^-*(input|output|error|log|bbf)$|_files$|file$|dir$|proxy$|_image$|remaps$", re.IGNORECASE)
NODE_PATIENCE = 15  # seconds for a job that the queue shows as running and that its node has yet to start


class Answer(Struct, frozen=True, kw_only=True):
    """What a dry run said of one job."""

    is_accepted: bool
    words: str = ""  # the site's own
    is_certain: bool = True  # False where a wrapper neither failed nor gave the scheduler's verdict
    is_sites_own: bool = True  # False where the file was only read, and the site's rules had no say
    start: int | None = None
    partition: str = ""


class Scheduler(Queries):
    allowed: dict[Action, frozenset[State]] = {
        "cancel": ACTIVE,
        "hold": frozenset({"pending"}),
        "release": frozenset({"held"}),
    }

    # Offline

    @abstractmethod
    def caveats(self, spec: Spec) -> list[Problem]:
        """What this scheduler cannot do for one step."""

    def overruled(self, spec: Spec) -> dict[str, str]:
        """The fields that this spec's native settings would take the place of, each with the path of that setting."""
        return {}

    def native_spec(self, settings: dict[str, str]) -> Spec:
        """A spec with these as this scheduler's native settings."""
        return read(Spec, {"native": {self.profile.scheduler: settings}}) if self.traits.is_cluster else Spec()

    @abstractmethod
    def render(self, plan: Plan) -> dict[str, str]:
        """The run's files by name, the main one first. submit.sh submits them and lists each batch in `ids`."""

    def is_one_call(self, plan: Plan) -> bool:
        """Whether submit.sh calls the scheduler only once, so that any job of the run shows that all are queued."""
        return False

    def runs_in_sandbox(self, spec: Spec) -> bool:
        """Whether each task has a folder of its own on its node, with or without an upload."""
        return False

    def pulls_images(self, spec: Spec) -> bool:
        """Whether jobtui pulls this step's Docker image to a file. Shifter keeps images of its own."""
        return self.profile.compute.container != "shifter"

    def keeping(self, plan: Plan, step: Step) -> Keeping:
        return Keeping("own" if step.project else "shared", names_outputs=bool(step.spec.files.outputs))

    def parcel_script(self, plan: Plan, is_rerun: bool) -> str:
        """sh text that packs a new run's files for nodes that cannot see its folder. Empty where all can."""
        return ""

    def render_native(self, plan: Plan, path: str, kind: str) -> dict[str, str]:
        """The submit.sh for a file in one of the formats that its traits name."""
        raise InputError(f"{self.title} cannot take a {kind} file as it is; convert it with `jobtui import`")

    def render_trial(self, plan: Plan, script: str) -> dict[str, str]:
        """The files of a job that runs this text with nothing of the runtime around it."""
        raise InputError(f"{self.title} has no compute nodes to try")

    @abstractmethod
    def interactive_script(self, plan: Plan) -> str:
        """sh text that opens a shell with the plan's resources."""

    @abstractmethod
    def action_commands(self, action: Action, targets: Sequence[Job]) -> list[list[str]]:
        """A target with neither an index nor waiting tasks stands for its whole group."""

    def edit_commands(self, targets: Sequence[Job], changes: Spec) -> list[list[str]]:
        """Commands that give waiting or held jobs the resources and placement that `changes` sets."""
        raise InputError(f"{self.title} cannot change a job; edit it as a new one")

    # Into a running job

    def entry_script(self, job: Job, command: Sequence[str], wiring: Wiring) -> str:
        """sh text that runs a command as a part of the job, on its first node."""
        raise InputError(f"{self.title} has no way into a running job")

    def process_signs(self, job: Job) -> str:
        """sh words, read in the job, that give each NAME=VALUE which all of its processes have."""
        return shlex.quote(f"JOBTUI_JOB={job.group}")

    def entry_refusal(self, words: str) -> str:
        """What it means that `entry_script` failed with these words, if that is known."""
        return ""

    def is_too_early(self, words: str) -> bool:
        """Whether it failed so because the job's node is not ready yet."""
        return False

    # On the cluster

    def apply(self, commands: Sequence[Sequence[str]]) -> None:
        for argv in commands:
            self.commands.run(*argv)

    def tell_workers(self, cancelled: Sequence[Job]) -> None:
        """Bring the marks of these packed tasks to workers that cannot see the run's folder."""

    def rescue(self, held: Sequence[Job]) -> None:
        """Brings home the files that these jobs, or whole groups, left as they were stopped. It may wait for them."""

    def dry_run(self, plan: Plan, folder: str = "") -> dict[str, Answer]:
        """The verdict on each kind of job in a plan, helpers too, by its name. `folder` is where the submit runs."""
        return {}

    def batch_limit(self) -> int | None:
        return None

    @abstractmethod
    def inventory(self) -> Inventory: ...

    def visible_inventory(self) -> Inventory:
        """Empty where the site hides its nodes."""
        from jobtui.model.inventory import Inventory

        try:
            return self.inventory()
        except Withheld:
            return Inventory()

    def load(self, inventory: Inventory) -> Load | None:
        """Who uses these nodes and who waits for them. None where there is nobody but the user."""
        return None

    def nodes_for(self, plan: Plan, nodes: Sequence[Node]) -> list[Node]:
        """Those that the native settings of a plan's first step leave open to it; none if that cannot be told."""
        return list(nodes)

    def probe(self, plans: Sequence[Plan], folder: str) -> list[Answer]:
        """The site's verdict and start time for each plan's first step, in one round trip; none without dry runs."""
        return []

    def edits_between(self, job: Job, before: Plan, after: Plan) -> dict[str, str]:
        """The attributes that turn a waiting job of one plan's first step into the other's; none if no edit does."""
        return {}

    @abstractmethod
    def discover(self) -> Profile:
        """What the cluster says of itself."""

    def learn(self, lessons: Lessons) -> None:
        """Find out what a job must say here, by asking and by dry runs."""

    def without_shared_files(self) -> dict[str, str]:
        """The profile's fields that make it bring a job's files to the node; none if it cannot."""
        return {}


def names_files_natively(spec: Spec) -> bool:
    """Whether the scheduler itself may open a file by a path from the working folder, before a task has its own."""
    is_image_file = spec.container.image and not re.match(r"[/~]|\w+://", spec.container.address)
    return bool(is_image_file) or any(map(_NAMES_A_FILE.search, (*spec.native.slurm, *spec.native.htcondor)))


def session_shell(spec: Spec) -> str:
    """sh words that start the user's shell with a spec's environment."""
    return shlex.join(["env", *(f"{name}={value}" for name, value in spec.env.items())]) + ' "${SHELL:-/bin/sh}"'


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
