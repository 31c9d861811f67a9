"""Commands over both SSH clients, against the real sshd."""

import fcntl
import hashlib
import os
import random
import select
import struct
import subprocess
import sys
import termios
from concurrent.futures import ThreadPoolExecutor

import pytest

from jobtui.model.errors import ConnectionLost
from jobtui.transport.local import LocalTransport
from tests.cluster.access import Cluster, eventually

NOISE = random.Random(0).randbytes(6_000_000)


def program(config, client, code):
    start = "from jobtui.transport.connect import *; import sys"
    made = f"transport = transport_for(Ssh(host='testcluster', config={str(config)!r}, client={client!r}), None)"
    return [sys.executable, "-c", f"{start}\n{made}\n{code}"]


@pytest.mark.parametrize("user", ["alice", "carol"])
def test_a_script_means_the_same_under_any_login_shell(connect, user):
    result = connect(host=f"{user}@testcluster").run("id -un\nA='it!s \\n é' env | grep ^A=; echo oops >&2; exit 255")
    assert result == (255, f"{user}\nA=it!s \\n é\n".encode(), "oops\n")


def test_megabytes_of_binary_go_both_ways_at_once(connect):
    result = connect().run("yes | head -c 3000000 >&2; cat", [NOISE[:5], b"", NOISE[5:]])
    assert hashlib.sha256(result.stdout).digest() == hashlib.sha256(NOISE).digest()
    assert len(result.stderr) == 3_000_000


def test_a_command_need_not_read_its_input(connect):
    assert connect().run("echo done", [NOISE]).text == "done\n"


def test_input_that_fails_to_be_read_is_not_called_a_lost_connection(connect):
    def chunks():
        yield b"start"
        raise FileNotFoundError

    transport = connect()
    with pytest.raises(FileNotFoundError):
        transport.run("cat", chunks())
    assert transport.run("echo on").text == "on\n"


def test_more_threads_than_sshd_has_sessions_share_one_connection(connect, link):
    transport = connect(config=link.ssh_config)
    with ThreadPoolExecutor(24) as pool:
        texts = pool.map(lambda n: transport.run("sleep 0.05; cat", [str(n).encode()]).text, range(48))
        assert list(texts) == [str(n) for n in range(48)]
    assert link.connections == 1


def test_settings_meant_for_the_users_own_shells_do_no_harm(connect):
    transport = connect("RemoteCommand tmux", "RequestTTY force", "StdinNull yes", "ForkAfterAuthentication yes")
    assert transport.run("cat", [b"a\nb"]).stdout == b"a\nb"


def test_output_keeps_a_long_command_alive(connect):
    assert connect().run("for i in $(seq 20); do printf .; sleep 0.2; done", timeout=3).text == "." * 20


@pytest.mark.parametrize("direction", ["sent", "received"])
def test_a_link_cut_midway_is_reported_and_then_mended(connect, link, direction, capfd):
    transport = connect(config=link.ssh_config)
    transport.run("true")
    link.cut_after(**{direction: 100_000})
    with pytest.raises(ConnectionLost):
        transport.run("cat", [NOISE])
    with pytest.raises(ConnectionLost):
        transport.run("true")
    link.heal()
    assert transport.run("echo back").text == "back\n"
    assert link.connections == 2
    assert capfd.readouterr() == ("", "")


def test_a_silent_link_is_given_up_and_replaced(connect, link):
    transport = connect(config=link.ssh_config)
    transport.run("true")
    link.go_silent()
    with pytest.raises(ConnectionLost, match=r"no answer for 0\.5 s"):
        transport.run("cat", [NOISE], timeout=0.5)
    link.heal()
    assert transport.run("echo back").text == "back\n"
    assert link.connections == 2


def test_a_host_that_never_greets_is_unreachable(connect, link):
    link.go_silent()
    with pytest.raises(ConnectionLost):
        connect(f"Port {link.port}", "ConnectTimeout 1").run("true")


def test_a_closed_port_is_unreachable(connect, link):
    link.__exit__()
    with pytest.raises(ConnectionLost, match="refused"):
        connect(config=link.ssh_config).run("true")


def test_close_ends_calls_under_way_even_on_a_silent_link(connect, link, cluster):
    transport, started = connect(config=link.ssh_config), cluster.scratch() / "started"
    with ThreadPoolExecutor() as pool:
        call = pool.submit(transport.run, f"touch {started}; while echo; do sleep 0.2; done", timeout=1000)
        eventually(started.exists, pause=0.02)
        link.go_silent()
        transport.close()
        assert isinstance(call.exception(30), ConnectionLost)
    link.heal()
    assert transport.run("echo again").text == "again\n"


