"""Review, diff, a rerun after a fix, and clean, in a real terminal."""

from tests.routes import on
from tests.services.projects import commit, write


@on("local")
def test_from_a_failure_through_its_fix_to_cleaning_up(route, start):
    project = route.folder / "project"
    commit(project, {"run.sh": "echo broken\nexit 1\n", "data.csv": "1,2\n" * 1000})
    first = route.submit("--wait", status=1, name="train", command="sh run.sh", files={"upload": "project"})
    write(project, {"run.sh": "echo mended\n"})
    terminal = start(route)

    terminal.wait_for("failed")
    terminal.press("D")
    terminal.wait_for("+echo mended")
    assert "The spec is the same." in terminal.screen
    terminal.press("Escape")
    terminal.wait_for("+echo mended", gone=True)

    terminal.press("r")
    terminal.wait_for(f"The code has changed since {first}: run.sh")
    terminal.press("Enter", "c")
    terminal.wait_for("with 12B in 1 file new to the cluster")
    assert "largest: data.csv 3.9K, run.sh 12B" in terminal.screen
    terminal.press("Enter")
    terminal.wait_for("completed")
    assert "↳" not in terminal.screen
    route.run("rerun", first, "--wait")
    terminal.press("C-r")
    terminal.wait_for("↳ train")

    terminal.press("V", "D")
    terminal.wait_for(f"Diff: {first} and train-")
    terminal.wait_for(f"every task of {first} ran again")
    assert "The code is the same." in terminal.screen
    terminal.press("Escape")
    terminal.wait_for("The code is the same.", gone=True)

    terminal.press("X")
    terminal.wait_for("Space marks a row")
    terminal.press("Enter")
    terminal.wait_for("Delete for good?")
    terminal.press("Enter")
    assert len(list(route.folder.glob("runs/local/*/project"))) == 3
    terminal.press("y")
    terminal.wait_for("Cleaned 2 runs")
    assert not list(route.folder.glob("runs/local/*/project"))
    terminal.wait_for("↳ train", gone=True)
    terminal.press("5")
    terminal.wait_for("train")


@on("local")
def test_clean_tells_versions_of_one_file_apart(route, start):
    route.submit("--wait", command="true")
    for digit in "ab":
        write(route.folder / f"runs/prepared/software-{digit * 16}", {"about": "uv.lock\n"})
    terminal = start(route)
    terminal.wait_for("completed")
    terminal.press("X")
    for digit in "ab":
        terminal.wait_for(f"software-{digit * 6}: uv.lock")
