"""Talking to a child process with a deadline on silence."""

from __future__ import annotations

import contextlib
import os
import selectors
import signal
import socket
import subprocess
from collections.abc import Callable, Iterable, Sequence

from jobtui.model.errors import ConnectionLost

CLOSED = "the connection was closed"


class Children:
    """Runs commands, and remembers those under way so that closing can end them."""

    def __init__(self) -> None:
        self._running: set[socket.socket] = set()

    def exchange(
        self, argv: Sequence[str], stdin: Iterable[bytes], timeout: float, on_heard: Callable[[bytearray], object]
    ) -> tuple[bytes, bytes]:
        """`on_heard` is given stdout so far whenever it grows, and may take from it."""
        pipe = subprocess.PIPE
        # A signal alone may not end the wait: an ssh master, for one, keeps its clients' pipes open.
        bell, alarm = socket.socketpair()
        self._running.add(bell)
        try:
            # Its own session keeps it off the terminal, and lets one signal end all that it started.
            with subprocess.Popen(argv, 0, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True) as child:
                try:
                    return _pump(child, stdin, timeout, alarm, on_heard)
                except BaseException:
                    end_group(child)
                    try:
                        child.wait(1)
                    except subprocess.TimeoutExpired:
                        child.kill()
                    raise
        finally:
            self._running.discard(bell)
            bell.close()
            alarm.close()

    def end_all(self) -> None:
        for bell in list(self._running):
            bell.close()


def end_group(child: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGTERM)
        os.killpg(child.pid, signal.SIGCONT)


def _pump(
    child: subprocess.Popen[bytes],
    stdin: Iterable[bytes],
    timeout: float,
    alarm: socket.socket,
    on_heard: Callable[[bytearray], object],
) -> tuple[bytes, bytes]:
    assert child.stdin and child.stdout and child.stderr
    stdout, stderr = bytearray(), bytearray()
    received = {child.stdout.fileno(): stdout, child.stderr.fileno(): stderr}
    chunks, unsent = filter(None, stdin), memoryview(b"")
    os.set_blocking(child.stdin.fileno(), False)
    with selectors.DefaultSelector() as selector:
        selector.register(child.stdin, selectors.EVENT_WRITE)
        for descriptor in (*received, alarm.fileno()):
            selector.register(descriptor, selectors.EVENT_READ)
        while len(selector.get_map()) > 1:
            ready = selector.select(timeout)
            if not ready:
                raise ConnectionLost(f"no answer for {timeout:g} s")
            for key, _ in ready:
                if key.fd == alarm.fileno():
                    raise ConnectionLost(CLOSED)
                if key.fd in received:
                    received[key.fd] += (data := os.read(key.fd, 1 << 20))
                    on_heard(stdout)
                    if not data:
                        selector.unregister(key.fd)
                    continue
                unsent = unsent or memoryview(next(chunks, b""))
                with contextlib.suppress(BrokenPipeError):
                    if unsent:
                        unsent = unsent[os.write(key.fd, unsent) :]
                        continue
                selector.unregister(child.stdin)
                child.stdin.close()
    return bytes(stdout), bytes(stderr)
