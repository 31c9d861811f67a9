"""What the two SSH clients have in common: one login's lifetime, and a deadline on silence."""

from __future__ import annotations

import contextlib
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator

from jobtui.model.errors import ConnectionLost
from jobtui.threads.background import in_background
from jobtui.transport.base import Prompter
from jobtui.transport.ssh_config import Host
from jobtui.transport.stream import Stream


class SessionRefused(ConnectionLost):
    """The server allows no further session on this connection just now. The command has not started."""


class Lifetime:
    """What must be let go of when a connection ends. Any thread may end it, at any stage."""

    def __init__(self) -> None:
        self.reason = ""  # why it ended
        self._lock = threading.Lock()
        self._endings: list[Callable[[], object]] = []

    def at_end(self, ending: Callable[[], object]) -> None:
        with self._lock:
            self._endings.append(ending)
        if self.reason:
            self.end(self.reason)
            raise ConnectionLost(self.reason)

    def end(self, reason: str) -> None:
        with self._lock:
            self.reason = self.reason or reason
            endings, self._endings = self._endings, []
        for ending in endings:
            with contextlib.suppress(OSError, EOFError):
                ending()


class Connection(ABC):
    """One login. It is never opened again."""

    is_shared = False  # with other programs
    advice = ""  # what to add to the news that it has fallen silent

    def __init__(self, host: Host, prompter: Prompter, lifetime: Lifetime) -> None:
        self.host, self.prompter, self.lifetime = host, prompter, lifetime

    @abstractmethod
    def open(self) -> None: ...

    @abstractmethod
    def is_alive(self) -> bool: ...

    @abstractmethod
    def start(self, command: str) -> Stream:
        """A one-line command for the login shell, in a session that whoever asked must close."""

    def may_be_awaited(self) -> bool:
        """Whether another program may be waiting for one of our sessions."""
        return self.is_shared

    def check_refusal(self, ended: Stream) -> None:  # noqa: B027
        """Raises SessionRefused, for a client that tells of a refusal only by ending the command."""

    @abstractmethod
    def interact(self, command: str) -> int: ...

    @abstractmethod
    def stream(self, script: str) -> Stream: ...

    @abstractmethod
    def refuses_to_forward(self, address: str, port: int) -> bool: ...


class Watchdog:
    """Ends a connection once `timeout` seconds pass with no sign of life, which unblocks whatever waits on it."""

    def __init__(self, lifetime: Lifetime, timeout: float) -> None:
        self._lifetime, self._timeout = lifetime, timeout
        self._done, self._paused = threading.Event(), False
        self.feed()

    def feed(self) -> None:
        self._deadline = time.monotonic() + self._timeout

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        self._paused = True
        try:
            yield
        finally:
            self.feed()
            self._paused = False

    def __enter__(self) -> Watchdog:
        in_background(self._watch)
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()

    def _watch(self) -> None:
        while not self._done.wait(self._deadline - time.monotonic()):
            if self._paused:
                self.feed()
            elif time.monotonic() >= self._deadline:
                self._lifetime.end(f"no answer for {self._timeout:g} s")
                return
