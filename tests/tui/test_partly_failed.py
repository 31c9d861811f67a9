"""A run of which most tasks completed and a few failed."""

import json
import re
import subprocess
import sys

import pytest

from jobtui.model.group import Group
from jobtui.policy.brief import standing
from jobtui.store import runs
from tests.records import ended_job, ended_run, record
from tests.tui.scripted import session

FAILED = (22, 30, 39)


@pytest.fixture
def samples(home):
    jobs = [
        ended_job(9 * 86400, state="failed", exit_code=3) if n in FAILED else ended_job(9 * 86400) for n in range(40)
    ]
    record(home, group := ended_run("align", *jobs))
    return group


@pytest.mark.parametrize(
    ("states", "words"),
    [
        ("completed completed failed", "2 of 3 done, 1 failed"),
        ("completed failed cancelled", "1 of 3 done, 1 failed"),
        ("failed failed cancelled", "failed"),
        ("completed cancelled", "partial"),
        ("completed failed running", "running"),
        ("completed completed", "completed"),
    ],
)
def test_only_an_ended_run_with_both_kinds_of_task_reads_as_a_share(states, words):
    assert standing(Group.of("7", [ended_job(state=state) for state in states.split()])) == words


@pytest.mark.parametrize("is_large", [False, True])
async def test_jobs_shows_the_share_and_opens_at_the_first_failure(samples, monkeypatch, is_large):
    if is_large:
        monkeypatch.setattr(runs, "OPTIONAL_BYTES", 100)
    async with session("local", size=(80, 24)) as tui:
        await tui.until(lambda: re.search(r"align +37 of 40 done .*✗3", tui.screen))
        await tui.press("enter")
        await tui.until(lambda: re.search(r"▌ 22 +failed", tui.screen))
        await tui.wait_for("task 22 · failed")


async def test_history_shows_the_share_and_opens_at_the_first_failure(samples):
    async with session("local", size=(80, 24)) as tui:
        await tui.press("5")
        await tui.until(lambda: re.search(r"align +37 of 40 done ✗3", tui.screen))
        await tui.press("enter")
        await tui.until(lambda: re.search(r"▌ 22 +failed", tui.screen))


@pytest.mark.parametrize("command", ["history", "clean"])
def test_a_command_prints_the_share_and_its_json_keeps_the_state(samples, command):
    def printed(*options):
        argv = [sys.executable, "-m", "jobtui", "-p", "local", command, *options]
        return subprocess.run(argv, capture_output=True, text=True, check=True).stdout

    assert "37 of 40 done, 3 failed" in printed()
    data = json.loads(printed("--json"))
    assert [run["state"] for run in (data["runs"] if command == "clean" else data)] == ["failed"]
