"""Reruns in a list: each shows under the run that its chain began with."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

from jobtui.model.run import Run

T = TypeVar("T")
RERUN_MARK = "↳ "


def first_run_of(run: Run | None) -> str:
    """Empty for a run that is no rerun. A record of an earlier release names only the run before."""
    return (run.first_run or run.rerun_of) if run and run.rerun_of else ""


def in_families(rows: Sequence[T], family: Callable[[T], Hashable], age: Callable[[T], float]) -> list[T]:
    """Each family stands where its first row stood, with its oldest on top."""
    families: dict[Hashable, list[T]] = {}
    for row in rows:
        families.setdefault(family(row), []).append(row)
    return [row for members in families.values() for row in sorted(members, key=age)]
