"""Slurm's short way to write many node names: gpu[01-03,7],cpu1."""

from __future__ import annotations

import re
from itertools import product


def expand(hostlist: str) -> list[str]:
    return [name for pattern in re.findall(r"(?:[^,\[\s]|\[[^\]]*\])+", hostlist) for name in _names(pattern)]


def _names(pattern: str) -> list[str]:
    pieces = re.split(r"\[([^\]]*)\]", pattern)  # text, then ranges and text by turns
    choices = [_numbers(piece) if n % 2 else [piece] for n, piece in enumerate(pieces)]
    return ["".join(chosen) for chosen in product(*choices)]


def _numbers(ranges: str) -> list[str]:
    spans = re.findall(r"(\d{1,6})(?:-(\d{1,6}))?", ranges)
    return [str(n).zfill(len(first)) for first, last in spans for n in range(int(first), int(last or first) + 1)]
