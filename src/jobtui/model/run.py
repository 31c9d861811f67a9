"""The record of a run, which stays on the cluster."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct

from jobtui.model.answered import Answer, Answered
from jobtui.model.code import Code
from jobtui.model.fields import S, merged, read_partly
from jobtui.model.run_id import is_run_id

ONLY_STEP = "job"  # the step of a spec without steps
HELPER = "-"  # in place of a step: a job that only steers the others, such as DAGMan
NOTICE = "-notice"  # likewise: the job that tells of the run's end, and so outlasts it
BUILD = "build"  # in place of a job's id: preparing the run's software and images, wherever that happens
OLD_COPY_STEP = "-"  # before a copy's name, in place of a step: the working copy of a run of an earlier release
RECORD_VERSION = 1
# Where a step's tasks run: each in its own folder, or all in the user's. Their metric files are fixed as they end.
# It is empty where that is not so: in a run of an earlier release, and where a node cannot see the run's folder.
FolderKind = Literal["", "own", "shared"]
Graph = dict[str, tuple[str, ...]]  # the steps that each comes after; parents come first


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
    after_each: str = ""  # the one among those of which each task waits only for the task with its own number
    may_fail: bool = False  # the steps after it run all the same
    indices: tuple[int, ...] = ()  # only where they are not 0..count-1
    is_sweep: bool = False
    retries_memory: bool = False
    base: str = ""  # where its upload could not share the run's copy
    workers: int = 0  # where its tasks are packed
    replaces_workers: bool = False
    parts: int = 0  # the most, where its tasks continue from checkpoints
    keeping: Keeping = Keeping()
    parameters: tuple[str, ...] = ()

    @property
    def numbers(self) -> Sequence[int]:
        return self.indices or range(self.count)


class Turn(Struct, frozen=True, omit_defaults=True):
    """An entry in a run's list of what was derived from it."""

    run: str
    joins: bool = False  # else it is a run of its own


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
    template_revision: str = ""  # this and the next three as in an Answered
    answers: dict[str, Answer] = {}
    questions: dict[str, Any] = {}
    fixed_answers: tuple[str, ...] = ()
    schedd: str = ""  # the one that it was submitted to; empty for the default
    origin: str = ""  # the folder that the spec's paths on the submitting machine started from
    origin_host: str = ""  # that machine
    has_notice_url: bool = False  # which is secret, and so in a file of its own
    spec_file: str = ""  # the file or template there that the spec was read from
    code: Code | None = None  # where it uploaded any, or ran in a git repository
    resumes: bool = False  # it started with the kept outputs of the workflow that it reruns
    first_run: str = ""  # for a rerun, the run that its chain of reruns began with
    extends: str = ""  # as `joins`, in an earlier release; then its logs and files are in that run's folder
    joins: str = ""  # the run whose tasks it tries again or adds to
    turn: int = 0  # its place in that run's list of turns, from 1
    lists_turns: bool = False  # unset by earlier releases, whose reruns are listed nowhere and must be searched for
    gone: dict[str, tuple[int, ...]] = {}  # by step, the run's tasks whose rows its sheets had lost by then
    sweeps: dict[str, Any] = {}  # by step, as first written; the spec of a derived run only spells out its rows
    graph: Graph = {}  # this and the next two as in its plan
    follows: dict[str, str] = {}
    has_old_copy: bool = False
    is_partial: bool = False  # a reproduction of only some of a run's tasks

    @property
    def answered(self) -> Answered:
        return Answered(self.template_revision, self.answers, self.questions, self.fixed_answers)

    @property
    def is_workflow(self) -> bool:
        return "steps" in self.spec

    @property
    def is_series(self) -> bool:
        return "every" in self.spec.get("schedule", ())

    @property
    def leans_on_another(self) -> bool:
        """Whether it is a workflow whose steps also have the files of tasks that are not its own."""
        return self.is_workflow and (self.is_partial or bool(self.rerun_of and not self.lists_turns))

    @property
    def has_upload(self) -> bool:
        """Then its paths start from a folder in a run's folder."""
        holder, copy = posixpath.split(self.base)
        return copy == "project" and is_run_id(posixpath.basename(holder))

    @property
    def has_task_folders(self) -> bool:
        return any(step.keeping.folder for step in self.steps)

    def step(self, name: str) -> StepRecord:
        return next(step for step in self.steps if step.name == name)

    def section(self, kind: type[S], name: str, step: str = "") -> S:
        """A section of the spec, with what this step sets in it."""
        own = next((each for each in self.spec.get("steps", ()) if each.get("name") == step), self.spec)
        return merged(*(read_partly(kind, spec.get(name, {}))[0] for spec in (self.spec, own)))
