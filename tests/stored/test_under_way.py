"""Runs that the first release submitted are followed to their end, and rerun, by this one."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.routes import on, until_file

FIRST_RELEASE = "9926936"
PROJECT = Path(__file__).parents[2]
ARCHIVE = subprocess.run(["git", "-C", PROJECT, "archive", FIRST_RELEASE, "src"], capture_output=True)
if ARCHIVE.returncode:
    pytest.skip("needs a git checkout with its history", allow_module_level=True)


@pytest.fixture
def first_release(tmp_path):
    """Runs that release's command line."""
    subprocess.run(["tar", "-xC", tmp_path], input=ARCHIVE.stdout, check=True)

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


@on("slurm-openssh", "htcondor-paramiko")
def test_a_file_that_it_rendered_is_imported(route, first_release):
    fields = {"command": "echo {n}", "setup": "module load x", "sweep": {"n": "1..3"}, "retry": {"attempts": 2}}
    first_release(route, "render", route.spec(**fields), "--out", route.folder / "old")
    [main] = route.folder.glob("old/job.s[bu]*")
    spec = yaml.safe_load(route.run("import", main).stdout)
    assert (spec["command"], spec["setup"], spec["retry"]) == ("echo {n}", "module load x", {"attempts": 2})
    assert len(route.json("sweep", main)) == 3
