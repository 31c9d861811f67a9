"""An SSH connection inside this process."""

from __future__ import annotations

import contextlib
import logging
import os
import select
import socket
import termios
import tty
from collections.abc import Callable, Iterator
from concurrent.futures import Future

import paramiko
from paramiko.ssh_exception import IncompatiblePeer

from jobtui.model.errors import ConnectionLost, LoginFailed
from jobtui.transport.askpass import Asker
from jobtui.transport.base import REMOTE_COMMAND, TIMEOUT, Prompter
from jobtui.transport.connection import Connection, Lifetime, SessionRefused, Watchdog
from jobtui.transport.known_hosts import KnownHosts
from jobtui.transport.paramiko_auth import Authentication
from jobtui.transport.ssh_config import Host
from jobtui.transport.stream import Stream

CHUNK = 1 << 20
KEEPALIVE = 30
PROHIBITED = 1  # the reason that a server gives for a channel that its rules forbid
_BROKEN = (OSError, EOFError, paramiko.SSHException)

# paramiko logs a traceback for every lost connection, which would otherwise land on the screen.
logging.getLogger("paramiko").addHandler(logging.NullHandler())
logging.getLogger("paramiko").propagate = False


class ParamikoConnection(Connection):
    _proxy: Asker | None = None

    def __init__(self, host: Host, prompter: Prompter, lifetime: Lifetime, link: Future[socket.socket] | None) -> None:
        """`link` leads to the first hop, unless a ProxyCommand does."""
        super().__init__(host, prompter, lifetime)
        self._link = link

    def open(self) -> None:
        self._session = self._log_in(self.host)

    def is_alive(self) -> bool:
        return self._session.is_active()

    def _log_in(self, host: Host) -> paramiko.Transport:
        try:
            session = paramiko.Transport(self._dial(host))
            self.lifetime.at_end(session.close)
            session.use_compression()
            # The login's own deadline stands still during a prompt; these would not.
            session.auth_timeout = None  # type: ignore[assignment]
            session.banner_timeout = 86400 if self._proxy else host.connect_timeout
            known = KnownHosts(host)
            kinds = {entry.kind for entry in known.entries if not entry.marker}
            kinds |= {"rsa-sha2-512", "rsa-sha2-256"} if "ssh-rsa" in kinds else set()
            # Ask for a kind of key that is on file, or a good host would look like a changed one.
            options = session.get_security_options()
            options.key_types = sorted(options.key_types, key=lambda kind: kind not in kinds)
            session.start_client()
            key = session.get_remote_server_key()
            known.verify(key.get_name(), key.asbytes(), self.prompter)
            Authentication(session, host, self.prompter).run()
        except IncompatiblePeer as error:
            raise LoginFailed(f"{host}: no algorithm in common ({error}); set ssh.client to openssh") from None
        except _BROKEN as error:
            if self._proxy and self._proxy.said():
                raise self._proxy.failure(host) from None
            reason = getattr(error, "strerror", "") or str(error) or "it hung up"
            raise ConnectionLost(f"cannot reach {host}: {reason}") from None
        session.set_keepalive(KEEPALIVE)
        return session

    def _dial(self, host: Host) -> socket.socket | paramiko.Channel:
        address = host["hostname"], int(host["port"])
        if host.jump:
            return self._log_in(host.jump).open_channel("direct-tcpip", address, ("127.0.0.1", 0), timeout=TIMEOUT)
        if self._link:
            return self._link.result()
        link, far_end = socket.socketpair()
        self.lifetime.at_end(link.close)
        with far_end:
            self._proxy = Asker(self.prompter, self.lifetime)
            self._proxy.start(["/bin/sh", "-c", host.expand(host["proxycommand"])], far_end.fileno())
        return link

    @contextlib.contextmanager
    def _channel(self, start: Callable[[paramiko.Channel], None], timeout: float) -> Iterator[paramiko.Channel]:
        with contextlib.ExitStack() as stack:
            try:
                with Watchdog(self.lifetime, timeout):
                    channel = self._open_session()
                    stack.callback(_quietly, channel.close)
                    start(channel)
            except _BROKEN as error:
                raise ConnectionLost(
                    self.lifetime.reason or f"cannot start a command on {self.host}: {error}"
                ) from None
            yield channel

    def _open_session(self) -> paramiko.Channel:
        try:
            return self._session.open_session()
        except paramiko.SSHException:  # of two refusals at once, only one comes as a ChannelException
            if self.is_alive() and not self.lifetime.reason:
                raise SessionRefused(f"{self.host} allows no further session on this connection") from None
            raise

    def interact(self, command: str) -> int:
        def start(channel: paramiko.Channel) -> None:
            channel.get_pty(os.environ.get("TERM", "xterm"), *_window())
            channel.exec_command(command)

        with self._channel(start, TIMEOUT) as channel, _raw_terminal(), open(1, "wb", closefd=False) as screen:
            sources, shown = [channel.fileno(), 0], _window()
            while True:
                # Looking at the size, unlike SIGWINCH, works in any thread.
                ready = select.select(sources, [], [], 0.2)[0]
                if _window() != shown:
                    shown = _window()
                    _quietly(lambda: channel.resize_pty(*_window()))
                if 0 in ready:
                    typed = os.read(0, 4096)
                    _send(channel, typed or b"\x04")
                    if not typed:
                        sources.remove(0)
                if sources[0] in ready:
                    if not (output := channel.recv(CHUNK)):
                        break
                    screen.write(output)
                    screen.flush()
            status = channel.recv_exit_status()
        return 255 if status < 0 else status

    def stream(self, script: str) -> Stream:
        return self.start(REMOTE_COMMAND).begun(script)

    def start(self, command: str) -> Stream:
        try:
            with Watchdog(self.lifetime, TIMEOUT):
                channel = self._open_session()
                channel.exec_command(command)
        except _BROKEN as error:
            raise ConnectionLost(self.lifetime.reason or f"cannot start a command on {self.host}: {error}") from None
        return ChannelStream(channel)

    def refuses_to_forward(self, address: str, port: int) -> bool:
        try:
            self._session.open_channel("direct-tcpip", (address, port), ("127.0.0.1", 0), timeout=TIMEOUT).close()
        except _BROKEN as error:
            return isinstance(error, paramiko.ChannelException) and error.code == PROHIBITED
        return False


