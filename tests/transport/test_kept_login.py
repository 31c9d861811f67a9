"""`jobtui login`: bob answers his second factor once, for every later program."""

import json
import subprocess
import sys

import pytest

import jobtui
from jobtui.model.errors import LoginFailed
from jobtui.transport import kept
from jobtui.transport.ssh_config import resolve
from tests.cluster.access import eventually
from tests.terminal import Terminal

JOBTUI = [sys.executable, "-m", "jobtui", "-p", "lab"]


def run(*words):
    return subprocess.run([*JOBTUI, *words], input="", capture_output=True, text=True)


@pytest.fixture
def lab(home, link, client, sockets, monkeypatch):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(sockets))
    profile = home / ".config/jobtui/profiles/lab.yaml"
    profile.parent.mkdir(parents=True)
    ssh = f"{{host: bob@testcluster, config: {link.ssh_config}, client: {client}}}"
    profile.write_text(f"scheduler: slurm\nssh: {ssh}\n")
    yield
    kept.forget(resolve("bob@testcluster", str(link.ssh_config)))


@pytest.fixture
def bob(lab, connect, link, person):
    person.answer = "bob-password"
    return lambda: connect(host="bob@testcluster", config=link.ssh_config)


def test_a_runtime_folder_too_long_for_a_socket_is_passed_over(lab, sockets, monkeypatch):
    (long := sockets / ("x" * (89 - len(str(sockets))))).mkdir()
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(long))
    with Terminal([*JOBTUI, "login"]) as terminal:
        terminal.wait_for("Password")
        terminal.type("bob-password\r")
        terminal.wait_for("logged in to lab")
    assert run("queue").returncode == 0


def test_one_answer_serves_commands_python_and_the_tui_until_logout(lab, link, home, sockets):
    with Terminal([*JOBTUI, "login"]) as terminal:
        terminal.wait_for("Password")
        terminal.type("bob-password\r")
        terminal.wait_for("logged in to lab")
    assert run("queue").returncode == 0
    with jobtui.connect("lab") as connection:
        assert connection.cluster.transport.login.user == "bob"
    with Terminal(JOBTUI) as terminal:
        terminal.wait_for("lab ● ")
    assert json.loads(run("login", "--check", "--json").stdout)["until"]
    assert link.connections == 1
    files = [path for folder in (home, sockets) for path in folder.rglob("*") if path.is_file()]
    assert not any(b"bob-password" in path.read_bytes() for path in files)

    assert run("logout").returncode == 0
    eventually(lambda: link.open_connections == 0 and not list(sockets.iterdir()), pause=0.05)
    assert "needs an answer" in run("queue").stderr


@pytest.mark.parametrize("client", ["paramiko"])
class TestWithEitherClient:
    def test_it_ends_by_itself_at_its_limit(self, bob, link, sockets):
        first = bob()
        first.keep_login(2)
        first.close()
        eventually(lambda: link.open_connections == 0 and not list(sockets.iterdir()), pause=0.05)

    def test_streams_use_it_and_after_a_cut_the_user_is_asked_again(self, bob, link, person):
        bob().keep_login(60)
        transport = bob()
        stream = transport.stream("id -un")
        assert (stream.receive(), len(person.questions)) == (b"bob\n", 1)
        link.cut()
        eventually(lambda: "kept open" not in transport.description, pause=0.05)
        link.heal()
        assert (transport.run("id -un").text, len(person.questions)) == ("bob\n", 2)

    def test_a_wrong_answer_keeps_nothing(self, bob, person, sockets):
        person.answer = "wrong"
        with pytest.raises(LoginFailed):
            bob().keep_login(60)
        eventually(lambda: not list(sockets.iterdir()), pause=0.05)


@pytest.mark.parametrize(
    ("words", "said"), [(["login"], "needs no login"), (["login", "--for", "8"], "needs a unit"),
                        (["login", "--for", "8d"], "at most 7d"), (["logout"], "has no login")]
)  # fmt: skip
def test_bad_input(words, said):
    done = run(*words, "-p", "local")
    assert done.returncode == 2 and said in done.stderr
