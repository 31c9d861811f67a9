"""From a template and its answers to a spec.

Where a task reads its parameters, an answer is one of them, so it is quoted and swept as any other. Into every other
field it is written beforehand.
"""

from __future__ import annotations

import itertools
import math
import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from jobtui.model.errors import InputError, Problem
from jobtui.model.fields import Plain, edited, read_partly, to_plain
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
_IN_WORD = r"""[^\s;&|<>()`'"]"""
_WORD = re.compile(rf"""(?:"{_IN_WORD}*"|'{_IN_WORD}*'|{_IN_WORD})+""")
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


def is_uploaded(template: Template, name: str) -> bool:
    """Whether the answer is the job's code."""
    files = [part.get("files") for part in _parts(template.body)]
    return any(isinstance(each, dict) and each.get("upload") == f"{{{name}}}" for each in files)


def _parts(plain: Plain) -> list[dict[str, Plain]]:
    """The spec and its steps."""
    steps = plain.get("steps", [])
    return [part for part in (plain, *(steps if isinstance(steps, list) else [steps])) if isinstance(part, dict)]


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
    _add_parameters(plain, _axes(template, settled, plain, fields) | dict(stand_ins))
    fields = {field: [parts.get(name, name) for name in names] for field, names in fields.items()}
    return Filled(plain, fields | {f"sweep.{part}": [name] for part, name in parts.items()}, list(notes.values()))


def _with_path_parts(template: Template, settled: Settled, parts: Mapping[str, str]) -> tuple[Template, Settled]:
    """Each is an answer of its own from here on."""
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
    questions = {**template.questions, **dict.fromkeys(parts, Question())}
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

    def _text(self, text: str, path: str) -> str | None:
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
        return NAMED.sub(lambda match: self._written(match[1], path) if match[1] in names else match[0], text)

    def _shell_text(self, text: str, path: str, absent: set[str]) -> str:
        """A word that holds an absent answer goes whole, or {folder}/tmp would become /tmp."""

        def with_option(match: re.Match[str]) -> str:
            question = self.template.questions.get(match[1])
            if not (question and question.option):
                return match[0]
            if question.kind != "flag":
                return f"{question.option} {match[0]}"
            self._note(path, match[1])
            return question.option

        def unless_absent(word: re.Match[str]) -> str:
            names = names_in(word[0])
            if names & absent and names - absent:
                message = f"is not passed, but shares the word {word[0]:.60} with another name; part them with a space"
                raise InputError(Problem(min(names & absent), message))
            return "" if names & absent else word[0]

        flags = {name for name, each in self.template.questions.items() if each.option and each.kind == "flag"}
        absent = absent | {name for name in flags if self.values.get(name) == "false"}
        for name in absent & flags & names_in(text):
            self._note(path, name)
        return NAMED.sub(with_option, _WORD.sub(unless_absent, text))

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


def _axes(template: Template, settled: Settled, plain: Plain, fields: Mapping[str, list[str]]) -> dict[str, Axis]:
    """Every answer is a parameter, but for a single value that has only filled fields."""
    axes, mentioned = {}, names_in(plain)
    written = names_in(template.body).union(*fields.values()) - mentioned
    for name, axis in settled.values.items():
        question = template.questions[name]
        if question.kind == "table" and name in written:
            _require_columns(plain, axis.values[0], question.columns)
        elif question.kind == "table":
            axes[name] = Axis(table=axis.values[0], columns=question.columns)
        elif name not in written and is_uploaded(template, name):  # as the task will know it
            axes[name] = Axis(values=("." if question.kind == "folder" else posixpath.basename(axis.values[0]),))
        elif name not in written or axis_size(name, axis) > 1:
            axes[name] = axis
    return axes


def _require_columns(plain: Plain, table: str, columns: Row) -> None:
    """Of a table that the template has put into a sweep itself."""
    for part in _parts(plain):
        for axis in _sweep_of(part).values():
            if columns and isinstance(axis, dict) and axis.get("table") == table:
                axis.setdefault("columns", list(columns))


def _sweep_of(part: Plain) -> dict[str, Plain]:
    sweep = part.get("sweep")
    return sweep if isinstance(sweep, dict) else {}


def _add_parameters(plain: dict[str, Plain], axes: Mapping[str, Axis]) -> None:
    """A table comes first, so that its rows name the tasks."""
    for part, names in _takers(plain, axes):
        own = {name: to_plain(axes[name]) for name in sorted(names, key=lambda name: not axes[name].table)}
        if own and isinstance(part.get("sweep") or {}, dict):  # else reading it says what is wrong
            part["sweep"] = own | _sweep_of(part)


def _takers(plain: dict[str, Plain], axes: Mapping[str, Axis]) -> Iterator[tuple[dict[str, Plain], list[str]]]:
    """In a workflow, an answer goes to the steps that use it. For a follower, it goes to the step that it follows."""
    spec = read_partly(Spec, plain)[0]
    if not spec.steps:
        yield plain, list(axes)
        return
    if len(_parts(plain)) != len(spec.steps) + 1:  # reading it says what is wrong with its steps
        return
    steps = spec.resolved_steps()
    follows = {step.name: step.after_each for step in steps}
    used: dict[str, set[str]] = {step.name: set() for step in steps}
    for step in steps:
        leader = step.name
        for _ in steps:  # not for ever, if they follow one another in a circle
            leader = follows[leader] if follows[leader] in used else leader
        used[leader] |= names_in(to_plain(step))
    for step in steps:
        used[step.name] -= {"index", *(name for key in step.sweep for name in names_of(key))}

    def is_used(name: str, names: set[str]) -> bool:
        axis = axes[name]
        return bool(names & set(axis.columns) if axis.columns else names - set(axes) if axis.table else name in names)

    unused = {name for name in axes if not any(is_used(name, names) for names in used.values())}
    sweeping = {name for name in unused if axes[name].table or axis_size(name, axes[name]) > 1}
    for part, step in zip(_parts(plain)[1:], steps, strict=True):
        yield part, [name for name in axes if is_used(name, used[step.name]) or (name in sweeping and not step.after)]
