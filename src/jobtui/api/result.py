"""A task's parameters and metrics as the API shows them."""

from __future__ import annotations

from dataclasses import dataclass

from jobtui.api.task import Task, tries_in
from jobtui.api.terminal import Say
from jobtui.model.group import Group
from jobtui.model.job import State
from jobtui.policy.leaderboard import Board, TaskKey
from jobtui.services.cluster.connection import Cluster
from jobtui.services.results.metrics.results import read_board
from jobtui.services.status.selection import Selection


@dataclass(frozen=True)
class Result:
    """Its fields are the keys of `jobtui results --json`."""

    index: int
    params: dict[str, str]
    state: State
    metrics: dict[str, float]  # the last value of each, which may be NaN or infinite
    step: str | None = None  # in a workflow
    try_number: int = 1


def results_in(cluster: Cluster, found: Selection, run: Group, board: Board) -> list[Result]:
    """`run` is the whole of which those tasks are a part."""
    shown = (task for task, _ in tries_in(cluster, found, run))
    return [_result(each, board, task.key) for task, each in zip(found.tasks(), shown, strict=True)]


def earlier_results(cluster: Cluster, found: Selection, latest: list[Result], whole: bool, say: Say) -> list[Result]:
    """`latest`, with the results of each task's earlier tries before its own."""
    tries = list(tries_in(cluster, found, found.group, with_earlier=True))
    last = {(result.step, result.index, result.try_number): result for result in latest}
    boards: dict[str, Board] = {}
    results = []
    for task, each in tries if found.group.members else ():
        result = last.get((task.step, task.index, task.try_number))
        if not result and each.submission.id not in boards:
            boards[each.submission.id] = read_board(cluster, Selection(each.submission), whole, say)
        results.append(result or _result(task, boards[each.submission.id], each.task.key))
    return results or latest


def _result(task: Task, board: Board, key: TaskKey) -> Result:
    own = board.metrics.get(key, {})
    metrics = {name: own[name].last for name in board.names if name in own}
    return Result(task.index, task.params, task.state, metrics, task.step, task.try_number)
