"""Calling a scheduler's tools the way the profile says. Arguments are quoted here and nowhere else."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence

from jobtui.model.errors import ClusterError
from jobtui.model.profile import Tools
from jobtui.schedulers.runtime import shell_file
from jobtui.schedulers.shell import function
from jobtui.transport.base import TIMEOUT, Result, Transport

NOT_FOUND = 127
BRIEFLY = 15  # seconds


class Commands:
    def __init__(self, transport: Transport, tools: Tools, environment: str = "") -> None:
        """`environment` is sh text that the scheduler needs before any of its tools."""
        self.transport = transport
        self.stand_ins = {name: [command] for name, command in tools.commands.items()}
        self.logs_in = not transport.is_local and tools.login is not False  # here, the user has logged in already
        path = f'PATH={shlex.quote(tools.folder)}:"$PATH"' if tools.folder else ""
        setup = f"{{\n{tools.setup}\n}} </dev/null >/dev/null" if tools.setup else ""
        self.site_setup = "".join(f"{line}\n" for line in (setup, path) if line)
        self.environment = f"{self.site_setup}{environment}\n"
        login = f"{shell_file('login.sh')}use_login_environment\n" if self.logs_in else ""
        self.preamble = login + self.environment

    def line(self, argv: Sequence[str]) -> str:
        return shlex.join([*self.stand_ins.get(argv[0], argv[:1]), *argv[1:]])

    def dispatcher(self, name: str, tools: Sequence[str]) -> str:
        """A shell function that runs its arguments with the stand-ins for these tools; empty if they have none."""
        cases = [f'  {tool}) shift; {self.line([tool])} "$@" ;;' for tool in tools if tool in self.stand_ins]
        return function(name, ["case $1 in", *cases, '  *) "$@" ;;', "esac"]) if cases else ""

    def as_user(self, script: str) -> str:
        """sh text that runs a script as if the user had logged in and typed it."""
        if not self.logs_in:
            return script
        return f"{shell_file('login.sh')}as_logged_in {shlex.quote(script)}"

    def attempt(self, *argv: str, stdin: bytes = b"", timeout: float = TIMEOUT) -> Result:
        """Run a tool; its failure is the caller's to judge."""
        result = self.transport.run(self.preamble + self.line(argv), [stdin], timeout)
        if result.status == NOT_FOUND:
            advice = f"{argv[0]} was not found; set tools.folder or tools.setup in the profile"
            raise ClusterError(f"{advice}\n{result.stderr}".strip())
        if result.status and not (result.stdout or result.stderr):
            return result._replace(stderr=f"{argv[0]} failed with exit status {result.status}, and printed nothing")
        return result

    def attempt_each(self, scripts: Sequence[str], timeout: float = TIMEOUT) -> list[Result]:
        """Run these pieces of sh text in turn, in one round trip. Each one's failure is the caller's to judge."""
        mark = os.urandom(8).hex()
        ending = f"printf '{mark}%s{mark}' $?; printf {mark} >&2"
        whole = self.transport.run(
            self.preamble + "".join(f"(\n{text}\n)\n{ending}\n" for text in scripts), (), timeout
        )
        parts, complaints = whole.checked().stdout.split(mark.encode()), whole.stderr.split(mark)
        return [Result(int(parts[2 * n + 1]), parts[2 * n], complaints[n]) for n in range(len(scripts))]

    def run(self, *argv: str, stdin: bytes = b"", timeout: float = TIMEOUT) -> Result:
        return self.attempt(*argv, stdin=stdin, timeout=timeout).checked()

    def run_briefly(self, *argv: str) -> Result:
        """For a tool that waits until a node answers. Its silence is its own failure, and not the connection's."""
        return self.transport.run(f"{self.preamble}timeout {BRIEFLY} {self.line(argv)}", (), 2 * BRIEFLY).checked()
