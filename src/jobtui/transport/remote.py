"""The transport to another machine: one kept login, by whichever client suits the setup."""

from __future__ import annotations

import re
import threading
from collections.abc import Iterable
from concurrent.futures import FIRST_COMPLETED, Future, wait

from jobtui.model.errors import ConnectionLost, LoginFailed
from jobtui.model.profile import Ssh
from jobtui.transport.base import Prompter, Transport
from jobtui.transport.connection import Connection, Lifetime, Watchdog, in_background
from jobtui.transport.process import CLOSED
from jobtui.transport.route import route_for

MAX_COMMANDS = 6  # sshd allows 10 sessions a connection, and the user's own shells may share it
LOGIN_TIMEOUT = 120.0  # long enough for a push to a phone


class SshTransport(Transport):
    def __init__(self, ssh: Ssh, prompter: Prompter) -> None:
        self._ssh, self._prompter = ssh, prompter
        self._lock = threading.Lock()
        self._kept: _Login | None = None

    @property
    def description(self) -> str:
        return str(route_for(self._ssh))

    def _exchange(self, stdin: Iterable[bytes], timeout: float) -> tuple[bytes, bytes]:
        login = self._current()
        connection = login.connection()
        with login.slots:
            if login.lifetime.reason:
                raise ConnectionLost(login.lifetime.reason)
            return connection.exchange(stdin, timeout)

    def interact(self, command: str) -> int:
        return self._current().connection().interact(command)

    def close(self) -> None:
        if login := self._kept:
            login.lifetime.end(CLOSED)

    def _current(self) -> _Login:
        with self._lock:
            if not self._kept or self._kept.is_over():
                self.close()
                self._kept = _Login(self._ssh, self._prompter)
            return self._kept


class _Login:
    """Runs in a thread of its own, so that all who wait share its outcome, and can leave during a prompt."""

    def __init__(self, ssh: Ssh, prompter: Prompter) -> None:
        self.lifetime = Lifetime()
        self.slots = threading.Semaphore(MAX_COMMANDS)
        self._prompter, self._asked_for_secret = prompter, False
        self._watchdog = Watchdog(self.lifetime, LOGIN_TIMEOUT)
        self._failure: Exception | None = None
        self._ended: Future[Connection] = Future()
        self.lifetime.at_end(lambda: self._ended.set_exception(self._explained()))
        self._opened = in_background(lambda: self._open(ssh))

    def connection(self) -> Connection:
        wait([self._opened, self._ended], return_when=FIRST_COMPLETED)
        return (self._ended if self.lifetime.reason else self._opened).result()

    def is_over(self) -> bool:
        is_open = self._opened.done() and not self._opened.exception()
        return bool(self.lifetime.reason) or (is_open and not self._opened.result().is_alive())

    def _open(self, ssh: Ssh) -> Connection:
        try:
            route = route_for(ssh)
            connection = route.client()(route.host, self, self.lifetime)
            with self._watchdog:
                connection.open()
        except Exception as error:
            self._failure = error
            self.lifetime.end("the login failed")
            raise
        self._asked_for_secret = False
        return connection

    def _explained(self) -> Exception:
        error = self._failure or ConnectionLost(self.lifetime.reason)
        # Callers retry a lost connection, which here would ask the user the same thing over and over.
        if self._asked_for_secret and isinstance(error, ConnectionLost) and self.lifetime.reason != CLOSED:
            return LoginFailed(str(error))
        return error

    def ask(self, question: str, secret: bool) -> str | None:
        self._asked_for_secret = True
        with self._watchdog.paused():
            return None if self.lifetime.reason else self._prompter.ask(_printable(question), secret)

    def confirm(self, question: str) -> bool:
        with self._watchdog.paused():
            return not self.lifetime.reason and self._prompter.confirm(_printable(question))


def _printable(question: str) -> str:
    """The server writes most of a question, and must not be able to drive the terminal with it."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", question).strip()
