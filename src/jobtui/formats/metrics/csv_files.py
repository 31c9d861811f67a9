"""Metrics in a table that grows by rows."""

from __future__ import annotations

import csv
import re
import unicodedata

from jobtui.formats.metrics.base import UNREADABLE, Parser, Record
from jobtui.formats.metrics.lines import NUMBER
from jobtui.formats.metrics.log import sample
from jobtui.formats.metrics.names import kind_of

_SEPARATORS = (",", ";", "\t", "|", " ")
_LINES_ABOVE = 50  # the most that are looked at for the header
_IS_NUMBER = re.compile(NUMBER).fullmatch
# One mark and three digits, with nothing after them, may be a decimal fraction.
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(?![.,]\d{3}$)(?P<mark>[ '.,])\d{3}((?P=mark)\d{3})*((?!(?P=mark))[.,]\d+)?")
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_NAMING = ("metric", "name", "key", "tag")  # columns that say what the number under `value` is
_SUMMARY = re.compile(r"\W*((grand |sub)?totals?|sum|mean|average)\b", re.IGNORECASE)


class CsvParser(Parser):
    """The header is the line of names that fits the first row of numbers, so titles and units are passed over."""

    _lines = 0
    _separator = ""
    _names: tuple[str, ...] = ()
    _above: tuple[str, ...] = ()  # the lines so far, until there is a header

    def read(self, data: bytes, unfinished: bytes, has_ended: bool) -> None:
        data = (data + unfinished if has_ended else data).replace(b"\r", b"\n")
        self.keep(self._records(data))
        self._lines += data.count(b"\n")
        if not self._names and (len(self._above) >= _LINES_ABOVE or (has_ended and self._above)):
            self.problem = "it has no line of names with a row of numbers under it"

    def _records(self, data: bytes) -> list[Record]:
        lines, records = data.split(b"\n"), list[Record]()
        for place in sorted({*range(min(len(lines), _LINES_ABOVE)), *sample(data, self.most_points // 2)}):
            line = lines[place].decode("utf-8-sig", errors="replace")
            if self._names and self._is_another_header(line):
                self.forget()
                self._names, self._above, records = (), (), []
            if not line.strip() or (self._names and self._is_remark(line)):
                continue
            if not self._names:
                self._look_for_header(line)
            if self._names:
                records.append((self._lines + place + 1, self._numbers(line)))
        return records

    def _is_remark(self, line: str) -> bool:
        return line.startswith("#") or bool(_SUMMARY.match(line) and not _name_and_value(self._names))

    def _is_another_header(self, line: str) -> bool:
        """Then what stood above it was a preamble. A row with words for missing values is no header."""
        names = _cells(line, self._separator)
        is_wide = len(set(names)) == len(names) >= max(2, len(self._names))
        is_telling = any(kind_of(name) in ("measure", "counter") for name in names if name.lower() != "error")
        return is_wide and is_telling and names != self._names and all(_number(name) is None for name in names)

    def _look_for_header(self, row: str) -> None:
        if len(self._above) >= _LINES_ABOVE:
            return
        fits = [
            (len(names), sum(map(_is_name, names)), place, separator, names)
            for separator in _SEPARATORS
            for place, line in enumerate(self._above)
            if (names := _cells(line.lstrip("# "), separator)) and _heads(names, _cells(row, separator))
        ]
        if fits:
            *_, self._separator, self._names = max(fits, key=lambda fit: fit[:3])
        self._above += (row,)

    def _numbers(self, line: str) -> dict[str, float]:
        cells = _cells(line, self._separator)
        if any(cells[len(self._names) :]):
            self.problem = f"the row {line[:40]!r} has more values than the header has names"
            return dict.fromkeys(self._names, UNREADABLE)
        row = dict(zip(self._names, cells, strict=False))
        if columns := _name_and_value(self._names):
            metric, value = (row.pop(column, "") for column in columns)
            row[metric] = value
        numbers = {}
        for name, cell in row.items():
            if self._separator != ";" and _AMBIGUOUS.fullmatch(cell):
                self.problem = f"{cell} could hold a decimal comma or a thousands mark; write it with neither"
                numbers[name] = UNREADABLE
            elif name and (number := _number(cell)) is not None:
                numbers[name] = number
            elif name and kind_of(name) == "measure" and re.search(r"\d", cell):
                numbers[name] = UNREADABLE
        return numbers


def _name_and_value(names: tuple[str, ...]) -> tuple[str, str] | None:
    """Those two columns, in a table that has a row for each metric."""
    columns = {name.lower(): name for name in names}
    naming = next((columns[word] for word in _NAMING if word in columns), None)
    return (naming, columns["value"]) if naming and "value" in columns else None


def _cells(line: str, separator: str) -> tuple[str, ...]:
    try:
        cells = next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return ()
    return tuple(cell.strip() for cell in cells)


def _is_name(cell: str) -> bool:
    return cell[:1].isalpha() or cell.startswith("_")


def _heads(names: tuple[str, ...], row: tuple[str, ...]) -> bool:
    has_numbers = any(_number(cell) is not None for cell in row) and not row[0].startswith("#")
    are_names = any(map(_is_name, names)) and all(_number(name) is None for name in names)
    return has_numbers and are_names and len(names) == len(row)


def _number(cell: str) -> float | None:
    text = unicodedata.normalize("NFKC", cell).removesuffix("%").strip().replace("\u2212", "-")
    if grouped := _THOUSANDS.fullmatch(text):
        text = text.replace(grouped["mark"], "")
    text = text.replace(",", ".")
    return float(text) if _IS_NUMBER(text) else None
