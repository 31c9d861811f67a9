"""Sparklines, and curves in Braille dots. They are drawn in a few milliseconds, so they suit what moves."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

Line = list[tuple[str, str]]  # (words, tone) pairs
BARS = "▁▂▃▄▅▆▇█"
NOT_A_NUMBER = "×"
_DOTS = ((0x01, 0x08), (0x02, 0x10), (0x04, 0x20), (0x40, 0x80))  # a Braille cell's bits, by row and column


class Curve(NamedTuple):
    points: Sequence[tuple[float, float]]  # x and y; a y that is not finite leaves a gap
    tone: str = "busy"


class Scale(NamedTuple):
    """An axis. An end that is not given follows the data."""

    low: float | None = None
    high: float | None = None
    label: Callable[[float], str] = "{:.3g}".format
    is_logarithmic: bool = False  # what is not above zero then leaves a gap


FITTED = Scale()


def sparkline(values: Sequence[float], width: int, low: float | None = None, high: float | None = None) -> str:
    """At most `width` cells. Of more values than that, each cell shows a mean."""
    cells = min(width, len(values))
    parts = [values[n * len(values) // cells : (n + 1) * len(values) // cells] for n in range(cells)]
    means = [sum(value / len(part) for value in part) for part in parts]
    ruler = _Ruler(Scale(low, high), means, len(BARS))
    return "".join(NOT_A_NUMBER if (place := ruler.place(mean)) is None else BARS[place] for mean in means)


def draw_curves(curves: Sequence[Curve], width: int, height: int, x: Scale = FITTED, y: Scale = FITTED) -> list[Line]:
    """`height` lines, of which the last two are the x axis. Where curves cross, the later one's tone shows."""
    rows = max(1, height - 2)
    up = _Ruler(y, [value for curve in curves for _, value in curve.points], rows * 4)
    marked = {0, rows - 1, *([rows // 2] if rows > 4 else [])}
    labels = [up.label(1 - row / max(1, rows - 1)) if row in marked else "" for row in range(rows)]
    margin = max(map(len, labels))
    columns = max(1, width - margin - 1)
    along = _Ruler(x, [at for curve in curves for at, _ in curve.points], columns * 2)
    dots = [[0] * columns for _ in range(rows)]
    tones = [[""] * columns for _ in range(rows)]
    for curve in curves:
        for across, above in _trace(curve, along, up):
            row, row_in_cell = divmod(rows * 4 - 1 - above, 4)
            dots[row][across // 2] |= _DOTS[row_in_cell][across % 2]
            tones[row][across // 2] = curve.tone
    lines = [
        [(label.rjust(margin), "muted"), ("┤" if label else "│", "faint"), *_braille(row_dots, row_tones)]
        for label, row_dots, row_tones in zip(labels, dots, tones, strict=True)
    ]
    first, last = along.label(0), along.label(1)
    ends = first + ("" if last == first else last.rjust(columns - len(first)))
    return [*lines, [(" " * margin + "└" + "─" * columns, "faint")], [(" " * (margin + 1) + ends, "muted")]]


class _Ruler:
    """Puts values at whole places from 0 to `size` - 1."""

    def __init__(self, scale: Scale, values: Sequence[float], size: int) -> None:
        self._scale, self._size = scale, size
        shown = list(filter(self._can_show, values))
        self._low = self._stretched(min(shown, default=1) if scale.low is None else scale.low)
        self._high = self._stretched(max(shown, default=1) if scale.high is None else scale.high)

    def _can_show(self, value: float) -> bool:
        return math.isfinite(value) and (value > 0 or not self._scale.is_logarithmic)

    def _stretched(self, value: float) -> float:
        return math.log10(value) if self._scale.is_logarithmic else value / 2  # the span must not overflow

    def place(self, value: float) -> int | None:
        if not self._can_show(value):
            return None
        span = self._high - self._low
        share = (self._stretched(value) - self._low) / span if span > 0 else 0
        return round(min(1, max(0, share)) * (self._size - 1))

    def label(self, share: float) -> str:
        value = self._low * (1 - share) + self._high * share
        return self._scale.label(10 ** min(value, 308) if self._scale.is_logarithmic else value * 2)


def _trace(curve: Curve, along: _Ruler, up: _Ruler) -> set[tuple[int, int]]:
    """The dots on the straight lines between the points."""
    dots: set[tuple[int, int]] = set()
    places = [(along.place(x), up.place(y)) for x, y in curve.points]
    for (x0, y0), (x1, y1) in pairwise([(None, None), *places]):
        if x1 is None or y1 is None:
            continue
        dots.add((x1, y1))
        if x0 is not None and y0 is not None:
            steps = max(abs(x1 - x0), abs(y1 - y0))
            dots.update((x0 + round((x1 - x0) * n / steps), y0 + round((y1 - y0) * n / steps)) for n in range(steps))
    return dots


def _braille(dots: list[int], tones: list[str]) -> Line:
    cells = zip((chr(0x2800 + bits) if bits else " " for bits in dots), tones, strict=True)
    return [("".join(cell for cell, _ in run), tone) for tone, run in groupby(cells, lambda cell: cell[1])]
