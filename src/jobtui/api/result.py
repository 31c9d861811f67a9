"""A task's parameters and metrics as the API shows them."""

from __future__ import annotations

from dataclasses import dataclass

from jobtui.api.task import tasks_in
from jobtui.model.job import State
from jobtui.policy.leaderboard import Board
from jobtui.services.cluster.connection import Cluster
from jobtui.services.status.selection import Selection


@dataclass(frozen=True)
class Result:
    """Its fields are the keys of `jobtui results --json`."""

    index: int
    params: dict[str, str]
    state: State
    metrics: dict[str, float]  # the last value of each, which may be NaN or infinite
    step: str | None = None  # in a workflow


def results_in(cluster: Cluster, found: Selection, board: Board) -> list[Result]:
    results = []
    for task, shown in zip(found.tasks(), tasks_in(cluster, found), strict=True):
        own = board.metrics.get(task.key, {})
        metrics = {name: own[name].last for name in board.names if name in own}
        results.append(Result(shown.index, shown.params, shown.state, metrics, shown.step))
    return results
