"""Logging in with both SSH clients, against the real sshd."""

import os
import shutil
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import paramiko
import pytest

from jobtui.model.errors import ConnectionLost, LoginFailed
from jobtui.transport import remote
from tests.cluster.access import eventually
from tests.processes import running


def keygen(*arguments):
    return subprocess.run(["ssh-keygen", "-q", *arguments], check=True, capture_output=True, text=True).stdout


def whoami(transport):
    return transport.run("id -un").text.strip()


def test_key_then_second_factor_is_asked_once_for_all_threads(connect, person):
    person.answer = "bob-password"
    transport = connect(host="bob@127.0.0.1:2222")
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(whoami, [transport] * 8)) == {"bob"}
    assert person.questions == ["(bob@127.0.0.1) Password:"]


@pytest.mark.parametrize("method", ["password", "keyboard-interactive"])
def test_a_password(connect, person, method):
    person.answer = "alice-password"
    assert whoami(connect(f"PreferredAuthentications {method}")) == "alice"
    assert (len(person.questions), person.shown) == (1, [])


def test_a_server_that_asks_twice(connect, person):
    person.answer = "dave-password"
    assert whoami(connect("User dave")) == "dave"
    assert person.questions == ["(dave@127.0.0.1) Password:"] * 2


def test_a_warning_of_ssh_itself_is_no_part_of_the_question(connect, person, home, monkeypatch):
    warning = "** WARNING: connection is not using a post-quantum key exchange algorithm."
    (home / "ssh").write_text(f'#!/bin/sh\necho "{warning}" >&2\nexec {shutil.which("ssh")} "$@"\n')
    (home / "ssh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{home}:{os.environ['PATH']}")
    person.answer = "bob-password"
    assert whoami(connect("User bob", client="openssh")) == "bob"
    assert person.questions == ["(bob@127.0.0.1) Password:"]


def test_a_wrong_password_fails_every_waiting_call_and_is_not_asked_again(connect, person, link):
    person.answer = "wrong"
    transport = connect(host="bob@testcluster", config=link.ssh_config)
    with ThreadPoolExecutor(4) as pool:
        calls = [pool.submit(whoami, transport) for _ in range(4)]
        person.before_answering = lambda: eventually(lambda: all(call.running() for call in calls))
    assert [type(call.exception()) for call in calls] == [LoginFailed] * 4
    assert (len(person.questions), link.connections) == (1, 1)
    person.answer, person.before_answering = "bob-password", lambda: None
    assert whoami(transport) == "bob"


def test_a_challenge_with_a_menu_and_several_prompts(connect, person, client):
    """The test sshd's PAM asks for a password only, so a small server plays a site that has a menu."""
    answers = []

    class Site(paramiko.ServerInterface):
        def get_allowed_auths(self, username):
            return "keyboard-interactive"

        def check_auth_interactive(self, username, submethods):
            return paramiko.InteractiveQuery("", "1. Push to phone")

        def check_auth_interactive_response(self, responses):
            answers.append(responses)
            query = paramiko.InteractiveQuery("", "", ("Option:", True), ("PIN:", False))
            return query if len(answers) == 1 else paramiko.AUTH_FAILED

    person.answer, person.trusts = "1", True
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        call = pool.submit(whoami, connect(f"Port {listener.getsockname()[1]}"))
        with paramiko.Transport(listener.accept()[0]) as server:
            server.add_server_key(paramiko.ECDSAKey.generate())
            server.start_server(server=Site())
            assert isinstance(call.exception(60), LoginFailed)
    assert [given for given in answers if given] == [["1", "1"]]  # the menu alone is answered with nothing
    assert person.questions[1].endswith("1. Push to phone\n(alice@127.0.0.1) Option:")
    assert person.questions[2:] == ["(alice@127.0.0.1) PIN:"]
    assert person.shown == (person.questions[1:2] if client == "paramiko" else [])  # askpass has no echo flag


def test_declining_ends_the_login(connect, person):
    with pytest.raises(LoginFailed, match="none was given"):
        whoami(connect("PubkeyAuthentication no"))
    assert len(person.questions) == 1


