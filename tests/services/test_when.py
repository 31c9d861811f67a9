"""A job waits for one GPU model while others stand idle."""

import re
import time
from pathlib import Path

import pytest
import yaml

from tests.cluster.access import eventually
from tests.cluster.link import Link
from tests.routes import ROUTES, on, until_file

BUSY = {"slurm": "v100", "htcondor": "Tesla K40m"}
HOLD_AND_QUEUE_ONE_MORE = {
    "slurm": "sbatch --parsable -p gpu --gres=gpu:v100:2 -t 120 -a 0-1 -o /dev/null --wrap 'sleep 280'",
    "htcondor": "condor_submit -terse executable=/bin/sleep arguments=280 request_gpus=1 allowed_execute_duration=7200"
    " 'require_gpus=GlobalMemoryMb < 12000' /dev/null -queue 2",
}


@pytest.fixture
def busy_model(route):
    """Bob has all of it for two hours, and another job of his waits for it."""
    id = re.search(r"\d+", route.cluster.run(HOLD_AND_QUEUE_ONE_MORE[route.scheduler], "bob"))[0]
    is_slurm = route.scheduler == "slurm"
    running = f"squeue -h -t R -j {id}" if is_slurm else f"condor_status -const 'JobId == \"{id}.0\"' -af Name"
    try:
        eventually(lambda: route.cluster.run(running, "bob").strip(), 120, pause=1)
        yield BUSY[route.scheduler]
    finally:
        route.cluster.run(f"{'scancel' if is_slurm else 'condor_rm'} {id}", "bob")


@on("slurm-openssh", "htcondor-bindings")
def test_when_and_why_name_an_idle_model_and_the_fix_starts_the_job_there(route, busy_model):
    job = {"command": until_file("go"), "resources": {"time": "30m", "gpus": {"models": [busy_model]}}}
    spec = route.spec(**job)
    places = eventually(lambda: (found := route.json("when", spec))[0]["basis"] == "free now" and found, pause=2)
    [own] = [place for place in places if not place["changes"]]
    assert (own["profile"], own["gpu"]) == (route.name, busy_model)
    assert places[0]["gpu"] != busy_model
    assert abs(places[0]["start"] - time.time()) < 60
    if route.scheduler == "slurm":
        assert (own["partition"], own["basis"]) == ("gpu", "dry run")
        assert own["start"] > time.time() + 6600
    else:
        assert "in use, the first until" in own["note"]

    id = route.submit(**job, placement={"partition": "gpu"} if route.scheduler == "slurm" else {})
    found = eventually(lambda: (found := route.json("why", id))["remedy"] and found, pause=2)
    [holder] = found["holders"]
    assert (holder["user"], list(holder["gpus"])) == ("bob", [busy_model])
    assert abs(holder["first_end"] - time.time() - 7200) < 300
    assert found["ahead"] is not None
    assert found["share"]
    assert "would start sooner" in found["advice"]
    assert found["fix"]["resources.gpus.models"] not in (busy_model, "mi50")

    eventually(lambda: not route.run("why", id, "--fix", "--yes", status=None).returncode, pause=2)
    route.wait_for(id, ["running"])


@on("slurm-paramiko")
def test_dry_runs_are_few_and_kept_and_a_silent_cluster_holds_up_no_other(route, tmp_path):
    counting = route.stand_in("sbatch", f'echo >>{route.folder}/probes; exec $tool "$@"')
    hiding = route.stand_in("sinfo", "echo Access/permission denied >&2; exit 1")  # so any partition may be real
    many = [{"name": "cpu", "default": True}, *({"name": f"other{n}"} for n in range(20))]
    route.configure(tools={"commands": counting | hiding}, partitions=many)
    spec, probes = route.spec(command="true", resources={"time": "5m"}), route.folder / "probes"
    first = route.run("when", spec)
    assert "13 more places" in first.stderr
    assert "other" not in first.stdout  # Slurm has no such partitions
    assert probes.read_text().count("\n") == 8

    with Link(tmp_path) as link:
        link.go_silent()
        silent = {"scheduler": "slurm", "ssh": ROUTES[route.name]["ssh"] | {"config": str(link.ssh_config)}}
        (Path.home() / ".config/jobtui/profiles/silent.yaml").write_text(yaml.safe_dump(silent))
        done = route.run("when", spec, "--all", "--timeout", 8, "--json")
    assert "silent is left out: no answer" in done.stderr
    assert [place["profile"] for place in yaml.safe_load(done.stdout)] == [route.name]
    assert probes.read_text().count("\n") == 8


@on("slurm")
def test_a_job_that_fits_nowhere_is_told_why(route):
    spec = route.spec(command="true", resources={"cpus": 5000})
    assert "no place where it could run" in route.run("when", spec, status=2).stderr
