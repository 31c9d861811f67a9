"""An SSH connection inside this process."""

from __future__ import annotations

import contextlib
import logging
import os
import select
import socket
import termios
import tty
from collections.abc import Callable, Iterable, Iterator

import paramiko
from paramiko.ssh_exception import IncompatiblePeer

from jobtui.model.errors import ConnectionLost, LoginFailed
from jobtui.transport.askpass import Asker
from jobtui.transport.base import REMOTE_COMMAND, TIMEOUT
from jobtui.transport.connection import Connection, Watchdog, in_background
from jobtui.transport.known_hosts import KnownHosts
from jobtui.transport.paramiko_auth import Authentication
from jobtui.transport.ssh_config import Host

CHUNK = 1 << 20
KEEPALIVE = 30
_BROKEN = (OSError, EOFError, paramiko.SSHException)

# paramiko logs a traceback for every lost connection, which would otherwise land on the screen.
logging.getLogger("paramiko").addHandler(logging.NullHandler())
logging.getLogger("paramiko").propagate = False


class ParamikoConnection(Connection):
    _proxy: Asker | None = None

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
        if host["proxycommand"]:
            link, far_end = socket.socketpair()
            self.lifetime.at_end(link.close)
            with far_end:
                self._proxy = Asker(self.prompter, self.lifetime)
                self._proxy.start(["/bin/sh", "-c", host.expand(host["proxycommand"])], far_end.fileno())
            return link
        link = socket.create_connection(address, host.connect_timeout)
        self.lifetime.at_end(link.close)
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return link

    @contextlib.contextmanager
    def _channel(self, start: Callable[[paramiko.Channel], None], timeout: float) -> Iterator[paramiko.Channel]:
        with contextlib.ExitStack() as stack:
            try:
                with Watchdog(self.lifetime, timeout):
                    channel = self._session.open_session()
                    stack.callback(_quietly, channel.close)
                    start(channel)
            except _BROKEN as error:
                raise ConnectionLost(
                    self.lifetime.reason or f"cannot start a command on {self.host}: {error}"
                ) from None
            yield channel

    def exchange(self, stdin: Iterable[bytes], timeout: float) -> tuple[bytes, bytes]:
        with (
            Watchdog(self.lifetime, timeout) as watchdog,
            self._channel(lambda channel: channel.exec_command(REMOTE_COMMAND), timeout) as channel,
        ):
            stdout = in_background(lambda: _drain(channel.recv, watchdog))
            stderr = in_background(lambda: _drain(channel.recv_stderr, watchdog))
            for chunk in stdin:
                if not _send(channel, chunk, watchdog.feed):
                    break
            _quietly(channel.shutdown_write)
            output = stdout.result(), stderr.result()
            # Until the status comes, sshd counts the session against MaxSessions.
            if channel.recv_exit_status() < 0 and not channel.eof_received:
                self.lifetime.end(f"the connection to {self.host} was lost")
                raise ConnectionLost(self.lifetime.reason)
            return output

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
                    _send(channel, typed or b"\x04", lambda: None)
                    if not typed:
                        sources.remove(0)
                if sources[0] in ready:
                    if not (output := channel.recv(CHUNK)):
                        break
                    screen.write(output)
                    screen.flush()
            status = channel.recv_exit_status()
        return 255 if status < 0 else status


def _quietly(action: Callable[[], object]) -> None:
    """For what needs no doing once the connection has gone."""
    with contextlib.suppress(*_BROKEN):
        action()


def _send(channel: paramiko.Channel, data: bytes, on_progress: Callable[[], None]) -> bool:
    """False if the command has stopped reading."""
    start = 0
    with contextlib.suppress(*_BROKEN):
        while start < len(data) and (sent := channel.send(data[start : start + 32768])):
            start += sent
            on_progress()
    return start == len(data)


def _drain(receive: Callable[[int], bytes], watchdog: Watchdog) -> bytes:
    chunks = []
    with contextlib.suppress(*_BROKEN):
        while chunk := receive(CHUNK):
            chunks.append(chunk)
            watchdog.feed()
    return b"".join(chunks)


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
