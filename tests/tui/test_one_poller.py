"""Every screen reads the feed: what that costs the scheduler, and what shows when it fails."""

import time
from types import SimpleNamespace

import pytest

from jobtui.model.errors import ClusterError, LoginFailed
from jobtui.model.job import Job
from jobtui.schedulers.base import Listing
from jobtui.services.feed import cached
from jobtui.services.feed.notices import Notifier
from jobtui.services.status.logs import LogReader
from jobtui.store import settings
from jobtui.tui.common import ages
from tests.records import ended_job
from tests.tui.scripted import inventory, session

WAITING = [Job(str(n), str(n), name=f"waits{n}", state="pending", reason="Resources", submitted=n) for n in (1, 2, 3)]


@pytest.fixture(autouse=True)
def a_draft_with_a_gpu(home):
    settings.remember("draft", {"plain": {"command": "true", "resources": {"gpus": {"count": "1"}}}})


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """Cached answers age only when the test says so."""
    clock = SimpleNamespace(now=time.time())
    clock.time = clock.monotonic = lambda: clock.now
    for module in (cached, ages):
        monkeypatch.setattr(module, "time", clock)
    return clock


async def test_moving_between_screens_asks_nothing_twice_and_nothing_at_once(scheduler):
    scheduler.answers["queue"] = Listing(WAITING)
    scheduler.answers["history"] = Listing([ended_job(id="9", group="9", name="earlier")])
    async with session() as tui:
        await tui.press("w")
        await tui.wait_for("as of now")
        for _ in range(3):
            for key, text in (("n", "2/2"), ("escape", "waits3"), ("4", "2 of 2"), ("5", "earlier"), ("1", "waits3")):
                await tui.press(key)
                await tui.wait_for(text)
        await tui.press("5", "T", *"7d", "enter")
        await tui.wait_for("No run ended on slurm in the last 7d")
    asked = {query: scheduler.asked[query] for query in ("analyze", "discover", "inventory", "history")}
    assert (asked, scheduler.overlaps) == (dict.fromkeys(asked, 1), 0)


@pytest.mark.parametrize(("key", "before", "after"), [("n", "2/2", "0/2"), ("4", "2 of 2", "0 of 2")])
async def test_free_gpus_show_their_age_and_are_asked_again_when_old(scheduler, clock, key, before, after):
    async with session() as tui:
        await tui.press(key)
        await tui.wait_for(before)
        scheduler.answers["inventory"] = inventory(free=0)
        clock.now += 21
        await tui.wait_for("as of 20s ago")
        assert before in tui.screen
        clock.now += 20
        await tui.wait_for(after)
        await tui.wait_for("as of now")


async def test_figures_that_are_out_of_view_are_not_asked_for(scheduler, clock):
    async with session() as tui:
        await tui.press("4")
        await tui.wait_for("2 of 2")
        await tui.press("5")
        await tui.wait_for("No run ended")
        clock.now += 1000
        await tui.until(lambda: scheduler.asked["history"] == 2)
    assert scheduler.asked["inventory"] == 1


@pytest.mark.parametrize("error", [KeyError("surprise"), ClusterError("surprise")], ids=["fault", "cluster"])
@pytest.mark.parametrize(
    ("query", "key", "kept"),
    [("queue", "1", "waits1"), ("inventory", "4", "2 of 2"), ("inventory", "n", "2/2"), ("queue", "5", "earlier")],
)
async def test_any_exception_leaves_stale_figures_with_the_reason_until_a_refresh(scheduler, query, key, kept, error):
    scheduler.answers["queue"] = Listing(WAITING)
    scheduler.answers["history"] = Listing([ended_job(id="9", group="9", name="earlier")])
    refresh = "f5" if key == "n" else "ctrl+r"
    async with session() as tui:
        await tui.press(key)
        await tui.wait_for(kept)
        good, scheduler.answers[query] = scheduler.answers[query], error
        await tui.press(refresh)
        await tui.wait_for("surprise")
        await tui.wait_for("stale")
        assert kept in tui.screen
        scheduler.answers[query] = good
        await tui.press(refresh)
        await tui.wait_for("stale", gone=True)


async def test_a_fault_after_the_poll_does_not_end_the_polling_either(scheduler, monkeypatch):
    async with session() as tui:
        with monkeypatch.context() as broken:
            broken.setattr(Notifier, "news", lambda self, rows: 1 / 0)
            await tui.press("ctrl+r")
            await tui.wait_for("Stale: unexpected ZeroDivisionError at test_one_poller.py")
        scheduler.answers["queue"] = Listing(WAITING)
        await tui.press("ctrl+r")
        await tui.wait_for("waits1")


async def test_a_fault_in_why_shows_there_until_a_refresh(scheduler):
    scheduler.answers |= {"queue": Listing(WAITING), "analyze": KeyError("surprise")}
    async with session() as tui:
        await tui.press("w")
        await tui.wait_for("unexpected KeyError")
        scheduler.answers["analyze"] = ClusterError("again")
        await tui.press("ctrl+r")
        await tui.wait_for("could not tell more")


async def test_a_fault_in_reading_a_log_shows_there(scheduler, monkeypatch):
    scheduler.answers["queue"] = Listing(WAITING)
    monkeypatch.setattr(LogReader, "read", lambda self: 1 / 0)
    async with session() as tui:
        await tui.wait_for("cannot read: unexpected ZeroDivisionError")
        assert "waits1" in tui.screen


async def test_a_login_that_fails_for_any_query_is_not_tried_again_unasked(scheduler):
    scheduler.answers["inventory"] = LoginFailed("wrong password")
    async with session() as tui:
        await tui.press("4")
        await tui.wait_for("✗ stale")
        await tui.press("5")
        await tui.wait_for("Cannot read the history")
        assert tui.app.feed.watcher.is_locked_out
    assert not scheduler.asked["history"]


async def test_behind_a_slow_query_an_order_is_kept_and_a_why_that_was_passed_by_is_dropped(scheduler):
    scheduler.answers["queue"] = Listing(WAITING)
    async with session() as tui:
        scheduler.may_answer.clear()
        await tui.press("ctrl+r")
        await tui.until(lambda: scheduler.asked["queue"] == 2)
        await tui.press("w")
        for name in ("waits3", "waits2"):
            await tui.wait_for(f"{name} · pending")
            await tui.press("c")
            await tui.wait_for("Cancel 1 job?")
            await tui.press("y", "down")
        await tui.wait_for("waits1 · pending")
        await tui.wait_for("still waiting for slurm")
        scheduler.may_answer.set()
        await tui.until(lambda: len(scheduler.commands) == 2)
        await tui.wait_for("as of now")
    assert sorted(command[-1] for command in scheduler.commands) == ["2", "3"]
    assert (scheduler.asked["analyze"], scheduler.overlaps) == (1, 0)


async def test_a_run_that_ends_joins_the_history_in_view(scheduler, clock):
    scheduler.answers["queue"] = Listing(WAITING[:1])
    async with session() as tui:
        await tui.press("5")
        await tui.wait_for("No run ended")
        ended = ended_job(name="waits1")
        scheduler.answers |= {"queue": Listing([]), "lookup": [ended], "history": Listing([ended])}
        tui.app.feed.watcher.hurry()
        clock.now += 31
        await tui.wait_for("1 run in the last 30d")
