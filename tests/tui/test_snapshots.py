"""How the main screens look. After a wanted change: pytest tests/tui/test_snapshots.py --snapshot-update"""

import time

import pytest

from jobtui.model.job import Job
from jobtui.policy.summary import summary_of
from jobtui.services.feed.overview import Overview
from jobtui.services.feed.poller import Feed
from jobtui.services.status.foreign import fold
from jobtui.store import profiles, settings
from jobtui.tui.app import JobTui

NOW = 1_800_000_000
SMALL, LARGE = (80, 24), (160, 48)
DRAFT = {
    "name": "train",
    "command": "python train.py --lr {lr} --seed {seed}",
    "resources": {"cpus": "8", "memory": "32G", "time": "9d", "gpus": {"models": ["v100"]}},
    "sweep": {"lr": ["0.1", "0.01", "1e-3"], "seed": "0..3"},
}


class StillFeed(Feed):
    """Shows given rows, so that the picture is always the same."""

    def __init__(self, profile, overview):
        super().__init__(profiles.load(profile))
        self.latest = overview

    def _run(self):
        pass


def queue(log):
    def task(index, state, **facts):
        return Job(f"7_{index}", "7", index, "lr-search", state, submitted=NOW - 900, stdout=str(log), **facts)

    array, *alone = fold([
        task(0, "completed", started=NOW - 800, ended=NOW - 300, exit_code=0),
        task(1, "failed", started=NOW - 800, ended=NOW - 700, exit_code=3),
        task(2, "running", started=NOW - 290, node="gpu1"),
        task(3, "pending", reason="Resources"),
        Job("5", "5", name="run[/data]", state="held", reason="JobHeldUser", submitted=NOW - 4000),
        Job("4", "4", name="big", state="failed", native_state="TIMEOUT", started=NOW - 9000, ended=NOW - 5400),
    ])  # fmt: skip
    return Overview([summary_of(array), *alone], {array.id: array}, asked=NOW)


@pytest.fixture
def looks_right(snap_compare, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: NOW)

    def compare(feed, size, keys, awaited):
        async def use(pilot):
            await pilot.press(*keys)
            while awaited not in pilot.app.export_screenshot(simplify=True).replace("&#160;", " "):
                await pilot.pause(0.1)
            await pilot.pause(0.3)

        return snap_compare(JobTui(feed), terminal_size=size, run_before=use)

    return compare


@pytest.mark.parametrize(("size", "theme"), [(SMALL, "dark"), (LARGE, "light")], ids=["small", "large"])
def test_jobs(looks_right, home, size, theme):
    settings.remember("theme", f"jobtui-{theme}")
    # It holds no metric, since a note on the row would come at no fixed moment.
    (home / "log").write_text("epoch 1 \x1b[32mis saved\x1b[0m\nepoch 2 10%\r60%")
    assert looks_right(StillFeed("local", queue(home / "log")), size, [], "60%")


def test_no_jobs(looks_right):
    assert looks_right(StillFeed("local", Overview([], asked=NOW)), SMALL, [], "No jobs")


def test_no_answer(looks_right):
    assert looks_right(StillFeed("slurm", Overview([], error="squeue was not found")), SMALL, [], "Cannot reach")


@pytest.mark.parametrize("size", [SMALL, LARGE], ids=["small", "large"])
def test_compose(looks_right, size):
    settings.remember("draft", {"plain": DRAFT})
    assert looks_right(StillFeed("nyu-greene", Overview([])), size, ["n"], "sets time")


def test_templates(looks_right):
    assert looks_right(StillFeed("local", Overview([], asked=NOW)), SMALL, ["3"], "description:")
