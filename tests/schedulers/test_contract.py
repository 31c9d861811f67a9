"""What every scheduler does, by every route."""

import json
import os
import shlex
import subprocess

import pytest

from jobtui.schedulers.local.runner import core_count
from tests.cluster.access import eventually
from tests.processes import running
from tests.routes import CLUSTERS, NEVER, ROUTES, SCHEDULERS, Route, on, until_file

ON_A_CLUSTER = [name for name in ROUTES if name != "local"]
OTHER_SIDE = {"slurm": "slurm-openssh", "htcondor": "htcondor-paramiko"}


def outcomes(route, id):
    return [(task["index"], task["params"], task["state"], task["exit_code"]) for task in route.tasks(id)]


def test_a_sweep_runs_and_only_what_failed_runs_again(route):
    command = 'echo "out {word} $MODE"; echo "err {index}" >&2; [ "$MODE" = mended ] || exit {code}'
    sweep = {"word,code": [["a b", "0"], ["it's", "3"], ["é", "0"]]}
    id = route.submit("--wait", status=1, name="run[/data]", command=command, sweep=sweep, env={"MODE": "first"})
    assert outcomes(route, id) == [
        (0, {"word": "a b", "code": "0"}, "completed", 0),
        (1, {"word": "it's", "code": "3"}, "failed", 3),
        (2, {"word": "é", "code": "0"}, "completed", 0),
    ]
    assert route.log(id, "--task", 2) == "out é first\n"
    assert route.log(id, "--task", 1, "--stderr") == "err 1\n"

    again = route.json("rerun", id, "--failed", "--set", "env.MODE=mended", "--wait")
    assert again["tasks"] == 1
    assert outcomes(route, again["id"]) == [(1, {"word": "it's", "code": "3"}, "completed", 0)]
    assert route.log(again["id"], "--task", 1) == "out it's mended\n"


def test_hold_release_and_cancel_touch_only_what_was_named(route):
    id = route.submit(name="a|b", command="true", sweep={"n": "0..2"}, schedule=NEVER)
    queued = route.queued(id)
    assert [(job["name"], job["state"]) for job in queued] == [("a|b", "pending")] * 3
    assert "--yes" in route.run("cancel", id, status=2).stderr
    route.run("hold", "--yes", id)
    route.run("release", "--yes", queued[0]["id"])
    route.run("cancel", "--yes", queued[1]["id"])
    route.wait_for(id, ["pending", "cancelled", "held"])
    assert route.json("cancel", "--yes", id)["jobs"] == 2
    route.wait_for(id, ["cancelled"] * 3)
    assert "nothing to cancel" in route.run("cancel", "--yes", id, status=2).stderr
    route.submitted.clear()


@on(*SCHEDULERS, "htcondor-openssh")
def test_following_a_log_ends_with_the_task(route):
    id = route.submit(command=f"echo one; {until_file('go')}; echo two")
    with running(route.argv("logs", id, "-f"), stdout=subprocess.PIPE, text=True) as follower:
        first = follower.stdout.readline()
        (route.folder / "go").touch()
        assert (first, follower.stdout.read(), follower.wait()) == ("one\n", "two\n", 0)


@on(*SCHEDULERS)
def test_an_id_that_names_nothing_is_bad_input(route):
    assert "no run or job" in route.run("tasks", "gone-abc234", status=2).stderr
    for id in ("66000000", "0"):  # a scheduler takes 0 for every job
        assert "no run or job" in route.run("cancel", "--yes", id, status=2).stderr
    assert "has no run or job 1; true" in route.run("logs", "1; true", status=2).stderr


@on(*CLUSTERS)
def test_a_scheduler_that_fails_is_exit_status_1(route):
    route.configure(tools={"commands": dict.fromkeys(["squeue", "sbatch", "condor_q", "condor_submit"], "false")})
    route.run("queue", status=1)
    assert "not submitted" in route.run("submit", route.spec(command="true"), status=1).stderr
    assert not list((route.folder / "runs").glob("*/*"))


