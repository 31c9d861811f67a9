"""Shells that stay open on the login node, so that a command costs one round trip and no start-up files."""

from __future__ import annotations

import contextlib
import re
import threading
import time
from collections.abc import Callable, Iterator

from jobtui.model.errors import ConnectionLost
from jobtui.transport.base import TIMEOUT, Login
from jobtui.transport.connection import Connection, Watchdog
from jobtui.transport.request import Request
from jobtui.transport.stream import Stream

MOST_IDLE = 2
# On a connection that other programs use too, the server may allow only this session. These are in seconds.
SHARED_LINGER, SHARED_LIFE = 0.3, 2.0
# Like REMOTE_COMMAND, it must mean the same to tcsh and fish. Its greeting saves the round trip of asking who we are.
_SERVE = (
    """/bin/sh -c 'printf "<jobtui>%s:%s:%s</jobtui>" "$(date +%s)" "$(id -un)" "$HOME"; """
    """while IFS= read -r script; do eval "$(printf %b "$script")" || exit; done'"""
)
_GREETING = re.compile(rb"<jobtui>(\d+):([^:]*):(.*?)</jobtui>")
_MOST_UNSENT, _MOST_UNTAKEN, _SLICE = 2**20, 2**23, 2**16  # bytes
_NO_STATUS = 255


