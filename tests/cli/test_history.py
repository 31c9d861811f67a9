import csv
import io
import json
import subprocess
import sys
import time
import uuid
from datetime import datetime

import pytest
import yaml

from jobtui.model.errors import InputError
from jobtui.model.profile import Profile
from jobtui.model.spec import Resources
from jobtui.model.units import Duration, Size
from jobtui.policy.insights import Insights
from jobtui.services.cluster.connection import Cluster
from jobtui.services.status import history
from tests.cluster.access import eventually
from tests.records import LONG_AGO, ended_job, ended_run, record
from tests.routes import on

DAY = 86400
HOLD_MEMORY = "python3 -c 'import time; held = b\"x\" * 80 * 2**20; time.sleep(4)'"


def jobtui(*arguments, status=0):
    done = subprocess.run([sys.executable, "-m", "jobtui", "-p", "local", *arguments], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stderr if status else done.stdout


def unique_name():
    return f"past-{uuid.uuid4().hex[:8]}"


def listed(route, name, is_whole=lambda row: True):
    """Accounts lag behind the queue."""
    return eventually(lambda: [row for row in route.json("history", "--since", "1h", "--name", name) if is_whole(row)])


@on("local", "slurm", "slurm-no-accounting", "htcondor", "htcondor-bindings")
def test_a_sweep_is_one_run_with_what_it_used(route):
    name, has_usage = unique_name(), route.name != "slurm-no-accounting"
    id = route.submit(
        "--wait", status=1, name=name, command=f"{HOLD_MEMORY}; exit {{code}}", sweep={"code": [0, 3]}, throttle=1,
        resources={"cpus": 2, "memory": "1G", "time": "10m"}, labels={"project": "x"},
    )  # fmt: skip
    (row,) = listed(route, name, lambda row: not has_usage or (row["memory_used"] and row["cpu_use"] is not None))
    wanted = {"id": id, "state": "failed", "labels": {"project": "x"}, "jobs": 2, "attempts": 2, "preemptions": 0,
              "unfinished": 1, "cpus": 2, "memory": 1024, "time_limit": 600}  # fmt: skip
    assert {key: row[key] for key in wanted} == wanted
    assert row["run_time"] >= 3
    assert row["wait_last"] - row["wait_first"] >= 3
    assert row["span"] >= 7
    assert row["cpu_hours"] == pytest.approx(2 * 2 * row["run_time"] / 3600, abs=1e-4)
    assert not has_usage or 80 <= row["memory_used"] < 300


@on("slurm", "slurm-no-accounting", "htcondor", "htcondor-bindings")
def test_jobs_of_other_tools_are_listed(route):
    name = unique_name()
    if route.scheduler == "slurm":
        route.shell(f"sbatch --wait -J {name} --array=0-1 -p gpu --gres=gpu:v100:1 --wrap 'sleep 2' -o /dev/null")
    else:
        lines = f"executable=/bin/sleep\narguments=2\nbatch_name={name}\nrequest_gpus=1\nlog=job.log\nqueue 2"
        route.shell(f"echo '{lines}' | condor_submit - && condor_wait job.log")
    (row,) = listed(route, name, lambda row: row["jobs"] == 2)
    assert (row["name"], row["state"], row["labels"]) == (name, "completed", {})
    assert row["wait"] >= 0
    assert row["gpu_hours"] > 0
    assert "1 run" in route.run("history", "--name", name, "--plot", "waits").stdout


@on("htcondor", "htcondor-bindings")
def test_an_evicted_job_is_one_run_of_two_attempts(route):
    name = unique_name()
    id = route.submit(name=name, command="[ -e ran ] || { touch ran; sleep 200; }")
    eventually((route.folder / "ran").exists)
    job = route.tasks(id)[0]["id"]
    eventually(lambda: route.shell(f"condor_q {job} -af NumJobStarts") == "1\n")
    route.shell(f"condor_vacate_job {job}")
    route.wait_for(id, ["completed"], timeout=180)
    (row,) = listed(route, name, lambda row: row["preemptions"])
    assert (row["state"], row["attempts"], row["preemptions"]) == ("completed", 2, 1)


@on("htcondor")
def test_time_spent_held_is_not_run_time(route):
    id = route.submit(command="touch ran; sleep 600")
    eventually((route.folder / "ran").exists)
    route.run("hold", "--yes", id)
    eventually(lambda: "012 (" in next(route.folder.glob("runs/*/*/journal/events.log")).read_text())
    time.sleep(6)
    route.run("cancel", "--yes", id)
    (row,) = listed(route, id)
    assert row["run_time"] <= row["span"] - 5
    cluster = Cluster(Profile(scheduler="htcondor", runs=str(route.folder / "runs")))  # the event log alone
    [journal] = cluster.runs.open([id])
    cluster.runs.follow([journal], cluster.scheduler)
    [job] = journal.records
    assert job.elapsed(0) <= job.ended - job.started - 5


@on("slurm", "htcondor")
def test_a_later_step_has_waited_since_the_run_was_submitted(route):
    steps = [{"name": "a", "command": "sleep 5"}, {"name": "b", "after": "a", "command": "true"}]
    (row,) = listed(route, route.submit("--wait", steps=steps))
    assert row["wait"] == (row["wait_first"] + row["wait_last"]) / 2 >= 2.5


@on("slurm")
def test_a_requeued_job_is_one_run_of_two_attempts(route):
    name = unique_name()
    id = route.shell(
        f"sbatch --parsable -J {name} --requeue -o /dev/null --wrap '[ -e ran ] || {{ touch ran; sleep 200; }}'"
    )
    eventually((route.folder / "ran").exists)
    route.shell(f"scontrol requeue {id}")
    eventually(lambda: route.shell(f"squeue -ho %T -j {id}").strip() == "PENDING")
    route.shell(f"sleep 3; scontrol update StartTime=now JobId={id}")  # a node refuses a job that it has just ended
    (row,) = listed(route, name, lambda row: row["state"] == "completed" and row["attempts"] > 1)
    assert (row["attempts"], row["preemptions"]) == (2, 0)


@on("local", "slurm-paramiko", "htcondor-paramiko")
def test_the_form_learns_from_real_runs(route):
    name = unique_name()
    gpus = {"slurm": {"count": 1, "models": ["a100"]}, "htcondor": {"count": 1}, "local": {}}[route.scheduler]
    route.submit("--wait", name=name, command=HOLD_MEMORY, resources={"memory": "8G", "time": "2h", "gpus": gpus},
                 placement={"partition": "gpu"} if route.scheduler == "slurm" else {})  # fmt: skip
    (row,) = listed(route, name, lambda row: row["memory_used"])
    cluster = route.open()
    insights = Insights(history.load(cluster))
    cluster.close()
    note = insights.suggest(name, "", Resources(memory=Size(8192), time=Duration(7200)))
    assert note.message.startswith(f"the last run peaked at {row['memory_used']}M of 8G")
    assert note.fix == {"resources.memory": "256M", "resources.time": "5m"}
    assert bool(row["gpu_model"]) == bool(gpus)
    assert insights.typical_wait(row["gpu_model"])[1] >= 1


@pytest.fixture
def three_runs(home):
    record(
        home,
        ended_run("Train[a]", ended_job(0), labels={"project": "x"}),
        ended_run("train-b", ended_job(3 * DAY), ended_job(3 * DAY, state="failed"), labels={"project": "y"}),
        ended_run("eval", ended_job(9 * DAY + 3600)),
    )


THIRD_DAY = time.strftime("%Y-%m-%d", time.localtime(LONG_AGO + 3 * DAY + 110))


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ("", "eval train-b Train[a]"),
        ("--limit 1", "eval"),
        ("--since 1d", "eval"),
        (f"--since {THIRD_DAY} --until {THIRD_DAY}", "train-b"),
        ("--name TRAIN", "train-b Train[a]"),
        ("--name n[a]", "Train[a]"),
        ("--name *l", "eval"),
        ("--state Failed", "train-b"),
        ("--label project=x", "Train[a]"),
        ("--label project=x --state failed", ""),
    ],
)
def test_filters(three_runs, options, names):
    assert [row["name"] for row in json.loads(jobtui("history", "--json", *options.split()))] == names.split()


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ("", "train-b   1 of 2 done, 1 failed"),
        ("--plot", "CPU-"),
        ("--plot waits", "CPU: 10s, 3 runs"),
        ("--plot timeline", "train-b"),
    ],
)
def test_the_table_and_the_plots(three_runs, options, text):
    assert text in jobtui("history", *options.split())


