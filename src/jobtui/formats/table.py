"""A table of sweep parameters, as a spreadsheet or a person saves it."""

from __future__ import annotations

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterator

from jobtui.model.errors import InputError
from jobtui.model.fields import MAX_LINE
from jobtui.model.sweep import MAX_TASKS, Row
from jobtui.model.units import counted

MAX_COLUMNS = 1000
_SEPARATORS = ",;\t|"
_MARKDOWN = re.compile(r"```\w*\s*|(?=.*\|)[| :]*---[-:| ]*\n?")  # a fence, or the rule under a header


def parse_table(text: str, source: str, room: int = MAX_TASKS) -> tuple[Row, tuple[Row, ...]]:
    """The parameter names and the rows. Empty rows, comments and titles above the header are passed over.

    `room` is how many rows the sweep's other axes leave. Reading stops soon after.
    """
    if text.count("\n", 0, -1) > MAX_TASKS:
        raise InputError(f"{source}: more rows than the limit of {MAX_TASKS:,} tasks")
    if not all("\n" in text[at : at + MAX_LINE] for at in range(0, len(text) - MAX_LINE, MAX_LINE // 2)):
        raise InputError(f"{source}: a line is longer than the limit of {MAX_LINE:,} characters")
    declared = re.match(r"sep=(.)\n", text)
    try:
        separator = declared[1] if declared else max(_SEPARATORS, key=lambda candidate: _fit(text, candidate))
        unread = _records(text, separator)
        records = list(itertools.islice(unread, bool(declared), 50))
        if wide := next((line for line, cells in records if sum(map(bool, cells)) > MAX_COLUMNS), None):
            raise InputError(f"{source}:{wide}: more columns than the limit of {MAX_COLUMNS:,}")
        records += itertools.islice(unread, room)
        if next(unread, None):
            raise InputError(f"{source}: its rows times the other axes are more than the limit of {MAX_TASKS:,} tasks")
    except csv.Error as error:
        raise InputError(f"{source}: not a readable table: {error}") from None
    start = _header_position(records, source)
    (line, header), body = records[start], records[start + 1 :]
    used = [n for n, name in enumerate(header) if name]
    if not used:
        raise InputError(f"{source}:{line}: the header names no parameter")
    names = tuple(re.sub(r"[\s-]+", "_", header[n]) for n in used)
    for name in names:
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise InputError(
                f"{source}:{line}: {name!r} cannot name a parameter; the header needs letters, digits and _"
            )
        if names.count(name) > 1:
            raise InputError(f"{source}:{line}: two columns are named {name}")
    for line, cells in body:
        if len(cells) > len(used) and any(cell and not name for cell, name in zip(cells, header, strict=False)):
            raise InputError(f"{source}:{line}: a column has a value here but no name in the header")
        if len(cells) <= used[-1] or any(cells[len(header) :]):
            found = counted(len(cells), "value")
            raise InputError(f"{source}:{line}: {found}, but the header names {len(names)}: {', '.join(names)}")
        if separator != "," and (number := next((cell for cell in cells if re.fullmatch(r"-?0,\d+", cell)), None)):
            raise InputError(f"{source}:{line}: {number} looks like a decimal comma; write {number.replace(',', '.')}")
    is_dense, kept = len(used) == used[-1] + 1, (cells for _, cells in body if cells != header)
    rows = tuple(cells[: len(used)] if is_dense else tuple(cells[n] for n in used) for cells in kept)
    if not rows:
        raise InputError(f"{source}: no rows under the header")
    _refuse_what_is_no_task(text, body, source)
    return names, rows


def _refuse_what_is_no_task(text: str, body: list[tuple[int, Row]], source: str) -> None:
    (first_line, first), (last_line, last) = body[0], body[-1]
    if text.count('"') % 2 and "\n" in last[-1]:
        opened = last_line - last[-1].rstrip().count("\n")
        raise InputError(f"{source}:{opened}: a quote is never closed")
    if _is_units(first) and not _is_units(last):
        raise InputError(f"{source}:{first_line}: this looks like a row of units; remove it (a task: move it down)")
    if len(last) > 1 and len(body) > 1 and re.fullmatch("(grand )?totals?:?", last[0], re.IGNORECASE):
        raise InputError(f"{source}:{last_line}: this looks like a row of totals; remove it (a task: move it up)")


def _is_units(cells: Row) -> bool:
    return all(re.fullmatch(r"\([^\d,]+\)|\[[^\d,]+\]|-", cell) for cell in cells if cell) and any(cells)


def _records(text: str, separator: str) -> Iterator[tuple[int, Row]]:
    lines, originals = itertools.tee(line[0] for line in re.finditer(".*\n|.+", text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    start = 0
    for typed in reader:
        spanned, start = reader.line_num - start, reader.line_num
        raw = next(originals) if spanned == 1 else "".join(itertools.islice(originals, spanned))
        cells = tuple(map(str.strip, typed))
        if '"' in raw:  # spaces that were put inside quotes are meant
            cells = tuple(
                cell if cell != bare and '"' + cell.replace('"', '""') + '"' in raw else bare
                for cell, bare in zip(typed, cells, strict=True)
            )
        if (any(cells) and not (("`" in raw or "---" in raw) and _MARKDOWN.fullmatch(raw))) or raw.strip() == '""':
            yield reader.line_num, cells


def _fit(text: str, separator: str) -> tuple[bool, int, int]:
    """Whether it stands between quoted names, how many of the first rows it cuts equally, and into how many."""
    widths = [len(cells) for _, cells in itertools.islice(_records(text[:20_000], separator), 50)] or [1]
    width, rows = max(Counter(widths).items(), key=lambda entry: (entry[0] > 1, entry[1]))
    is_quoted = bool(re.match(f'"\\w+"{re.escape(separator)}"', text))
    return (is_quoted, rows, width) if width > 1 else (is_quoted, 0, 0)


def _header_position(records: list[tuple[int, Row]], source: str) -> int:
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
