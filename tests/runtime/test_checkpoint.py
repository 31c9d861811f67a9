"""Asking a program to save before its time is up."""

import os
import shlex
import signal
from pathlib import Path

import pytest

from tests.cluster.access import eventually
from tests.runtime.programs import counts_signals

SAVER = counts_signals("USR1", 85)
SOON = {"resources": {"time": "41s"}, "checkpoint": {"before": "40s"}}
WRAPPED = {
    "directly": f"exec {SAVER}",
    "in a list": f"true; {SAVER}; exit $?",
    "in a script with a trap": "bash -c " + shlex.quote(f"trap 'true' EXIT; {SAVER}; exit $?"),
    "under a wrapper": f"timeout --foreground 100 env {SAVER}",
    "in a pipe": f"({SAVER}; echo $? >code) | cat; exit $(cat code)",
}


@pytest.mark.parametrize("command", WRAPPED.values(), ids=WRAPPED)
def test_the_program_gets_the_signal_once_and_cleanup_waits_for_the_last_part(node, command):
    node.render(command=command, cleanup="echo cleanup", **SOON)
    assert node.run() == (85, "ready\ngot 1\n")


def test_a_program_in_shell_gets_it_too(node):
    node.render(command="trap 'echo saved; exit 85' USR1; sleep 600 & wait", **SOON)
    assert node.run() == (85, "saved\n")


def test_it_passes_a_launcher_and_a_container_that_would_not_hand_it_on(node):
    for tool in ("srun", "apptainer"):
        node.tool(tool, 'trap "" USR1; while [ "$1" != env ]; do shift; done; (trap - USR1; "$@")')
    node.tool("scontrol", 'echo "$@" >called; kill $PPID')
    node.render("slurm", command=SAVER, mpi={"launcher": "srun"}, container="image.sif", **SOON)
    assert node.run()[1] == "ready\ngot 1\n"
    assert Path("called").read_text() == "requeue 7_0\n"


def test_a_program_without_a_handler_runs_until_the_time_is_nearly_up(node):
    node.render(command="sleep 2.5; echo alive; sleep 600", resources={"time": "9s"}, checkpoint={"before": "8s"})
    assert node.run() == (85, "alive\n")


def test_the_last_part_is_a_failure_and_runs_cleanup(node):
    Path("ad").write_text("NumJobStarts = 1\n")
    node.render(
        command="exit 85", cleanup="echo part $JOBTUI_PART", resources={"time": "1h"}, checkpoint={"times": "2"}
    )
    assert node.run(_CONDOR_JOB_AD="ad") == (85, "part 2\n")
    assert "not finished after 2 parts" in Path("err.0").read_text()


def test_an_eviction_asks_the_program_to_save(node):
    node.render(command=SAVER, resources={"time": "1h"}, checkpoint="true")
    job = node.start()
    eventually(lambda: node.output() == "ready\n", pause=0.05)
    job.terminate()
    assert (job.wait(30), node.output()) == (85, "ready\ngot 1\n")


def test_a_cancelled_job_does_not_requeue_itself(node):
    node.tool("scontrol", 'echo "$1" >>called')
    node.render(
        "slurm",
        command="trap 'exit 85' TERM; echo ready; sleep 600 & wait",
        resources={"time": "1h"},
        checkpoint="true",
    )
    job = node.start()
    eventually(lambda: node.output() == "ready\n", pause=0.05)
    os.killpg(job.pid, signal.SIGTERM)
    job.wait(30)
    assert "requeue" not in Path("called").read_text()
