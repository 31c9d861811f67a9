"""How two versions of a library's files differ, as lines to read."""

from __future__ import annotations

import difflib
from collections import Counter
from typing import Literal, NamedTuple

from jobtui.model.library import Files, is_table

TABLE_LINES = 20
WHOLE = 10**6  # lines of context


class Change(NamedTuple):
    path: str
    old: bytes | None
    new: bytes | None

    @property
    def kind(self) -> Literal["new", "changed", "removed"]:
        return "new" if self.old is None else "removed" if self.new is None else "changed"

    def lines(self, context: int = WHOLE) -> list[str]:
        """A heading, then lines that start with +, - or a space. Only a table is ever cut short."""
        heading = f"── {self.path} ({self.kind})"
        if self.new is None:
            return [heading]
        if self.old is None:
            body = [f"  {line}" for line in _visible_lines(self.new)]
        else:
            around = 1 if is_table(self.path) else context
            diff = list(difflib.unified_diff(_visible_lines(self.old), _visible_lines(self.new), n=around))[3:]
            body = ["  …" if line.startswith("@@") else f"{line[0]} {line[1:]}" for line in diff]
        if is_table(self.path) and len(body) > TABLE_LINES:
            body[TABLE_LINES:] = [f"  … {len(body) - TABLE_LINES:,} more lines"]
        return [heading, *(body or ["  (it is empty, or only its line ends differ)"])]


def between(old: Files, new: Files) -> list[Change]:
    paths = sorted(old.keys() | new.keys())
    return [Change(path, old.get(path), new.get(path)) for path in paths if old.get(path) != new.get(path)]


def tally(changes: list[Change]) -> str:
    counts = Counter(change.kind for change in changes)
    return ", ".join(f"{count} {kind}" for kind, count in sorted(counts.items())) or "up to date"


def _visible_lines(data: bytes) -> list[str]:
    """No character can hide text: whatever YAML takes for a line's end is one, and other controls are spelt out."""
    lines = data.decode("utf-8-sig", errors="replace").expandtabs().splitlines()
    return [line if line.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
            for line in lines]  # fmt: skip
