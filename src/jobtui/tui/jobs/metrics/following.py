"""Keeping a run's metrics current for as long as a widget shows them."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable, Iterable, Mapping

from textual.widget import Widget

from jobtui.model.errors import JobtuiError
from jobtui.model.group import Group
from jobtui.policy.leaderboard import Board, TaskKey
from jobtui.services.feed.poller import Feed
from jobtui.services.results.metrics.reader import MetricReader
from jobtui.tui.common.background import in_thread, in_turn

PERIOD, LONGEST_PERIOD = 2, 30  # seconds between readings
BUSY_SHARE = 0.2  # of the time, at most, so that many busy logs do not keep a login node at work
FOR_A_SPARKLINE, FOR_A_PLOT = 2**20, 16 * 2**20  # bytes before a log's end
MOST_TASKS = 10_000  # of a larger run, only those in view are read
_TICK = 0.2
Reaches = Mapping[TaskKey, int]


async def boards(feed: Feed, widget: Widget, wanted: Callable[[], tuple[Group, Reaches]]) -> AsyncIterator[Board]:
    """The board after each reading. `wanted` gives the run as it is now, and the tasks whose curves are in view."""
    reader, asked, due, shown = feed.cluster.shared(MetricReader), None, 0.0, None
    while True:
        group, reaches = wanted()
        is_due = time.monotonic() >= due or asked != (group.counts, reaches)
        is_shown = all(node.display for node in widget.ancestors_with_self)
        if not (is_due and is_shown) or feed.latest.error or feed.latest.remembered:  # the poll reconnects
            if is_shown and reader.has_read(group) and reader.board(group) is not shown:  # another widget read it
                yield (shown := reader.board(group))
            await asyncio.sleep(_TICK)
            continue
        period = PERIOD * feed.watcher.slowdown
        max_age = period * 0.9 if not asked or asked[0] == group.counts else 0  # another widget may just have read it
        asked, due = (group.counts, reaches), time.monotonic() + period
        with contextlib.suppress(JobtuiError):  # what was read stays, and the poll reports the trouble
            started, was_behind = time.monotonic(), reader.is_behind(group)
            yield (shown := await in_thread(reader.read, group, reaches, max_age, MOST_TASKS))
            if not was_behind:
                due = max(due, started + min(LONGEST_PERIOD, (time.monotonic() - started) / BUSY_SHARE))
            if reader.is_behind(group):
                due = 0
            else:
                await _ask_scheduler(feed, group, reaches)


async def _ask_scheduler(feed: Feed, group: Group, keys: Iterable[TaskKey]) -> None:
    """For logs that only it can find. One question at a time, so that a poll of the queue need not wait long."""
    reader = feed.cluster.shared(MetricReader)
    if reader.must_locate(group):
        await in_turn(feed, reader.locate, group)
    elif on_nodes := reader.on_nodes(group, keys):
        await in_turn(feed, reader.read_from_node, group, on_nodes[0])
