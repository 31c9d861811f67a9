"""A table as a spreadsheet or a person saves it. Every line or column that is passed over is reported."""

from __future__ import annotations

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple, NoReturn

from jobtui.formats.table.header import IF_A_TITLE, find_header
from jobtui.formats.table.records import OpenQuote, Reason, Record, as_name, records_of
from jobtui.model.errors import InputError, Problem
from jobtui.model.fields import MAX_LINE
from jobtui.model.sweep import MAX_TASKS, Row, is_name
from jobtui.model.units import counted

MAX_COLUMNS = 1000
MAX_VALUES = 3_000_000  # each takes about 70 bytes of memory, however short it is

_LINES_NAMED = 10  # in one report
_DECIMAL_COMMA = re.compile(r"-?0,\d+")
_UNIT = re.compile(r"\([^\d,]+\)|\[[^\d,]+\]|-")
_TOTAL = re.compile("(grand )?totals?:?", re.IGNORECASE)


class Table(NamedTuple):
    names: Row
    rows: tuple[Row, ...]
    notes: tuple[Problem, ...] = ()  # what was passed over or renamed; they name no field yet


def parse_table(text: str, source: str, room: int = MAX_TASKS, columns: Row = ()) -> Table:
    """`room` is how many rows the sweep's other axes leave. Given `columns`, it reads those alone, in that order."""
    _check_text(text, source)
    try:
        header_line, separator = find_header(text, source, columns)
        _check_size(text, separator, source)
        return _Reader(source, separator, columns).read(records_of(text, separator), header_line=header_line, room=room)
    except OpenQuote as error:
        raise InputError(f"{source}:{error.line}: a quote is never closed") from None
    except csv.Error as error:
        raise InputError(f"{source}: not a readable table: {error}") from None


