"""Answering a template's questions, for one cluster."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from jobtui.model.answer_axes import is_uploaded, parts_of, sweep_of
from jobtui.model.answered import Answer, Answered
from jobtui.model.errors import Problem
from jobtui.model.fields import Plain, edited, read_partly, to_plain
from jobtui.model.filling import fill
from jobtui.model.question import PATH_KINDS
from jobtui.model.spec import Spec
from jobtui.model.sweep import Axis
from jobtui.model.template import Template, answer_of, settle
from jobtui.services.cluster.connection import Cluster
from jobtui.services.plan.opening import Opened
from jobtui.store import settings


class Outcome(NamedTuple):
    plain: dict[str, Plain]  # the spec, without the fields whose answers are wrong or missing
    answered: Answered
    problems: list[Problem]  # an answer's has the question's name as its field
    hidden: set[str]
    fields: Mapping[str, list[str]]  # those that answers have shaped, with their questions


def answer(opened: Opened, given: Mapping[str, Answer], cluster: Cluster, changes: Mapping[str, Plain] = {}) -> Outcome:
    """It connects only to learn the home folder, for a path that starts with ~."""
    template = opened.template
    as_answers = {field: value for field, value in changes.items() if _is_an_answer(template, field, value)}
    given = dict(given) | {field.removeprefix("sweep."): value for field, value in as_answers.items()}
    settled = settle(template.questions, given)
    for name, axis in settled.values.items():
        if template.questions[name].type in PATH_KINDS:
            paths = tuple(_located(opened, name, path, bool(given.get(name)), cluster) for path in axis.values)
            settled.values[name] = Axis(values=paths)
    of_sweep = {field: value for field, value in changes.items() if field.partition(".")[0] == "sweep"}
    filled = fill(template, settled, {field: value for field, value in changes.items() if field not in of_sweep})
    plain = edited(Spec, filled.plain, {field: value for field, value in of_sweep.items() if field not in as_answers})
    replaced = {name for name, axis in sweep_of(filled.plain).items() if sweep_of(plain).get(name) != axis}
    answers = {name: answer_of(axis) for name, axis in settled.values.items() if name not in replaced}
    answers |= {name: "" for name in settled.blank if template.questions[name].default}
    problems = [*settled.problems, *filled.problems, *_literal_homes(template, answers, plain)]
    for problem in read_partly(Spec, plain)[1]:
        if name := question_behind(problem, filled.fields):
            problems.append(Problem(name, f"fills {problem.field}: {problem.message}"))
    return Outcome(plain, _record(template, answers, filled.fields), problems, settled.hidden, filled.fields)


def _literal_homes(template: Template, answers: Mapping[str, Answer], plain: Plain) -> Iterator[Problem]:
    swept = {name for part in parts_of(plain) for name in sweep_of(part)}
    for name, given in answers.items():
        if template.questions[name].kind == "text" and str(given).startswith("~/") and name in swept:
            yield Problem(name, "is text, so its ~ is not the home folder; give the full path", "warning")


def _record(template: Template, answers: dict[str, Answer], fields: Mapping[str, list[str]]) -> Answered:
    asked = {name: template.questions[name] for name in answers if answers[name] and not is_uploaded(template, name)}
    questions = {name: to_plain(replace(question, help="")) for name, question in asked.items()}
    fixed = {name for names in fields.values() for name in names}
    fixed |= {name for question in template.questions.values() for name in question.when}
    return Answered(template.revision, answers, questions, tuple(name for name in answers if name in fixed))


def hidden_questions(template: Template, given: Mapping[str, Answer]) -> set[str]:
    return settle(template.questions, given).hidden


def answered_by(opened: Opened, spec: Spec, given: Mapping[str, Answer], cluster: Cluster) -> Answered:
    """For a spec that has just been saved as this template, so that its values are the defaults."""
    axes = {name: axis for step in spec.resolved_steps() for name, axis in step.sweep.items()}
    own = {
        name: axis.table or answer_of(axis) for name, axis in axes.items() if axis.table or axis.values or axis.range
    }
    return answer(
        opened, {name: each for name, each in (dict(given) | own).items() if name in opened.template.questions}, cluster
    ).answered


def _is_an_answer(template: Template, field: str, value: Plain) -> bool:
    """A question's axis is set by answering it."""
    section, _, name = field.partition(".")
    return section == "sweep" and name in template.questions and bool(value) and not isinstance(value, dict)


def question_behind(problem: Problem, fields: Mapping[str, list[str]]) -> str:
    """The one whose answer has filled the problem's field, if any."""
    return next((names[0] for field, names in fields.items() if f"{problem.field}.".startswith(f"{field}.")), "")


def is_on_this_machine(template: Template, name: str) -> bool:
    """Other paths are the job's."""
    return template.questions[name].type == "table" or is_uploaded(template, name)


def _located(opened: Opened, name: str, path: str, is_given: bool, cluster: Cluster) -> str:
    """A task takes its parameters literally, so it would not know ~."""
    if not is_on_this_machine(opened.template, name):
        return cluster.absolute(path, "") if path.startswith("~") else path
    question, path = opened.template.questions[name], os.path.expanduser(path)
    here, beside = Path() if is_given else opened.origin, Path(opened.file).parent
    came_with_it = question.type == "table" and path in question.default and os.path.isfile(beside / path)
    return os.path.abspath((beside if came_with_it and not os.path.exists(here / path) else here) / path)


def _key(opened: Opened, cluster: Cluster) -> str:
    import hashlib

    return "answers/" + hashlib.sha256(os.fsencode(f"{cluster.profile.name}\n{opened.name or opened.file}")).hexdigest()


def last_answers(opened: Opened, cluster: Cluster) -> dict[str, Answer]:
    """Those that the template still takes."""
    try:
        kept = msgspec.convert(settings.recall(_key(opened, cluster)), dict[str, Answer])
    except msgspec.ValidationError:
        return {}
    questions = opened.template.questions
    wrong = {problem.field for problem in settle(questions, kept).problems if problem.level == "error"}
    return {name: given for name, given in kept.items() if name in questions and name not in wrong}


def remember(opened: Opened, cluster: Cluster, given: Mapping[str, Answer]) -> None:
    """A default is not kept, so that the template's author can change it."""
    questions = opened.template.questions
    own = {name: each for name, each in given.items() if name in questions and each != questions[name].default_answer}
    if own != last_answers(opened, cluster):
        settings.remember(_key(opened, cluster), own)
