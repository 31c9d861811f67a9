"""The small form, and saving the full one."""

import re
from pathlib import Path

from jobtui.formats.template import load_template
from jobtui.store import last_profile, profiles, settings, templates
from jobtui.tui.compose.questions import Questions
from tests.routes import own_profile
from tests.templates.examples import ALIGN
from tests.tui.scripted import session


def in_lab(monkeypatch, name, text):
    path = Path.home() / f"lab/templates/{name}.yaml"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    monkeypatch.setenv("JOBTUI_PATH", str(Path.home() / "lab"))


async def open_first(tui, description):
    await tui.press("3")
    await tui.wait_for(description)
    await tui.press("enter")
    await tui.wait_for("Full form")


async def test_three_answers_take_six_keys_and_are_remembered(monkeypatch):
    in_lab(monkeypatch, "align", ALIGN)
    async with session("local", (80, 24)) as tui:
        await open_first(tui, "Align a sample sheet")  # two keys
        await tui.type("s.csv")
        await tui.wait_for("2 rows: sample  reads")
        assert "One row for each sample" in tui.screen and "2 tasks, 0.4 CPU-hours" in tui.screen
        await tui.press("enter")
        await tui.type("m")
        await tui.press("enter")
        await tui.type("2")
        await tui.press("enter")
        await tui.wait_for("echo align --threads 2 mm39 a.fq --out S1.bam")
        await tui.press("enter")
        await tui.wait_for("completed")
        await open_first(tui, "Align a sample sheet")
        await tui.wait_for("2 rows: sample  reads")
        assert "□ hg38 ■ mm39" in tui.screen and re.search(r"threads +2", tui.screen)
        await tui.press("down", "space", "left", "space")
        await tui.wait_for("2 × 2 = 4 tasks")


async def test_a_question_appears_when_it_applies_and_its_path_is_picked_and_checked(monkeypatch, home):
    ask = "ask:\n  paired: flag\n  mate: {type: file, when: paired, help: The second file}\n"
    in_lab(monkeypatch, "pairs", f"description: Pairs\n{ask}command: echo [{{mate}}]\nworkdir: data")
    (home / "data/raw").mkdir(parents=True)
    (home / "data/raw/[b]2.fq").touch()
    async with session("local", (80, 24)) as tui:
        await open_first(tui, "Pairs")
        await tui.wait_for("✓ 1 task")
        assert not tui.app.screen.editors["mate"].display
        await tui.press("space", "enter", "enter")
        await tui.wait_for("needs an answer: a file")
        await tui.type("no.fq")
        await tui.press("enter")
        await tui.wait_for("there is no file")
        await tui.press("ctrl+o")
        await tui.wait_for("raw/")
        await tui.press("enter")
        await tui.wait_for("[b]2.fq")
        await tui.press("enter")
        await tui.until(lambda: isinstance(tui.app.screen, Questions) and "raw/[b]2.fq" in tui.screen)
        await tui.press("ctrl+s")
        await tui.wait_for("Review: submit pairs")


async def test_a_labs_template_is_saved_under_a_new_name_with_its_comments_and_hidden_only_if_agreed(monkeypatch):
    in_lab(monkeypatch, "align", ALIGN)
    async with session("local", (80, 24)) as tui:
        await open_first(tui, "Align a sample sheet")
        await tui.press("ctrl+f")
        await tui.wait_for("New job · from align")
        await tui.press("ctrl+t")
        await tui.wait_for("my-align")
        await tui.press("enter")
        await tui.wait_for("Template saved")
        assert templates.user_path("local", "my-align").read_text() == ALIGN
        await tui.press("ctrl+t")
        await tui.wait_for("It keeps its questions")
        await tui.type("align")
        await tui.press("enter")
        await tui.wait_for("Hide the other template?")
        await tui.press("n")
        assert not templates.user_path("local", "align").exists()


async def test_an_author_needs_no_yaml():
    async with session("local", (80, 24)) as tui:
        await tui.press("n")
        await tui.wait_for("Command")
        await tui.type("count {reads} {genome}")
        await tui.press("ctrl+t")
        await tui.wait_for("■ genome")
        for text, downs in ("count", 1), ("Count reads", 2), ("file", 1), ("Your reads", 2), ("hg38, mm39", 0):
            await tui.type(text)
            await tui.press(*["down"] * downs)
        await tui.press("enter")
        await tui.wait_for("Template saved")
    saved = load_template(templates.user_path("local", "count"))
    reads, genome = saved.questions.values()
    assert (saved.description, reads.kind, reads.help) == ("Count reads", "file", "Your reads")
    assert genome.choices == ("hg38", "mm39")


async def test_the_tui_opens_on_the_profile_that_it_was_left_on_and_commands_keep_theirs():
    for name in "lab", "other", "third":
        own_profile(name, scheduler="local")
    settings.remember("profile", "other")
    async with session("other") as tui:
        tui.app.switch_profile("lab")
        await tui.wait_for("On lab")
    assert (last_profile.name_to_open(), profiles.default_name()) == ("lab", "other")
    settings.remember("profile", "third")
    assert last_profile.name_to_open() == "third"


async def test_a_form_does_not_undo_what_has_changed_in_its_template_since():
    path = templates.save(profiles.load("local"), "align", ALIGN)
    async with session("local", (80, 24)) as tui:
        await open_first(tui, "Align a sample sheet")
        await tui.press("ctrl+f")
        await tui.wait_for("New job · from align")
        path.write_text(newer := ALIGN + "setup: module load align\n")
        await tui.press("ctrl+t")
        await tui.wait_for("my-align")
        await tui.press("enter")
        await tui.wait_for("Template saved")
    assert path.read_text() == newer
