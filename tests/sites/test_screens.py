"""A new user's first jobs at a strict site, by key presses in a real terminal."""

import contextlib
import os
import shutil
import sys

import pytest
import yaml

from jobtui.model.fields import read
from jobtui.model.spec import Spec
from jobtui.services.cluster.connection import Cluster
from jobtui.services.sites.profile_fixes import Refusal, lasting_mends
from tests.form_keys import filled, tabs
from tests.sites.user import at
from tests.terminal import Terminal


@pytest.fixture
def open_tui(cluster, home):
    """With the test cluster in ~/.ssh/config, which ssh itself does not look for in $HOME."""
    (home / ".ssh").mkdir()
    shutil.copy(cluster.ssh_config, home / ".ssh/config")
    (home / "ssh").write_text(f'#!/bin/sh\nexec {shutil.which("ssh")} -F ~/.ssh/config "$@"\n')
    (home / "ssh").chmod(0o755)
    env = {"PATH": f"{home}:{os.environ['PATH']}"}
    return lambda *arguments: Terminal([sys.executable, "-m", "jobtui", *arguments], cwd=home, env=env)


def submit(screen):
    screen.press("C-s")
    screen.wait_for("Slurm would accept it")
    screen.press("Enter")


def be_refused(screen, words):
    """They are in the review, and then under the form."""
    screen.press("C-s")
    screen.wait_for("Slurm refuses it")
    screen.wait_for(words)
    screen.press("Escape")
    screen.wait_for("Review: ", gone=True)
    screen.wait_for("site refused it")
    screen.wait_for(words)


@at("whole-nodes")
def test_a_site_that_is_added_in_the_dialog_runs_a_first_job(user, open_tui):
    with open_tui() as screen:
        screen.wait_for("1 Jobs")
        screen.press("a")
        screen.wait_for("e.g. testcluster")
        screen.type(f"testcluster\tsite\t{user.cluster.ssh_config}\r")
        screen.wait_for("Submit one tiny job")
        screen.press("y")
        screen.wait_for("Added site")
        screen.wait_for("site ● ")
        screen.type("n" + filled(command="echo answer $((6 * 7))", memory="1G", name="first"))
        submit(screen)
        screen.wait_for("answer 42")
        screen.wait_for("first · completed")
    assert yaml.safe_load(user.profile.read_text())["compute"]["submit"] is False
    assert yaml.safe_load(user.profile.read_text())["ssh"]["config"] == str(user.cluster.ssh_config)


@at("whole-nodes")
def test_a_refused_job_is_mended_in_the_form_and_the_next_needs_no_mend(user, open_tui):
    user.write_profile()
    with open_tui("-p", "site") as screen:
        screen.wait_for("site ● ")
        screen.type("n" + filled(command="true", memory="1G"))
        be_refused(screen, "Memory requests are not supported")
        screen.press("C-u", "Tab", "5", "m")
        be_refused(screen, "Please give a node count (-N).")
        screen.type(tabs("time", "Nodes and MPI") + "\r1")
        submit(screen)
        screen.wait_for("Keep the change in the profile?")
        screen.press("y")
        screen.wait_for("Kept in the profile")
        screen.wait_for("by newest")

        screen.type("n" + filled(command="echo answer $((6 * 7))", memory="2G"))
        submit(screen)
        screen.wait_for("answer 42")
    [nodes] = [line for line in user.profile.read_text().splitlines() if line.strip().startswith("nodes:")]
    assert "Please give a node count (-N)." in nodes


@at("whole-nodes")
def test_an_edit_that_the_site_did_not_ask_for_is_not_offered_for_the_profile(user):
    user.write_profile()
    asked = {"command": "true", "resources": {"time": "5m"}}
    mended = {"command": "true", "resources": {"time": "5m", "nodes": "1", "tasks_per_node": "2"}}
    cluster = Cluster.named("site")
    with contextlib.closing(cluster.transport):
        mends = lasting_mends([Refusal(read(Spec, asked), "Please give a node count")], read(Spec, mended), cluster)
    assert mends.changes == {"defaults.resources.nodes": "1"}
