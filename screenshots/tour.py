"""Films the README's tour: from a git repository to a sweep's best setting, with real jobs on the test cluster."""

import shutil
import subprocess
import time
from pathlib import Path

from screenshots.film import Film
from screenshots.lab import PROGRAMS, Lab, new_lab

SIZE = (132, 28)
LEADERBOARD_FRAME = 5


def make_repository(lab: Lab) -> Path:
    folder = lab.home / "resnet"
    folder.mkdir()
    shutil.copy(PROGRAMS / "fit.py", folder)
    git = ["git", "-c", "user.name=lab", "-c", "user.email=lab@example.org"]
    for words in (["init", "-q", "-b", "main"], ["add", "."], ["commit", "-qm", "Fit"]):
        subprocess.run([*git, *words], cwd=folder, check=True)
    return folder


def compose(film: Film) -> None:
    screen = film.screen
    screen.wait_for("No jobs on mylab")
    screen.press("n")
    screen.wait_for("Send the git repository")
    screen.type("python3 fit.py {lr} {width}")
    screen.wait_for("Sweep gives no values")
    film.shoot("Type a command; each {name} gets a sweep row", 2.5)

    screen.type("\t\t \t\t\t\t1G\t2h")
    screen.wait_for("--time=0-02:00:00")
    screen.press("C-p")
    screen.type("sweep")
    screen.wait_for("Sweep  a field of the form")
    screen.press("Enter")
    screen.wait_for("Sweep  a field of the form", gone=True)
    screen.type("0.001, 0.01, 0.03, 0.1\r64, 128, 512")
    screen.wait_for("12 tasks")
    film.shoot("Send the repository, and give the values", 3)

    screen.press("C-s")
    screen.wait_for("would accept it")
    screen.wait_for("free now")
    film.shoot("Review: what is sent, what it costs, and when it starts", 3.5)
    screen.press("Enter")


def watch(film: Film) -> None:
    screen = film.screen
    screen.wait_for("▸12")
    screen.wait_for("★")
    screen.wait_for("Submitted fit", gone=True)
    film.shoot("One row for the sweep, beside a live log", 3)

    screen.press("m", "Enter")
    screen.wait_for("11 NaN")
    screen.press("s")
    screen.wait_for("by val_loss")
    time.sleep(3)
    film.shoot("Printed numbers become a leaderboard", 2.5)

    screen.press("Space", *["Down"] * 3, "Space", *["Down"] * 3, "Space", "Down", "Space", "Home")
    screen.wait_for("4 marked")
    time.sleep(3)
    film.shoot("Mark tasks to compare their curves", 3.5)

    screen.press("Escape")
    screen.wait_for("4 marked", gone=True)
    screen.press("i")
    screen.wait_for("memory at")
    time.sleep(2)
    film.shoot("See what a task really uses", 3)

    screen.type("m/nan\r")
    screen.wait_for("★", gone=True)
    screen.press("c")
    screen.wait_for("Cancel 1 job?")
    film.shoot("Filter for NaN, and stop what has diverged", 3)
    screen.press("y")


def main() -> None:
    with new_lab() as lab, lab.open(SIZE, make_repository(lab)) as screen:
        film = Film(screen)
        compose(film)
        watch(film)
        film.save(Path(__file__).with_name("tour.svg"), cover=LEADERBOARD_FRAME)


if __name__ == "__main__":
    main()
