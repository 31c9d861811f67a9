"""What only an administrator can bring about on Slurm: a QoS limit, and a lost node."""

import pytest

from tests.cluster.access import eventually
from tests.routes import on, until_file

pytestmark = pytest.mark.disruptive

CONFIG = "/etc/slurm/slurm.conf"


def why_once(route, id, reason):
    return eventually(lambda: (found := route.json("why", id))["reason"].startswith(reason) and found, pause=1)


@pytest.fixture
def limited_qos(route):
    """One job at a time, of an hour at most."""
    route.cluster.root(
        "sacctmgr -i add qos small MaxJobsPerUser=1 MaxWall=60 && sacctmgr -i modify user alice set qos+=small && "
        f"echo AccountingStorageEnforce=limits >>{CONFIG} && scontrol reconfigure"
    )
    yield {"qos": "small"}
    route.cluster.root(
        f"scancel --qos=small; sed -i /^AccountingStorageEnforce/d {CONFIG} && scontrol reconfigure && "
        "until sacctmgr -i delete qos small; do sleep 1; done"
    )


@pytest.fixture
def node(route):
    yield "cpu2"
    route.cluster.root("scontrol update NodeName=cpu2 State=RESUME || true")
    eventually(lambda: route.cluster.root("sinfo -h -n cpu2 -p cpu -o %t").strip() == "idle", 120, pause=1)


@on("slurm")
def test_a_qos_limit_that_passes_is_told_from_one_that_never_will(route, limited_qos):
    too_long = route.submit(command="true", resources={"time": "2h"}, placement=limited_qos)
    found = why_once(route, too_long, "QOSMaxWall")
    assert (found["waiting_helps"], "more time than its QoS" in found["headline"]) == (False, True)
    short = {"resources": {"time": "10m"}, "placement": limited_qos}
    route.wait_for(route.submit(command=until_file("go"), **short), ["running"])
    second = route.submit(command="true", **short)
    assert why_once(route, second, "QOSMaxJobs")["waiting_helps"] is True
    (route.folder / "go").touch()
    route.wait_for(second, ["completed"])


@on("slurm")
def test_a_lost_node_is_named_as_the_cause(route, node):
    there = {"slurm": {"nodelist": node, "no-requeue": ""}}
    id = route.submit(command=until_file("go"), native=there)
    route.wait_for(id, ["running"])
    for state in ("DRAIN", "DOWN"):  # a node that is only down returns as soon as it answers
        route.cluster.root(f"scontrol update NodeName={node} State={state} Reason=test")
    route.wait_for(id, ["failed"])
    assert route.json("why", id)["headline"] == "Its node failed."
    waiting = route.submit(command="true", native=there)
    assert "down or drained" in why_once(route, waiting, "ReqNodeNotAvail")["headline"]


@on("slurm")
def test_a_sweep_is_split_at_a_small_limit_that_the_profile_does_not_know(route):
    def limit(size):
        route.cluster.root(f"sed -i 's/^MaxArraySize=.*/MaxArraySize={size}/' {CONFIG} && scontrol reconfigure")
        eventually(lambda: f"= {size}\n" in route.cluster.root("scontrol show config | grep MaxArraySize || true"))

    limit(11)
    try:
        id = route.submit("--wait", command="echo {n}", sweep={"n": "0..24"})
    finally:
        limit(10001)
    assert (route.states(id), route.log(id, "--task", 24)) == (["completed"] * 25, "24\n")
