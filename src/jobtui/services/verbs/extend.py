"""Adding tasks to a run, and correcting its rows: from its sheets as they are now, or from values that are given."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import NamedTuple

from jobtui.formats.table.reader import Table
from jobtui.model.errors import InputError, Problem, did_you_mean
from jobtui.model.fields import Plain
from jobtui.model.group import Group
from jobtui.model.run import HELPER, Run
from jobtui.model.sheet import leading_step, sheets_in, written_sweep
from jobtui.model.sweep import names_of
from jobtui.model.units import counted
from jobtui.services.cluster.connection import Cluster
from jobtui.services.code.rerun_code import Choice
from jobtui.services.derive import deriving, points, sheets
from jobtui.services.derive.changes import refuse_fixed, split_step
from jobtui.services.derive.dependents import with_dependents
from jobtui.services.derive.derivation import Derivation
from jobtui.services.derive.deriving import derive
from jobtui.services.derive.family import Family, NothingToDo, Seen, record_of
from jobtui.services.derive.revision import Revision
from jobtui.services.plan import axes
from jobtui.services.plan.answer_checks import answer_problems
from jobtui.services.submit.submission import Proposal
from jobtui.transport.files import Progress


class Request(NamedTuple):
    changes: Mapping[str, Plain] = {}  # without one to a sweep, the run's sheets are read again
    fetch: axes.Fetch | None = None  # for the axes among them whose values are on the cluster
    code: Choice | None = None


def extensible(group: Group) -> Run:
    run = record_of(group)
    if run.is_series:
        raise InputError(f"{group.id} repeats, so it cannot be extended; edit it as a new job")
    if not any(step.is_sweep for step in run.steps):
        raise InputError(f"{group.id} is not a sweep; edit it as a new job")
    if run.leans_on_another:
        raise InputError(f"{group.id} has only a part of a workflow; extend {run.rerun_of}")
    return run


def free_parameters(cluster: Cluster, group: Group) -> dict[str, list[str]]:
    """Those that come from no sheet, each with some of the values that it has."""
    run, known = record_of(group), dict[str, list[str]]()
    for step, tasks in cluster.runs.tasks(group).items():
        of_sheets = {
            name
            for sheet in sheets_in(written_sweep(run, leading_step(run, step)), tasks.names)
            for name in sheet.columns
        }
        for place, name in enumerate(tasks.names):
            if name not in of_sheets:
                known[name] = list(dict.fromkeys(row[place] for row in tasks.rows[:10_000]))
    return known


def prepare(cluster: Cluster, id: str, request: Request, seen: Seen | None = None) -> Proposal:
    edits = {field: value for field, value in request.changes.items() if split_step(field)[1].startswith("sweep.")}
    settings = {field: value for field, value in request.changes.items() if field not in edits}
    refuse_fixed("extension", settings)
    family = Family(cluster, id, seen)
    extensible(family.run)
    family.refuse_if_cleaned()
    revision, found = Revision(family), sheets.Differences(family.record.is_workflow)
    if edits:
        _take_edits(revision, edits, request.fetch, found)
    else:
        _read_again(revision, found)
    reach = with_dependents(revision, revision.touched)
    if not reach.tasks:
        sources = ", ".join(found.sources)
        raise NothingToDo(
            f"nothing to do: {sources} has no new or corrected row", *found.lines(), *found.notes, *reach.left_out
        )
    family.refuse_if_moved({})
    notes = [*found.notes, *(Problem("", line, "note") for line in reach.left_out)]
    is_held = _is_held(family.run)
    if is_held:
        notes.append(Problem("", f"{family.run.id} is held, so these wait too until it is released", "note"))
    wanted = Derivation("extension", reach.tasks, revision.tables, revision.gone, settings, request.code)
    proposal = derive(family, wanted._replace(takes_sheets=bool(found.sources), is_held=is_held))
    tasks, rows = proposal.submission.tasks, len(found.corrected) + len(found.new)
    summary = found.counts or f"{counted(tasks, 'new task')} beside {family.run.count:,}"
    these = f"these {rows:,}" if rows > 1 else "this 1" if rows else "the later steps again"
    in_all = f" ({counted(tasks, 'task')})" if tasks != rows else ""
    return dataclasses.replace(
        proposal,
        summary=summary + (in_all if found.counts else ""),
        details=tuple(found.lines()),
        problems=(*{str(note): note for note in notes}.values(), *proposal.problems),
        question=f"{found.counts}. Run {these}{in_all}?" if found.corrected or not edits else "",
    )


def send(proposal: Proposal, progress: Progress | None = None) -> str:
    """Returns what the scheduler printed beside the ids."""
    return deriving.send(proposal.submission, progress)


def indices(proposal: Proposal) -> list[int]:
    """Those of the sweep's tasks that it runs."""
    return sorted(
        {index for step in proposal.submission.plan.steps if step.tasks.names for index in step.tasks.indices}
    )


