"""Runs that earlier releases submitted are followed to their end, and rerun, by this one."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.routes import SANDBOX, on, until_file
from tests.services.projects import write

FIRST_RELEASE = "9926936"
LAST_WITH_ONE_WORKING_COPY = "bb03e16"
PROJECT = Path(__file__).parents[2]


@pytest.fixture
def first_release(tmp_path):
    return command_line_of(FIRST_RELEASE, tmp_path)


def command_line_of(commit, tmp_path):
    archive = subprocess.run(["git", "-C", PROJECT, "archive", commit, "src"], capture_output=True)
    if archive.returncode:
        pytest.skip("needs a git checkout with its history")
    subprocess.run(["tar", "-xC", tmp_path], input=archive.stdout, check=True)

    def run(route, *words):
        argv, env = [sys.executable, "-m", "jobtui", *map(str, words)], os.environ | {"PYTHONPATH": f"{tmp_path}/src"}
        return subprocess.run([*argv, "-p", route.name], env=env, check=True, capture_output=True, text=True).stdout

    return run


@on("local", "slurm-openssh", "htcondor-paramiko")
def test_a_workflow_finishes_and_is_rerun(route, first_release):
    steps = [
        {"name": "fan", "command": f"{until_file('go')}; [ {{n}} = 1 ] || [ -e mended ]", "sweep": {"n": "1..2"}},
        {"name": "merge", "after": "fan", "command": "echo merged"},
    ]
    id = first_release(route, "submit", route.spec(steps=steps)).strip()
    route.submitted.append(id)
    assert not list(route.folder.glob(f"runs/**/{id}/jobtui.sh")), "this release submitted it"
    route.wait_for(id, ["running", "running", "pending"])
    assert [task["state"] for task in route.json("usage", id)] == ["running", "running", "pending"]
    (route.folder / "go").touch()
    route.wait_for(id, ["completed", "failed", "cancelled"])

    (route.folder / "mended").touch()
    again = route.json("rerun", id, "--failed", "--wait")["id"]
    assert route.log(again, "--step", "merge") == "merged\n"


@pytest.mark.parametrize(
    ("route", "site"),
    [("slurm-openssh", {}), ("htcondor-paramiko", {}), ("htcondor-paramiko", SANDBOX)],
    indirect=["route"],
)
def test_a_sweep_in_an_upload_finishes_is_fetched_and_is_rerun(route, site, tmp_path):
    route.configure(**site)
    waits = until_file(route.folder / "go")
    write(route.folder, {"code/run.sh": f"{waits}; echo $1 >out$1; [ $1 = 1 ] || [ -e {route.folder}/mended ]\n"})
    spec = route.spec(command="sh run.sh {n}", sweep={"n": "1..2"}, files={"upload": "code", "outputs": "out{n}"})
    id = command_line_of(LAST_WITH_ONE_WORKING_COPY, tmp_path)(route, "submit", spec).strip()
    route.submitted.append(id)
    route.wait_for(id, ["running", "running"])
    (route.folder / "go").touch()
    route.wait_for(id, ["completed", "failed"])
    assert route.outputs(id)["0/out1"] == "1\n"

    (route.folder / "mended").touch()
    again = route.json("rerun", id, "--failed", "--code", "same", "--wait")["id"]
    assert route.outputs(again) == {"0/out1": "1\n", "1/out2": "2\n"}
