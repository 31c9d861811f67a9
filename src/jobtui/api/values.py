"""Python values as a spec file would hold them: mappings, lists and text."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from numbers import Number

from jobtui.formats.yamlfile import MAX_DEPTH, MAX_VALUES
from jobtui.model.errors import InputError, Problem
from jobtui.model.fields import Plain

SpecLike = Mapping[str, object] | str | os.PathLike[str]


def as_plain(values: Mapping[str, object]) -> dict[str, Plain]:
    return _Reader().mapping(values, prefix="", depth=0)


class _Reader:
    """It counts as it goes, so that an endless range or a circle is refused before memory is spent."""

    def __init__(self) -> None:
        self.count = 0

    def mapping(self, values: Mapping[str, object], prefix: str, depth: int) -> dict[str, Plain]:
        return {str(key): self.value(value, f"{prefix}{key}", depth + 1) for key, value in values.items()}

    def value(self, value: object, path: str, depth: int) -> Plain:
        self.count += 1
        if self.count > MAX_VALUES:
            raise InputError(Problem(path, f"more than the limit of {MAX_VALUES:,} values; use a range or a table"))
        if depth > MAX_DEPTH:
            raise InputError(Problem(path[:80], f"nested deeper than the limit of {MAX_DEPTH} levels"))
        if (text := _as_text(value)) is not None:
            return text
        if isinstance(value, Mapping):
            return self.mapping(value, f"{path}.", depth)
        if isinstance(value, set | frozenset):
            raise InputError(Problem(path, "a set has no order; give a list"))
        if isinstance(value, Iterable) and not isinstance(value, bytes):
            return [self.value(item, path, depth + 1) for item in value]
        advice = "; put it in a script, and give the command that runs that" if callable(value) else ""
        raise InputError(Problem(path, f"a {type(value).__name__} cannot be sent{advice}"))


def _as_text(value: object) -> str | None:
    """None for anything but a single value."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, timedelta):
        return f"{round(value.total_seconds())}s"
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    return str(value) if isinstance(value, str | Number | date) else None
