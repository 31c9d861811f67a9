"""The words of a filter that test a number: `loss<0.5`, `lr>=1e-3` and `nan`."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Mapping

from jobtui.model.goal import as_printed
from jobtui.model.group import Task
from jobtui.policy.leaderboard import Board

_SIGNS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_COMPARISON = re.compile(r"([^<>]+)([<>]=?)(.*)")
_SPACED_SIGN = re.compile(r"\s*([<>]=?)\s*")


def closed_up(query: str) -> str:
    """`loss < 0.5` is one word."""
    return _SPACED_SIGN.sub(r"\1", query)


def number_test(
    word: str, board: Board, params_of: Callable[[Task], Mapping[str, str]]
) -> Callable[[Task], bool] | None:
    """None for any other word. A task that has no such number does not pass, and neither does NaN."""
    if word == "nan":
        return lambda task: task.key in board.broken
    if not (comparison := _COMPARISON.fullmatch(word)):
        return None
    name, compare, limit = comparison[1], _SIGNS[comparison[2]], _number(comparison[3])
    metric = board.named(name)

    def passes(task: Task) -> bool:
        value = board.value(task.key, metric) if metric else None
        params = params_of(task)
        if (parameter := as_printed(name, params)) and not (metric and board.tells_of_progress(metric)):
            value = _number(params[parameter])
        return value is not None and limit is not None and compare(value, limit)

    return passes


def tests_numbers(query: str) -> bool:
    return any(word == "nan" or _COMPARISON.fullmatch(word) for word in query.lower().split())


def _number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None
