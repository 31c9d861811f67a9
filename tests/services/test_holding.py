"""What a hold or a cancel reaches on HTCondor, which stops a job that it holds."""

import time

from tests.cluster.access import eventually
from tests.routes import NEVER, on, until_file


@on("htcondor")
def test_a_hold_says_beforehand_that_it_would_stop_running_tasks(route):
    running = route.submit(command=until_file("never"), sweep={"n": "1..2"})
    waiting = route.submit(command="true", schedule=NEVER)
    route.wait_for(running, ["running"] * 2)

    assert "stops 2 running jobs" in route.run("hold", running, status=2).stderr
    assert "stops 1 running job." in route.run("hold", route.tasks(running)[0]["id"], status=2).stderr
    assert "stops" not in route.run("hold", waiting, status=2).stderr


@on("htcondor")
def test_the_time_in_hold_is_no_part_of_the_run_time(route):
    id = route.submit("--wait", status=1, command="sleep 100", resources={"time": "3s"})
    held_by = time.time()
    time.sleep(3)
    route.run("cancel", id, "--yes")
    route.wait_for(id, ["cancelled"])

    [task] = route.tasks(id)
    shown = route.run("tasks", id).stdout
    assert any(f" {seconds}s" in shown for seconds in range(int(held_by - task["started"]) + 1)), shown


@on("htcondor")
def test_one_job_of_another_tools_cluster_is_named_alone(route):
    """The others have not been made yet, so it is all that the queue shows."""
    (route.folder / "late.sub").write_text("executable = /bin/sleep\narguments = 300\nmax_materialize = 1\nqueue 5\n")
    cluster = route.shell("condor_submit -terse late.sub").partition(".")[0].strip()
    route.submitted.append(cluster)
    eventually(lambda: any(job["id"] == f"{cluster}.0" for job in route.json("queue")), pause=1)
    assert f"condor_rm {cluster}.0\n" in route.run("cancel", f"{cluster}.0", status=2).stderr
