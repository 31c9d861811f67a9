"""What every transport does. A subclass only has to carry bytes to a POSIX shell and back."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple, Protocol

from jobtui.model.errors import ClusterError, ConnectionLost
from jobtui.transport.request import Request

if TYPE_CHECKING:
    from jobtui.transport.stream import Stream

TIMEOUT = 60.0

# A login shell sees this command, so it must mean the same to tcsh and fish. The script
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
            said = "\n".join(filter(None, [self.stderr.strip()[-2000:], self.text.strip()[-2000:]]))
            raise ClusterError(said or f"exit status {self.status}")
        return self


class Login(NamedTuple):
    """The cluster's own idea of who and where we are."""

    user: str
    home: str
    clock_offset: int = 0  # the seconds by which its clock is ahead of this machine's


class Transport(ABC):
    """Safe to use from several threads. Connects on first use, and again after a lost connection."""

    is_local = False
    known_login: Login | None = None

    @property
    def login(self) -> Login:
        self.known_login = self.known_login or self._ask_login()
        return self.known_login

    @abstractmethod
    def _ask_login(self) -> Login: ...

    def await_client(self) -> None:  # noqa: B027
        """Returns once another thread's first command has loaded what it connects with, or after a moment."""

    @property
    def description(self) -> str:
        """The route that commands take. It may read the SSH setup, but does not connect."""
        return "this machine"

    def run(
        self,
        script: str,
        stdin: Iterable[bytes] = (),
        timeout: float = TIMEOUT,
        on_output: Callable[[bytes], object] | None = None,
    ) -> Result:
        """Run sh text. `on_output` is given its stdout as that comes, and the result then has none."""
        request = Request(script, stdin, on_output)
        heard, complaint = self._exchange(request, timeout)
        if not (answer := request.answer(heard)):
            said = complaint.decode(errors="replace").strip()[-500:]
            raise ConnectionLost(f"the command was cut off before it ended. {said}".strip())
        return Result(*answer)

    @abstractmethod
    def _exchange(self, request: Request, timeout: float) -> tuple[bytes, bytes]:
        """Send the request to a shell that reads it as BOOTSTRAP does, and return that shell's stdout and stderr.

        Raises ConnectionLost once `timeout` seconds pass with no byte going either way.
        """

    @abstractmethod
    def interact(self, command: str) -> int:
        """Give this terminal to a one-line command that any login shell can read, and return its exit status."""

    def stream(self, script: str) -> Stream:
        """Start sh text that talks for as long as it likes. What the login files print has been dropped."""
        raise ClusterError(f"{self.description} cannot keep a command running")

    def forbids_forwarding(self) -> bool:
        """Whether the login node refuses `ssh -L`."""
        return False

    def close(self) -> None:  # noqa: B027
        """Drop the connection, and make calls that are under way return. The next call connects again."""
