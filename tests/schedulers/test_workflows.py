"""Steps, setup and cleanup, containers, MPI and schedules, on the real schedulers."""

import re
import time
from datetime import datetime, timezone
from itertools import pairwise

import pytest

from tests.cluster.access import eventually
from tests.routes import CLUSTERS, MULTI_NODE, NEVER, OPEN_MPI_OPTIONS, ROUTES, SCHEDULERS, on, until_file

IMAGE = "/opt/busybox-image"


def by_step(route, id):
    states = {}
    for task in route.tasks(id):
        states.setdefault(task["step"], []).append(task["state"])
    return states


def moment(epoch):
    return datetime.fromtimestamp(int(epoch), timezone.utc).isoformat()


@on(*SCHEDULERS)
def test_a_failed_step_blocks_or_lets_through_and_a_rerun_resumes(route):
    steps = [
        {"name": "fan", "command": "echo fan {n} >>ran; [ {n} = 0 ] || [ -e mended ]", "sweep": {"n": "0..1"}},
        {"name": "merge", "after": "fan", "command": "echo merge >>ran"},
        {"name": "report", "after": "merge", "command": "echo report >>ran"},
        {"name": "optional", "command": "[ -e mended ]", "on_failure": "continue"},
        {"name": "anyway", "after": "optional", "command": "true"},
    ]
    id = route.submit("--wait", status=1, steps=steps)
    assert by_step(route, id) == {
        "fan": ["completed", "failed"],
        "merge": ["cancelled"],
        "report": ["cancelled"],
        "optional": ["failed"],
        "anyway": ["completed"],
    }
    assert route.queued(id) == []

    (route.folder / "mended").touch()
    (route.folder / "ran").unlink()
    assert route.json("rerun", id, "--failed", "--wait")["tasks"] == 5
    assert (route.folder / "ran").read_text() == "fan 1\nmerge\nreport\n"


@on(*SCHEDULERS)
def test_a_failed_step_can_stop_the_whole_run(route):
    steps = [
        {"name": "long", "command": "touch started; sleep 600"},
        {"name": "vital", "command": f"{until_file('started')}; exit 3", "on_failure": "stop"},
        {"name": "later", "after": "long", "command": "true"},
    ]
    id = route.submit("--wait", status=1, steps=steps)
    assert by_step(route, id) == {"long": ["cancelled"], "vital": ["failed"], "later": ["cancelled"]}
    assert route.queued(id) == []


@on(*SCHEDULERS)
def test_a_step_that_never_ran_stops_nothing(route):
    steps = [
        {"name": "a", "command": "exit 1"},
        {"name": "b", "after": "a", "command": "true", "on_failure": "stop"},
        {"name": "a_0", "command": until_file("go")},
    ]
    id = route.submit(steps=steps)
    eventually(lambda: [job["name"].rpartition(".")[2] for job in route.queued(id) if "." in job["name"]] == ["a_0"])
    (route.folder / "go").touch()
    route.wait_for(id, ["failed", "completed", "cancelled"])


@on("local")
def test_a_step_may_be_named_like_a_task_of_another(route):
    steps = [{"name": "a", "command": "echo {n}; exit {n}", "sweep": {"n": "0..1"}}, {"name": "a_1", "command": "true"}]
    id = route.submit("--wait", status=1, steps=steps)
    assert by_step(route, id) == {"a": ["completed", "failed"], "a_1": ["completed"]}
    assert route.log(id, "--step", "a", "--task", 1) == "1\n"


@on(*SCHEDULERS)
def test_set_e_and_a_trap_in_setup_work_beside_cleanup(route):
    strict = "set -e\n(exit 5)\ntrue"
    steps = [
        {"name": "strict", "setup": strict},
        {"name": "guarded", "setup": strict, "cleanup": "true"},
        {"name": "on_nodes", "mpi": {"node_setup": strict}},
        {"name": "traps", "setup": "trap 'echo trap $? >>ran' EXIT", "cleanup": "echo cleanup >>ran"},
    ]
    id = route.submit("--wait", status=1, command="echo command >>ran", steps=steps)
    assert [task["state"] for task in route.tasks(id)] == ["failed"] * 3 + ["completed"]
    assert (route.folder / "ran").read_text() == "command\ncleanup\ntrap 0\n"


