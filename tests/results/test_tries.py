"""A run shows each task's latest try, and no task is started twice."""

import csv
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import jobtui
from jobtui.services.derive.family import NothingToDo
from jobtui.services.verbs import rerun
from tests.cluster.access import eventually
from tests.routes import NEVER, everywhere, on
from tests.services.projects import contents, write
from tests.stored.test_under_way import command_line_of


def failing(route, *numbers, **more):
    """Of five tasks, these fail until there is a file `mended`. A failed try leaves a file that a good one lacks."""
    script = f"""echo $1 >>{route.folder}/starts
case " {" ".join(map(str, numbers))} " in *" $1 "*) [ -e {route.folder}/mended ] || broken=1 ;; esac
if [ -n "$broken" ]; then echo bad | tee out >core; echo score=-1; exit 3; fi
rm -f core; echo good $1 >out; echo score=$1; echo '{{"kept": '$1'}}' >m.json"""
    write(route.folder, {"code/run.sh": script})
    fields = {"files": {"upload": "code"}, "metrics": {"files": "m.json"}, "sweep": {"n": "0..4"}}
    return route.spec(name="five", command="sh run.sh {n}", **fields | more)


def submit_failing(route, *numbers, **more):
    route.submitted.append(route.json("submit", failing(route, *numbers, **more), "--wait", status=1)["id"])
    return route.submitted[-1]


def starts(route):
    return sorted(map(int, (route.folder / "starts").read_text().split()))


def assert_whole(route, id, tries):
    assert [(task["state"], task["try_number"]) for task in route.tasks(id)] == [("completed", n) for n in tries]
    results = route.json("results", id)
    assert [row["metrics"] for row in results] == [{"score": n, "kept": n} for n in range(len(tries))]
    route.run("fetch", id, "--out", "back")
    outputs = {path: text for path, text in contents(route.folder / "back/outputs").items() if "json" not in path}
    assert outputs == {f"{n}/out": f"good {n}\n" for n in range(len(tries))}


@pytest.mark.also_on("guest", "newest", "slurm-20.11")
@everywhere
def test_a_rerun_that_succeeds_completes_the_run(route, site):
    route.configure(**site)
    id = submit_failing(route, 1, 3)
    route.run("fetch", id, "--out", "back")
    assert (route.folder / "back/outputs/1/core").exists()
    (route.folder / "mended").touch()
    again = route.json("rerun", id, "--failed")["id"]
    route.run("wait", id)
    assert_whole(route, id, tries=[1, 2, 1, 2, 1])
    table = list(csv.DictReader((route.folder / "back/tasks.csv").read_text().splitlines()))
    assert [(route.folder / f"back/logs/{row['job']}.out").read_text() for row in table] == [
        f"score={n}\n" for n in range(5)
    ]
    assert route.log(id, "--task", 3) == "score=3\n"
    assert [(task["index"], task["try_number"], task["run"]) for task in route.tasks(again)] == [
        (1, 2, again),
        (3, 2, again),
    ]
    assert [(run["id"], run["state"]) for run in route.json("history", "--name", again)] == [(id, "completed")]
    assert "nothing to do" in route.run("rerun", id, "--failed", status=2).stderr
    assert starts(route) == [0, 1, 1, 2, 3, 3, 4]


@on("local")
def test_earlier_tries_can_be_seen_and_outlast_nothing_else(route):
    id = submit_failing(route, 1)
    first_job = route.tasks(id)[1]["id"]
    second = route.json("rerun", id, "--failed", "--wait", status=1)["id"]
    assert "This is try 2" in route.run("why", id).stdout
    write(route.folder, {"mended": "", "code/note": "changed"})
    route.run("rerun", second, "--failed", "--code", "current", "--wait")
    tries = [task for task in route.json("tasks", id, "--tries") if task["index"] == 1]
    assert [(task["try_number"], task["state"]) for task in tries] == [(1, "failed"), (2, "failed"), (3, "completed")]
    assert tries[0]["code"] == tries[1]["code"] != tries[2]["code"]
    logs = route.json("logs", id, "--task", 1, "--tries")
    assert [log["text"] for log in logs] == ["score=-1\n", "score=-1\n", "score=1\n"]
    scores = [(row["try_number"], row["metrics"]["score"]) for row in route.json("results", id, "--tries")]
    assert scores == [(1, 0), (1, -1), (2, -1), (3, 1), (1, 2), (1, 3), (1, 4)]
    assert route.states(first_job) == route.states(second) == ["failed"]
    assert route.outputs(second)["1/out"] == "bad\n"
    assert route.states("five") == route.states("last") == ["completed"] * 5

    assert "cleaned as a whole" in route.run("clean", second, "--yes", status=2).stderr
    route.run("clean", "five", "--yes")
    assert not list(route.folder.glob("runs/local/*/jobtui-outputs"))
    assert [row["metrics"]["score"] for row in route.json("results", id)] == [0, 1, 2, 3, 4]


