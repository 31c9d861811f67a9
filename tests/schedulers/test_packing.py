"""A packed task is like any other, on every scheduler, and on a pool with no shared files."""

import os
import signal
import subprocess

import pytest

from tests.cluster.access import eventually
from tests.routes import HOG, OUT_OF_MEMORY, SANDBOX, SCHEDULERS, on, until_file

KILL_WORKER = "kill -s KILL $$; sleep 600; exit 1"  # $$ is the worker; the sleep may be killed before its shell
EVERYWHERE = pytest.mark.parametrize(
    ("route", "is_shared"), [*((name, True) for name in SCHEDULERS), ("htcondor", False)], indirect=["route"]
)


@pytest.fixture(autouse=True)
def file_system(request, route):
    if not request.node.callspec.params.get("is_shared", True):
        route.configure(htcondor={"client": "tools", "shared_filesystem": False})


@EVERYWHERE
def test_each_task_has_its_own_outcome_log_retries_and_rerun(route, is_shared):
    mended = route.folder / "mended"
    command = f"""
        echo out {{n}} $JOBTUI_ATTEMPT; echo err {{n}} >&2
        case {{n}} in 2) [ -e {mended} ] || exit 3 ;; 4) [ $JOBTUI_ATTEMPT = 2 ] ;; esac
    """
    id = route.submit("--wait", status=1, command=command, sweep={"n": "0..6"}, workers=2, retry={"attempts": 1})
    tasks = route.tasks(id)
    assert [task["state"] for task in tasks] == ["completed"] * 2 + ["failed"] + ["completed"] * 4
    assert [task["exit_code"] for task in tasks] == [0, 0, 3, 0, 0, 0, 0]
    assert [task["attempts"] for task in tasks] == [1, 1, 2, 1, 2, 1, 1]
    assert 1 <= len({task["worker"] for task in tasks}) <= 2
    assert route.log(id, "--task", 4) == "out 4 1\nout 4 2\n"
    assert route.log(id, "--task", 6, "--stderr") == "err 6\n"
    assert "3" in route.json("why", id)["headline"]

    mended.touch()
    again = route.json("rerun", id, "--failed", "--wait")["id"]
    assert [(task["params"], task["state"]) for task in route.tasks(again)] == [({"n": "2"}, "completed")]


@EVERYWHERE
def test_one_task_is_cancelled_and_its_worker_goes_on(route, is_shared):
    id = route.submit(command="[ {n} = 2 ] || sleep 600", sweep={"n": "0..2"}, workers=1)
    route.wait_for(id, ["running", "pending", "pending"])
    running, waiting, _ = (task["id"] for task in route.tasks(id))
    route.run("cancel", "--yes", waiting)
    route.run("cancel", "--yes", running)
    route.wait_for(id, ["cancelled", "cancelled", "completed"])


@on("htcondor")
def test_a_cancel_waits_for_a_worker_whose_node_is_not_ready(route):
    refused = route.folder / "refused"
    complaint = "(Use -auto-retry to keep trying periodically.)"
    script = f'[ -e {refused} ] && exec "$tool" "$@"; touch {refused}; echo "{complaint}" >&2; exit 1'
    route.configure(
        htcondor={"client": "tools", "shared_filesystem": False},
        tools={"commands": route.stand_in("condor_ssh_to_job", script)},
    )
    id = route.submit(command="[ {n} = 1 ] || sleep 600", sweep={"n": "0..1"}, workers=1)
    route.wait_for(id, ["running", "pending"])
    running = route.tasks(id)[0]["id"]
    assert not refused.exists()
    route.run("cancel", "--yes", running)
    route.wait_for(id, ["cancelled", "completed"])
    assert refused.exists()


@EVERYWHERE
def test_a_task_has_its_own_time_limit(route, is_shared):
    fields = {"command": "[ {n} = 1 ] || sleep 600", "resources": {"time": "3s"}}
    id = route.submit("--wait", status=1, sweep={"n": "0..1"}, workers=1, **fields)
    assert [(task["state"], task["cause"]) for task in route.tasks(id)] == [("failed", "timeout"), ("completed", "")]


@EVERYWHERE
def test_a_cancelled_run_keeps_what_had_ended(route, is_shared):
    id = route.submit(command="[ {n} = 0 ] || sleep 600", sweep={"n": "0..2"}, workers=1)
    route.wait_for(id, ["completed", "running", "pending"])
    assert "lost" not in route.run("cancel", id, status=2).stderr
    route.run("cancel", "--yes", id)
    route.wait_for(id, ["completed", "cancelled", "cancelled"])
    eventually(lambda: not route.queued(id))


@pytest.mark.parametrize(("route", "is_shared"), [("htcondor", False)], indirect=["route"])
def test_without_shared_files_cancelling_the_unfinished_tasks_keeps_the_others_logs(route, is_shared):
    id = route.submit(command="echo out {n}; [ {n} = 0 ] || sleep 600", sweep={"n": "0..2"}, workers=1)
    route.wait_for(id, ["completed", "running", "pending"])
    route.run("cancel", "--yes", *(task["id"] for task in route.tasks(id)[1:]))
    eventually(lambda: not route.queued(id))
    assert route.log(id, "--task", 0) == "out 0\n"


