"""The specs in examples/ run as they are, but for what only this site can say."""

import json
import shutil
from pathlib import Path

from tests.cluster.access import eventually
from tests.listener import Listener
from tests.routes import CLUSTERS, MULTI_NODE, OPEN_MPI_OPTIONS, SCHEDULERS, on
from tests.torchrun import torchrun_setup

EXAMPLES = Path(__file__).parents[1] / "examples"


def run_example(route, name, *changes):
    shutil.copytree(EXAMPLES / name, route.folder / name)
    settings = [word for change in changes for word in ("--set", change)]
    route.submitted.append(route.json("submit", f"{name}/job.yaml", "--wait", *settings)["id"])
    return route.submitted[-1]


@on(*CLUSTERS)
def test_the_training_sweep(route):
    route.run("fetch", run_example(route, "train", "placement.partition=gpu"), "--out", "back")
    results = [json.loads(path.read_text()) for path in sorted(route.folder.glob("back/outputs/*/results/*.json"))]
    assert [(result["lr"], result["seed"]) for result in results] == [
        (lr, n) for lr in (0.1, 0.01, 1e-3) for n in (0, 1)
    ]
    assert all(result["gpu"] for result in results)


@on("local", "slurm-paramiko", "htcondor-openssh")
def test_the_pipeline(route):
    if route.scheduler == "htcondor":
        route.configure(htcondor={"shared_filesystem": False})
    assert route.log(run_example(route, "pipeline"), "--step", "merge") == f"{sum(range(4001))}\n"


@on(*MULTI_NODE)
def test_mpi(route):
    id = run_example(route, "mpi", f"mpi.options={OPEN_MPI_OPTIONS}")
    assert route.log(id, "--step", "solve") == "pi = 3.141593 from 4 ranks\n"


@on(*CLUSTERS)
def test_the_container(route):
    assert route.log(run_example(route, "container", "container.image=/opt/busybox-image")) == "3 /data/words.txt\n"


@on(*MULTI_NODE)
def test_torchrun(route):
    id = run_example(route, "torchrun", f"setup={torchrun_setup(route.folder)}")
    assert route.log(id) == "4 ranks add up to 10\n"


@on("htcondor-openssh")
def test_the_checkpoint(route):
    route.configure(htcondor={"shared_filesystem": False})
    id = run_example(route, "checkpoint", "command=python3 primes.py --seconds 5", "checkpoint.before=117s")
    assert route.tasks(id)[0]["part"] > 1
    route.run("fetch", id, "--out", "back")
    result = json.loads((route.folder / "back/outputs/primes.json").read_text())
    assert route.log(id).endswith(f"{result['primes']} primes up to {result['number']}\n")


@on(*SCHEDULERS)
def test_packing(route):
    id = run_example(route, "packing")
    assert route.states(id) == ["completed"] * 200
    assert route.log(id, "--task", 199) == "40000\n"


@on("local", "slurm-paramiko", "htcondor-openssh")
def test_the_notice(route):
    with Listener() as listener:
        id = run_example(route, "notice", f"notify.url={listener.url}")
        [post] = eventually(lambda: listener.posts)
    assert post["text"] == "overnight completed: 1 completed, 0 failed, 0 cancelled"
    [summary] = eventually(lambda: list(route.folder.glob(f"runs/**/{id}/summary.txt")))
    assert eventually(summary.read_text) == post["text"] + "\n"
