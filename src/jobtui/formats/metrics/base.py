"""What the readers of every kind of file share."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping

from jobtui.formats.metrics.names import kind_of
from jobtui.model.goal import COUNTERS, counter_in
from jobtui.model.series import MOST_METRICS, MOST_POINTS, Point, Series

# In place of a number whose spelling is unclear. The value before it is then not the latest either.
UNREADABLE = float("nan")
Record = tuple[int, Mapping[str, float]]  # a place in the file, and the numbers there by name


class Parser:
    """It is given a file piece by piece."""

    wants_whole = False  # the file is written afresh at each change, and must be given from its start
    is_skimming = False  # only the latest values are wanted of the next piece

    def __init__(self, most_points: int = MOST_POINTS) -> None:
        self.series: dict[str, Series] = {}  # replaced, never changed
        self.problem = ""
        self._all: dict[str, Series] = {}
        self._unclear: set[str] = set()  # the names whose latest number could not be read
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
                if value is UNREADABLE:
                    self._unclear.add(name)
                    continue
                self._unclear.discard(name)
                points.setdefault(name, []).append((place, step, value))
                counters[name] = counter
        for name, new in points.items():
            if name in self._all or self._make_room(name):
                self._all[name] = self._all.get(name, Series()).extended(new, counters[name], self.most_points)
        if points or not self._unclear.isdisjoint(self.series):
            self.series = {name: series for name, series in self._all.items() if name not in self._unclear}

    @property
    def trouble(self) -> str:
        """Why the file gives less than it might."""
        unclear = min(self._unclear, default="")
        return self.problem or (unclear and f"the latest {unclear} is not a plain number, so it is left out")

    def forget(self) -> None:
        self.series, self._all, self._unclear = {}, {}, set()

    def _make_room(self, name: str) -> bool:
        """Settings come first and are printed once, so the oldest such name gives way."""
        if len(self._all) < MOST_METRICS:
            return True
        once = [other for other, series in self._all.items() if series.size == 1]
        gone = min(once, key=lambda other: kind_of(other) == "measure", default=name)
        gone = name if kind_of(gone) == "measure" and kind_of(name) != "measure" else gone
        if gone == name and kind_of(name) == "measure":  # a flood of other names must leave room for a late loss
            gone = next((other for other in reversed(self._all) if kind_of(other) != "measure"), name)
        self.problem = f"it has too many metrics, so {gone} and others are left out"
        return self._all.pop(gone, None) is not None


def _step_among(numbers: Mapping[str, float]) -> tuple[str, float]:
    counts = {counter: value for name, value in numbers.items() if (counter := counter_in(name))}
    finest = min(counts, key=COUNTERS.index, default="")
    return finest, counts.get(finest, math.nan)
