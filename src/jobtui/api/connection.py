"""The way to one cluster, for a program."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, TypeVar

from jobtui.api import terminal
from jobtui.api.sending import carry_out, tell
from jobtui.api.values import SpecLike
from jobtui.model.errors import InputError
from jobtui.services.cluster.connection import Cluster
from jobtui.services.cluster.homes import Homes
from jobtui.store import folders, profiles

if TYPE_CHECKING:
    from jobtui.api.run import Run
    from jobtui.api.shell import Shell
    from jobtui.transport.files import Progress

T = TypeVar("T")


def connect(profile: str | os.PathLike[str] | None = None, *, say: terminal.Say = terminal.say) -> Connection:
    """A profile by its name or its file; the default one if left out. It logs in when it first has to.

    `say` is given each warning and note; by default they are printed to stderr.
    """
    name = os.fspath(profile) if profile else profiles.default_name()
    is_named = bool(profile or os.environ.get("JOBTUI_PROFILE"))
    prompter = terminal.TerminalPrompter()
    for problem in folders.passed_over():
        say(terminal.problem_line(problem))
    while True:
        try:
            return Connection(Cluster.named(name, prompter), say, is_named)
        except profiles.Untrusted as error:
            if not prompter.confirm(f"{error.file.path} would run or use:\n\n{error.commands}\nTrust it?"):
                raise
            profiles.trust(error.file, error.commands)


class Connection:
    """Get one from `connect`, and use it from one thread at a time."""

    def __init__(self, cluster: Cluster, say: terminal.Say, is_named: bool = True) -> None:
        self.cluster, self.say, self._is_named = cluster, say, is_named
        self._homes = Homes(cluster, say)

    def __repr__(self) -> str:
        return f"Connection({self.profile!r})"

    def __enter__(self) -> Connection:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def profile(self) -> str:
        return self.cluster.profile.name

    def submit(
        self,
        spec: SpecLike,
        changes: Mapping[str, object] | None = None,
        *,
        answers: Mapping[str, object] | None = None,
        yes: bool = False,
        progress: Progress | None = None,
    ) -> Run:
        """Submit a dict of a spec's fields, a file, or a template by its name.

        `changes` sets fields by their dotted names, and `answers` are those to a template's questions.
        `yes` lets a sweep's generator command run unasked.
        `progress` is called with the bytes uploaded so far and their total.
        """
        from jobtui.api.preparing import prepare
        from jobtui.api.run import Run
        from jobtui.services.verbs import submit

        proposal = prepare(self.cluster, spec, changes or {}, answers or {}, yes, self.say)
        tell(proposal, self.say)
        carry_out(lambda: submit.send(proposal, progress), self.say)
        return Run.submitted(proposal.submission, self.say)

    def shell(
        self,
        spec: SpecLike,
        changes: Mapping[str, object] | None = None,
        *,
        answers: Mapping[str, object] | None = None,
        idle: str | float = "30m",
        yes: bool = False,
    ) -> Shell:
        """Wait for an allocation with the spec's resources, code, software, data, setup and inputs.

        It ends by itself once it has been `idle` for so long: a time, or seconds. The rest is as for `submit`.
        """
        from jobtui.api.preparing import source_for
        from jobtui.api.shell import Shell, prepare_shell, send_shell
        from jobtui.services.verbs.shell import until_ready

        source = source_for(self.cluster, spec, changes or {}, answers or {}, self.say)
        note = send_shell(prepare_shell(self.cluster, source, idle, yes, self.say), self.say)
        return Shell(self.cluster, until_ready(self.cluster, note, self.say), self.say)

    def run(self, id: str | int, *, exact: bool = False) -> Run:
        """A run or job by its id, its name, a unique prefix, or "last".

        Of several runs with one name this is the newest; with `exact`, that is an error. Unless a profile was named,
        a run's id is found on whichever of your clusters has it.
        """
        from jobtui.api.run import Run

        return self.at_home_of(str(id), lambda cluster: Run.named(cluster, str(id), self.say, exact), exact)

    def runs_together(self, ids: Sequence[str], *, exact: bool = False) -> list[Run]:
        """For a command that works on one cluster's files."""
        runs = [self.run(id, exact=exact) for id in ids]
        if len({run.cluster for run in runs}) > 1:
            places = ", ".join(f"{run.id} is on {run.cluster.profile.name}" for run in runs)
            raise InputError(f"this takes runs of one cluster, but {places}")
        return runs

    def at_home_of(self, id: str, look: Callable[[Cluster], T], exact: bool) -> T:
        return self._homes.find_on_first(id, look) if self._is_named else self._homes.find(id, look, exact)

    def close(self) -> None:
        """Drop the connection. Jobs go on, and the next call connects again."""
        self.cluster.close()
        self._homes.close()
