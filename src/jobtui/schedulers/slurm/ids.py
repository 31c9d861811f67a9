"""Slurm's ids: 8, an array's task 8_3, a part of a heterogeneous job 8+1, and any of them @CLUSTER."""

from __future__ import annotations

import re

from jobtui.model.job import JobId


def read_id(text: str) -> JobId | None:
    text = re.sub(r"_\[(\d+)\]", r"_\1", text)  # as squeue prints an array's last waiting task
    match = re.fullmatch(r"(\d+(?:\+\d+)?)(?:_(\d+))?(?:@(.+))?", text, re.ASCII)
    if not match or not match[1].strip("0"):  # some versions take 0 for every job, and others refuse it
        return None
    return JobId(group=match[1], index=int(match[2]) if match[2] else None, place=match[3] or "")


def split_id(text: str) -> tuple[str, int | None, tuple[tuple[int, int, int], ...]]:
    """The group, and the index or the ranges of indices, of an id that Slurm prints: 8, 8_3 or 8_[0-20:4,30%2]."""
    group, _, tasks = text.partition("_")
    if not tasks or tasks.isdecimal():
        return group, int(tasks) if tasks else None, ()
    spans = re.findall(r"(\d+)(?:-(\d+)(?::([1-9]\d*))?)?", tasks.partition("%")[0])
    return group, None, tuple((int(first), int(last or first) + 1, int(step or 1)) for first, last, step in spans)
