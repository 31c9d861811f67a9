"""Everything that can be known of a run's metrics now, for a command or a program."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence

from jobtui.model.group import Group
from jobtui.model.run_folder import CLEANED
from jobtui.model.units import counted
from jobtui.policy.leaderboard import Board, TaskKey
from jobtui.services.cluster.connection import Cluster
from jobtui.services.results.metrics.reader import MetricReader
from jobtui.services.results.metrics.sources import LONGEST_REACH
from jobtui.services.status.selection import Selection

MOST_NODES_ASKED = 50
MOST_COMMANDS = 5000  # logs that grow faster than they can be read must not keep it going
_MOST_WARNINGS = 5


def read_board(cluster: Cluster, found: Selection, whole: bool, say: Callable[[str], object]) -> Board:
    """With `whole` it reads each log as far back as the limit, however many there are."""
    reader, group, keys = cluster.shared(MetricReader), found.group, [task.key for task in found.tasks()]
    reaches = dict.fromkeys(keys, LONGEST_REACH) if whole or len(keys) == 1 else {}
    _catch_up(cluster, group, reaches)
    on_nodes = reader.on_nodes(group, keys)
    for key in on_nodes[:MOST_NODES_ASKED]:
        reader.read_from_node(group, key)
    board = reader.board(group)
    if not board.metrics and _was_cleaned(cluster, group):
        say(f"warning: {group.id} was cleaned, so its logs and outputs are gone")
    for warning in _file_warnings(board.problems):
        say(warning)
    if len(on_nodes) > MOST_NODES_ASKED and any(key in board.metrics for key in on_nodes):
        say(f"note: {len(on_nodes):,} logs are still on their nodes, and only {MOST_NODES_ASKED} were asked for")
    if cut := set(keys).intersection(reader.cut_logs(group)):
        say(_cut_note(len(cut), reached_limit=bool(reaches)))
    if board.goal and board.metrics and board.goal.metric not in board.names:
        say(f"warning: no task has given {board.goal.metric}, which the goal names")
    return board


def _catch_up(cluster: Cluster, group: Group, reaches: Mapping[TaskKey, int]) -> None:
    reader = cluster.shared(MetricReader)
    for _ in range(MOST_COMMANDS):
        reader.read(group, reaches)
        if reader.must_locate(group):
            reader.locate(group)
        if not reader.is_behind(group):
            return


def _was_cleaned(cluster: Cluster, group: Group) -> bool:
    return bool(group.run and group.is_done and cluster.runs.read(group.id, CLEANED))


def _file_warnings(problems: Sequence[str]) -> Iterator[str]:
    for problem in problems[:_MOST_WARNINGS]:
        yield f"warning: {problem}"
    if further := problems[_MOST_WARNINGS:]:
        yield f"warning: {counted(len(further), 'more file')} gave trouble"


def _cut_note(tasks: int, reached_limit: bool) -> str:
    if reached_limit:
        return f"note: for {counted(tasks, 'task')}, only the last {LONGEST_REACH // 2**20} MiB of the log was read"
    advice = "a number that was printed only once may be missing, which --whole mends"
    return f"note: for {counted(tasks, 'task')}, only the end of the log was read; {advice}"
