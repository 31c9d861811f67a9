"""Which of a sweep's parameters change together, so that a grid crosses only those that do not."""

from __future__ import annotations

from collections import defaultdict
from typing import Any, NamedTuple

from jobtui.model.run import Run
from jobtui.model.sheet import leading_step, written_sweep
from jobtui.model.sweep import Tasks, names_of
from jobtui.model.text import one_line


class Side(NamedTuple):
    """One side of a grid."""

    title: str
    labels: list[str]  # for each task


def sides_of(run: Run | None, step: str, table: Tasks) -> list[Side]:
    """One for each axis that tells tasks apart."""
    axis_of = _axis_of_each_name(written_sweep(run, leading_step(run, step)) if run else {})
    columns: dict[str, list[int]] = defaultdict(list)
    for column in table.varying():
        columns[axis_of.get(table.names[column], "")].append(column)
    return [_side(table, each) for each in columns.values()]


def _axis_of_each_name(sweep: dict[str, Any]) -> dict[str, str]:
    """A table's names are in its file, and so are left out. Those of a choice of pairs make a useful grid."""
    axis_of = {}
    for key, axis in sweep.items():
        kinds = set(axis) if isinstance(axis, dict) else set()
        for name in () if "table" in kinds else names_of(key):
            axis_of[name] = name if kinds & {"combinations", "permutations"} else key
            if "files" in kinds:
                axis_of |= {f"{name}_name": key, f"{name}_stem": key}
    return axis_of


def _side(table: Tasks, columns: list[int]) -> Side:
    """The first column is enough where no two of the axis's rows share it."""
    rows = [tuple(row[column] for column in columns) for row in table.rows]
    shown = 1 if len({row[0] for row in rows}) == len(set(rows)) else len(columns)
    title = ", ".join(table.names[column] for column in columns[:shown])
    return Side(title, [one_line(", ".join(row[:shown])) for row in rows])
