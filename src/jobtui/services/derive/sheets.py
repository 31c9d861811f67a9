"""Reading a run's table or pattern of files again, and telling which of its rows are corrected, new or gone."""

from __future__ import annotations

import os
import socket
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from jobtui.formats.table.reader import Table
from jobtui.model.errors import InputError, Problem
from jobtui.model.sheet import Sheet, column_named, columns_of, key_text, sheets_in, written_sweep
from jobtui.model.spec import Spec
from jobtui.model.sweep import Axis, Row, Tasks, names_of
from jobtui.services.code.snapshot import some
from jobtui.services.derive.recorded import resolved_step, settings_of
from jobtui.services.derive.revision import Revision, check_size
from jobtui.services.plan import axes
from jobtui.services.plan.fitting import with_site_defaults

MOST_LISTED = 6  # corrections


@dataclass
class Differences:
    """Each row by its key, and once, however many steps read the sheet."""

    has_steps: bool = False
    sources: dict[str, None] = field(default_factory=dict)
    corrected: dict[str, str] = field(default_factory=dict)  # with what has changed
    new: dict[str, None] = field(default_factory=dict)
    gone: dict[str, None] = field(default_factory=dict)
    notes: list[Problem] = field(default_factory=list)

    @property
    def counts(self) -> str:
        """Like 2 corrected, 5 new, 1 gone"""
        kinds: dict[str, Collection[str]] = {"corrected": self.corrected, "new": self.new, "gone": self.gone}
        return ", ".join(f"{len(rows):,} {kind}" for kind, rows in kinds.items() if rows)

    def lines(self) -> list[str]:
        corrections = [f"corrected {key}: {change}" for key, change in self.corrected.items()]
        if len(corrections) > MOST_LISTED:
            corrections[MOST_LISTED - 1 :] = [f"corrected: {some(list(self.corrected)[MOST_LISTED - 1 :])}"]
        new = [f"new: {some(list(self.new))}"] if self.new else []
        fate = "its tasks stay, but later steps go without them" if self.has_steps else "its results stay in the run"
        gone = [f"gone: {some(list(self.gone))}; {fate}"] if self.gone else []
        return [*corrections, *new, *gone]


def sheets_of(revision: Revision, step: str) -> list[Sheet]:
    family = revision.family
    return sheets_in(written_sweep(family.record, step), family.tables[step].names)


def is_here(revision: Revision, sheet: Sheet) -> bool:
    """Whether it is a table that this machine has."""
    path = sheet.table_path(revision.family.record.origin)
    return bool(sheet.axis.table) and os.path.isabs(path) and os.path.isfile(path)


def read_sheet(revision: Revision, step: str, sheet: Sheet) -> Table:
    family, record = revision.family, revision.family.record
    cluster, notes = family.cluster, list[Problem]()
    if sheet.axis.table and not is_here(revision, sheet):
        host = f"; it came from {record.origin_host}" if record.origin_host not in ("", socket.gethostname()) else ""
        raise InputError(
            f"the table {Path(record.origin, sheet.axis.table)} is not on this machine{host}",
            advice=f"name it with --set sweep.{sheet.name}.table=FILE",
        )
    own = with_site_defaults(resolved_step(settings_of(cluster, record), step), cluster.profile)
    start = record.origin if cluster.transport.is_local else cluster.base_folder()
    workdir = cluster.absolute(own.workdir, start if record.has_upload else record.base)
    spec = Spec(workdir=workdir, sweep={sheet.name: sheet.axis})
    [(names, axis)] = axes.with_rows(spec, Path(record.origin), axes.from_cluster(cluster, bool), notes).sweep.items()
    return Table(names_of(names), axis.rows, tuple(notes))


def read_again(revision: Revision, step: str, found: Differences, only: Collection[int] | None = None) -> None:
    """All of a step's sheets. With `only`, just the tables on this machine, and as `take_in` says."""
    own = [sheet for sheet in sheets_of(revision, step) if only is None or is_here(revision, sheet)]
    gone = [take_in(revision, step, sheet, read_sheet(revision, step, sheet), found, only) for sheet in own]
    revision.drop(step, set().union(*gone))


