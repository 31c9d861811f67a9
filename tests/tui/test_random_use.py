"""Random keys, clicks and sizes crash nothing. JOBTUI_TESTS_SEEDS=0:200 tries more of them."""

import asyncio
import os
import random
import string

import pytest
from textual import events
from textual.geometry import Region
from textual.keys import _character_to_key
from textual.widgets import Input, OptionList, TextArea

from jobtui.model.errors import ClusterError
from jobtui.model.job import Job
from jobtui.schedulers.base import Listing
from jobtui.services.libraries import access
from jobtui.services.plan import axes
from jobtui.services.sites import discovery
from jobtui.services.submit import sending
from jobtui.services.submit.submission import Submission
from jobtui.services.verbs import shell
from jobtui.store import settings
from jobtui.tui.app import News
from jobtui.tui.compose import shell_keys
from jobtui.tui.jobs import actions as job_actions
from tests.records import LONG_AGO, ended_job, ended_run, record
from tests.tui.scripted import session

SEEDS = range(*map(int, os.environ.get("JOBTUI_TESTS_SEEDS", "0:3").split(":")))
STEPS = 140
LETTERS = string.ascii_lowercase.replace("q", "") + "GNRSVW0123456789 ,/?[{}=é漢"
MOVES = ["tab", "shift+tab", "up", "down", "left", "right", "home", "end", "pageup", "pagedown", "backspace", "delete"]
MOVES += ["enter", "escape"] * 2
COMMANDS = [*(f"ctrl+{letter}" for letter in "sgrtonlpu"), "f1", "f5", "f4"]
SIZES = [(20, 6), (21, 7), (30, 8), (40, 10), (60, 15), (80, 24), (119, 30), (120, 6), (20, 40), (140, 40)]
DRAFT = {
    "name": "flow",
    "command": "echo {x}",
    "resources": {"gpus": {"count": "1"}},
    "steps": [{"name": "a", "sweep": {"x": "1..3"}}, {"name": "b", "after": ["a"]}],
}


@pytest.fixture(autouse=True)
def nothing_typed_is_run(monkeypatch):
    """Random text must not become a command, a host or a place to download to."""

    def refuse(*arguments, **options):
        raise ClusterError("not in this test")

    monkeypatch.setattr(sending, "send", refuse)
    monkeypatch.setattr(Submission, "dry_run", refuse)
    monkeypatch.setattr(discovery.Adding, "run", refuse)
    monkeypatch.setattr(access, "read", refuse)
    monkeypatch.setattr(axes, "from_cluster", lambda *arguments: refuse)
    monkeypatch.setattr(shell_keys, "prepare_session", refuse)
    monkeypatch.setattr(shell, "send", refuse)
    monkeypatch.setattr(job_actions, "fetch_run", refuse)


@pytest.fixture(autouse=True)
def jobs_of_every_kind(scheduler, home):
    (home / "log").write_text("epoch 1 \x1b[32mloss\x1b[0m\n" * 50)
    states = ["running", "pending", "held", "failed", "completed"]
    facts = {"submitted": LONG_AGO, "stdout": str(home / "log")}
    array = [Job(f"7_{n}", "7", n, "array", state, **facts) for n, state in enumerate(states)]
    alone = [Job(str(n), str(n), name=f"[/{state}]", state=state, **facts) for n, state in enumerate(states, 10)]
    scheduler.answers["queue"] = Listing(array + alone)
    scheduler.answers["history"] = Listing([ended_job(at=n * 999, id=str(n), group=str(n)) for n in range(20, 24)])
    record(home, ended_run("ours", ended_job(9 * 86400, state="failed", exit_code=3), spec={"command": "true"}))


def press(app, key):
    character = key if len(key) == 1 else None
    app.post_message(events.Key(_character_to_key(key) if character else key, character))


def use_mouse(app, kinds, x, y):
    for kind in kinds:
        app.post_message(kind(None, x, y, 0, 0, button=1, shift=False, meta=False, ctrl=False))


async def take_a_step(tui, chance):
    app = tui.app
    kind = chance.choices(["letter", "move", "command", "screen", "mouse", "size"], weights=[6, 6, 1, 1, 3, 1])[0]
    if kind == "letter":
        letter = chance.choice(LETTERS)
        await tui.until(lambda: letter != "/" or not app._delivery or app._delivery.done())
        if letter != "/" or not isinstance(app.focused, Input | TextArea):  # no path leads out of the test's home
            press(app, letter)
    elif kind == "move":
        press(app, chance.choice(MOVES))
    elif kind == "command":
        press(app, chance.choice(COMMANDS))
    elif kind == "screen":
        for key in ("escape", "escape", chance.choice("1122345")):
            press(app, key)
    elif kind == "mouse":
        x, y = chance.randrange(app.size.width), chance.randrange(app.size.height)
        click = [events.MouseDown, events.MouseUp]
        kinds = chance.choice([click, click, click * 2, click[:1], [events.MouseMove], [events.MouseScrollDown]])
        use_mouse(app, kinds, x, min(y, app.size.height - 2))  # the last line has the hint that quits
    else:
        await tui.pilot.resize_terminal(*chance.choice(SIZES))
    await asyncio.sleep(chance.choice([0, 0, 0.01, 0.05]))


