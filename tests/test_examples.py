"""The specs in examples/ run as they are, but for what only this site can say."""

import json
import shutil
from pathlib import Path

from tests.routes import CLUSTERS, MULTI_NODE, OPEN_MPI_OPTIONS, on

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
