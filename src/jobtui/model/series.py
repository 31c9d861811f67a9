"""One metric of one task over time, in bounded memory."""

from __future__ import annotations

import math
from array import array
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

MOST_POINTS = 256
MOST_METRICS = 100  # of one log or file
Point = tuple[float, float, float]  # its line or record in the file, the program's step or NaN, and the value


class Series(NamedTuple):
    """Never changed once made, so a screen may draw it while more is read."""

    numbers: Sequence[float] = ()  # the points, end to end
    counter: str = ""  # what the program calls its steps
    is_setting: bool = False  # by where it stands in its log

    @property
    def last(self) -> float:
        return self.numbers[-1]

    @property
    def size(self) -> int:
        return len(self.numbers) // 3

    @property
    def points(self) -> list[Point]:
        return list(zip(self.numbers[::3], self.numbers[1::3], self.numbers[2::3], strict=True))

    def extended(self, points: list[Point], counter: str, most: int = MOST_POINTS) -> Series:
        """A line that is read again, now that it has its end, replaces what it gave before."""
        kept = [*(point for point in self.points if point[0] < points[0][0]), *points]
        thinned = _thinned(kept, most // 2) if len(kept) > most else kept
        return Series(array("d", chain.from_iterable(thinned)), counter or self.counter)

    def followed_by(self, later: Series) -> Series:
        """For a program that starts a new file when it resumes."""
        end = self.numbers[-3] + 1
        return self.extended([(end + line, step, value) for line, step, value in later.points], later.counter)

    def curve(self, by_line: bool = False) -> tuple[str, list[tuple[float, float]]]:
        """The name of the x axis, and the points. Where a restart repeats steps, the later values count.

        Steps that would lose much that way, such as those that start again in each epoch, give way to lines.
        """
        points = self.points
        by_step = _latest_of_each((step, value) for _, step, value in points if math.isfinite(step))
        if not by_line and len(by_step) * 3 > len(points) * 2:
            return self.counter, by_step
        return "line", [(line, value) for line, _, value in points]


def _thinned(points: list[Point], count: int) -> list[Point]:
    """The first in each of `count` equal stretches, and the very last."""
    start, length = points[0][0], points[-1][0] - points[0][0] or 1
    firsts = {int((point[0] - start) * count / length): point for point in reversed(points[:-1])}
    return [*reversed(firsts.values()), points[-1]]


def _latest_of_each(points: Iterable[tuple[float, float]]) -> list[tuple[float, float]]:
    kept: list[tuple[float, float]] = []
    for point in points:
        while kept and kept[-1][0] >= point[0]:
            kept.pop()
        kept.append(point)
    return kept


def number_text(value: float, digits: int = 4) -> str:
    if math.isnan(value):
        return "NaN"
    return f"{value:.0f}" if 10**digits <= abs(value) < 1e9 else f"{value:.{digits}g}"
