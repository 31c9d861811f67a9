"""What the readers of every kind of file share."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping

from jobtui.formats.metrics.names import kind_of
from jobtui.model.goal import COUNTERS, counter_in
from jobtui.model.series import MOST_METRICS, MOST_POINTS, Point, Series

Record = tuple[int, Mapping[str, float]]  # a place in the file, and the numbers there by name


class Parser:
    """It is given a file piece by piece."""

    wants_whole = False  # the file is written afresh at each change, and must be given from its start
    is_skimming = False  # only the latest values are wanted of the next piece

    def __init__(self, most_points: int = MOST_POINTS) -> None:
        self.series: dict[str, Series] = {}  # replaced, never changed
        self.problem = ""  # why the file gives less than it might
        self.most_points = most_points
        self._unfinished = b""

    def take(self, data: bytes, unfinished: bytes = b"") -> None:
        """`unfinished` is a last line without its end, which comes again."""
        self._unfinished = unfinished
        self.read(data, unfinished, has_ended=False)

    def finish(self) -> None:
        """The task has ended, so a last line without its end is whole."""
        unfinished, self._unfinished = self._unfinished, b""
        self.read(b"", unfinished, has_ended=True)

    def read(self, data: bytes, unfinished: bytes, has_ended: bool) -> None:
        raise NotImplementedError

    def keep(self, records: Iterable[Record]) -> None:
        points: dict[str, list[Point]] = {}
        counters: dict[str, str] = {}
        for place, numbers in records:
            counter, step = _step_among(numbers)
            for name, value in numbers.items():
                points.setdefault(name, []).append((place, step, value))
                counters[name] = counter
        series = dict(self.series) if points else self.series
        for name, new in points.items():
            # A flood of other names must leave room for a loss that comes late.
            if name in series or len(series) < MOST_METRICS // (1 if kind_of(name) == "measure" else 2):
                series[name] = series.get(name, Series()).extended(new, counters[name], self.most_points)
            else:
                self.problem = f"it has too many metrics, so {name} and others are left out"
        self.series = series


def _step_among(numbers: Mapping[str, float]) -> tuple[str, float]:
    counts = {counter: value for name, value in numbers.items() if (counter := counter_in(name))}
    finest = min(counts, key=COUNTERS.index, default="")
    return finest, counts.get(finest, math.nan)
