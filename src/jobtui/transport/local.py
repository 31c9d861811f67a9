"""The transport for a login node, and for the local scheduler."""

from __future__ import annotations

import getpass
import os
import subprocess
import time
from collections.abc import Iterable

from jobtui.transport.base import BOOTSTRAP, Login, Transport
from jobtui.transport.process import Children


class LocalTransport(Transport):
    is_local = True

    def __init__(self) -> None:
        self._children = Children()

    def _ask_login(self) -> Login:
        return Login(getpass.getuser(), os.path.expanduser("~"), time.localtime().tm_gmtoff)

    def _exchange(self, stdin: Iterable[bytes], timeout: float) -> tuple[bytes, bytes]:
        return self._children.exchange(["/bin/sh", "-c", BOOTSTRAP], stdin, timeout)

    def interact(self, command: str) -> int:
        return subprocess.call(["/bin/sh", "-c", command])

    def close(self) -> None:
        self._children.end_all()
