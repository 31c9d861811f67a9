import re

from tests.cluster.access import eventually
from tests.routes import on, until_file
from tests.tui.test_jobs import WIDE, only, unique

TRAIN = f"""\
for step in 1 2 3; do echo "step $step loss=$((10 - step))"; done
echo "step 4 loss={{x}}"
{until_file("go")}
echo "step 5 loss=0.0{{index}}"
{until_file("never")}"""


def rows(screen):
    """The tasks' numbers and flags, from the top."""
    return [
        " ".join(row.split()) for row in re.findall(r"(?m)^│..(\d+ +(?:★|NaN)?) *(?:running|cancelled)", screen.screen)
    ]


@on("slurm-openssh")
def test_a_sweep_is_ranked_plotted_pruned_and_extended(route, start):
    name = unique()
    id = route.submit(name=name, command=TRAIN, sweep={"x": ["0.75", "nan", "0.25", "5"]})
    screen = start(route, size=WIDE)
    only(screen, name)
    screen.wait_for("1 NaN · ★ 0.25")
    screen.press("Enter")
    eventually(lambda: rows(screen) == ["0", "1 NaN", "2 ★", "3"])
    screen.wait_for("█▅▁×")
    screen.press("s")
    eventually(lambda: rows(screen) == ["2 ★", "0", "3", "1 NaN"])
    screen.press("g")
    screen.wait_for("█0.25★")
    screen.press("Space", "Space", "m")
    for text in ("by step", "━━ 2 ★ 0.25", "━━ 0   0.75"):
        screen.wait_for(text)
    screen.press("Escape")
    screen.wait_for("marked", gone=True)

    screen.type("/loss > 0.5\r")
    screen.wait_for("2 of 4 · c cancels all shown")
    screen.press("c")
    screen.wait_for("Cancel 2 jobs?")
    screen.press("y")
    route.wait_for(id, ["cancelled", "running", "running", "cancelled"])
    screen.press("Escape")
    screen.wait_for("2 of 4", gone=True)
    screen.type("/nan\r")
    eventually(lambda: rows(screen) == ["1 NaN"])
    screen.press("Escape")
    screen.wait_for("1 of 4", gone=True)

    screen.type("+")
    screen.wait_for("0.75, nan, 0.25, 5")
    screen.type("5\r")
    screen.wait_for("has that point already")
    screen.type("5, 0.125\r")
    screen.wait_for("1 new task beside 4")
    screen.press("Enter")
    eventually(lambda: rows(screen)[:2] == ["4 ★", "2"])
    assert "x=0.125" in screen.screen
    (route.folder / "go").touch()
    eventually(lambda: rows(screen)[:3] == ["1 ★", "2", "4"])
