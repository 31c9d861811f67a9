import csv
import json
import sys

import pytest

from tests.cluster.access import eventually
from tests.records import ended_job, ended_run, record
from tests.terminal import Terminal

DAY = 86400


def opened(size=(80, 24), profile="local"):
    terminal = Terminal([sys.executable, "-m", "jobtui", "-p", profile], size)
    terminal.wait_for("5 History")
    terminal.press("5")
    return terminal


def answer(terminal, key, title, text):
    terminal.press(key)
    terminal.wait_for(title)
    terminal.type(text)
    terminal.press("Enter")


@pytest.fixture
def terminal(home):
    used = {"memory": 32768, "memory_used": 3174, "gpus": 1, "gpu_model": "A40", "partition": "gpu"}
    spec = {"name": "[b]train[/", "command": "true", "resources": {"memory": "32G"}}
    record(
        home,
        ended_run("[b]train[/", ended_job(9 * DAY, 120, **used), ended_job(9 * DAY, 600, **used), spec=spec),
        ended_run("eval", ended_job(0, state="failed"), labels={"project": "x"}),
    )
    with opened() as made:
        made.wait_for("2 runs in the last 30d")
        yield made


def test_a_run_in_full_and_each_plot(terminal):
    terminal.wait_for("peak 3.1G of 32G")
    assert "[b]train[/ · 2 completed" in terminal.screen
    terminal.wait_for("x export")
    assert "6m mean · 2m first · 10m last" in terminal.screen
    for text in ("╌ waiting", "A40 on gpu: 2m, 1 run", "1 of 2 plots fit"):
        terminal.press("p")
        terminal.wait_for(text)
    terminal.press("z")
    terminal.wait_for("GPU-minutes per")
    assert "2 runs" not in terminal.screen
    terminal.press("Escape")
    terminal.wait_for("2 runs")
    terminal.press("p")
    terminal.wait_for("Turnaround")
    terminal.resize(140, 40)
    terminal.wait_for("╌ waiting")
    assert "Turnaround" in terminal.screen


def test_what_is_filtered_is_what_is_exported(terminal, home):
    answer(terminal, "/", "label:project=meta", "state:fail label:project=x")
    terminal.wait_for("1 run in")
    answer(terminal, "x", "Export", "runs.txt")
    terminal.wait_for("end the name with .csv or .json")
    terminal.press("BSpace", "BSpace", "BSpace", "csv", "Enter")
    eventually((home / "runs.csv").exists)
    assert [row["name"] for row in csv.DictReader((home / "runs.csv").read_text().splitlines())] == ["eval"]
    answer(terminal, "x", "Export", "typo/runs.csv")
    terminal.wait_for("there is no folder")
    terminal.press("Escape")
    terminal.wait_for("there is no folder", gone=True)
    (home / "runs.json").write_text("kept")
    answer(terminal, "x", "Export", "~/runs.json")
    terminal.wait_for("Replace the file?")
    assert (home / "runs.json").read_text() == "kept"
    terminal.press("y")
    eventually(lambda: (home / "runs.json").read_text() != "kept")
    assert [row["state"] for row in json.loads((home / "runs.json").read_text())] == ["failed"]


def test_dates(terminal):
    answer(terminal, "T", "Dates", "1/2/27")
    terminal.wait_for("year first")
    terminal.press("C-u", "5d", "Enter")
    terminal.wait_for("1 run in the last 5d")
    answer(terminal, "T", "Dates", "2001-01-01..2001-02-01")
    terminal.wait_for("No run ended on local from 2001-01-01 to 2001-02-01")


def test_editing_a_run_offers_what_it_needed(terminal):
    terminal.press("e")
    terminal.wait_for("peaked at 3.1G of 32G")


def test_a_scheduler_that_does_not_answer(home):
    (home / ".config/jobtui/profiles").mkdir(parents=True)
    (home / ".config/jobtui/profiles/gone.yaml").write_text(f"scheduler: slurm\ntools: {{folder: {home}/nowhere}}")
    with opened(profile="gone") as terminal:
        terminal.wait_for("Cannot read the history of gone")
        assert "squeue" in terminal.screen
