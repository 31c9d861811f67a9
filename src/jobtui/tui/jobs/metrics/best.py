"""The note on a run's row: its best value so far, and how many tasks have gone to NaN."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from jobtui.model.group import Group
from jobtui.model.series import number_text
from jobtui.policy.leaderboard import Board
from jobtui.services.results.metrics.reader import MetricReader
from jobtui.tui.jobs.metrics.cells import BEST
from jobtui.tui.jobs.notes import NoteSource
from jobtui_widgets.toned import Toned, joined

MOST_TASKS = 2000  # read for the rows in view; a larger run has a note once its tasks have been shown
_MOST_COMMANDS = 4  # it takes more than one only where the ends of the logs lack the goal


class BestSoFar(NoteSource):
    def of_runs(self, groups: Sequence[Group]) -> Mapping[str, Toned]:
        reader, room, unread = self.cluster.shared(MetricReader), MOST_TASKS, list[Group]()
        for group in groups:
            if 0 < (started := group.count - group.counts["pending"]) <= room and group.count <= 10 * MOST_TASKS:
                unread.append(group)
                room -= started
        for _ in range(_MOST_COMMANDS):
            if unread:
                reader.glance(unread)
                unread = [group for group in unread if reader.is_behind(group)]
        return {group.id: _note(reader.board(group), group.count > 1) for group in groups}


def _note(board: Board, is_sweep: bool) -> Toned:
    if board.is_partial:
        return ""
    if not is_sweep and board.broken:
        return [(f"{name} is NaN", "bad") for name in board.broken.values()]
    best: Toned = ""
    if board.goal and board.best and (value := board.value(board.best, board.goal.metric)) is not None:
        name = board.goal.metric
        best = [(f"{name} ", "muted"), (number_text(value), "")]
        if is_sweep:  # its row is crowded, and the name can best bear being cut
            best = [(f"{BEST} ", "good"), (number_text(value), ""), (f" {name}", "muted")]
    return joined([[(f"{len(board.broken):,} NaN" if board.broken else "", "bad")], best], " · ")
