"""Retries and logs. The schedulers do the retrying: no jobtui runs while these tests wait for a file."""

import json

import pytest

from jobtui.services.status.finding import find_alone
from jobtui.services.status.logs import WINDOW, LogReader
from tests.cluster.access import eventually
from tests.routes import CLUSTERS, HOG, NEVER, OUT_OF_MEMORY, SCHEDULERS, on, until_file

MEMORY = """mem=${SLURM_MEM_PER_NODE:-$(sed -n 's/^MemoryProvisioned = //p' "$_CONDOR_JOB_AD")}"""
# Each way to fail happens only with the first, small request.
RUN_OUT = f"""{MEMORY}
echo $mem >>tries.{{way}}
[ $mem -gt 128 ] || case {{way}} in
  really) {HOG} ;;
  killed) exit 137 ;;
  logged) echo 'std::bad_alloc' >&2; exit 1 ;;
  gpu) echo 'RuntimeError: CUDA out of memory' >&2; exit 1 ;;
  other) exit 2 ;;
esac"""


def tries(route):
    return {path.suffix[1:]: list(map(int, path.read_text().split())) for path in route.folder.glob("tries.*")}


@on(*SCHEDULERS)
def test_attempts_are_extra_tries_after_a_failure(route):
    command = 'echo 1 >>tries.{needs}; [ "$(wc -l <tries.{needs})" -ge {needs} ] || exit 5'
    id = route.submit("--wait", status=1, command=command, sweep={"needs": [1, 2, 9]}, retry={"attempts": 1})
    outcomes = [(task["state"], task["exit_code"]) for task in route.tasks(id)]
    assert outcomes == [("completed", 0), ("completed", 0), ("failed", 5)]
    assert tries(route) == {"1": [1], "2": [1, 1], "9": [1, 1]}
    if route.name != "local":
        assert [task["attempts"] for task in route.tasks(id)] == [1, 2, 2]


@on(*CLUSTERS, "slurm-no-accounting")
def test_only_running_out_of_host_memory_buys_more(route):
    id = route.submit(
        command=RUN_OUT,
        sweep={"way": ["really", "logged", "killed", "gpu", "other", "fine"]},
        resources={"memory": "128M"},
        retry={"memory_multiplier": 4},
    )
    wanted = {way: [128, 512] for way in ("really", "logged")} | {
        way: [128] for way in ("killed", "gpu", "other", "fine")
    }
    eventually(lambda: tries(route) == wanted, 120)
    route.wait_for(id, ["completed"] * 2 + ["failed"] * 3 + ["completed"])


@on("slurm")
def test_slurms_verdicts_under_cgroups_buy_more_memory(route):
    """The test cluster has no cgroups, so Slurm's answers are reworded and the step daemon's line is printed."""
    reworded = '"$tool" "$@" | sed -E "s/FAILED[|](42:0|10752)/OUT_OF_MEMORY|0:125/"'
    route.configure(tools={"commands": route.stand_in("sacct", reworded) | route.stand_in("squeue", reworded)})
    said = "echo 'error: Detected 1 oom_kill event in StepId=1.batch' >&2"
    command = (
        f"{MEMORY}; echo $mem >>tries.{{code}}; [ $mem -gt 128 ] || {{ [ {{code}} = 42 ] || {said}; exit {{code}}; }}"
    )
    retry = {"memory_multiplier": 2}
    route.submit("--wait", command=command, sweep={"code": [42, 1]}, resources={"memory": "128M"}, retry=retry)
    assert tries(route) == {"42": [128, 256], "1": [128, 256]}


@on("slurm")
def test_a_retry_asks_for_memory_by_the_sites_own_directive(route):
    route.configure(directives={"mem": "mem-per-cpu"})
    command = f"echo $SLURM_MEM_PER_CPU >>tries.each; [ $SLURM_MEM_PER_CPU -gt 128 ] || {OUT_OF_MEMORY}"
    route.submit("--wait", command=command, resources={"memory": "128M"}, retry={"memory_multiplier": 2})
    assert tries(route) == {"each": [128, 256]}


@on("slurm")
def test_a_retry_is_made_also_after_jobtui_has_noted_the_code_that_sacct_gives(route):
    route.configure(tools={"commands": route.stand_in("sbatch", 'exec "$tool" --hold "$@"')})
    command = f"[ $SLURM_MEM_PER_NODE -gt 128 ] || {OUT_OF_MEMORY}"
    id = route.submit(command=command, resources={"memory": "128M"}, retry={"memory_multiplier": 2})
    first = route.tasks(id)[0]["id"]
    route.shell(f"scontrol release {first}")
    eventually(lambda: "FAILED" in route.shell(f"sacct -nX -j {first}"))
    journal = route.folder / "runs/slurm" / id / "journal"
    word = json.loads((journal / "login.jsonl").read_text().splitlines()[-1])
    (journal / "seen.other.jsonl").write_text(json.dumps(word | {"exit_code": 9}, separators=(",", ":")) + "\n")
    route.run("release", "--yes", id)
    eventually(lambda: route.tasks(id)[0]["memory"] == 256, timeout=40)


