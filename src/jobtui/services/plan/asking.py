"""What the small form says of a template's answers after each key."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from jobtui.model.answered import Answer
from jobtui.model.errors import InputError, Problem
from jobtui.model.spec import Spec
from jobtui.model.sweep import Axis, Row, names_of
from jobtui.services.cluster.connection import Cluster
from jobtui.services.plan import axes
from jobtui.services.plan.answering import Outcome, answer, question_behind
from jobtui.services.plan.draft import Assessment, Draft, assess
from jobtui.services.plan.opening import Opened


class Sheet(NamedTuple):
    columns: Row
    rows: tuple[Row, ...]


class Reply(NamedTuple):
    draft: Draft  # for the full form
    assessment: Assessment
    problems: list[Problem]  # each with its question's name as the field
    others: list[Problem]  # with the spec's own fields; empty until the answers are right
    sheets: dict[str, Sheet]  # by question

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in (*self.problems, *self.others) if problem.level == "error"]


def reply_to(opened: Opened, given: Mapping[str, Answer], cluster: Cluster) -> Reply:
    questions = opened.template.questions
    outcome, problems = _outcome(opened, given, cluster)
    draft = Draft(
        outcome.plain, str(opened.origin.absolute()), opened.name, answered=outcome.answered, file=opened.file
    )
    sheets = {}
    for name, path in outcome.answered.answers.items():
        if questions[name].kind == "table" and path:
            try:
                sheets[name] = _sheet(name, Axis(table=str(path), columns=questions[name].columns), problems)
            except InputError as error:
                problems += [_of_table(name, str(path), each) for each in error.problems]
    assessment = assess(draft, cluster)
    is_answered = not any(problem.level == "error" for problem in problems)
    of_tables = tuple(f"sweep.{name}" for name in sheets)
    others = []
    for problem in assessment.verdict.problems if is_answered else ():
        if problem.level == "note" or problem.field.endswith(of_tables):  # Review has the notes
            continue
        if name := question_behind(problem, outcome.fields):
            problems.append(Problem(name, f"{problem.field}: {problem.text}", problem.level))
        else:
            others.append(replace(problem, fix={}))
    return Reply(draft, assessment, problems, others, sheets)


def _outcome(opened: Opened, given: Mapping[str, Answer], cluster: Cluster) -> tuple[Outcome, list[Problem]]:
    """What stays typed into a hidden question is no fault. An answer that cannot be used leaves the others in force."""
    try:
        outcome = answer(opened, given, cluster)
    except InputError as error:
        wrong = {problem.field for problem in error.problems} & set(given)
        if not wrong:
            raise
        outcome, problems = _outcome(opened, {name: each for name, each in given.items() if name not in wrong}, cluster)
        return outcome, [*error.problems, *(each for each in problems if each.field not in wrong)]
    return outcome, [problem for problem in outcome.problems if problem.field not in outcome.hidden]


def _sheet(name: str, axis: Axis, problems: list[Problem]) -> Sheet:
    notes: list[Problem] = []
    [(key, rows)] = axes.with_rows(Spec(sweep={name: axis}), Path(), None, notes).sweep.items()
    problems += [_of_table(name, axis.table, note) for note in notes]
    return Sheet(names_of(key), rows.rows)


def _of_table(name: str, path: str, problem: Problem) -> Problem:
    """The path stands just above it."""
    return replace(problem, field=name, message=problem.message.replace(path, Path(path).name))
