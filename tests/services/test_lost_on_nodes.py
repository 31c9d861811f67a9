"""Without shared files, what a task leaves on its node is kept, or the user is told that it is lost."""

import pytest

from tests.cluster.access import eventually
from tests.routes import SANDBOX, on

# With a time of the user's own for the transfer, HTCondor carries nothing from a job that is stopped.
ONLY_ON_EXIT = {"native": {"htcondor": {"when_to_transfer_output": "ON_EXIT"}}}


@pytest.mark.parametrize(("is_whole_run", "fields"), [(False, {}), (True, {}), (True, ONLY_ON_EXIT)])
@on("htcondor-paramiko", "htcondor-bindings")
def test_a_cancelled_task_keeps_its_log_and_its_metrics(route, is_whole_run, fields):
    client = {"client": "bindings"} if route.name == "htcondor-bindings" else {}
    route.configure(htcondor=SANDBOX["htcondor"] | client)
    id = route.submit(command="echo loss=0.{n}; echo careful >&2; sleep 300", sweep={"n": [1, 2]}, **fields)
    for task in (0, 1):
        eventually(lambda task=task: "careful" in route.log(id, "--task", task, "--stderr"), pause=1)
    target = id if is_whole_run else route.tasks(id)[1]["id"]

    assert ("files of a running task are lost" in route.run("cancel", target, status=2).stderr) == bool(fields)
    route.run("cancel", target, "--yes")

    route.wait_for(id, ["cancelled" if is_whole_run else "running", "cancelled"])
    eventually(lambda: len(route.queued(id)) == (0 if is_whole_run else 1), pause=1)
    assert route.log(id, "--task", 1) == "loss=0.2\n"
    assert route.log(id, "--task", 1, "--stderr").removesuffix("Terminated\n") == "careful\n"
    assert [each["metrics"] for each in route.json("results", id)] == [{"loss": 0.1}, {"loss": 0.2}]


@on("htcondor")
def test_a_log_that_is_lost_at_the_time_limit_is_not_promised(route):
    route.configure(**SANDBOX)
    own_limit = {"htcondor": {"when_to_transfer_output": "ON_EXIT", "allowed_execute_duration": 3}}
    id = route.submit("--wait", status=1, command="echo begun; sleep 100", resources={"time": "3s"}, native=own_limit)

    logs = route.run("logs", id)
    assert (logs.stdout, "its log was lost" in logs.stderr) == ("", True)


@on("htcondor")
def test_a_cancelled_worker_leaves_its_tasks_logs_and_even_yes_warns(route):
    route.configure(**SANDBOX)
    command = "echo loss=0.{n}; [ {n} = 1 ] || sleep 300"
    id = route.submit(command=command, sweep={"n": [1, 2]}, workers=1, **ONLY_ON_EXIT)
    route.wait_for(id, ["completed", "running"])
    eventually(lambda: route.run("logs", id, status=None).stdout, pause=1)  # a node takes a moment to let one in

    assert "those of completed tasks too" in route.run("cancel", id, "--yes").stderr

    eventually(lambda: not route.queued(id), pause=1)
    assert route.log(id, "--task", 0) == "loss=0.1\n"


@on("htcondor-paramiko")
def test_a_node_that_does_not_answer_yet_is_no_lost_connection(route):
    route.configure(tools={"commands": route.stand_in("condor_tail", "exec sleep 60")}, **SANDBOX)
    id = route.submit(command="echo begun; sleep 300")
    route.wait_for(id, ["running"])
    assert route.log(id) == ""
