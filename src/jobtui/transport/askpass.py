"""Running ssh away from the terminal, with its questions put to the Prompter."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from jobtui.model.errors import ClusterError, ConnectionLost, LoginFailed
from jobtui.threads.background import in_background
from jobtui.transport.base import Prompter
from jobtui.transport.connection import Lifetime
from jobtui.transport.process import end_group
from jobtui.transport.ssh_config import Host

# What ssh runs for each question. The answer passes through a socket and a pipe, and nowhere else.
_RELAY = """
import os, socket, sys
link = socket.socket(socket.AF_UNIX)
link.connect(sys.argv[1])
link.sendall(os.fsencode(os.environ.get("SSH_ASKPASS_PROMPT", "") + ":" + sys.argv[2]))
link.shutdown(socket.SHUT_WR)
answer = link.makefile("rb").read()
os.write(1, answer)
sys.exit(not answer)
"""
# Runs a command, with stdout as its stdin too, beside a guard that reads a pipe from us. However we die the
# pipe closes, and the guard clears up. A line on the pipe tells it to spare the command.
# SIGTERM is not enough: ssh 9.2 misses one that comes just before it polls.
_GUARDED = """
exec 3<&0; folder=$1; shift
(trap '' TERM; read -r _ <&3; spare=$?; rm -rf "$folder"
  [ $spare = 0 ] || { kill 0; sleep 1; kill -9 0; }) >/dev/null 2>&1 &
exec "$@" <&1 3<&-
"""
_REFUSED = re.compile(
    r"Permission denied \(|Host key verification failed|Too many authentication failures|Unable to negotiate|"
    r"unix_listener|ControlPath too long"
)
_LONGEST_RUNTIME_FOLDER = 60  # bytes
_FACTOR_ACCEPTED = "with partial success"
# ssh's own remarks, such as that a key exchange is not post-quantum, are no part of a question or a failure.
_REMARK = re.compile(r"\*\* |Authenticated (to|using|with) |Transferred: |Bytes per second: ")


def private_folder() -> Path:
    """A new one. A socket's path has about 100 bytes, so it is not in $TMPDIR or in a long runtime folder."""
    runtime = os.environ.get("XDG_RUNTIME_DIR", "")
    is_usable = os.access(runtime, os.W_OK) and len(os.fsencode(runtime)) <= _LONGEST_RUNTIME_FOLDER
    return Path(tempfile.mkdtemp(prefix="jobtui-", dir=runtime if is_usable else "/tmp"))


class Asker:
    """One process that may ask questions, and a private folder; neither outlives the connection or this program."""

    def __init__(self, prompter: Prompter, lifetime: Lifetime) -> None:
        self._prompter, self._lifetime = prompter, lifetime
        self._declined, self._shown = "", 0
        self._questions: set[str] = set()  # since the server last accepted a factor
        self.folder = private_folder()
        lifetime.at_end(lambda: shutil.rmtree(self.folder, ignore_errors=True))

    def start(self, argv: Sequence[str], stdio: int | None = None) -> None:
        address, program = str(self.folder / "ask"), self.folder / "askpass"
        program.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-ISc", _RELAY, address])} "$1"\n')
        program.chmod(0o700)
        listener = socket.create_server(address, family=socket.AF_UNIX)
        listener.settimeout(0.5)  # nothing portable wakes an accept()
        in_background(lambda: self._serve(listener))
        # ssh before 8.4 has no SSH_ASKPASS_REQUIRE, and wants a DISPLAY instead.
        env = {"DISPLAY": "none", **os.environ, "SSH_ASKPASS": str(program), "SSH_ASKPASS_REQUIRE": "force"}
        with open(self.folder / "log", "ab") as log:
            self.process = subprocess.Popen(
                ["/bin/sh", "-c", _GUARDED, "sh", self.folder, *argv],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL if stdio is None else stdio,
                stderr=log,
                env=env,
                bufsize=0,
                start_new_session=True,
            )
        self._lifetime.at_end(self._release)

    def _release(self) -> None:
        assert self.process.stdin
        self.process.stdin.close()
        in_background(self.process.wait)

    def spare(self) -> None:
        """Let what the process has started outlive us."""
        assert self.process.stdin
        self.process.stdin.write(b"\n")

    def said(self) -> str:
        with contextlib.suppress(OSError):
            return (self.folder / "log").read_text(errors="replace")
        return ""

    def failure(self, host: Host) -> ClusterError:
        if self._declined:
            return LoginFailed(f"{host}: {self._declined}")
        said = self.said()
        message = f"ssh to {host} failed: " + "\n".join(line for line in _told(said) if line[:1] != "@")[-1000:]
        return LoginFailed(message) if _REFUSED.search(said) else ConnectionLost(message)

    def _serve(self, listener: socket.socket) -> None:
        with listener:
            while not self._lifetime.reason and self.folder.exists():
                with contextlib.suppress(OSError), listener.accept()[0] as link, link.makefile("rb") as request:
                    kind, _, question = request.read().decode(errors="replace").partition(":")
                    answer = None
                    try:
                        answer = self._answer(kind, question)
                    finally:
                        if answer is None:  # ssh would go on and send an empty password, which counts as an attempt
                            self._declined = self._declined or "the login needs an answer, and none was given"
                            end_group(self.process)
                    if answer is not None:
                        link.sendall(answer.encode(errors="surrogateescape") + b"\n")

    def _answer(self, kind: str, question: str) -> str | None:
        if kind == "none":  # a notice, such as "touch your key"
            return ""
        if kind == "confirm" or "(yes/no" in question:
            if self._prompter.confirm(re.sub(r" ?\(yes/no[^)]*\)", "", question)):
                return "yes"
            self._declined = "the host key was not accepted" if "fingerprint" in question else ""
            return None
        # ssh prints the text that comes with a challenge, such as a menu of second factors, apart from its prompt.
        said = self.said()
        news, self._shown = said[self._shown :], len(said)
        lines = [line for line in _told(news) if not line.startswith("Permission denied, please")]
        if _FACTOR_ACCEPTED in news:
            self._questions.clear()
        if question in self._questions and not lines:  # a site may lock an account after a few wrong answers
            self._declined = "the password or code was refused"
            return None
        self._questions.add(question)
        return self._prompter.ask("\n".join([*lines[-12:], question]), True)


def _told(said: str) -> list[str]:
    return [line for line in said.splitlines() if not _REMARK.match(line)]
