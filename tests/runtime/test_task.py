"""The runtime around one task, under dash and bash, without a cluster."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from jobtui.model import memory
from jobtui.schedulers import rows, runtime
from tests.cluster.access import eventually
from tests.runtime.programs import counts_signals


def test_cleanup_learns_the_exit_code_and_keeps_it(node):
    node.render(command="exit 3", cleanup="echo code $JOBTUI_EXIT_CODE; exit 9")
    assert node.run() == (3, "code 3\n")


def test_setup_shares_its_shell_its_options_and_its_trap(node):
    setup = "set -eu; greet() { echo hello $name; }; name=you; trap 'echo trap $?' EXIT"
    node.render(setup=setup, command="greet; false; echo not reached", cleanup="echo cleanup $name")
    assert node.run() == (1, "hello you\ncleanup you\ntrap 1\n")


def test_a_failed_setup_is_the_tasks_outcome(node):
    node.render(setup="set -e; (exit 5); true", command="echo ran", cleanup="echo $JOBTUI_EXIT_CODE")
    assert node.run() == (5, "5\n")


@pytest.mark.parametrize("command", ["echo ran", "echo 'ran'"])
def test_with_no_room_for_a_here_document_the_command_runs_or_the_task_fails(node, command):
    """A limit on the size of files stands in for a full disk, and BASH_COMPAT for bash 5.0."""
    node.render(command=command, cleanup="true")
    script = f"trap '' XFSZ; ulimit -f 0; BASH_COMPAT=50 {node.shell} job.sh 0 0 7"
    done = subprocess.run(["sh", "-c", script], capture_output=True, text=True)
    assert (done.returncode == 0) == (done.stdout == "ran\n")
    assert done.stdout == "ran\n" or "'" in command


def test_retries_count_their_attempts(node):
    node.render("local", command="echo $JOBTUI_ATTEMPT; [ $JOBTUI_ATTEMPT = 3 ]", retry={"attempts": "5"})
    assert node.run() == (0, "1\n2\n3\n")


@pytest.mark.parametrize(("said", "code"), [("std::bad_alloc", 137), ("CUDA out of memory", 1), ("other", 1)])
def test_only_this_attempts_host_memory_error_becomes_137(node, said, code):
    Path("err.0").write_text("an earlier MemoryError\n")
    node.render(command=f"echo {said} >&2; exit 1", resources={"memory": "1G"}, retry={"memory_multiplier": "2"})
    assert node.run()[0] == code


@pytest.mark.parametrize("prefix", ["exec ", "true; "])
@pytest.mark.parametrize(("scheduler", "signals_all"), [("slurm", True), ("htcondor", False)])
def test_a_stopped_program_gets_one_sigterm_and_cleanup_waits_for_it(node, scheduler, signals_all, prefix):
    node.render(scheduler, command=prefix + counts_signals("TERM", 0), cleanup="echo cleanup $JOBTUI_EXIT_CODE")
    job = node.start()
    eventually(lambda: node.output() == "ready\n", pause=0.05)
    (os.killpg if signals_all else os.kill)(job.pid, signal.SIGTERM)
    assert (job.wait(30), node.output()) == (143, "ready\ngot 1\ncleanup 143\n")


def test_a_task_reads_only_the_file_with_its_own_row(node):
    node.render(command="echo {n}", sweep={"n": "0..999"})
    for number in (0, 1, 3):
        Path(f"job.tasks.{number}").unlink()
    assert node.run(600) == (0, "600\n")
    assert node.run(5)[0] != 0


def test_a_variables_value_reaches_a_container_and_stands_on_no_command_line(node):
    node.tool("singularity", 'echo "$@" >called; while [ "$1" != env ]; do shift; done; exec env -i PATH=$PATH "$@"')
    profile = {"compute": {"container": "singularity"}, "gpus": ["mi250x"]}
    fields = {"env": {"HF_TOKEN": "hunter2"}, "sweep": {"v": ["it's"]}, "resources": {"gpus": "1"}}
    node.render("slurm", profile, command='echo "$HF_TOKEN" {v}', container="image.sif", **fields)
    Path(".jobtui-secrets.job").write_text("HF_TOKEN=hunter2\n")
    assert node.run() == (0, "hunter2 it's\n")
    assert Path("called").read_text().startswith("exec --rocm ")
    assert "hunter2" not in Path("called").read_text()


def test_torchrun_is_told_where_to_meet(node):
    node.tool("srun", 'while [ "$1" != env ]; do shift; done; SLURM_NODEID=1 exec "$@"')
    node.tool("torchrun", 'while [ "$1" != --no_python ]; do printf "%s " "$1"; shift; done; shift; exec "$@"')
    command = "echo $JOBTUI_NODE_RANK of $JOBTUI_NODES at $JOBTUI_HEAD_NODE"
    node.render("slurm", command=command, resources={"nodes": "2", "gpus": "4"}, mpi={"launcher": "torchrun"})
    status, output = node.run(SLURM_JOB_NUM_NODES="2")
    options, _, said = output.partition(" --master_port=")
    host = os.uname().nodename
    assert (status, options) == (0, f"--nnodes=2 --nproc_per_node=4 --node_rank=1 --master_addr={host}")
    assert said.partition(" ")[2] == f"1 of 2 at {host}\n"


def test_the_shell_and_python_agree_on_their_constants():
    text = runtime.node_runtime()
    assert f"jobtui_rows_per_file={rows.ROWS_PER_FILE}\n" in text
    assert f"jobtui_gpu_pattern='{memory.GPU_PATTERN}'" in text
    assert f"'{memory.SCHEDULER_PATTERN}'" in runtime.shell_file("slurm/gate.sh")


@pytest.mark.parametrize(
    "parts",
    [["slurm/node.sh"], ["htcondor/node.sh", "htcondor/sandbox.sh", "htcondor/parallel.sh"], ["local/node.sh"]],
    ids=["slurm", "htcondor", "local"],
)
def test_the_parts_together_use_no_variable_that_none_of_them_sets(parts):
    shellcheck = shutil.which("shellcheck") or pytest.skip("needs shellcheck")
    argv = [shellcheck, "--norc", "--shell=sh", "--include=SC2154", "--format=gcc", "-"]
    done = subprocess.run(argv, input=runtime.node_runtime(*parts), capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def test_a_failed_task_keeps_what_is_due_and_cleans_up(node):
    outputs = [{"path": "log", "when": "always"}, {"path": "model"}]
    node.render(command="touch log model; exit 3", cleanup="echo cleaned", files={"outputs": outputs})
    assert node.run() == (3, "cleaned\n")
    assert [path.name for path in Path("jobtui-outputs").iterdir()] == ["log"]