def test_close_ends_a_local_command_that_ignores_signals(home):
    transport = LocalTransport()
    with ThreadPoolExecutor() as pool:
        call = pool.submit(transport.run, "trap '' TERM; touch started; while echo; do sleep 0.2; done")
        eventually((home / "started").exists, pause=0.02)
        transport.close()
        assert isinstance(call.exception(30), ConnectionLost)


@pytest.mark.parametrize("ending", ["pass", "import os; os.kill(os.getpid(), 9)"])
def test_nothing_outlives_the_program(link, client, sockets, ending):
    code = f"print(transport.run('echo $PPID').text, flush=True)\n{ending}"
    environment = os.environ | {"XDG_RUNTIME_DIR": str(sockets)}
    done = subprocess.run(program(link.ssh_config, client, code), capture_output=True, env=environment, timeout=60)
    assert done.stdout.strip().isdigit()
    assert done.stderr == b""
    eventually(lambda: link.open_connections == 0 and not list(sockets.iterdir()), pause=0.05)


def test_a_proxy_that_ignores_sigterm_ends_with_the_connection(connect, home):
    relay = f"ssh -F {Cluster.ssh_config} -W %h:%p testcluster"
    transport = connect(f"""ProxyCommand sh -c 'trap "" TERM HUP; echo $$ >{home}/pid; {relay}; sleep 100'""")
    transport.run("true")
    transport.close()
    state = ["ps", "-o", "state=", (home / "pid").read_text().strip()]
    eventually(lambda: subprocess.run(state, capture_output=True).stdout.strip() in (b"", b"Z"), 30)


def test_a_lost_connection_writes_nothing_to_the_terminal(link, client):
    link.cut()
    code = "import logging; logging.basicConfig()\ntry: transport.run('true')\nexcept Exception: sys.exit(7)"
    done = subprocess.run(program(link.ssh_config, client, code), capture_output=True, timeout=60)
    assert (done.returncode, done.stdout, done.stderr) == (7, b"", b"")


def test_interact_has_a_raw_terminal_that_follows_the_window(configure, client):
    script = 'trap "exit 9" INT; stty size; read a; echo got $a; while sleep 0.1; do stty size; done'
    command = f"sh -c '{script}'"
    code = f"import fcntl, termios; fcntl.ioctl(0, termios.TIOCSCTTY); sys.exit(transport.interact({command!r}))"
    ours, theirs = os.openpty()
    modes, screen = termios.tcgetattr(theirs), bytearray()

    def resize(lines, columns):
        fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("4H", lines, columns, 0, 0))

    def expect(text):
        def seen():
            if select.select([ours], [], [], 0.1)[0]:
                screen.extend(os.read(ours, 4096))
            return text in screen

        eventually(seen, pause=0)

    resize(31, 101)
    argv = program(configure(), client, code)
    child = subprocess.Popen(argv, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True)
    try:
        expect(b"31 101")
        os.write(ours, b"hello\r")
        expect(b"got hello")
        resize(40, 120)
        expect(b"40 120")
        os.write(ours, b"\x03")  # reaches the command, not the program
        assert child.wait(60) == 9
        assert termios.tcgetattr(theirs) == modes
    finally:
        child.kill()
        os.close(ours)
        os.close(theirs)


def test_commands_share_a_shell_but_not_what_they_set(connect):
    transport = connect()
    shell = transport.run("cd /tmp; export A=1; umask 777; echo $$").text
    assert transport.run('echo $$; echo "$A"; pwd').text == f"{shell}\n{transport.login.home}\n"
    with pytest.raises(ConnectionLost, match="cut off"):
        transport.run("fi")
    assert transport.run("echo on").text == "on\n"


@pytest.mark.parametrize("size", [4096, 4097, 2**20, 2**20 + 1])
def test_input_of_any_length_reaches_its_script_alone(connect, size):
    transport, lines = connect(), (b"echo leaked\n" * size)[:size]
    assert transport.run("cat", [NOISE[:size]]).stdout == NOISE[:size]
    assert transport.run("exit 3", [lines]) == (3, b"", "")
    assert transport.run("echo next").stdout == b"next\n"


def test_output_can_be_taken_as_it_comes(connect):
    for transport in connect(), LocalTransport():
        pieces = []
        assert transport.run("cat; echo oops >&2; exit 4", [NOISE], on_output=pieces.append) == (4, b"", "oops\n")
        assert len(pieces) > 1
        assert hashlib.sha256(b"".join(pieces)).digest() == hashlib.sha256(NOISE).digest()
