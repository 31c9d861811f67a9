"""An action takes the marked rows, wherever the cursor and the filter are."""

import pytest

from jobtui.model.job import Job
from jobtui.schedulers.base import Listing
from tests.tui.scripted import session

JOBS = [Job(str(n), str(n), name=name, state="pending", submitted=n) for n, name in enumerate(["other", "wanted"], 1)]


@pytest.mark.parametrize("words", ["other", "nothing"])
async def test_a_marked_row_that_the_filter_hides_is_the_one_cancelled(scheduler, words):
    scheduler.answers["queue"] = Listing(JOBS)
    async with session() as tui:
        await tui.press("space", "slash", *words, "enter")
        await tui.wait_for("1 marked, 1 hidden")
        await tui.press("c")
        await tui.wait_for("1 marked row that the filter hides")
        assert "wanted" in tui.screen
        await tui.press("y")
        await tui.until(lambda: scheduler.commands)
    assert [command[-1] for command in scheduler.commands] == ["2"]
