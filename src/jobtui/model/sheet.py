"""A sweep's sheets: the axes whose rows come from a table or a pattern of files, and which can be read again."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from jobtui.model.fields import read_partly
from jobtui.model.run import Run
from jobtui.model.sweep import Axis, Row, Tasks, names_of


class Sheet(NamedTuple):
    name: str  # its axis's key in the sweep
    axis: Axis
    columns: Row  # where a sweep has several tables, those of them all

    @property
    def source(self) -> str:
        return self.axis.table or self.axis.files

    def table_path(self, origin: str) -> str:
        """On the machine that it was submitted from."""
        return os.path.join(origin, os.path.expanduser(self.axis.table))

    @property
    def key(self) -> Row:
        """The columns that are meant to name a row."""
        return tuple(column_named(name, self.columns) or name for name in self.axis.key) or self.columns[:1]


def column_named(name: str, columns: Sequence[str]) -> str:
    """In either letter case; empty if there is none."""
    alike = [column for column in columns if column.casefold() == name.casefold()]
    return name if name in alike else "".join(alike[:1])


def written_sweep(run: Run, step: str) -> dict[str, Any]:
    """A step's own sweep as plain data, as the user first wrote it."""
    own = next((each for each in run.spec.get("steps", ()) if each.get("name") == step), run.spec)
    return dict(run.sweeps.get(step, own.get("sweep", {})))


def leading_step(run: Run, step: str) -> str:
    """The step whose sweep gives this one its tasks."""
    follows = run.follows or {each.name: each.after_each for each in run.steps}
    while follows.get(step):
        step = follows[step]
    return step


def sheets_in(sweep: Mapping[str, Any], names: Row) -> list[Sheet]:
    """`names` are all of the sweep's parameters."""
    plain = {key: axis for key, axis in sweep.items() if isinstance(axis, dict) and axis.keys() & {"table", "files"}}
    axes = {key: read_partly(Axis, axis)[0] for key, axis in plain.items()}
    of_files = {key: file_columns(key) for key, axis in axes.items() if axis.files}
    others = {name for key in sweep if key not in axes for name in names_of(key)}.union(*of_files.values())
    of_tables = tuple(name for name in names if name not in others)
    return [Sheet(key, axis, of_files.get(key, of_tables)) for key, axis in axes.items()]


def file_columns(key: str) -> Row:
    return key, f"{key}_name", f"{key}_stem"


def has_sheet(run: Run | None) -> bool:
    return bool(run and any(sheets_in(written_sweep(run, leading_step(run, step.name)), ()) for step in run.steps))


def columns_of(rows: Iterable[Row], names: Row, wanted: Sequence[str]) -> list[Row]:
    places = [names.index(name) for name in wanted]
    return [tuple(row[place] for place in places) for row in rows]


def key_text(names: Row, values: Row) -> str:
    """A bare number would pass for a task's index."""
    text = " ".join(values)
    return f"{names[0]}={text}" if text.isdecimal() or not text else text


def task_keys(run: Run, step: str, tasks: Tasks) -> list[str]:
    """What each task goes by, such as S07, or "S07 seed=2" beside another axis. Empty if they go by their numbers."""
    return keys_in(written_sweep(run, leading_step(run, step)), tasks)


def keys_in(sweep: Mapping[str, Any], tasks: Tasks) -> list[str]:
    sheets = sheets_in(sweep, tasks.names)
    if not sheets or not set(sheets[0].key) <= set(tasks.names) or not sheets[0].key:
        return []
    first = sheets[0]
    hidden = {name for sheet in sheets for name in sheet.columns[1:]}.union(first.columns)
    single = [name for name in tasks.names if isinstance(sweep.get(name), list) and len(sweep[name]) == 1]
    hidden |= {name for name in single if len(set(columns_of(tasks.rows, tasks.names, [name]))) == 1}
    others = [name for name in tasks.names if name not in hidden]
    rests = columns_of(tasks.rows, tasks.names, others)
    endings = ["".join(f" {name}={value}" for name, value in zip(others, rest, strict=True)) for rest in rests]
    for key in [(name,) for name in reversed(first.columns)] if first.axis.files else [first.key]:
        values = columns_of(tasks.rows, tasks.names, key)
        keys = [key_text(key, own) + ending for own, ending in zip(values, endings, strict=True)]
        if len(set(keys)) == len(keys):
            return keys
    return []
