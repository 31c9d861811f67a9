"""What the commands print, and how they end, when the surroundings are unusual."""

import os
import shlex
import signal
import subprocess

from tests.processes import running
from tests.routes import NEVER, on


@on("local")
def test_an_ascii_locale_and_a_closed_stdout_are_no_error(route):
    argv = route.argv("sweep", route.spec(command="true", sweep={"v": ["é"]}))
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert rb"\xe9" in subprocess.run(argv, env=ascii_only, capture_output=True, check=True).stdout
    assert not subprocess.run(f"{shlex.join(argv)} >&-", shell=True, capture_output=True, check=True).stderr


@on("local")
def test_a_wrong_set_is_not_blamed_on_the_file(route):
    refusal = route.run("check", route.spec(command="x", resources={"cpus": 1}), "--set=resources.cpus=x", status=2)
    assert "--set: resources.cpus" in refusal.stderr


@on("local")
def test_a_log_as_json_and_a_rerun_of_nothing(route):
    id = route.submit("--wait", command="echo hello")
    assert route.json("logs", id)["text"] == "hello\n"
    assert "1 completed" in route.run("rerun", id, "--failed", status=2).stderr


@on("local")
def test_interrupting_a_wait_leaves_the_run_waiting(route):
    argv = route.argv("submit", route.spec(command="true", schedule=NEVER), "--wait")
    with running(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as waiting:
        route.submitted.append(id := waiting.stdout.readline().strip())
        next(line for line in waiting.stderr if "1 pending" in line)
        waiting.send_signal(signal.SIGINT)
        said = waiting.communicate(timeout=60)[1]
    assert (waiting.returncode, "the run goes on" in said) == (130, True)
    assert "2037-01-01" in route.run("why", id).stdout


@on("local")
def test_a_table_that_cannot_fit_is_not_read_to_its_end(route):
    (route.folder / "t.csv").write_text("a,b\n" + "1,2\n" * 1000)
    spec = route.spec(command="true", sweep={"rows": {"table": "t.csv"}, "n": "1..1000"})
    assert "1,000,000 tasks" in route.run("check", spec).stdout
    (route.folder / "t.csv").write_text("a,b\n" + "1,2\n" * 2000 + "ragged\n")
    assert "more than the limit of 1,000,000 tasks" in route.run("check", spec, status=2).stderr


@on("local")
def test_a_default_that_cannot_be_followed_is_named(route):
    route.configure(scheduler="slurm", directives={"mem": ""}, defaults={"schedule": {"every": "1d"}})
    spec = route.spec(command="true", resources={"memory": "1G"}, retry={"memory_multiplier": 2})
    verdict = route.json("check", spec, status=2)
    assert [problem["field"] for problem in verdict["problems"]] == ["retry.memory_multiplier"]
    assert [note["field"] for note in verdict["notes"]] == ["schedule.every", "resources.memory"]


@on("local")
def test_true_after_an_sbatch_flag_is_pointed_out(route):
    route.configure(scheduler="slurm")
    spec = route.spec(command="true", native={"slurm": {"no-requeue": True, "contiguous": ""}})
    assert [note["field"] for note in route.json("check", spec)["notes"]] == ["native.slurm.no-requeue"]