@on("local", "htcondor", "htcondor-bindings")
def test_running_out_of_time_is_a_failure_for_a_step_that_says_what_one_means(route):
    slow = {"command": "sleep 600", "resources": {"time": "2s"}}
    steps = [
        {"name": "optional", "on_failure": "continue"} | slow,
        {"name": "anyway", "after": "optional", "command": "true"},
        {"name": "needed", "on_failure": "block"} | slow,
        {"name": "blocked", "after": "needed", "command": "true"},
    ]
    id = route.submit("--wait", status=1, name=route.folder.name, steps=steps)
    wanted = {"optional": ["failed"], "anyway": ["completed"], "needed": ["failed"], "blocked": ["cancelled"]}
    assert (by_step(route, id), route.queued(id)) == (wanted, [])
    found = route.json("why", id)
    assert (found["remedy"], found["fix"]) == ("rerun", {"resources.time": "4s"})
    assert [row["state"] for row in route.json("history", "--name", id)] == ["failed"]


@on("htcondor")
def test_a_wait_outlasts_the_hold_before_a_removal(route):
    route.configure(htcondor=ROUTES[route.name]["htcondor"] | {"schedds": ["second@localhost"]})
    id = route.submit("--wait", status=1, command="sleep 600", resources={"time": "2s"}, on_failure="block")
    assert [task["state"] for task in route.json("tasks", id)] == ["failed"]


@on("htcondor")
def test_a_step_that_stops_the_run_does_so_after_its_last_memory_retry(route):
    policy = {"periodic_hold": "JobStatus == 2 && time() > JobCurrentStartDate + 1", "periodic_hold_reason": '"memory"'}
    greedy = {"resources": {"memory": "128M"}, "retry": {"memory_multiplier": 2}, "native": {"htcondor": policy}}
    steps = [{"name": "long"}, {"name": "vital", "on_failure": "stop"} | greedy]
    id = route.submit("--wait", status=1, command="sleep 600", steps=steps)
    assert by_step(route, id) == {"long": ["cancelled"], "vital": ["failed"]}
    assert route.json("why", id)["fix"] == {"resources.memory": "512M"}


@on(*CLUSTERS)
def test_cancelling_a_workflow_leaves_nothing_queued(route):
    steps = [{"name": "a", "command": "sleep 600"}, {"name": "b", "after": "a", "command": "true"}]
    id = route.submit(steps=steps)
    route.wait_for(id, ["running", "pending"])
    route.run("cancel", "--yes", id)
    route.wait_for(id, ["cancelled"] * 2)
    eventually(lambda: not route.queued(id))


@on(*CLUSTERS)
def test_a_submission_that_fails_half_way_leaves_nothing(route):
    once = f'mkdir {route.folder}/used && exec "$tool" "$@"; echo over quota >&2; exit 1'
    route.configure(max_batch=1, tools={"commands": route.stand_in(route.submit_tool, once)})
    spec = route.spec(name=route.folder.name, command="true", sweep={"n": "0..1"}, schedule=NEVER)
    assert "over quota" in route.run("submit", spec, status=1).stderr
    eventually(lambda: route.folder.name not in [job["name"] for job in route.json("queue")])
    assert not list(route.folder.glob("runs/*/*"))


@on(*CLUSTERS)
def test_a_step_that_the_scheduler_refuses_is_refused_before_any_runs(route):
    refused = {"slurm": {"constraint": "absent"}, "htcondor": {"requirements": "(("}}
    steps = [
        {"name": "a", "command": "true", "schedule": NEVER},
        {"name": "b", "after": "a", "command": "true", "native": refused},
    ]
    assert "not submitted" in route.run("submit", route.spec(name=route.folder.name, steps=steps), status=1).stderr
    eventually(lambda: not [job for job in route.json("queue") if route.folder.name in job["name"]])


