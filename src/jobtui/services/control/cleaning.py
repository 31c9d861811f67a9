"""What runs and the shelf take up on the cluster, and deleting what is over. The runs' records stay, for History."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from jobtui.model.errors import ClusterError, InputError
from jobtui.model.group import Group
from jobtui.model.job import ACTIVE
from jobtui.model.lineage import first_run_of
from jobtui.model.measures import ended_at
from jobtui.model.run import Run
from jobtui.model.run_id import is_run_id
from jobtui.model.units import byte_size, counted
from jobtui.services.cluster.connection import Cluster
from jobtui.services.code.snapshot import some
from jobtui.services.control import shelf_items
from jobtui.services.control.shelf_items import Item, Shelf
from jobtui.services.results.metrics.final import final_text
from jobtui.services.results.metrics.results import read_board
from jobtui.services.status.joining import by_folder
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
    shelf: Shelf = Shelf()

    @property
    def total(self) -> int:
        return sum(run.size for run in self.runs) + self.uploads + self.other

    def __str__(self) -> str:
        runs = f"{counted(len(self.runs), 'run')} {byte_size(self.total - self.uploads - self.other)}"
        shared = f"uploads {byte_size(self.uploads)}, records and the rest {byte_size(self.other)}"
        lines = [f"{byte_size(self.total)} in {self.folder}", f"{runs}, {shared}"]
        if self.shelf.items:
            lines.append(f"{byte_size(self.shelf.size)} of software, images and data in {self.shelf.folder}")
        return "\n".join(lines)


def _call(cluster: Cluster, script: str, stdin: bytes = b"") -> Result:
    functions = Path(__file__).with_suffix(".sh").read_text()
    enter = f'root={shlex.quote(cluster.runs.root)}; jobtui_exists "$root" || exit 0; cd "$root" || exit'
    return cluster.transport.run(f"{FUNCTIONS}{functions}\n{enter}\n{script}", [stdin], timeout=PATIENCE)


class _Runs:
    """Those that have files, as they are now. Only making it asks the scheduler."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        listed = [line.split(" ", 1) for line in _call(cluster, "list_runs").checked().text.splitlines()]
        self._lent = [id for kind, id in listed if kind == "lent" and is_run_id(id)]
        self._fetched = {id for kind, id in listed if kind == "fetched"}
        self._monitor = Monitor(cluster, recent_runs=0)
        self._monitor.track(id for kind, id in listed if kind == "whole")
        self._monitor.poll(fresh=True)
        whole = {id for kind, id in listed if kind == "whole"}
        runs = self._monitor.joined_runs
        self._groups = {id: run for id, run in runs.items() if any(each.id in whole for each in run.submissions)}
        self._borrowers: dict[str, list[str]] = {}  # by the run that lends
        for id, group in self._groups.items():
            for lender in {_lender(each.run) for each in group.submissions if each.run} - {"", *self._members(id)}:
                self._borrowers.setdefault(lender, []).append(id)

    def _members(self, id: str) -> list[str]:
        """Its reruns and extensions go with it."""
        return [each.id for each in self._groups[id].submissions]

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
        folders = " ".join(member for id in self._groups for member in self._members(id))
        lines = re.findall(r"(?m)^(\d+)\t(.*)$", _call(self._cluster, f"measure {folders}").text)
        sizes = {path: int(kibibytes) * 1024 for kibibytes, path in lines}
        stored = [
            Stored(
                group,
                sum(sizes.get(member, 0) for member in self._members(id)),
                self._has_ended(id),
                tuple(other for member in self._members(id) for other in self._borrowers.get(member, ())),
                tuple(needs.get(id, ())),
                was_fetched=by_folder(group)[-1].id in self._fetched,
            )
            for id, group in self._groups.items()
        ]
        uploads = sum(size for path, size in sizes.items() if path.endswith("/code"))
        stored.sort(key=lambda run: -run.size)
        return Space(self._cluster.runs.root, stored, uploads, sizes.get(".", 0), self._shelf())

    def _shelf(self) -> Shelf:
        """What a rerun needs goes under the id of the run that it has joined, since only that is listed."""
        shelf = shelf_items.measure(self._cluster)
        joined = {self._cluster.runs.folder(member): id for id in self._groups for member in self._members(id)}
        items = [
            item._replace(users={folder: joined.get(folder, id) for folder, id in item.users.items()})
            for item in shelf.items
        ]
        return shelf._replace(items=items)

    def clean(self, ids: Mapping[str, int]) -> None:
        """With each id, the number of submissions that the user was asked about."""
        chosen = [id for id in ids if id in self._groups]
        if grown := [id for id in chosen if len(self._members(id)) > ids[id]]:
            raise InputError(f"{grown[0]} has been rerun or extended meanwhile, so nothing was deleted")
        if under_way := [id for id in chosen if not self._has_ended(id)]:
            raise InputError(f"{under_way[0]} is not known to have ended, so nothing was deleted")
        needs = self._needs()
        if needed := [id for id in chosen if id in needs]:
            raise InputError(
                f"{needs[needed[0]][0]} is under way and uses files of {needed[0]}, so nothing was deleted"
            )
        finals = {each.id: self._final_metrics(each) for id in chosen for each in by_folder(self._groups[id])}
        calls = []
        for id in [*(member for run in chosen for member in self._members(run)), *self._lent]:
            is_lent = any(borrower not in ids for borrower in self._borrowers.get(id, ()))
            calls.append(f"clean {id} '{'lent' if is_lent else ''}' {shlex.quote(finals.get(id, ''))} || echo {id}")
        result = _call(self._cluster, "\n".join([*calls, "sweep"]))
        if failed := result.text.split():
            raise ClusterError(f"not all of {', '.join(failed)} could be deleted: {result.stderr.strip()[-500:]}")

    def _final_metrics(self, group: Group) -> str:
        return final_text(read_board(self._cluster, Selection(group), whole=False, say=lambda _: None))


