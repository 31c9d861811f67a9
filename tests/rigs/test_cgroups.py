"""The kernel enforces memory, and tasks are bound to CPUs."""

import pytest

from tests.cluster.access import eventually
from tests.routes import CLUSTERS, SANDBOX, on, until_file

pytestmark = pytest.mark.only_on("guest")
HOG = "dd if=/dev/zero of=/dev/null bs=150M count=1"
SMALL = {"memory": "100M", "time": "10m"}


def ends(route, id):
    return [(task["state"], task["attempts"]) for task in route.tasks(id)]


@on("slurm")
@pytest.mark.parametrize("is_strict", [True, False])
def test_a_kill_in_a_pipe_is_tried_again_before_the_next_step(route, is_strict):
    command = f"{HOG} | tee log; echo $SLURM_MEM_PER_NODE >memory"
    steps = [
        {"name": "a", "command": command, "stop_on_error": is_strict, "retry": {"memory_multiplier": 3}},
        {"name": "b", "after": "a", "command": "cat memory"},
    ]
    id = route.submit("--wait", steps=steps, resources=SMALL)
    assert (ends(route, id), route.log(id, "--step", "b")) == ([("completed", 2), ("completed", 1)], "300\n")


@on("slurm")
def test_a_hidden_kill_before_or_after_the_command_stops_the_next_step(route):
    steps = [{"name": stage, "command": "true", stage: f"{HOG} || true"} for stage in ("setup", "cleanup")]
    steps += [{"name": f"after-{step['name']}", "after": step["name"], "command": "touch went-on"} for step in steps]
    id = route.submit("--wait", status=1, steps=steps, resources=SMALL)
    assert sorted(route.states(id)) == ["cancelled"] * 2 + ["failed"] * 2 and not (route.folder / "went-on").exists()


@on("slurm")
def test_a_second_try_that_has_memory_enough_completes_the_step(route):
    steps = [
        {"name": "a", "command": f"test $JOBTUI_ATTEMPT = 2 || {HOG}"},
        {"name": "b", "after": "a", "command": "true"},
        {"name": "hides", "command": f"{HOG} || true"},
    ]
    id = route.submit("--wait", status=1, steps=steps, resources=SMALL, retry={"attempts": 1})
    by_step = {task["step"]: (task["state"], task["attempts"]) for task in route.tasks(id)}
    assert by_step == {"a": ("completed", 2), "b": ("completed", 1), "hides": ("failed", 2)}
    assert "more memory than it requested" in route.run("why", id).stdout


@pytest.mark.parametrize(
    ("route", "site"), [("slurm", {}), ("htcondor", {}), ("htcondor", SANDBOX)], indirect=["route"], ids=str
)
def test_a_packed_task_that_is_killed_for_memory_fails_alone(route, site):
    route.configure(**site)
    command = f"echo {{n}}; [ {{n}} != 1 ] || {{ echo >>{route.folder}/hogged; {HOG}; }}"
    id = route.submit(command=command, sweep={"n": "0..2"}, workers=1, resources=SMALL)
    route.wait_for(id, ["completed", "failed", "completed"])
    eventually(lambda: not route.queued(id))
    assert (route.folder / "hogged").read_text() == "\n"
    assert "more memory than it requested" in route.run("why", id).stdout
    assert [route.log(id, "--task", task) for task in (0, 2)] == ["0\n", "2\n"]


@on(*CLUSTERS)
def test_memory_is_counted_with_shared_memory_and_without_the_page_cache(route):
    file = f"/dev/shm/{route.folder.name}"
    command = f"""head -c 200M /dev/zero >{file}; head -c 500M /dev/zero >/var/tmp/{route.folder.name}
        touch full; {until_file("go")}"""
    cleanup = f"rm {file} /var/tmp/{route.folder.name}"
    held = {"slurm": {"hold": ""}, "htcondor": {"hold": "true"}}
    id = route.submit(command=command, cleanup=cleanup, resources={"memory": "500M"}, native=held)
    # Under emulation a sample costs so much that a thrifty sampler takes the second one only after many minutes.
    route.shell(f"sed -i 's/^jobtui_thrift=125/jobtui_thrift=1/' {route.run_folder(id)}/jobtui.sh")
    route.run("release", "--yes", id)
    eventually((route.folder / "full").exists)
    eventually(lambda: (route.json("usage", id)[0]["memory"] or 0) >= 200, pause=2)
    (route.folder / "go").touch()
    route.wait_for(id, ["completed"])
    eventually(lambda: not route.queued(id))
    [task] = route.json("usage", id)
    assert 200 <= task["memory"] < 260, task
    assert 200 <= eventually(lambda: route.json("history", "--name", id))[0]["memory_used"] < 260


@on("slurm")
def test_no_launcher_binds_a_rank_to_fewer_cpus_than_the_job_has(route):
    (route.folder / "torchrun").write_text(
        '#!/bin/sh\nwhile [ "$1" != --no_python ]; do shift; done; shift; exec "$@"\n'
    )
    (route.folder / "torchrun").chmod(0o755)
    requests = {
        "torchrun-whole": ("torchrun", {"exclusive": True}),
        "torchrun-ranks": ("torchrun", {"tasks_per_node": 2}),
        "srun-whole": ("srun", {"exclusive": True}),
        "srun": ("srun", {"cpus": 2}),
        "openmpi": ("openmpi", {"cpus": 2}),
        "openmpi-ranks": ("openmpi", {"cpus": 1, "tasks_per_node": 2}),
        "mpich": ("mpich", {"cpus": 2}),
    }
    steps = [
        {"name": name, "command": f"nproc >{name}.$JOBTUI_NODE_RANK", "mpi": {"launcher": launcher}, "resources": asked}
        for name, (launcher, asked) in requests.items()
    ]
    steps[-2]["command"] += '; test "$SLURM_CPUS_PER_TASK" = 1'
    steps[-1]["setup"] = 'mpirun() { mpirun.mpich "$@"; }'
    setup = "export PATH=$PWD:$PATH OMP_NUM_THREADS= OMPI_MCA_btl=self"
    route.submit("--wait", steps=steps, setup=setup, resources={"nodes": 2})
    counts = {name: [(route.folder / f"{name}.{node}").read_text() for node in (0, 1)] for name in requests}
    assert counts == {name: ["2\n", "2\n"] for name in requests}
