"""The curves of the Usage tab, each against what was requested."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from jobtui.model.units import Duration, Size
from jobtui.policy.usage import Curves, Points
from jobtui.services.status.usage import Report
from jobtui_widgets.curves import Curve, Line, Scale, draw_curves
from jobtui_widgets.toned import Toned

GAP = 2
NARROWEST = 26  # columns


class _Plot(NamedTuple):
    title: str
    points: Points
    limit: float | None
    label: Callable[[float], str]


def as_size(mebibytes: float) -> str:
    return Size(round(mebibytes)).rounded()


def as_cpus(cpus: float) -> str:
    return f"{round(cpus, 1):g}"


def curve_lines(report: Report, curves: Curves, width: int, height: int) -> list[Toned]:
    """Two abreast where there is room, in about `height` lines."""
    plots = [
        _Plot("GPU", curves.gpu, 1, "{:.0%}".format),
        _Plot("GPU memory", curves.gpu_memory, report.use.gpu_memory_total, as_size),
        _Plot("CPUs", curves.cpus, report.job.cpus, as_cpus),
        _Plot("Memory", curves.memory, report.job.memory, as_size),
    ]
    plots = [plot for plot in plots if len(plot.points) > 1]
    abreast = 2 if width >= 2 * NARROWEST + GAP else 1
    rows = [plots[start : start + abreast] for start in range(0, len(plots), abreast)]
    each_width = (width - GAP * (abreast - 1)) // abreast
    each_height = 8 if height >= 9 * len(rows) else 6
    lines: list[Toned] = []
    for row in rows:
        drawn = [_draw(plot, each_width, each_height) for plot in row]
        for *left, last in zip(*drawn, strict=True):
            lines.append([*(pair for part in left for pair in _padded(part, each_width + GAP)), *last])
    return lines


def _draw(plot: _Plot, width: int, height: int) -> list[Line]:
    """The top of the axis is the request, unless the task has gone well past it."""
    end, most = plot.points[-1][0], max(value for _, value in plot.points)
    top = plot.limit if plot.limit and most < 1.1 * plot.limit else max(1, most)
    request = [Curve([(0, plot.limit), (end, plot.limit)], "faint")] if plot.limit else []
    along = Scale(0, end, lambda seconds: Duration(round(seconds)).rounded())
    curves = draw_curves([*request, Curve(plot.points)], width, height - 1, along, Scale(0, top, plot.label))
    return [[(plot.title, "strong")], *curves]


def _padded(line: Line, width: int) -> Line:
    return [*line, (" " * (width - sum(len(words) for words, _ in line)), "")]
