"""`jobtui usage` on real schedulers. Their GPUs are simulated, so nvidia-smi is a stand-in."""

import shutil
import time

import pytest

from tests.cluster.access import eventually
from tests.routes import CLUSTERS, SCHEDULERS, on

# It holds as many MiB as it is told, and computes a little, until the test lets it go.
WORK = """import os, sys, time
kept = b"x" * int(sys.argv[1]) * 2**20
print("working", flush=True)
while not os.path.exists(sys.argv[2]):
    sum(range(100000))
    time.sleep(0.05)
"""
# Each GPU has a figure of its own.
UUIDS = ["a4000001", "a4000002", "60000001", "40000001"]
GPUS = "".join(f"{n}, GPU-{uuid}-0f, {10 * n + 50}, {1000 * n + 1000}, 40960\n" for n, uuid in enumerate(UUIDS))


def working(route, size):
    (route.folder / "work.py").write_text(WORK)
    return f"python3 {route.folder}/work.py {size} {route.folder}/go"


def once(route, id, holds):
    seen = []
    try:
        eventually(lambda: seen.append(route.json("usage", id)) or all(map(holds, seen[-1])), 90, pause=1)
    except AssertionError as error:
        raise AssertionError(f"{error}: last saw {seen[-1]}") from None
    return seen[-1]


def is_working(task):
    return task["state"] == "running" and (task["memory"] or 0) >= 60


def ended(route, id):
    (route.folder / "go").touch()
    return once(route, id, lambda task: task["state"] == "completed")


@on(*SCHEDULERS)
def test_a_task_shows_its_own_use_while_it_runs_and_afterwards(route):
    (route.folder / "nvidia-smi").write_text(f"#!/bin/sh\nprintf '{GPUS}'\n")
    (route.folder / "nvidia-smi").chmod(0o755)
    choose = "; export CUDA_VISIBLE_DEVICES=2" * (route.name == "local")
    id = route.submit(
        setup=f"PATH=$PWD:$PATH{choose}",
        command=f"echo ${{_CONDOR_AssignedGPUs:-$CUDA_VISIBLE_DEVICES}} >given; {working(route, 60)}",
        resources={"cpus": 4, "memory": "300M", "gpus": {"count": 1, "models": ["v100"] * (route.name == "slurm")}},
        **({"placement": {"partition": "gpu"}} if route.name == "slurm" else {}),
    )
    (task,) = once(route, id, is_working)
    given = (route.folder / "given").read_text().strip().removeprefix("GPU-")
    number = UUIDS.index(given) if given in UUIDS else int(given)
    gpu = pytest.approx(number / 10 + 0.5, abs=0.01), 1000 * number + 1000
    assert (task["index"], task["gpu"], task["gpu_memory"]) == (0, *gpu)
    assert task["memory"] < 90 and 0 <= task["cpu"] < 0.3 and abs(task["last_output"] - time.time()) < 120
    assert "of 4 CPUs" in task["verdict"] and "of 4 CPUs" in route.run("usage", id).stdout
    (task,) = ended(route, id)
    assert (task["gpu"], task["gpu_memory"]) == gpu and task["cpu"] > 0 and route.log(id) == "working\n"
    shutil.rmtree(next(route.folder.glob(f"runs/**/{id}/usage")))  # as a run of an earlier release is
    (task,) = once(route, id, lambda task: (task["memory"] or 0) >= 60 and task["cpu"] is not None)
    assert task["gpu"] is None and task["last_output"]


@on("slurm-openssh")
def test_packed_tasks_are_told_apart_and_history_has_their_peak(route):
    id = route.submit(command=working(route, "{size}"), sweep={"size": [60, 120]}, workers=2)
    small, large = once(route, id, lambda task: is_working(task) and task["memory"] > 60 + 60 * task["index"])
    assert small["memory"] < 90 and large["memory"] < 150 and small["gpu"] is None
    ended(route, id)
    (row,) = eventually(lambda: route.json("history", "--name", id), 60, pause=1)
    assert 120 < row["memory_used"] < 150 and row["cpu_use"] > 0


@on("slurm")
@pytest.mark.parametrize("launcher", ["srun", None])
def test_a_further_node_is_sampled_too(route, launcher):
    command = working(route, "$((20 + 60 * JOBTUI_NODE_RANK))")
    how = {"command": command, "mpi": {"launcher": launcher}} if launcher else {"command": f"srun sh -c '{command}'"}
    id = route.submit(resources={"nodes": 2}, **how)
    (task,) = once(route, id, lambda task: (task["memory"] or 0) > 80)
    assert task["memory"] < 100  # the fuller node's, and not the sum


@on("htcondor-paramiko")
def test_without_shared_files_the_samples_are_read_on_the_node_and_come_home(route):
    route.configure(htcondor={"shared_filesystem": False})
    common = {"command": f"rm -f .jobtui-usage; {working(route, 60)}", "resources": {"memory": "300M"}}
    ids = [
        route.submit(**common),
        route.submit(**common, files={"outputs": ["*.txt"]}),
        route.submit(**common, sweep={"n": [1]}, workers=1),
    ]
    for id in ids:  # the scheduler knows nothing of output
        once(route, id, lambda task: is_working(task) and task["last_output"])
    for id in ids:
        assert ended(route, id)[0]["memory"] >= 60
        assert [bool(path.read_text()) for path in route.folder.glob(f"runs/**/{id}/usage/*")] == [True]
    assert not list(route.folder.glob(".jobtui*"))


@on(*CLUSTERS)
def test_another_tools_job_is_asked_of_the_scheduler(route):
    (route.folder / "job.sh").write_text(f"#!/bin/sh\n{working(route, 60)}\n")
    (route.folder / "job.sh").chmod(0o755)
    (route.folder / "job.sub").write_text("executable = job.sh\noutput = out\nrequest_memory = 300M\nqueue 2\n")
    submit = "sbatch --parsable --array=0-1 job.sh" if route.name == "slurm" else "condor_submit -terse job.sub"
    id = route.shell(submit).strip().partition(".")[0]
    route.submitted.append(id)
    tasks = once(route, id, lambda task: is_working(task) and task["cpu"] is not None and task["last_output"])
    assert [(task["index"], task["gpu"]) for task in tasks] == [(0, None), (1, None)]


@on("slurm")
@pytest.mark.not_on("guest", reason="its sites count by cgroup")
def test_a_sweeps_memory_is_counted_as_a_polling_site_enforces_it(route):
    forks = "import os, time; data = b'x' * 60 * 2**20; os.fork(); os.fork(); time.sleep(600)"
    id = route.submit(command=f'python3 -c "{forks}"', sweep={"n": [1, 2]}, resources={"memory": "600M"})
    assert all(task["memory"] < 330 for task in once(route, id, lambda task: (task["memory"] or 0) >= 240))


@pytest.mark.only_on("guest")
@on("slurm")
def test_a_peak_that_may_be_page_cache_is_not_taken_from_the_accounts(route):
    reads = f"head -c 300M /dev/zero >/var/tmp/{route.folder.name}; rm /var/tmp/{route.folder.name}"
    id = route.shell(f"sbatch -W --parsable --mem=100M --wrap '{reads}'").strip()
    assert int(eventually(lambda: route.shell(f"sacct -nP --noconvert -j {id}.batch -o MaxRSS").strip("K\n"))) > 90_000
    assert route.json("usage", id)[0]["memory"] is None
