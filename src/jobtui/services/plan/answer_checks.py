"""Whether a spec's parameters are still good answers to the questions that they came from."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from jobtui.model.answered import Answered, as_typed
from jobtui.model.errors import Problem
from jobtui.model.fields import read_partly
from jobtui.model.question import Question
from jobtui.model.spec import Spec
from jobtui.model.sweep import Axis
from jobtui.model.template import answer_of


def question_of(answered: Answered, name: str) -> Question:
    return read_partly(Question, answered.questions[name])[0]


def _changed(answered: Answered, sweep: Mapping[str, Axis]) -> dict[str, Axis]:
    """The axes that list other values than their questions were given."""
    listed = {name: axis for name, axis in sweep.items() if name in answered.questions and (axis.values or axis.range)}
    return {name: axis for name, axis in listed.items() if answer_of(axis) != answered.answers[name]}


def answer_problems(answered: Answered, sweep: Mapping[str, Axis], is_editable: bool = True) -> Iterator[Problem]:
    """`is_editable` where the user can also change the fields that an answer has shaped."""
    for name, axis in _changed(answered, sweep).items():
        field, before, question = f"sweep.{name}", as_typed(answered.answers[name]), question_of(answered, name)
        try:
            if axis.range:
                question.read(str(axis.range))
            for value in axis.values:
                _check(question, value)
        except ValueError as error:
            yield Problem(field, str(error))
        if name in answered.fixed:
            advice = "look at those too" if is_editable else "submit the template again for other values"
            message = f"the template has set other fields to suit {before}; {advice}"
            yield Problem(field, message, "warning" if is_editable else "error")


def _check(question: Question, value: str) -> None:
    """A parameter is passed just as it stands."""
    [passed] = question.read([value]).values
    if passed != value:
        raise ValueError(f"write {value} as {passed}")
    if question.type in ("file", "folder") and value.startswith("~"):
        raise ValueError(f"give the full path of {value}")


def as_submitted(answered: Answered, spec: Spec) -> Answered:
    """With what was changed since in the full form."""
    axes = {name: axis for step in spec.resolved_steps() for name, axis in step.sweep.items()}
    answers = answered.answers | {name: answer_of(axis) for name, axis in _changed(answered, axes).items()}
    tables = {name: axis.table for name, axis in axes.items() if axis.table and name in answers}
    others = {name for name, axis in axes.items() if axis.kind not in ("values", "range", "table")}
    return replace(
        answered,
        answers={name: each for name, each in (answers | tables).items() if name not in others},
        questions={name: each for name, each in answered.questions.items() if name not in others},
    )
