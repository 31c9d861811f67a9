"""A table of sweep parameters, as a spreadsheet or a person saves it."""

from __future__ import annotations

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator

from jobtui.model.errors import InputError
from jobtui.model.sweep import MAX_TASKS, Row

_SEPARATORS = ",;\t|"


def parse_table(text: str, source: str) -> tuple[Row, tuple[Row, ...]]:
    """The parameter names and the rows. Empty rows, comments and titles above the header are passed over."""
    if text.count("\n") > MAX_TASKS + 1000:
        raise InputError(f"{source}: more rows than the limit of {MAX_TASKS:,} tasks")
    declared = re.match(r"sep=(.)\n", text)
    try:
        separator = declared[1] if declared else max(_SEPARATORS, key=lambda candidate: _fit(text, candidate))
        records = list(_records(text, separator))[bool(declared) :]
    except csv.Error as error:
        raise InputError(f"{source}: not a readable table: {error}") from None
    start = _header_position(records, source)
    (line, header), body = records[start], records[start + 1 :]
    used = [n for n in range(len(header)) if header[n] or any(any(cells[n : n + 1]) for _, cells in body)]
    names = tuple(re.sub(r"[\s-]+", "_", header[n]) for n in used)
    for name in names:
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise InputError(
                f"{source}:{line}: {name!r} cannot name a parameter; the header needs letters, digits and _"
            )
        if names.count(name) > 1:
            raise InputError(f"{source}:{line}: two columns are named {name}")
    for line, cells in body:
        if len(cells) <= used[-1] or any(cells[len(header) :]):
            raise InputError(
                f"{source}:{line}: {len(cells)} values, but the header names {len(names)}: {', '.join(names)}"
            )
        if separator != "," and (number := next((cell for cell in cells if re.fullmatch(r"-?0,\d+", cell)), None)):
            raise InputError(f"{source}:{line}: {number} looks like a decimal comma; write {number.replace(',', '.')}")
    rows = tuple(tuple(cells[n] for n in used) for _, cells in body if cells != header)
    if not rows:
        raise InputError(f"{source}: no rows under the header")
    return names, rows


def _records(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    lines = io.StringIO(text).readlines()
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    start = 0
    for cells in reader:
        raw, start = "".join(lines[start : reader.line_num]), reader.line_num
        # Spaces that were put inside quotes are meant.
        cells = [cell if '"' + cell.replace('"', '""') + '"' in raw else cell.strip() for cell in cells]
        if any(cells) or raw.strip() == '""':
            yield reader.line_num, cells


def _fit(text: str, separator: str) -> tuple[int, int]:
    """How many of the first rows this separator cuts into the same number of columns, and that number."""
    widths = [len(cells) for _, cells in itertools.islice(_records(text[:20_000], separator), 50)] or [1]
    width, rows = max(Counter(widths).items(), key=lambda entry: (entry[0] > 1, entry[1]))
    return (rows, width) if width > 1 else (0, 0)


def _header_position(records: list[tuple[int, list[str]]], source: str) -> int:
    if not records:
        raise InputError(f"{source}: the table is empty")
    is_wide = any(sum(map(bool, cells)) > 1 for _, cells in records[:50])
    width = Counter(len(cells) for _, cells in records[-50:]).most_common(1)[0][0]
    for position, (_, cells) in enumerate(records[:-1]):
        filled = [cell for cell in cells if cell]
        is_title = len(filled) < 2 if is_wide else " " in "".join(filled)
        is_note = len(filled) < width and not all(re.fullmatch(r"[A-Za-z_][\w -]*", cell) for cell in filled)
        if not (is_title or is_note or "".join(cells).startswith("#")):
            return position
    return 0
