"""Which answers are parameters, and of which steps."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping

from jobtui.model.errors import InputError, Problem
from jobtui.model.fields import Plain, read_partly, to_plain
from jobtui.model.spec import Spec
from jobtui.model.sweep import Axis, Row, axis_size, names_of
from jobtui.model.template import Settled, Template, names_in


def is_uploaded(template: Template, name: str) -> bool:
    """Whether the answer is the job's code."""
    files = [part.get("files") for part in parts_of(template.body)]
    return any(isinstance(each, dict) and each.get("upload") == f"{{{name}}}" for each in files)


def parts_of(plain: Plain) -> list[dict[str, Plain]]:
    """The spec and its steps."""
    steps = plain.get("steps", [])
    return [part for part in (plain, *(steps if isinstance(steps, list) else [steps])) if isinstance(part, dict)]


def sweep_of(part: Plain) -> dict[str, Plain]:
    sweep = part.get("sweep")
    return sweep if isinstance(sweep, dict) else {}


def names_read(plain: Plain) -> set[str]:
    """As {name} or as $PARAM_name."""
    return names_in(plain) | set(re.findall(r"PARAM_(\w+)", repr(plain)))


def parameters_of(template: Template, settled: Settled, plain: Plain, shaping: Collection[str]) -> dict[str, Axis]:
    """Every answer, but for one that has only filled fields or an axis. `plain` is the spec after that."""
    axes, read = {}, names_read(plain)
    only_written = names_in(template.body).union(shaping) - read
    placed = _placed(template)
    for name, axis in settled.values.items():
        question = template.questions[name]
        if question.kind == "table" and name in only_written:
            _require_columns(plain, axis.values[0], question.columns)
        elif question.kind == "table":
            axes[name] = Axis(table=axis.values[0], columns=question.columns)
        elif name in read and is_uploaded(template, name):  # as the task will know it
            axes[name] = Axis(values=("." if question.kind == "folder" else posixpath.basename(axis.values[0]),))
        elif name in read and axis_size(name, axis) > 1 and set(placed.get(name, ())) - {name}:
            raise InputError(Problem(name, f"is the axis {placed[name][0]} already; use that name for it"))
        elif name not in only_written:
            axes[name] = axis
        elif axis_size(name, axis) > 1 and name not in placed:  # its tasks would differ only in name
            raise InputError(Problem(name, "only sets fields, which a sweep's tasks share; submit one value at a time"))
    return axes


def _placed(template: Template) -> dict[str, list[str]]:
    """By question, the keys of the axes that are just its {name}."""
    axes = [each for part in parts_of(template.body) for each in sweep_of(part).items()]
    keys = {name: [key for key, axis in axes if axis == f"{{{name}}}"] for name in template.questions}
    return {name: own for name, own in keys.items() if own}


def _require_columns(plain: Plain, table: str, columns: Row) -> None:
    """Of a table that the template has put into a sweep itself."""
    for part in parts_of(plain):
        for axis in sweep_of(part).values():
            if columns and isinstance(axis, dict) and axis.get("table") == table:
                axis.setdefault("columns", list(columns))


def add_parameters(plain: dict[str, Plain], axes: Mapping[str, Axis]) -> None:
    """A table comes first, so that its rows name the tasks."""
    for part, names in _takers(plain, axes):
        own = {name: to_plain(axes[name]) for name in sorted(names, key=lambda name: not axes[name].table)}
        if own and isinstance(part.get("sweep") or {}, dict):  # else reading it says what is wrong
            part["sweep"] = own | sweep_of(part)


def _takers(plain: dict[str, Plain], axes: Mapping[str, Axis]) -> Iterator[tuple[dict[str, Plain], list[str]]]:
    """In a workflow, an answer goes to the steps that use it. For a follower, it goes to the step that it follows."""
    spec = read_partly(Spec, plain)[0]
    if not spec.steps:
        yield plain, list(axes)
        return
    if len(parts_of(plain)) != len(spec.steps) + 1:  # reading it says what is wrong with its steps
        return
    steps, gives = spec.resolved_steps(), {name: set(axis.columns or [name]) for name, axis in axes.items()}
    read = _read_by_leaders(steps)
    for name, axis in axes.items():
        if axis.table and not axis.columns:
            raise InputError(Problem(name, "needs `columns` in a workflow, to tell which steps get its rows"))
        if (axis.table or axis_size(name, axis) > 1) and not any(gives[name] & names for names in read.values()):
            raise InputError(Problem(name, "would make a sweep, but no step uses it"))
    for part, step in zip(parts_of(plain)[1:], steps, strict=True):
        lacking = read[step.name].difference(*map(names_of, step.sweep))
        yield part, [name for name in axes if gives[name] & lacking]


def _read_by_leaders(steps: list[Spec]) -> dict[str, set[str]]:
    follows = {step.name: step.after_each for step in steps}
    read: dict[str, set[str]] = {step.name: set() for step in steps}
    for step in steps:
        leader = step.name
        for _ in steps:  # not for ever, if they follow one another in a circle
            leader = follows[leader] if follows[leader] in read else leader
        read[leader] |= names_read(to_plain(step))
    return read
