"""The Map tab's grids, and `after_each` in the form."""

import pytest
import yaml

from jobtui.model.run import Run
from jobtui.model.sweep import Tasks
from jobtui.tui.compose import step_changes
from jobtui.tui.jobs.sweep_axes import sides_of
from tests.cluster.access import eventually
from tests.routes import on

SHEET = {"sheet": {"table": "sheet.csv"}}


def write_sheet(folder):
    (folder / "sheet.csv").write_text("sample,fastq\n" + "".join(f"S0{n},reads/{n}.fq\n" for n in (1, 2, 3)))


def lines_of(screen):
    return [" ".join(line.strip("│ ").split()) for line in screen.screen.splitlines()]


@on("local")
def test_a_sheet_has_a_line_for_each_sample(route, start):
    write_sheet(route.folder)
    route.submit("--wait", status=1, command="[ {sample} != S02 ]", sweep=SHEET)
    screen = start(route)
    screen.wait_for("✓2 ✗1")
    screen.press("g")
    screen.wait_for("S03")
    assert {"sample", "S01 ✓", "S02 ✗", "S03 ✓"} <= set(lines_of(screen))


@on("local")
def test_a_follower_is_set_in_the_form_and_mapped_against_its_samples(route, start):
    write_sheet(route.folder)
    trim = {"name": "trim", "sweep": SHEET, "command": "[ {sample} != S02 ]"}
    steps = [trim, {"name": "align", "after": ["trim"], "command": "true"}]
    (route.folder / "flow.yaml").write_text(yaml.safe_dump({"steps": steps}))
    screen = start(route, "flow.yaml", size=(140, 40))
    screen.wait_for("after trim")
    screen.press(*["Tab"] * 12)
    screen.wait_for("Enter edits a step")
    screen.press("Home", "Down", "Enter")
    screen.wait_for("Step align")
    assert "After each" not in screen.screen
    screen.press(*["Tab"] * 13)
    screen.wait_for("unfold or fold")
    screen.press("Enter")
    screen.wait_for("After each")
    screen.type("\t" * 3 + "trim")  # past the line for a new axis
    screen.wait_for("2 steps, 6 tasks")
    screen.press("Escape")
    screen.wait_for("after each trim")
    screen.press("C-s")
    screen.wait_for("Review: submit")
    screen.press("Enter")
    screen.wait_for("✓4 ✗1")
    screen.press("g")
    eventually(lambda: {"sample trim align", "S01 ✓ ✓", "S02 ✗ –", "S03 ✓ ✓"} <= set(lines_of(screen)))


@pytest.mark.parametrize(
    ("sweep", "titles"),
    [
        ({"a": {"table": "x.csv"}}, ["a, b, c"]),
        ({"a": {"table": "x.csv"}, "c": ["1", "2"]}, ["a", "c"]),
        ({"a,b": [["x", "1"], ["y", "2"]], "c": "1..2"}, ["a", "c"]),
        ({"a,b": {"permutations": ["x", "y"]}, "c": "1..2"}, ["a", "b", "c"]),
    ],
)
def test_columns_that_change_together_are_never_crossed(sweep, titles):
    rows = [(a, b, c) for a, b in ("xy", "yx") for c in "12"]
    run = Run(1, "r-abc234", "r", 0, spec={"sweep": sweep})
    assert [side.title for side in sides_of(run, "job", Tasks(("a", "b", "c"), [0, 1, 2, 3], rows))] == titles


CHAIN = [
    {"name": "trim", "after": ["index"], "sweep": SHEET},
    {"name": "align", "after_each": "trim"},
    {"name": "count", "after_each": "align"},
]


def test_a_follower_keeps_its_rows_when_its_parent_is_renamed_or_removed():
    assert step_changes.renaming(CHAIN, 0, "clip", CHAIN)["steps"][1]["after_each"] == "clip"
    assert step_changes.removing(CHAIN, 1)["steps"][1] == {"name": "count", "after_each": "trim", "after": []}
    assert step_changes.removing(CHAIN, 0)["steps"][0] == {"name": "align", "after": ["index"], "sweep": SHEET}
