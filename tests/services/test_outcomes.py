"""Every command gives the same true outcome, on the real schedulers."""

import json
import shutil
import time

import pytest

from jobtui.services.status import tracking
from jobtui.services.status.monitor import Monitor
from tests.cluster.access import eventually
from tests.listener import Listener
from tests.routes import CLUSTERS, NEVER, on, until_file


def folder_of(route, id):
    return route.folder / "runs" / route.scheduler / id


def in_history(route, id):
    return [row["state"] for row in route.json("history", "--name", id)]


@on("slurm")
@pytest.mark.parametrize(("first", "second", "state"), [(0, 3, "failed"), (3, 0, "completed")])
def test_a_requeued_job_has_the_outcome_of_its_last_attempt(route, first, second, state):
    id = route.submit("--wait", status=None, command=f'[ -n "$SLURM_RESTART_COUNT" ] && exit {second}; exit {first}')
    job = route.tasks(id)[0]["id"]
    route.shell(
        f"scontrol requeue {job}; sleep 2\n"  # a node refuses a job in the second in which it revoked its credential
        f"until scontrol update JobId={job} StartTime=now; do sleep 0.2; done\n"
        f"until squeue -h -t CD,F -j {job} | grep -q .; do sleep 0.2; done"
    )
    route.configure(tools={"commands": route.stand_in("squeue", "")})  # it has forgotten the job
    assert [(task["state"], task["exit_code"], task["attempts"]) for task in route.tasks(id)] == [(state, second, 2)]
    assert route.json("why", id)["state"] == state
    eventually(lambda: in_history(route, id) == [state], 20)


@on("slurm")
def test_what_history_learns_of_a_requeued_job_that_never_started_again_holds_for_every_command(route):
    id = route.submit("--wait", command="true")
    job = route.tasks(id)[0]["id"]
    route.shell(
        f"until scontrol requeuehold {job}; do sleep 0.2; done\n"
        f"until squeue -h -t PD -j {job} | grep -q .; do sleep 0.2; done; scancel {job}"
    )
    route.configure(tools={"commands": route.stand_in("squeue", "")})  # it has forgotten the job
    eventually(lambda: in_history(route, id) == ["cancelled"], 20)
    assert (route.states(id), route.json("why", id)["state"]) == (["cancelled"], "cancelled")


@pytest.mark.disruptive
@on("slurm")
def test_a_run_does_not_take_the_outcome_of_a_later_job_with_its_id(route):
    id = route.submit(command="true", native={"slurm": {"hold": ""}})
    job = int(route.tasks(id)[0]["id"])
    time.sleep(tracking.SUBMIT_SKEW + 1)
    route.cluster.root(
        "pid=$(cat /var/spool/slurm/slurmctld.pid); kill $pid; "
        "while ps -o state= -p $pid | grep -qv Z; do sleep 0.2; done; rm /var/spool/slurm/state/job_state*; "
        f"cp /etc/slurm/slurm.conf /tmp/slurm.conf; echo FirstJobId={job} >>/etc/slurm/slurm.conf; slurmctld -c; "
        "until scontrol ping; do sleep 0.2; done; cp /tmp/slurm.conf /etc/slurm/slurm.conf"
    )
    assert int(route.shell("sbatch --parsable --wait --wrap true")) == job
    eventually(lambda: "COMPLETED" in route.shell(f"sacct -nX -j {job}"))
    assert (route.states(id), in_history(route, id)) == (["unknown"], [])


@on("slurm")
def test_the_memory_of_a_nodes_ranks_is_added_up(route):
    hog = """python3 -c 'import time; data = b"x" * 100 * 2**20; time.sleep(4)'"""
    resources = {"tasks_per_node": 4, "memory": "1G"}
    id = route.submit("--wait", command=hog, resources=resources, mpi={"launcher": "srun"})
    assert 400 < eventually(lambda: route.json("history", "--name", id)[0]["memory_used"]) < 520


