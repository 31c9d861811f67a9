"""Metrics in JSON and JSON Lines."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from jobtui.formats.metrics.base import UNREADABLE, Parser, Record
from jobtui.formats.metrics.lines import NUMBER
from jobtui.formats.metrics.log import sample
from jobtui.formats.metrics.names import kind_of

LARGEST_DOCUMENT = 2**20  # bytes
_IS_NUMBER = re.compile(NUMBER).fullmatch
_TWO_OBJECTS = re.compile(rb"\{.*\}\s*\n\{")
_LAST_COMMA = re.compile(rb",\s*\}")
_KEY = re.compile(rb"""["']([^"']{1,64})["']\s*:""")
_DECODER = json.JSONDecoder(parse_int=float)


class JsonLinesParser(Parser):
    _lines = 0

    def read(self, data: bytes, unfinished: bytes, has_ended: bool) -> None:
        self.keep(self._records(data + unfinished))  # half an object does not parse
        self._lines += data.count(b"\n")
        if not self.series and (self._lines or (has_ended and unfinished)):
            self.problem = "no line of it is a JSON object with numbers"
        elif self.problem.startswith("no line"):
            self.problem = ""

    def _records(self, data: bytes) -> Iterator[Record]:
        lines = data.split(b"\n")
        for place in sample(data, self.most_points // 2):
            line = lines[place].strip().removesuffix(b",")
            try:
                yield self._lines + place + 1, _numbers(json.loads(_LAST_COMMA.sub(b"}", line), parse_int=float))
            except (ValueError, RecursionError):
                if line.endswith(b"}"):  # else it is half written
                    yield (
                        self._lines + place + 1,
                        {key.decode(errors="replace"): UNREADABLE for key in _KEY.findall(line)},
                    )


class JsonParser(JsonLinesParser):
    """An object, a list of them, or lists of values. Some programs write JSON Lines under this name."""

    wants_whole = True
    _is_too_large = False

    def read(self, data: bytes, unfinished: bytes, has_ended: bool) -> None:
        if self.wants_whole and _TWO_OBJECTS.match(data):
            self.forget()
            self.wants_whole = False
        elif self.wants_whole and len(data) + len(unfinished) > LARGEST_DOCUMENT:
            self.wants_whole, self._is_too_large = False, True
        if self._is_too_large:
            self.problem = f"it is larger than the limit of {LARGEST_DOCUMENT // 2**20} MiB; JSON Lines has none"
        elif not self.wants_whole:
            super().read(data, unfinished, has_ended)
        elif not has_ended:
            self._read_whole((data + unfinished).decode("utf-8-sig", errors="replace"))

    def _read_whole(self, text: str) -> None:
        try:
            rows = [row for document in _documents(text) for row in _rows(document)]
        except (ValueError, RecursionError) as error:  # what it held before stays, since it may be half written
            self.problem = f"it is not JSON: {error}"
        else:
            self.forget()
            self.problem = ""
            self.keep(enumerate(rows, 1))


def _documents(text: str) -> Iterator[object]:
    at = 0
    while start := re.compile(r"\S").search(text, at):
        document, at = _DECODER.raw_decode(text, start.start())
        yield document


def _rows(document: object, prefix: str = "") -> Iterator[dict[str, float]]:
    """Histories come before the plain numbers beside them, which sum them up."""
    if isinstance(document, list):
        yield from (_numbers(item) for item in document)
    elif isinstance(document, dict):
        columns = {}
        for key, value in document.items():
            if isinstance(value, list) and value and _number(value[0]) is not None:
                columns[prefix + key] = value
            else:
                yield from _rows(value, f"{prefix}{key}/")
        for place in range(max(map(len, columns.values()), default=0)):
            yield _numbers({name: values[place] for name, values in columns.items() if place < len(values)})
        yield {prefix + key: number for key, value in document.items() if (number := _number(value)) is not None}


def _numbers(row: object, prefix: str = "") -> dict[str, float]:
    found: dict[str, float] = {}
    for key, value in row.items() if isinstance(row, dict) else ():
        number = _number(value)
        if number is None and isinstance(value, str) and kind_of(key) == "measure" and re.search(r"\d", value):
            number = UNREADABLE
        found |= _numbers(value, f"{prefix}{key}/") if number is None else {prefix + key: number}
    return found


def _number(value: object) -> float | None:
    return float(value) if isinstance(value, float) or (isinstance(value, str) and _IS_NUMBER(value)) else None
