"""A task that outlives its time limit, and the logs of a task that starts more than once."""

import pytest

from tests.cluster.access import eventually
from tests.routes import CLUSTERS, OPEN_MPI_OPTIONS, SCHEDULERS, on, until_file
from tests.savers import ASKED_AT_ONCE, NEVER_ASKED, WHOLE_LOG, put_savers
from tests.torchrun import torchrun_setup

NO_SHARED_FILES = {"client": "tools", "shared_filesystem": False}


def outcomes(route, id):
    return [(task["state"], task["part"], task["parts"]) for task in route.tasks(id)]


def await_line(route, id, line):
    eventually(lambda: line in route.run("logs", id, status=None).stdout, pause=1)


def wrapped_savers(route):
    """Steps by name. Those with resources of their own have two ranks."""
    two_ranks, two_nodes = {"resources": {"tasks_per_node": 2}}, {"resources": {"nodes": 2}}
    steps = {
        "shell": {"command": "bash -c 'true; python3 saver.py shell; exit $?'"},
        "torchrun": {
            "command": "saver.py torchrun",
            "setup": torchrun_setup(route.folder),
            "mpi": {"launcher": "torchrun"},
            **two_ranks,
        },
    }
    if route.scheduler != "local":
        mpi = {"launcher": "openmpi", "options": OPEN_MPI_OPTIONS}
        roomy_ranks = {"resources": {"tasks_per_node": 2, "memory": "400M"}}  # Open MPI 6 outgrows the pool's default
        layout = two_nodes if route.scheduler == "slurm" else roomy_ranks
        steps["mpirun"] = {"command": "python3 saver.py mpirun", "mpi": mpi, **layout}
        steps["container"] = {"command": "sh saver.sh container", "container": "/opt/busybox-image"}
    if route.scheduler == "slurm":
        steps["srun"] = {"command": "python3 saver.py srun", "mpi": {"launcher": "srun"}, **two_nodes}
        steps["own-srun"] = {"command": "srun bash -c 'python3 saver.py own-srun; exit $?'", **two_nodes}
    return steps


@pytest.mark.also_on("newest")
@on(*SCHEDULERS)
def test_a_program_is_asked_once_whatever_wraps_it_and_goes_on_with_jobtui_closed(route):
    put_savers(route.folder)
    steps = wrapped_savers(route)
    last = {"name": "last", "after": list(steps), "command": "touch finished"}
    id = route.submit(steps=[*({"name": name} | step for name, step in steps.items()), last], **ASKED_AT_ONCE)
    eventually((route.folder / "finished").exists, 120)

    route.wait_for(id, ["completed"] * (len(steps) + 1))
    assert outcomes(route, id) == [("completed", 2, 10)] * len(steps) + [("completed", 1, 10)]
    for name, step in steps.items():
        ranks = 2 if "resources" in step else 1
        assert route.log(id, "--step", name) == "ready\n" * ranks + "got 1\n" * ranks + "resumed\n" * ranks, name


@on(*SCHEDULERS)
def test_a_program_that_ignores_the_signal_is_ended_at_the_limit_and_goes_on(route):
    soon = (
        ASKED_AT_ONCE if route.scheduler == "slurm" else {"resources": {"time": "13s"}, "checkpoint": {"before": "12s"}}
    )
    command = 'echo "part $JOBTUI_PART"; [ -e saved ] || { touch saved; sleep 600; }'
    id = route.submit("--wait", command=command, cleanup='echo "cleanup $JOBTUI_EXIT_CODE"', **soon)
    assert outcomes(route, id) == [("completed", 2, 10)]
    assert route.log(id) == "part 1\npart 2\ncleanup 0\n"


@on(*SCHEDULERS)
def test_using_up_its_parts_is_a_failure_that_says_so(route):
    fields = NEVER_ASKED | {"checkpoint": {"times": 2}}
    id = route.submit("--wait", status=1, command='echo "part $JOBTUI_PART"; exit 85', cleanup="echo cleanup", **fields)
    assert outcomes(route, id) == [("failed", 2, 2)]
    assert route.log(id) == "part 1\npart 2\ncleanup\n"
    assert "not finished after 2 parts" in route.run("why", id).stdout.splitlines()[0]


