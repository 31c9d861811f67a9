"""Installed the ways that users do it, away from the checkout, jobtui runs a job."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cluster.access import ENVIRONMENT
from tests.terminal import Terminal

PROJECT = Path(__file__).parent.parent
UV = [sys.executable, "-m", "uv"]


def run(*argv, env=ENVIRONMENT):
    done = subprocess.run(argv, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(*UV, "build", "--out-dir", folder, PROJECT)  # by way of an sdist
    return next(folder.glob("*.whl"))


def install(home, *arguments):
    env = ENVIRONMENT | {"UV_TOOL_DIR": str(home / "tools"), "UV_TOOL_BIN_DIR": str(home / "bin")}
    run(*UV, "tool", "install", *arguments, env=env)
    return home / "bin/jobtui"


def assert_runs_a_job(jobtui):
    id = json.loads(run(jobtui, "-p", "local", "submit", "hello", "--wait", "--json", env=os.environ))["id"]
    assert "ello" in run(jobtui, "-p", "local", "logs", id, env=os.environ)
    assert "nyu-greene" in run(jobtui, "profile", "list", env=os.environ)
    with Terminal([jobtui, "-p", "local"]) as screen:
        for key, text in (("1", "hello · completed"), ("5", "1 run"), ("3", "built in"), ("n", "New job")):
            screen.wait_for("1 Jobs")
            screen.press(key)
            screen.wait_for(text)


def test_from_a_git_url(home):
    if not (PROJECT / ".git").exists():
        pytest.skip("needs a git checkout")
    assert_runs_a_job(install(home, "--python", sys.executable, f"git+file://{PROJECT}"))


def test_from_a_wheel_on_python_3_10_without_the_htcondor_package(home, wheel):
    python = os.environ.get("JOBTUI_TESTS_OLDEST_PYTHON") or shutil.which("python3.10")
    if not python or subprocess.run([python, "-V"], capture_output=True).returncode:  # pyenv's shim may be inactive
        pytest.skip("needs python3.10 on PATH, or its path in JOBTUI_TESTS_OLDEST_PYTHON")
    (home / "as-on-a-mac.txt").write_text("htcondor; sys_platform == 'never'\n")
    jobtui = install(home, "--python", python, "--overrides", home / "as-on-a-mac.txt", wheel)
    assert list(home.glob("tools/jobtui/lib/python3.10/site-packages/textual"))
    assert not list(home.glob("tools/jobtui/lib/*/site-packages/htcondor*"))
    assert_runs_a_job(jobtui)
    assert "executable = " in run(jobtui, "-p", "htcondor", "render", "hello", env=os.environ)


def test_as_an_ordinary_user_on_the_login_node_through_the_bindings(cluster, wheel):
    folder = cluster.scratch()
    wheels = ["--only-binary=:all:", "--python-version=3.13", "--dest", folder]
    run(sys.executable, "-m", "pip", "download", "--quiet", *wheels, wheel)  # the login node has no index
    (folder / "pool.yaml").write_text(f"scheduler: htcondor\nhtcondor: {{client: bindings}}\nruns: {folder}/runs\n")
    submit = "venv/bin/jobtui -p pool.yaml submit hello --wait"
    script = f"python3 -m venv venv && venv/bin/pip install -q --no-index --no-compile -f . jobtui && {submit}"
    id = cluster.run(f"cd {folder} && {script}", "bob").split()[0]
    assert "ello" in cluster.run(f"cd {folder} && venv/bin/jobtui -p pool.yaml logs {id}", "bob")
    shutil.rmtree(folder / "venv")