def test_a_key_that_the_server_does_not_know(connect, key):
    key.unlink()
    keygen("-t", "ed25519", "-N", "", "-f", key)
    with pytest.raises(LoginFailed, match=r"(?i)permission denied"):
        whoami(connect("PreferredAuthentications publickey"))


def test_time_in_a_prompt_is_not_a_timeout(connect, person, monkeypatch):
    monkeypatch.setattr(remote, "LOGIN_TIMEOUT", 3)
    person.answer, person.before_answering = "bob-password", lambda: time.sleep(3.5)
    assert connect("ConnectTimeout 3", host="bob@testcluster").run("echo in", timeout=3).text == "in\n"


def test_a_link_lost_after_a_prompt_is_not_worth_a_retry(connect, person, link):
    person.answer, person.before_answering = "bob-password", link.cut
    with pytest.raises(LoginFailed):
        whoami(connect(host="bob@testcluster", config=link.ssh_config))


def test_close_frees_a_call_that_waits_on_a_prompt(connect, person):
    answered = threading.Event()
    person.before_answering = answered.wait
    transport = connect(host="bob@testcluster")
    with ThreadPoolExecutor() as pool:
        call = pool.submit(whoami, transport)
        eventually(lambda: person.questions, pause=0.02)
        transport.close()
        try:
            assert isinstance(call.exception(30), ConnectionLost)
        finally:
            answered.set()


def test_an_encrypted_key(connect, person, key):
    keygen("-p", "-a", "1", "-N", "sésame ouvre", "-f", key)
    transport = connect("PreferredAuthentications publickey")
    person.answer = "wrong"
    with pytest.raises(LoginFailed):
        whoami(transport)
    person.answer = "sésame ouvre"
    assert whoami(transport) == "alice"
    assert ["passphrase for key" in question for question in person.questions] == [True, True]


@pytest.mark.parametrize("named_in_config", [False, True])
def test_an_agent_spares_the_passphrase(connect, person, key, agent, named_in_config, monkeypatch):
    subprocess.run(["ssh-add", "-q", key], check=True)
    keygen("-p", "-a", "1", "-N", "never typed", "-f", key)
    if named_in_config:
        monkeypatch.delenv("SSH_AUTH_SOCK")
    assert whoami(connect(f"IdentityAgent {agent}" if named_in_config else "")) == "alice"
    assert person.questions == []


def test_two_jump_hosts_with_a_prompt_on_the_way(connect, person, link):
    person.answer = "bob-password"
    first = "Host first", f"Port {link.port}", "HostKeyAlias [127.0.0.1]:2222"
    assert whoami(connect("Host testcluster", "ProxyJump carol@first,bob@second", *first)) == "alice"
    assert (person.questions, link.connections) == (["(bob@127.0.0.1) Password:"], 1)


def test_a_proxy_command_may_ask_too(connect, person, home):
    person.answer = "bob-password"
    transport = connect("Host testcluster", f"ProxyCommand ssh -F {home}/config -W %h:%p bob@gate")
    assert whoami(transport) == "alice"
    assert len(person.questions) == 1


def test_a_failing_proxy_command_is_quoted(connect):
    with pytest.raises(ConnectionLost, match="no tunnel"):
        whoami(connect("ProxyCommand sh -c 'echo no tunnel >&2'"))


def test_include_and_match(connect, home):
    (home / "more").write_text("Match originalhost lab\n  User carol\n")
    assert whoami(connect(f"Include {home}/more", host="lab")) == "carol"


def test_without_ssh_installed(connect, home, monkeypatch):
    (home / "more").write_text("Host lab\n  User carol\nHost other\n")
    monkeypatch.setenv("PATH", str(home))
    assert whoami(connect(f"Include {home}/more", host="lab", client="auto")) == "carol"


@pytest.mark.parametrize("checking", ["ask", "accept-new", "no"])
def test_an_unknown_host_key_is_refused_unless_the_user_says_yes(connect, person, known_hosts, checking):
    known_hosts.write_text("")
    with pytest.raises(LoginFailed, match="not accepted"):
        whoami(connect(f"StrictHostKeyChecking {checking}", "NoHostAuthenticationForLocalhost yes"))
    assert (len(person.questions), known_hosts.read_text()) == (1, "")


