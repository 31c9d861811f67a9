"""A command that stays running, with bytes going both ways."""

from __future__ import annotations

import contextlib
import os
import subprocess
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence

from jobtui.model.errors import ConnectionLost
from jobtui.transport.process import end_group

CHUNK = 1 << 16
ANSWER_WITHIN = 60.0  # seconds
KEPT_ERRORS = 4096  # bytes


class Stream(ABC):
    """One thread may send while another receives, and any may close it."""

    def __init__(self) -> None:
        self._unread, self._errors = b"", b""
        self._on_errors: Callable[[bytes], object] = self._keep_errors
        self._errors_lock = threading.Lock()
        self._error_reader = threading.Thread(target=self._read_errors, daemon=True)
        self._error_reader.start()

    @abstractmethod
    def send(self, data: bytes) -> bool:
        """False if the command has stopped reading."""

    @abstractmethod
    def end_input(self) -> None: ...

    @abstractmethod
    def close(self) -> None:
        """End the command, which makes calls that are under way return."""

    @abstractmethod
    def _receive(self) -> bytes: ...

    @abstractmethod
    def _receive_errors(self) -> bytes: ...

    @abstractmethod
    def _wait(self) -> int: ...

    def begun(self, script: str, stdin: Iterable[bytes] = ()) -> Stream:
        """Give BOOTSTRAP its script and the start of that script's input, and wait until it runs."""
        mark = f"<jobtui {os.urandom(8).hex()}>"
        line = f"echo '{mark}'\n{script}".replace("\\", "\\\\").replace("\n", "\\n") + "\n"
        self.send(line.encode(errors="surrogateescape"))
        all(map(self.send, stdin))
        if self.skip_to(mark.encode(), ANSWER_WITHIN) is None:
            self.wait()
            raise ConnectionLost(f"the command did not start. {self.errors[-500:]}".strip())
        return self

    def receive(self) -> bytes:
        """Some of its stdout; nothing at the end."""
        unread, self._unread = self._unread, b""
        return unread or self._receive()

    def skip_to(self, mark: bytes, timeout: float) -> str | None:
        """Drop stdout up to a mark, and return the rest of its line. None if it ends or the time is up first."""
        timer = threading.Timer(timeout, self.close)
        timer.daemon = True
        timer.start()
        seen = b""
        while b"\n" not in seen.partition(mark)[2] and (chunk := self.receive()):
            seen = seen[-CHUNK:] + chunk
        timer.cancel()
        line, is_whole, self._unread = seen.partition(mark)[2].partition(b"\n")
        return line.decode(errors="replace") if is_whole else None

    def wait(self) -> int:
        """Its exit status, once its stderr has been read too."""
        status = self._wait()
        self._error_reader.join(2)  # something that it left running may hold that open
        return status

    @property
    def is_running(self) -> bool:
        return self._error_reader.is_alive()

    @property
    def errors(self) -> str:
        """The end of its stderr."""
        return self._errors.decode(errors="replace").strip()

    def pass_errors_to(self, write: Callable[[bytes], object], after: bytes) -> None:
        """All of its stderr that follows a mark, which may be yet to come."""

        def await_mark(data: bytes) -> None:
            _, is_found, rest = (self._errors + data).partition(after)
            self._errors = (self._errors + data)[-KEPT_ERRORS:]
            if is_found:
                self._on_errors = write
                write(rest)

        with self._errors_lock:
            self._on_errors = await_mark
            await_mark(b"")

    def _keep_errors(self, data: bytes) -> None:
        self._errors = self._errors[-CHUNK:] + data

    def _read_errors(self) -> None:
        while data := self._receive_errors():
            with self._errors_lock, contextlib.suppress(OSError):
                self._on_errors(data)


class ProcessStream(Stream):
    def __init__(self, argv: Sequence[str]) -> None:
        pipe = subprocess.PIPE
        self._child = subprocess.Popen(argv, 0, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True)
        assert self._child.stdin and self._child.stdout and self._child.stderr
        self._stdin, self._stdout, self._stderr = self._child.stdin, self._child.stdout, self._child.stderr
        super().__init__()

    def send(self, data: bytes) -> bool:
        unsent = memoryview(data)
        with contextlib.suppress(OSError, ValueError):  # ValueError: its input has been ended
            while unsent:
                unsent = unsent[self._stdin.write(unsent) :]
        return not unsent

    def end_input(self) -> None:
        self._stdin.close()

    def close(self) -> None:
        self.end_input()
        if self._child.poll() is None:
            end_group(self._child)

    def _receive(self) -> bytes:
        return os.read(self._stdout.fileno(), CHUNK)

    def _receive_errors(self) -> bytes:
        return os.read(self._stderr.fileno(), CHUNK)

    def _wait(self) -> int:
        status = self._child.wait()
        return status if status >= 0 else 128 - status
