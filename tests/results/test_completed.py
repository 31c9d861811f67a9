"""On the real schedulers, "completed" means done, and a failure is shown as what it was."""

import re
import signal
import subprocess
from pathlib import Path

import pytest

from tests.cluster.access import eventually
from tests.routes import NEVER, SCHEDULERS, Route, everywhere, on, until_file
from tests.savers import ASKED_AT_ONCE, put_savers
from tests.services.projects import write
from tests.torchrun import torchrun_setup

# It counts to 3, one a part. Asked to save, it exits with its argument.
COUNTS = """\
echo x >>count
[ "$(wc -l <count)" -lt 3 ] || exit 0
trap 'exit $1' USR1
while sleep 0.2; do :; done
"""
MEMORY_RETRY = {"resources": {"memory": "1G"}, "retry": {"memory_multiplier": 2, "memory_max": "4G"}}


@everywhere
@pytest.mark.parametrize("packing", [{}, {"workers": 1}], ids=["alone", "packed"])
def test_a_failure_before_the_last_command_or_in_a_pipe_stops_the_run(route, site, packing):
    route.configure(**site)
    command = "yes | head -n 1\n[ {n} != 0 ] || (exit 3) | tee log\n[ {n} != 1 ] || (exit 4)\necho done"
    steps = [
        {"name": "a", "command": command, "sweep": {"n": "0..2"}} | packing,
        {"name": "b", "after": "a", "command": ":"},
    ]
    id = route.submit("--wait", status=1, steps=steps)
    ends = [(task["state"], task["exit_code"]) for task in route.tasks(id)]
    assert ends == [("failed", 3), ("failed", 4), ("completed", 0), ("cancelled", None)]
    assert (route.log(id, "--task", 2), route.log(id, "--task", 2, "--stderr")) == ("y\ndone\n", "")


@on(*SCHEDULERS)
def test_after_the_signal_no_exit_code_ends_the_task(route):
    write(route.folder, {"code/count.sh": COUNTS})
    train = {"name": "train", "command": "sh count.sh {code} | tee log", "sweep": {"code": [0, 85, 1]}} | ASKED_AT_ONCE
    publish = {"name": "publish", "after": "train", "command": 'cat "$JOBTUI_OUTPUTS"/train/*/count | wc -l'}
    id = route.submit("--wait", steps=[train, publish], files={"upload": "code"})
    assert route.log(id, "--step", "publish") == "9\n"


@on(*SCHEDULERS)
def test_in_the_last_part_it_has_failed_and_is_not_retried(route):
    write(route.folder, {"code/count.sh": COUNTS})
    fields = ASKED_AT_ONCE | {"checkpoint": ASKED_AT_ONCE["checkpoint"] | {"times": 1}, "retry": {"attempts": 2}}
    id = route.submit(
        "--wait", status=1, command="sh count.sh {code}", sweep={"code": [0, 85]}, files={"upload": "code"}, **fields
    )
    assert [(task["state"], task["exit_code"]) for task in route.tasks(id)] == [("failed", 0), ("failed", 85)]
    assert route.outputs(id) == {"0/count": "x\n", "1/count": "x\n"}
    assert "not finished after 1 part" in route.json("why", id)["headline"]


@pytest.mark.parametrize("signal", ["USR1", "TERM", "INT", "HUP"])
@pytest.mark.parametrize("is_typed", [True, False], ids=["typed", "launcher"])
@on("local", "slurm")
def test_every_rank_of_torchrun_saves(route, signal, is_typed):
    put_savers(route.folder)
    (saver := route.folder / "saver.py").write_text(saver.read_text().replace("SIGUSR1", f"SIG{signal}"))
    fields = {"setup": torchrun_setup(route.folder), "checkpoint": {"before": "56s", "signal": signal}}
    if is_typed:
        fields |= {"command": "torchrun --nproc_per_node=2 --no_python python3 saver.py a", "resources": {"time": "1m"}}
    else:
        resources = {"time": "1m", "tasks_per_node": 2}
        fields |= {"command": "python3 saver.py a", "mpi": {"launcher": "torchrun"}, "resources": resources}
    id = route.submit("--wait", **fields)
    assert route.log(id) == "ready\n" * 2 + "got 1\n" * 2 + "resumed\n" * 2


@on("local", "htcondor")
def test_why_says_that_nothing_answered_the_signal(route):
    command = f"[ $JOBTUI_PART = 1 ] && sleep 600; {until_file('go')}"
    id = route.submit(command=command, resources={"time": "12s"}, checkpoint={"before": "11s"})
    eventually(lambda: "nothing answered the signal USR1" in route.run("why", id).stdout, pause=1)