class Shells:
    """Those of one connection. Any thread may call it."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._lifetime = connection, connection.lifetime
        self.login: Login | None = None  # once a shell has greeted
        self._lock = threading.Lock()
        self._open: set[_Shell] = set()
        self._idle: list[_Shell] = []
        self._lifetime.at_end(self._close_all)

    def exchange(self, request: Request, timeout: float) -> tuple[bytes, bytes]:
        with self._borrowed(timeout) as shell:
            heard = shell.exchange(request)
            if request.end not in heard:
                self._explain_silence(shell)
            return heard, shell.stream.errors.encode()

    def ask_login(self) -> Login:
        with self._borrowed(TIMEOUT) as shell:
            if login := shell.await_greeting():
                return login
            self._explain_silence(shell)
            raise ConnectionLost(f"no shell started on {self._connection.host}. {shell.stream.errors[-500:]}".strip())

    def end_idle(self) -> None:
        """Returns once the server no longer counts their sessions."""
        while shell := self._take_idle():
            with Watchdog(self._lifetime, TIMEOUT):
                shell.finish()
            self._close(shell)

    @contextlib.contextmanager
    def _borrowed(self, timeout: float) -> Iterator[_Shell]:
        with Watchdog(self._lifetime, timeout) as watchdog:
            shell = self._take_idle() or self._start()
            shell.watchdog = watchdog
            try:
                yield shell
            except BaseException:
                self._close(shell)
                raise
        self.login = self.login or shell.login
        if shell.is_over or (time.monotonic() > shell.began + SHARED_LIFE and self._connection.may_be_awaited()):
            self._close(shell)
        else:
            self._keep(shell)

    def _start(self) -> _Shell:
        shell = _Shell(self._connection.start(_SERVE))
        with self._lock:
            self._open.add(shell)
        if self._lifetime.reason:
            self._close_all()
        return shell

    def _explain_silence(self, shell: _Shell) -> None:
        if self._lifetime.reason:
            raise ConnectionLost(self._lifetime.reason + self._connection.advice)
        if shell.status == _NO_STATUS:
            self._connection.check_refusal(shell.stream)
            raise ConnectionLost(f"the connection to {self._connection.host} was lost")

    def _take_idle(self) -> _Shell | None:
        while True:
            with self._lock:
                shell = self._idle.pop() if self._idle else None
            if not shell or not shell.is_over:
                return shell
            self._close(shell)

    def _keep(self, shell: _Shell) -> None:
        with self._lock:
            self._idle.append(shell)
            surplus = self._idle.pop(0) if len(self._idle) > MOST_IDLE else None
            last_use = shell.watchdog
        if surplus:
            self._close(surplus)
        if self._connection.is_shared:
            timer = threading.Timer(SHARED_LINGER, self._close_if_unused, [shell, last_use])
            timer.daemon = True
            timer.start()

    def _close_if_unused(self, shell: _Shell, last_use: Watchdog) -> None:
        with self._lock:
            if shell not in self._idle or shell.watchdog is not last_use:
                return
            self._idle.remove(shell)
        self._close(shell)

    def _close(self, shell: _Shell) -> None:
        with self._lock:
            self._open.discard(shell)
        shell.close()

    def _close_all(self) -> None:
        for shell in list(self._open):
            self._close(shell)


class _Shell:
    """It runs one request at a time. Threads of its own do all that can block, so `close` always frees a caller."""

    def __init__(self, stream: Stream) -> None:
        self.stream, self.began = stream, time.monotonic()
        self.is_over = False
        self.status: int | None = None
        self.login: Login | None = None
        self.watchdog: Watchdog | None = None  # of its latest use
        self._changed = threading.Condition()
        self._heard, self._unsent = bytearray(), bytearray()
        self._has_all_input = self._is_passing_on = False
        for work in (self._write, self._read):
            threading.Thread(target=work, daemon=True).start()

    def await_greeting(self) -> Login | None:
        with self._changed:
            self._changed.wait_for(lambda: self.is_over or self.login)
        return self.login

    def exchange(self, request: Request) -> bytes:
        for chunk in request:
            with self._changed:
                self._changed.wait_for(lambda: self.is_over or len(self._unsent) < _MOST_UNSENT)
                if self.is_over:
                    break
                self._unsent += chunk
                self._changed.notify_all()
        if request.is_last:
            self._end_input()
        if request.on_output:
            self._pass_on(request, request.on_output)
        if request.is_last:
            self.finish()
        with self._changed:
            # Something that an earlier command left running may print a little after the mark.
            self._changed.wait_for(lambda: self.is_over or request.end in self._heard[-_SLICE:])
            heard, self._heard = self._heard, bytearray()
        return bytes(heard)

    def _pass_on(self, request: Request, on_output: Callable[[bytes], object]) -> None:
        self._is_passing_on = True
        while self._is_passing_on:
            with self._changed:
                output = request.take_output(self._heard)
                self._is_passing_on = not (self.is_over or request.end in self._heard)
                self._changed.notify_all()
                if self._is_passing_on and not output:
                    self._changed.wait()
            if output:
                on_output(output)

    def _end_input(self) -> None:
        with self._changed:
            self._has_all_input = True
            self._changed.notify_all()

    def finish(self) -> None:
        """End its input, and wait until it has exited."""
        self._end_input()
        with self._changed:
            self._changed.wait_for(lambda: self.is_over)

    def close(self) -> None:
        self._set_over()
        self.stream.close()

    def _set_over(self) -> None:
        with self._changed:
            self.is_over = True
            self._changed.notify_all()

    def _write(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self.is_over or self._unsent or self._has_all_input)
                if self.is_over:
                    return
                data = bytes(self._unsent[:_SLICE])
                del self._unsent[:_SLICE]
                self._changed.notify_all()
            if not data:
                self.stream.end_input()
                return
            if self.stream.send(data) and self.watchdog:
                self.watchdog.feed()

    def _read(self) -> None:
        try:
            while data := self.stream.receive():
                self._hear(data)
            self.status = self.stream.wait()
        finally:
            self._set_over()

    def _hear(self, data: bytes) -> None:
        with self._changed:
            if self._is_passing_on and len(self._heard) > _MOST_UNTAKEN:  # a slow disk holds back the connection
                self._changed.wait(1)
            self._heard += data
            if not self.login and (greeting := _GREETING.search(self._heard)):
                now, user, home = (part.decode(errors="replace") for part in greeting.groups())
                self.login = Login(user, home, clock_offset=int(now) - int(time.time()))
            self._changed.notify_all()
        if self.watchdog:
            self.watchdog.feed()
