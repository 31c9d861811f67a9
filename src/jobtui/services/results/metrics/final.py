"""A run's last metrics in a file of their own, which outlives `clean`."""

from __future__ import annotations

import json
from array import array
from contextlib import suppress

from jobtui.formats.metrics.base import Parser
from jobtui.model.series import Series
from jobtui.policy.leaderboard import Board, TaskKey

POINTS_KEPT = 16  # of each curve, the last among them


def final_text(board: Board) -> str:
    """A JSON line for each task: its step, its position, and for each metric the fields of its Series."""
    lines = []
    for (step, position), own in board.metrics.items():
        curves = {
            name: [list(Series().extended(each.points, "", POINTS_KEPT).numbers), each.counter, each.is_setting]
            for name, each in own.items()
        }
        lines.append(json.dumps([step, position, curves], separators=(",", ":")) + "\n")
    return "".join(lines)


class FinalParser(Parser):
    def __init__(self) -> None:
        super().__init__()
        self.tasks: dict[TaskKey, dict[str, Series]] = {}

    def read(self, data: bytes, unfinished: bytes, has_ended: bool) -> None:
        for line in data.splitlines():
            with suppress(ValueError, TypeError, AttributeError):  # a damaged line tells of no task
                step, position, curves = json.loads(line)
                self.tasks[step, position] = {
                    name: Series(array("d", numbers), *more) for name, (numbers, *more) in curves.items()
                }
