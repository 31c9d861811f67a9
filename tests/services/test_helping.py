"""Looking at a colleague's jobs, and reports for a help desk, on the real schedulers. The colleague is bob."""

import json
import re
import uuid

import pytest

from tests.cluster.access import eventually
from tests.routes import NEVER, on

SLURM_JOBS = """\
submit() { sbatch --parsable -A cds -J NAME "$@"; }
submit -c2 --array=0-1 --wrap 'srun sleep 1; srun sleep 1'
submit -N2 -c3 -p gpu --gres=gpu:1 --wrap 'srun sleep 2'
submit -c4 --requeue --wrap 'sleep 2; scontrol requeuehold $SLURM_JOB_ID; sleep 60'
submit -c2 --wrap 'sleep 300'
"""
HTCONDOR_JOBS = """\
job() { printf '%s\\n' executable=/bin/sh accounting_group=NAME batch_name=NAME "$@"; }
job "arguments=\\"-c 'sleep 2'\\"" request_cpus=2 'queue 2' >pair.sub
echo 'JOB pair pair.sub' >pair.dag; condor_submit_dag -batch-name NAME -append accounting_group=NAME pair.dag >/dev/null
job "arguments=\\"-c 'sleep 1; exit 3'\\"" request_cpus=3 request_gpus=1 max_retries=1 queue | condor_submit -terse
job "arguments=\\"-c 'sleep 300'\\"" request_cpus=2 queue | condor_submit -terse
"""


class Colleague:
    def __init__(self, route):
        self.route, self.name = route, f"lab{uuid.uuid4().hex[:6]}"
        self.is_slurm = route.scheduler == "slurm"

    def run(self, script):
        return self.route.cluster.run(f"cd {self.route.folder}\n{script.replace('NAME', self.name)}", "bob")

    def submit(self, command, log, waits=False):
        """Returns the job's id."""
        self.run(f"printf '#!/bin/sh\\n%s\\n' '{command}' >NAME.sh; chmod +x NAME.sh")
        if self.is_slurm:
            return self.run(f"sbatch --parsable -J NAME -o {log} {'--begin=now+1hour' * waits} NAME.sh").strip()
        lines = f"executable=NAME.sh batch_name=NAME error={log} request_cpus={900 if waits else 1} queue"
        return self.run(f"printf '%s\\n' {lines} | condor_submit -terse").split()[0]

    def listed(self, command, *options):
        answer = self.route.json(command, *options)
        return [row for row in answer["jobs" if command == "queue" else "runs"] if row["name"] == self.name]

    def remove_jobs(self):
        self.run("scancel -n NAME" if self.is_slurm else """condor_rm -constraint 'JobBatchName == "NAME"' || :""")


@pytest.fixture
def bob(route):
    colleague = Colleague(route)
    yield colleague
    colleague.remove_jobs()


def seconds(rows, kind):
    return round(sum(row[f"{kind}_hours"] for row in rows) * 3600)


@on("slurm")
def test_slurms_hours_are_those_of_sacct(route, bob):
    array, nodes, requeued, running = bob.run(SLURM_JOBS).split()

    def by_hand(*ids):
        return sum(map(int, bob.run(f"sacct -XDn -o CPUTimeRAW -j {','.join(ids)}").split()))

    def has_settled():
        states = bob.run(f"sacct -XDn -o State -j {array},{nodes},{requeued}").split()
        return (
            states.count("COMPLETED") == 3
            and "REQUEUED" in states
            and "COMPLETING" not in bob.run("squeue -n NAME -o %T")
        )

    eventually(has_settled, pause=1)
    ended = {run["id"]: run for run in bob.listed("history", "--account", "cds")}
    assert {id: seconds([run], "cpu") for id, run in ended.items()} == {array: by_hand(array), nodes: by_hand(nodes)}
    assert seconds(ended.values(), "gpu") == by_hand(nodes) / 3 > 0
    before = by_hand(running)
    queued = {job["id"]: job for job in bob.listed("queue", "--user", "bob")}
    assert queued.keys() == {requeued, running}
    assert seconds([queued[requeued]], "cpu") == by_hand(requeued) >= 8
    assert 0 < before <= seconds([queued[running]], "cpu") <= by_hand(running)
    assert not bob.listed("queue", "--user", "bob", "--account", "users")