@on(*SCHEDULERS)
def test_cleanup_runs_however_the_task_ends_and_the_exit_code_is_kept(route):
    id = route.submit(
        setup="ready=yes; [ {end} != unready ]",
        command="case {end} in fail) exit 7 ;; cancel) touch started; sleep 600 ;; esac",
        cleanup="echo $ready >cleaned.{end}; exit 9",
        sweep={"end": ["fine", "fail", "unready", "cancel"]},
    )
    eventually((route.folder / "started").exists)
    route.run("cancel", "--yes", route.tasks(id)[3]["id"])
    route.wait_for(id, ["completed", "failed", "failed", "cancelled"])
    assert [task["exit_code"] for task in route.tasks(id)[:3]] == [0, 7, 1]
    eventually(lambda: [path.read_text() for path in route.folder.glob("cleaned.*")] == ["yes\n"] * 4)


@on(*CLUSTERS)
def test_a_container_gets_its_mounts_options_and_parameters(route):
    (route.folder / "data").mkdir()
    (route.folder / "data/file").write_text("mounted\n")
    id = route.submit(
        "--wait",
        command='cat /etc/image-name /data/file; echo {v} "$MODE"; ! touch /data/new',
        container={"image": IMAGE, "mounts": [f"{route.folder}/data:/data:ro"], "options": "--cleanenv"},
        env={"MODE": "a b"},
        sweep={"v": ["it's"]},
    )
    assert route.log(id) == "busybox-image\nmounted\nit's a b\n"


@on("htcondor")
def test_htcondor_starts_a_plain_container_itself(route):
    fields = {"command": "cat /etc/image-name; echo {v} | tee kept", "container": IMAGE, "sweep": {"v": ["it's"]}}
    fields["workdir"] = route.shell("mkdir work; cd work; pwd").strip()  # so that the run's folder is not mounted
    assert "universe = container" in route.run("render", route.spec(**fields)).stdout
    plain, keeping = route.submit(**fields), route.submit(**fields, files={"outputs": "kept"})
    for id in (plain, keeping):
        route.wait_for(id, ["completed"])
        assert route.log(id) == "busybox-image\nit's\n"
    assert (route.folder / "work/kept").read_text() == "it's\n"
    assert "outputs/0/kept" in route.json("fetch", keeping)["files"]


@pytest.mark.also_on("newest")
@on("htcondor")
def test_a_task_in_htcondors_own_container_counts_its_attempts_and_has_temporary_files(route):
    command = 'mktemp >/dev/null; echo "attempt $JOBTUI_ATTEMPT"; [ "$JOBTUI_ATTEMPT" = 3 ]'
    id = route.submit("--wait", command=command, container=IMAGE, retry={"attempts": 3})
    assert route.log(id) == "attempt 1\nattempt 2\nattempt 3\n"


@on(*CLUSTERS)
@pytest.mark.parametrize("packing", [{}, {"workers": 1}], ids=["alone", "packed"])
def test_a_task_in_a_container_has_its_own_folder_and_stops_at_a_failure(route, packing):
    (route.folder / "conf").write_text("uploaded\n")
    command = "yes {n} | head -n 1 >>conf; [ {n} = 0 ] | cat; touch done"
    fields = {"command": command, "container": IMAGE, "sweep": {"n": "0..1"}, "files": {"upload": "conf"}}
    id = route.submit("--wait", status=1, **fields, **packing)
    assert route.outputs(id) == {"0/conf": "uploaded\n0\n", "0/done": "", "1/conf": "uploaded\n1\n"}


@on(*CLUSTERS)
@pytest.mark.parametrize("options", ["", "--cleanenv"])
def test_a_step_in_a_container_reads_what_the_step_before_it_kept(route, options):
    reads = {"command": 'cat /etc/image-name "$JOBTUI_OUTPUTS/a/x"', "container": {"image": IMAGE, "options": options}}
    steps = [{"name": "a", "command": "echo data >x", "files": {"outputs": "x"}}, {"name": "b", "after": "a"} | reads]
    id = route.submit("--wait", workdir=route.shell("mkdir work; cd work; pwd").strip(), steps=steps)
    assert route.log(id, "--step", "b") == "busybox-image\ndata\n"


