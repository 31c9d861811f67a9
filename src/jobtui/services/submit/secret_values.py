"""Finding the values of a run's secrets on this machine, and sending them with the command that submits it."""

from __future__ import annotations

import io
import os
import shlex
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from jobtui.model.errors import InputError, Problem
from jobtui.model.plan import Plan, Step
from jobtui.model.run import Run
from jobtui.model.run_folder import CLAIM, HAS_SECRETS
from jobtui.policy.secret_settings import is_only_a_credential
from jobtui.policy.secret_variables import FROM_THE_SHELL, STAND_IN
from jobtui.schedulers.runtime import secrets
from jobtui.schedulers.shell import function
from jobtui.services.cluster.connection import Cluster
from jobtui.services.cluster.withholding import secrets_of, stand_in_for
from jobtui.services.plan.compose import Source
from jobtui.services.plan.own_file import secrets_in_file, secrets_in_file_of
from jobtui.store import claim

SHELL = "your shell"


@dataclass(frozen=True)
class Secrets:
    files: dict[str, str] = field(default_factory=dict, repr=False)
    notes: tuple[Problem, ...] = ()

    def stdin(self) -> list[bytes]:
        """For `submit_once`. The mark comes last, so that it tells of an archive that arrived whole."""
        if not self.files:
            return []
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w", format=tarfile.GNU_FORMAT) as tar:
            for name, text in (self.files | {HAS_SECRETS: ""}).items():
                member, data = tarfile.TarInfo(name), os.fsencode(text)
                member.size, member.mode = len(data), 0o600
                tar.addfile(member, io.BytesIO(data))
        return [archive.getvalue()]

    def submit_once(self, folder: str, submit: list[str]) -> str:
        """As claim.submit_once, for the lines that submit. A folder that is not submitted never keeps the files."""
        if not self.files:
            return claim.submit_once(folder, function("submit_run", submit))
        run, forget = shlex.quote(folder), secrets.forgetting(folder)
        arrival = f"""\
if [ -d {run}/{CLAIM} ]; then cat >/dev/null; else
  (cd {run} && tar -xmof - && [ -e {HAS_SECRETS} ]) || {{ {forget}; exit 1; }}
fi"""
        # After a refusal no helper is left to delete them, and the client may be gone.
        submit_run = function("submit_run", ["call_scheduler && return", "refusal=$?", forget, 'return "$refusal"'])
        return "\n".join([arrival, function("call_scheduler", submit), claim.submit_once(folder, submit_run)])


NO_SECRETS = Secrets()


def secrets_for(cluster: Cluster, plan: Plan, source: Source, first: Run | None) -> Secrets:
    """`first` is the run that it is derived from."""
    finder = _Finder(cluster, source, first)
    files = {
        file: secrets.file_text(step, finder.values(step)) for step in plan.steps if (file := secrets.file_of(step))
    }
    problems = list({(each.field, each.message): each for each in finder.problems}.values())
    if errors := [problem for problem in problems if problem.level == "error"]:
        raise InputError(*errors)
    return Secrets(files, tuple(problems))


class _Finder:
    def __init__(self, cluster: Cluster, source: Source, first: Run | None) -> None:
        self._cluster, self._source, self._first = cluster, source, first
        self.problems: list[Problem] = []

    def values(self, step: Step) -> dict[str, str]:
        return {name: self._value(name, step.spec.env.get(name)) for name in step.spec.secrets}

    def _value(self, name: str, in_env: str | None) -> str:
        if in_env is None:
            return self._from_shell(name)
        return self._found_again(name, in_env) if STAND_IN.fullmatch(in_env) else in_env

    def _from_shell(self, name: str) -> str:
        if not os.environ.get(name):
            state = "is empty" if name in os.environ else "is not set"
            self.problems.append(Problem("secrets", f"{name} {state} here; export it in the shell that starts jobtui"))
        return os.environ.get(name, "")

    @cached_property
    def _elsewhere(self) -> dict[str, list[tuple[str, str]]]:
        """The secret variables of each place but the shell. The record of an earlier release has the values too."""
        source, places = self._source, {}
        places[source.file] = secrets_in_file(self._cluster, source.file, source.answered.answers)
        runs = [self._first] if self._first else [each.run for each in self._cluster.runs.open([source.from_run])]
        for run in runs:
            places |= {run.spec_file: secrets_in_file_of(self._cluster, run), run.id: secrets_of(run.spec)}
        return places

    def _candidates(self, name: str) -> Iterator[tuple[str, str]]:
        places = self._elsewhere | {SHELL: [(name, os.environ.get(name, ""))]}
        for place, variables in places.items():
            values = {value for each, value in variables if each == name and value and not STAND_IN.fullmatch(value)}
            yield from ((place, value) for value in sorted(values))

    def _found_again(self, name: str, stand_in: str) -> str:
        """The value that it had, wherever that is. Failing that, a token may be a new one, but a setting may not."""
        field, candidates = f"env.{name}", list(self._candidates(name))
        for place, value in candidates:
            if stand_in_for(value) == stand_in:
                self.problems.append(Problem(field, f"was not kept, so it is taken from {place}", "note"))
                return value
        advice = f"export {name} in the shell that starts jobtui, or give it with --set {field}=VALUE"
        if not candidates:
            self.problems.append(Problem(field, f"looked like a secret, so its value was not kept; {advice}"))
            return ""
        place, value = candidates[0]
        is_only_one = [each for each, _ in candidates].count(place) == 1  # steps may each have their own
        if is_only_one and stand_in == FROM_THE_SHELL:
            self.problems.append(Problem(field, f"is taken from {place}", "note"))
        elif is_only_one and is_only_a_credential(name, value):
            self.problems.append(
                Problem(field, f"is taken from {place}, and may not be the value that it had", "warning")
            )
        else:
            self.problems.append(Problem(field, f"was not kept, and {place} may not have the same value; {advice}"))
        return value
