"""New points for a sweep, from values that the user gives."""

from __future__ import annotations

import itertools
import re
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path

from jobtui.formats.yamlfile import Document
from jobtui.model.errors import InputError, Problem, did_you_mean
from jobtui.model.fields import Plain
from jobtui.model.sheet import Sheet, columns_of, written_sweep
from jobtui.model.spec import Spec
from jobtui.model.sweep import Axis, Row, Tasks, axis_fault, axis_rows, expand, names_of, task_count
from jobtui.services.derive.revision import Revision, check_size
from jobtui.services.derive.sheets import sheets_of
from jobtui.services.plan import axes

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?", re.ASCII)


def edited_axes(written: Mapping[str, Plain], changes: Mapping[str, Plain]) -> dict[str, Axis]:
    """Only those that the changes name, with the changes made."""
    edits = {field: _as_list(field, value) for field, value in changes.items()}
    keys = list(dict.fromkeys(field.split(".")[1] for field in edits))
    # A random axis keeps its seed when only its count is raised, so that its first draws are known ones.
    amended = {key: written[key] for key in keys if key in written and f"sweep.{key}" not in edits}
    sweep = axes.with_seeds(Document({"sweep": amended}).read(Spec, edits)).sweep
    for key in keys:
        if key not in sweep:  # else it would stand for all its old values
            raise InputError(Problem(f"sweep.{key}", "give at least one value"))
        if fault := axis_fault(key, sweep[key]):
            raise InputError(Problem(f"sweep.{key}", fault))
    return sweep


def _as_list(field: str, value: Plain) -> Plain:
    """`0.3, 0.5` needs no brackets here."""
    is_list = field.count(".") == 1 and isinstance(value, str) and "," in value and "," not in field
    return [word.strip() for word in str(value).split(",") if word.strip()] if is_list else value


def spanned(revision: Revision, step: str, sweep: dict[str, Axis], fetch: axes.Fetch | None) -> dict[str, Axis]:
    """These axes with their rows spelled out, and with the columns of each table as one axis."""
    for key, axis in sweep.items():
        if (axis.files or axis.command) and not fetch:
            raise InputError(Problem(f"sweep.{key}", "give the values themselves, or use `jobtui extend`"))
    sweep = dict(axes.with_rows(Spec(sweep=sweep), Path(), fetch).sweep)
    _check_names([name for key in sweep for name in names_of(key)], revision.family.tables[step])
    for columns, sheet in tied_columns(revision, step).items():
        given = {key: axis for key, axis in sweep.items() if set(names_of(key)) & set(columns)}
        if given:
            check_size(max(task_count({key: axis}) for key, axis in given.items()))
            sweep = {key: axis for key, axis in sweep.items() if key not in given} | _side_by_side(
                given, columns, sheet
            )
    check_size(task_count(sweep))
    return sweep


def by_parameter(sweep: Mapping[str, Axis]) -> dict[str, Axis]:
    """The values that each parameter takes in axes that are spelled out."""
    columns = (zip(names_of(key), zip(*axis_rows(key, axis), strict=True), strict=True) for key, axis in sweep.items())
    return {name: Axis(values=tuple(dict.fromkeys(values))) for each in columns for name, values in each}


def tied_columns(revision: Revision, step: str) -> dict[Row, Sheet | None]:
    """The parameters whose values belong together: those of a sheet, of `rows` and of a generator."""
    tied: dict[Row, Sheet | None] = {}
    for key, axis in written_sweep(revision.family.record, step).items():
        is_free = isinstance(axis, dict) and not axis.keys() & {"rows", "command"}
        if len(names_of(key)) > 1 and not is_free:
            tied[names_of(key)] = None
    return tied | {sheet.columns: sheet for sheet in sheets_of(revision, step)}


def _side_by_side(given: Mapping[str, Axis], columns: Row, sheet: Sheet | None) -> dict[str, Axis]:
    names = [name for key in given for name in names_of(key)]
    parts = [list(axis_rows(key, axis)) for key, axis in given.items()]
    if not set(columns) <= set(names) or len(set(map(len, parts))) > 1:
        advice = f"add the rows to {sheet.source} and extend without values, or give" if sheet else "give"
        raise InputError(
            f"{', '.join(columns)} belong together; {advice} each of them as many values as there are rows"
        )
    return {",".join(names): Axis(rows=tuple(sum(row, ()) for row in zip(*parts, strict=True)))}


def _check_names(names: list[str], known: Tasks) -> None:
    for name in names:
        if name not in known.names:
            hint = did_you_mean(name, known.names) or f"; it has {', '.join(known.names)}"
            raise InputError(f"the sweep has no parameter {name}{hint}")
        if names.count(name) > 1:
            raise InputError(f"two axes set {name}")


def add_points(revision: Revision, step: str, sweep: Mapping[str, Axis]) -> tuple[int, int]:
    """Each is crossed with the values that the other parameters have had. Returns how many were wanted, and new."""
    known, given = revision.tasks(step), expand(sweep)
    others = [name for name in known.names if name not in given.names]
    rests = revision.values_in_use(step, others)
    check_size(len(known.rows) + len(given.rows) * len(rests))
    points = (values + rest for values, rest in itertools.product(given.rows, rests))
    wanted = columns_of(points, (*given.names, *others), known.names)
    as_text = {name for sheet in sheets_of(revision, step) for name in sheet.columns}  # sample 007 is not sample 7

    def point(row: Row) -> tuple[object, ...]:
        """1e-3 and 0.001 are one value."""
        pairs = zip(known.names, row, strict=True)
        return tuple(Decimal(text) if name not in as_text and _NUMBER.fullmatch(text) else text for name, text in pairs)

    seen, new = set(map(point, known.rows)), []
    for row in wanted:
        if point(row) not in seen:
            seen.add(point(row))
            new.append(row)
    revision.add(step, new)
    return len(wanted), len(new)