@on(*ON_A_CLUSTER)
def test_jobs_of_other_tools_are_listed_whatever_their_name(route):
    if route.scheduler == "slurm":
        name = "a|b\nJobState=X \\377 run[/data]"
        submit = f'sbatch --parsable --hold --array=0-4:2 -J "$(printf {shlex.quote(name)})" --wrap true'
        wanted, ids = "a|b\nJobState=X \ufffd run[/data]", ["_0", "_2", "_4"]
    else:
        (route.folder / "other.sub").write_text("executable = /bin/true\nhold = true\nqueue 3\n")
        submit = """group=$(condor_submit -terse other.sub | cut -d. -f1); echo $group
            condor_qedit $group JobBatchName "$(printf '"a|b\\tJobStatus=4 \\377 run[/data]"')" >/dev/null"""
        wanted, ids = "a|b\tJobStatus=4 \ufffd run[/data]", [".0", ".1", ".2"]
    group = route.shell(submit).strip()
    route.submitted.append(group)
    listed = {job["id"]: (job["name"], job["state"], job["run"]) for job in route.json("queue")}
    assert [listed.get(group + id) for id in ids] == [(wanted, "held", None)] * 3
    assert route.json("cancel", "--yes", group)["jobs"] == 3
    route.wait_for(group, ["cancelled"] * 3)
    route.submitted.clear()


@on("slurm")
def test_the_default_log_of_another_tools_array_is_found(route):
    group = route.shell("sbatch --parsable --array=3,5 --wrap 'echo task $SLURM_ARRAY_TASK_ID'").strip()
    route.wait_for(group, ["completed"] * 2)
    assert route.log(group, "--task", 5) == "task 5\n"
    assert route.log(f"{group}_3") == "task 3\n"


@on(*CLUSTERS)
def test_outcomes_outlast_the_schedulers_memory_and_every_machine_sees_them(route):
    address = f"{route.folder.name}@example.org"
    id = route.submit(command="echo {code}; exit {code}", sweep={"code": [0, 4]}, notify={"email": address})
    eventually(lambda: address in route.cluster.root("cat /var/log/mail.txt") and not route.queued(id))
    wanted = [(0, {"code": "0"}, "completed", 0), (1, {"code": "4"}, "failed", 4)]

    laptop = Route(OTHER_SIDE[route.name], route.folder, route.cluster)
    laptop.configure(tools={"commands": dict.fromkeys(["squeue", "sacct", "condor_q", "condor_history"], "true")})
    assert outcomes(laptop, id) == wanted
    assert laptop.log(id, "--task", 1) == "4\n"
    assert laptop.tasks(laptop.tasks(id)[1]["id"])[0]["params"] == {"code": "4"}


NATIVE = {
    "job.sbatch": "#!/bin/sh\r\n#SBATCH --array=0-1\r\n#SBATCH -o own.%a.txt\necho native $SLURM_ARRAY_TASK_ID\n",
    "job.sub": "executable = /bin/echo\narguments = native $(Process)\noutput = own.$(Process).txt\nqueue 2\n",
    "job.dag": 'JOB a node.sub\nVARS a n="0"\nJOB b node.sub\nVARS b n="1"\nPARENT a CHILD b\n',
}


@pytest.mark.parametrize(
    ("route", "name"),
    [
        ("slurm-paramiko", "job.sbatch"),
        ("htcondor-bindings", "job.sub"),
        pytest.param("htcondor", "job.dag", marks=pytest.mark.not_on("guest", reason="over SSH a DAG needs an upload")),
    ],
    indirect=["route"],
)
def test_a_native_file_is_submitted_as_it_is_and_tracked(route, name):
    (route.folder / name).write_text(NATIVE[name])
    node = "executable = /bin/echo\narguments = native $(n)\noutput = own.$(n).txt\nqueue\n"
    (route.folder / "node.sub").write_text(node)
    id = route.json("submit", name, "--wait", "--set", f"workdir={route.folder}")["id"]
    assert route.states(id) == ["completed"] * 2
    assert route.log(id, "--task", 1) == (route.folder / "own.1.txt").read_text() == "native 1\n"


