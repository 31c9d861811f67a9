"""`clean` shows what the shelf holds, and removes only what no run needs."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from jobtui.services.control import cleaning, shelf_items
from jobtui.services.submit.sending import send
from tests.routes import NEVER, on
from tests.services.projects import contents, write
from tests.services.test_data import content_of, prepared, submitted

FILES = {"upload": "project", "data": "./data"}
HOURS = 3600


@on("slurm")
def test_an_item_stays_until_its_last_run_is_cleaned(route):
    write(route.folder, {"project/run": "", "data/kept": "1", "data/edited": "1"})
    ended = route.submit("--wait", command="true", files=FILES)
    write(route.folder, {"data/edited": "2"})
    waiting = route.submit(command="true", files=FILES, schedule=NEVER)
    old, new = (content_of(route.run_folder(id)) for id in (ended, waiting))

    shown = {item["id"]: (item["about"], item["needed_by"]) for item in route.json("clean")["shared"]["items"]}
    about = "data, 2B in 2 files"
    assert shown == {old.parent.name: (about, [ended]), new.parent.name: (about, [waiting])}
    assert f"is needed by {ended}" in route.run("clean", old.parent.name, "--yes", status=2).stderr
    assert "no run needs 1 shared item" in route.run("clean", ended, "--yes").stderr
    assert contents(old) == {"kept": "1", "edited": "1"}
    assert route.json("clean", "--before", "1d", "--yes")["removed"] == []
    assert route.json("clean", "--all", "--yes")["removed"] == [old.parent.name]
    assert (old.parent.exists(), contents(new)) == (False, {"kept": "1", "edited": "2"})
    assert not (new / "kept").stat().st_mode & 0o222


@on("local")
@pytest.mark.parametrize(
    ("folder", "marks", "age", "is_needed"),
    [
        ("runs/htcondor/a-aaaaaa", ["submitted"], 999, True),
        ("runs/htcondor/a-aaaaaa", ["submitted", "cleaned"], 0, False),
        ("runs/htcondor/a-aaaaaa", ["unsent"], 2, True),
        ("runs/htcondor/a-aaaaaa", ["unsent"], 25, False),
        ("runs/htcondor/a-aaaaaa", ["unsent", "claim"], 999, True),
        ("runs/htcondor/a-aaaaaa", [], 0, True),
        ("runs/htcondor/a-aaaaaa", [], 2, False),
        ("another/home/a-aaaaaa", [], 999, True),
    ],
)
def test_runs_of_other_profiles_and_submits_under_way_count(route, folder, marks, age, is_needed):
    cluster, run, then = route.open(), route.folder / folder, (time.time() - age * HOURS,) * 2
    item = Path(cluster.shelf(), f"software-{'a' * 16}")
    write(item, {"content/x": "x", "ready": "2"})
    (item / "users").mkdir()
    (route.folder / "runs/htcondor").mkdir()
    write(run, dict.fromkeys(marks, "1"))
    (item / "users/a-aaaaaa").symlink_to(run)
    for path in (item / "users/a-aaaaaa", *(run / mark for mark in marks)):
        os.utime(path, then, follow_symlinks=False)
    [listed] = shelf_items.measure(cluster).items
    assert listed.needed_by() == ["a-aaaaaa"] * is_needed
    assert shelf_items.remove(cluster, [listed]) == [item.name] * is_needed
    assert item.exists() == (item / "content/x").exists() == is_needed


@on("local")
def test_an_item_that_a_submit_takes_meanwhile_is_whole_afterwards(route):
    cluster = route.open()
    write(route.folder, {f"data/{number}": str(number) for number in range(20)})
    run, _ = submitted(route, cluster)
    for pause in (None, 0, 0.02, 0.05):
        (run / "cleaned").write_text("1")
        proposal = cleaning.Cleaning(cluster, cleaning.Space("", [], 0, 0, shelf_items.measure(cluster)))
        proposal = proposal.with_unneeded(time.time() + HOURS)
        assert len(proposal.items) == 1
        submission = prepared(route, cluster)
        with ThreadPoolExecutor() as pool:
            sending = pool.submit(send, submission)
            sending.result() if pause is None else time.sleep(pause)
            done = cleaning.send(proposal)
            sending.result()
        run = route.run_folder(submission.run.id)
        assert contents(content_of(run)) == contents(route.folder / "data")
        assert (content_of(run).parent / "ready").exists()
        assert pause is not None or (not done.items and "has taken it meanwhile" in done.notes[0])