@on("local")
def test_a_task_that_a_rerun_is_running_is_not_started_twice_unasked(route):
    command = f"[ {{n}} = 0 ] && exit; [ -e mended ] || exit 1; {until_file('go')}"
    id = route.submit("--wait", status=1, command=command, sweep={"n": "0..1"})
    (route.folder / "mended").touch()
    route.submitted.append(route.json("rerun", id, "--failed")["id"])
    assert f"{route.submitted[-1]} is already running 1 task" in route.run("rerun", id, "--failed", status=2).stderr
    assert "no fix" in route.run("why", id, "--fix", "--yes", status=2).stderr
    route.run("rerun", f"{id}_0")
    route.submitted.append(route.json("rerun", id, "--failed", "--again")["id"])


@on("htcondor")
def test_the_users_own_time_zone_does_not_move_events(route):
    started = time.time()
    id = route.submit("--wait", command="true")
    command = route.argv("tasks", id, "--json")[-1]
    [task] = json.loads(route.cluster.run(f"export TZ=EST5; {command}"))
    assert started - 2 <= task["submitted"] <= task["started"] <= task["ended"] <= time.time()


@on(*CLUSTERS)
def test_a_run_that_was_dated_by_a_fast_laptop_still_finds_its_outcome(route):
    id = route.submit(command="true", schedule=NEVER)
    record = folder_of(route, id) / "run.json"
    run = json.loads(record.read_text())
    record.write_text(json.dumps(run | {"created": run["created"] + 4000}))
    route.shell(f"{'scancel' if route.name == 'slurm' else 'condor_rm'} {route.tasks(id)[0]['id']}")
    if route.name == "slurm":
        route.configure(tools={"commands": route.stand_in("squeue", "")})
    else:
        eventually(lambda: not route.queued(id))
        (folder_of(route, id) / "journal/events.log").unlink()
    route.wait_for(id, ["cancelled"], 20)


@on(*CLUSTERS)
def test_a_run_whose_folder_is_gone_can_be_cancelled_by_the_id_in_the_queue(route):
    id = route.submit(command="true", schedule=NEVER)
    shutil.rmtree(folder_of(route, id))
    assert route.queued(id)
    route.run("cancel", "--yes", id)
    eventually(lambda: not route.queued(id), 20)


@on("local")
@pytest.mark.parametrize(
    ("text", "words"), [("", "damaged"), ('{"version": 1, "id"', "damaged"), ('{"version": 99}', "newer")]
)
def test_a_run_with_an_unreadable_record_is_listed_as_that(route, text, words):
    id = route.submit("--wait", name="train", command="true")
    (folder_of(route, id) / "run.json").write_text(text)
    monitor = Monitor(route.open())
    monitor.poll()
    assert [(row.id, row.name, row.state) for row in monitor.rows] == [(id, "train (unreadable)", "unknown")]
    assert words in route.tasks(id)[0]["reason"]
    assert in_history(route, id) == ["unknown"]
    assert "unreadable" in route.run("rerun", id, status=2).stderr


@on("local", "htcondor")
def test_a_timeout_is_called_that_by_every_command(route):
    id = route.submit("--wait", status=1, command="sleep 100", resources={"time": "1s"}, on_failure="block")
    assert route.tasks(id)[0]["cause"] == "timeout"
    assert "timeout" in route.run("tasks", id).stdout
    assert "time limit" in route.json("why", id)["headline"]


@on("htcondor")
def test_a_removal_by_policy_is_a_failure_that_can_be_rerun(route):
    policy = {"periodic_remove": "JobStatus == 2 && RequestMemory < 200"}
    id = route.submit(
        "--wait", status=1, command=until_file("go"), resources={"memory": "128M"}, native={"htcondor": policy}
    )
    assert (route.states(id), route.json("why", id)["remedy"]) == (["failed"], "rerun")
    eventually(lambda: in_history(route, id) == ["failed"], 20)
    (route.folder / "go").touch()
    route.run("rerun", id, "--failed", "--set", "resources.memory=256M", "--wait")


