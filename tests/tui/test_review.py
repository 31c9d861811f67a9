"""Review leads with what matters, and its slow lines hold nothing up."""

import asyncio

from jobtui.model.errors import ClusterError
from jobtui.store import settings
from tests.tui.scripted import session

SWEEP = {
    "name": "grid",
    "command": "echo [/x] {lr}",
    "resources": {"cpus": "2", "memory": "1G", "time": "90m"},
    "sweep": {"lr": ["1", "2", "3"]},
}


async def open_review(tui):
    await tui.press("n")
    await tui.wait_for("✓ ")
    await tui.press("ctrl+s")
    await tui.wait_for("Review: submit")
    return tui.app.screen


async def test_the_summary_comes_first_and_the_scripts_are_one_key_away():
    settings.remember("draft", {"plain": SWEEP})
    async with session("local", (80, 24)) as tui:
        review = await open_review(tui)
        for line in ("Resources  2 CPUs · 1G of memory · up to 1h30m", "echo [/x] {lr}", "up to 9 CPU-hours"):
            assert line in tui.screen
        labels = [label for label, fact in review.facts.items() if fact.display]
        assert labels[:5] == ["Resources", "Command", "Tasks", "Such as", "Cost"]
        assert review.query_one("#summary").max_scroll_y == 0
        assert "job.sh" not in tui.screen
        await tui.press("s")
        await tui.wait_for("── job.sh")
        await tui.press("s")
        await tui.wait_for("Tasks      3 tasks")


async def test_steps_that_differ_are_told_apart():
    steps = [{"name": "prepare", "command": "make data"}, {"name": "fit", "command": "make fit"}]
    settings.remember("draft", {"plain": {"resources": {"cpus": "2"}, "steps": steps}})
    async with session("local", (80, 24)) as tui:
        await open_review(tui)
        for line in ("Resources  2 CPUs", "prepare: make data", "fit: make fit", "not known without a time limit"):
            assert line in tui.screen


async def test_a_line_is_filled_in_later_and_its_failure_stays_in_that_line():
    settings.remember("draft", {"plain": SWEEP})
    answer = asyncio.get_running_loop().create_future()

    async def fail():
        raise ClusterError("no answer")

    async with session("local", (80, 24)) as tui:
        review = await open_review(tui)
        review.fill_in("Start", lambda: answer)
        review.fill_in("Files", fail)
        await tui.wait_for("Start      asking…")
        await tui.wait_for("Files      not known: no answer")
        answer.set_result("at once")
        await tui.wait_for("Start      at once")
