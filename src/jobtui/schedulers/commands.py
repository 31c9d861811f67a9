"""Calling a scheduler's tools the way the profile says. Arguments are quoted here and nowhere else."""

from __future__ import annotations

import shlex
from collections.abc import Sequence

from jobtui.model.errors import ClusterError
from jobtui.model.profile import Tools
from jobtui.transport.base import TIMEOUT, Result, Transport

NOT_FOUND = 127


class Commands:
    def __init__(self, transport: Transport, tools: Tools, environment: str = "") -> None:
        """`environment` is sh text that the scheduler needs before any of its tools."""
        self.transport = transport
        self.stand_ins = {name: [command] for name, command in tools.commands.items()}
        path = f'PATH={shlex.quote(tools.folder)}:"$PATH"' if tools.folder else ""
        setup = f"{{\n{tools.setup}\n}} </dev/null >/dev/null" if tools.setup else ""
        self.site_setup = "".join(f"{line}\n" for line in (setup, path) if line)
        self.preamble = f"{self.site_setup}{environment}\n"

    def line(self, argv: Sequence[str]) -> str:
        return shlex.join([*self.stand_ins.get(argv[0], argv[:1]), *argv[1:]])

    def attempt(self, *argv: str, stdin: bytes = b"", timeout: float = TIMEOUT) -> Result:
        """Run a tool; its failure is the caller's to judge."""
        result = self.transport.run(self.preamble + self.line(argv), [stdin], timeout)
        if result.status == NOT_FOUND:
            raise ClusterError(f"{argv[0]} was not found; set tools.folder or tools.setup in the profile")
        return result

    def run(self, *argv: str, stdin: bytes = b"", timeout: float = TIMEOUT) -> Result:
        return self.attempt(*argv, stdin=stdin, timeout=timeout).checked()
