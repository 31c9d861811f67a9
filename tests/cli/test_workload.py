import json
import signal
import subprocess
import uuid
from pathlib import Path

import pytest

from jobtui.services.workload.replay import MAX_JOBS
from tests.cluster.access import eventually
from tests.processes import running
from tests.routes import on
from tests.terminal import Terminal

EXAMPLE = Path(__file__).parents[2] / "examples/workloads/lab.yaml"


def schedule(route, *jobs):
    path, prefix = route.folder / "schedule.json", f"load-{uuid.uuid4().hex[:6]}"
    filled = [{"at": 0, "user": "ann", "name": f"{prefix}-{n}", "duration": 1} | job for n, job in enumerate(jobs)]
    path.write_text(json.dumps(filled))
    return path, prefix


def queued(route, prefix):
    return [job for job in route.json("queue") if job["name"].startswith(prefix)]


@on("local")
def test_the_example_gives_the_same_schedule_for_ever(route):
    first = route.json("workload", "generate", EXAMPLE, "--seed", 1)[0]
    assert first == {
        "at": 50.831,
        "user": "tuner2",
        "name": "lkqmnrjxpw",
        "priority": 53,
        "duration": 36,
        "memory": 559,
        "cpus": 1,
        "group": "group-0",
        "exit_code": 0,
    }


@on("local", "slurm", "slurm-no-accounting", "htcondor", "htcondor-openssh")
def test_a_replay_runs_real_jobs_and_measures_them(route):
    path, prefix = schedule(
        route,
        {"duration": 20, "group": "g", "priority": 90, "cpus": 2, "memory": 300},
        {"at": 30, "duration": 10, "group": "g", "user": "bob $(touch x)'"},
        {"at": 30, "duration": 0, "exit_code": 4},
    )
    found = route.json("workload", "run", path, "--label", "one", "--time-scale", 0.1, "--yes")
    assert [job["standing"] for job in found["jobs"]] == ["finished", "finished", "unfinished"]
    first = found["jobs"][0]
    assert first["overhead"] == first["turnaround"] - 2 >= 0
    assert {user: row["jobs"] for user, row in found["users"].items()} == {"ann": 2, "bob $(touch x)'": 1}
    assert found["groups"]["g"]["wait_last"] >= 2
    assert route.json("workload", "report")["overall"]["unfinished"] == 1
    (row,) = route.json("history", "--label", "workload=one", "--label", "user=ann", "--label", "group=g")
    assert (row["name"], row["cpus"]) == (f"{prefix}-0", 2)
    assert 300 <= row["memory"] <= 384  # HTCondor hands out memory in steps


@on("local", "slurm-paramiko", "htcondor-openssh")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP], ids=["interrupt", "hangup"])
def test_interrupting_cancels_what_it_submitted_and_nothing_else(route, number):
    path, prefix = schedule(route, {"duration": 200}, {"duration": 200}, {"at": 200})
    bystander = route.submit(command="true", schedule={"not_before": "2037-01-01"})
    argv = route.argv("workload", "run", path, "--label", "cut", "--yes")
    with running(argv, stderr=subprocess.PIPE, text=True) as player:
        try:
            eventually(lambda: len(queued(route, prefix)) == 2)
        finally:
            player.send_signal(number)
        assert "cancelled 2 jobs" in player.stderr.read()
        assert player.wait() == 1
    assert not queued(route, prefix)
    assert route.queued(bystander)
    jobs = route.json("workload", "report", "cut")["jobs"]
    assert [bool(job["id"]) for job in jobs] == [True, True, False]
    assert jobs[2]["standing"] == "unscheduled"


@on("slurm", "htcondor")
def test_a_job_that_fits_no_node_counts_as_unscheduled(route):
    path, prefix = schedule(route, {"memory": 9_000_000})
    done = route.run("workload", "run", path, "--timeout", "4s", "--yes", "--json", status=1)
    assert json.loads(done.stdout)["overall"]["unscheduled"] == 1
    assert {"slurm": "refused 1 job", "htcondor": "cancelled 1 job"}[route.name] in done.stderr
    assert not queued(route, prefix)


@on("local")
def test_it_states_the_load_asks_and_shows_progress(route):
    path, _ = schedule(route, {"duration": 200})
    with Terminal(route.argv("workload", "run", path)) as terminal:
        terminal.wait_for("[y/N]")
        assert "1 job of 1 user" in terminal.screen
        assert not (route.folder / "runs").exists()
        terminal.press("y", "Enter")
        terminal.wait_for("1 running")
        assert "Submitted" in terminal.screen
        terminal.press("C-c")
        terminal.wait_for("cancelled 1 job")


@on("local")
def test_two_replays_side_by_side(route):
    path, prefix = schedule(route, {"duration": 4}, {"exit_code": 1})
    for label, scale in (("slow", 1), ("fast", 0.01)):
        assert "(all)" in route.run("workload", "run", path, "--label", label, "--time-scale", scale, "-y").stdout
    first, second = route.json("workload", "compare", "slow", "fast")["jobs"]
    assert first["turnaround"]["baseline"] >= 4
    assert first["turnaround"]["ratio"] == first["turnaround"]["baseline"] / max(1, first["turnaround"]["candidate"])
    assert second["turnaround"] == {"baseline": None, "candidate": None, "ratio": 1}
    done = route.run("workload", "compare", "slow", "fast", "--candidate-profile", route.name)
    assert f"{prefix}-0" in done.stdout
    assert "time scales differ" in done.stderr
    assert "already" in route.run("workload", "run", path, "--label", "slow", "-y", status=2).stderr
    assert "did you mean slow?" in route.run("workload", "report", "slo", status=2).stderr


@on("local")
@pytest.mark.parametrize(
    ("count", "options", "message"),
    [
        (1, [], "nothing was done"),
        (1, ["-y", "--label", "../up"], "cannot be a replay's label"),
        (1, ["-y", "--time-scale", "nan"], "more than zero"),
        (1, ["-y", "--time-scale", "1e9"], "limit of 14 days"),
        (1, ["-y", "--timeout", "5"], "needs a unit"),
        (0, ["-y"], "has 0 jobs"),
        (MAX_JOBS + 1, ["-y"], f"1 to {MAX_JOBS:,}"),
    ],
)
def test_nothing_is_submitted_on_bad_input(route, count, options, message):
    path, _ = schedule(route, *[{}] * count)
    assert message in route.run("workload", "run", path, *options, status=2).stderr
    assert not (route.folder / "runs").exists()
