"""What the screens say of jobs that run in parts, and of the notice at the end."""

import yaml

from jobtui.model.job import Job
from jobtui.schedulers.base import Listing
from jobtui.store import profiles, settings
from tests.tui.scripted import session

URL = "https://hooks.example.invalid/services/SECRET"


def write_profile(**fields):
    path = profiles.user_path("site")
    path.parent.mkdir(parents=True)
    path.write_text(yaml.safe_dump({"scheduler": "slurm"} | fields))


async def test_nine_days_on_a_seven_day_partition_can_run_in_parts(scheduler):
    write_profile(partitions=[{"name": "week", "max_time": "7d"}])
    settings.remember("draft", {"plain": {"command": "./train", "resources": {"time": "9d"}}})
    async with session("site", size=(140, 40)) as tui:
        await tui.press("n")
        await tui.wait_for("continue yes")
        assert "at most 7d, not 9d" in tui.screen
        await tui.press("ctrl+g")
        await tui.wait_for("✓ 1 task")
        assert "Continue past the time limit  continue yes" in tui.screen
        assert "--time=7-00:00:00" in tui.screen


async def test_a_job_in_parts_says_which_part_it_is_in(scheduler):
    scheduler.answers["queue"] = Listing([Job("1", "1", name="long", state="running", part=3, parts=10)])
    async with session(size=(80, 24)) as tui:
        await tui.wait_for("long")
        row = next(line for line in tui.screen.splitlines() if "long" in line)
        assert "part 3 of at most 10" in row


async def test_the_form_says_that_the_nodes_have_no_way_out(scheduler):
    write_profile(compute={"internet": False})
    settings.remember("draft", {"plain": {"command": "true", "notify": {"url": URL}}})
    async with session("site") as tui:
        await tui.press("n")
        await tui.wait_for("Notice at the end  ! the nodes of site")
        await tui.app.page_in_view.form.reveal("notify.url")
        await tui.wait_for("! the nodes of site cannot reach the internet")


async def test_the_address_of_a_notice_shows_only_while_it_is_typed(scheduler):
    settings.remember("draft", {"plain": {"command": "true", "notify": {"url": URL}}})
    async with session(size=(160, 48)) as tui:
        await tui.press("n")
        await tui.wait_for("post to hooks.example.invalid/…")
        assert "SECRET" not in tui.screen
        await tui.app.page_in_view.form.reveal("notify.url")
        await tui.wait_for(URL)
        await tui.press("tab")
        await tui.wait_for("SECRET", gone=True)


async def test_a_profiles_address_is_not_shown_as_a_hint(scheduler):
    write_profile(defaults={"notify": {"url": URL}})
    async with session("site", size=(160, 48)) as tui:
        await tui.press("n")
        await tui.app.page_in_view.form.reveal("notify.url")
        await tui.wait_for("hooks.example.invalid/…")
        assert "SECRET" not in tui.screen