@pytest.mark.parametrize("options", ["--since 01/02/2027", "--since 1d --until 2d", "--label x", "--csv --json"])
def test_bad_options_are_refused_by_name(options):
    assert options.split()[0] in jobtui("history", *options.split(), status=2)


def test_a_csv_holds_no_live_formula(home):
    names = ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", "\r=1", 'a,"b"\n=1', "a;=1"]
    record(home, *(ended_run(name, ended_job(partition=name), labels={name: "x"}, template=name) for name in names))
    text = jobtui("history", "--csv")
    rows = list(csv.DictReader(io.StringIO(text)))
    assert len(rows) == len(names)
    assert {"'=1+1", 'a,"b" =1'} <= {row["name"] for row in rows}
    assert {datetime.fromisoformat(row["submitted"]).timestamp() for row in rows} == {LONG_AGO}
    for separator in ",;":  # a spreadsheet splits by its own language's
        cells = [cell for row in csv.reader(io.StringIO(text), delimiter=separator) for cell in row]
        assert not [cell for cell in cells if cell.lstrip().startswith(("=", "+", "-", "@"))]


@pytest.mark.parametrize("text", ["2027-01-05", "2027/1/5", "2027.01.05", " 2027-1-5 0:00 ", "2027-01-05t00:00:00"])
def test_date_spellings(text):
    assert history.time_of(text) == datetime(2027, 1, 5).timestamp()


def test_zones_ages_and_the_end_of_a_day():
    assert history.time_of("2027-01-05T10:00Z") == history.time_of("2027-01-05 12:00+02:00", True) == 1799143200
    assert history.time_of("2027-01-05", is_end=True) == datetime(2027, 1, 6).timestamp() - 1
    assert history.time_of("Yesterday", is_end=True) + 1 == history.time_of("today")
    for age in ("7d", "1 week", "7 days ago", "168H"):
        assert history.time_of(age) == pytest.approx(time.time() - 7 * DAY, abs=600)


@pytest.mark.parametrize("text", ["01/02/2027", "5.1.27", "2027-13-01", "20270105", "7", "", "Jan 5"])
def test_a_doubtful_date_is_not_guessed(text):
    with pytest.raises(InputError, match="year first"):
        history.time_of(text)


def test_a_model_fitted_to_history_can_be_replayed(three_runs, home):
    record(home, ended_run("replayed", ended_job(), labels={"workload": "old"}))
    (home / "model.yaml").write_text(text := jobtui("workload", "fit"))
    assert yaml.safe_load(text)["users"][0]["description"] == "Fitted to 4 jobs in 3 runs"
    assert {job["duration"] for job in json.loads(jobtui("workload", "generate", "model.yaml", "--json"))} == {100}