class ChannelStream(Stream):
    def __init__(self, channel: paramiko.Channel) -> None:
        self._channel = channel
        super().__init__()

    def send(self, data: bytes) -> bool:
        return _send(self._channel, data)

    def end_input(self) -> None:
        _quietly(self._channel.shutdown_write)

    def close(self) -> None:
        _quietly(self._channel.close)

    def _receive(self) -> bytes:
        with contextlib.suppress(*_BROKEN):
            return self._channel.recv(CHUNK)
        return b""

    def _receive_errors(self) -> bytes:
        with contextlib.suppress(*_BROKEN):
            return self._channel.recv_stderr(CHUNK)
        return b""

    def _wait(self) -> int:
        status = self._channel.recv_exit_status()
        return 255 if status < 0 else status


def _quietly(action: Callable[[], object]) -> None:
    """For what needs no doing once the connection has gone."""
    with contextlib.suppress(*_BROKEN):
        action()


def _send(channel: paramiko.Channel, data: bytes) -> bool:
    """False if the command has stopped reading."""
    start = 0
    with contextlib.suppress(*_BROKEN):
        while start < len(data) and (sent := channel.send(data[start : start + 32768])):
            start += sent
    return start == len(data)


def _window() -> tuple[int, int]:
    columns, lines = os.get_terminal_size(0) if os.isatty(0) else (80, 24)
    return columns, lines


@contextlib.contextmanager
def _raw_terminal() -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        if os.isatty(0):
            stack.callback(termios.tcsetattr, 0, termios.TCSADRAIN, termios.tcgetattr(0))
            tty.setraw(0, termios.TCSADRAIN)
        yield
