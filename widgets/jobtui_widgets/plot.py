"""A pane of charts that are drawn again whenever its size changes."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from itertools import groupby

from textual.content import Content
from textual.geometry import Size
from textual.widget import Widget

from jobtui_widgets.chart import SHAPES, Chart, draw, tone_of
from jobtui_widgets.toned import content

LEAST_HEIGHT = 7


class Plot(Widget):
    """Charts lie one above the other. They are drawn off the event loop, since plotext is slow to load."""

    DEFAULT_CSS = "Plot { text-wrap: nowrap; text-overflow: ellipsis; }"

    def __init__(self) -> None:
        super().__init__()
        self.charts: Sequence[Chart] = ()
        self.drawn: list[list[str]] = []
        self._drawn_for = Size()

    def show(self, charts: Sequence[Chart]) -> None:
        self.charts = charts
        self._draw_soon()

    def _draw_soon(self) -> None:
        self._drawn_for = self.size
        self.run_worker(self._draw, exclusive=True)  # type: ignore[arg-type]

    async def _draw(self) -> None:
        await asyncio.sleep(0.03)  # a held key moves on before this
        width, height = self.size
        charts = self.charts[: max(1, height // LEAST_HEIGHT)]
        self.border_subtitle = f"{len(charts)} of {len(self.charts)} plots fit" * (len(charts) < len(self.charts))
        self.drawn = await asyncio.to_thread(lambda: [draw(chart, width, height // len(charts)) for chart in charts])
        self.refresh()

    def render(self) -> Content:
        if self.size != self._drawn_for:  # a Resize event does not come for every change of size
            self._draw_soon()
        return Content("\n").join(
            content([("".join(run), tone) for tone, run in groupby(line, tone_of if number else _title_tone)])
            for lines in self.drawn
            for number, line in enumerate(lines)
        )


def _title_tone(character: str) -> str:
    return tone_of(character) if character in SHAPES.values() else ""
