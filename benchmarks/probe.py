"""A terminal program on a pseudo-terminal, timed by the bytes that it writes."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
import select
import signal
import subprocess
import termios
import time
from collections.abc import Mapping
from pathlib import Path

JOB_NAME = "benchjob"
ROW = JOB_NAME.encode()
LIVE = "● live".encode()  # the queue has answered in full, and keys act
_ESCAPE = re.compile(rb"\x1b\[[0-9;:?<>=]*[A-Za-z]")


class Probe:
    def __init__(self, command: str, path: str = "", environment: Mapping[str, str] = os.environ) -> None:
        self._terminal, theirs = os.openpty()
        termios.tcsetwinsize(theirs, (40, 120))
        env = {**environment, "TERM": "xterm-256color", "COLORTERM": "truecolor"}
        env["PATH"] = f"{path}:{env['PATH']}".lstrip(":")
        self._shown: list[tuple[float, bytes]] = []  # what it has written since the start or the last key, and when
        self._since = time.perf_counter()
        self._process = subprocess.Popen(
            command.split(), stdin=theirs, stdout=theirs, stderr=theirs, env=env, start_new_session=True
        )
        os.close(theirs)

    def __enter__(self) -> Probe:
        return self

    def __exit__(self, *_: object) -> None:
        if self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        os.close(self._terminal)

    def seconds_until(self, text: bytes) -> float:
        """From the start, or the last key, until it first wrote this."""
        seen = b""
        for number in itertools.count():
            if number == len(self._shown):
                if not select.select([self._terminal], [], [], 120)[0]:
                    break
                output = os.read(self._terminal, 1 << 16)
                self._shown.append((time.perf_counter(), output))
            when, output = self._shown[number]
            seen = seen[-2000:] + output
            if text in _ESCAPE.sub(b"", seen):
                return when - self._since
        raise TimeoutError(f"{text!r} never came; the last output was {seen[-2000:]!r}")

    def rest(self, seconds: float) -> None:
        end = time.perf_counter() + seconds
        while (left := end - time.perf_counter()) > 0:
            if select.select([self._terminal], [], [], left)[0]:
                os.read(self._terminal, 1 << 16)

    def press(self, keys: bytes) -> None:
        os.write(self._terminal, keys)
        self._since, self._shown = time.perf_counter(), []

    def quit(self) -> None:
        self.press(b"q")
        with contextlib.suppress(OSError):  # the terminal's other end has closed
            while os.read(self._terminal, 1 << 16):
                pass
        self._process.wait()

    @property
    def cpu_seconds(self) -> float:
        """With the scheduler commands that it has run."""
        ticks = Path(f"/proc/{self._process.pid}/stat").read_text().rpartition(")")[2].split()[11:15]
        return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")

    @property
    def peak_memory(self) -> float:
        return memory(self._process.pid, "VmHWM")


def memory(pid: int, field: str) -> float:
    """MiB"""
    return int(Path(f"/proc/{pid}/status").read_text().partition(f"{field}:")[2].split()[0]) / 1024
