"""Libraries on the Templates screen."""

import os

import pytest

from jobtui.store import libraries
from jobtui.store.folders import added_libraries
from tests.libraries.making import ALIGN, jobtui, own_template, write
from tests.routes import own_profile
from tests.tui.scripted import session


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.setenv("JOBTUI_SITE_LIBRARY", "")
    sort = "description: Order the reads, once they are aligned\ncommand: sort"
    return write(tmp_path / "lab", {"templates/align.yaml": ALIGN, "templates/a-sort.yaml": sort})


async def test_a_library_is_added_changed_updated_and_removed(lab):
    async with session("local", (80, 24)) as tui:
        await tui.press("3", "L")
        await tui.wait_for("a add")
        await tui.press("a")
        await tui.wait_for("A git URL")
        await tui.type(str(lab))
        await tui.press("enter")
        await tui.wait_for("What to call it")
        await tui.press("enter")
        await tui.wait_for("echo aligning to {genome}")
        await tui.press("enter")
        assert added_libraries() == []
        await tui.press("y")
        await tui.wait_for("Order the reads")

        write(lab, {"templates/a-sort.yaml": "command: sort -u", "templates/count.yaml": "command: wc"})
        await tui.wait_for("▌ lab       a-sort")
        await tui.press("f5")
        await tui.wait_for("● changed")
        await tui.wait_for("● new")
        await tui.press("D")
        await tui.wait_for("+ command: sort -u")
        await tui.press("escape", "N")
        await tui.wait_for("Update the library lab?")
        assert b"-u" not in libraries.files_of("lab")["templates/a-sort.yaml"]
        await tui.press("y")
        await tui.wait_for("Updated lab")
        await tui.wait_for("● changed", gone=True)
        assert libraries.files_of("lab")["templates/a-sort.yaml"] == b"command: sort -u"

        await tui.press("L")
        await tui.wait_for("up to date")
        await tui.press("X")
        await tui.wait_for("Remove the library?")
        await tui.press("y")
        await tui.until(lambda: not added_libraries())


async def test_the_labs_come_first_and_enter_in_the_search_opens_the_nearest_name(lab):
    jobtui("library", "add", "lab", lab, "--yes", "-p", "local")
    own_template("aaa", "command: mine")
    async with session("local", (80, 24)) as tui:
        opened = []
        tui.app.open_template = opened.append
        await tui.type("3/align")
        await tui.press("enter")
        await tui.until(lambda: opened)
        await tui.wait_for("The reference")
        assert [row.group for row in tui.app.pages["templates"].table.rows][:4] == ["lab", "lab", "yours", "built in"]
        await tui.type("/reads order")
        await tui.press("enter")
        await tui.until(lambda: len(opened) == 2)
        assert [file.name for file in opened] == ["align", "a-sort"]


async def test_a_template_is_published_and_an_export_can_be_read(lab, home):
    jobtui("library", "add", "lab", lab, "--yes", "-p", "local")
    own_template("mine", "command: echo mine\nenv: {HF_TOKEN: hunter2}\n")
    before = os.umask(0o022)
    try:
        async with session("local", (80, 24)) as tui:
            await tui.press("3")
            await tui.wait_for("echo mine")
            await tui.press("down", "down", "ctrl+x")
            await tui.wait_for("mine.template.yaml")
            await tui.press("enter")
            await tui.wait_for("Shared")
            await tui.press("b")
            await tui.wait_for("left out: env.HF_TOKEN")
            await tui.press("y")
            await tui.wait_for("lab/mine")
    finally:
        os.umask(before)
    assert "hunter2" not in (lab / "templates/mine.yaml").read_text()
    assert (home / "mine.template.yaml").stat().st_mode & 0o777 == 0o644


async def test_the_libraries_of_a_profile_are_offered_and_come_with_its_import(lab, home, tmp_path):
    own_profile("mine", scheduler="local", libraries={"ours": str(lab)})
    other = write(tmp_path / "other", {"templates/count.yaml": "command: wc -l"})
    (home / "new.yaml").write_text(f"profile: {{scheduler: local, libraries: {{theirs: {other}}}}}")
    async with session("mine", (80, 24)) as tui:
        await tui.press("3")
        await tui.wait_for("● not added  2 templates")
        await tui.press("enter")
        await tui.wait_for("Add the library ours?")
        await tui.press("y")
        await tui.wait_for("Added ours")
        await tui.press("ctrl+o")
        await tui.wait_for("OK (enter)")
        await tui.type("new.yaml")
        await tui.press("enter")
        await tui.wait_for("Import new?")
        await tui.press("y")
        await tui.wait_for("wc -l")
        await tui.press("y")
        await tui.until(lambda: [library.name for library in added_libraries()] == ["ours", "theirs"])
