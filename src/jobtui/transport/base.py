"""What every transport does. A subclass only has to carry bytes to a POSIX shell and back."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple, Protocol

from jobtui.model.errors import ClusterError, ConnectionLost

TIMEOUT = 60.0

# The only command that a login shell ever sees, so it must mean the same to tcsh and fish. The script
# comes as the first line of stdin; `read` stops there and leaves the rest for the script.
BOOTSTRAP = 'IFS= read -r script && eval "$(printf %b "$script")"'
REMOTE_COMMAND = f"/bin/sh -c '{BOOTSTRAP}'"


class Prompter(Protocol):
    """Asks the user something, from whichever thread needs the answer."""

    def ask(self, question: str, secret: bool) -> str | None:
        """The answer, or None if the user declines or nobody is there."""

    def confirm(self, question: str) -> bool: ...


class Result(NamedTuple):
    status: int
    stdout: bytes
    stderr: str

    @property
    def text(self) -> str:
        return self.stdout.decode(errors="replace")

    def checked(self) -> Result:
        if self.status:
            raise ClusterError(self.stderr.strip()[-2000:] or self.text.strip()[-2000:] or f"exit status {self.status}")
        return self


class Login(NamedTuple):
    """The cluster's own idea of who and where we are."""

    user: str
    home: str
    utc_offset: int  # seconds


class Transport(ABC):
    """Safe to use from several threads. Connects on first use, and again after a lost connection."""

    is_local = False
    known_login: Login | None = None

    @property
    def login(self) -> Login:
        self.known_login = self.known_login or self._ask_login()
        return self.known_login

    def _ask_login(self) -> Login:
        user, home, zone = self.run('id -un; echo "$HOME"; date +%z').checked().text.splitlines()
        return Login(user, home, int(zone[0] + "1") * (int(zone[1:3]) * 3600 + int(zone[3:5]) * 60))

    @property
    def description(self) -> str:
        """The route that commands take. It may read the SSH setup, but does not connect."""
        return "this machine"

    def run(self, script: str, stdin: Iterable[bytes] = (), timeout: float = TIMEOUT) -> Result:
        """Run sh text. Markers around its output drop whatever the login files print, and prove that it ended."""
        mark = f"<jobtui {os.urandom(8).hex()}>"
        framed = f"printf '{mark}'; printf '{mark}' >&2\n(\n{script}\n)\nprintf '{mark}%s{mark}' $?"
        line = framed.replace("\\", "\\\\").replace("\n", "\\n") + "\n"
        stdout, stderr = self._exchange(chain([line.encode(errors="surrogateescape")], stdin), timeout)
        parts, complaint = stdout.split(mark.encode()), stderr.decode(errors="replace").rpartition(mark)[2]
        if len(parts) < 4:
            raise ConnectionLost(f"the command was cut off before it ended. {complaint.strip()[-500:]}".strip())
        return Result(int(parts[2]), parts[1], complaint)

    @abstractmethod
    def _exchange(self, stdin: Iterable[bytes], timeout: float) -> tuple[bytes, bytes]:
        """Start BOOTSTRAP, send `stdin` and return its stdout and stderr.

        Raises ConnectionLost once `timeout` seconds pass with no byte going either way.
        """

    @abstractmethod
    def interact(self, command: str) -> int:
        """Give this terminal to a one-line command that any login shell can read, and return its exit status."""

    def close(self) -> None:  # noqa: B027
        """Drop the connection, and make calls that are under way return. The next call connects again."""
