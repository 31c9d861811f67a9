"""Everything that can be known of a run's metrics now, for a command or a program."""

from __future__ import annotations

from collections.abc import Callable

from jobtui.model.run import CLEANED
from jobtui.model.units import counted
from jobtui.policy.leaderboard import Board
from jobtui.services.cluster import Cluster
from jobtui.services.metrics.sources import LONGEST_REACH
from jobtui.services.selection import Selection

MOST_NODES_ASKED = 50
MOST_COMMANDS = 5000  # logs that grow faster than they can be read must not keep it going
_MOST_WARNINGS = 5


def read_board(cluster: Cluster, found: Selection, whole: bool, say: Callable[[str], object]) -> Board:
    """With `whole` it reads each log as far back as the limit, however many there are."""
    reader, group, keys = cluster.metrics, found.group, [task.key for task in found.tasks()]
    reaches = dict.fromkeys(keys, LONGEST_REACH) if whole or len(keys) == 1 else {}
    for _ in range(MOST_COMMANDS):
        reader.read(group, reaches)
        if reader.must_locate(group):
            reader.locate(group)
        if not reader.is_behind(group):
            break
    on_nodes = reader.on_nodes(group, keys)
    for key in on_nodes[:MOST_NODES_ASKED]:
        reader.read_from_node(group, key)
    board = reader.board(group)
    if not board.metrics and group.run and group.is_done and cluster.runs.read(group.id, CLEANED):
        say(f"warning: {group.id} was cleaned, so its logs and outputs are gone")
    for problem in board.problems[:_MOST_WARNINGS]:
        say(f"warning: {problem}")
    if len(board.problems) > _MOST_WARNINGS:
        say(f"warning: {counted(len(board.problems) - _MOST_WARNINGS, 'more file')} gave trouble")
    if len(on_nodes) > MOST_NODES_ASKED and any(key in board.metrics for key in on_nodes):
        say(f"note: {len(on_nodes):,} logs are still on their nodes, and only {MOST_NODES_ASKED} were asked for")
    if cut := len(set(keys).intersection(reader.cut_logs(group))):
        further = f"the last {LONGEST_REACH // 2**20} MiB" if reaches else "the end"
        advice = "" if reaches else "; a number that was printed only once may be missing, which --whole mends"
        say(f"note: for {counted(cut, 'task')}, only {further} of the log was read{advice}")
    if board.goal and board.metrics and board.goal.metric not in board.names:
        say(f"warning: no task has given {board.goal.metric}, which the goal names")
    return board