RANKS = """#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
int main(void) {
  int rank, sum;
  MPI_Init(0, 0);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  printf("%d %s\\n", sum, getenv("NODE"));
  return MPI_Finalize();
}
"""
NODE = "${SLURMD_NODENAME:-$_CONDOR_PROCNO}"
# mpirun copies the first node's variables to every rank, so a rank asks the daemon that started it.
DAEMONS_NODE = r"$(tr '\0' '\n' </proc/$PPID/environ | sed -En 's/^(SLURMD_NODENAME|_CONDOR_PROCNO)=//p')"
NODES = {"slurm": ["cpu1", "cpu2"], "htcondor": ["0", "1"]}


@pytest.mark.parametrize("launcher", ["srun", "openmpi", "mpich"])
@on(*MULTI_NODE)
def test_a_job_runs_on_two_nodes(route, launcher):
    (route.folder / "ranks.c").write_text(RANKS)
    route.shell("mpicc.openmpi -o ranks ranks.c")
    per_node = 1 if launcher == "srun" else 2
    commands = {
        "openmpi": f"NODE={DAEMONS_NODE} timeout 60 ./ranks >>said",
        "mpich": f'[ "$PMI_SIZE" = 4 ] && echo 6 {DAEMONS_NODE} >>said',
        "srun": f"echo 6 {NODE} >>said",
    }
    route.submit(
        "--wait",
        setup='mpirun() { mpirun.mpich "$@"; }' if launcher == "mpich" else "",
        command=commands[launcher],
        resources={"nodes": 2, "tasks_per_node": per_node},
        mpi={
            "launcher": launcher,
            "options": OPEN_MPI_OPTIONS if launcher == "openmpi" else "",
            "node_setup": f"echo {NODE} >>prepared",
        },
    )
    if route.name == "htcondor":  # the other node is let go at once
        eventually(lambda: not route.shell("condor_status -af JobUniverse Activity | grep '^11 [^I]' || true"), 25)
    nodes = NODES[route.name]
    assert sorted((route.folder / "prepared").read_text().split()) == nodes
    assert sorted((route.folder / "said").read_text().splitlines()) == sorted(f"6 {node}" for node in nodes * per_node)


@on("slurm")
def test_local_runs_containers_and_ranks(route):
    """On the login node, which has Apptainer and MPI."""
    route.configure(scheduler="local")
    ranks = {"resources": {"nodes": 2}, "mpi": {"launcher": "openmpi", "options": OPEN_MPI_OPTIONS}}
    steps = [
        {"name": "boxed", "command": "cat /etc/image-name", "container": IMAGE},
        {"name": "ranks", "command": "echo $OMPI_COMM_WORLD_RANK"} | ranks,
    ]
    id = route.submit("--wait", steps=steps)
    assert route.log(id, "--step", "boxed") == "busybox-image\n"
    assert sorted(route.log(id, "--step", "ranks").split()) == ["0", "1"]


@on(*SCHEDULERS)
def test_nothing_starts_before_its_time_or_after_it(route):
    start = int(time.time()) + 20
    steps = [
        {"name": "waits", "command": "date +%s", "schedule": {"not_before": moment(start)}},
        {"name": "late", "after": "waits", "command": "touch ran", "schedule": {"not_after": moment(start - 1)}},
    ]
    id = route.submit("--wait", status=1, steps=steps)
    assert int(route.log(id, "--step", "waits")) >= start
    assert not (route.folder / "ran").exists()
    route.wait_for(id, ["completed", "cancelled"])
    assert "schedule.not_after" in route.run("why", id, "--step", "late").stdout


@on(*CLUSTERS)
def test_a_series_runs_one_at_a_time_until_it_is_cancelled(route):
    id = route.submit(command="echo start >>seen; sleep 3; echo end >>seen", schedule={"every": "2s"})
    seen = route.folder / "seen"
    eventually(lambda: seen.exists() and seen.read_text().count("start") >= 3, 120)
    route.run("cancel", "--yes", id)
    eventually(lambda: not route.queued(id))
    assert all(one != other for one, other in pairwise(seen.read_text().split()))
    assert route.states(id) in (["cancelled"], ["completed"])


