import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from jobtui.model.profile import Ssh
from jobtui.transport.connect import transport_for
from tests.cluster.access import eventually
from tests.cluster.link import Link
from tests.processes import running


class Person:
    """A Prompter that gives set answers, and remembers what it was asked."""

    def __init__(self):
        self.answer, self.trusts, self.questions = None, False, []
        self.shown = []  # the questions whose answers are not hidden
        self.before_answering = lambda: None

    def ask(self, question, secret):
        if not secret:
            self.shown.append(question)
        self.questions.append(question)
        self.before_answering()
        return self.answer

    def confirm(self, question):
        self.questions.append(question)
        return self.trusts


@pytest.fixture
def person():
    return Person()


@pytest.fixture(params=["paramiko", "openssh"])
def client(request):
    return request.param


@pytest.fixture
def key(cluster, home):
    return Path(shutil.copy(cluster.folder / "id_ed25519", home / "key"))


@pytest.fixture
def known_hosts(cluster, home):
    return Path(shutil.copy(cluster.folder / "known_hosts", home / "known_hosts"))


@pytest.fixture
def configure(home, key, known_hosts):
    """Writes an ssh_config for the test sshd. The lines given come first, so they win."""

    def write(*lines):
        usual = ["Host *", "HostName 127.0.0.1", "Port 2222", "User alice", f"IdentityFile {key}"]
        path = home / "config"
        path.write_text("\n".join([*lines, *usual, f"UserKnownHostsFile {known_hosts}", ""]))
        return str(path)

    return write


@pytest.fixture
def connect(configure, client, person):
    made = []

    def make(*lines, host="testcluster", config=None, client=client):
        made.append(transport_for(Ssh(host=host, config=str(config or configure(*lines)), client=client), person))
        return made[-1]

    yield make
    for transport in made:
        transport.close()


@pytest.fixture
def link(cluster, tmp_path):
    with Link(tmp_path) as link:
        yield link


@pytest.fixture
def sockets():
    """A folder whose path is short enough for sockets."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield Path(folder)


@pytest.fixture
def agent(sockets, monkeypatch):
    path = sockets / "agent"
    with running(["ssh-agent", "-D", "-a", path], stdout=subprocess.DEVNULL):
        monkeypatch.setenv("SSH_AUTH_SOCK", str(path))
        eventually(lambda: subprocess.run(["ssh-add", "-l"], capture_output=True).returncode == 1, pause=0.02)
        yield path
