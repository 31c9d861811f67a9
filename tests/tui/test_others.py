"""The keys that look at other people's jobs, and that write a report."""

import time

import pytest

from jobtui.model.job import Job
from jobtui.schedulers.base import Listing
from jobtui.schedulers.slurm.calls import Slurm
from tests.routes import on
from tests.terminal import Terminal
from tests.tui.scripted import session


def owned(id, owner, seconds, **fields):
    now = int(time.time())
    return Job(id, id, name=f"[b]{id}", submitted=now - 9000, cpus=4, **fields).owned_by(owner, seconds)


@pytest.fixture
def lab(scheduler, monkeypatch):
    queued = [owned("7", "bob", 1800, state="running", gpus=3), owned("8", "carol", 0, state="held")]
    monkeypatch.setattr(Slurm, "queue_of", lambda scheduler, whose: Listing(queued if whose.account == "lab" else []))
    monkeypatch.setattr(Slurm, "hides_others", lambda scheduler, ended: True)
    return scheduler


async def look_at(tui, whose):
    await tui.press("U")
    await tui.wait_for("Whose jobs?")
    await tui.type(whose)
    await tui.press("enter")


async def test_an_accounts_jobs_are_counted_and_explained_and_no_key_acts_on_them(lab):
    async with session(size=(80, 24)) as tui:
        await look_at(tui, "account:lab")
        for text in ("[b]7", "By person · 2.00 CPU-hours, 1.50 GPU-hours"):
            await tui.wait_for(text)
        await tui.press("slash")
        await tui.type("carol")
        await tui.press("enter", "w")
        await tui.wait_for("This is carol's job")
        assert "releases it" not in tui.screen
        for key in "chufrRXAM":
            await tui.press(key, "y")
        await tui.wait_for("read-only")
        await tui.press("escape", "escape", "escape")
        await tui.wait_for("No jobs on slurm")
        assert not lab.commands
        assert not tui.app.feed.latest.rows


async def test_history_opens_a_colleagues_ended_jobs_and_the_queue_says_that_it_is_hidden(lab):
    async with session(size=(80, 24)) as tui:
        await tui.press("5")
        await tui.wait_for("No run ended")
        lab.answers["history"] = Listing([owned("5", "bob", 900, state="failed", ended=int(time.time()))])
        await look_at(tui, "bob")
        await tui.wait_for("1.00 CPU-hours")
        await tui.press("1")
        await tui.wait_for("the site hides other users' jobs")
        await tui.press("escape")
        await tui.wait_for("No run ended")


@on("local")
def test_a_key_shows_copies_and_saves_the_report(route, start):
    id = route.submit(
        "--wait", status=1, name="leaky", command="echo $MY_TOKEN; exit 3", env={"MY_TOKEN": "plainwords"}
    )
    screen = start(route)
    screen.allow_copying()
    screen.wait_for("leaky · failed")
    screen.type("H")
    screen.wait_for("failed, exit code 3")
    screen.type("y")
    screen.wait_for("Sent to the clipboard")
    screen.press("Enter")
    screen.wait_for("Write it to this file")
    screen.press("Enter")
    screen.wait_for("Wrote")
    text = (route.folder / f"report-{id}.txt").read_text()
    assert text == screen.clipboard
    assert "It failed with exit code 3." in text
    assert "plainwords" not in text


@on("slurm-openssh")
def test_the_tui_opens_on_a_colleagues_jobs(route):
    with Terminal(route.argv("--user", "bob")) as screen:
        screen.wait_for("Jobs of bob on slurm-openssh")
        screen.wait_for("as of")
        screen.press("Escape")
        screen.wait_for("1 Jobs")
        screen.wait_for("live")
