"""From a template and its answers to a spec.

Where a task reads its parameters, an answer is one of them, so it is quoted and swept as any other. Into every other
field it is written beforehand.
"""

from __future__ import annotations

import itertools
import math
import posixpath
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from jobtui.model.answer_axes import add_parameters, parameters_of, parts_of, sweep_of
from jobtui.model.answer_words import with_words_settled
from jobtui.model.errors import InputError, Problem
from jobtui.model.fields import Plain, edited, to_plain
from jobtui.model.question import Question
from jobtui.model.spec import Spec
from jobtui.model.sweep import PLACEHOLDER, Axis, Row, axis_size, names_of
from jobtui.model.template import NAMED, Settings, Settled, Template, names_in, path_parts
from jobtui.model.units import Duration, Size

MOST_VARIANTS = 1000  # combinations of the answers that fill fields

_STEP = re.compile(r"^steps\.\d+\.")
_SHELL_TEXT = re.compile(r"command|setup|cleanup|mpi\.node_setup")
_READS_PARAMETERS = re.compile(r"(env|files\.inputs|files\.outputs|container\.mounts|metrics\.files)(\..*)?")
_JUDGED_AT_SUBMIT = re.compile(r"workdir|container(\.image)?")  # a task can fill these, but they are best known sooner
_READ_AS_CODE = re.compile(r"notify\.command|(container|mpi)\.options|sweep\..*\.command|native\..*")
_ONLY_NAMES = re.compile(r"name|labels\..*")
_PLAIN_WORD = re.compile(r"[\w@%+=:,./-]+", re.ASCII)
_AXIS = re.compile(r"sweep\.\w+")
_AMOUNTS: dict[str, Callable[[str], int]] = {
    "resources.cpus": int,
    "resources.memory": Size.parse,
    "resources.disk": Size.parse,
    "resources.time": Duration.parse,
    "resources.gpus.memory": Size.parse,
}


class Filled(NamedTuple):
    plain: dict[str, Plain]  # a field whose answer is missing is left out
    fields: dict[str, list[str]]  # the dotted fields that answers have shaped, with their questions
    problems: list[Problem]


def fill(
    template: Template, settled: Settled, changes: Mapping[str, Plain] = {}, stand_ins: Mapping[str, Axis] = {}
) -> Filled:
    """`changes` win over what a choice sets. `stand_ins` are parameters in place of missing answers."""
    parts = path_parts(template)
    template, settled = _with_path_parts(template, settled, parts)
    first = _Variant(template, settled, {})
    plain, notes = first.filled(changes), dict[str, Problem]()
    fields = first.fields
    several = {name: _values(axis) for name, axis in settled.values.items() if name in first.varying}
    if math.prod(map(len, several.values())) > MOST_VARIANTS:
        message = f"fills a field, so it takes at most {MOST_VARIANTS:,} values, in all combinations"
        raise InputError(Problem(next(iter(several)), message))
    for values in itertools.islice(itertools.product(*several.values()), 1, None):
        other = _Variant(template, settled, dict(zip(several, values, strict=True)))
        other_plain = other.filled(changes)
        fields = other.fields | fields
        plain = _Sharing(fields, list(several), notes).of(plain, other_plain, "")
    shaping = {name for names in fields.values() for name in names}
    add_parameters(plain, parameters_of(template, settled, plain, shaping) | dict(stand_ins))
    fields = {field: [parts.get(name, name) for name in names] for field, names in fields.items()}
    return Filled(plain, fields | {f"sweep.{part}": [name] for part, name in parts.items()}, list(notes.values()))


def _with_path_parts(template: Template, settled: Settled, parts: Mapping[str, str]) -> tuple[Template, Settled]:
    """Each is an answer of its own from here on, and so is each column of a table that is not passed."""
    values, blank = dict(settled.values), set(settled.blank)
    for part, name in parts.items():
        if name in settled.values:
            path, *others = settled.values[name].values
            if others:
                raise InputError(Problem(name, f"gives {{{part}}}, so submit one value at a time"))
            last = posixpath.basename(path.rstrip("/"))
            values[part] = Axis(values=(last if part.endswith("_name") else posixpath.splitext(last)[0],))
        elif name in settled.hidden | settled.blank:
            blank.add(part)
    swept = {name for part in parts_of(template.body) for key in sweep_of(part) for name in names_of(key)}
    columns = {name: each.columns for name, each in template.questions.items()}
    absent = settled.hidden | settled.blank
    present = {column for name in columns.keys() - absent for column in columns[name]}
    lost = {column for name in absent for column in columns[name]} - present - swept
    lost -= columns.keys()
    blank |= lost
    questions = {**template.questions, **dict.fromkeys([*parts, *lost], Question())}
    return template._replace(questions=questions), settled._replace(values=values, blank=blank)


def _values(axis: Axis) -> Row:
    return tuple(axis.range.values()) if axis.range else axis.values