@everywhere
def test_out_of_memory_needs_evidence_and_the_programs_own_code_is_shown(route, site):
    route.configure(**site)
    commands = [
        "echo PASSED test_handles_MemoryError; exit 1",
        "timeout -s KILL 1 sleep 9",
        "echo MemoryError >&2; exit 3",
    ]
    id = route.submit("--wait", status=1, command="echo start; eval {run}", sweep={"run": commands}, **MEMORY_RETRY)
    ends = [(task["state"], task["exit_code"], task["attempts"] or 1) for task in route.tasks(id)]
    assert ends == [("failed", 1, 1), ("failed", 137, 1), ("failed", 3, 1 if route.name == "local" else 3)]
    whys = [route.json("why", id, "--task", n) for n in range(3)]
    assert [why["headline"] for why in whys[:2]] == ["It failed with exit code 1.", "It was ended by SIGKILL."]
    assert ["resources.memory" in why["fix"] for why in whys] == [False, False, True]


@everywhere
def test_a_packed_task_ends_alone_and_nothing_of_it_outlives_it(route, site):
    route.configure(**site)
    beat = f"sh -c 'while sleep 0.1; do echo x >>{route.folder}/beats; done'"
    commands = [
        "trap 'kill 0' EXIT; echo ran",
        f"{beat} & setsid {beat} & timeout 99 {beat} & sleep 0.5",
        f"rm {route.folder}/beats; sleep 1; [ ! -e {route.folder}/beats ]",
    ]
    id = route.submit("--wait", status=1, command="eval {run}", sweep={"run": commands}, workers=1)
    assert (route.states(id), route.log(id)) == (["failed", "completed", "completed"], "ran\n")


def interrupted(route, *words, number=signal.SIGINT):
    """The signal comes while the scheduler's submit is at work."""
    restores = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    process = subprocess.Popen(route.argv(*words), cwd=route.folder, stderr=subprocess.PIPE, text=True, **restores)
    eventually(Path(route.folder, "submitting").exists, pause=0.05)
    process.send_signal(number)
    said = process.communicate(timeout=30)[1]
    Path(route.folder, "go").touch()
    return said


def slow_submit(route):
    script = (
        f'case "$*" in *test-only* | *dry-run*) ;; *) cd {route.folder}; touch submitting; {until_file("go")} ;; esac'
    )
    route.configure(tools={"commands": route.stand_in(route.submit_tool, f'({script}); exec "$tool" "$@"')})


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@on("slurm-openssh", "htcondor-paramiko")
def test_an_interrupted_submit_names_the_run(route, number):
    slow_submit(route)
    said = interrupted(route, "run", "--", "true", number=number)
    route.wait_for(re.search(r"(\S+) may have been submitted", said)[1], ["completed"])


@on("htcondor-paramiko")
def test_an_interrupted_move_names_both_runs_and_how_to_settle_it(route):
    other = Route("slurm-openssh", route.folder, route.cluster)
    slow_submit(other)
    id = route.submit(command="true", schedule=NEVER)
    said = interrupted(route, "move", id, "--to", other.name, "--yes", "--set", "schedule.not_before=")
    new = re.search(rf"{id} may be held .* as (\S+)\.\nTo settle that: jobtui move", said)[1]
    other.wait_for(new, ["completed"])
    assert route.json("move", id, "--to", other.name, "--yes")["id"] == new


@on("local")
def test_a_pipe_does_not_answer_the_signal_for_its_program(route):
    limits = {"resources": {"time": "60s"}, "checkpoint": {"before": "59s"}}
    id = route.submit("--wait", command="sleep 4 | cat; echo finished", **limits)
    assert (route.log(id), route.log(id, "--stderr")) == ("finished\n", "")


@on("local")
def test_nothing_more_runs_in_a_part_whose_program_has_saved(route):
    (route.folder / "train.sh").write_text(
        "[ ! -e model ] || { echo whole >model; exit; }\n"
        "trap 'echo half >model; exit 0' USR1; while sleep 0.2; do :; done\n"
    )
    command = "trap 'echo leaving' EXIT; [ ! -e final ] || exit 0; sh train.sh; cp model final"
    id = route.submit("--wait", command=command, resources={"time": "60s"}, checkpoint={"before": "57s"})
    assert ((route.folder / "final").read_text(), route.log(id)) == ("whole\n", "leaving\n" * 2)


@pytest.mark.parametrize("packing", [{}, {"workers": 1}], ids=["alone", "packed"])
@on("local")
def test_a_task_ends_only_when_its_process_substitutions_have(route, packing):
    (route.folder / "conf").touch()
    spec = {"command": "echo {n} > >(sleep 2; cat >out)", "sweep": {"n": [1]}, "files": {"upload": "conf"}}
    assert route.outputs(route.submit("--wait", **spec, **packing)) == {"0/out": "1\n"}
