"""How a metric reads in a table."""

from __future__ import annotations

import math
from functools import lru_cache

from jobtui.model.series import Series, number_text
from jobtui.policy.leaderboard import Board, TaskKey
from jobtui_widgets.curves import sparkline
from jobtui_widgets.toned import Toned

BEST = "★"
SPARK = 8  # cells
VALUE = 7


def value_cell(board: Board, key: TaskKey, name: str) -> list[tuple[str, str]]:
    value = board.value(key, name)
    if value is None:
        return []
    is_best = key == board.best and board.goal and name == board.goal.metric and len(board.metrics) > 1
    return [(number_text(value), "bad" if not math.isfinite(value) else "good" if is_best else "")]


def spark(series: Series | None, tone: str = "busy", width: int = SPARK) -> list[tuple[str, str]]:
    if not series or series.size < 2:
        return []
    values = [value for _, value in series.curve()[1]]
    if spans_decades(values):
        values = list(map(math.log, values))
    return [(sparkline(values, width), tone if math.isfinite(series.last) else "bad")]


@lru_cache(maxsize=512)  # a row is asked for its cells several times a frame
def metric_cell(board: Board, key: TaskKey, name: str) -> Toned:
    value = [(words.ljust(VALUE), tone) for words, tone in value_cell(board, key, name)]
    line = spark(board.series(key, name))
    return [*value, (" ", ""), *line] if line else value_cell(board, key, name)


def title_of(board: Board, name: str) -> str:
    """The goal's has an arrow towards better."""
    short = name if len(name) <= 20 else f"{name[:9]}…{name[-10:]}"
    return f"{short} {'↓' if board.goal.sign > 0 else '↑'}" if board.goal and name == board.goal.metric else short


def spans_decades(values: list[float]) -> bool:
    """On an even scale, all but the largest of them would look alike."""
    finite = [value for value in values if math.isfinite(value)]
    return bool(finite) and not any(value <= 0 for value in values) and max(finite) > 20 * min(finite)