@on("htcondor")
def test_a_policys_hold_buys_more_memory_only_if_it_is_about_memory(route):
    policy = {"periodic_hold": "JobStatus == 2 && RequestMemory < 200 && time() > JobCurrentStartDate + 1"}
    id = route.submit(
        command=f"{MEMORY}; echo $mem >>tries.{{about}}; [ $mem -gt 128 ] || sleep 600",
        sweep={"about": ["memory", "disk"]},
        resources={"memory": "128M"},
        retry={"memory_multiplier": 2, "memory_max": "1G"},
        native={"htcondor": policy | {"periodic_hold_reason": '"too much {about}"'}},
    )
    route.wait_for(id, ["completed", "held"])
    assert tries(route) == {"memory": [128, 256], "disk": [128]}


@on(*CLUSTERS)
def test_memory_grows_to_its_limit_and_later_steps_wait_for_the_retry(route):
    needs = f"{MEMORY}; echo $mem >>tries.$STEP; [ $mem -ge $NEEDS ] || {{ echo heap is full; exit 1; }}"
    retry = {"memory_multiplier": 2, "memory_max": "384M", "memory_pattern": "heap is full"}
    grows = {"command": needs, "resources": {"memory": "128M"}, "retry": retry}
    id = route.submit(
        "--wait",
        status=1,
        steps=[
            {"name": "fits", "env": {"STEP": "fits", "NEEDS": "300"}} | grows,
            {"name": "never", "env": {"STEP": "never", "NEEDS": "999"}} | grows,
            {"name": "merge", "after": "fits", "command": "tail -n 1 tries.fits"},
            {"name": "blocked", "after": "never", "command": "true"},
        ],
    )
    assert tries(route) == {"fits": [128, 256, 384], "never": [128, 256, 384]}
    states = {task["step"]: task["state"] for task in route.tasks(id)}
    assert states == {"fits": "completed", "never": "failed", "merge": "completed", "blocked": "cancelled"}
    assert route.log(id, "--step", "merge") == "384\n"
    assert [row["attempts"] for row in route.json("history", "--name", id)] == [3 + 3 + 1]


@on("slurm")
def test_the_id_of_an_earlier_try_does_not_stand_for_the_run(route):
    grows = {"command": f"{MEMORY}; echo $mem; [ $mem = 256 ] || {OUT_OF_MEMORY}", "retry": {"memory_multiplier": 2}}
    steps = [{"name": "grows"} | grows, {"name": "other", "command": "sleep 600"}]
    id = route.submit(resources={"memory": "128M"}, steps=steps)
    route.wait_for(id, ["completed", "running"])
    first = (route.folder / "runs/slurm" / id / "ids").read_text().split()[0]
    assert (route.log(first), route.log(f"{first}_0")) == ("128\n", "128\n")
    assert "nothing to cancel" in route.run("cancel", "--yes", first, status=2).stderr


@on("local")
def test_here_a_killed_task_gets_its_plain_attempts(route):
    retry = {"attempts": 2, "memory_multiplier": 2}
    route.submit("--wait", status=1, command="echo 1 >>tries.a; exit 137", resources={"memory": "1G"}, retry=retry)
    assert tries(route) == {"a": [1, 1, 1]}


@on("local")
def test_retries_stop_at_the_most_memory_that_the_site_has(route):
    route.configure(scheduler="htcondor", partitions=[{"max_memory": "180G"}])
    spec = route.spec(command="true", resources={"memory": "100G"}, retry={"memory_multiplier": 2, "memory_max": "1T"})
    done = route.run("render", spec)
    assert ("retries stop at 180G" in done.stderr, "{102400, 184320}" in done.stdout) == (True, True)


@on("htcondor")
def test_the_log_of_a_running_job_is_read_from_its_node(route):
    route.configure(htcondor={"shared_filesystem": False})
    id = route.submit(command=f"echo early; echo worry >&2; {until_file(route.folder / 'go')}; echo late")
    eventually(lambda: route.log(id) == "early\n", pause=1)
    assert route.log(id, "--stderr") == "worry\n"
    assert not "".join(path.read_text() for path in route.folder.glob("runs/*/*/logs/*"))
    (route.folder / "go").touch()
    assert route.log(id, "-f") == "early\nlate\n"


@pytest.mark.parametrize("route", ["local", "slurm-paramiko"], indirect=True)
def test_a_5_gb_log_is_opened_by_reading_only_its_end(route):
    id = route.submit("--wait", command="true")
    assert route.run("logs", id).stderr == ""  # empty, which is not the same as missing
    [path] = route.folder.glob("runs/*/*/logs/*.out")
    with path.open("r+b") as log:
        log.seek(5 * 2**30)
        log.write(b"\nthe end\n")
    cluster = route.open()
    group = find_alone(cluster, id).group
    reader = LogReader(cluster, group.lead, group.folder, stderr=False)
    text = reader.read().text
    assert text.endswith("\nthe end\n")
    assert len(text) <= WINDOW
    assert reader.offset == path.stat().st_size
    path.write_text("again\n")
    assert reader.read()[:2] == ("again\n", True)
    cluster.close()


@on("local")
def test_a_cancel_on_this_machine_names_the_tasks_that_it_cancels(route):
    id = route.submit(command="true", sweep={"n": "0..3"}, schedule=NEVER)
    task = route.tasks(id)[1]["id"]
    assert f"cancel {id} 1\n" in route.run("cancel", task, status=2).stderr
    route.run("cancel", "--yes", task)
    route.wait_for(id, ["pending", "cancelled", "pending", "pending"])
