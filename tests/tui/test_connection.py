"""Logging in, losing the cluster, and losing the terminal."""

import os
import shutil

import pytest
import yaml

from tests.cluster.access import Cluster, eventually
from tests.cluster.link import Link
from tests.routes import NEVER, on


def write_profile(home, **fields):
    (home / ".config/jobtui/profiles").mkdir(parents=True)
    (home / ".config/jobtui/profiles/lab.yaml").write_text(yaml.safe_dump({"scheduler": "slurm"} | fields))


@pytest.mark.parametrize("client", ["paramiko", "openssh"])
def test_an_unknown_host_key_and_a_second_factor_are_asked_in_dialogs(cluster, start, home, client):
    known_hosts, config = home / "known_hosts", home / "ssh_config"
    config.write_text(f"UserKnownHostsFile {known_hosts}\n{Cluster.ssh_config.read_text()}")
    write_profile(home, ssh={"host": "bob@testcluster", "config": str(config), "client": client})
    screen = start("-p", "lab")
    screen.wait_for("SHA256:")
    assert not known_hosts.exists()
    screen.press("y")
    screen.wait_for("Password")
    screen.type("bob-password")
    screen.wait_for("•" * 12)
    screen.press("Enter")
    screen.wait_for("lab ● ")
    assert not any(b"bob-password" in path.read_bytes() for path in home.rglob("*") if path.is_file())


def test_a_wrong_password_is_not_tried_again_unasked(cluster, start, home, tmp_path):
    with Link(tmp_path) as link:
        write_profile(home, ssh={"host": "bob@testcluster", "config": str(link.ssh_config), "client": "paramiko"})
        screen = start("-p", "lab")
        screen.wait_for("Password")
        screen.type("wrong\r")
        screen.wait_for("^r tries again")
        for key, text in (("4", "Cannot ask lab"), ("n", "New job"), ("Escape", "Cannot reach lab")):
            screen.press(key)
            screen.wait_for(text)
        assert link.connections == 1
        screen.press("C-r")
        screen.wait_for("Password")
        screen.type("bob-password\r")
        screen.wait_for("lab ● ")


def test_a_cluster_is_added_from_its_alias(cluster, start, home):
    (home / ".ssh").mkdir()
    shutil.copy(Cluster.ssh_config, home / ".ssh/config")
    (home / "ssh").write_text(f'#!/bin/sh\nexec {shutil.which("ssh")} -F ~/.ssh/config "$@"\n')  # ssh ignores $HOME
    (home / "ssh").chmod(0o755)
    screen = start("-p", "local", env={"PATH": f"{home}:{os.environ['PATH']}"})
    screen.press("a")
    screen.wait_for("e.g. testcluster")
    screen.type("testcluster\r")
    screen.wait_for("Submit one tiny job")
    screen.press("n")
    screen.wait_for("4 GPU models")
    screen.wait_for("testcluster ● ")
    saved = yaml.safe_load((home / ".config/jobtui/profiles/testcluster.yaml").read_text())
    assert {gpu["name"] for gpu in saved["gpus"]} == {"a100", "v100", "rtx8000", "mi50"}


@on("slurm-paramiko", "htcondor-openssh")
def test_rows_stay_while_the_link_is_down_and_recover_by_themselves(route, start, tmp_path):
    id = route.submit(name="waits", command="true", schedule=NEVER)
    with Link(tmp_path) as link:
        ssh = yaml.safe_load(route.profile.read_text())["ssh"]
        route.configure(ssh=ssh | {"config": str(link.ssh_config)}, poll="1s")
        screen = start(route, size=(140, 40))
        screen.wait_for("by newest")
        screen.type(f"/{id}\r")
        screen.wait_for(f"/{id}: 1 of")
        link.cut()
        screen.wait_for("Stale: ")
        screen.wait_for("▌   waits")
        link.heal()
        screen.wait_for("Stale: ", gone=True)

        link.go_silent()
        screen.type("wnstill typing")
        screen.wait_for("still typing", timeout=15)
        screen.press("Escape")
        screen.wait_for("by newest")
        screen.press("q")
        eventually(lambda: screen.fact("pane_dead") == "1", timeout=15)
    route.configure()  # so that the job can be cancelled


def test_a_project_profile_runs_nothing_until_it_is_trusted(start, home):
    (home / ".jobtui/profiles").mkdir(parents=True)
    (home / ".jobtui/profiles/lab.yaml").write_text(f"scheduler: slurm\ntools:\n  setup: touch {home}/ran\n")
    screen = start("-p", "lab")
    screen.wait_for("Trust this profile?")
    assert not (home / "ran").exists()
    screen.press("y")
    eventually((home / "ran").exists)


def test_jobtui_ends_with_its_terminal_and_keeps_the_draft(start, home):
    screen = start("-p", "local")
    screen.type("nlast words")
    screen.wait_for("last words")
    process = f"/proc/{screen.fact('pane_pid')}/cwd"  # gone in a zombie too
    screen.close()
    eventually(lambda: not os.path.exists(process))
    assert "last words" in (home / ".local/state/jobtui/draft.json").read_text()


def test_a_home_that_cannot_be_written_is_reported_and_the_form_goes_on(start, home):
    (home / "state").write_text("a file, where a folder should be")
    screen = start("-p", "local", env={"XDG_STATE_HOME": str(home / "state")})
    screen.type("nunsaved")
    screen.wait_for("The draft is not saved")
    screen.type(" too")
    screen.wait_for("✓ 1 task")


def test_help_palette_and_theme(start, home):
    screen = start("-p", "local")
    screen.press("?")
    screen.wait_for("Unfold a run")
    screen.press("Escape")
    screen.wait_for("Unfold a run", gone=True)
    screen.press("C-p")
    screen.wait_for("Add a cluster")
    screen.type("light theme")
    screen.wait_for("Add a cluster", gone=True)
    screen.wait_for("theme  (t)")
    screen.press("Enter")
    theme = home / ".local/state/jobtui/theme.json"
    eventually(lambda: theme.exists() and "light" in theme.read_text())
