"""The transport for a login node, and for the local scheduler."""

from __future__ import annotations

import getpass
import os
import subprocess

from jobtui.transport.base import BOOTSTRAP, Login, Transport
from jobtui.transport.process import Children
from jobtui.transport.request import Request
from jobtui.transport.stream import ProcessStream, Stream


class LocalTransport(Transport):
    is_local = True

    def __init__(self) -> None:
        self._children = Children()

    def _ask_login(self) -> Login:
        return Login(getpass.getuser(), os.path.expanduser("~"))

    def _exchange(self, request: Request, timeout: float) -> tuple[bytes, bytes]:
        # Other shells drop the functions that bash has exported, such as `module`, and a job would lack them.
        has_functions = any(name.startswith("BASH_FUNC_") for name in os.environ)
        shell = ["bash", "--posix"] if has_functions else ["/bin/sh"]

        def pass_on(heard: bytearray) -> None:
            if request.on_output and (output := request.take_output(heard)):
                request.on_output(output)

        return self._children.exchange([*shell, "-c", BOOTSTRAP], request, timeout, pass_on)

    def interact(self, command: str) -> int:
        return subprocess.call(["/bin/sh", "-c", command])

    def stream(self, script: str) -> Stream:
        return ProcessStream(["/bin/sh", "-c", BOOTSTRAP]).begun(script)

    def close(self) -> None:
        self._children.end_all()
