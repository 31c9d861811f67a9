"""Without shared files, what a task leaves on its node is kept, or the user is told that it is lost."""

import pytest

from tests.cluster.access import eventually
from tests.routes import on

SANDBOX = {"shared_filesystem": False}


@pytest.mark.parametrize("is_whole_run", [False, True])
@on("htcondor-paramiko", "htcondor-bindings")
def test_a_cancelled_task_keeps_its_log_and_its_metrics(route, is_whole_run):
    client = {"client": "bindings"} if route.name == "htcondor-bindings" else {}
    route.configure(htcondor=SANDBOX | client)
    id = route.submit(command="echo loss=0.{n}; echo careful >&2; sleep 300", sweep={"n": [1, 2]})
    for task in (0, 1):
        eventually(lambda task=task: "careful" in route.log(id, "--task", task, "--stderr"), pause=1)
    target = id if is_whole_run else route.tasks(id)[1]["id"]

    assert "files of a running task are lost" in route.run("cancel", target, status=2).stderr
    route.run("cancel", target, "--yes")

    route.wait_for(id, ["cancelled" if is_whole_run else "running", "cancelled"])
    eventually(lambda: len(route.queued(id)) == (0 if is_whole_run else 1), pause=1)
    assert (route.log(id, "--task", 1), route.log(id, "--task", 1, "--stderr")) == ("loss=0.2\n", "careful\n")
    assert [each["metrics"] for each in route.json("results", id)] == [{"loss": 0.1}, {"loss": 0.2}]


@on("htcondor")
def test_a_log_that_is_lost_at_the_time_limit_is_not_promised(route):
    route.configure(htcondor=SANDBOX)
    id = route.submit("--wait", status=1, command="echo begun; sleep 100", resources={"time": "3s"})

    logs = route.run("logs", id)
    assert (logs.stdout, "its log was lost" in logs.stderr) == ("", True)
    assert "only with `checkpoint`" in route.json("why", id)["advice"]


@on("htcondor")
def test_results_that_would_stay_on_the_node_are_mentioned_beforehand(route):
    def is_mentioned(**fields):
        checked = route.run("check", route.spec(command="true", **fields))
        return "subfolders are lost" in checked.stdout + checked.stderr

    assert not is_mentioned()
    route.configure(htcondor=SANDBOX)
    assert is_mentioned()
    assert not is_mentioned(files={"outputs": ["runs"]})


@on("htcondor")
def test_a_cancelled_worker_leaves_its_tasks_logs_and_even_yes_warns(route):
    route.configure(htcondor=SANDBOX)
    id = route.submit(command="echo loss=0.{n}; [ {n} = 1 ] || sleep 300", sweep={"n": [1, 2]}, workers=1)
    route.wait_for(id, ["completed", "running"])
    eventually(lambda: route.run("logs", id, status=None).stdout, pause=1)  # a node takes a moment to let one in

    assert "those of completed tasks too" in route.run("cancel", id, "--yes").stderr

    eventually(lambda: not route.queued(id), pause=1)
    assert route.log(id, "--task", 0) == "loss=0.1\n"
