"""Resuming a workflow: which tasks run again, with what request, and with which kept outputs."""

import pytest

from tests.routes import CLUSTERS, SCHEDULERS, on


def rerun(route, *arguments):
    route.submitted.append(route.json("rerun", *arguments, "--wait")["id"])
    return route.submitted[-1]


@on(*SCHEDULERS)
def test_the_tasks_that_a_stop_kept_from_starting_run_too(route):
    fan = {"command": "[ -e mended ] && echo {n} >>ran", "sweep": {"n": "0..3"}, "throttle": 1, "on_failure": "stop"}
    steps = [{"name": "fan"} | fan, {"name": "merge", "after": "fan", "command": "sort ran"}]
    id = route.submit("--wait", status=1, steps=steps)
    assert set(route.states(id)) == {"failed", "cancelled"}
    (route.folder / "mended").touch()
    assert route.log(rerun(route, id, "--failed"), "--step", "merge") == "0\n1\n2\n3\n"


@on(*CLUSTERS)
def test_more_memory_for_the_step_that_failed_takes_none_from_the_others(route):
    steps = [
        {
            "name": "small",
            "command": "[ -e mended ] || { echo MemoryError >&2; exit 137; }",
            "resources": {"memory": "100M"},
        },
        {"name": "own", "after": "small", "resources": {"memory": "4G"}},
        {"name": "inherits", "after": "small"},
    ]
    spec = {"command": "true", "resources": {"memory": "1G"}, "steps": steps}
    id, by_hand, both = (route.submit(**spec) for _ in range(3))
    route.run("wait", id, by_hand, both, status=1)
    assert "keeps its steps" in route.run("rerun", id, "--failed", "--set", "steps.own.name=x", status=2).stderr
    (route.folder / "mended").touch()
    route.run("why", id, "--step", "small", "--fix", "--yes")
    rerun(route, by_hand, "--failed", "--set", "resources.memory=2G")
    rerun(route, both, "--failed", "--set", "steps.small.resources.memory=3G", "--set", "resources.memory=2G")
    route.wait_for(id, ["completed"] * 3)
    assert [task["memory"] for task in route.tasks(id)] == [256, 4096, 1024]
    assert [task["memory"] for task in route.tasks(by_hand)] == [2048, 4096, 2048]
    assert [task["memory"] for task in route.tasks(both)] == [3072, 4096, 2048]


@pytest.mark.parametrize(
    ("route", "site"),
    [("local", {}), ("slurm", {}), ("htcondor", {"htcondor": {"shared_filesystem": False}})],
    indirect=["route"],
)
def test_a_rerun_starts_with_the_kept_outputs_of_the_other_tasks_alone(route, site):
    route.configure(**site)
    mended = route.folder / "mended"
    outputs = [{"path": "out{n}", "when": "always"}, {"path": "debug{n}", "when": "failure"}]
    command = f"""rm -f out{{n}}; [ {{n}} = 0 ] || [ -e {mended} ] || broken=1
cat "$JOBTUI_OUTPUTS/first/seed" >out{{n}}; echo "{{n}}$broken" | tee debug{{n}} >>out{{n}}; chmod a-w out{{n}}
[ -z "$broken" ]"""
    steps = [
        {"name": "first", "command": "echo seed >seed", "files": {"outputs": "seed"}},
        {"name": "fan", "after": "first", "command": command, "sweep": {"n": "0..1"}, "files": {"outputs": outputs}},
    ]
    id = route.submit("--wait", status=1, steps=steps)
    mended.touch()
    route.run("fetch", rerun(route, id, "--failed"), "--out", "back")
    kept = route.folder / "back/outputs"
    assert {str(path.relative_to(kept)): path.read_text() for path in kept.rglob("*") if path.is_file()} == {
        "first/seed": "seed\n",
        "fan/0/out0": "seed\n0\n",
        "fan/1/out1": "seed\n1\n",
    }


@on(*CLUSTERS)
def test_the_schedulers_id_of_a_step_names_tasks_by_their_own_numbers(route):
    fan = {"name": "fan", "command": "echo task {n}; [ {n} = 0 ] || [ -e mended ]", "sweep": {"n": "0..2"}}
    id = route.submit("--wait", status=1, steps=[fan, {"name": "merge", "after": "fan", "command": "true"}])
    (route.folder / "mended").touch()
    batch = route.tasks(rerun(route, id, "--failed"))[0]["id"].replace("_", ".").partition(".")[0]
    listed = [(task["index"], task["params"]["n"]) for task in route.tasks(batch)]
    assert listed == [(1, "1"), (2, "2")][: 2 if route.name == "slurm" else 1]
    assert route.log(batch, "--task", 1) == "task 1\n"
