"""Sharing one connection's sessions. Most servers allow ten at once, and some only one."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from typing import TypeVar

from jobtui.transport.connection import SessionRefused

T = TypeVar("T")
MOST_AT_ONCE = 6  # the user's own shells may share the connection


class Sessions:
    def __init__(self) -> None:
        self._most, self._running = MOST_AT_ONCE, 0
        self._changed = threading.Condition()

    def run(self, command: Callable[[], T], patience: float) -> T:
        """A refusal shows how many the server allows. It also comes when the last session has not quite closed."""
        deadline, pause = time.monotonic() + patience, 0.01
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._running < self._most)
                self._running += 1
            try:
                return command()
            except SessionRefused:
                with self._changed:
                    self._most = max(1, min(self._most, self._running - 1))
                if time.monotonic() > deadline:
                    raise
            finally:
                with self._changed:
                    self._running -= 1
                    self._changed.notify_all()
            time.sleep(pause)
            pause = min(2 * pause, 0.2)

    def await_idle(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._running, timeout=10)
