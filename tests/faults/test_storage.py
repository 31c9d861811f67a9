"""The cluster's disk is full or read-only, its accounting is down, and jobtui is killed or runs twice."""

import json
import os
import signal
import socketserver
import subprocess
import sys
import threading

import pytest

from jobtui.services.status.monitor import Monitor
from jobtui.store import settings
from tests.cluster.access import eventually
from tests.processes import running
from tests.routes import CLUSTERS, NEVER, SCHEDULERS, on, until_file


@pytest.fixture
def disk(route):
    """A small file system of its own for the route's runs. It can be seen from inside the cluster only."""
    path = route.folder / "runs"
    route.cluster.root(f"mkdir {path} && mount -t tmpfs -o size=1m,mode=1777 tmpfs {path}")
    yield path
    route.clean_up()
    route.cluster.root(f"umount -l {path}")


def fill(disk):
    return f"cat /dev/zero >{disk}/filler 2>/dev/null || true"


def named(route):
    return [job for job in route.json("queue") if job["name"] == route.folder.name]


@on(*CLUSTERS)
def test_a_full_disk_is_said_and_submits_nothing(route, disk):
    spec = route.spec(name=route.folder.name, command="true", schedule=NEVER)
    route.shell(fill(disk))
    complaint = route.run("submit", spec, status=1).stderr
    assert "not submitted" in complaint
    assert "No space left" in complaint
    assert named(route) == []

    route.shell(f"rm {disk}/filler")
    route.submitted.append(route.json("submit", spec)["id"])
    assert len(named(route)) == 1


@on(*CLUSTERS)
def test_a_job_whose_id_cannot_be_recorded_is_taken_back(route, disk):
    route.configure(tools={"commands": route.stand_in(route.submit_tool, f'"$tool" "$@"; {fill(disk)}')})
    spec = route.spec(name=route.folder.name, command="true", schedule=NEVER)
    assert "not submitted" in route.run("submit", spec, status=1).stderr
    eventually(lambda: not named(route))


@on(*CLUSTERS)
def test_jobs_can_be_seen_and_cancelled_from_a_read_only_home(route, disk):
    id = route.submit(command="true", schedule=NEVER)
    route.cluster.root(f"mount --bind {disk} {disk} && mount -o remount,bind,ro {disk}")
    try:
        assert "Read-only" in route.run("submit", route.spec(command="true"), status=1).stderr
        assert route.states(id) == ["pending"]
        route.run("cancel", "--yes", id)
        route.wait_for(id, ["cancelled"])
    finally:
        route.cluster.root(f"umount -l {disk}")


@on("slurm-paramiko")
def test_the_queue_and_outcomes_are_shown_while_accounting_is_down(route, opened):
    with socketserver.TCPServer(("127.0.0.1", 0), socketserver.BaseRequestHandler) as hangs_up:
        threading.Thread(target=hangs_up.serve_forever, daemon=True).start()
        route.shell(f"(cat /etc/slurm/slurm.conf; echo AccountingStoragePort={hangs_up.server_address[1]}) >down.conf")
        route.configure(tools={"setup": f"export SLURM_CONF={route.folder}/down.conf"})
        id = route.submit("--wait", status=1, command="exit {code}", sweep={"code": [0, 3]})
        assert [task["exit_code"] for task in route.tasks(id)] == [0, 3]

        assert "outcomes are unavailable" in route.run("tasks", "66000000", status=1).stderr
        monitor = Monitor(opened(route))
        monitor.poll()
        assert monitor.runs[id].counts == {"completed": 1, "failed": 1}
        hangs_up.shutdown()


@on(*SCHEDULERS)
def test_two_jobtui_share_one_home(route):
    argv = route.argv("submit", route.spec(command="exit {code}", sweep={"code": [0, 3]}), "--wait", "--json")
    both = [subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) for _ in range(2)]
    ids = {json.loads(process.communicate()[0])["id"] for process in both}
    assert len(ids) == 2
    for id in ids:
        readers = [subprocess.Popen(route.argv("tasks", id, "--json"), stdout=subprocess.PIPE) for _ in range(2)]
        for reader in readers:
            assert [task["exit_code"] for task in json.loads(reader.communicate()[0])] == [0, 3]


@on("slurm-openssh", "htcondor-paramiko")
def test_a_submit_goes_through_and_is_on_record_when_jobtui_is_killed(route):
    slow = f'touch {route.folder}/called; {until_file(route.folder / "go")}; exec "$tool" "$@"'
    route.configure(tools={"commands": route.stand_in(route.submit_tool, slow)})
    spec = route.spec(command="true", sweep={"n": "7..8"}, schedule=NEVER)
    with running(route.argv("submit", spec), start_new_session=True) as process:
        eventually((route.folder / "called").exists)
        os.killpg(process.pid, signal.SIGKILL)
    [run] = route.folder.glob("runs/*/*")
    route.submitted.append(run.name)
    assert route.tasks(run.name)[0]["reason"] == "its submit has not finished"
    (route.folder / "go").touch()
    route.wait_for(run.name, ["pending"] * 2)
    assert [task["params"] for task in route.tasks(run.name)] == [{"n": "7"}, {"n": "8"}]


@on("slurm-openssh")
def test_a_torn_line_in_a_journal_loses_nothing_else(route):
    id = route.submit(command="true", sweep={"n": "0..1"}, schedule=NEVER)
    route.shell(f"""printf '{{"id":"1_0","sta' >runs/slurm/{id}/journal/seen.$(uname -n).jsonl""")
    route.run("cancel", "--yes", route.tasks(id)[0]["id"])
    assert route.states(id) == ["cancelled", "pending"]


def test_being_killed_while_saving_leaves_the_old_value_or_the_new():
    program = """from jobtui.store.settings import remember
while True:
    for letter in "ab":
        remember("draft", letter * 2**22)
        print(flush=True)"""
    for saves in range(1, 6):
        with running([sys.executable, "-c", program], stdout=subprocess.PIPE) as saver:
            saver.stdout.read(saves)
            assert settings.recall("draft") in ("a" * 2**22, "b" * 2**22)
        assert settings.recall("draft") in ("a" * 2**22, "b" * 2**22)