@on("local", "slurm-openssh")
def test_two_reruns_at_once_start_a_task_once(route):
    id = submit_failing(route, 1, 2, 3)
    (route.folder / "mended").touch()
    with closing(route.open()) as cluster:
        both, same, other = (
            rerun.prepare(cluster, id, rerun.Request("failed", [("job", n) for n in numbers]))
            for numbers in ((1, 2), (2,), (3,))
        )
        rerun.send(both)
        with pytest.raises(NothingToDo, match=f"rerun meanwhile, as {both.submission.run.id}"):
            rerun.send(same)
        rerun.send(other)
    route.run("wait", id)
    assert starts(route) == [0, 1, 1, 2, 2, 3, 3, 4]
    assert not route.run_folder(same.submission.run.id).exists()


@on("local")
def test_many_commands_at_once_start_a_task_once(route):
    id = submit_failing(route, 0, 4)
    (route.folder / "mended").touch()
    with ThreadPoolExecutor() as pool:
        done = list(pool.map(lambda _: route.run("rerun", id, "--failed", status=None), range(4)))
    route.run("wait", id)
    assert sorted(each.returncode for each in done) == [0, 2, 2, 2]
    assert starts(route) == [0, 0, 1, 2, 3, 4, 4]


@on("local")
def test_a_rerun_of_a_completed_task_is_a_run_of_its_own(route):
    id = submit_failing(route, 1)
    before = route.tasks(id)
    copy = route.run("rerun", id, "--task", 2, "--wait")
    assert "a run of its own" in copy.stderr
    assert [(task["index"], task["try_number"]) for task in route.tasks(copy.stdout.strip())] == [(2, 1)]
    assert route.tasks(id) == before
    assert len(route.json("history")) == 2
    (route.folder / "mended").touch()
    route.run("rerun", id, "--task", 1, "--wait")
    assert route.states(id) == ["completed"] * 5


@on("local")
def test_what_has_joined_is_rerun_and_extended_with_its_own_settings(route):
    id = submit_failing(route, 1, 5)
    route.run("extend", id, "--set", "sweep.n=5", "--set", "resources.cpus=2", "--wait", status=1)
    (route.folder / "mended").touch()
    again = route.json("rerun", id, "--task", 5, "--wait")["id"]
    route.run("extend", again, "--set", "sweep.n=6")
    route.run("rerun", id, "--failed")
    route.run("wait", id)
    assert_whole(route, id, tries=[1, 2, 1, 1, 1, 2, 1])
    cpus = {task["index"]: route.run_folder(task["run"]).joinpath("run.json").read_text() for task in route.tasks(id)}
    assert [index for index, record in cpus.items() if '"cpus"' in record] == [5]


@on("local")
def test_a_task_never_gets_the_variables_of_another_tasks_rerun(route):
    id = submit_failing(route, 1, 2)
    route.run("rerun", id, "--task", 1, "--set", "env.MODE=quick", "--wait", status=1)
    assert "different settings of env" in route.run("rerun", id, "--failed", status=2).stderr
    assert route.json("rerun", id, "--failed", "--set", "env.MODE=slow")["tasks"] == 2


@on("local")
def test_a_step_is_not_left_standing_on_a_failed_try(route):
    fan = {"name": "fan", "command": f"[ {{n}} = 0 ] || [ -e {route.folder}/mended{{n}} ]; echo {{n}} >part{{n}}"}
    merge = {"name": "merge", "after": "fan", "command": "cat part*"}
    write(route.folder, {"code/x": ""})
    for policy in ("continue", "block"):
        steps = [fan | {"sweep": {"n": "0..2"}, "on_failure": policy}, merge]
        id = route.submit("--wait", status=1, steps=steps, files={"upload": "code"})
        write(route.folder, {"mended1": "", "mended2": ""})
        said = route.run("rerun", id, "--task", 1, "--wait").stderr
        assert ("merge is left out: it comes after fan 2, which has failed" in said) == (policy == "block")
        route.run("rerun", id, "--failed", "--wait")
        assert (route.states(id), route.log(id, "--step", "merge")) == (["completed"] * 4, "0\n1\n2\n")
        subprocess.run("rm mended*", shell=True, cwd=route.folder, check=True)


