"""A run: the plan that is rendered and submitted, and the record that stays on the cluster."""

from __future__ import annotations

from typing import Any

from msgspec import Struct

from jobtui.model.code import Code
from jobtui.model.fields import S, merged, read_partly
from jobtui.model.gpus import GpuModel
from jobtui.model.profile import Profile
from jobtui.model.spec import Notify, Spec
from jobtui.model.sweep import Tasks
from jobtui.model.units import Duration

ONLY_STEP = "job"  # the step of a spec without steps
HELPER = "-"  # in place of a step: a job that only steers the others, such as DAGMan
NOTICE = "-notice"  # likewise: the job that tells of the run's end, and so outlasts it
OUTPUTS = "jobtui-outputs"  # in the run's folder, and in an HTCondor sandbox beside the user's own files
USAGE = "usage"  # in the run's folder: a file of samples for each job and node
CANCEL_MARKS = "jobtui-cancelled"  # in a pack's folder, and in a worker's sandbox: a file for each cancelled task
CLEANED = "cleaned"  # in the folder of a run of which only the record is left
EXTENSIONS = "journal/extensions.jsonl"  # in a sweep's folder: a line for each run that added points to it
RECORD_VERSION = 1


class Crew(Struct, frozen=True):
    """The jobs that run a packed step's tasks."""

    workers: int
    time: Duration | None  # each one's time limit
    is_replaced: bool = False  # a helper job queues new workers if these are killed with tasks left


class Step(Struct, frozen=True):
    name: str
    spec: Spec  # with everything inherited, the site's placement, and an absolute workdir once tracked
    tasks: Tasks
    gpu_models: tuple[GpuModel, ...] = ()
    crew: Crew | None = None  # where the tasks are packed
    project: str = ""  # the uploaded copy that it runs in

    @property
    def count(self) -> int:
        return len(self.tasks.indices)

    @property
    def jobs(self) -> int:
        return self.crew.workers if self.crew else self.count

    @property
    def job_time(self) -> Duration | None:
        """The time limit of each of its jobs."""
        return self.crew.time if self.crew else self.spec.resources.time


class Plan(Struct, frozen=True):
    """Without a folder the files stand alone: they can be moved, and they keep no record."""

    name: str
    profile: Profile
    spec: Spec
    steps: tuple[Step, ...]  # each comes after those that it waits for
    id: str = ""
    folder: str = ""
    base: str = ""  # where the user would have submitted it by hand
    created: int = 0
    max_batch: int | None = None
    resumes: bool = False  # it starts with the kept outputs of the workflow that it reruns
    helper: Spec = Spec()  # a small job without GPUs, as the site wants one

    @property
    def notify(self) -> Notify:
        """For the run as a whole."""
        return merged(self.profile.defaults.notify, self.spec.notify)

    def is_waited_for(self, step: Step) -> bool:
        return any(step.name in other.spec.after for other in self.steps)

    def reads_outputs(self, step: Step) -> bool:
        """Whether there may be kept outputs by the time that a step starts."""
        keeps_some = any(each.spec.files.outputs for each in self.steps)
        return bool(self.folder) and (self.resumes or (bool(step.spec.after) and keeps_some))

    def stem(self, step: Step) -> str:
        return f"step-{step.name}" if self.spec.steps else ONLY_STEP

    def job_name(self, step: Step) -> str:
        return f"{self.name}.{step.name}" if self.spec.steps else self.name

    def batches(self, step: Step) -> list[range]:
        """The step's jobs, cut into arrays or clusters."""
        size = self.max_batch or step.jobs
        return [range(start, min(start + size, step.jobs)) for start in range(0, step.jobs, size)]


def packed_group(run_id: str, step: str) -> str:
    """What the ids of a step's packed tasks start with. The scheduler has none for them."""
    return f"{run_id or 'run'}.{step}"


class StepRecord(Struct, frozen=True, omit_defaults=True):
    name: str
    count: int
    after: tuple[str, ...] = ()
    indices: tuple[int, ...] = ()  # only where they are not 0..count-1
    is_sweep: bool = False
    retries_memory: bool = False
    base: str = ""  # where its upload could not share the run's copy
    workers: int = 0  # where its tasks are packed
    replaces_workers: bool = False
    parts: int = 0  # the most, where its tasks continue from checkpoints


class Run(Struct, frozen=True, omit_defaults=True):
    """run.json. A native file that was submitted as it is has no steps."""

    version: int
    id: str
    name: str
    created: int
    profile: str = ""
    spec: dict[str, Any] = {}  # plain data, as submitted
    steps: tuple[StepRecord, ...] = ()
    labels: dict[str, str] = {}
    base: str = ""  # the folder that relative paths in the spec start from
    rerun_of: str = ""
    native_file: str = ""
    template: str = ""
    schedd: str = ""  # the one that it was submitted to; empty for the default
    origin: str = ""  # the folder that the spec's paths on the submitting machine started from
    origin_host: str = ""  # that machine
    has_notice_url: bool = False  # which is secret, and so in a file of its own
    spec_file: str = ""  # the file or template there that the spec was read from
    code: Code | None = None  # where it uploaded any, or ran in a git repository
    resumes: bool = False  # it started with the kept outputs of the workflow that it reruns
    first_run: str = ""  # for a rerun, the run that its chain of reruns began with
    extends: str = ""  # the sweep that it adds points to
    extensions: tuple[str, ...] = ()  # never stored: the runs whose tasks its step has been joined with, in order

    def section(self, kind: type[S], name: str, step: str = "") -> S:
        """A section of the spec, with what this step sets in it."""
        own = next((each for each in self.spec.get("steps", ()) if each.get("name") == step), self.spec)
        return merged(*(read_partly(kind, spec.get(name, {}))[0] for spec in (self.spec, own)))
