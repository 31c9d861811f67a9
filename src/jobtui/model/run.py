"""A run: the plan that is rendered and submitted, and the record that stays on the cluster."""

from __future__ import annotations

import posixpath
from typing import Any, Literal

from msgspec import Struct

from jobtui.model.code import Code
from jobtui.model.fields import S, merged, read_partly
from jobtui.model.gpus import GpuModel
from jobtui.model.profile import Profile
from jobtui.model.run_id import is_run_id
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
CODE = "code"  # in the run's folder: the upload as it was sent
TASKS = "tasks"  # likewise: each task's own folder, as STEP/INDEX
METRICS = "metrics"  # likewise: each task's metric files as they were when it ended
FINAL_METRICS = "metrics.jsonl"  # in the folder of a run that was cleaned
FETCHED = "fetched"  # in the folder of a run that was fetched after its end
OLD_COPY_STEP = "-"  # before a copy's name, in place of a step: the working copy of a run of an earlier release
RECORD_VERSION = 1
# Where a step's tasks run: each in its own folder, or all in the user's. Their metric files are fixed as they end.
# It is empty where that is not so: in a run of an earlier release, and where a node cannot see the run's folder.
FolderKind = Literal["", "own", "shared"]
Graph = dict[str, tuple[str, ...]]  # the steps that each comes after; parents come first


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
    project: str = ""  # with an upload, what its paths start from; a task's own copy stands in for that folder

    @property
    def inside_upload(self) -> str | None:
        """Its working folder, from the top of the upload. None where it runs in a folder of the user's."""
        inside = posixpath.relpath(self.spec.workdir, self.project) if self.project else ".."
        return None if inside.partition("/")[0] == ".." else inside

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
    graph: Graph = {}  # for a rerun of a workflow, all of that workflow's steps
    has_old_copy: bool = False  # its tasks start with the working copy of a run of an earlier release

    @property
    def notify(self) -> Notify:
        """For the run as a whole."""
        return merged(self.profile.defaults.notify, self.spec.notify)

    def is_waited_for(self, step: Step) -> bool:
        return any(step.name in other.spec.after for other in self.steps)

    def steps_before(self, step: Step) -> Graph:
        """Those whose files its tasks are given. Files that stand alone have no folder to pass any on in."""
        graph = (self.graph or {each.name: each.spec.after for each in self.steps}) if self.folder else {}
        wanted = set(graph.get(step.name, ()))
        for name in reversed(graph):
            wanted.update(graph[name] if name in wanted else ())
        old_copy: Graph = {OLD_COPY_STEP + posixpath.basename(step.project): ()} if self.has_old_copy else {}
        return old_copy | {name: after for name, after in graph.items() if name in wanted}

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


class Keeping(Struct, frozen=True, omit_defaults=True):
    """What becomes of the files of a step's tasks."""

    folder: FolderKind = ""
    names_outputs: bool = False  # else all that a task writes in its own folder is kept
    can_be_rescued: bool = False  # they are on the node, and can be brought home once the job is held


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
    keeping: Keeping = Keeping()
    parameters: tuple[str, ...] = ()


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
    graph: Graph = {}  # this and the next as in its plan
    has_old_copy: bool = False
    extensions: tuple[str, ...] = ()  # never stored: the runs whose tasks its step has been joined with, in order

    @property
    def has_upload(self) -> bool:
        """Then its paths start from a folder in a run's folder."""
        holder, copy = posixpath.split(self.base)
        return copy == "project" and is_run_id(posixpath.basename(holder))

    @property
    def has_task_folders(self) -> bool:
        return any(step.keeping.folder for step in self.steps)

    def section(self, kind: type[S], name: str, step: str = "") -> S:
        """A section of the spec, with what this step sets in it."""
        own = next((each for each in self.spec.get("steps", ()) if each.get("name") == step), self.spec)
        return merged(*(read_partly(kind, spec.get(name, {}))[0] for spec in (self.spec, own)))
