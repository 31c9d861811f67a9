"""A plan: what is rendered and submitted."""

from __future__ import annotations

import posixpath

from msgspec import Struct

from jobtui.model.fields import merged
from jobtui.model.gpus import GpuModel
from jobtui.model.prepared import Recipe
from jobtui.model.profile import Profile
from jobtui.model.run import OLD_COPY_STEP, ONLY_STEP, Graph
from jobtui.model.spec import Notify, Spec
from jobtui.model.sweep import Tasks
from jobtui.model.units import Duration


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
    software: Recipe | None = None  # this and the rest once it is bound
    images: tuple[str, ...] = ()  # the addresses that are pulled; the spec then names their files
    installer_setup: str = ""
    own_packages: tuple[str, ...] = ()  # the folders of the upload that the job's own text installs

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
    is_held: bool = False  # nothing of it starts until the user releases it
    helper: Spec = Spec()  # a small job without GPUs, as the site wants one
    builder: Spec = Spec()  # likewise, the job that installs its software
    shelf: str = ""  # where what is prepared is kept; empty for files that stand alone
    graph: Graph = {}  # for a rerun of a workflow, all of that workflow's steps
    follows: dict[str, str] = {}  # likewise: the step that each names in `after_each`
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

    def steps_of_own_row(self, step: Step) -> list[str]:
        """Those of `steps_before` of which a task is given only the task with its own number."""
        follows = self.follows or {each.name: each.spec.after_each for each in self.steps}
        chain, name = [], step.name
        while self.folder and (name := follows.get(name, "")):
            chain.append(name)
        return chain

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