@on(*SCHEDULERS)
def test_a_cancel_ends_it_for_good(route):
    command = "trap 'exit 85' USR1 TERM; echo ready; sleep 600 & wait"
    id = route.submit(command=command, cleanup="touch cleaned", **NEVER_ASKED)
    await_line(route, id, "ready")
    route.run("cancel", "--yes", id)
    eventually(lambda: not route.queued(id), pause=1)
    assert (outcomes(route, id), route.log(id)) == ([("cancelled", 1, 10)], "ready\n")
    assert (route.folder / "cleaned").exists()


@on("htcondor")
def test_an_evicted_program_saves_and_goes_on_with_or_without_shared_files(route):
    project = put_savers(route.folder / "project")
    fields = {"command": "python3 saver.py evicted", "files": {"upload": project}, **NEVER_ASKED}
    ids = [route.submit(**fields)]
    route.configure(htcondor=NO_SHARED_FILES)
    ids.append(route.submit(**fields))
    for id in ids:
        await_line(route, id, "ready")
        route.shell(f"condor_vacate_job {route.tasks(id)[0]['id']}")
    for id in ids:
        route.wait_for(id, ["completed"])
        assert (outcomes(route, id), route.log(id)) == ([("completed", 2, 10)], WHOLE_LOG)


@on("slurm")
def test_a_part_that_slurm_takes_off_its_node_leaves_cleanup_to_the_last(route):
    """To the job this is a preemption without a grace time."""
    command = 'echo "part $JOBTUI_PART"; [ "$JOBTUI_PART" = 2 ] || sleep 600'
    id = route.submit(command=command, cleanup="echo cleanup", **NEVER_ASKED)
    await_line(route, id, "part 1")
    route.shell(f"scontrol requeue {route.tasks(id)[0]['id']}")
    route.wait_for(id, ["completed"])
    assert (outcomes(route, id), route.log(id)) == ([("completed", 2, 10)], "part 1\npart 2\ncleanup\n")


@pytest.mark.not_on("guest", reason="a part takes longer than its five seconds to start there")
@on("htcondor")
def test_a_part_that_htcondor_holds_for_its_time_goes_on(route):
    put_savers(route.folder)
    earlier_limit = {"htcondor": {"allowed_execute_duration": "5"}}
    id = route.submit("--wait", command="python3 saver.py late", native=earlier_limit, **NEVER_ASKED)
    assert (outcomes(route, id), route.log(id)) == ([("completed", 2, 10)], WHOLE_LOG)


@on("htcondor")
def test_without_shared_files_each_tasks_checkpoint_travels_with_it(route):
    route.configure(htcondor=NO_SHARED_FILES)
    command = 'mkdir -p state; echo {n}$JOBTUI_PART >>state/parts; [ "$JOBTUI_PART" = 3 ] || exit 85; cat state/parts'
    id = route.submit("--wait", command=command, sweep={"n": ["a", "b"]}, **NEVER_ASKED)
    assert outcomes(route, id) == [("completed", 3, 10)] * 2
    assert [route.log(id, "--task", task) for task in (0, 1)] == ["a1\na2\na3\n", "b1\nb2\nb3\n"]


@on(*CLUSTERS)
def test_the_log_of_every_attempt_is_kept(route):
    retry = {"command": 'echo "attempt $JOBTUI_ATTEMPT"; [ "$JOBTUI_ATTEMPT" = 2 ]', "retry": {"attempts": 1}}
    retried = [route.submit(**retry)]
    requeued = route.submit(command=f"echo start; {until_file('go')}")
    if route.scheduler == "htcondor":
        route.configure(htcondor=NO_SHARED_FILES)
        retried.append(route.submit(**retry))
    await_line(route, requeued, "start")
    requeue = "scontrol requeue" if route.scheduler == "slurm" else "condor_vacate_job"
    route.shell(f"{requeue} {route.tasks(requeued)[0]['id']}")
    await_line(route, requeued, "start\nstart\n")
    (route.folder / "go").touch()
    for id in retried:
        route.wait_for(id, ["completed"])
        assert route.log(id) == "attempt 1\nattempt 2\n"