@pytest.mark.not_on("guest", reason="its locks do not reach the test")
@EVERYWHERE
def test_a_killed_worker_loses_no_task_and_none_runs_twice_at_once(route, is_shared):
    folder = route.folder
    command = f"""
        exec 5>>{folder}/lock.{{n}}; flock -n 5 || touch {folder}/twice
        [ -e {folder}/began.{{n}} ] || {{ exec 6>>{folder}/first.{{n}}; flock 6; }}
        touch {folder}/began.{{n}}; {until_file(folder / "go")}; echo {{n}} >>{folder}/ended
    """
    id = route.submit(command=command, sweep={"n": "0..3"}, workers=2)
    route.wait_for(id, ["running", "running", "pending", "pending"])
    eventually((folder / "began.0").exists)
    kill_worker(route, route.tasks(id)[0]["worker"])
    eventually(lambda: subprocess.run(["flock", "-n", folder / "first.0", "true"]).returncode == 0)
    (folder / "go").touch()
    route.wait_for(id, ["completed"] * 4)
    assert sorted((folder / "ended").read_text().split()) == ["0", "1", "2", "3"]
    assert not (folder / "twice").exists()


@EVERYWHERE
def test_the_last_worker_is_replaced_when_it_is_killed(route, is_shared):
    folder = route.folder
    kills_once = f"if [ {{n}} = 1 ] && mkdir {folder}/killed; then {KILL_WORKER}; fi"
    id = route.submit("--wait", command=f"{kills_once}; echo {{n}} >>{folder}/ended", sweep={"n": "0..2"}, workers=1)
    assert route.states(id) == ["completed"] * 3
    assert (folder / "killed").exists()
    again = [] if is_shared else ["0"]  # its results went with the worker's folder
    assert sorted((folder / "ended").read_text().split()) == [*again, "0", "1", "2"]


@on("slurm")
def test_tasks_that_get_their_workers_killed_cost_the_others_nothing_and_the_next_step_waits(route):
    command = f"[ {{n}} != 0 ] || {{ {KILL_WORKER}; }}"  # a real kill for memory may reach the task first
    greedy = {"command": command, "resources": {"memory": "100M"}, "on_failure": "continue"}
    steps = [
        {"name": "make", "sweep": {"n": "0..2"}, "workers": 1, **greedy},
        {"name": "count", "after": "make", "command": 'cat "$JOBTUI_RUN"/journal/*.tasks | grep -c completed'},
    ]
    id = route.submit("--wait", status=1, steps=steps)
    outcomes = [(task["state"], task["cause"]) for task in route.tasks(id)]
    assert outcomes == [("failed", "ends-workers"), *[("completed", "")] * 3]
    assert route.log(id, "--step", "count") == "2\n"
    assert route.json("why", id)["fix"] == {"resources.memory": "256M"}


@on("slurm", "slurm-no-accounting")
def test_a_task_that_gets_its_worker_killed_for_memory_runs_again_with_more(route):
    command = f"[ {{n}} = 1 ] || [ $SLURM_MEM_PER_NODE = 400 ] || {HOG}"
    fields = {"resources": {"memory": "100M"}, "retry": {"memory_multiplier": 4}}
    id = route.submit("--wait", command=command, sweep={"n": "0..1"}, workers=1, **fields)
    assert route.states(id) == ["completed"] * 2


@pytest.mark.not_on("guest", reason="its pool does not poll")
@pytest.mark.parametrize("site", [{}, SANDBOX], ids=["shared", "sandbox"])
@on("htcondor")
def test_a_hold_by_a_pool_that_polls_memory_blames_no_task(route, site):
    route.configure(**site)
    command = f"[ {{n}} = 1 ] || [ -e {route.folder}/mended ] || {HOG}"
    id = route.submit(command=command, sweep={"n": "0..1"}, workers=1, resources={"memory": "128M"})
    route.wait_for(id, ["held"] * 2)
    assert "more memory than it requested" in route.run("why", id).stdout
    (route.folder / "mended").touch()
    route.shell(f"condor_qedit {route.tasks(id)[0]['worker']} RequestMemory 1024")
    route.run("release", "--yes", id)
    route.wait_for(id, ["completed"] * 2)


@on("slurm")
def test_workers_that_are_cancelled_in_slurm_are_not_replaced(route):
    id = route.submit(command="sleep 600", sweep={"n": "0..1"}, workers=1)
    route.wait_for(id, ["running", "pending"])
    route.shell(f"scancel {route.tasks(id)[0]['worker']}")
    eventually(lambda: not route.queued(id))
    route.wait_for(id, ["cancelled"] * 2)


@on("slurm")
def test_workers_that_end_no_task_are_not_replaced_for_ever(route):
    command = f"[ {{n}} = 0 ] || {{ {KILL_WORKER}; }}"
    id = route.submit("--wait", status=1, command=command, sweep={"n": "0..9"}, workers=1, notify=telling(route))
    assert route.states(id) == ["completed", *["failed"] * 9]
    assert route.tasks(id)[-1]["cause"] == "no-worker-left"
    assert notice(route) == "failed: 1 completed, 9 failed, 0 cancelled"


