"""What runs take up on the cluster, and deleting the files of ended ones. Their records stay, for History."""

from __future__ import annotations

import re
import shlex
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from jobtui.model.errors import ClusterError, InputError
from jobtui.model.group import Group
from jobtui.model.job import ACTIVE
from jobtui.model.run import Run
from jobtui.model.run_id import is_run_id
from jobtui.model.units import byte_size, counted
from jobtui.services.cluster import Cluster
from jobtui.services.monitor import Monitor
from jobtui.transport.base import Result

PATIENCE = 1800  # seconds for one run; a file server is slow over a million files


class Stored(NamedTuple):
    group: Group
    size: int  # in bytes, without its share of the uploads
    has_ended: bool
    lends_to: tuple[str, ...]  # the reruns that work in its copy of the code


class Space(NamedTuple):
    folder: str
    runs: list[Stored]  # the largest first
    uploads: int  # bytes of the code as it was sent, which runs share
    other: int  # bytes of the records of cleaned runs, and whatever else is in the folder

    @property
    def total(self) -> int:
        return sum(run.size for run in self.runs) + self.uploads + self.other

    def __str__(self) -> str:
        runs = f"{counted(len(self.runs), 'run')} {byte_size(self.total - self.uploads - self.other)}"
        shared = f"uploads that they share {byte_size(self.uploads)}, records and the rest {byte_size(self.other)}"
        return f"{byte_size(self.total)} in {self.folder}\n{runs}, {shared}"


def _call(cluster: Cluster, script: str) -> Result:
    functions = Path(__file__).with_suffix(".sh").read_text()
    whole = f"{functions}\ncd {shlex.quote(cluster.runs.root)} 2>/dev/null || exit 0\n{script}"
    return cluster.transport.run(whole, timeout=PATIENCE)


class Runs:
    """Those that have files, as they are now. Only making it asks the scheduler."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        listed = [line.split(" ", 1) for line in _call(cluster, "list_runs").checked().text.splitlines()]
        self._lent = [id for kind, id in listed if kind == "lent" and is_run_id(id)]
        self._monitor = Monitor(cluster, recent_runs=0)
        self._monitor.track(id for kind, id in listed if kind == "whole")
        self._monitor.poll(fresh=True)
        self._groups = self._monitor.joined_runs
        self._borrowers: dict[str, list[str]] = {}  # by the run that lends
        for id, group in self._groups.items():
            if group.run and (lender := _lender(group.run)) not in ("", id):
                self._borrowers.setdefault(lender, []).append(id)

    def _members(self, id: str) -> list[str]:
        """A sweep's extensions go with it."""
        run = self._groups[id].run
        return [id, *(run.extensions if run else ())]

    def _has_ended(self, id: str) -> bool:
        """A job that only sends the notice needs the folder too."""
        is_listed = any(
            job.state in ACTIVE for member in self._members(id) for job in self._monitor.tracked[member].queue
        )
        return self._groups[id].is_done and not is_listed and not self._monitor.listing.warnings

    def measured(self) -> Space:
        lines = re.findall(r"(?m)^(\d+)\t(.*)$", _call(self._cluster, f"measure {' '.join(self._groups)}").text)
        sizes = {path: int(kibibytes) * 1024 for kibibytes, path in lines}
        stored = [
            Stored(group, sizes.get(id, 0), self._has_ended(id), tuple(self._borrowers.get(id, ())))
            for id, group in self._groups.items()
        ]
        uploads = sum(size for path, size in sizes.items() if path.endswith("/code"))
        return Space(self._cluster.runs.root, sorted(stored, key=lambda run: -run.size), uploads, sizes.get(".", 0))

    def clean(self, ids: Collection[str]) -> None:
        """Call it on Runs that were made after the user agreed, since one may have been rerun meanwhile."""
        chosen = [id for id in ids if id in self._groups]
        if under_way := [id for id in chosen if not self._has_ended(id)]:
            raise InputError(f"{under_way[0]} is not known to have ended, so nothing was deleted")
        calls = []
        for id in [*(member for run in chosen for member in self._members(run)), *self._lent]:
            is_lent = any(borrower not in ids for borrower in self._borrowers.get(id, ()))
            calls.append(f"clean {id} {'lent' if is_lent else ''} && echo || echo {id}")
        result = _call(self._cluster, "\n".join([*calls, "sweep"]))
        if failed := result.text.split():
            raise ClusterError(f"not all of {', '.join(failed)} could be deleted: {result.stderr.strip()[-500:]}")


def _lender(run: Run) -> str:
    """The run whose working copy this one uses."""
    match = re.search(r"/([^/]+)/project$", run.base)
    return match[1] if match and is_run_id(match[1]) else ""


def question(chosen: Sequence[Stored]) -> str:
    ids = {run.group.id for run in chosen}
    kept = [
        f"{run.group.id} keeps its working copy until {others[0]}, which uses it, is cleaned too."
        for run in chosen
        if (others := [id for id in run.lends_to if id not in ids])
    ]
    amount = f"{counted(len(chosen), 'run')} ({byte_size(sum(run.size for run in chosen))})"
    return "\n".join(
        [*kept[:5], f"Delete the outputs, logs, checkpoints and code of {amount}? The record stays, for History."]
    )
