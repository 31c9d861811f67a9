"""What each node of a job knows of the others."""

import re

import pytest

from tests.routes import MULTI_NODE, OPEN_MPI_OPTIONS, on
from tests.torchrun import torchrun_setup

TWO_NODES = {"nodes": 2, "time": "5m"}
BOTH_NODES = ["0 of 2 under login", "1 of 2 under login"]


def tell(file):
    return f'echo "$JOBTUI_NODE_RANK of $JOBTUI_NODES under $JOBTUI_HEAD_NODE" >>{file}'


def told(route, name):
    return sorted((route.folder / name).read_text().splitlines())


@on(*MULTI_NODE)
def test_every_node_knows_its_rank_and_the_head(route):
    steps = [
        {"name": "srun", "command": tell("srun"), "mpi": {"launcher": "srun"}},
        {
            "name": "mpirun",
            "after": "srun",
            "command": tell("mpirun"),
            "mpi": {"launcher": "openmpi", "options": OPEN_MPI_OPTIONS, "node_setup": tell("prepared")},
        },
    ]
    if route.scheduler == "slurm":
        steps.append({"name": "own-srun", "command": f"srun sh -c '{tell('own-srun')}'"})
    route.submit("--wait", steps=steps, resources=TWO_NODES)
    for name in ["prepared", *(step["name"] for step in steps)]:
        assert told(route, name) == BOTH_NODES, name


@pytest.mark.disruptive
@on("htcondor")
def test_without_shared_files_the_head_is_named_as_the_pool_names_it(route):
    route.configure(htcondor={"client": "tools", "shared_filesystem": False})
    route.submit("--wait", command=tell(route.folder / "srun"), resources=TWO_NODES, mpi={"launcher": "srun"})
    assert told(route, "srun") == ["0 of 2 under localhost", "1 of 2 under localhost"]


@on(*MULTI_NODE)
def test_torchrun_is_told_where_to_meet_and_any_nodes_failure_is_the_jobs(route):
    # The first node's ranks would wait for ever, as they do for a peer that has gone.
    fails = 'until [ "$(wc -l <ranks)" = 4 ]; do sleep 0.2; done; echo "rank $RANK broke" >&2; exit 3'
    id = route.submit(
        "--wait",
        status=1,
        setup=torchrun_setup(route.folder),
        command=f'{tell("ranks")}; [ "$JOBTUI_NODE_RANK" = 1 ] || exec sleep 600; {fails}',
        resources=TWO_NODES | {"tasks_per_node": 2},
        mpi={"launcher": "torchrun", "options": "--max_restarts=0"},
    )
    assert (route.states(id), told(route, "ranks")) == (["failed"], sorted(BOTH_NODES * 2))
    log = route.log(id, "--stderr")
    assert re.search("rank [23] broke", log)  # torchrun does not wait for the other
    port = re.search(r"--master_port=(\d+)", log)[1]
    options = "--max_restarts=0 --nnodes=2 --nproc_per_node=2 --node_rank={} --master_addr=login --master_port={}"
    assert sorted(re.findall("(?m)^torchrun (.*)", log)) == [options.format(node, port) for node in (0, 1)]
