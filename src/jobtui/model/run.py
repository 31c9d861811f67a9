"""A run: the plan that is rendered and submitted, and the record that stays on the cluster."""

from __future__ import annotations

from typing import Any

from msgspec import Struct

from jobtui.model.fields import S, merged, read_partly
from jobtui.model.gpus import GpuModel
from jobtui.model.profile import Profile
from jobtui.model.spec import Spec
from jobtui.model.sweep import Tasks

ONLY_STEP = "job"  # the step of a spec without steps
HELPER = "-"  # in place of a step: a job that only steers the others, such as DAGMan
OUTPUTS = "jobtui-outputs"  # in the run's folder, and in an HTCondor sandbox beside the user's own files
RECORD_VERSION = 1


class Step(Struct, frozen=True):
    name: str
    spec: Spec  # with everything inherited, the site's placement, and an absolute workdir once tracked
    tasks: Tasks
    gpu_models: tuple[GpuModel, ...] = ()

    @property
    def count(self) -> int:
        return len(self.tasks.indices)


class Plan(Struct, frozen=True):
    """Without a folder the files stand alone: they can be moved, and they keep no record."""

    name: str
    profile: Profile
    spec: Spec
    steps: tuple[Step, ...]  # each comes after those that it waits for
    id: str = ""
    folder: str = ""
    base: str = ""  # where the user would have submitted it by hand
    project: str = ""  # the uploaded copy
    created: int = 0
    max_batch: int | None = None
    resumes: bool = False  # it starts with the kept outputs of the workflow that it reruns

    def reads_outputs(self, step: Step) -> bool:
        """Whether there may be kept outputs by the time that a step starts."""
        keeps_some = any(each.spec.files.outputs for each in self.steps)
        return bool(self.folder) and (self.resumes or (bool(step.spec.after) and keeps_some))

    def stem(self, step: Step) -> str:
        return f"step-{step.name}" if self.spec.steps else ONLY_STEP

    def job_name(self, step: Step) -> str:
        return f"{self.name}.{step.name}" if self.spec.steps else self.name

    def batches(self, step: Step) -> list[range]:
        size = self.max_batch or step.count
        return [range(start, min(start + size, step.count)) for start in range(0, step.count, size)]


class StepRecord(Struct, frozen=True, omit_defaults=True):
    name: str
    count: int
    after: tuple[str, ...] = ()
    indices: tuple[int, ...] = ()  # only where they are not 0..count-1
    is_sweep: bool = False
    retries_memory: bool = False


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

    def section(self, kind: type[S], name: str, step: str = "") -> S:
        """A section of the spec, with what this step sets in it."""
        own = next((each for each in self.spec.get("steps", ()) if each.get("name") == step), self.spec)
        return merged(*(read_partly(kind, spec.get(name, {}))[0] for spec in (self.spec, own)))
