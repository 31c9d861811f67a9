"""Another tool's YAML or JSON, read so that every entry nobody asked for can be reported."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from jobtui.formats import yamlfile
from jobtui.formats.builder import Notes
from jobtui.formats.limits import refuse
from jobtui.formats.text import read_text
from jobtui.model.fields import Plain

NULLS = (None, "", "~", "null", "Null", "NULL")
_PAIR = re.compile(r"(\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2})")


def _decode_surrogate_pairs(text: str) -> str:
    parts = _PAIR.split(text.replace("\\\\", "\r"))  # hides escaped backslashes; `read_text` leaves no \r
    parts[1::2] = json.loads(f'"{"".join(parts[1::2])}"')  # in one call: each pair is one character
    return "".join(parts).replace("\r", "\\\\")


class Branch:
    """A value and its place in the file. A missing entry is false, and so are its children."""

    def __init__(self, plain: Plain, path: str, document: yamlfile.Document, used: set[str]) -> None:
        self.plain, self.path, self._document, self._used = plain, path, document, used

    @classmethod
    def load(cls, path: Path) -> Branch:
        text = read_text(path)
        if text.lstrip().startswith(("{", "[")):  # JSON has tabs and surrogate pairs, which YAML lacks
            text = re.sub(r"(?m)^ *\t[ \t]*", " ", text) if "\t" in text else text
            text = _decode_surrogate_pairs(text)
        document = yamlfile.parse(text, str(path), last_key_wins=True)
        return cls(document.plain, "", document, set())

    @property
    def key(self) -> str:
        return self.path.rpartition(".")[2]

    @property
    def file(self) -> Path:
        return Path(self._document.source)

    @property
    def where(self) -> str:
        return f"{self._document.source}:{self._document.line_of(self.path) or 1}"

    @property
    def size(self) -> int:
        """Roughly how many settings it holds."""
        text = str(self.plain)
        return text.count(",") + len(text) // 200

    def __bool__(self) -> bool:
        return self.plain not in (*NULLS, [], {})

    def _child(self, key: str | int, plain: Plain) -> Branch:
        return Branch(plain, f"{self.path}.{key}" if self.path else str(key), self._document, self._used)

    def __getitem__(self, key: str) -> Branch:
        return self._child(key, self.plain.get(key) if isinstance(self.plain, dict) else None)

    def __iter__(self) -> Iterator[Branch]:
        """The items of a list. Anything else is a list of one."""
        if isinstance(self.plain, list):
            return (self._child(number, item) for number, item in enumerate(self.plain))
        return iter([self] if self else [])

    def items(self) -> list[tuple[str, Branch]]:
        if self and not isinstance(self.plain, dict):
            refuse(self.where, f"{self.key or 'the file'} should hold `key: value` entries")
        return [(key, self[key]) for key in self.plain] if self else []

    def take(self) -> Plain:
        self._used.add(self.path)
        return self.plain

    def text(self, default: str = "") -> str:
        return self.as_typed() if self else default

    def as_typed(self) -> str:
        if isinstance(self.plain, list | dict):
            refuse(self.where, f"{self.key} should be one value")
        return str(self.take() or "")

    def flag(self) -> bool:
        return self.text().lower() in ("true", "yes", "on")

    def number(self, default: float | None = None) -> float:
        if not self and default is not None:
            return default
        if not re.fullmatch(r"[-+]?(\d{1,19}\.?\d*|\.\d+)([eE][-+]?\d\d?)?", self.text(), re.ASCII):
            refuse(self.where, f"{self.key} should be a number")
        return float(self.text())

    def whole(self, default: int | None = None) -> int:
        number = self.number(default)
        if number != int(number):
            refuse(self.where, f"{self.key} should be a whole number")
        return int(self.text()) if self.text().isdecimal() else int(number)

    def lose(self, notes: Notes, reason: str) -> None:
        if self:
            self.take()
            notes.add(self.where, re.sub(r"^.*?([^.]+(\.\d+)*)$", r"\1", self.path), reason)

    def report_unused(self, notes: Notes, reasons: Mapping[str, str], otherwise: str) -> None:
        """Note each entry that was not read, at the highest level. A key whose reason is empty changes nothing."""
        opened = {path[:dot] for path in self._used for dot in range(len(path)) if path[dot] == "."} | {self.path}
        waiting = [self]
        while waiting:
            entry = waiting.pop()
            if entry.path in self._used:
                continue
            if entry.path in opened and isinstance(entry.plain, list | dict):
                waiting += [child for _, child in entry.items()] if isinstance(entry.plain, dict) else list(entry)
            elif reason := reasons.get(entry.key, otherwise):
                entry.lose(notes, f"left out: {reason}")
