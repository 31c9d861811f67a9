"""Writing a template's text: from a form, with new questions, and over an earlier text whose comments stay."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from jobtui.formats import yamlfile
from jobtui.formats.template import OWN_KEYS, parse_template, tables_beside
from jobtui.formats.text import read_text
from jobtui.formats.yaml_editing import rewritten
from jobtui.model.answer_axes import names_read
from jobtui.model.answered import Answer
from jobtui.model.errors import InputError
from jobtui.model.fields import Plain, edited, field_at, read_partly, to_plain, value_at
from jobtui.model.question import Question
from jobtui.model.sheet import file_columns
from jobtui.model.spec import Spec
from jobtui.model.sweep import Axis, Row, is_name, names_of
from jobtui.model.template import NAMED, Settings, Template, path_parts
from jobtui.services.cluster.connection import Cluster
from jobtui.services.cluster.withholding import restored
from jobtui.services.plan import axes
from jobtui.services.plan.answering import answer
from jobtui.services.plan.form_changes import form_changes
from jobtui.services.plan.opening import Opened
from jobtui.store.folders import write_private

# The fields that are worth asking for, each with its question's name and type.
_ASKABLE = {
    "files.upload": ("code", "folder"),
    "workdir": ("folder", "folder"),
    "resources.cpus": ("cpus", "integer"),
    "resources.memory": ("memory", "text"),
    "resources.time": ("time", "text"),
    "resources.gpus.count": ("gpus", "integer"),
    "resources.nodes": ("nodes", "integer"),
    "placement.account": ("account", "text"),
    "container.image": ("image", "text"),
    "notify.email": ("email", "text"),
}
MOST_OFFERED = 20  # names; a pasted program may hold any number of braces


class Candidate(NamedTuple):
    """Something in a spec that can become a question."""

    name: str
    question: Question
    changes: Settings = {}  # to the spec, if it does
    is_unfilled: bool = False  # a {name} that has no value otherwise


def candidates(spec: Spec, origin: Path, asked: Mapping[str, Question] = {}) -> list[Candidate]:
    """`asked` are the questions that there are already."""
    parts = {"": spec} | {f"steps.{n}.": step for n, step in enumerate(spec.steps)}
    swept = [each for prefix, part in parts.items() for each in _of_sweep(part, prefix, origin)]
    parameters = _with_endings(name for part in parts.values() for key in part.sweep for name in names_of(key))
    parameters |= {"index", *(column for each in swept for column in each.question.columns)}
    has_table = any(question.kind == "table" for question in asked.values())  # then a name may be a column of it
    unfilled = [name for name in _names_of_tasks(spec) if name not in parameters][:MOST_OFFERED]
    found = [Candidate(name, Question(type="text"), is_unfilled=not has_table) for name in unfilled]
    found += [*swept, *(each for each in _of_fields(spec) if each.name not in parameters)]
    if unfilled and not has_table:
        found.append(Candidate("sheet", Question(type="table", help="One row for each task")))
    taken = _with_endings(asked) | {column for question in asked.values() for column in question.columns}
    names = [each.name for each in found]
    return [each for n, each in enumerate(found) if each.name not in taken and each.name not in names[:n]]


def _with_endings(names: Iterable[str]) -> set[str]:
    return {column for name in names for column in file_columns(name)}


def _names_of_tasks(spec: Spec) -> list[str]:
    """The {names} that a parameter could fill, in their order."""
    texts = [(step.command, step.setup, *step.env.values(), *step.files.inputs) for step in spec.resolved_steps()]
    return list(dict.fromkeys(name for own in texts for text in own for name in NAMED.findall(text)))


def _of_sweep(part: Spec, prefix: str, origin: Path) -> Iterator[Candidate]:
    for key, axis in part.sweep.items():
        field = f"{prefix}sweep.{key}"
        if axis.table and is_name(key):
            columns = _columns(axis, origin)
            changes = {f"{field}.table": f"{{{key}}}"} if axis.key or prefix else {field: ""}
            yield Candidate(key, Question(type="table", columns=columns), changes)
        elif (axis.values or axis.range) and is_name(key):
            yield Candidate(
                key, _question_for(str(axis.range or "") or list(axis.values)), {field: f"{{{key}}}" if prefix else ""}
            )


def _columns(axis: Axis, origin: Path) -> Row:
    with suppress(InputError):
        return names_of(next(iter(axes.with_rows(Spec(sweep={"rows": axis}), origin, None).sweep)))
    return axis.columns


def _question_for(values: Answer) -> Question:
    """The narrowest that takes them."""
    default = (values,) if isinstance(values, str) else tuple(values)
    for question in (Question(type="integer"), Question(type="number")):
        with suppress(ValueError):
            question.read(values)
            return replace(question, default=default)
    return Question(type="text", default=default) if len(default) == 1 else Question(choices=default, default=default)


def _of_fields(spec: Spec) -> Iterator[Candidate]:
    for field, (name, kind) in _ASKABLE.items():
        if value := value_at(spec, field):
            plain = {"type": kind, "default": [to_plain(value)], "help": field_at(Spec, field).meta.description}
            yield Candidate(name, read_partly(Question, plain)[0], {field: f"{{{name}}}"})


def with_kind(question: Question, kind: str) -> Question:
    """`kind` is a type, or the choices with commas between them."""
    kind = kind.strip()
    if kind == question.type or kind == ", ".join(question.choices):
        return question
    plain = {"choices": kind} if "," in kind else {"type": kind or "text"}
    changed, problems = read_partly(Question, plain)
    if problems:
        raise InputError(f"{kind:.40} is not a type; for choices, list them with commas")
    with suppress(ValueError):
        changed.read(question.default_answer)
        changed = replace(changed, default=question.default)
    return replace(changed, help=question.help)


def with_columns(chosen: Sequence[Candidate], offered: Sequence[Candidate]) -> list[Candidate]:
    """A new table gets the {names} that are neither asked for nor swept."""
    asked = {each.name for each in chosen}
    columns = tuple(each.name for each in offered if each.is_unfilled and each.name not in asked)
    return [
        each._replace(question=replace(each.question, columns=columns))
        if each.question.kind == "table" and not each.question.columns
        else each
        for each in chosen
    ]


def text_of_form(
    spec: Spec, description: str, chosen: Sequence[Candidate], base: Opened | None,
    answers: Mapping[str, Answer], cluster: Cluster,
) -> str:  # fmt: skip
    """`base` is the template that the form came from. Only what the form has changed is changed in it."""
    template = base.template if base else Template("", {})
    before = (
        read_partly(Spec, answer(base, answers, cluster).plain)[0] if base and template.questions else template.example
    )
    changes = form_changes(template, answers, before, restored(spec, before))
    for candidate in chosen:
        changes |= {**candidate.changes, f"ask.{candidate.name}": _as_written(candidate.question)}
    return changed_text(template, changes | {"description": description})


def _as_written(question: Question) -> Plain:
    plain = to_plain(question)
    return plain | {"default": question.default[0]} if len(question.default) == 1 else plain


def changed_text(template: Template, changes: Settings) -> str:
    """The changes may also name `description` and the parts of `ask`. It raises unless the result is a template."""
    plain = yamlfile.parse(template.text).plain if template.text else {"version": str(yamlfile.FORMAT_VERSION)}
    head: dict[str, Plain] = {
        key.strip().lower(): value for key, value in plain.items() if key.strip().lower() in ("version", *OWN_KEYS)
    }
    own = {field: value for field, value in changes.items() if field.partition(".")[0] in ("version", *OWN_KEYS)}
    for name in {field.split(".")[1] for field in own if field.count(".") > 1} & set(template.questions):
        head["ask"][name] = Question.widen(head["ask"][name])
    head = edited(Spec, head, own)
    body = edited(Spec, template.body, {field: value for field, value in changes.items() if field not in own})
    after = {key: head[key] for key in ("version", *OWN_KEYS) if key in head} | _as_first_written(template, plain, body)
    text = rewritten(template.text, after) if template.text else yamlfile.dump_plain(after)
    parse_template(text)
    return text


def _as_first_written(template: Template, written: dict[str, Plain], body: dict[str, Plain]) -> dict[str, Plain]:
    """A field that has not changed keeps its spelling."""
    return {
        key: written[key] if key in written and item == template.body.get(key) else item for key, item in body.items()
    }


def unused_questions(template: Template) -> list[str]:
    """Those that nothing in the template uses."""
    used = names_read(template.body) | set(template.settings) | set(path_parts(template).values())
    used |= {name for question in template.questions.values() for name in question.when}
    return [name for name, question in template.questions.items() if name not in used and question.kind != "table"]


def carry_tables(template: Template, to: Path) -> None:
    """The default tables that lie beside a template go along to its copy. None is replaced."""
    for table in tables_beside(template):
        if not (to.parent / table.name).exists():
            write_private(to.parent / table.name, read_text(table))
