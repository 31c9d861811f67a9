"""The transport to another machine: one login at a time, by whichever client suits the setup."""

from __future__ import annotations

import re
import threading
import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import TypeVar

from msgspec.structs import replace

from jobtui.model.errors import ConnectionLost, LoginFailed
from jobtui.model.profile import Ssh
from jobtui.threads.background import in_background
from jobtui.transport.base import TIMEOUT, Login, Prompter, Transport
from jobtui.transport.connection import Connection, Lifetime, SessionRefused, Watchdog
from jobtui.transport.kept import KeptLogin
from jobtui.transport.process import CLOSED
from jobtui.transport.request import Request
from jobtui.transport.route import Route, route_for
from jobtui.transport.sessions import Sessions
from jobtui.transport.shells import Shells
from jobtui.transport.stream import Stream

T = TypeVar("T")
LOGIN_TIMEOUT = 120.0  # long enough for a push to a phone
KEPT_PATIENCE = 10.0  # seconds to wait for a session of the kept login, before logging in afresh
STREAM_PATIENCE = 3.0  # the same, where this program's own stream is in the way
CLIENT_PATIENCE = 0.5  # seconds; reading the SSH setup may run a slow command of the user's


class SshTransport(Transport):
    def __init__(self, ssh: Ssh, prompter: Prompter) -> None:
        self._ssh, self._prompter = ssh, prompter
        self._lock = threading.Lock()
        self._latest: _Login | None = None

    @property
    def description(self) -> str:
        return str(route_for(self._ssh))

    def await_client(self) -> None:
        deadline = time.monotonic() + CLIENT_PATIENCE
        while time.monotonic() < deadline and not (self._latest and self._latest.has_client):
            time.sleep(0.005)

    def _ask_login(self) -> Login:
        if self._latest and (greeted := self._latest.greeted):
            return greeted
        return self._in_session(lambda login: login.shells.ask_login())

    def _exchange(self, request: Request, timeout: float) -> tuple[bytes, bytes]:
        return self._in_session(lambda login: login.shells.exchange(request, timeout), timeout)

    def interact(self, command: str) -> int:
        self._current().sessions.await_idle()
        return self._in_session(lambda login: login.with_room().interact(command))

    def stream(self, script: str) -> Stream:
        return self._in_session(lambda login: login.stream(script))

    def _in_session(self, use: Callable[[_Login], T], patience: float = TIMEOUT) -> T:
        login = self._current()
        login.connection()
        if login.is_kept or login.has_stream:
            try:
                return login.run(use, min(patience, STREAM_PATIENCE if login.has_stream else KEPT_PATIENCE))
            except SessionRefused:  # its only session is taken for hours, by `attach` or a forwarded port
                login = self._beside(login)
                try:
                    login.connection()
                except LoginFailed as error:
                    raise LoginFailed(f"the login's only session is in use, and a second failed: {error}") from None
        return login.run(use, patience)

    def _beside(self, crowded: _Login) -> _Login:
        with self._lock:
            if self._latest is crowded or not self._latest:
                self._latest = _Login(lambda: self._route_beside(crowded), self._prompter)
                self._latest.lifetime.at_end(lambda: crowded.lifetime.end(CLOSED))
            return self._latest

    def _route_beside(self, crowded: _Login) -> Route:
        route = route_for(self._ssh, joins_kept=False)
        if not crowded.is_kept:
            route.host.settings.pop("controlpath", None)  # the user's own master is the crowded one
        return route

    def keep_login(self, seconds: int) -> KeptLogin:
        """Log in through the system's ssh, and leave that running for later programs."""
        from jobtui.transport.openssh import KeepingConnection

        route = route_for(replace(self._ssh, client="openssh"), joins_kept=False)
        self.close()
        self._latest = _Login(lambda: route, self._prompter, KeepingConnection)
        connection = self._latest.connection()
        assert isinstance(connection, KeepingConnection)
        return connection.keep_for(seconds)

    def forbids_forwarding(self) -> bool:
        """It asks for the one port that is sure to answer: that of the sshd which it is talking to."""
        words = self.run('echo "$SSH_CONNECTION"').text.split()
        return len(words) == 4 and self._current().connection().refuses_to_forward(words[2], int(words[3]))

    def close(self) -> None:
        if login := self._latest:
            login.lifetime.end(CLOSED)

    def _current(self) -> _Login:
        with self._lock:
            if not self._latest or self._latest.is_over():
                self.close()
                self._latest = _Login(lambda: route_for(self._ssh), self._prompter)
            return self._latest


class _Login:
    """Runs in a thread of its own, so that all who wait share its outcome, and can leave during a prompt."""

    shells: Shells  # once it is open

    def __init__(self, route: Callable[[], Route], prompter: Prompter, client: type[Connection] | None = None) -> None:
        self.lifetime = Lifetime()
        self.sessions = Sessions()
        self.is_kept = self.has_client = False
        self._streams: list[Stream] = []
        self._prompter, self._asked_for_secret = prompter, False
        self._watchdog = Watchdog(self.lifetime, LOGIN_TIMEOUT)
        self._failure: Exception | None = None
        self._ended: Future[Connection] = Future()
        self.lifetime.at_end(lambda: self._ended.set_exception(self._explained()))
        self._opened = in_background(lambda: self._open(route, client))

    def connection(self) -> Connection:
        wait([self._opened, self._ended], return_when=FIRST_COMPLETED)
        return (self._ended if self.lifetime.reason else self._opened).result()

    def run(self, use: Callable[[_Login], T], patience: float) -> T:
        """Once it is open, and the server has a session to spare."""
        self.connection()

        def attempt() -> T:
            if self.lifetime.reason:
                raise ConnectionLost(self.lifetime.reason)
            return use(self)

        return self.sessions.run(attempt, patience)

    def with_room(self) -> Connection:
        """The connection, with no session taken up by an idle shell."""
        self.shells.end_idle()
        return self.connection()

    def stream(self, script: str) -> Stream:
        self._streams.append(stream := self.with_room().stream(script))
        return stream

    @property
    def has_stream(self) -> bool:
        return any(stream.is_running for stream in self._streams)

    @property
    def greeted(self) -> Login | None:
        return self.shells.login if self._is_open else None

    @property
    def _is_open(self) -> bool:
        return self._opened.done() and not self._opened.exception()

    def is_over(self) -> bool:
        return bool(self.lifetime.reason) or (self._is_open and not self._opened.result().is_alive())

    def _open(self, find_route: Callable[[], Route], client: type[Connection] | None) -> Connection:
        try:
            route = find_route()
            connection = client(route.host, self, self.lifetime) if client else route.connection(self, self.lifetime)
            self.is_kept, self.shells = route.is_kept, Shells(connection)
            self.has_client = True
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
