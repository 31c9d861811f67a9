"""Bar charts as lines of text, drawn by plotext. It needs no Textual, so a command line can print them too."""

from __future__ import annotations

import math
import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

from rich.cells import cell_len

# Each tone has a shape of its own, so a chart reads without colour.
SHAPES = {"busy": "▆", "bad": "▒", "muted": "╌"}
_TONE_OF = {shape: tone for tone, shape in SHAPES.items()} | {"█": "busy"}
THIN, THICK = 0.01, 0.3  # half a bar's breadth, where bars lie 1 apart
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
    bars = _spread(chart.bars, count=max(1, width - 10 if chart.is_upright else height - 3))
    title = chart.title
    if len(bars) < len(chart.bars):
        title += f" · {len(bars):,} of {len(chart.bars):,} drawn"
    if not bars or width < 20 or height < (6 if chart.is_upright else 4):
        return [title][:height]
    draw_bars = _draw_upright if chart.is_upright else _draw_level
    with _FIGURE:
        figure = draw_bars(bars, unit=chart.unit, width=width, height=height - 1)
        text: str = figure.build().string(colorless=True)
    return [title, *(line.rstrip() for line in text.splitlines())]


def _draw_level(bars: Sequence[Bar], unit: str, width: int, height: int) -> Any:
    """A line for each bar, the first on top."""
    figure = _blank_figure(width, height=min(height, len(bars) + 2))
    bars = bars[::-1]
    top = _top(bars)
    _name_bars(figure.ruler("y"), [_plain(bar.label, width // 2) for bar in bars], every=1)
    _mark_values(figure.ruler("x"), top, _marks(top, most=width // 20), unit)
    for place, bar in enumerate(bars):
        for start, end, tone in bar.spans:
            figure.draw(figure.rectangle((start, end), (place - THIN, place + THIN), marker=SHAPES[tone]))
    return figure


def _draw_upright(bars: Sequence[Bar], unit: str, width: int, height: int) -> Any:
    figure = _blank_figure(width, height)
    top = _top(bars)
    marks = _marks(top, most=(height - 2) // 2)
    if len(marks) > 1:  # so that the marks lie a whole number of lines apart
        lines = height - 3
        lines_per_mark = max(1, int(lines * marks[1] / top))
        top = max(top, marks[1] * lines / lines_per_mark)
    labels = [_plain(bar.label, width // 2) for bar in bars]
    room_for_all = len(bars) * (max(map(len, labels)) + 4)
    _name_bars(figure.ruler("x"), labels, every=math.ceil(room_for_all / (width - 8)))
    _mark_values(figure.ruler("y"), top, marks, unit)
    half = THICK if len(bars) * 3 < width - 10 else THIN
    for place, bar in enumerate(bars):
        for start, end, tone in bar.spans:
            marker = SHAPES[tone].replace("▆", "█")
            figure.draw(figure.rectangle((place - half, place + half), (start, end), marker=marker))
    return figure


def _blank_figure(width: int, height: int) -> Any:
    import plotext

    plotext.terminal.limit(False, False)
    figure = plotext.figure
    figure.clear()
    figure.plot_size(width, height)
    figure.axes(False, axis="x", side="upper").axes(False, axis="y", side="right")
    return figure


def _top(bars: Sequence[Bar]) -> float:
    return max((end for bar in bars for _, end, _ in bar.spans), default=0) or 1


def _name_bars(ruler: Any, labels: list[str], every: int) -> None:
    ruler.lim(-0.5, len(labels) - 0.5).alignment(lim="edge")
    ruler.ticks(list(range(0, len(labels), every)), labels[::every])


def _mark_values(ruler: Any, top: float, marks: list[float], unit: str) -> None:
    ruler.lim(0, top).ticks(marks, [f"{mark:,.6g}{unit}" for mark in marks])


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
    most = max(1, min(most, math.ceil(top)))
    scale = 10.0 ** math.floor(math.log10(top / most))
    step = next(scale * factor for factor in (1, 2, 5, 10) if top / (scale * factor) < most + 1)
    return [step * n for n in range(int(top / step + 1e-9) + 1)]


def _plain(label: str, width: int) -> str:
    label = "".join(c if c.isprintable() and cell_len(c) == 1 else "?" for c in label)
    return label if len(label) <= width else label[: width - 1] + "…"
