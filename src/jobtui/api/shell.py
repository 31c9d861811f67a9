"""An allocation that runs commands with the latest edits, for a program."""

from __future__ import annotations

import shlex
import subprocess
from collections.abc import Sequence

from jobtui.api.preparing import axis_fetcher
from jobtui.api.sending import tell
from jobtui.api.terminal import Say, telling_of_interrupt
from jobtui.model.errors import InputError, Problem
from jobtui.model.units import Duration
from jobtui.services.cluster.connection import Cluster
from jobtui.services.inside import shell_job, shells
from jobtui.services.inside.execution import Wires, execute
from jobtui.services.inside.shells import Note
from jobtui.services.inside.visit import Entrance
from jobtui.services.plan.compose import Source
from jobtui.services.verbs import shell as verb
from jobtui.transport.files import Progress

LEAST_IDLE = 5  # seconds; work is noticed only once a second


class Shell:
    """Get one from `Connection.shell`. Leaving its `with` block ends it."""

    def __init__(self, cluster: Cluster, note: Note, say: Say) -> None:
        self.id = note.id
        self._cluster, self._note, self._say = cluster, note, say

    def __repr__(self) -> str:
        return f"Shell({self.id!r}, profile={self._cluster.profile.name!r})"

    def __enter__(self) -> Shell:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def exec(self, command: str | Sequence[str]) -> subprocess.CompletedProcess[str]:
        """Send the edits, and run shell text or a list of words. It gets no input, and both outputs are returned."""
        text = command if isinstance(command, str) else shlex.join(command)
        stdout, stderr = bytearray(), bytearray()
        self._note = shells.recall(self.id) or self._note
        status = execute(self._cluster, self._note, [text], Wires(None, stdout.extend, stderr.extend), self._say)
        return subprocess.CompletedProcess(
            command, status, *(each.decode(errors="replace") for each in (stdout, stderr))
        )

    def close(self) -> None:
        """Give the allocation back. What its commands wrote is kept as the outputs of the run with its id."""
        assert self._note.target
        shell_job.end(Entrance(self._cluster, self._note.target), self._note)


def prepare_shell(cluster: Cluster, source: Source, idle: str | float, yes: bool, say: Say) -> verb.Opening:
    try:
        seconds = int(Duration.parse(idle) if isinstance(idle, str) else idle)
    except ValueError as error:
        raise InputError(Problem("idle", str(error))) from None
    if seconds < LEAST_IDLE:
        raise InputError(Problem("idle", f"must be at least {LEAST_IDLE}s"))
    opening = verb.prepare(cluster, source, axis_fetcher(cluster, yes), seconds)
    tell(opening.proposal, say)
    return opening


def send_shell(opening: verb.Opening, say: Say, progress: Progress | None = None) -> Note:
    with telling_of_interrupt(say):
        note, words = verb.send(opening, progress)
    if words:
        say(words)
    return note