@on("htcondor", "htcondor-bindings")
def test_a_job_that_is_removed_after_its_end_keeps_its_outcome(route):
    """When DAGMan exits, the schedd removes the nodes that have ended but not yet left the queue."""
    lingers = {"htcondor": {"email_attributes": "Filler", "+Filler": f'"{"x" * 70_000}"'}}  # more than a pipe holds
    steps = [
        {"name": "first", "command": "true"},
        {"name": "last", "after": "first", "command": "exit {n}", "sweep": {"n": [0, 3]}, "native": lingers},
    ]
    with Listener() as listener:
        id = route.submit(steps=steps, notify={"email": "slow@example.org", "url": listener.url})
        eventually(lambda: listener.posts, 120)
    events = folder_of(route, id) / "journal/events.log"
    eventually(lambda: "Job was aborted" in events.read_text())
    assert listener.posts[0]["counts"] == {"completed": 2, "failed": 1, "cancelled": 0}

    def outcomes():
        return [(task["state"], task["exit_code"]) for task in route.tasks(id)]

    assert outcomes() == [("completed", 0), ("completed", 0), ("failed", 3)]
    for path in events.parent.iterdir():  # leaves the scheduler's history as the only witness
        path.unlink()
    eventually(lambda: outcomes() == [("completed", 0), ("completed", 0), ("failed", 3)], 20)


@on("htcondor")
def test_a_job_that_exits_with_0_because_it_is_removed_is_cancelled(route):
    (route.folder / "polite.sh").write_text(f"trap 'exit 0' TERM; touch began; {until_file('never')}")
    (route.folder / "polite.sub").write_text("executable = /bin/sh\narguments = polite.sh\nqueue\n")
    job = route.shell("condor_submit -terse polite.sub").split()[0]
    eventually((route.folder / "began").exists)
    route.shell(f"condor_rm {job}; until condor_history {job} -af ExitCode | grep -x 0; do sleep 0.3; done")
    assert route.states(job) == ["cancelled"]


@on("slurm")
def test_a_series_whose_helper_cannot_submit_fails_with_the_sites_words(route):
    refuses = f'[ -e {route.folder}/closed ] && echo "no sbatch on compute nodes" >&2 && exit 1; exec "$tool" "$@"'
    route.configure(tools={"commands": route.stand_in("sbatch", refuses)})
    id = route.submit(command=f"{until_file('closed')}", schedule={"every": "5s"})
    (route.folder / "closed").touch()
    eventually(lambda: in_history(route, id) == ["failed"], pause=1)
    found = route.json("why", id)
    assert "helper" in found["headline"]
    assert any("no sbatch on compute nodes" in line for line in found["details"])


@on("slurm")
def test_a_log_that_cannot_be_opened_is_named_as_the_cause(route):
    id = route.submit("--wait", status=1, command="true", native={"slurm": {"output": "/nowhere/out"}})
    assert "log file could not be opened" in route.json("why", id)["headline"]


@on("slurm-paramiko")
def test_the_history_is_asked_again_while_it_is_late(route, monkeypatch):
    """For a run and for another tool's job, which both leave the queue without a word."""
    hiding = {}
    for tool in ("squeue", "sacct"):
        hiding |= route.stand_in(tool, f'[ -e {route.folder}/hide-$tool ] || exec "$tool" "$@"')
    route.configure(tools={"commands": hiding})
    id, other = route.submit(command="true", schedule=NEVER), route.shell("sbatch --parsable -H --wrap true").strip()
    cluster = route.open()
    monitor = Monitor(cluster)
    monitor.poll()

    def shown():
        monitor.poll()
        jobs = {row.id: getattr(row, "lead", row) for row in monitor.rows}
        return {(jobs[name].state, jobs[name].cause) for name in (id, other)}

    route.shell(f"scancel {route.tasks(id)[0]['id']} {other}; touch hide-squeue hide-sacct")
    assert (shown(), monitor.runs[id].is_done) == ({("unknown", "not-found")}, False)
    eventually(
        lambda: (
            route.shell(f"sacct -nX -j {other},{(folder_of(route, id) / 'ids').read_text().split()[0]}").count(
                "CANCELLED"
            )
            == 2
        )
    )
    (route.folder / "hide-sacct").unlink()
    monkeypatch.setattr(tracking, "HISTORY_LAG", 0)
    assert shown() == {("cancelled", "")}
    cluster.close()
