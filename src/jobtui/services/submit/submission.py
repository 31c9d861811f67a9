"""All that will be sent for a run, and what the user is told of it beforehand. Neither changes once it is made."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from jobtui.model.errors import Problem
from jobtui.model.plan import Plan
from jobtui.model.run import Run
from jobtui.services.cluster.connection import Cluster
from jobtui.services.code.heritage import Heritage
from jobtui.services.code.provenance import Provenance
from jobtui.services.code.run_code import Upload
from jobtui.services.data.run_data import Data, refuse_taken_names
from jobtui.services.plan.dry_run import dry_run
from jobtui.services.submit.secret_values import NO_SECRETS, Secrets


class Lineage(NamedTuple):
    """How a submission comes from an earlier run."""

    first: Run  # that run's first submission
    sweeps: Mapping[str, Any]  # as in a Run
    giver: Run | None = None  # the submission whose code and folder it takes; none for a run on another cluster
    heritage: Heritage | None = None
    gone: Mapping[str, Collection[int]] = {}
    rerun_of: str = ""
    joins: bool = False
    is_partial: bool = False
    turn: int = 0  # it is submitted only if it is the first to take this turn; 0 takes none


@dataclass(frozen=True)
class Submission:
    cluster: Cluster
    plan: Plan  # bound to its folder
    run: Run
    files: Mapping[str, str]
    start: str  # where the scheduler's submit runs
    preparing: str  # sh text that completes the new folder, once any upload is in it
    upload: Upload | None = None
    checkout: Provenance | None = None  # of a folder that the run uses as it is
    lineage: Lineage | None = None
    notes: tuple[Problem, ...] = ()  # what only the cluster could tell
    data: tuple[Data, ...] = ()  # what has been looked at or chosen of the plan's data; the rest goes as it is then
    secrets: Secrets = NO_SECRETS

    @property
    def tasks(self) -> int:
        return sum(step.count for step in self.plan.steps)

    def with_data(self, data: tuple[Data, ...]) -> Submission:
        refuse_taken_names(self.plan, self.upload.snapshot.copies.files if self.upload else {})
        return replace(self, data=data)

    def dry_run(self) -> list[Problem]:
        return dry_run(self.plan, self.cluster, self.cluster.base_folder() if self.run.has_upload else self.start)


@dataclass(frozen=True)
class Proposal:
    """What a verb's `prepare` returns, for a front end to show and for its `send` to carry out."""

    submission: Submission
    summary: str  # which tasks it runs
    problems: tuple[Problem, ...] = ()  # warnings and notes
    details: tuple[str, ...] = ()  # the rows of a sheet that are corrected, new or gone
    question: str = ""  # for a command to ask before it sends
    code_change: str = ""  # how the current code differs, where the user has yet to choose one
    places: tuple[str, ...] = ()  # where it will queue, also where the site chooses that by itself


def with_notes(submission: Submission, offline: list[Problem]) -> tuple[Problem, ...]:
    """What the cluster has told of a field replaces what was found offline."""
    outdated = {note.field for note in submission.notes}
    current = [each for each in offline if each.field.rpartition(".")[2] not in outdated]
    return (*current, *submission.notes, *(submission.upload.summary().warnings if submission.upload else ()))
