"""The rows from last time, and runs that are listed by their summary alone."""

from jobtui.model.errors import ClusterError
from jobtui.model.job import Job
from jobtui.schedulers.base import Listing
from jobtui.services.feed.poller import Feed
from jobtui.store import profiles, runs
from jobtui.tui.app import JobTui
from tests.records import ended_job, ended_run, record
from tests.tui.scripted import ScriptedScheduler, Session, session


async def test_they_show_as_stale_and_nothing_acts_on_them_until_the_queue_answers(monkeypatch):
    scheduler = ScriptedScheduler(monkeypatch)
    scheduler.answers["queue"] = Listing([Job("7", "7", name="yesterday", state="running", submitted=1)])
    async with session() as tui:
        await tui.wait_for("yesterday")
    scheduler.may_answer.clear()
    scheduler.answers["queue"] = ClusterError("the controller is down")
    async with JobTui(Feed(profiles.load("slurm"))).run_test(size=(120, 40)) as pilot:
        tui = Session(pilot)
        for mark in ("◌ stale", "✗ stale"):
            for text in (mark, "yesterday", "from last time"):
                await tui.wait_for(text)
            await tui.press("space", "c", "h", "r")
            assert len(tui.app.screen_stack) == 1
            scheduler.may_answer.set()
        scheduler.answers["queue"] = Listing([Job("8", "8", name="today", state="running", submitted=2)])
        await tui.press("ctrl+r")
        await tui.wait_for("today")
        assert "yesterday" not in tui.screen and not scheduler.commands


async def test_a_run_that_is_only_summarised_unfolds_into_all_its_tasks(home, monkeypatch):
    monkeypatch.setattr(runs, "OPTIONAL_BYTES", 100)
    record(home, *(ended_run(f"sweep{n}", *[ended_job(at=-n)] * 40) for n in range(4)))
    for _ in range(2):  # at first sight, and from what was kept
        async with session("local") as tui:
            page = tui.app.pages["jobs"]
            await tui.until(lambda page=page: [row.entry.state for row in page.runs.rows] == ["completed"] * 4)
            await tui.press("end", "enter")
            await tui.until(lambda page=page: page.tasks and len(page.tasks.rows) == 40)
