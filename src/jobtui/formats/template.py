"""Reading a template: a spec, with a `description` and the questions under `ask`."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec.structs import replace

from jobtui.formats import yamlfile
from jobtui.formats.text import read_text
from jobtui.model.answer_axes import sweep_of
from jobtui.model.errors import InputError, Problem, did_you_mean
from jobtui.model.fields import Plain, edited, read_partly, to_plain
from jobtui.model.filling import fill
from jobtui.model.question import Question
from jobtui.model.spec import Spec
from jobtui.model.sweep import Axis, is_name, names_of
from jobtui.model.template import Settings, Template, names_in, path_parts, settle

MOST_QUESTIONS, MOST_CHOICES = 50, 1000
OWN_KEYS = ("description", "ask")
_NEEDS_TYPE = {"min": ("integer", "number"), "max": ("integer", "number"), "columns": ("table",)}


def load_template(path: Path) -> Template:
    return parse_template(read_text(path), str(path))


def tables_beside(template: Template) -> list[Path]:
    """Those that a question's default names, and that lie in the template's own folder."""
    tables = (question for question in template.questions.values() if question.kind == "table")
    names = (os.path.normpath(name) for question in tables for name in question.default)
    beside = (Path(template.source).parent / name for name in names if "/" not in name)
    return [table for table in beside if table.is_file()]


def parse_template(text: str, source: str = "") -> Template:
    return template_of(yamlfile.parse(text, source), text)


def template_of(document: yamlfile.Document, text: str, changes: Mapping[str, Plain] = {}) -> Template:
    """Any spec is a template, which asks nothing. With `changes`, which may mend it, it is read as it will be used."""
    entries = document.body()
    own = {key.strip().lower(): value for key, value in entries.items() if key.strip().lower() in OWN_KEYS}
    body = {key: value for key, value in entries.items() if key.strip().lower() not in OWN_KEYS}
    description, ask = own.get("description", ""), own.get("ask") or {}
    try:
        if not isinstance(description, str):
            raise InputError(Problem("description", "expected text; put it in quotes if it holds ': '"))
        questions, settings = _read_questions(ask)
        body = _canonical(body, questions) if questions else body
        template = Template(text, body, description.strip(), questions, settings, Spec(), *document[1:])
        if questions:
            return template._replace(example=_example(template))
    except InputError as error:
        raise InputError(*document.locate(error.problems)) from None
    return template._replace(example=document._replace(plain=body or {"command": ""}).read(Spec, changes))


def _read_questions(ask: Plain) -> tuple[dict[str, Question], dict[str, dict[str, Settings]]]:
    if not isinstance(ask, dict):
        raise InputError(Problem("ask", "expected a `name: {type: text}` line for each question"))
    if len(ask) > MOST_QUESTIONS:
        raise InputError(Problem("ask", f"more than the limit of {MOST_QUESTIONS} questions"))
    questions, settings, problems = dict[str, Question](), dict[str, dict[str, Settings]](), list[Problem]()
    for name, plain in ask.items():
        if choices := _choices_with_settings(plain):
            plain = plain | {"choices": list(choices)}
            settings[name] = {choice.strip(): _dotted(fields) for choice, fields in choices.items() if fields}
        question, faults = read_partly(Question, plain)
        faults = faults or [*_faults(name, question), *_setting_faults(settings.get(name, {}))]
        try:
            questions[name] = replace(question, when=_condition(question, questions))
        except ValueError as error:
            faults.append(Problem("when", str(error)))
        problems += [replace(fault, field=f"ask.{name}.{fault.field}".rstrip(".")) for fault in faults]
    if problems:
        raise InputError(*problems)
    return questions, settings


def _choices_with_settings(question: Plain) -> dict[str, Plain]:
    """They are a mapping, or a list in which some are."""
    choices = question.get("choices") if isinstance(question, dict) else None
    if isinstance(choices, list) and all(isinstance(each, str | dict) for each in choices):
        parts = [each if isinstance(each, dict) else {each: ""} for each in choices]
        return {choice: fields for part in parts for choice, fields in part.items()}
    return choices if isinstance(choices, dict) else {}


def _dotted(plain: Plain, prefix: str = "") -> dict[str, Plain]:
    if not isinstance(plain, dict):
        return {prefix.removesuffix("."): plain}
    return {path: value for key, item in plain.items() for path, value in _dotted(item, f"{prefix}{key}.").items()}


def _faults(name: str, question: Question) -> Iterator[Problem]:
    if not is_name(name) or name == "index":
        yield Problem("", f"{name!r:.80} cannot name a question; use letters, digits and _, but not index")
    if len(question.choices) > MOST_CHOICES:
        yield Problem("choices", f"more than the limit of {MOST_CHOICES:,} choices")
    if question.choices and question.type in ("flag", "table"):
        yield Problem("choices", f"a {question.type} has no choices")
    for key, kinds in _NEEDS_TYPE.items():
        if key in to_plain(question) and question.kind not in kinds:
            yield Problem(key, f"needs `type: {'` or `type: '.join(kinds)}`")
    for column in question.columns:
        if not is_name(column):
            yield Problem("columns", f"{column!r:.80} cannot name a parameter; write _ for a space or a dash")
    if question.min is not None and question.max is not None and question.min > question.max:
        yield Problem("min", "is more than max")
    try:
        if question.default:
            question.read(question.default_answer)
    except ValueError as error:
        yield Problem("default", str(error))


def _setting_faults(choices: Mapping[str, Settings]) -> Iterator[Problem]:
    for choice, settings in choices.items():
        if "" in settings:
            yield Problem(f"choices.{choice}", "expected the fields that it sets, like {resources: {memory: 32G}}")
            continue
        known = {field: value for field, value in settings.items() if not names_in(value)}
        for fault in read_partly(Spec, edited(Spec, {}, {f: v for f, v in known.items() if "steps" not in f}))[1]:
            yield replace(fault, field=f"choices.{choice}.{fault.field}")


def _condition(question: Question, earlier: Mapping[str, Question]) -> dict[str, tuple[str, ...]]:
    """With the values spelled as that question passes them."""
    if len(question.when) > 1:
        raise ValueError("a question can depend on only one other")
    for other in question.when.keys() - earlier.keys():
        raise ValueError(f"no question above it is named {other:.80}{did_you_mean(other, earlier)}")
    return {
        other: tuple(earlier[other].read([value]).values[0] for value in wanted)
        for other, wanted in question.when.items()
    }


def _canonical(plain: Plain, questions: Mapping[str, Question], depth: int = 0, is_free: bool = False) -> Plain:
    """With fields in their usual spelling, and with `cpus: {threads}` as the text that it was meant to be."""
    if isinstance(plain, list):
        return [_canonical(item, questions, depth + 1, is_free) for item in plain]
    if not isinstance(plain, dict):
        return plain
    if depth and list(plain.values()) == [""] and plain.keys() <= questions.keys():
        return f"{{{next(iter(plain))}}}"
    keys = {key: key if is_free else key.strip().lower().replace("-", "_") for key in plain}
    if len(set(keys.values())) < len(keys):
        return plain  # reading it says which is given twice
    free = ("env", "labels", "sweep", "slurm", "htcondor")
    return {
        name: _canonical(plain[key], questions, depth + 1, name in free and not is_free) for key, name in keys.items()
    }


def _example(template: Template) -> Spec:
    """Making it finds what is wrong with the template's own fields."""
    sweep = sweep_of(template.body)
    for name in {name for key in sweep for name in names_of(key)}:
        is_placed = sweep.get(name) == f"{{{name}}}"
        if name in template.questions and template.questions[name].kind != "table" and not is_placed:
            raise InputError(Problem(f"sweep.{name}", "is a question too; its answer is the axis, so leave this out"))
    settled = settle(template.questions, {})
    missing = {
        name: each
        for name, each in template.questions.items()
        if name not in settled.hidden and (each.is_required or each.kind == "table")  # no table is read for it
    }
    for name in missing:
        settled.values.pop(name, None)
    names = [column for name, each in missing.items() for column in each.columns or (name,)]
    names += [part for part, name in path_parts(template).items() if name in missing]
    stand_ins = {name: Axis(values=(name.upper(),)) for name in names}
    spec, problems = read_partly(Spec, fill(template, settled, stand_ins=stand_ins).plain)
    if problems:
        raise InputError(*problems)
    for name, question in template.questions.items():
        if question.optional and name in settled.values:  # whoever leaves it blank could not mend the template
            others = {other: axis for other, axis in settled.values.items() if other != name}
            fill(template, settled._replace(values=others, blank={*settled.blank, name}))
    return spec
