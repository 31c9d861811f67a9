"""Running tasks again. They keep their numbers, and mend their run unless they had completed."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Iterable, Mapping
from typing import Literal, NamedTuple

from jobtui.model.errors import ClusterError, InputError, Problem
from jobtui.model.fields import Plain
from jobtui.model.group import Task, Try, in_words
from jobtui.model.units import counted
from jobtui.services.cluster.connection import Cluster
from jobtui.services.code.rerun_code import Choice
from jobtui.services.code.snapshot import some
from jobtui.services.derive import deriving, sheets
from jobtui.services.derive.changes import refuse_fixed
from jobtui.services.derive.dependents import Reach, with_dependents, without_blocked
from jobtui.services.derive.derivation import Derivation
from jobtui.services.derive.deriving import derive
from jobtui.services.derive.family import Family, NothingToDo, Seen, may_be_running, record_of
from jobtui.services.derive.revision import Revision
from jobtui.services.status.named_tasks import named_tasks
from jobtui.services.status.selection import Selection
from jobtui.services.submit.submission import Proposal
from jobtui.transport.files import Progress

Which = Literal["failed", "unfinished", "ended"]


class Request(NamedTuple):
    which: Which = "ended"
    tasks: Collection[tuple[str, int]] = ()  # by step and number; without any, all that the id names
    changes: Mapping[str, Plain] = {}
    code: Choice | None = None
    corrections: bool | None = None  # whether to take those of its sheets; if that is open, any raise Corrections
    again: bool = False  # even tasks that another rerun is running now


class Corrections(InputError):
    """The run's table has been corrected. Its text is what to show before `question`."""

    def __init__(self, found: sheets.Differences) -> None:
        rows = counted(len(found.corrected) + len(found.gone), "row")
        heading = f"{rows} of {', '.join(found.sources)} changed since the run:"
        super().__init__("\n".join([heading, *(f"  {line}" for line in found.lines())]))
        self.question = "Take these changes?"


def which(failed: bool, unfinished: bool) -> Which:
    return "unfinished" if unfinished else "failed" if failed else "ended"


def named(cluster: Cluster, found: Selection, tasks: Iterable[int | str], step: str | None) -> set[tuple[str, int]]:
    """For a Request, from the indices or keys that a user gives."""
    names: list[int | str | None] = list(tasks)
    if not names and step is not None:
        names = [None]  # the step is named alone
    return {(task.step, task.number) for name in names for task in named_tasks(cluster, found, name, step)}


def prepare(cluster: Cluster, id: str, request: Request, seen: Seen | None = None) -> Proposal:
    refuse_fixed("reproduction", request.changes)
    family = Family(cluster, id, seen)
    family.refuse_if_cleaned()
    if family.monitor.warnings and family.run.counts["unknown"] and request.which != "failed":
        raise ClusterError(f"{family.monitor.warnings[-1]}, so some of these tasks may still be running")
    wanted, notes = _wanted(family, request), list[Problem]()
    busy = [task for task in wanted if may_be_running(task.job)]
    chosen = wanted if request.again else [task for task in wanted if not may_be_running(task.job)]
    if busy and not (chosen or request.again):
        family.refuse_copies(_numbers(busy))
    if busy and not request.again:
        notes.append(Problem("", f"left out {counted(len(busy), 'task')} that another rerun is running", "note"))
    _refuse_if_retrying(family, chosen)
    is_apart = family.record.is_series or any(
        task.job.state == "completed" or may_be_running(task.job) for task in chosen
    )
    if is_apart:
        derivation, corrected = _reproduction(family, chosen, notes), sheets.Differences()
    else:
        revision, corrected = _corrected(family, request, chosen, notes)
        derivation = _mending(revision, chosen, notes)
    if not request.again:
        family.refuse_if_moved(derivation.tasks)
        family.refuse_copies(derivation.tasks)
    derivation = derivation._replace(
        changes=request.changes, code=request.code, takes_turn=not (busy and request.again)
    )
    proposal = derive(family, derivation)
    names = [family.names.short(step, number) for step in derivation.tasks for number in sorted(derivation.tasks[step])]
    summary = f"{counted(len(names), 'task')} of {family.run.count:,}"
    summary += f": {some(names)}" if len(names) < family.run.count else ""
    details = tuple(corrected.lines())
    return dataclasses.replace(proposal, summary=summary, details=details, problems=(*notes, *proposal.problems))


def send(proposal: Proposal, progress: Progress | None = None) -> str:
    """Returns what the scheduler printed beside the ids."""
    return deriving.send(proposal.submission, progress)


