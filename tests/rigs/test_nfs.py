"""A home that each host caches by itself. Unless told to look again, a host is up to a minute behind the others."""

import shutil
import time

import pytest

from tests.cluster.access import eventually
from tests.routes import CLUSTERS, on, until_file
from tests.software import packages
from tests.software.mirror import write

pytestmark = pytest.mark.only_on("guest")
SOON = 20  # seconds; emulation is slow, and a cache would take 30 to 60


def seconds_until(probe):
    start = time.monotonic()
    eventually(probe, pause=0.5)
    return time.monotonic() - start


@on("slurm")
def test_a_cancel_reaches_packed_tasks_within_seconds(route):
    command = f"touch began.{{n}}; {until_file('go.{n}')}; touch ended.{{n}}"
    id = route.submit(command=command, sweep={"n": "0..3"}, workers=1)
    eventually((route.folder / "began.0").exists)
    for task in (2, 0):
        route.run("cancel", "--yes", f"{id}.job_{task}")
    assert seconds_until((route.folder / "began.1").exists) < SOON
    for task in range(4):
        (route.folder / f"go.{task}").touch()
    route.wait_for(id, ["cancelled", "completed", "cancelled", "completed"])
    assert not (route.folder / "began.2").exists()


@on(*CLUSTERS)
def test_following_a_job_that_waits_prints_its_output(route):
    later = time.strftime("%FT%T", time.localtime(time.time() + 12))
    assert route.run("run", "-y", "--set", f"schedule.not_before={later}", "-f", "--", "echo", "hi").stdout == "hi\n"


@on("slurm")
def test_a_first_metric_shows_within_seconds_and_the_last_with_the_end(route):
    # Perl neither closes its log nor starts a program, either of which would send the line to the server.
    program = """$| = 1; print "loss=0.9\\n"; open M, ">m.jsonl"; syswrite M, qq({"size": 1}\\n); mkdir "printed";
        until (-e "go") { sleep 1; open D, "$ENV{PWD}" } print "loss=0.1\\n"; syswrite M, qq({"size": 2}\\n)"""
    (route.folder / "quiet.pl").write_text(program)
    id = route.submit(command=f"{until_file('start')}; perl quiet.pl", metrics={"files": ["m.jsonl"]})

    def result():
        [task] = route.json("results", id, status=None)
        return task["state"], task["metrics"]

    route.wait_for(id, ["running"])
    assert result() == ("running", {})
    (route.folder / "start").touch()
    eventually((route.folder / "printed").exists)
    assert seconds_until(lambda: result() == ("running", {"loss": 0.9, "size": 1})) < SOON
    route.run("fetch", id, "--out", "fetched")
    (route.folder / "go").touch()
    assert eventually(lambda: (now := result())[0] == "completed" and now)[1] == {"loss": 0.1, "size": 2}
    route.run("fetch", id, "--out", "fetched")
    assert [log.read_text() for log in route.folder.glob("fetched/logs/*.out")] == ["loss=0.9\nloss=0.1\n"]
    assert "loss=0.1" in route.run("logs", id, "--grep", "loss").stdout


@on("slurm")
def test_a_request_to_save_reaches_a_further_node_within_seconds(route):
    command = """trap 'touch saved.$JOBTUI_NODE_RANK; exit 85' USR1; touch ready.$JOBTUI_NODE_RANK
        while sleep 0.5; do :; done"""
    (route.folder / "rank.sh").write_text(command)
    fields = {"resources": {"nodes": 2, "time": "1h"}, "mpi": {"launcher": "srun"}, "checkpoint": True}
    id = route.submit(command="bash rank.sh", **fields)
    eventually(lambda: len(list(route.folder.glob("ready.*"))) == 2)
    route.shell(f"scancel --batch --signal=USR1 {route.tasks(id)[0]['id']}")
    assert seconds_until(lambda: len(list(route.folder.glob("saved.*"))) == 2) < SOON


@on("slurm")
def test_software_and_data_that_other_hosts_prepared_are_seen_at_once(route):
    wheels = route.folder / "wheels"
    shutil.copytree(packages.fetched() / "wheels", wheels)
    shutil.copy(packages.fetched() / "bin/uv", route.folder)
    description = '[project]\nname = "a"\nversion = "1"\ndependencies = ["idna==3.7"]\n'
    description += f'[tool.uv]\nno-index = true\nfind-links = ["{wheels}"]\n'
    write(route.folder, {"project/pyproject.toml": description, "data/word": "shared\n"})
    spec = {"software": "pyproject.toml", "setup": f"export PATH={route.folder}:$PATH", "sweep": {"n": "0..1"}}
    command = "python -c 'import idna; print(idna.__version__)'; cat data/word"
    id = route.submit(**spec, command=command, files={"upload": "project", "data": ["data"]})
    route.wait_for(id, ["completed"] * 2)
    assert route.log(id, "--task", 1) == "3.7\nshared\n"