@on("local")
def test_a_reproduction_runs_no_follower_on_the_files_of_a_failed_task(route):
    steps = [
        {"name": "a", "command": "[ {n} = 0 ]", "sweep": {"n": "0..1"}},
        {"name": "b", "after_each": "a", "command": "true"},
    ]
    id = route.submit("--wait", status=1, steps=steps)
    copy = route.run("rerun", id, "--step", "b", "--task", 0, "--task", 1, "--wait")
    assert "b 1 is left out" in copy.stderr
    assert [task["index"] for task in route.tasks(copy.stdout.strip())] == [0]


@on("local")
def test_what_a_task_puts_among_the_outputs_itself_is_that_of_its_latest_try_whatever_its_date(route):
    write(route.folder, {"code/x": ""})
    command = f"""[ {{n}} != 1 -o -e {route.folder}/mended ] && word=good || word=no
echo $word >r; touch -d 2020-01-01 r; mv r "$JOBTUI_OUTPUTS/r{{n}}"; [ $word = good ]"""
    id = route.submit("--wait", status=1, command=command, sweep={"n": "0..1"}, files={"upload": "code"})
    (route.folder / "mended").touch()
    route.run("rerun", id, "--failed")
    route.run("extend", id, "--set", "sweep.n=2", "--wait")
    assert route.outputs(id) == {f"r{n}": "good\n" for n in range(3)}


@on("local")
def test_a_stored_rerun_does_not_complete_a_run_whose_later_step_went_on_without_it(route, tmp_path):
    release = command_line_of("bb03e16", tmp_path)
    first = {"name": "a", "command": "[ -e mended ]", "on_failure": "continue"}
    id = release(route, "submit", route.spec(steps=[first, {"name": "b", "after": "a", "command": "true"}])).strip()
    route.run("wait", id, status=1)
    (route.folder / "mended").touch()
    release(route, "rerun", id, "--failed", "--wait")
    assert route.states(id) == ["failed", "completed"]


@on("local")
def test_a_program_has_every_verb(route):
    with jobtui.connect("local") as connection:
        run = connection.submit(failing(route, 2))
        watching = connection.run(run.id)
        assert (run.wait(), watching.wait()) == ("failed", "failed")
        (route.folder / "mended").touch()
        assert run.rerun(failed=True).wait() == "completed"
        assert [task.try_number for task in run.tasks(tries=True)] == [1, 1, 1, 2, 1, 1]
        eventually(lambda: watching.state() == "completed")
        run.clean()
        assert not route.run_folder(run.id).joinpath("logs").exists()
        waiting = connection.submit({"command": "true", "schedule": NEVER})
        assert (waiting.release(), waiting.hold()) == (0, 1)
        eventually(lambda: waiting.state() == "held")
        assert (waiting.release(), waiting.cancel()) == (1, 1)


@pytest.mark.parametrize("commit", ["bb03e16", "5a866bc"])
@on("slurm-openssh")
def test_the_reruns_and_extensions_of_earlier_releases_join_their_runs(route, commit, tmp_path):
    def old(*words):
        id = release(route, *words).strip()
        route.run("wait", id, status=None)
        return id

    release = command_line_of(commit, tmp_path)
    script = f"[ $1 != 1 -a $1 != 3 ] || [ -e {route.folder}/mended$1 ] || {{ echo score=-1 | tee bad$1; exit 1; }}\n"
    write(route.folder, {"code/run.sh": script + "echo score=$1; echo $1 >out$1"})
    id = old(
        "submit",
        route.spec(
            command="sh run.sh {n}",
            sweep={"n": "0..1"},
            files={"upload": "code", "outputs": ["out{n}", {"path": "bad{n}", "when": "failure"}]},
        ),
    )
    (route.folder / "mended1").touch()
    mending = old("rerun", id, "--failed")
    twice = old("rerun", id, "--failed")
    old("extend", id, "--set", "sweep.n=2,3")
    assert route.states(id) == ["completed"] * 3 + ["failed"]
    assert [task["run"] for task in route.tasks(id)][:2] == [id, mending]
    assert {run["id"] for run in route.json("history")} >= {id, twice}
    (route.folder / "mended3").touch()
    route.run("rerun", id, "--failed", "--wait")
    assert route.outputs(id) == {f"{n}/out{n}": f"{n}\n" for n in range(4)}
    assert [row["metrics"] for row in route.json("results", id)] == [{"score": n} for n in range(4)]
    route.run("clean", id, "--yes")
    assert [row["metrics"] for row in route.json("results", id)] == [{"score": n} for n in range(4)]