class _Variant:
    """The spec for one value of each answer: those that are `picked`, and else the first."""

    def __init__(self, template: Template, settled: Settled, picked: Mapping[str, str]) -> None:
        self.template, self.settled = template, settled
        self.values = {name: _first(axis) for name, axis in settled.values.items()} | dict(picked)
        self.several = {name for name, axis in settled.values.items() if axis_size(name, axis) > 1}
        self.fields: dict[str, list[str]] = {}
        self.varying: set[str] = set()  # those with several values, of which only one has been written

    def filled(self, changes: Settings) -> dict[str, Plain]:
        body = self.template.body
        for name, value in self.values.items():
            choices = self.template.settings.get(name, {})
            body = edited(Spec, body, choices.get(value, {}))
            for field in {field for settings in choices.values() for field in settings}:
                self._note(field, name)
        return self._within(edited(Spec, body, changes), "") or {}

    def _note(self, field: str, name: str) -> None:
        self.fields.setdefault(field, []).append(name)
        self.varying |= {name} & self.several

    def _within(self, plain: Plain, path: str) -> Plain:
        """None for what is left out."""
        if isinstance(plain, str):
            return self._text(plain, path)
        entries = plain.items() if isinstance(plain, dict) else enumerate(plain)
        kept = {key: self._within(item, f"{path}.{key}".lstrip(".")) for key, item in entries}
        kept = {key: item for key, item in kept.items() if item is not None}
        if plain and not kept:
            return None
        return kept if isinstance(plain, dict) else list(kept.values())

    def _text(self, text: str, path: str) -> Plain:
        field, names = _STEP.sub("", path), names_in(text) & set(self.template.questions)
        absent = names & (self.settled.hidden | self.settled.blank)
        if not names:
            return text
        if _SHELL_TEXT.fullmatch(field):
            return self._shell_text(text, path, absent)
        if absent:
            return None
        if _READS_PARAMETERS.fullmatch(field) or (_JUDGED_AT_SUBMIT.fullmatch(field) and names & self.several):
            return text
        if names - set(self.values):
            return None
        if _AXIS.fullmatch(field) and text[1:-1] in names:
            return to_plain(self.settled.values[text[1:-1]])
        return NAMED.sub(lambda match: self._written(match[1], path) if match[1] in names else match[0], text)

    def _shell_text(self, text: str, path: str, absent: set[str]) -> str:
        options = {}
        for name in sorted(names_in(text) & set(self.template.questions) - absent):
            question = self.template.questions[name]
            if question.option and question.kind == "flag":
                self._note(path, name)
                options[name] = question.option if self.values.get(name) == "true" else ""
            elif question.option:
                options[name] = f"{question.option}{'' if question.option.endswith('=') else ' '}{{{name}}}"
        return with_words_settled(text, absent, options)

    def _written(self, name: str, path: str) -> str:
        field, value = _STEP.sub("", path), self.values[name]
        if _ONLY_NAMES.fullmatch(field):
            return "+".join(_values(self.settled.values[name])[:5])
        self._note(path, name)
        if _READ_AS_CODE.fullmatch(field) and not _PLAIN_WORD.fullmatch(value):
            raise InputError(Problem(name, f"goes into {field}, so it can hold only letters, digits and @%+=:,./_-"))
        if _JUDGED_AT_SUBMIT.fullmatch(field) and PLACEHOLDER.search(value):
            raise InputError(Problem(name, f"goes into {field}, so it cannot hold a name in braces"))
        if field.startswith("sweep.") and self.template.questions[name].kind == "folder" and re.search(r"[*?[]", value):
            raise InputError(Problem(name, "goes into a pattern of files, so it cannot hold * ? or ["))
        return value


def _first(axis: Axis) -> str:
    return next(axis.range.values()) if axis.range else axis.values[0]


class _Sharing:
    """The tasks of a sweep share their fields. Only an amount can be made to suit them all."""

    def __init__(self, fields: Mapping[str, list[str]], several: list[str], notes: dict[str, Problem]) -> None:
        self.fields, self.several, self.notes = fields, several, notes

    def of(self, one: Plain, other: Plain, path: str) -> Plain:
        if one == other:
            return one
        if all(isinstance(each, dict | None) for each in (one, other)):
            one, other = one or {}, other or {}
            return {key: self.of(one.get(key), other.get(key), f"{path}.{key}".lstrip(".")) for key in one | other}
        if path == "steps" and len(one or ()) == len(other or ()):
            return [self.of(*pair, f"steps.{n}") for n, pair in enumerate(zip(one, other, strict=True))]
        field = _STEP.sub("", path)
        name = next((each for each in self.fields.get(path, ()) if each in self.several), self.several[0])
        if not (amount := _AMOUNTS.get(field)):
            raise InputError(Problem(name, f"sets {field}, which a sweep's tasks share; submit one value at a time"))
        try:
            largest = max(filter(None, (one, other)), key=amount)
        except (ValueError, TypeError) as error:
            raise InputError(Problem(name, f"fills {field}: {error}")) from None
        self.notes[path] = Problem(name, f"the tasks share {field}, so each gets the largest: {largest}", "note")
        return largest
