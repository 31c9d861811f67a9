"""Workers that share a sweep."""

import json
import os
import signal
from pathlib import Path

import pytest

from tests.cluster.access import eventually

KILL_WORKER = "kill -9 ${jobtui_script_pid:-$$}"  # under dash, $$ is the task's own shell


def last_lines():
    """By the task's position."""
    lines = [json.loads(line) for path in Path("journal").glob("*.tasks") for line in path.read_text().splitlines()]
    return {int(line["id"].rpartition("_")[2]): line for line in lines}


def states():
    return [line["state"] for _, line in sorted(last_lines().items())]


def test_each_task_runs_once_with_its_own_log_and_exit_code(node):
    node.render("local", command="echo {n} | tee -a ran; [ {n} != 7 ] || exit 4", sweep={"n": "0..299"}, workers="3")
    assert sorted(worker.wait(60) for worker in [node.start(n) for n in range(3)]) == [0, 0, 1]
    assert sorted(map(int, Path("ran").read_text().split())) == list(range(300))
    assert {n: line["exit_code"] for n, line in last_lines().items() if line["state"] != "completed"} == {7: 4}
    assert Path("logs/run.job_299.out").read_text() == "299\n"


def test_a_task_has_its_own_time_limit_and_retries(node):
    command = "case {n} in 0) sleep 600 ;; 1) [ $JOBTUI_ATTEMPT = 2 ] ;; esac"
    node.render(
        "local", command=command, sweep={"n": "0..2"}, workers="1", resources={"time": "2s"}, retry={"attempts": "1"}
    )
    assert node.run()[0] == 1
    lines = last_lines()
    assert (states(), lines[0]["cause"], lines[1]["attempts"]) == (["failed", "completed", "completed"], "timeout", 2)


def test_a_task_is_cancelled_while_it_runs_or_waits(node):
    node.render("local", command="touch ran.{n}; [ {n} != 0 ] || sleep 600", sweep={"n": "0..2"}, workers="1")
    worker = node.start()
    eventually(Path("ran.0").exists, pause=0.05)
    for position in (1, 0):
        Path(f"packs/run.job/jobtui-cancelled/{position}").touch()
    worker.wait(30)
    assert (states(), Path("ran.1").exists()) == (["cancelled", "cancelled", "completed"], False)


@pytest.mark.parametrize(
    "end",
    [lambda pid: os.kill(pid, signal.SIGKILL), lambda pid: os.killpg(pid, signal.SIGTERM)],
    ids=["killed", "stopped"],
)
def test_the_task_of_a_worker_that_ends_is_run_by_another_and_never_twice_at_once(node, end):
    command = "flock -n lock.{n} sh -c '[ {n} != 0 ] || [ -e first ] || { touch first; sleep 600; }'"
    node.render("local", command=command, sweep={"n": "0..3"}, workers="2")
    doomed = node.start(0)
    eventually(Path("first").exists, pause=0.05)
    end(doomed.pid)
    doomed.wait(30)
    assert (node.run(1)[0], states()) == (0, ["completed"] * 4)


def test_a_task_that_is_killed_just_before_its_worker_is_run_again(node):
    kills = f"touch first; {{ sleep 0.1; {KILL_WORKER}; }} & exit 137"
    node.render("local", command=f"[ -e first ] || {{ {kills}; }}", sweep={"n": "0..1"}, workers="1")
    assert (node.run()[0], states()) == (-9, ["running"])
    assert (node.run()[0], states()) == (0, ["completed"] * 2)


def test_a_task_of_a_worker_that_lives_is_left_to_it(node):
    node.render("local", command="echo {n} >>ran; [ {n} != 0 ] || sleep 600", sweep={"n": "0..1"}, workers="2")
    node.start(0)
    eventually(Path("ran").exists, pause=0.05)
    assert (node.run(1)[0], states(), Path("ran").read_text()) == (0, ["running", "completed"], "0\n1\n")


def test_a_task_that_ends_every_worker_fails_in_the_end(node):
    node.render("local", command="[ {n} != 0 ] || " + KILL_WORKER, sweep={"n": "0..1"}, workers="1")
    assert [node.run()[0] for _ in range(4)] == [-9, -9, -9, 1]
    assert (states(), last_lines()[0]["cause"]) == (["failed", "completed"], "ends-workers")


def test_a_worker_starts_no_task_that_it_has_no_time_for(node):
    profile = {"limits": [{"max_time": "10m"}]}
    node.render("local", profile, command="true", sweep={"n": "0..1"}, workers="1", resources={"time": "10m"})
    assert (node.run()[0], states()) == (75, ["completed"])
    assert (node.run()[0], states()) == (0, ["completed"] * 2)
