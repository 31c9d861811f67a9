"""The Python API, as docs/python.md describes it, on the real schedulers."""

import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest

import jobtui
from tests.routes import NEVER, on, until_file

FROM_A_LAPTOP = ["local", "slurm-paramiko", "htcondor-openssh"]


@pytest.fixture
def connection(route):
    with jobtui.connect(route.name) as opened:
        yield opened


@on(*FROM_A_LAPTOP)
def test_a_sweep_is_submitted_awaited_read_and_fetched(route, connection, tmp_path):
    spec = {
        "command": "echo lr is {lr}; echo warned >&2; echo {lr} >out-{code}.txt; exit {code}",
        "workdir": route.folder,
        "resources": {"cpus": 1, "time": timedelta(minutes=5)},
        "sweep": {"lr": [0.1], "code": range(0, 4, 3)},
        "files": {"outputs": ["out-{code}.*"]},
    }
    run = connection.submit(spec)

    assert run.wait(timeout=120) == "failed"
    assert [(task.index, task.params, task.state, task.exit_code) for task in run.tasks()] == [
        (0, {"lr": "0.1", "code": "0"}, "completed", 0),
        (1, {"lr": "0.1", "code": "3"}, "failed", 3),
    ]
    assert (run.logs(), run.logs(1, stderr=True)) == ("lr is 0.1\n", "warned\n")
    assert run.cancel() == 0
    fetched = run.fetch(tmp_path / "results")
    assert {path.read_text() for path in Path(fetched).rglob("out-*.txt")} == {"0.1\n"}
    assert (fetched / "tasks.csv").is_file()
    assert [vars(task) for task in connection.run("last").tasks()] == route.tasks(run.id)


@on(*FROM_A_LAPTOP)
def test_a_wait_that_times_out_leaves_the_run_for_cancel(route, connection):
    run = connection.submit(route.spec(command="true", schedule=NEVER))
    route.submitted.append(run.id)

    with pytest.raises(TimeoutError):
        run.wait(timeout=0.2)
    assert run.state() == "pending"
    assert run.cancel() == 1
    assert run.wait(timeout=60) == "cancelled"


@on("local")
def test_a_template_is_submitted_by_its_name_with_changes(route, connection):
    route.run("template", "save", "count", route.spec(command="echo {n}", sweep={"n": [1]}))
    run = connection.submit("count", {"sweep.n": [7, 8]})
    assert run.wait() == "completed"
    assert [run.logs(task.index) for task in run.tasks()] == ["7\n", "8\n"]


@on("local")
def test_output_is_followed_while_the_task_runs(route, connection):
    run = connection.submit(route.spec(command=f"echo first; {until_file('go')}; echo second"))
    pieces = run.follow()
    assert next(pieces) == "first\n"
    (route.folder / "go").touch()
    assert "".join(pieces) == "second\n"


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"command": print}, "put it in a script"),
        ({"command": "true", "sweep": {"n": {1, 2}}}, "a set has no order"),
        ({"command": "true", "sweep": {"n": range(10**12)}}, "more than the limit"),
        ({"comand": "true"}, "command"),
        (print, "a dict, a path or a template's name"),
        ("no-such-template", "no-such-template"),
    ],
)
def test_a_bad_spec_is_an_input_error(spec, words):
    with pytest.raises(jobtui.InputError, match=words):
        jobtui.connect("local").submit(spec)


def test_importing_jobtui_loads_nothing_else():
    code = (
        "import sys, jobtui; print(*[name for name in sys.modules if name.startswith(('jobtui.', 'textual', 'click'))])"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"


def test_every_public_name_is_there():
    assert [getattr(jobtui, name).__name__ for name in jobtui.__all__] == jobtui.__all__


@on("local")
def test_a_tilde_in_a_path_is_the_home_folder(route, connection, monkeypatch):
    monkeypatch.chdir(route.folder)
    (Path.home() / "job.yaml").write_text("command: echo hello\n")
    run = connection.submit("~/job.yaml")
    run.wait(timeout=60)

    run.fetch("~/by-program")
    route.run("fetch", run.id, "--out=~/by-command")
    route.run("render", "~/job.yaml", "--out=~/rendered")

    assert {"by-program", "by-command", "rendered"} <= {path.name for path in Path.home().iterdir()}
    assert not (route.folder / "~").exists()
    with pytest.raises(jobtui.InputError, match="go by their numbers"):
        run.logs("S1")
