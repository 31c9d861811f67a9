"""The cells of a sweep's grid, coloured by the goal."""

from __future__ import annotations

from collections.abc import Sequence

from jobtui.model.series import number_text
from jobtui.policy.leaderboard import Board, TaskKey
from jobtui.tui.jobs.metrics.cells import BEST, title_of
from jobtui_widgets.toned import Toned

_GRADES = (("█", "good"), ("▓", "busy"), ("▒", "warn"), ("░", "muted"))  # by quarter of the ranking; shapes tell too


class Grades:
    def __init__(self, board: Board) -> None:
        self.board = board
        self._name = board.goal.metric if board.goal else ""
        self._ranked = set(board.ranking)
        values = dict.fromkeys(board.value(key, self._name) for key in board.ranking)  # equals share a grade
        self._grades = {value: _GRADES[rank * len(_GRADES) // len(values)] for rank, value in enumerate(values)}

    def cell(self, keys: Sequence[TaskKey]) -> list[tuple[str, str]]:
        """The best of these tasks."""
        board = self.board
        sound = [key for key in keys if key in self._ranked]
        nan = [("NaN ", "bad")] if any(key in board.broken for key in keys) else []
        best = min(sound, key=lambda key: board.order(key, self._name), default=None)
        if best is None or (value := board.value(best, self._name)) is None:
            return nan
        shade, tone = self._grades[value]
        return [(f"{shade}{number_text(value, 3)}{BEST if best == board.best else ''} ", tone), *nan]

    def legend(self) -> Toned:
        if not self._grades:
            return ""
        return [(f"{title_of(self.board, self._name)}  best ", "muted"), *_GRADES, (" worst", "muted")]
