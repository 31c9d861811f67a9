"""Mending and extending a run from the Jobs screen."""

import pytest

from tests.routes import on
from tests.services.projects import write

SHEET = {"samples": {"table": "samples.csv"}}


def sheet(route, *rows):
    write(route.folder, {"samples.csv": "\n".join(["sample,fastq", *rows]) + "\n"})


@pytest.mark.parametrize("size", [(80, 24), (140, 40)])
@on("local")
def test_a_corrected_sheet_mends_its_run_and_a_longer_one_extends_it(route, start, size):
    write(route.folder, {f"in/{name}.fq": "" for name in "abcd"})
    sheet(route, "S01,in/a.fq", "S02,in/typo.fq", "S03,in/c.fq")
    id = route.submit("--wait", status=1, name="align", command="cat {fastq}", sweep=SHEET)
    screen = start(route, size=size)
    screen.wait_for("2 of 3 done")
    sheet(route, "S03,in/c.fq", "S02,in/b.fq", "S01,in/a.fq")
    screen.press("r")
    screen.wait_for("corrected S02: fastq in/typo.fq → in/b.fq")
    screen.press("Enter")
    screen.wait_for("S02: cat in/b.fq")
    screen.press("Enter")
    screen.wait_for("✓3")

    sheet(route, "S01,in/a.fq", "S02,in/b.fq", "S04,in/d.fq", "S05,in/e.fq")
    screen.press("+")
    screen.wait_for("2 new, 1 gone. Run these 2?")
    screen.wait_for("in/e.fq (S05)")
    screen.press("Enter")
    screen.wait_for("4 of 5 done")
    assert [task["key"] for task in route.tasks(id)] == ["S01", "S02", "S03", "S04", "S05"]

    screen.press("Enter")
    screen.wait_for("align S05")
    screen.press("Up", "Up", "Up")
    screen.wait_for("align S02")
    screen.press("E")
    screen.wait_for("Tries of task S02")
    screen.wait_for("cat: in/typo.fq: No such file")


@on("local")
def test_review_says_that_an_edited_run_gets_other_code(route, start):
    write(route.folder, {"code/run.sh": "echo old\n"})
    id = route.submit("--wait", name="old", command="sh run.sh", files={"upload": "code"})
    write(route.folder, {"code/run.sh": "echo new\n"})
    screen = start(route, size=(140, 40))
    screen.wait_for("completed")
    screen.press("e")
    screen.wait_for("✓ 1 task")
    screen.press("C-s")
    screen.wait_for(f"this runs today's code, which has changed since {id}: run.sh")
