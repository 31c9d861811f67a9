"""The form holds every field, and no letter typed in it does anything but type."""

import asyncio
import string

import pytest
from textual.widgets import Input, TextArea

from jobtui.model.fields import fields_of
from jobtui.model.job import Job
from jobtui.model.spec import Spec
from jobtui.model.sweep import KINDS, OPTIONS, Axis
from jobtui.schedulers.base import Listing
from jobtui.store import settings
from jobtui.tui.common.editors import Editor
from jobtui.tui.compose.form import Form
from jobtui.tui.compose.gpu_picker import GpuPicker
from tests.fields import paths_in
from tests.tui.scripted import session

WORKFLOW = {"command": "echo [/x]", "resources": {"gpus": {"count": "1"}}, "steps": [{"name": "a"}, {"name": "b"}]}


async def unfolded_paths(form):
    for fold in form.folds:
        await fold.set_open(True)
    return {editor.path.removeprefix(form.prefix) for editor in form.query(Editor)}


async def test_every_field_of_a_spec_is_in_the_form(scheduler):
    settings.remember("draft", {"plain": WORKFLOW})
    async with session() as tui:
        await tui.press("n")
        await tui.wait_for("2 steps")
        page = tui.app.page_in_view
        of_the_run = await unfolded_paths(page.form)
        await page.open_form(step=0)
        await tui.wait_for("echo [/x]")  # what it inherits, and not markup
        of_a_step = await unfolded_paths(page.form)
    assert set(paths_in(Spec)) - of_the_run == {"after", "after_each", "on_failure"}
    assert set(paths_in(Spec)) - of_a_step == {"steps"}


def test_every_field_of_an_axis_is_a_kind_or_an_option_that_the_form_offers():
    assert set(fields_of(Axis)) == {*KINDS, *(option for options in OPTIONS.values() for option in options)}


def test_a_letter_typed_on_a_heading_does_not_quit(start):
    screen = start("-p", "local")
    screen.type("nkept")
    screen.press(*["Tab"] * 11)
    screen.wait_for("unfold or fold")
    screen.type("seq_len 1..3")
    screen.wait_for("▾ Sweep")
    assert "Command       kept" in screen.screen


async def test_no_letter_does_anything_outside_a_text_field(scheduler):
    scheduler.answers["queue"] = Listing([Job("1", "1", name="waits", state="pending")])
    settings.remember("draft", {"plain": WORKFLOW})
    async with session() as tui:
        await tui.press("n")
        await tui.wait_for("2/2")
        app, page = tui.app, tui.app.page_in_view
        await unfolded_paths(page.form)
        places = {(type(each), type(each.parent)): each for each in app.screen.focus_chain}
        places = [each for each in places.values() if not isinstance(each, Input | TextArea)]
        assert len(places) >= 6
        draft, theme = page.draft, app.theme
        for place in [*places, None]:
            is_picker = place and isinstance(place.parent, GpuPicker)  # there x is the tick that excludes
            letters = string.ascii_letters.replace("x" if is_picker else "-", "") + string.digits + "?/"
            for letter in letters:
                app.screen.set_focus(place)
                await tui.type(letter)
            assert (app.page_in_view, len(app.screen_stack), app.return_code) == (page, 1, None), place
            assert (page.draft, app.theme, app.pages["jobs"].runs.marks) == (draft, theme, set()), place


async def test_a_screen_that_was_left_cannot_take_the_keys_back(scheduler):
    scheduler.answers["queue"] = Listing([Job("1", "1", name="waits", state="pending")])
    async with session() as tui:
        await tui.press("n")
        await tui.wait_for("New job")
        tui.app.pages["jobs"].enter()  # as a slow reply would
        await tui.pilot.pause()
        await tui.type("Vd e")
        await tui.wait_for("Command       Vd e")


@pytest.mark.parametrize("turns", [1, 30, 100])
async def test_a_form_that_is_replaced_while_it_opens_leaves_one_that_works(scheduler, turns):
    async with session() as tui:
        await tui.press("n")
        page = tui.app.page_in_view
        opening = page.run_worker(page.open_form())
        for _ in range(turns):
            await asyncio.sleep(0)
        opening.cancel()
        await page.run_worker(page.open_form()).wait()
        await tui.until(lambda: len(page.query(Form)) == 1)
        await tui.type("typed")
        await tui.wait_for("Command       typed")
