"""A tool that fails on the cluster gives an error, and never an empty answer."""

import os

import pytest

from tests.routes import on

ASKED = {
    "grep": ("logs", "--grep", "loss"),
    "find": ("fetch",),
    "stat": ("results",),
    "awk": ("tasks",),
    "tail": ("logs",),
    "xargs": ("results",),
}


@on("local")
def test_each_failure_is_told(route, monkeypatch):
    id = route.submit("--wait", command="echo loss=1")
    for tool, (command, *options) in ASKED.items():
        (folder := route.folder / tool).mkdir()
        (folder / tool).write_text(f'#!/bin/sh\necho "{tool}: Input/output error" >&2\nexit 2\n')
        (folder / tool).chmod(0o755)
        with monkeypatch.context() as changed:
            changed.setenv("PATH", f"{folder}:{os.environ['PATH']}")
            assert f"{tool}: Input/output error" in route.run(command, id, *options, status=1).stderr


@on("local")
@pytest.mark.parametrize("tool", ["grep", "find"])
def test_a_silent_failure_is_told_too(route, monkeypatch, tool):
    id = route.submit("--wait", command="echo loss=1")
    (route.folder / tool).write_text("#!/bin/sh\nexit 2\n")
    (route.folder / tool).chmod(0o755)
    monkeypatch.setenv("PATH", f"{route.folder}:{os.environ['PATH']}")
    command, *options = ASKED[tool]
    assert f"{tool} failed" in route.run(command, id, *options, status=1).stderr


@on("slurm")
def test_what_cannot_be_read_is_not_passed_over(route):
    id = route.submit("--wait", command="echo loss=1; mkdir $JOBTUI_OUTPUTS/in; echo >$JOBTUI_OUTPUTS/in/file")
    (route.run_folder(id) / "jobtui-outputs/in").chmod(0)
    assert "files may be missing" in route.run("fetch", id, status=1).stderr
    next(route.run_folder(id).glob("logs/*.out")).chmod(0)
    assert "Permission denied" in route.run("logs", id, "--grep", "loss", status=1).stderr


@on("slurm", "htcondor")
def test_a_schedulers_tool_is_named_when_it_fails_silently_or_cannot_be_read(route):
    queue, nodes = ("squeue", "sinfo") if route.scheduler == "slurm" else ("condor_q", "condor_status")
    route.configure(tools={"commands": route.stand_in(queue, "exit 1") | route.stand_in(nodes, "echo Welcome")})
    assert f"{queue} failed" in route.run("queue", status=1).stderr
    assert "Welcome" in route.run("nodes", status=1).stderr
