"""Finding a table's separator and its header, which is the first line unless that cannot be."""

from __future__ import annotations

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from jobtui.formats.table.records import DECLARED_SEPARATOR, OpenQuote, Record, records_of
from jobtui.model.errors import InputError

_SEPARATORS = ",;\t|"
_SAMPLE_RECORDS = 50  # the separator and the header are found among this many
IF_A_TITLE = "if line {line} is a title, start it with #"


def _sample(text: str, separator: str) -> list[Record]:
    """The first records that hold something. Any fault in them is met again when the table is read."""
    kept = (record for record in records_of(text, separator) if not record.passed_over)
    sample = []
    try:
        for record in itertools.islice(kept, _SAMPLE_RECORDS):
            sample.append(record)
    except OpenQuote as error:
        sample.append(Record(error.line, ("",)))
    except csv.Error:  # with the wrong separator, a quote may run on past any length
        pass
    return sample


def _separator(text: str) -> str:
    """The one that cuts the most rows into the same number of values."""
    if declared := DECLARED_SEPARATOR.match(text):
        return declared[1]

    def fit(separator: str) -> tuple[bool, int, int]:
        is_between_quoted_names = bool(re.match(rf'"\w*"{re.escape(separator)}"', text))
        widths = Counter(len(record.cells) for record in _sample(text, separator) if len(record.cells) > 1)
        rows, width = max(((rows, width) for width, rows in widths.items()), default=(0, 0))
        return is_between_quoted_names, rows, width

    return max(_SEPARATORS, key=fit)


def find_header(text: str, source: str, wanted: Sequence[str] = ()) -> tuple[int, str]:
    """The header's line, and the separator. A line that names all the wanted columns is the header."""
    separator = _separator(text)
    for each in dict.fromkeys(separator + _SEPARATORS) if wanted else ():
        if headers := [record for record in _sample(text, each) if all(map(record.columns_named, wanted))]:
            widest = max(headers, key=lambda record: len(record.filled))  # a title may be a column's name
            return widest.line, each if len(widest.cells) > 1 else ","
    sample = _sample(text, separator)
    if not sample:
        raise InputError(f"{source}: the table is empty")
    header = _header_among(sample, separator, source)
    # Under a header of one name, a | or a semicolon is a part of the value.
    return header.line, separator if len(header.cells) > 1 else ","


def _header_among(sample: list[Record], separator: str, source: str) -> Record:
    first = sample[0]
    if first.has_only_names and len(first.filled) > 1:
        return first
    other = _first_under_titles(sample)
    if other is first or not other.has_only_names:
        return first if first.has_only_names or len(other.filled) < 2 else other  # a fault is best told of that one
    could_head_one_column = first.has_only_names and len(first.cells) == 1
    if not could_head_one_column or _is_set_apart(other, sample):
        return other
    if separator == "|" and other.cells[0]:  # far more often in a value than between columns, except in Markdown
        return first
    raise InputError(
        f"{source}:{first.line}: the header could be this line or line {other.line}; "
        f"{IF_A_TITLE.format(line=first.line)}, and if not, put each value under it in quotes"
    )


def _first_under_titles(sample: list[Record]) -> Record:
    """A title is narrower than the table. Over one column, it is no name and an empty line follows it."""
    if _usual(len(record.cells) for record in sample) == 1:
        is_title = not sample[0].has_only_names and len(sample) > 2 and _is_set_apart(sample[1], sample)
        return sample[1] if is_title else sample[0]
    width = max(2, _usual(len(record.filled) for record in sample))
    for record in sample:
        has_row_names = len(record.cells) == width and all(record.cells[1:])  # their column has no name
        if len(record.filled) >= width or has_row_names:
            return record
    return sample[0]


def _is_set_apart(record: Record, sample: list[Record]) -> bool:
    """Whether a line was passed over between the first record and this one."""
    return record.line - sample[0].line > sample.index(record)


def _usual(numbers: Iterable[int]) -> int:
    """The commonest; of several, the largest."""
    counts = Counter(numbers)
    return max(counts, key=lambda number: (counts[number], number))
