"""Moving a run that has not begun to another cluster, with the same tasks and the code that it was submitted with."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from pathlib import Path

from jobtui.model.errors import InputError, Problem
from jobtui.model.fields import Plain
from jobtui.model.units import counted
from jobtui.services.cluster.connection import Cluster
from jobtui.services.derive import handover
from jobtui.services.derive.derivation import Derivation
from jobtui.services.derive.deriving import derive
from jobtui.services.derive.family import Family
from jobtui.services.sites.discovery import with_discovered
from jobtui.services.submit.submission import Proposal
from jobtui.transport.files import Progress


@dataclasses.dataclass(frozen=True)
class Move:
    source: Cluster
    id: str
    proposal: Proposal  # for the other cluster


def arrived(source: Cluster, id: str, target: Cluster) -> str:
    """Its id on the target, if an earlier move took it there. One that was cut off is settled first."""
    mark = handover.settle(source, id, to=target.profile)
    if mark and mark.profile != target.profile.name:
        raise InputError(f"{id} went to {mark.profile} already, as {mark.run}; move that")
    return mark.run if mark else ""


def prepare(source: Cluster, id: str, target: Cluster, changes: Mapping[str, Plain], scratch: Path) -> Move:
    """`scratch` is an empty folder, which must last until the move is over."""
    family = Family(source, id)
    group, here, there = family.named.group, source.profile.name, target.profile.name
    if family.named.part:
        raise InputError(f"{id} is a part of {group.id}; only a whole run can be moved")
    handover.refuse_unmovable(group)
    if there == here:
        raise InputError(f"{group.id} is on {there} already; `jobtui why` says where it would start sooner")
    tasks = {step: [task.number for task in group.tasks(step)] for step in group.steps}
    wanted = Derivation("move", tasks, family.tables, {}, changes, target=with_discovered(target), scratch=scratch)
    proposal = derive(family, wanted)
    submission, problems = proposal.submission, proposal.problems
    if not submission.upload:
        problems += (Problem("workdir", f"no code goes with it; it will run in {submission.start} there", "warning"),)
    summary = counted(submission.tasks, "task")
    question = f"Move {group.id}, {summary}, from {here} to {there}?"
    return Move(source, group.id, dataclasses.replace(proposal, summary=summary, problems=problems, question=question))


def send(move: Move, progress: Progress | None = None) -> str:
    """Returns what the other cluster's scheduler said beside the ids."""
    return handover.hand_over(move.source, move.id, move.proposal.submission, progress)
