"""Secrets reach every task, are nowhere else, and are gone when the run has ended."""

import hashlib
import json
import os
import subprocess

import pytest

from tests.cluster.access import eventually
from tests.routes import CLUSTERS, MULTI_NODE, NEVER, OPEN_MPI_OPTIONS, SCHEDULERS, everywhere, on, until_file
from tests.schedulers.test_workflows import IMAGE

# The tasks print them backwards, so that the logs do not hold them.
CORE = "zq7Shell4Value"
FROM_SHELL = f"{CORE} '\"$HOME `id` {{n}} \\\né"
IN_ENV = "hf_kVb3nQ8xLm2RtY7wPz5cJd9sGa4UeH"
SHOW = "python3 -c \"import os; print(ascii([os.environ.get(n, '')[::-1] for n in ('PRIVATE', 'HF_TOKEN')]))\""
BOTH = {"secrets": ["PRIVATE"], "env": {"HF_TOKEN": IN_ENV, "PLAIN": "kept"}}


def shown(private=FROM_SHELL, token=IN_ENV):
    return f"{[private[::-1], token[::-1]]!a}\n"


@pytest.fixture
def shell(route):
    """The variables of the shell that starts jobtui."""
    route.variables["PRIVATE"] = FROM_SHELL
    return route.variables


def holders(route):
    """The files of the runs and of jobtui's state that hold a value. A job may delete one meanwhile."""
    folders = [route.folder / "runs", route.folder / "state", os.path.expanduser("~/.local/state")]
    found = subprocess.run(["grep", "-rlsF", "-e", CORE, "-e", IN_ENV, *folders], capture_output=True, text=True)
    return sorted(map(os.path.basename, found.stdout.split()))


def in_scheduler(route):
    """The files of its state, spool and history that hold a value. A running job's sandbox has its private file."""
    folders = "/var/spool /var/lib/condor /var/lib/slurm /var/log"
    found = route.cluster.root(f"grep -rlsF -e {CORE} -e {IN_ENV} {folders} || :").split()
    return [path for path in found if not ("/execute" in path and "/.jobtui-secrets." in path)]


@everywhere
def test_every_stage_has_them_and_nothing_else_does(route, site, shell):
    route.configure(**site)
    shell["HF_TOKEN"] = IN_ENV
    fails_once = '[ "$JOBTUI_ATTEMPT" = 2 ]'
    steps = [
        {"name": "first", "setup": SHOW, "command": f"{SHOW}; {until_file(route.folder / 'go')}", "cleanup": SHOW},
        {"name": "packed", "after": "first", "command": f"{fails_once}; {SHOW}", "sweep": {"n": "1..2"}, "workers": 1,
         "retry": {"attempts": 1}},
        {"name": "bare", "command": SHOW, "without": ["secrets", "env"]},
    ]  # fmt: skip
    id = route.submit(steps=steps, native={"htcondor": {"getenv": "true"}}, **BOTH)
    assert holders(route) == [".jobtui-secrets.first", ".jobtui-secrets.packed"]
    assert {path.stat().st_mode & 0o077 for path in route.run_folder(id).glob(".jobtui-secrets.*")} == {0}
    eventually(lambda: "running" in route.states(id), 60)
    assert CORE not in subprocess.check_output(["ps", "-eww", "-o", "args"], text=True)
    assert not route.cluster or in_scheduler(route) == []
    (route.folder / "go").touch()

    eventually(lambda: not holders(route), 120)  # with jobtui closed
    route.wait_for(id, ["completed"] * 4)
    logs = {(task["step"], task["index"]): route.log(task["id"]) for task in route.tasks(id)}
    assert logs == {
        ("first", 0): shown() * 3,
        ("packed", 0): shown(),
        ("packed", 1): shown(),
        ("bare", 0): shown("", ""),
    }
    assert not route.cluster or in_scheduler(route) == []


@on(*SCHEDULERS)
def test_a_cancel_deletes_them(route, shell):
    id = route.submit(command="true", schedule=NEVER, **BOTH)
    assert holders(route) == [".jobtui-secrets.job"]
    route.run("cancel", "--yes", id)
    eventually(lambda: not holders(route), 60)


@on("slurm-paramiko")
def test_a_look_deletes_them_if_the_helper_was_cancelled_too(route, shell):
    id = route.submit(command="true", schedule=NEVER, **BOTH)
    task, helper = (line.split()[0] for line in (route.run_folder(id) / "ids").read_text().splitlines())
    route.shell(f"scancel {helper}")
    assert (route.states(id), holders(route)) == (["pending"], [".jobtui-secrets.job"])
    route.shell(f"scancel {task}")
    route.wait_for(id, ["cancelled"])
    assert holders(route) == []


@on(*CLUSTERS)
@pytest.mark.parametrize("words", ["no such account", "Socket timed out"])
def test_a_submit_that_fails_leaves_none(route, shell, words):
    route.configure(tools={"commands": route.stand_in(route.submit_tool, f"echo {words} >&2; exit 1")})
    done = route.run("submit", route.spec(command="true", **BOTH), status=None)
    assert done.returncode and words in done.stderr
    assert holders(route) == []


@on("slurm")
def test_a_series_keeps_them_for_its_later_occurrences(route, shell):
    seen = route.folder / "seen"
    id = route.submit(command=f"{SHOW} >>{seen}", schedule={"every": "2s"}, **BOTH)
    eventually(lambda: route.states(id) and seen.exists() and seen.read_text().startswith(shown() * 2), 90)
    route.run("cancel", "--yes", id)
    eventually(lambda: not holders(route), 60)