def _check_text(text: str, source: str) -> None:
    if text.count("\n", 0, -1) > MAX_TASKS:
        raise InputError(f"{source}: more rows than the limit of {MAX_TASKS:,} tasks")
    starts = range(0, len(text) - MAX_LINE, MAX_LINE // 2)
    if any(text.find("\n", start, start + MAX_LINE) < 0 for start in starts):
        raise InputError(f"{source}: a line is longer than the limit of {MAX_LINE:,} characters")
    if "\0" in text:
        raise InputError(f"{source}: not a readable table: it holds a NUL character")


def _check_size(text: str, separator: str, source: str) -> None:
    """Counts the values without keeping any."""
    if text.count(separator) + text.count("\n") <= MAX_VALUES:
        return
    totals = itertools.accumulate(len(record.cells) for record in records_of(text, separator))
    if any(total > MAX_VALUES + MAX_COLUMNS for total in totals):  # the header's names do not count
        raise InputError(f"{source}: more values than the limit of {MAX_VALUES:,}, rows times columns")


class _Reader:
    """Takes the names from the header and the rows from under it, and keeps count of the rest."""

    def __init__(self, source: str, separator: str, wanted: Row) -> None:
        self.source, self.separator, self.wanted = source, separator, wanted
        self.repeated: list[str] = []  # in the first wanted column, which names the rows
        self.gaps: dict[str, list[int]] = {}  # by wanted column, the lines where it is empty
        self.header = Record(0, ())
        self.names: Row = ()
        self.named_columns: list[int] = []
        self.unnamed_columns: list[int] = []  # but for the first, which may hold the rows' own names
        self.has_row_names = False
        self.passed_over: dict[Reason, list[int]] = {}  # the lines

    def read(self, records: Iterator[Record], *, header_line: int, room: int) -> Table:
        for record in records:
            if record.line == header_line:
                self.take_header(record)
                break
            self.pass_over(record, record.passed_over or Reason.TITLE)
        rows: list[Row] = []
        first = last = self.header
        for last in self.tasks_among(records):
            if not rows:
                first = last
            if len(rows) == room:
                message = f"its rows times the other axes are more than the limit of {MAX_TASKS:,} tasks"
                raise InputError(f"{self.source}: {message}")
            rows.append(self.values_of(last))
        if not rows:
            raise InputError("; ".join([f"{self.source}: no rows under the header", *map(str, self.notes())]))
        self.check_ends(first, last)
        self.repeated = (
            [key for key, count in Counter(row[0] for row in rows).items() if count > 1] if self.wanted else []
        )
        return Table(self.names, tuple(rows), tuple(self.notes()))

    def refuse(self, record: Record, message: str) -> NoReturn:
        raise InputError(f"{self.source}:{record.line}: {message}")

    def pass_over(self, record: Record, reason: Reason) -> None:
        self.passed_over.setdefault(reason, []).append(record.line)

    def take_header(self, header: Record) -> None:
        if not header.filled:
            self.refuse(header, "the header names no parameter")
        if len(header.filled) > MAX_COLUMNS:
            self.refuse(header, f"more columns than the limit of {MAX_COLUMNS:,}")
        if self.wanted:
            self.take_wanted(header)
            return
        self.header, self.names = header, tuple(map(as_name, header.filled))
        for name, columns in Counter(self.names).items():
            if not is_name(name):
                hint = f"; {IF_A_TITLE.format(line=header.line)}" if len(self.names) == 1 else ""
                self.refuse(header, f"{name!r} cannot name a parameter; the header needs letters, digits and _{hint}")
            if columns > 1:
                self.refuse(header, f"two columns are named {name}")
        self.named_columns = [column for column, cell in enumerate(header.cells) if cell]
        self.unnamed_columns = [column for column, cell in enumerate(header.cells) if column and not cell]

    def take_wanted(self, header: Record) -> None:
        """The other columns may have any name, or none."""
        found = [header.columns_named(name) for name in self.wanted]
        if missing := [name for name, columns in zip(self.wanted, found, strict=True) if not columns]:
            self.refuse(header, f"it has no column {' or '.join(missing)}; it has {', '.join(header.filled):.300}")
        for name, columns in zip(self.wanted, found, strict=True):
            if len(columns) > 1:
                self.refuse(header, f"two columns are named {name}")
        self.header, self.names, self.named_columns = header, self.wanted, [columns[0] for columns in found]

    def tasks_among(self, records: Iterator[Record]) -> Iterator[Record]:
        for record in records:
            if record.passed_over is Reason.COMMENT:
                self.pass_over(record, Reason.COMMENTED_ROW)
            elif record.passed_over:
                self.pass_over(record, record.passed_over)
            elif record.cells == self.header.cells and len(self.header.filled) > 1:  # in one column, it may be a value
                self.pass_over(record, Reason.HEADER)
            else:
                yield record

    def values_of(self, record: Record) -> Row:
        cells, header = record.cells, self.header.cells
        if any(header[len(cells) :]) or any(cells[len(header) :]):
            names = self.header.filled if self.wanted else self.names
            message = f"{counted(len(cells), 'value')}, but the header names {len(names)}: {', '.join(names)}"
            hint = f"; a value with {self.separator!r} needs quotes, and {IF_A_TITLE.format(line=self.header.line)}"
            self.refuse(record, message + (hint if len(cells) > len(header) else ""))
        if any(cells[column] for column in self.unnamed_columns if column < len(cells)):
            self.refuse(record, "a column has a value here but no name in the header")
        is_whole = len(cells) == len(self.names) and not self.wanted
        values = cells if is_whole else tuple(cells[column] for column in self.named_columns)
        if self.separator != "," and (number := next(filter(_DECIMAL_COMMA.fullmatch, values), None)):
            self.refuse(record, f"{number} looks like a decimal comma; write {number.replace(',', '.')}")
        if cells[0] and not header[0]:
            self.has_row_names = True
        if self.wanted and not all(values):
            self.gaps.setdefault(self.names[values.index("")], []).append(record.line)
        return values

    def check_ends(self, first: Record, last: Record) -> None:
        if _is_units(first) and not _is_units(last):
            self.refuse(first, "this looks like a row of units; remove it (a task: move it down)")
        if last is not first and len(last.cells) > 1 and _TOTAL.fullmatch(last.cells[0]):
            self.refuse(last, "this looks like a row of totals; remove it (a task: move it up)")

    def notes(self) -> Iterator[Problem]:
        for reason, lines in self.passed_over.items():
            message = f"{self.source}: {_named(lines)} passed over as {reason.value}"
            if reason in (Reason.TITLE, Reason.COMMENT):
                message += f"; the header is line {self.header.line}: {', '.join(self.names)}"
            may_be_meant = reason in (Reason.TITLE, Reason.COMMENTED_ROW)
            yield Problem("", message, "warning" if may_be_meant else "note")
        where = f"{self.source}:{self.header.line}"
        if len(self.names) == 1 and self.header.line + 1 in self.passed_over.get(Reason.EMPTY, ()):
            hint = IF_A_TITLE.format(line=self.header.line)
            yield Problem("", f"{where}: taken as the header, though an empty line follows; {hint}", "warning")
        if self.has_row_names:
            yield Problem("", f"{where}: the first column has no name, so it is passed over", "note")
        if self.repeated:
            yield Problem("", f"{self.source}: several rows have the {self.names[0]} {self.repeated[0]:.80}", "warning")
        for name, lines in self.gaps.items():
            yield Problem("", f"{self.source}: {_named(lines)} empty in the column {name}", "warning")
        for cell, name in () if self.wanted else zip(self.header.filled, self.names, strict=True):
            if cell != name:
                yield Problem("", f"{where}: the header's {cell!r} is the parameter {{{name}}}", "note")


def _is_units(record: Record) -> bool:
    return bool(record.filled) and all(map(_UNIT.fullmatch, record.filled))


def _named(lines: list[int]) -> str:
    if len(lines) == 1:
        return f"line {lines[0]} is"
    more = f" and {len(lines) - _LINES_NAMED:,} more" if len(lines) > _LINES_NAMED else ""
    return f"lines {', '.join(map(str, lines[:_LINES_NAMED]))}{more} are"
