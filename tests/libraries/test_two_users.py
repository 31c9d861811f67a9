"""Over real SSH: alice publishes, and carol, whose shell is tcsh, joins and sees the update."""

import shutil

import pytest

from jobtui.store import profiles
from tests.cluster.access import Cluster
from tests.libraries.making import ALIGN, data, jobtui, own_template, write
from tests.routes import own_profile


@pytest.fixture
def scratch(cluster):
    folder = cluster.scratch()
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def be(tmp_path, monkeypatch):
    """Become a user at their own laptop."""

    def become(user):
        monkeypatch.setenv("HOME", str(write(tmp_path / user, {})))
        monkeypatch.setenv("JOBTUI_PROFILE", "far")
        client = "openssh" if user == "alice" else "paramiko"
        ssh = {"host": f"{user}@testcluster", "config": str(Cluster.ssh_config), "client": client}
        own_profile("far", scheduler="slurm", ssh=ssh)

    return become


def test_one_publishes_and_another_joins_and_sees_the_update(cluster, scratch, be):
    lab = scratch / "lab"
    cluster.run(f"mkdir -m 755 {lab} {lab}/profiles && echo 'scheduler: htcondor' >{lab}/profiles/pool.yaml")
    be("alice")
    jobtui("library", "add", "lab", f"far:{lab}", "--yes")
    own_template("align", ALIGN)
    jobtui("template", "publish", "align", "--to", "lab", "--yes")

    be("carol")
    assert "echo aligning" in jobtui("library", "add", "lab", f"far:{lab}", "--yes")
    assert profiles.load("pool").ssh.host == "carol@testcluster"
    own_template("sort", "command: sort")
    assert "you may not write in" in jobtui("template", "publish", "sort", "--yes", status=1)

    be("alice")
    own_template("align", ALIGN.replace("aligning", "mapping"))
    jobtui("template", "publish", "align", "--yes")
    cluster.run(f"umask 077; echo 'command: x' >{lab}/templates/private.yaml")

    be("carol")
    said = jobtui("library", "update", "--yes")
    assert "+ command: echo mapping" in said and "templates/private.yaml, which you may not read" in said
    cluster.run(f"chmod 700 {lab}")
    assert data("library", "list")[0]["state"] == "cannot be read"
    assert "mapping" in jobtui("template", "show", "align")


def test_the_sites_library_is_found_from_a_laptop(scratch, be, monkeypatch):
    be("alice")
    monkeypatch.setenv("JOBTUI_SITE_LIBRARY", str(scratch / "site"))
    assert data("library", "update", "--yes") == []
    write(scratch / "site", {"templates/align.yaml": ALIGN})
    assert [(each["name"], each["templates"]) for each in data("library", "update", "--yes")] == [
        ("far-site", ["align"])
    ]


def test_adding_a_cluster_offers_its_sites_library(scratch, monkeypatch):
    monkeypatch.setenv("JOBTUI_SITE_LIBRARY", str(write(scratch / "site", {"templates/align.yaml": ALIGN})))
    said = jobtui("profile", "add", "testcluster", "--ssh-config", Cluster.ssh_config, "--scheduler", "htcondor")
    assert "add it with: jobtui library update testcluster-site" in said