def _lender(run: Run) -> str:
    """The run whose working copy this one uses, as reruns did up to release 0.2.0."""
    match = re.search(r"/([^/]+)/project$", run.base)
    return match[1] if match and is_run_id(match[1]) else ""


class Cleaning(NamedTuple):
    """What the runs take up, and those whose files would be deleted."""

    cluster: Cluster
    space: Space
    chosen: Sequence[Stored] = ()
    notes: Sequence[str] = ()
    items: Sequence[Item] = ()  # of the shelf, which go after the runs

    def needing(self, item: Item) -> list[str]:
        """The runs that need it once the chosen ones are cleaned."""
        ids = (each.id for run in self.chosen for each in run.group.submissions)
        return item.needed_by(set(map(self.cluster.runs.folder, ids)))

    def unneeded(self) -> list[Item]:
        return [item for item in self.space.shelf.items if not self.needing(item)]

    def with_unneeded(self, used_before: float) -> Cleaning:
        return self._replace(items=[item for item in self.unneeded() if item.last_used < used_before])

    def with_items(self, names: Sequence[str]) -> Cleaning:
        items = {item.name: item for item in self.space.shelf.items}
        for name in names:
            if name not in items:
                raise InputError(f"there is no {name} in {self.space.shelf.folder}")
            if needing := self.needing(items[name]):
                raise InputError(f"{name} is needed by {some(needing)}; a run needs it until it is cleaned")
        return self._replace(items=[items[name] for name in dict.fromkeys(names)])

    @property
    def amount(self) -> str:
        runs = counted(len(self.chosen), "run") if self.chosen or not self.items else ""
        return " and ".join(filter(None, [runs, counted(len(self.items), "shared item") if self.items else ""]))


InTurn = Callable[[Callable[[], _Runs]], _Runs]  # a screen's way to ask the scheduler


def _at_once(ask: Callable[[], _Runs]) -> _Runs:
    return ask()


def prepare(
    cluster: Cluster, named: Sequence[Selection] = (), ended_before: float | None = None, in_turn: InTurn = _at_once
) -> Cleaning:
    """It chooses the runs that are named, or those that ended before a time; else none."""
    ids = _whole_runs(named)
    space = in_turn(partial(_Runs, cluster)).measured()
    stored = {run.group.id: run for run in space.runs}
    if ended_before is not None:
        ended = [run for run in space.runs if run.has_ended and ended_at(run.group) < ended_before]
        notes = [f"note: {refusal(run)}, so that stays" for run in ended if run.needed_by]
        return Cleaning(cluster, space, [run for run in ended if not run.needed_by], notes)
    for run in (stored[id] for id in ids if id in stored):
        if reason := refusal(run):
            raise InputError(reason, *(unfetched([run]) if run.has_ended else ()))
    notes = [f"{id} has been cleaned already" for id in ids if id not in stored]
    return Cleaning(cluster, space, [stored[id] for id in ids if id in stored], notes)


def send(cleaning: Cleaning, in_turn: InTurn = _at_once) -> Cleaning:
    """It looks afresh, since a run may have been rerun or submitted while the user was asked. Returns what was done."""
    if cleaning.chosen or not cleaning.items:
        runs = in_turn(partial(_Runs, cleaning.cluster))
        runs.clean({run.group.id: len(run.group.submissions) for run in cleaning.chosen})
    kept = shelf_items.remove(cleaning.cluster, cleaning.items)
    notes = [f"{name} stays, since a run has taken it meanwhile" for name in kept]
    return cleaning._replace(items=[item for item in cleaning.items if item.name not in kept], notes=notes)


def _whole_runs(named: Sequence[Selection]) -> list[str]:
    ids = list(dict.fromkeys(found.group.id for found in named if not (found.part or found.is_one_submission)))
    for found in named:
        run = found.group.run
        if not run:
            raise InputError(f"{found.id} has no folder of jobtui's, so there is nothing to clean")
        whole = (found.is_one_submission and (run.joins or run.extends or first_run_of(run))) or run.id
        if whole not in ids:
            raise InputError(f"that is only a part of {whole}, and a run is cleaned as a whole")
    return ids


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


def question(cleaning: Cleaning) -> str:
    lines = [_about_runs(cleaning.chosen)] if cleaning.chosen else []
    if items := cleaning.items:
        start = "And delete" if lines else "Delete"
        amount = f"{counted(len(items), 'shared item')} (up to {byte_size(sum(item.size for item in items))})"
        lines.append(f"{start} {amount} of software, images or data, which no {'other ' * len(lines)}run needs?")
    return "\n".join(lines)


def _about_runs(chosen: Sequence[Stored]) -> str:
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