@on(*CLUSTERS)
def test_a_series_is_a_failure_if_any_occurrence_was(route):
    schedule = {"every": "10s", "not_after": moment(time.time() + 70)}
    step = {"name": "a", "command": "echo $JOBTUI_JOB | tee -a seen; [ $(wc -l <seen) -gt 1 ]", "on_failure": "stop"}
    id = route.submit("--wait", status=1, steps=[step], schedule=schedule)
    first = (route.folder / "seen").read_text().split()[0]
    assert route.log(first) == f"{first}\n"
    occurrences = (route.folder / "seen").read_text().count("\n")
    [row] = route.json("history", "--name", id)
    assert row["state"] == "failed"
    assert 1 < occurrences <= row["attempts"] <= occurrences + 1  # the last may have come too late
    assert "In earlier occurrences 1 task failed" in route.run("why", id).stdout


@on(*CLUSTERS)
def test_a_workflow_repeats_until_not_after(route):
    steps = [{"name": "a", "command": "echo a >>seen"}, {"name": "b", "after": "a", "command": "echo b >>seen"}]
    id = route.submit(steps=steps, schedule={"every": "2s", "not_after": moment(time.time() + 60)})
    eventually(lambda: not route.queued(id), 180, pause=5)
    seen = (route.folder / "seen").read_text().replace("\n", "")
    assert re.fullmatch("(ab)+a?", seen)
    assert len((route.folder / "runs" / route.scheduler / id / "ids").read_text().splitlines()) > 2


@on(*SCHEDULERS)
def test_a_failed_node_setup_keeps_the_command_from_running(route):
    route.submit("--wait", status=1, command="touch ran", mpi={"node_setup": "touch prepared; exit 4"})
    assert (route.folder / "prepared").exists()
    assert not (route.folder / "ran").exists()


@on(*CLUSTERS)
def test_priority_disk_and_exclusive_reach_the_scheduler(route):
    route.configure(exclusive={"native": {"htcondor": {"+WantWholeNode": "true"}}})
    resources = {"exclusive": True} | ({"disk": "2G"} if route.name == "htcondor" else {})
    id = route.submit(command="true", resources=resources, placement={"priority": -5}, schedule=NEVER)
    job = route.tasks(id)[0]["id"]
    if route.name == "htcondor":
        assert route.shell(f"condor_q {job} -af JobPrio RequestDisk WantWholeNode") == f"-5 {2 * 2**20} true\n"
    else:
        assert {"Nice=5", "OverSubscribe=NO"} <= set(route.shell(f"scontrol show job {job}").split())
        too_much = route.spec(command="true", resources={"disk": "9999G"})
        assert "disk" in route.run("submit", too_much, status=1).stderr


@pytest.mark.also_on("newest")
@on("htcondor")
def test_a_time_attribute_that_reads_as_a_request_keeps_nothing_waiting(route):
    route.configure(htcondor={"client": "tools", "time_attributes": {"RequestRuntime": "1s"}})
    steps = [
        {"name": "a", "command": "grep ^RequestRuntime $_CONDOR_JOB_AD"},
        {"name": "b", "after": "a", "command": "true"},
    ]
    assert (
        route.log(route.submit("--wait", steps=steps, resources={"time": "5m"}), "--step", "a")
        == "RequestRuntime = 300\n"
    )

    # As an earlier release left it.
    drops = (
        'for word; do shift; [ "$word" = "+Requirements = true" ] && word=x=1; set -- "$@" "$word"; done; "$tool" "$@"'
    )
    route.configure(**route.fields, tools={"commands": route.stand_in("condor_submit", drops)})
    id = route.submit(steps=steps, resources={"time": "5m"})
    assert route.json("why", id)["waiting_helps"] is False
    route.run("why", id, "--fix", "--yes")
    route.run("wait", id)