def take_in(
    revision: Revision, step: str, sheet: Sheet, table: Table, found: Differences, only: Collection[int] | None = None
) -> set[int]:
    """Returns the tasks whose rows the table lacks. With `only`, it corrects just those tasks, and adds none."""
    known = revision.tasks(step)
    columns, rows = _as_the_run_has_them(revision, step, sheet, table, found)
    before = columns_of(known.rows, known.names, columns)
    key = _key(sheet, columns, known, rows, found)
    keys_before, keys_now = columns_of(before, columns, key), columns_of(rows, columns, key)
    now = dict(zip(_spelled_as_before(keys_now, keys_before) if sheet.axis.table else keys_now, rows, strict=True))
    found.sources[sheet.source], gone = None, set()

    def named(values: Row) -> str:
        return os.path.basename(values[0]) if sheet.axis.files else key_text(key, values)

    for number, whole, own, values in zip(known.indices, known.rows, before, keys_before, strict=True):
        was_gone = number in revision.gone[step]
        if values not in now:
            gone.add(number)
            found.gone |= {} if was_gone else {named(values): None}
        elif now[values] != own and (only is None or (number in only and not was_gone)):
            revision.correct(
                step, number, _with_values(whole, known.names, dict(zip(columns, now[values], strict=True)))
            )
            found.corrected[named(values)] = _change(columns, own, now[values])
        elif was_gone and only is None:
            revision.correct(step, number, whole)
            found.new[named(values)] = None
    seen = set(keys_before)
    new = {values: row for values, row in now.items() if values not in seen and only is None}
    others = [name for name in known.names if name not in columns]
    rests = revision.values_in_use(step, others)
    check_size(len(known.rows) + len(new) * len(rests))
    crossed = (row + rest for row in new.values() for rest in rests)
    revision.add(step, columns_of(crossed, (*columns, *others), known.names))
    found.new |= dict.fromkeys(map(named, new))
    return gone


def _spelled_as_before(now: Sequence[Row], before: Collection[Row]) -> list[Row]:
    """A key that has only changed its letter case names the same row."""

    def folded(values: Row) -> Row:
        return tuple(map(str.casefold, values))

    known, present = set(before), set(now)
    lost = {folded(values): values for values in before if values not in present}
    return [values if values in known else lost.pop(folded(values), values) for values in now]


def _as_the_run_has_them(
    revision: Revision, step: str, sheet: Sheet, table: Table, found: Differences
) -> tuple[Row, list[Row]]:
    """The sheet's columns in the run's order, and its rows with those alone."""
    names = {column: column_named(column, table.names) for column in sheet.columns}
    is_only_table = sum(each.columns == sheet.columns for each in sheets_of(revision, step)) == 1
    missing = [column for column, name in names.items() if not name]
    if missing and (is_only_table or len(missing) == len(names)):
        raise InputError(f"{sheet.source} has no column {missing[0]} any more; it has {some(table.names)}")
    if added := [name for name in table.names if name not in names.values()]:
        message = f"the run has no parameter {some(added)}, so that column of {sheet.source} is left out"
        found.notes.append(Problem("", message, "warning"))
    found.notes += table.notes
    columns = tuple(column for column in names if column not in missing)
    return columns, columns_of(table.rows, table.names, [names[column] for column in columns])


def _key(sheet: Sheet, columns: Row, known: Tasks, now: Sequence[Row], found: Differences) -> Row:
    """The columns by which rows are matched. Where no key names one row, that is all of them."""
    key = sheet.key if sheet.axis.key else columns[:1]
    if unknown := [name for name in key if name not in columns]:
        raise InputError(f"the run has no parameter {unknown[0]}, so that cannot be the key of {sheet.source}")
    # By task and not by row, since a correction may have reached only some of a row's tasks.
    identity = [*key, *(name for name in known.names if name not in columns)]
    if len(set(columns_of(known.rows, known.names, identity))) == len(set(known.rows)):
        [(values, count)] = Counter(columns_of(set(now), columns, key)).most_common(1)
        if count > 1:  # a second row for a sample, or a correction beside the old row
            raise InputError(
                f"{count} rows of {sheet.source} have the {key[0]} {' '.join(values)}, by which the run knows a row; "
                f"leave one, or name the columns that tell them apart with --set sweep.{sheet.name}.key=COLUMNS"
            )
        return key
    if sheet.axis.key:
        raise InputError(f"several of the run's rows have the same {' and '.join(key)}, so that cannot be the key")
    if set(columns_of(known.rows, known.names, columns)) - set(now):
        message = (
            f"{key[0]} is not unique in {sheet.source}, so a changed row counts as gone and new; "
            f"--set sweep.{sheet.name}.key=COLUMNS names the columns that are"
        )
        found.notes.append(Problem("", message, "warning"))
    return columns


def _with_values(row: Row, names: Row, values: Mapping[str, str]) -> Row:
    return tuple(values.get(name, value) for name, value in zip(names, row, strict=True))


def _change(columns: Row, before: Row, now: Row) -> str:
    changes = zip(columns, before, now, strict=True)
    return "; ".join(f"{name} {old or 'empty'} → {new or 'empty'}" for name, old, new in changes if old != new)


def amended(sheet: Sheet, axis: Axis) -> Sheet:
    """A table that the user names now starts from the current folder."""
    is_new = axis.table != sheet.axis.table
    return sheet._replace(axis=replace(axis, table=os.path.abspath(os.path.expanduser(axis.table))) if is_new else axis)