def _is_held(run: Group) -> bool:
    """A hold leaves the tasks that were running alone on some schedulers."""
    waits_for_nothing = (job for job in run.queued if job.state == "pending" and job.step != HELPER)
    return any(job.state == "held" and not job.is_stuck for job in run.queued) and not any(waits_for_nothing)


def _read_again(revision: Revision, found: sheets.Differences) -> None:
    for step in revision.leading_steps():
        sheets.read_again(revision, step, found)
    if not found.sources:
        raise InputError(
            f"{revision.family.run.id} has no table or pattern of files to read again; "
            "say which points to add, in a field that starts with sweep., like sweep.lr=[0.3,0.5]"
        )


def _take_edits(
    revision: Revision, edits: Mapping[str, Plain], fetch: axes.Fetch | None, found: sheets.Differences
) -> None:
    record, wanted, new = revision.family.record, 0, 0
    for step, own in _by_step(revision, edits).items():
        sweep = points.edited_axes(written_sweep(record, step), own)
        for sheet in sheets.sheets_of(revision, step):
            if (axis := sweep.get(sheet.name)) and axis.kind == sheet.axis.kind:
                other = sheets.amended(sheet, sweep.pop(sheet.name))
                sheets.take_in(revision, step, other, sheets.read_sheet(revision, step, other), found)
                found.gone = {}  # another file need not have the run's rows
        sweep = points.spanned(revision, step, sweep, fetch)
        if problems := list(answer_problems(record.answered, points.by_parameter(sweep), is_editable=False)):
            raise InputError(*problems)
        for sheet in sheets.sheets_of(revision, step):  # whole rows of a sheet may correct some
            for key in [key for key in sweep if set(names_of(key)) == set(sheet.columns)]:
                table, given = Table(names_of(key), sweep[key].rows), sheets.Differences()
                sheets.take_in(revision, step, sheet, table, given, only=revision.tasks(step).indices)
                found.corrected |= given.corrected
        if sweep:
            counts = points.add_points(revision, step, sweep)
            wanted, new = wanted + counts[0], new + counts[1]
    if wanted and not revision.touched:
        raise NothingToDo(f"{record.id} has {'that point' if wanted == 1 else 'all of those points'} already")
    if wanted > new and not found.corrected:
        found.notes.append(Problem("sweep", f"left out {counted(wanted - new, 'point')} that it has already", "note"))


def _by_step(revision: Revision, edits: Mapping[str, Plain]) -> dict[str, dict[str, Plain]]:
    """A change that names no step is for each one that has such an axis."""
    family, leading = revision.family, list(revision.leading_steps())
    by_step: dict[str, dict[str, Plain]] = {}
    for path, value in edits.items():
        named, field = split_step(path)
        if named and named not in leading:
            raise InputError(f"{path}: no step {named} has a sweep of its own{did_you_mean(named, leading)}")
        key = field.split(".")[1]
        having = [
            step
            for step in leading
            if key in written_sweep(family.record, step) or names_of(key)[0] in family.tables[step].names
        ]
        for step in [named] if named else having or leading[:1]:
            by_step.setdefault(step, {})[field] = value
    return by_step
