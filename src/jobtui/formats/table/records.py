"""The lines of a table, cut into cells."""

from __future__ import annotations

import csv
import itertools
import re
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from jobtui.model.sweep import Row, is_name

DECLARED_SEPARATOR = re.compile(r"sep=(.)\n")  # Excel reads this first line
_MARKDOWN = re.compile(r"```\w*\s*|(?=.*\|)[| :]*---[-:| ]*\n?")  # a fence, or the rule under a header


class Reason(Enum):
    """Why a line is not a task."""

    EMPTY = "empty"
    LAYOUT = "layout"
    COMMENT = "a comment"
    TITLE = "a title"
    HEADER = "a repeat of the header"
    COMMENTED_ROW = "a comment; put a value that starts with # in quotes"


class Record(NamedTuple):
    """One row of the file. It has several lines if a quoted value does."""

    line: int
    cells: Row
    passed_over: Reason | None = None

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def has_only_names(self) -> bool:
        return bool(self.filled) and all(is_name(as_name(cell)) for cell in self.filled)

    def columns_named(self, name: str) -> list[int]:
        """In any letter case, unless one is spelled just so."""
        alike = [column for column, cell in enumerate(self.cells) if as_name(cell).casefold() == name.casefold()]
        return [column for column in alike if self.cells[column] == name] or alike


def as_name(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell)


class OpenQuote(Exception):
    def __init__(self, line: int) -> None:
        self.line = line


def records_of(text: str, separator: str) -> Iterator[Record]:
    lines = enumerate((match[0] for match in re.finditer(".*\n|.+", text)), 1)
    for number, line in lines:
        if line.lstrip(" ").startswith("#"):
            yield Record(number, (), Reason.COMMENT)
        elif _is_layout(line, number):
            yield Record(number, (), Reason.LAYOUT)
        else:
            if '"' in line:
                cells = _quoted_cells(itertools.chain([(number, line)], lines), separator)
            else:
                cells = tuple(map(str.strip, line.split(separator)))
            is_empty = not any(cells) and line.strip() != '""'  # that is how one column holds an empty value
            yield Record(number, cells, Reason.EMPTY if is_empty else None)


def _is_layout(line: str, number: int) -> bool:
    if number == 1 and DECLARED_SEPARATOR.fullmatch(line):
        return True
    return ("`" in line or "---" in line) and bool(_MARKDOWN.fullmatch(line))


def _quoted_cells(lines: Iterator[tuple[int, str]], separator: str) -> Row:
    """Takes as many lines as the row has."""
    taken: dict[int, str] = {}

    def take() -> Iterator[str]:
        for number, line in lines:
            taken[number] = line
            yield line
        raise OpenQuote(min(taken))

    cells = next(csv.reader(take(), delimiter=separator, skipinitialspace=True))
    typed = "".join(taken.values())

    def trimmed(cell: str) -> str:
        has_quoted_spaces = cell != cell.strip() and '"' + cell.replace('"', '""') + '"' in typed
        return cell if has_quoted_spaces else cell.strip()

    return tuple(map(trimmed, cells))
