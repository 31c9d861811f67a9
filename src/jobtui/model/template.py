"""A template: a spec that may ask questions, and the answers that it was given."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from jobtui.model.answered import Answer
from jobtui.model.errors import Problem, did_you_mean
from jobtui.model.fields import Plain
from jobtui.model.question import Question
from jobtui.model.spec import Spec
from jobtui.model.sweep import PLACEHOLDER, Axis

NAMED = re.compile(rf"(?<!\\){PLACEHOLDER.pattern}", re.ASCII)  # a backslash keeps the braces
Settings = Mapping[str, Plain]  # by dotted field


class Template(NamedTuple):
    text: str  # as written, with its comments
    body: dict[str, Plain]  # the spec, in which any field may hold a {name}
    description: str = ""
    questions: Mapping[str, Question] = {}
    settings: Mapping[str, Mapping[str, Settings]] = {}  # by question and choice, what that choice sets
    example: Spec = Spec()  # with the default answers, and stand-ins for the others
    source: str = ""  # its file
    lines: Mapping[str, int] = {}  # of each dotted path in the text

    @property
    def revision(self) -> str:
        import hashlib

        return hashlib.sha256(self.text.encode()).hexdigest()[:12]


def names_in(plain: Plain) -> set[str]:
    if isinstance(plain, str):
        return set(NAMED.findall(plain))
    return set().union(*map(names_in, plain.values() if isinstance(plain, Mapping) else plain))


def path_parts(template: Template) -> dict[str, str]:
    """The {NAME_name} and {NAME_stem} that it uses, each with the question whose path it is a part of."""
    used = names_in([template.body, template.settings]) - set(template.questions)
    paths = [name for name, question in template.questions.items() if question.type in ("file", "folder")]
    return {part: name for name in paths for part in (f"{name}_name", f"{name}_stem") if part in used}


class Settled(NamedTuple):
    """A question that is in none of these three has a wrong answer, or none."""

    values: dict[str, Axis]
    hidden: set[str]
    blank: set[str]  # optional, and not answered
    problems: list[Problem]  # each with its question's name as the field


def is_blank(answer: Answer | None) -> bool:
    return not (answer.strip() if isinstance(answer, str) else answer)


def settle(questions: Mapping[str, Question], given: Mapping[str, Answer]) -> Settled:
    """Which questions are asked, and what their answers come to."""
    settled = Settled({}, set(), set(), [])
    for name in given:
        if name not in questions:
            hint = did_you_mean(name, questions) if questions else "; it asks none, and --set changes a field"
            settled.problems.append(Problem(name[:80], f"there is no such question{hint}"))
    for name in questions:
        try:
            _settle_one(name, questions, given.get(name), settled)
        except ValueError as error:
            settled.problems.append(Problem(name, str(error)))
    return settled


def _settle_one(name: str, questions: Mapping[str, Question], given: Answer | None, settled: Settled) -> None:
    question = questions[name]
    if not _is_asked(question, questions, settled):
        settled.hidden.add(name)
        if not is_blank(given):
            settled.problems.append(Problem(name, f"is not used; it is asked only {condition(question)}", "warning"))
        return
    is_cleared = given is not None and question.optional
    answer = given if given and not is_blank(given) else "" if is_cleared else question.default_answer
    if answer:
        settled.values[name] = question.read(answer)
    elif question.optional:
        settled.blank.add(name)
    else:
        about = f" ({' '.join(question.help.split())})" if question.help else ""
        settled.problems.append(Problem(name, f"needs an answer: {question.expects()}{about}", code="no-answer"))


def _is_asked(question: Question, questions: Mapping[str, Question], settled: Settled) -> bool:
    if not question.when:
        return True
    [(other, wanted)] = question.when.items()
    axis = settled.values.get(other, Axis())
    same = questions[other].meaning
    fits = {same(value) in map(same, wanted) for value in (axis.range.values() if axis.range else axis.values)}
    if len(fits) > 1:
        raise ValueError(f"is asked for only some of the values of {other}; submit those apart from the others")
    return fits == {True}


def condition(question: Question) -> str:
    """Like: if mode is paired"""
    return "".join(f"if {other} is {' or '.join(wanted)}" for other, wanted in question.when.items())


def answer_of(axis: Axis) -> Answer:
    """As a run records it, and as it can be given again."""
    return str(axis.range) if axis.range else axis.values[0] if len(axis.values) == 1 else list(axis.values)