def _wanted(family: Family, request: Request) -> list[Task]:
    """Each task is judged by the last of its tries that has ended."""
    named, wanted = set(request.tasks), []
    for task in family.found.tasks():
        if (task.step, task.number) not in named and (named or task.number in family.gone[task.step]):
            continue
        ended = [each for each in family.run.tries(task) if not may_be_running(each.task.job)]
        if ended and _is_meant(request.which, ended[-1]):
            wanted.append(task)
    if named and request.which == "ended":  # a row whose later step failed is mended, and not reproduced
        stuck = {task.number for task in wanted if task.job.state != "completed"}
        return [task for task in wanted if task.job.state != "completed" or task.number not in stuck]
    return wanted


def _is_meant(which: Which, ended: Try) -> bool:
    """The failed tasks include whatever a failure kept from running."""
    state, submission = ended.task.job.state, ended.submission
    if which != "failed":
        return which == "ended" or state != "completed"
    has_failure = (record_of(submission).is_workflow and submission.counts["failed"]) or submission.failed_helper
    return state == "failed" or (state == "cancelled" and bool(has_failure))


def _numbers(tasks: Collection[Task]) -> dict[str, set[int]]:
    numbers: dict[str, set[int]] = {}
    for task in tasks:
        numbers.setdefault(task.step, set()).add(task.number)
    return numbers


def _refuse_if_retrying(family: Family, chosen: Collection[Task]) -> None:
    for step, numbers in _numbers(chosen).items():
        for holder in family.holders(step, numbers):
            if not holder.is_done and record_of(holder).step(step).retries_memory:
                raise InputError(f"{holder.id} is under way and may still retry these tasks; wait, or cancel it first")


def _reproduction(family: Family, chosen: Collection[Task], notes: list[Problem]) -> Derivation:
    if not chosen:
        raise _nothing_to_do(family)
    completed = sum(task.job.state == "completed" for task in chosen)
    cause = f"{counted(completed, 'task')} of these had completed, so " if completed else ""
    advice = "; --failed or --unfinished would mend it" if 0 < completed < len(chosen) else ""
    notes.append(Problem("", f"{cause}this is a run of its own, and {family.run.id} stays as it is{advice}", "note"))
    return Derivation(
        "reproduction",
        _runnable(without_blocked(family, _numbers(chosen)), notes),
        Revision(family).tables,
        family.gone,
    )


def _runnable(reach: Reach, notes: list[Problem]) -> dict[str, set[int]]:
    if not reach.tasks:
        raise NothingToDo(f"nothing can run yet: {reach.left_out[0]}")
    notes += [Problem("", line, "note") for line in reach.left_out]
    return reach.tasks


def _mending(revision: Revision, chosen: Collection[Task], notes: list[Problem]) -> Derivation:
    family, numbers = revision.family, _numbers(chosen)
    numbers = {step: own - (revision.gone[step] - family.gone[step]) for step, own in numbers.items()}
    for step, touched in revision.touched.items():
        numbers.setdefault(step, set()).update(touched)
    reach = with_dependents(revision, numbers)
    if not (reach.tasks or reach.left_out):
        raise _nothing_to_do(family, notes)
    takes_sheets = bool(revision.touched or revision.shrunk)
    return Derivation("rerun", _runnable(reach, notes), revision.tables, revision.gone, takes_sheets=takes_sheets)


def _corrected(
    family: Family, request: Request, chosen: Collection[Task], notes: list[Problem]
) -> tuple[Revision, sheets.Differences]:
    """For a whole run, any ended task whose row has been corrected; else those among the chosen."""
    revision, found = Revision(family), sheets.Differences(family.record.is_workflow)
    uncorrected = Revision(family), sheets.Differences()
    is_whole, numbers = not (request.tasks or family.found.part), {task.number for task in chosen}
    try:
        for step in revision.leading_steps():
            ended = {task.number for task in family.run.tasks(step) if not may_be_running(task.job)}
            sheets.read_again(revision, step, found, only=ended if is_whole else ended & numbers)
    except InputError as error:
        notes.append(Problem("", f"no corrections were looked for: {error.reason}", "warning"))
        return uncorrected
    loses_rows = any(family.record.is_workflow or revision.gone[step] & numbers for step in revision.shrunk)
    if not (found.corrected or loses_rows):
        return uncorrected
    if request.corrections:
        return revision, found
    if request.corrections is None:
        raise Corrections(found)
    rows = f"{some([*found.corrected, *found.gone])} changed in {', '.join(found.sources)}"
    advice = "--yes, or corrections=True in Python, takes the new ones"
    notes.append(Problem("", f"{rows}, but this keeps the values that the run had; {advice}", "warning"))
    return uncorrected


def _nothing_to_do(family: Family, notes: Collection[Problem] = ()) -> NothingToDo:
    counts = family.found.counts
    hint = "; --unfinished takes cancelled tasks too" if counts["cancelled"] else ""
    if any(family.gone.values()):
        hint += "; a row that has left its sheet runs again only by --task"
    if counts["held"]:
        hint = "; its held tasks can be changed and released: see `jobtui why`"
    return NothingToDo(
        f"nothing to do: {family.run.id} has no such task to run again: {in_words(counts)}{hint}", *notes
    )