@on("htcondor-bindings")
def test_htcondors_hours_are_those_of_its_history_without_dagman(route, bob):
    bob.run(HTCONDOR_JOBS)
    history = """condor_history -constraint 'AcctGroup == "NAME"' -af JobUniverse RemoteWallClockTime RequestCpus"""
    eventually(lambda: len(bob.run(history).splitlines()) == 4, 90, pause=1)
    rows = [list(map(float, line.split())) for line in bob.run(history).splitlines()]
    [person] = route.json("history", "--account", bob.name)["people"]
    assert (person["user"], person["jobs"]) == ("bob", 3)
    assert seconds([person], "cpu") == sum(time * cpus for universe, time, cpus in rows if universe == 5)
    assert seconds([person], "gpu") == next(time for _, time, cpus in rows if cpus == 3) >= 2

    def by_hand():
        return int(bob.run("""condor_q -constraint 'AcctGroup == "NAME"' -af '2 * (time() - JobCurrentStartDate)'"""))

    before = by_hand()
    [person] = route.json("queue", "--account", bob.name)["people"]
    assert before - 2 <= seconds([person], "cpu") <= by_hand() + 2
    assert re.search(r"\nbob +1 +1 +0 +0\.\d\d\n", route.run("queue", "--account", bob.name).stdout)
    assert route.json("queue", "--account", "x\\) || true || (x")["jobs"] == []


@on("slurm-paramiko", "htcondor")
def test_a_colleagues_job_is_explained_and_cannot_be_touched(route, bob):
    waiting = bob.submit("true", "/dev/null", waits=True)
    failed = bob.submit("echo MemoryError >&2; exit 1", route.folder / "open.log")
    eventually(lambda: bob.listed("history", "--user", "bob"), pause=1)
    told = route.json("why", failed)
    assert (told["owner"], told["headline"], told["remedy"]) == ("bob", "It ran out of host memory.", "")
    assert route.json("why", waiting)["state"] == "pending"
    for *words, id in [
        ("cancel", "-y", waiting),
        ("why", "--fix", "-y", waiting),
        ("rerun", failed),
        ("attach", waiting),
    ]:
        assert f"{id} is bob's job" in route.run(*words, id, status=2).stderr
    assert [job["state"] for job in bob.listed("queue", "--user", "bob")] == ["pending"]
    assert bob.name not in route.run("queue").stdout + route.run("history").stdout

    assert "MemoryError" in route.json("report", failed)["logs"].popitem()[1]
    bob.run("chmod 600 open.log")
    assert "open.log; you have no permission to read it" in route.run("why", failed).stdout
    route.shell("echo for my eyes only >mine; chmod 600 mine")
    bob.run("rm open.log; ln -s mine open.log")
    text = route.run("report", failed).stdout
    assert "my eyes" not in text
    assert "it does not belong to the job's owner" in text