@on("slurm")
@pytest.mark.parametrize("is_replaced_yet", [True, False])
def test_a_run_that_is_cancelled_after_a_worker_was_killed_has_not_failed(route, is_replaced_yet):
    command = f"if mkdir killed; then {until_file('go')}; {KILL_WORKER}; fi; sleep 600"
    id = route.submit(command=command, sweep={"n": "0..2"}, workers=1, notify=telling(route))
    route.wait_for(id, ["running", "pending", "pending"])
    if not is_replaced_yet:
        delay_helper(route, id)
    (route.folder / "go").touch()
    route.wait_for(id, ["pending", "running" if is_replaced_yet else "pending", "pending"])
    route.run("cancel", "--yes", id)
    route.wait_for(id, ["cancelled"] * 3)
    assert notice(route) == "cancelled: 0 completed, 0 failed, 3 cancelled"


@on(*SCHEDULERS)
def test_the_notice_counts_tasks_and_not_workers(route):
    route.submit(command="exit {n}", sweep={"n": [0, 0, 0, 1]}, workers=2, notify=telling(route))
    assert notice(route) == "failed: 3 completed, 1 failed, 0 cancelled"


@on(*SCHEDULERS)
def test_a_hold_never_claims_tasks_that_running_workers_will_take(route):
    id = route.submit(command="sleep 600", sweep={"n": "0..2"}, workers=1)
    route.wait_for(id, ["running", "pending", "pending"])
    held = route.run("hold", "--yes", id, status=None)
    if route.scheduler == "htcondor":  # which can hold a running job
        assert "to hold 1 job" in held.stderr
    else:
        assert "nothing to hold" in held.stderr
        assert "held" not in {job["state"] for job in route.queued(id)}


def telling(route):
    return {"command": f'echo "$JOBTUI_EVENT: $JOBTUI_MESSAGE" >>{route.folder}/told'}


def notice(route):
    told = route.folder / "told"
    return eventually(lambda: told.exists() and told.read_text(), 90).strip()


def delay_helper(route, id):
    [gate] = route.folder.glob(f"runs/**/{id}/packs/*/spare-gate")
    route.shell(f"scontrol update JobId={gate.read_text().strip()} StartTime=2037-01-01")


@on("slurm")
def test_a_run_whose_workers_live_does_not_wait_for_the_helper(route):
    id = route.submit(command=until_file("go"), sweep={"n": "0..1"}, workers=1)
    route.wait_for(id, ["running", "pending"])
    delay_helper(route, id)
    (route.folder / "go").touch()
    route.run("wait", id)
    assert not route.queued(id)


def kill_worker(route, worker):
    if route.scheduler == "slurm":
        route.shell(f"scancel --full --signal=KILL {worker}")
    elif route.scheduler == "htcondor":
        route.shell(f"condor_vacate_job -fast {worker}")
    else:
        [pid_file] = route.folder.glob(f"runs/**/pids/{worker}")
        os.kill(int(pid_file.read_text()), signal.SIGKILL)


@EVERYWHERE
def test_a_step_waits_for_every_packed_task_before_it(route, is_shared):
    made = {"command": "echo {n} >part.{n}; [ {n} != $BAD ]", "files": {"outputs": "part.{n}"}}
    steps = [
        {"name": "make", "sweep": {"n": "0..3"}, "workers": 2, **made},
        {"name": "join", "after": "make", "command": 'cat "$JOBTUI_OUTPUTS"/make/*/part.*'},
    ]
    good, bad = (route.submit(steps=steps, env={"BAD": n}) for n in ("9", "2"))
    route.wait_for(good, ["completed"] * 5)
    assert route.log(good, "--step", "join") == "0\n1\n2\n3\n"
    eventually(lambda: not route.queued(bad))
    assert route.states(bad) == ["completed", "completed", "failed", "completed", "cancelled"]


@on("slurm")
def test_a_packed_task_that_lacks_memory_runs_again_with_more(route):
    command = "[ {n} != 1 ] || [ $SLURM_MEM_PER_NODE = 400 ] || " + OUT_OF_MEMORY
    fields = {"resources": {"memory": "200M"}, "retry": {"memory_multiplier": 2}}
    id = route.submit("--wait", command=command, sweep={"n": "0..2"}, workers=2, **fields)
    assert [(task["state"], task["attempts"]) for task in route.tasks(id)] == [("completed", n) for n in (1, 2, 1)]


@pytest.mark.parametrize("action", ["cancel", "hold"])
@on("slurm", "htcondor")
def test_one_workers_id_does_not_reach_the_other_workers(route, action):
    id = route.submit(command=until_file("never"), sweep={"n": "1..2"}, workers=2)
    route.wait_for(id, ["running"] * 2)
    refusal = route.run(action, route.tasks(id)[1]["worker"], "--yes", status=2)
    assert f"a worker of {id}" in refusal.stderr
    assert route.states(id) == ["running"] * 2