@on("local")
def test_a_missing_one_is_an_error_before_anything_is_sent(route):
    route.variables["EMPTY"] = ""
    done = route.run("submit", route.spec(command="true", secrets=["ABSENT", "EMPTY"]), status=None)
    assert done.returncode and "ABSENT is not set" in done.stderr and "EMPTY is empty" in done.stderr
    assert not list(route.folder.glob("runs/*/*"))


@on("local")
def test_a_rerun_finds_the_value_again_or_says_what_to_do(route, shell):
    def rerun():
        done = route.run("rerun", id, "--json")
        again = json.loads(done.stdout)["id"]
        route.run("wait", again)
        return route.log(again), done.stdout + done.stderr

    id = route.submit(command=SHOW, **BOTH)
    route.run("wait", id)
    log, said = rerun()
    assert log == shown() and "spec-0.yaml" in said
    (route.folder / "spec-0.yaml").unlink()
    assert "export HF_TOKEN" in route.run("rerun", id, status=2).stderr
    shell["HF_TOKEN"] = "renewed"
    log, said = rerun()
    assert log == shown(token="renewed") and "may not be the value" in said


@on("local")
def test_a_rerun_never_takes_another_value_of_a_mere_setting(route):
    first, second = (f"pg://me:word@host/{name}" for name in ("ul18", "ul17"))
    id = route.submit("--set", f"env.DB={first}", command="echo ${DB##*/}", env={"DB": second})
    route.run("wait", id)
    assert "may not have the same value" in route.run("rerun", id, status=2).stderr
    route.variables["DB"] = first
    again = route.json("rerun", id)["id"]
    route.run("wait", again)
    assert route.log(again) == "ul18\n"


@on("local")
def test_a_rerun_has_the_settings_of_its_run_whatever_the_file_says_now(route):
    env = {"CAMPAIGN": "RunIISummer20UL18NanoAODv9", "N_TOKEN": "2048", "TARGET_KEY": "label"}
    id = route.submit("--set", "env.TARGET_KEY=age", command="echo $CAMPAIGN $N_TOKEN $TARGET_KEY; false", env=env)
    route.run("wait", id, status=1)
    spec = route.folder / "spec-0.yaml"
    spec.write_text(spec.read_text().replace("UL18", "UL17").replace("2048", "4096"))
    assert route.run("rerun", id, "--failed", "-f", status=1).stdout == "RunIISummer20UL18NanoAODv9 2048 age\n"


SUM = 'printf %s "$PRIVATE$HF_TOKEN" | md5sum | cut -c1-32'
SUMMED = hashlib.md5((FROM_SHELL + IN_ENV).encode()).hexdigest()


@on(*CLUSTERS)
def test_a_container_has_them_and_keeps_none(route, shell):
    (route.folder / "conf").touch()
    steps = [
        {"name": "plain", "container": IMAGE, "workdir": str(route.folder)},
        {"name": "clean", "container": {"image": IMAGE, "options": "--cleanenv"}},
        {"name": "keeping", "container": IMAGE, "files": {"outputs": ["*", ".*"]}},
    ]
    id = route.submit("--wait", command=SUM, steps=steps, files={"upload": "conf"}, **BOTH)
    assert [route.log(id, "--step", step["name"]) for step in steps] == [f"{SUMMED}\n"] * 3
    eventually(lambda: not holders(route), 90)


@on(*MULTI_NODE)
def test_each_rank_has_them(route, shell):
    mpi = {"launcher": "openmpi", "options": OPEN_MPI_OPTIONS, "node_setup": f"{SUM} >>prepared"}
    id = route.submit("--wait", command=SUM, mpi=mpi, resources={"nodes": 2}, **BOTH)
    assert route.log(id).split() == (route.folder / "prepared").read_text().split() == [SUMMED] * 2


@on("local")
def test_no_command_shows_one_or_uploads_the_file_that_has_it(route, shell):
    """With the spec in the uploaded repository, and changed since the commit."""
    project = route.folder / "project"
    project.mkdir()
    (project / "main.sh").write_text('echo "$PRIVATE"; echo "connecting with $DB_PASS"; exit 1\n')
    spec = f"command: sh main.sh\nfiles: {{upload: .}}\nsecrets: [PRIVATE]\nenv:\n  HF_TOKEN: {IN_ENV}\n"
    (project / "job.yaml").write_text("command: 'true'\n")
    git = "git init -q && git add . && git -c user.name=a -c user.email=a@example.org commit -qm first"
    subprocess.run(git, shell=True, cwd=project, check=True)
    (project / "job.yaml").write_text(spec)
    shell["PRIVATE"] = CORE
    done = route.run("submit", project / "job.yaml", "--set", "env.DB_PASS=opensesame", "--json", "--wait", status=1)
    id = json.loads(done.stdout)["id"]
    eventually(lambda: holders(route) == [f"{id}.out"])  # the task printed it
    assert "opensesame" not in (route.run_folder(id) / "run.json").read_text()

    (project / "job.yaml").write_text(spec.replace(IN_ENV, IN_ENV + "2"))
    difference, report = route.run("diff", id, status=None).stdout, route.run("report", id).stdout
    assert "The code is the same" in difference and "+  HF_TOKEN: <secret " in difference
    assert "connecting with REMOVED" in report
    others = [route.run("render", project / "job.yaml"), route.run("export", project / "job.yaml", "--to", "cwl")]
    assert ".jobtui-secrets.job beside these" in others[0].stderr and "secrets: left out" in others[1].stderr
    for text in (difference, report, done.stdout, done.stderr, *(each.stdout + each.stderr for each in others)):
        assert not [value for value in (CORE, IN_ENV, "opensesame") if value in text]

    route.run("clean", id, "--yes")
    assert holders(route) == []