def test_a_jump_hosts_unknown_key_is_asked_about(connect, person, home):
    gate = "Host gate", "StrictHostKeyChecking no", f"UserKnownHostsFile {home}/gates"
    with pytest.raises(LoginFailed):
        whoami(connect("Host testcluster", "ProxyJump gate", *gate))
    assert len(person.questions) == 1
    assert not (home / "gates").exists()


def test_strict_checking_does_not_even_ask(connect, person, known_hosts):
    known_hosts.unlink()
    person.trusts = True
    with pytest.raises(LoginFailed):
        whoami(connect("StrictHostKeyChecking yes"))
    assert person.questions == []


@pytest.mark.parametrize("hashing", ["yes", "no"])
def test_an_accepted_host_key_is_remembered(connect, person, known_hosts, hashing, client):
    fingerprint = keygen("-l", "-f", known_hosts).split()[1]
    known_hosts.write_text("# kept" if client == "paramiko" else "# kept\n")  # ssh 9.2 adds no line end
    person.trusts = True
    for reader in [client, "paramiko", "openssh"]:
        assert whoami(connect(f"HashKnownHosts {hashing}", client=reader)) == "alice"
    assert [fingerprint in question for question in person.questions] == [True]
    assert known_hosts.read_text().startswith("# kept\n" + ("|1|" if hashing == "yes" else "[127.0.0.1]:2222"))


@pytest.mark.parametrize("kind", ["rsa", "ecdsa"])
def test_the_kind_of_host_key_on_file_is_the_one_asked_for(connect, cluster, known_hosts, kind):
    known_hosts.write_text("[127.0.0.1]:2222 " + cluster.root(f"cat /etc/ssh/ssh_host_{kind}_key.pub"))
    assert whoami(connect()) == "alice"


@pytest.mark.parametrize("fault", ["changed", "revoked"])
def test_a_changed_or_revoked_host_key_is_refused(connect, person, known_hosts, key, fault):
    good = known_hosts.read_text()
    text = f"[127.0.0.1]:2222 {keygen('-y', '-f', key)}" if fault == "changed" else f"{good}@revoked {good}"
    known_hosts.write_text(text)
    person.trusts = True
    with pytest.raises(LoginFailed, match=f"(?i){fault}"):
        whoami(connect("StrictHostKeyChecking no"))
    assert (person.questions, known_hosts.read_text()) == ([], text)


@pytest.mark.parametrize("client", ["auto"])
class TestTheUsersMaster:
    def test_it_is_joined_and_left_running(self, connect, configure, key, sockets, person):
        config = configure(f"ControlPath {sockets}/%C")
        check = ["ssh", "-F", config, "-O", "check", "testcluster"]
        with running(["ssh", "-F", config, "-MN", "testcluster"], stdin=subprocess.DEVNULL) as master:
            eventually(lambda: subprocess.run(check, capture_output=True).returncode == 0, pause=0.02)
            key.unlink()
            transport = connect(config=config)
            assert whoami(transport) == "alice"
            transport.close()
            assert whoami(transport) == "alice"
            assert master.poll() is None
        assert person.questions == []

    @pytest.mark.parametrize("jump", ["none", "alice@gate"])
    def test_with_control_persist_the_next_program_is_not_asked(self, connect, configure, sockets, person, jump):
        person.answer = "bob-password"
        config = configure("Host testcluster", f"ControlPath {sockets}/%C", "ControlPersist 60", f"ProxyJump {jump}")
        try:
            for _ in range(2):
                transport = connect(host="bob@testcluster", config=config)
                assert whoami(transport) == "bob"
                transport.close()
            assert len(person.questions) == 1
        finally:
            subprocess.run(["ssh", "-F", config, "-O", "exit", "bob@testcluster"], capture_output=True)

    def test_without_control_persist_none_is_left_behind(self, connect, sockets):
        assert whoami(connect(f"ControlPath {sockets}/%C", "ControlMaster auto")) == "alice"
        assert os.listdir(sockets) == []
