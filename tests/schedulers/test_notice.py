"""One notice when a run ends, however it ends, with jobtui closed."""

import subprocess

import pytest

from tests.cluster.access import eventually
from tests.listener import SECRET, Listener
from tests.routes import NEVER, SCHEDULERS, on, until_file


@pytest.fixture
def listener():
    with Listener() as made:
        yield made


def only_post(route, id, listener):
    eventually(lambda: listener.posts, 90)
    eventually(lambda: not route.queued(id))
    [post] = listener.posts
    return post


@on(*SCHEDULERS)
def test_a_run_posts_once_and_its_address_stays_secret(route, listener):
    command_lines = []
    listener.on_post = lambda: command_lines.append(subprocess.check_output(["ps", "-eww", "-o", "args"], text=True))
    notify = {"url": listener.url, "command": f'echo "$JOBTUI_EVENT: $JOBTUI_MESSAGE" >>{route.folder}/told'}
    id = route.submit(name="scan", command=f"{until_file('go')}; exit {{n}}", sweep={"n": [0, 0, 1]}, notify=notify)
    if route.cluster:
        assert SECRET not in route.shell("scontrol show job" if route.scheduler == "slurm" else "condor_q -long")
    (route.folder / "go").touch()

    post = only_post(route, id, listener)
    assert (post["path"], post["type"]) == (f"/{SECRET}", "application/json")
    assert post["text"] == post["content"] == post["message"] == "scan failed: 2 completed, 1 failed, 0 cancelled"
    assert (post["id"], post["name"], post["outcome"]) == (id, "scan", "failed")
    assert post["counts"] == {"completed": 2, "failed": 1, "cancelled": 0}
    told = route.folder / "told"
    assert eventually(lambda: told.exists() and told.read_text()) == "failed: 2 completed, 1 failed, 0 cancelled\n"

    assert "curl" in command_lines[0]
    assert SECRET not in command_lines[0]
    holders = [
        path for path in route.folder.glob("runs/**/*") if path.is_file() and SECRET.encode() in path.read_bytes()
    ]
    assert [(path.name, path.stat().st_mode & 0o077) for path in holders] == [("notice.url", 0)]

    listener.posts.clear()
    again = route.json("rerun", id, "--failed")["id"]
    assert only_post(route, again, listener)["counts"] == {"completed": 0, "failed": 1, "cancelled": 0}


@on(*SCHEDULERS)
def test_a_run_that_is_cancelled_before_it_starts_posts(route, listener):
    id = route.submit(command="true", schedule=NEVER, notify={"url": listener.url})
    route.run("cancel", "--yes", id)
    assert only_post(route, id, listener)["outcome"] == "cancelled"


@on(*SCHEDULERS)
def test_a_workflow_that_is_stopped_posts(route, listener):
    steps = [
        {"name": "first", "command": "true", "sweep": {"n": "1..3"}, "workers": 2},
        {"name": "vital", "after": "first", "command": "exit 3", "on_failure": "stop"},
        {"name": "last", "after": "vital", "command": "true"},
    ]
    post = only_post(route, route.submit(steps=steps, notify={"url": listener.url}), listener)
    assert (post["outcome"], post["counts"]) == ("failed", {"completed": 3, "failed": 1, "cancelled": 1})


@pytest.mark.parametrize(
    ("route", "witness"),
    [("htcondor", "event log"), ("htcondor", "history"), ("htcondor-bindings", "history")],
    indirect=["route"],
)
@pytest.mark.parametrize("is_workflow", [False, True])
def test_either_of_htcondors_records_is_enough_for_the_counts(route, listener, witness, is_workflow):
    tasks = {"command": f"{until_file('go')}; exit {{n}}", "sweep": {"n": [0, 0, 3, 0]}}
    if witness == "history":
        tasks["native"] = {"htcondor": {"log": str(route.folder / "own.log")}}
    else:
        route.configure(tools={"commands": {"condor_history": "true"}})
    fields = {"steps": [{"name": "step_1", **tasks}]} if is_workflow else tasks
    id = route.submit(notify={"url": listener.url}, **fields)
    eventually(lambda: all(task["id"] for task in route.tasks(id)))
    route.shell(f"condor_rm {route.tasks(id)[3]['id']}")
    (route.folder / "go").touch()
    assert only_post(route, id, listener)["counts"] == {"completed": 2, "failed": 1, "cancelled": 1}


@on(*SCHEDULERS)
def test_a_notice_that_is_refused_is_reported_and_the_run_still_completes(route, listener):
    listener.status = 403
    id = route.submit("--wait", command="true", notify={"url": listener.url})
    assert only_post(route, id, listener)["outcome"] == "completed"
    assert SECRET not in eventually(lambda: "403" in (said := route.run("why", id).stdout) and said)


@on("local")
def test_what_is_written_for_others_has_no_address(route, listener):
    spec = route.spec(name="shared", command="true", notify={"url": listener.url})
    route.run("render", spec, "--out", "out")
    route.run("template", "save", "shared", spec)
    route.run("profile", "export", "--out", "out/lab.yaml")
    files = [path for path in route.folder.glob("out/**/*") if path.is_file()]
    assert "command" in (route.folder / "out/lab.yaml").read_text()
    assert [path for path in files if SECRET in path.read_text()] == []
