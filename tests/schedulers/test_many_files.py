"""A large packed run and a quota of files."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.cluster.access import eventually
from tests.routes import everywhere, on

MANY = {"command": "[ {n} != 7 ] || echo {n}", "sweep": {"n": "0..299"}, "workers": 2}


@everywhere
def test_a_packed_task_leaves_no_empty_file(route, site):
    route.configure(**site)
    id = route.submit("--wait", command="[ {n} = 0 ] || echo {n}", sweep={"n": "0..2"}, workers=1)
    eventually(lambda: not route.queued(id))
    logs = sorted(log.name for log in route.run_folder(id).glob(f"logs/{id}.job_*"))
    assert logs == [f"{id}.job_1.out", f"{id}.job_2.out"]
    assert [route.log(id, "--task", 0), route.log(id, "--task", 1, "--stderr")] == ["", ""]
    assert "2" in route.run("logs", id, "--grep", "2").stdout
    route.run("clean", "--yes", id)
    assert "was cleaned" in route.run("logs", id, status=1).stderr


@on("local")
def test_a_run_that_printed_nothing_is_fetched_with_its_table(route):
    id = route.submit("--wait", command="true", sweep={"n": "0..2"}, workers=1)
    for log in route.run_folder(id).glob("logs/*"):
        log.unlink()
    assert route.run("fetch", id, "--out", "got") and list(route.folder.glob("got/*.csv"))


@on("local")
def test_a_local_run_in_the_work_folder_is_watched_and_cancelled_and_its_purge_is_told(route, tmp_path_factory):
    work = tmp_path_factory.mktemp("work")
    route.configure(runs=str(Path.home() / "runs"), work_folder=str(work))
    id = route.submit(command="sleep 600", sweep={"n": "1..3400"}, workers=1)
    assert list(work.glob(f"jobtui/runs/*/{id}"))
    eventually(lambda: route.states(id)[:2] == ["running", "pending"])
    route.run("cancel", "--yes", id)
    eventually(lambda: set(route.states(id)) == {"cancelled"} and not route.queued(id))
    shutil.rmtree(work)
    assert "may have purged" in route.run("fetch", id, status=1).stderr
    [check] = [check for check in route.json("doctor")["checks"] if check["check"] == "work folder"]
    assert check["status"] == "warning"


@pytest.fixture
def small_home(route):
    """A folder for runs in alice's home, with room for 500 files."""
    folder = f"/home/alice/{route.folder.name}"
    route.cluster.root(f"mkdir {folder} && mount -t tmpfs -o nr_inodes=500,uid=alice small {folder}")
    yield folder
    route.clean_up()
    route.cluster.root(f"umount -l {folder} && rmdir {folder}")


@pytest.mark.not_on("guest", reason="each host has mounts of its own")
@on("slurm", "htcondor")
def test_a_run_too_large_for_the_home_is_refused_or_kept_in_the_work_folder(route, small_home):
    route.configure(runs=small_home)
    refusal = route.run("submit", route.spec(**MANY), status=2).stderr
    assert "may make 900 files" in refusal and "room for 499 more" in refusal

    (work := route.folder / "work").mkdir()
    work.chmod(0o777)
    (route.folder / "project").mkdir()
    (route.folder / "project/word").write_text("uploaded\n")
    route.configure(runs=small_home, work_folder=str(work))
    fields = MANY | {"command": '[ {n} != 7 ] || { cat word | tee kept; test -n "$MENDED"; }'}
    sent = route.run("submit", route.spec(files={"upload": str(route.folder / "project")}, name="many", **fields))
    assert f"kept in {work}/jobtui/runs" in sent.stderr
    route.run("wait", "many", status=1)
    [id] = [folder.name for folder in work.glob("jobtui/runs/*/many-*")]
    assert int(route.shell(f"find {small_home} | wc -l")) < 20
    assert (route.states(id).count("completed"), route.log(id, "--task", 7)) == (299, "uploaded\n")
    assert route.outputs(id) == {"7/kept": "uploaded\n"}
    assert id in [row["id"] for row in route.json("history", "--name", "many")]

    again = route.json("rerun", id, "--failed", "--code", "same", "--set", "env.MENDED=1", "--wait")["id"]
    assert route.log(again) == "uploaded\n"
    eventually(lambda: not route.queued(id))
    route.run("clean", "--yes", id)
    assert not list(work.glob(f"jobtui/runs/*/{id}/packs"))


@pytest.mark.only_on("guest")
@on("slurm")
def test_a_quota_on_the_user_counts_too(route):
    folder = f"/var/tmp/{route.folder.name}"
    subprocess.run(["mke2fs", "-qt", "ext4", "-O", "quota", route.folder / "disk", "4M"], check=True)
    mount = f"modprobe -a loop quota_v2 && mount -o loop,usrquota /export/shared/{route.folder.name}/disk {folder}"
    route.cluster.root(f"mkdir {folder} && {mount} && chown alice {folder} && setquota -u alice 0 0 0 401 {folder}")
    route.configure(runs=folder)
    assert "room for 400 more" in route.run("submit", route.spec(**MANY), status=2).stderr
