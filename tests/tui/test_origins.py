"""A run or a draft that is opened in another folder keeps meaning the folder that it came from."""

import socket

import pytest

from jobtui.store import settings
from jobtui_widgets.toned import content
from tests.records import ended_job, ended_run, record
from tests.tui.scripted import session

UPLOADS = {"name": "train", "command": "sh run.sh", "files": {"upload": "."}}
WIDE = (200, 40)


@pytest.fixture
def first(home, monkeypatch):
    """A project with one file. The test stands in another, which has two."""
    for folder, names in (("first", ["run.sh"]), ("second", ["run.sh", "secret"])):
        (home / folder).mkdir()
        for name in names:
            (home / folder / name).touch()
    monkeypatch.chdir(home / "second")
    return home / "first"


async def review(tui):
    await tui.wait_for("✓ 1 task")
    await tui.press("ctrl+s")
    await tui.wait_for("Review: submit")
    said = "".join(label + content(fact.text).plain for label, fact in tui.app.screen.facts.items())
    return "".join(said.split())


@pytest.mark.parametrize("screen", ["1", "5"])
async def test_edit_as_new_uploads_the_folder_that_the_run_came_from(home, first, screen):
    record(
        home,
        ended_run("train", ended_job(9 * 86400), spec=UPLOADS, origin=str(first), origin_host=socket.gethostname()),
    )
    async with session("local", WIDE) as tui:
        await tui.press(screen)
        await tui.wait_for("▌ ")
        await tui.press("e")
        await tui.wait_for("files from ~/first")
        assert "uploading1filefrom~/first" in await review(tui)


@pytest.mark.parametrize(
    ("origin", "said"), [({}, "names no folder"), ({"origin": "/", "origin_host": "laptop"}, "came from / on laptop")]
)
async def test_edit_as_new_asks_for_a_folder_that_it_does_not_know(home, first, origin, said):
    record(home, ended_run("train", ended_job(9 * 86400), spec=UPLOADS, **origin))
    async with session("local", WIDE) as tui:
        await tui.press("e")
        await tui.wait_for(said)
        await tui.type("~/firs")
        await tui.press("enter")
        await tui.wait_for("there is no folder ~/firs")
        await tui.press("t", "enter")
        assert "uploading1filefrom~/first" in await review(tui)


async def test_a_run_that_uploaded_nothing_runs_where_it_ran(home, first):
    record(home, ended_run("train", ended_job(9 * 86400), spec={"command": "sh run.sh"}, base=str(first)))
    async with session("local", WIDE) as tui:
        await tui.press("e")
        assert f"in{first}" in await review(tui)


async def test_a_draft_keeps_the_folder_that_it_was_typed_in(home, first, monkeypatch):
    settings.remember("draft", {"plain": UPLOADS | {"command": ""}})
    monkeypatch.chdir(first)
    async with session("local", WIDE) as tui:
        await tui.type("ntrue")
        await tui.wait_for("Command       true")
    monkeypatch.chdir(home / "second")
    async with session("local", WIDE) as tui:
        await tui.press("n")
        assert "uploading1filefrom~/first" in await review(tui)
