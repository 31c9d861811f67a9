"""Two users in real terminals: one writes and publishes a template, and the other joins, answers and follows it."""

import contextlib
import shutil
import sys

import pytest
import yaml

from tests.cluster.access import eventually
from tests.routes import CLUSTERS
from tests.terminal import Terminal


@contextlib.contextmanager
def terminal_of(user, scheduler, is_on_laptop, cluster, folder):
    """jobtui with a configuration of its own, in a folder that the cluster has too."""
    own = folder / user
    (own / "config/jobtui/profiles").mkdir(parents=True)
    ssh = {"host": f"{user}@testcluster", "config": str(cluster.ssh_config)}
    profile = {"scheduler": scheduler, "runs": str(own / "runs")} | ({"ssh": ssh} if is_on_laptop else {})
    (own / "config/jobtui/profiles/site.yaml").write_text(yaml.safe_dump(profile))
    for path in own, own / "config/jobtui":
        path.chmod(0o777)
    env = {"XDG_CONFIG_HOME": f"{own}/config", "XDG_STATE_HOME": f"{own}/state"}
    inside = f"cd {own} && exec env {' '.join(f'{name}={value}' for name, value in env.items())} jobtui"
    argv = [sys.executable, "-m", "jobtui"] if is_on_laptop else cluster.argv(inside, user)
    with Terminal(argv, (80, 24), own, env) as terminal:
        terminal.wait_for("live")
        yield terminal
        terminal.press("C-q")  # it saves its state as it ends, which must be over before the folder is removed
        eventually(lambda: terminal.fact("pane_dead") == "1")


def step(terminal, keys, then, typed=""):
    terminal.type(typed)
    terminal.press(*keys.split())
    terminal.wait_for(then)


def join(terminal, library):
    step(terminal, "3 L", "a add")
    step(terminal, "a", "A git URL")
    step(terminal, "Enter", "What to call it", typed=library)
    step(terminal, "Enter", "Add the library lab?")
    step(terminal, "y", "Added lab")


def publish(terminal, shown, to_own=""):
    step(terminal, "Escape", "╭─ Jobs")
    step(terminal, "3", "Greet the samples")
    step(terminal, f"Home {to_own}", "site/greet.yaml")
    step(terminal, "b", shown)
    step(terminal, "y", "Published")


@pytest.mark.parametrize("is_on_laptop", [False, True], ids=["login-node", "laptop"])
@pytest.mark.parametrize("scheduler", CLUSTERS)
def test_a_template_is_written_published_answered_changed_and_updated(cluster, scheduler, is_on_laptop):
    folder = cluster.scratch()
    cluster.run(f"mkdir {folder}/lab")
    library = f"site:{folder}/lab" if is_on_laptop else f"{folder}/lab"
    with contextlib.ExitStack() as stack:
        stack.callback(shutil.rmtree, folder)
        author, student = (
            stack.enter_context(terminal_of(user, scheduler, is_on_laptop, cluster, folder))
            for user in ("alice", "carol")
        )
        join(author, library)
        step(author, "n", "Command")
        step(author, "C-t", "■ genome", typed="echo hello {who} {genome}")
        step(author, "Down", "greet", typed="greet")
        step(author, "Down Down Down Down Down", "Greet the samples", typed="Greet the samples")
        step(author, "Enter", "Template saved", typed="hg38, mm39")
        publish(author, "echo hello {who} {genome}")

        join(student, library)
        step(student, "Enter", "Still to answer: who, genome")
        step(student, "Enter Right Enter", "would accept", typed="S 1")
        step(student, "Enter", "hello S 1 mm39")

        step(author, "n", "from greet")
        step(author, "C-t", "It keeps its questions", typed=" again")
        step(author, "Enter", "Replace the template?")
        step(author, "y", "Template saved")
        publish(author, "+ command: echo hello {who} {genome} again", to_own="Down")

        step(student, "3 F5", "● changed")
        step(student, "D", "+ command: echo hello {who} {genome} again")
        step(student, "y", "Update the library lab?")
        step(student, "y", "Updated lab")
        step(student, "Enter", "□ hg38 ■ mm39")
        step(student, "C-s", "echo hello {who} {genome} again")
