"""What can only be measured inside the running app. Prints JSON: within.py MEASURE PROFILE."""

from __future__ import annotations

import asyncio
import json
import os
import statistics
import sys
import time
from collections.abc import Callable

from textual.events import Key

from benchmarks.probe import memory
from jobtui.services.cluster.connection import Cluster
from jobtui.services.feed.poller import Feed
from jobtui.services.feed.summarising import SummarisingMonitor
from jobtui.services.status.monitor import Monitor
from jobtui.store import profiles
from jobtui.threads.courtesy import take_short_turns
from jobtui.tui.app import JobTui


async def _until(is_so: Callable[[], object]) -> None:
    while not is_so():
        await asyncio.sleep(0.01)


async def frames(profile: str) -> dict[str, float]:
    """The longest that the event loop, which also draws, is held up while a long table is sorted and filtered."""
    take_short_turns()
    feed = Feed(profiles.load(profile))
    app, longest = JobTui(feed), 0.0
    async with app.run_test(size=(120, 40)) as pilot:
        await _until(lambda: feed.latest.asked)
        await pilot.press("enter")
        page = app.pages["jobs"]
        await _until(lambda: page.tasks and len(page.tasks.rows) > 50_000)
        rows = len(page.tasks.rows)
        await asyncio.sleep(1)
        for key, character in zip(
            ["s", "s", "S", "slash", *"held", "space", "full_stop", "7"], "ssS/held .7", strict=True
        ):
            app.post_message(Key(key, character))
            end = time.perf_counter() + 1.5
            while (before := time.perf_counter()) < end:
                await asyncio.sleep(0.001)
                longest = max(longest, time.perf_counter() - before)
        assert 0 < len(page.tasks.rows) < rows
    return {"rows": rows, "longest": longest}


async def polls(profile: str) -> dict[str, float]:
    feed, sizes = Feed(profiles.load(profile)), []
    async with JobTui(feed).run_test(size=(120, 40)):
        for _ in range(1000):
            asked = feed.latest.asked
            feed.watcher.hurry(fresh=True)
            await _until(lambda: feed.latest.asked > asked)  # noqa: B023
            sizes.append(memory(os.getpid(), "VmRSS"))
    return {"early": max(sizes[:100]), "late": max(sizes[-100:])}


async def quiet_poll(profile: str) -> dict[str, float]:
    monitor = Monitor(Cluster.named(profile))

    def seconds() -> float:
        started = time.perf_counter()
        monitor.poll()
        return time.perf_counter() - started

    return {"first": seconds(), "quiet": statistics.median(seconds() for _ in range(9))}


async def idle_poll(profile: str) -> dict[str, float]:
    monitor = SummarisingMonitor(Cluster.named(profile))
    monitor.poll()
    os.path.exists("/idle-poll")
    monitor.poll()
    os.path.exists("/idle-poll")
    assert monitor.runs
    return {}


_MEASURES = {measure.__name__: measure for measure in (frames, polls, quiet_poll, idle_poll)}
print(json.dumps(asyncio.run(_MEASURES[sys.argv[1]](sys.argv[2]))))
