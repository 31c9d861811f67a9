"""Commands that reach beyond the default profile."""

import json
import shutil
import subprocess
import sys
import threading

import pytest

import jobtui
from jobtui.model.errors import ClusterError
from jobtui.model.profile import Profile
from jobtui.services.cluster.connection import Nobody
from jobtui.services.cluster.several import SeveralClusters
from jobtui.store import folders, profiles, settings
from jobtui.store.own_clusters import other_clusters
from tests.routes import NEVER, on, own_profile


def command(*arguments, status=0):
    done = subprocess.run([sys.executable, "-m", "jobtui", *arguments], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done


def spy(home):
    """A cluster that fails, and leaves a file if anyone asks it anything over SSH."""
    (home / "ssh_config").write_text(f"Host spy\n  ProxyCommand touch {home}/asked\n")
    own_profile("spy", scheduler="slurm", ssh={"host": "spy", "config": str(home / "ssh_config")})
    return home / "asked"


@on("htcondor-openssh")
def test_all_clusters_are_listed_and_an_id_finds_its_own(route, home):
    own_profile("here", scheduler="local")
    asked = spy(home)
    settings.remember("profile", "here")
    far = route.submit(command="true", schedule=NEVER)
    with jobtui.connect() as here:
        near = here.submit({"command": "true", "schedule": NEVER}).id
        assert here.run(far).state() == "pending"
    command("hold", "--yes", near, far)
    assert not asked.exists()

    listing = command("queue", "--all", "--json")
    listed = {job["run"]: (job["profile"], job["state"]) for job in json.loads(listing.stdout)}
    assert (listed[near], listed[far]) == (("here", "held"), (route.name, "held"))
    assert asked.exists() and "spy is left out" in listing.stderr
    assert {job["profile"] for job in route.json("queue", "--all")} == {route.name}
    assert f"last seen on {route.name}" in command("-p", "here", "tasks", far, status=2).stderr

    shutil.rmtree(folders.state_folder() / "run-homes")
    assert f"{far} is on {route.name}" in command("cancel", "--yes", near, far).stderr
    assert route.states(far) == ["cancelled"]
    assert "spy could not be asked" in command("tasks", "nowhere-abcdef", status=2).stderr


def test_diff_and_clean_work_on_the_files_of_the_runs_own_cluster(home):
    ids = {}
    for name in ("here", "there"):
        own_profile(name, scheduler="local", runs=str(home / name))
        with jobtui.connect(name) as connection:
            run = connection.submit({"command": "echo kept"})
            run.wait()
            ids[name] = run.id
    settings.remember("profile", "here")
    assert "runs of one cluster" in command("diff", *ids.values(), status=2).stderr
    assert "went to there" in command("clean", "--yes", "last", status=2).stderr
    command("clean", "--yes", ids["there"])
    assert [path.relative_to(home).parts[0] for path in home.glob("*/local/*/logs/*.out")] == ["here"]


def test_only_the_default_clusters_failure_fails_the_listing(home):
    own_profile("here", scheduler="local")
    own_profile("garbled", scheduler="pbs")
    spy(home)
    settings.remember("profile", "spy")
    done = command("queue", "--all", "--json", status=1)
    assert json.loads(done.stdout) == [] and "garbled is left out" in done.stderr


def test_profiles_of_one_queue_count_once():
    for name, fields in {"a": {}, "b": {"poll": "5s"}, "c": {"ssh": "elsewhere"}}.items():
        own_profile(name, scheduler="slurm", **fields)
    assert [each.name for each in other_clusters(profiles.load("a")).profiles] == ["c"]


@pytest.mark.parametrize("awaited", [(), ("slow",)])
def test_a_silent_cluster_is_given_up_on_unless_it_is_awaited(awaited):
    several = SeveralClusters([Profile(name, scheduler="local") for name in ("slow", "quick")], Nobody())
    may_answer = threading.Event()
    answers = several.ask_each(lambda each: each.profile.name == "quick" or may_answer.wait(30), 0.5, awaited)
    assert next(answers) == (several.clusters[1], True)
    threading.Timer(1.5, may_answer.set).start()
    [(_, answer)] = answers
    assert answer is True if awaited else isinstance(answer, ClusterError)