@pytest.mark.parametrize("seed", SEEDS)
async def test_random_keys_clicks_and_sizes(seed, monkeypatch):
    chance = random.Random(seed)
    if seed % 2:
        settings.remember("draft", {"plain": DRAFT})
    async with session("local" if seed % 3 == 2 else "slurm", size=chance.choice(SIZES)) as tui:
        monkeypatch.setattr(tui.app, "action_quit", lambda: None)  # the palette offers it
        for _ in range(STEPS):
            await take_a_step(tui, chance)
            assert not [note.message for note in tui.app._notifications if "unexpected" in note.message]
        await tui.press("escape")
        assert tui.app.return_code is None


async def test_a_screen_that_was_left_in_a_wide_window_opens_in_a_narrow_one():
    async with session(size=(120, 30)) as tui:
        await tui.press("n", "escape")
        await tui.pilot.resize_terminal(40, 30)
        await tui.press("2")
        await tui.wait_for("New job")
        assert tui.app.page_in_view.has_class("-narrow")


async def test_a_page_that_was_removed_can_be_drawn_once_more():
    """Textual draws the screen behind a dialog by its last layout, which may hold widgets that have gone."""
    settings.remember("draft", {"plain": DRAFT})
    async with session(size=(140, 40)) as tui:
        await tui.press("3", "4", "5", "2")
        await tui.wait_for("echo {x}")
        pages = list(tui.app.pages.values())
        widgets = [widget for page in pages for widget in page.walk_children()]
        assert any(isinstance(widget, TextArea) for widget in widgets)
        await tui.app.screen.remove_children(pages)
        for widget in widgets:
            widget.notify_style_update()  # as a resize does
            assert len(widget.render_lines(Region(0, 0, 10, 1))) == 1


async def test_a_double_click_beside_the_palette_closes_it_once():
    async with session(size=(120, 30)) as tui:
        await tui.press("ctrl+p")
        await tui.wait_for("Search for commands")
        use_mouse(tui.app, [events.MouseDown, events.MouseUp] * 2, x=1, y=28)
        await tui.wait_for("Search for commands", gone=True)
        await tui.press("4")
        await tui.wait_for("Profiles")


async def test_paging_a_list_that_is_not_laid_out_yet_does_nothing():
    async with session(size=(80, 24)) as tui:
        await tui.press("ctrl+p")
        await tui.until(lambda: any(each.option_count > 1 for each in tui.app.screen.query(OptionList)))
        commands = tui.app.screen.query_one(OptionList)
        commands.display = False  # as it is for a moment after the palette opens
        await tui.until(lambda: not commands.scrollable_content_region)
        commands.set_options(["one", "two"])
        commands.highlighted = 0
        await tui.press("pagedown", "pageup", "escape")
        await tui.until(lambda: len(tui.app.screen_stack) == 1)
        assert tui.app.return_code is None


async def test_a_page_that_two_actions_open_at_once_is_ready_for_both():
    async with session(size=(80, 24)) as tui:

        async def is_ready():
            return (await tui.app.action_go("compose")).is_mounted

        assert await asyncio.gather(is_ready(), is_ready()) == [True, True]


async def test_news_that_comes_as_the_app_closes_is_passed_over():
    async with session(size=(120, 30)) as tui:
        await tui.press("4")
        await tui.wait_for("Profiles")
        app, page, shown = tui.app, tui.app.page_in_view, []
    page.show_cached = lambda: shown.append(page)
    app.on_news(News(app.feed, []))
    assert not shown


async def test_a_press_on_what_has_just_been_removed_is_passed_over():
    async with session(size=(40, 10)) as tui:
        await tui.press("n")
        await tui.wait_for("Command")
        label, _ = tui.app.screen.get_widget_at(3, 2)
        with tui.app.batch_update():  # so that it is still drawn
            await label.remove()
            await tui.app.on_event(events.MouseDown(None, 3, 2, 0, 0, button=1, shift=False, meta=False, ctrl=False))
        await tui.press("x")
        assert tui.app.return_code is None
