"""Talking to a child process with a deadline on silence."""

from __future__ import annotations

import contextlib
import os
import selectors
import signal
import subprocess
from collections.abc import Iterable, Sequence

from jobtui.model.errors import ConnectionLost


class Children:
    """Runs commands, and remembers those under way so that closing can end them."""

    def __init__(self) -> None:
        self._running: set[subprocess.Popen[bytes]] = set()

    def exchange(self, argv: Sequence[str], stdin: Iterable[bytes], timeout: float) -> tuple[bytes, bytes]:
        pipe = subprocess.PIPE
        # Its own session keeps it off the terminal, and lets one signal end all that it started.
        with subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0, start_new_session=True) as child:
            self._running.add(child)
            try:
                return _pump(child, stdin, timeout)
            except BaseException:
                _end(child)
                raise
            finally:
                self._running.discard(child)

    def end_all(self) -> None:
        for child in list(self._running):
            _end(child)


def _end(child: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGTERM)
        os.killpg(child.pid, signal.SIGCONT)


def _pump(child: subprocess.Popen[bytes], stdin: Iterable[bytes], timeout: float) -> tuple[bytes, bytes]:
    assert child.stdin and child.stdout and child.stderr
    received: dict[int, list[bytes]] = {child.stdout.fileno(): [], child.stderr.fileno(): []}
    chunks, unsent = filter(None, stdin), memoryview(b"")
    os.set_blocking(child.stdin.fileno(), False)
    with selectors.DefaultSelector() as selector:
        selector.register(child.stdin, selectors.EVENT_WRITE)
        for descriptor in received:
            selector.register(descriptor, selectors.EVENT_READ)
        while selector.get_map():
            ready = selector.select(timeout)
            if not ready:
                raise ConnectionLost(f"no answer for {timeout:g} s")
            for key, _ in ready:
                if key.fd in received:
                    received[key.fd].append(os.read(key.fd, 1 << 20))
                    if not received[key.fd][-1]:
                        selector.unregister(key.fd)
                    continue
                unsent = unsent or memoryview(next(chunks, b""))
                with contextlib.suppress(BrokenPipeError):
                    if unsent:
                        unsent = unsent[os.write(key.fd, unsent) :]
                        continue
                selector.unregister(child.stdin)
                child.stdin.close()
    stdout, stderr = (b"".join(parts) for parts in received.values())
    return stdout, stderr
