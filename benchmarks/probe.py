"""A terminal program on a pseudo-terminal, timed by the bytes that it writes."""

from __future__ import annotations

import os
import re
import select
import signal
import subprocess
import termios
import time
from pathlib import Path

JOB_NAME = "benchjob"
ROW = JOB_NAME.encode()
_ESCAPE = re.compile(rb"\x1b\[[0-9;:?<>=]*[A-Za-z]")


class Probe:
    def __init__(self, command: str, path: str = "") -> None:
        self._terminal, theirs = os.openpty()
        termios.tcsetwinsize(theirs, (40, 120))
        env = os.environ | {"TERM": "xterm-256color", "COLORTERM": "truecolor", "PATH": f"{path}:{os.environ['PATH']}"}
        self.started = time.perf_counter()
        self._process = subprocess.Popen(
            command.split(), stdin=theirs, stdout=theirs, stderr=theirs, env=env, start_new_session=True
        )
        os.close(theirs)

    def __enter__(self) -> Probe:
        return self

    def __exit__(self, *_: object) -> None:
        os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        os.close(self._terminal)

    def seconds_until(self, text: bytes, since: float) -> float:
        seen = b""
        while text not in _ESCAPE.sub(b"", seen):
            if not select.select([self._terminal], [], [], 120)[0]:
                raise TimeoutError(f"{text!r} never came; the last output was {seen[-2000:]!r}")
            seen = seen[-20_000:] + os.read(self._terminal, 1 << 16)
        return time.perf_counter() - since

    def rest(self, seconds: float) -> None:
        end = time.perf_counter() + seconds
        while (left := end - time.perf_counter()) > 0:
            if select.select([self._terminal], [], [], left)[0]:
                os.read(self._terminal, 1 << 16)

    def press(self, keys: bytes) -> float:
        os.write(self._terminal, keys)
        return time.perf_counter()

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
