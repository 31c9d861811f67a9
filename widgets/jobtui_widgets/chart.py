"""Bar charts as lines of text, drawn by plotext. It needs no Textual, so a command line can print them too."""

from __future__ import annotations

import math
import threading
from collections.abc import Sequence
from typing import NamedTuple

from rich.cells import cell_len

# Each tone has a shape of its own, so a chart reads without colour.
SHAPES = {"busy": "▆", "bad": "▒", "muted": "╌"}
_TONE_OF = {shape: tone for tone, shape in SHAPES.items()} | {"█": "busy"}
_FIGURE = threading.Lock()  # plotext has one figure for the whole process


class Bar(NamedTuple):
    label: str
    spans: Sequence[tuple[float, float, str]]  # from, to, and a tone of SHAPES


class Chart(NamedTuple):
    title: str
    bars: Sequence[Bar]
    unit: str = ""  # after each number on the axis
    is_upright: bool = False


def draw(chart: Chart, width: int, height: int) -> list[str]:
    """At most `height` lines. Of more bars than fit, an evenly spread sample is drawn."""
    import plotext

    fitting = max(1, width - 10 if chart.is_upright else height - 3)
    bars = _spread(chart.bars, fitting)
    title = chart.title + (f" · {len(bars):,} of {len(chart.bars):,} drawn" if len(bars) < len(chart.bars) else "")
    if not bars or width < 20 or height < (6 if chart.is_upright else 4):
        return [title][:height]
    top = max((end for bar in bars for _, end, _ in bar.spans), default=0) or 1
    most_marks = max(1, (height - 3) // 2 if chart.is_upright else width // 20)
    marks = _marks(top, min(most_marks, math.ceil(top)))
    places = [n if chart.is_upright else len(bars) - 1 - n for n in range(len(bars))]
    named = [(place, _plain(bar.label, width // 2)) for place, bar in zip(places, bars, strict=True)]
    if chart.is_upright and marks[1:]:  # so that the marks lie a whole number of lines apart
        steps = height - 4
        top = max(top, marks[1] * steps / max(1, int(steps * marks[1] / top)))
    if chart.is_upright:
        named = named[:: math.ceil(len(bars) * (max(len(label) for _, label in named) + 4) / (width - 8))]
    with _FIGURE:
        plotext.terminal.limit(False, False)
        figure = plotext.figure
        figure.clear()
        figure.plot_size(width, height - 1 if chart.is_upright else len(bars) + 2)
        figure.axes(False, axis="x", side="upper").axes(False, axis="y", side="right")
        names, values = figure.ruler("x" if chart.is_upright else "y"), figure.ruler("y" if chart.is_upright else "x")
        names.lim(-0.5, len(bars) - 0.5).alignment(lim="edge").ticks(*map(list, zip(*named, strict=True)))
        values.lim(0, top).ticks(marks, [f"{mark:,.6g}{chart.unit}" for mark in marks])
        thickness = 0.3 if chart.is_upright and len(bars) * 3 < width - 10 else 0.01
        for place, bar in zip(places, bars, strict=True):
            for start, end, tone in bar.spans:
                sides = [(place - thickness, place + thickness), (start, end)]
                marker = SHAPES[tone].replace("▆", "█") if chart.is_upright else SHAPES[tone]
                figure.draw(figure.rectangle(*sides[:: 1 if chart.is_upright else -1], marker=marker))
        text: str = figure.build().string(colorless=True)
    return [title, *(line.rstrip() for line in text.splitlines())]


def tone_of(character: str) -> str:
    return _TONE_OF.get(character) or ("faint" if "─" <= character <= "╋" else "muted")


def _spread(bars: Sequence[Bar], count: int) -> Sequence[Bar]:
    """Bad ones are what a reader looks for, so a few are always among them."""

    def some(numbers: Sequence[int], wanted: int) -> list[int]:
        wanted = min(wanted, len(numbers))
        return [numbers[n * (len(numbers) - 1) // max(1, wanted - 1)] for n in range(wanted)]

    bad = set(some([n for n, bar in enumerate(bars) if any(tone == "bad" for *_, tone in bar.spans)], count // 4))
    rest = some([n for n in range(len(bars)) if n not in bad], count - len(bad))
    return [bars[n] for n in sorted([*bad, *rest])]


def _marks(top: float, most: int) -> list[float]:
    """Round numbers from zero."""
    scale = 10.0 ** math.floor(math.log10(top / most))
    step = next(scale * factor for factor in (1, 2, 5, 10) if top / (scale * factor) < most + 1)
    return [step * n for n in range(int(top / step + 1e-9) + 1)]


def _plain(label: str, width: int) -> str:
    label = "".join(c if c.isprintable() and cell_len(c) == 1 else "?" for c in label)
    return label if len(label) <= width else label[: width - 1] + "…"