@on("local", "slurm-openssh", "htcondor-paramiko")
def test_a_report_tells_of_the_first_failure_and_has_no_secret(route, monkeypatch):
    monkeypatch.setenv("SERVICE_TOKEN", "from-my-shell")
    secrets = {"HF_TOKEN": "plainwords", "DB_PASSWORD": "it's $ecret 77"}
    command = """\
echo "using $HF_TOKEN and $DB_PASSWORD at $RATE, or from-my-shell"
: train --api-key hunter2pass; echo "refused hunter2pass" >&2
exit {code}"""
    id = route.submit("--wait", status=1, command=command, env=secrets | {"RATE": "0.01"}, sweep={"code": [0, 3, 4]})
    report = route.json("report", id, "--out", route.folder / "report.txt")
    text, task = (route.folder / "report.txt").read_text(), route.tasks(id)[1]
    assert text == report["text"]
    assert not re.findall("plainwords|ecret 77|hunter2pass|from-my-shell", json.dumps(report))
    assert "task 1, the first that failed. In all: 1 completed, 2 failed." in text
    assert (report["facts"]["job"], report["facts"]["run"], report["facts"]["parameters"]) == (task["id"], id, "code=3")
    assert report["diagnosis"][0] == "It failed with exit code 3."
    assert "using REMOVED and REMOVED at 0.01" in text
    assert any("train --api-key REMOVED" in script for script in report["scripts"].values())
    assert {"started", "ended"} <= report["facts"].keys()
    assert route.scheduler == "local" or (
        report["facts"]["nodes"] and re.search(r"\d\.\d", report["facts"]["scheduler"])
    )
    assert "exit code 4" in route.run("report", id, "--task", "2").stdout
    assert "--force" in route.run("report", id, "--out", route.folder / "report.txt", status=2).stderr


@on("local")
def test_a_report_names_the_template_and_its_answers(route):
    template = route.spec(ask={"genome": {"choices": ["hg38", "mm39"]}, "token": {}}, command="echo {genome} {token}")
    id = route.json("submit", template, "genome=mm39", "token=plainwords", "--wait")["id"]
    report = route.json("report", id)
    assert report["facts"]["answers"] == "genome=mm39 token=REMOVED"
    assert "revision " in report["facts"]["template"]
    assert "mm39 REMOVED" in report["text"]
    assert "plainwords" not in report["text"]


@on("slurm-openssh")
def test_a_report_never_has_the_notice_url(route):
    url = "http://127.0.0.1:9/plain/topic"
    id = route.submit(command=f"echo {url}", notify={"url": url}, schedule=NEVER)
    text = route.run("report", id).stdout
    assert "echo REMOVED" in text
    assert "plain/topic" not in text


@on("local")
@pytest.mark.parametrize(
    ("words", "said"),
    [
        (("queue", "--user", "a,b"), "not the name of one user"),
        (("queue", "--user", ""), "not the name of one user"),
        (("history", "--account", '" || true || "'), "not the name of one account"),
        (("history", "--user", "bob", "--label", "a=b"), "--label cannot go with"),
        (("queue", "--user", "bob"), "runs only your own jobs"),
    ],
)
def test_a_choice_that_means_nothing_is_refused(route, words, said):
    assert said in route.run(*words, status=2).stderr


@on("local")
def test_a_report_hides_an_answer_that_fills_a_secret_variable(route):
    env = {"WANDB_API_KEY": "{login}", "MY_TOKEN": "tok{n}sunshine"}
    ask = {"login": "text", "n": "integer"}
    id = route.submit("login=moonlight", "n=7", "--wait", ask=ask, env=env, command="echo $WANDB_API_KEY $MY_TOKEN")
    text = route.run("report", id).stdout
    assert "REMOVED REMOVED" in text and "moonlight" not in text and "tok7sunshine" not in text


@on("htcondor")
def test_a_colleagues_dag_is_explained_by_the_node_that_failed(route, bob):
    said = bob.run(
        """printf '%s\\n' executable=/bin/sh "arguments=\\"-c 'exit 7'\\"" queue >node.sub
        echo 'JOB node node.sub' >one.dag; condor_submit_dag -batch-name NAME one.dag"""
    )
    id = re.search(r"cluster (\d+)", said)[1]
    eventually(lambda: bob.run(f"condor_history -limit 1 {id} -af ExitCode").strip(), 90, pause=1)
    told = route.run("why", id).stdout
    assert "7" in route.json("why", id)["headline"] and "2 failed" not in told
