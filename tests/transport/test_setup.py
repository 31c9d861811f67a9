"""Reading the user's SSH setup. Nothing here connects."""

import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobtui.model.errors import InputError
from jobtui.model.profile import Ssh
from jobtui.transport.connect import host_aliases, transport_for
from jobtui.transport.known_hosts import _matches
from jobtui.transport.remote import _printable


@pytest.fixture
def describe(home):
    def route(*lines, host="lab"):
        usual = f"HostName 127.0.0.1\nUser me\nIdentityFile {home}/key\nUserKnownHostsFile {home}/known\n"
        (home / "config").write_text("\n".join([*lines, "Host *", usual]))
        return transport_for(Ssh(host=host, config="~/config"), None).description

    return route


def test_making_a_transport_loads_and_runs_nothing():
    code = """
import sys
sys.addaudithook(lambda event, _: event in ("subprocess.Popen", "socket.connect") and print(event))
from jobtui.transport.connect import *
transport = transport_for(Ssh(host="lab"), None)
transport.await_client()
transport.close()
print("paramiko" in sys.modules)"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_no_host_is_this_machine():
    assert transport_for(Ssh(), None).description == "this machine"


@pytest.mark.parametrize(
    ("host", "route"),
    [
        (" lab ", "me@127.0.0.1:22"),
        ("you@lab:2200", "you@127.0.0.1:2200"),
        ("you@realm@lab", "you@realm@127.0.0.1:22"),
        ("ssh://[::1]:2200", "me@127.0.0.1:2200"),
        ("inner", "me@127.0.0.1:22 through b@127.0.0.1:2 through a@127.0.0.1:22"),
    ],
)
def test_addresses(describe, host, route):
    assert describe("Host inner", "ProxyJump a@one,b@two:2", host=host) == f"{route} by paramiko"


@pytest.mark.parametrize(
    "host", ["-V", "me@-V", "-l@lab", "[-V]", "two words", "lab:0", "lab:99999", "lab:x", "a;b", " "]
)
def test_bad_addresses(describe, host):
    with pytest.raises(InputError, match=r"ssh\.host"):
        describe(host=host)


@pytest.mark.parametrize(("line", "complaint"), [("Prot 22", "Bad configuration"), ("ProxyJump a@gate", "loop")])
def test_bad_configs(describe, line, complaint):
    with pytest.raises(InputError, match=complaint):
        describe(line)


def test_a_missing_config():
    with pytest.raises(InputError, match="no file"):
        transport_for(Ssh(host="lab", config="absent"), None).run("true")


@pytest.mark.parametrize(
    ("line", "file", "text", "reason"),
    [
        ("ControlPath ~/%C", "other", "", "ControlPath"),
        ("CertificateFile ~/cert", "other", "", "CertificateFile"),
        ("", "key-cert.pub", "ssh-ed25519-cert-v01@openssh.com AAAA", "certificate"),
        ("", "key.pub", "sk-ssh-ed25519@openssh.com AAAA", "hardware key"),
        ("", "known", "@cert-authority 127.* ssh-ed25519 AAAA", "@cert-authority"),
        ("", "known", "127.0.0.? ssh-ed25519 AAAA", "wildcard"),
        ("Host lab\nProxyJump gate\nHost gate\nControlPath ~/%C", "other", "", "ControlPath"),
    ],
)
def test_setups_that_need_the_systems_ssh(describe, home, line, file, text, reason):
    (home / file).write_text(text)
    assert reason in describe(line).partition("by the system's ssh")[2]


def test_another_sites_authority_changes_nothing(describe, home):
    (home / "known").write_text("@cert-authority *.example.org ssh-ed25519 AAAA\n")
    assert describe("ControlPath none").endswith("by paramiko")


def test_a_certificate_in_the_agent_needs_the_systems_ssh(describe, home, agent):
    make = "ssh-keygen -qt ed25519 -N '' -f held && ssh-keygen -qs held -I me held.pub && ssh-add -q held"
    subprocess.run(make, shell=True, check=True)
    assert "certificate" in describe()


@pytest.mark.parametrize(("gssapi", "klist", "needed"), [("yes", 0, True), ("yes", 1, False), ("no", 0, False)])
def test_gssapi_counts_only_with_a_ticket(describe, home, monkeypatch, gssapi, klist, needed):
    (home / "klist").write_text(f"#!/bin/sh\nexit {klist}\n")
    (home / "klist").chmod(0o755)
    monkeypatch.setenv("PATH", f"{home}:{os.environ['PATH']}")
    assert ("Kerberos" in describe(f"GSSAPIAuthentication {gssapi}")) == needed


def test_aliases_follow_include_and_survive_match(home):
    assert host_aliases() == []
    (home / ".ssh/conf.d").mkdir(parents=True)
    (home / ".ssh/conf.d/a").write_bytes(b'\xef\xbb\xbfHOST = "inner" lab\r\nInclude config\r\n')
    (home / ".ssh/config").write_text(
        'Host lab gpu-* !old # a note\nMatch exec false\n Include conf.d/* absent\nHost "open\n#Host no\n\thost last'
    )
    assert host_aliases() == ["lab", "inner", "last"]


@pytest.mark.parametrize(
    ("names", "matches"),
    [("a,[LAB]:22", True), ("[l*]:2?", True), ("*,![lab]:*", False), ("l:22", False), ("|1|é|x", False)],
)
def test_known_hosts_patterns(names, matches):
    assert _matches("[lab]:22", names) == matches


@given(st.text())
def test_a_servers_question_cannot_drive_the_terminal(text):
    assert not set(_printable(f"a\x1b[2J{text}\x9b\r\x07b")) & set("\x1b\x9b\r\x07")
