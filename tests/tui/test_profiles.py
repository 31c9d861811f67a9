"""The profile switcher."""

import pytest

from jobtui.store import profiles, settings
from tests.tui.scripted import session


async def test_switching_changes_no_other_shells_default(scheduler):
    settings.remember("profile", "slurm")
    async with session("slurm") as tui:
        await tui.press("4")
        await tui.wait_for("● slurm")
        tui.app.page_in_view.profiles.focus()
        await tui.press("up", "enter")
        await tui.wait_for("No jobs on local")
        await tui.wait_for("jobtui profile use")
    assert profiles.default_name() == "slurm"


@pytest.mark.parametrize(
    ("opened", "chosen", "sites"),
    [("slurm", None, []), ("nyu-greene", None, ["nyu-greene"]), ("slurm", "chtc", ["chtc"])],
)
async def test_a_shipped_site_is_offered_once_it_is_adopted(scheduler, home, opened, chosen, sites):
    (home / ".config/jobtui/profiles").mkdir(parents=True)
    (home / ".config/jobtui/profiles/mine.yaml").write_text("scheduler: local")
    settings.remember("profile", chosen)
    async with session(opened) as tui:
        await tui.press("4")
        await tui.wait_for(f"● {opened}")
        listed = {row.file.name for row in tui.app.page_in_view.profiles.rows}
        titles = [command.title for command in tui.app.get_system_commands(tui.app.screen)]
    in_palette = {title.split()[-1] for title in titles if title.startswith("Switch to profile")}
    assert listed == in_palette == {"mine", "local", "slurm", "htcondor", *sites}
