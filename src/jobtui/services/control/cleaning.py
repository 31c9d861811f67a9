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
from jobtui.services.cluster.connection import Cluster
from jobtui.services.code.snapshot import some
from jobtui.services.results.metrics.final import final_text
from jobtui.services.results.metrics.results import read_board
from jobtui.services.status.monitor import Monitor
from jobtui.services.status.selection import Selection
from jobtui.transport.base import Result
from jobtui.transport.fresh import FUNCTIONS

PATIENCE = 1800  # seconds for one run; a file server is slow over a million files


class Stored(NamedTuple):
    group: Group
    size: int  # in bytes, without its upload
    has_ended: bool
    lends_to: tuple[str, ...]  # the reruns that work in its copy of the code
    needed_by: tuple[str, ...] = ()  # the runs under way that use its files
    was_fetched: bool = False  # since it ended


class Space(NamedTuple):
    folder: str
    runs: list[Stored]  # the largest first
    uploads: int  # bytes of the code as it was sent
    other: int  # bytes of the records of cleaned runs, and whatever else is in the folder

    @property
    def total(self) -> int:
        return sum(run.size for run in self.runs) + self.uploads + self.other

    def __str__(self) -> str:
        runs = f"{counted(len(self.runs), 'run')} {byte_size(self.total - self.uploads - self.other)}"
        shared = f"uploads {byte_size(self.uploads)}, records and the rest {byte_size(self.other)}"
        return f"{byte_size(self.total)} in {self.folder}\n{runs}, {shared}"


def _call(cluster: Cluster, script: str, stdin: bytes = b"") -> Result:
    functions = Path(__file__).with_suffix(".sh").read_text()
    enter = f'root={shlex.quote(cluster.runs.root)}; jobtui_exists "$root" || exit 0; cd "$root" || exit'
    return cluster.transport.run(f"{FUNCTIONS}{functions}\n{enter}\n{script}", [stdin], timeout=PATIENCE)


class Runs:
    """Those that have files, as they are now. Only making it asks the scheduler."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        listed = [line.split(" ", 1) for line in _call(cluster, "list_runs").checked().text.splitlines()]
        self._lent = [id for kind, id in listed if kind == "lent" and is_run_id(id)]
        self._fetched = {id for kind, id in listed if kind == "fetched"}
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

    def _needs(self) -> dict[str, list[str]]:
        """For each ended run, the runs under way whose specs or parameters have a path into its folder.

        What a workflow's rerun took over may hold such paths too.
        """
        under_way = {member: id for id in self._groups if not self._has_ended(id) for member in self._members(id)}
        ended = {member: id for id in self._groups if id not in under_way for member in self._members(id)}
        if not (under_way and ended):
            return {}
        paths = "".join(f"/{id}\n" for id in ended).encode()
        found = _call(self._cluster, f"mentions {' '.join(under_way)}", paths).checked().text
        pairs = {
            (under_way[user], ended[id]) for user, id in re.findall(r"(?m)^([^/]+)/.*:/(.*)$", found) if id in ended
        }
        for id in set(under_way.values()):
            if (run := self._groups[id].run) and run.graph:
                pairs.update((id, ended[other]) for other in (run.rerun_of, run.first_run) if other in ended)
        needs: dict[str, list[str]] = {}
        for user, id in sorted(pairs):
            needs.setdefault(id, []).append(user)
        return needs

    def measured(self) -> Space:
        needs = self._needs()
        lines = re.findall(r"(?m)^(\d+)\t(.*)$", _call(self._cluster, f"measure {' '.join(self._groups)}").text)
        sizes = {path: int(kibibytes) * 1024 for kibibytes, path in lines}
        stored = [
            Stored(
                group,
                sizes.get(id, 0),
                self._has_ended(id),
                tuple(self._borrowers.get(id, ())),
                tuple(needs.get(id, ())),
                was_fetched=id in self._fetched,
            )
            for id, group in self._groups.items()
        ]
        uploads = sum(size for path, size in sizes.items() if path.endswith("/code"))
        return Space(self._cluster.runs.root, sorted(stored, key=lambda run: -run.size), uploads, sizes.get(".", 0))

    def clean(self, ids: Collection[str]) -> None:
        """Call it on Runs that were made after the user agreed, since one may have been rerun meanwhile."""
        chosen = [id for id in ids if id in self._groups]
        if under_way := [id for id in chosen if not self._has_ended(id)]:
            raise InputError(f"{under_way[0]} is not known to have ended, so nothing was deleted")
        needs = self._needs()
        if needed := [id for id in chosen if id in needs]:
            raise InputError(
                f"{needs[needed[0]][0]} is under way and uses files of {needed[0]}, so nothing was deleted"
            )
        finals = {id: self._final_metrics(id) for id in chosen}
        calls = []
        for id in [*(member for run in chosen for member in self._members(run)), *self._lent]:
            is_lent = any(borrower not in ids for borrower in self._borrowers.get(id, ()))
            calls.append(f"clean {id} '{'lent' if is_lent else ''}' {shlex.quote(finals.get(id, ''))} || echo {id}")
        result = _call(self._cluster, "\n".join([*calls, "sweep"]))
        if failed := result.text.split():
            raise ClusterError(f"not all of {', '.join(failed)} could be deleted: {result.stderr.strip()[-500:]}")

    def _final_metrics(self, id: str) -> str:
        return final_text(read_board(self._cluster, Selection(self._groups[id]), whole=False, say=lambda _: None))


def _lender(run: Run) -> str:
    """The run whose working copy this one uses, as reruns did up to release 0.2.0."""
    match = re.search(r"/([^/]+)/project$", run.base)
    return match[1] if match and is_run_id(match[1]) else ""


def refusal(run: Stored) -> str:
    """Why it cannot be cleaned now, if it cannot."""
    if not run.has_ended:
        return f"{run.group.id} has not ended; wait for it, or cancel it first"
    return f"{run.needed_by[0]} is under way and uses files of {run.group.id}" if run.needed_by else ""


def unfetched(chosen: Sequence[Stored]) -> list[str]:
    """Releases up to 0.2.0 kept no note of a fetch."""
    groups = [run.group for run in chosen if not run.was_fetched]
    never = [group.id for group in groups if group.run and group.run.has_task_folders]
    unknown = [group.id for group in groups if group.id not in never]
    lines = [
        never and f"{some(never)} {'was' if len(never) == 1 else 'were'} never fetched.",
        unknown and f"No fetch of {some(unknown)} is on record.",
    ]
    return [line for line in lines if isinstance(line, str)]


def question(chosen: Sequence[Stored]) -> str:
    ids = {run.group.id for run in chosen}
    kept = [
        f"{run.group.id} keeps its working copy until {others[0]}, which uses it, is cleaned too."
        for run in chosen
        if (others := [id for id in run.lends_to if id not in ids])
    ]
    amount = f"{counted(len(chosen), 'run')} ({byte_size(sum(run.size for run in chosen))})"
    return "\n".join(
        [
            *kept[:5],
            *unfetched(chosen),
            f"Delete the outputs, logs, checkpoints and code of {amount}? The record and the final metrics stay.",
        ]
    )