@on("htcondor-bindings")
def test_the_newest_bindings_work_as_well_as_the_sites(route):
    newest = "export PYTHONPATH=/opt/jobtui"  # where pip put them, behind the site's own
    version = "python3 -c 'import htcondor2; print(htcondor2.version())'"
    assert route.shell(f"{newest}; {version}") != route.shell(version)
    route.configure(tools={"setup": newest})
    test_a_sweep_runs_and_only_what_failed_runs_again(route)
    test_hold_release_and_cancel_touch_only_what_was_named(route)
    steps = [{"name": "a", "command": "true"}, {"name": "b", "after": "a", "command": "echo {n}", "sweep": {"n": 7}}]
    assert route.log(route.submit("--wait", steps=steps), "--step", "b") == "7\n"


@on("local")
def test_local_runs_outlive_jobtui_and_share_the_cores(route):
    command = f"touch started.$JOBTUI_JOB.{{n}}; {until_file('go')}"
    cores = core_count()
    ids = [route.submit(command=command, sweep={"n": f"1..{cores}"}) for _ in range(2)]
    eventually(lambda: len(list(route.folder.glob("started.*"))) >= cores)
    assert sorted(job["state"] for job in route.json("queue")) == ["pending"] * cores + ["running"] * cores
    (route.folder / "go").touch()
    for id in ids:
        route.wait_for(id, ["completed"] * cores)


@on("local")
def test_local_tasks_take_turns_at_the_gpus(route, monkeypatch):
    (route.folder / "nvidia-smi").write_text(
        "#!/bin/sh\necho 'GPU 0: A (UUID: GPU-a)'; echo 'GPU 1: A (UUID: GPU-b)'\n"
    )
    (route.folder / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", f"{route.folder}:{os.environ['PATH']}")
    monkeypatch.setenv("JOBTUI_CORES", "8")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    command = f"echo $CUDA_VISIBLE_DEVICES; {until_file('go')}"
    sweep = route.submit(command=command, sweep={"n": "1..3"}, resources={"gpus": 1})
    route.wait_for(sweep, ["running", "running", "pending"])
    both = route.submit(command=command, resources={"gpus": 2})
    assert route.log(route.submit("--wait", command="echo no GPU$CUDA_VISIBLE_DEVICES")) == "no GPU\n"
    assert (route.states(both), [route.log(sweep, "--task", n) for n in (0, 1)]) == (["pending"], ["0\n", "1\n"])
    (route.folder / "go").touch()
    route.run("wait", sweep, both)
    assert route.log(both) == "0,1\n"
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "MIG-GPU-abc/1/0")
    assert route.log(route.submit("--wait", command=command, resources={"gpus": 1})) == "MIG-GPU-abc/1/0\n"


@pytest.mark.not_on("guest", reason="it has one schedd")
@on("htcondor", "htcondor-bindings")
def test_several_schedds_are_watched_and_told_apart(route):
    client = ROUTES[route.name]["htcondor"]
    route.configure(htcondor=client | {"schedds": ["second@localhost"]})
    id = route.submit("--wait", command="echo there")
    assert route.log(id) == "there\n"
    assert id in route.shell("condor_history -name second@localhost -limit 20 -af JobtuiTasks")

    (route.folder / "held.sub").write_text("executable = /bin/true\nhold = true\nqueue\n")
    other = route.shell("condor_submit -name second@localhost -terse held.sub").split()[0] + "@second@localhost"
    route.submitted[:] = [other]
    route.configure(htcondor=client | {"schedds": ["", "second@localhost", "absent@localhost"]})
    listing = route.run("queue", "--json")
    assert other in [job["id"] for job in json.loads(listing.stdout)]
    assert "absent@localhost does not answer" in listing.stderr
    route.run("cancel", "--yes", other)
    route.wait_for(other, ["cancelled"])
    family = other.replace(".0@", "@")
    eventually(lambda: not any(job["id"] == other for job in route.json("queue")))
    ended = route.run("history", "--json", "--name", family)
    assert [row["state"] for row in json.loads(ended.stdout)] == ["cancelled"]
    assert "absent@localhost does not answer" in ended.stderr
