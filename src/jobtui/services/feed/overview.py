"""A cluster's queue as the screens see it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from jobtui.model.group import Group
from jobtui.model.summary import Listed


class Overview(NamedTuple):
    rows: list[Listed]
    groups: Mapping[str, Group] = {}  # by id, those whose tasks have been read; `Feed.read_whole` reads any other
    asked: float = 0  # when the queue last answered; 0 if it never has
    error: str = ""  # why the rows are stale
    warnings: tuple[str, ...] = ()
    remembered: float = 0  # for the rows of an earlier start, which nothing may act on: when the queue gave them
