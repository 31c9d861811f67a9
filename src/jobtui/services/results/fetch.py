"""Bringing a run's kept outputs and its logs to this machine."""

from __future__ import annotations

import filecmp
import os
import posixpath
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import NamedTuple

from jobtui.model.errors import ClusterError, InputError
from jobtui.model.group import Group
from jobtui.model.run_folder import CLEANED, FETCHED, LOGS, OUTPUTS, PARAMS
from jobtui.model.units import counted
from jobtui.services.cluster.connection import Cluster
from jobtui.services.results.fetch_stream import Received, Request, receive
from jobtui.services.results.fetch_tries import folders_of
from jobtui.services.results.task_table import TABLE_FILE, task_table
from jobtui.services.status.left_files import rescue_held, salvage_script
from jobtui.services.status.logs import log_path, with_log_paths
from jobtui.store import fetched
from jobtui.store.folders import AlreadyExists
from jobtui.transport.files import Progress

HUGE = 2**30  # bytes
_TOPS = {OUTPUTS: "outputs", LOGS: "logs"}  # in the run's folder -> in the user's


class Brought(NamedTuple):
    files: list[str]  # all of the run's that the folder has now
    written: list[str]  # those that were new or had changed


def fetch_run(
    cluster: Cluster, group: Group, folder: Path, force: bool, progress: Progress | None = None, yes: bool = False
) -> Brought:
    """Fills outputs/ and logs/ in `folder`. A refusal or a lost connection leaves it as it was.

    Without `yes`, it raises Huge before a download that the user may not expect.
    """
    rescue_held(cluster, group, group.queued)
    is_new = not folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=fetched.STAGING) as staging:
            return _Fetch(cluster, group, folder, force, yes).bring(Path(staging), progress)
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None
    finally:
        if is_new and folder.is_dir() and not any(folder.iterdir()):
            folder.rmdir()


class _Fetch:
    def __init__(self, cluster: Cluster, group: Group, folder: Path, force: bool, yes: bool) -> None:
        self._cluster, self._group, self._folder, self._force, self._yes = cluster, group, folder, force, yes
        self._elsewhere = _logs_elsewhere(cluster, group)
        self._folders = folders_of(group)
        self._record = fetched.read(folder).of_run(group.id, also=group.members)
        before, now = self._record.holders, self._folders.holders
        self._tried_since = {self._name_here(path) for path in before | now if before.get(path) != now.get(path)}
        self._stamps_now = {name: fetched.stamp(f"{folder}/{name}") for name in self._record.here}

    def _is_as_left(self, name: str) -> bool:
        return name in self._stamps_now and self._stamps_now[name] == self._record.here[name]

    def _is_of_another_try(self, name: str) -> bool:
        return _is_within(name, self._tried_since)

    def _name_here(self, path: str) -> str:
        top, _, rest = path.partition("/")
        return f"{_TOPS[top]}/{rest}".removesuffix("/") if top in _TOPS else self._elsewhere.get(path, "")

    def _known(self) -> dict[str, str]:
        """What the user has edited here is left alone for as long as the cluster's file does not change."""
        is_kept = self._is_as_left if self._force else self._stamps_now.get
        names = {path: self._name_here(path) for path in self._record.there}
        kept = (path for path, name in names.items() if is_kept(name) and not self._is_of_another_try(name))
        return {path: self._record.there[path] for path in kept}

    def bring(self, staging: Path, progress: Progress | None) -> Brought:
        known = self._known()
        arrived, ready = staging / "arrived", staging / "ready"
        stamps_there, trouble = self._receive(arrived, known, progress)
        self._arrange(arrived, ready)
        expected = {path: name for path in stamps_there if (name := self._name_here(path))}
        staged = dict(_files_in(str(ready)))
        if self._record.here and self._tried_since and (CLEANED in stamps_there or trouble):
            cause = trouble or f"{self._group.id} was cleaned"
            raise InputError(f"{cause}, so nothing was fetched; some files in {self._folder} are of earlier tries")
        if not (staged or expected or known or self._outdated(staged)):
            if trouble:
                raise ClusterError(f"nothing was fetched: {trouble}")
            if CLEANED in stamps_there:
                raise InputError(f"{self._group.id} was cleaned, so its outputs and logs are gone")
            if not any(
                job.is_packed and job.state == "completed" for job in self._group.jobs()
            ):  # a silent one has none
                raise InputError(f"{self._group.id} has no outputs or logs yet")
        staged |= self._stage_table(arrived / self._group.id, ready)
        written = self._move_in(ready, staged)
        here = self._stamps_left(staged, written)
        there = known | {path: stamps_there[path] for path, name in expected.items() if name in staged}
        holders = self._folders.holders
        fetched.write(self._folder, self._record._replace(here=here, there=there, holders=holders), staging)
        if unread := [name for name in expected.values() if name not in staged]:
            raise ClusterError(f"{counted(len(unread), 'file')} could not be read, such as {unread[0]}; the rest came")
        if trouble:
            raise ClusterError(f"files may be missing: {trouble}; the rest came")
        if self._group.run and self._group.is_done and (self._group.members or FETCHED not in stamps_there):
            with suppress(ClusterError):  # `clean` then only warns more than it must
                self._cluster.runs.mark([*self._folders.created][-1], FETCHED)
        return Brought(files=sorted(here), written=sorted(written))

    def _receive(self, arrived: Path, known: dict[str, str], progress: Progress | None) -> Received:
        arrived.mkdir()
        request = Request(
            root=posixpath.dirname(self._group.folder) or "/",
            folders=self._folders,
            tops=[*_TOPS, PARAMS, CLEANED, FETCHED],
            elsewhere=list(self._elsewhere),
            known=known,
            first=salvage_script(self._group),
            most_bytes=0 if self._yes else HUGE,
            has_linked_files=any(each.run and each.run.has_task_folders for each in self._group.submissions),
        )
        return receive(self._cluster.transport, request, arrived, progress)

    def _arrange(self, arrived: Path, ready: Path) -> None:
        """Under the names that they get in the user's folder."""
        ready.mkdir()
        for id, (top, name) in product(self._folders.created, _TOPS.items()):
            if (source := arrived / id / top).is_dir() and source.resolve().is_relative_to(arrived.resolve()):
                _merge_into(ready / name, source)
        for path, name in self._elsewhere.items():
            log = arrived / path.lstrip("/")
            if log.is_file() and log.resolve().is_relative_to(arrived.resolve()):
                (ready / name).parent.mkdir(exist_ok=True)
                log.rename(ready / name)

    def _stage_table(self, arrived: Path, ready: Path) -> dict[str, str]:
        """Where its name is taken by another run's table or the user's own file, it gets the run's id in its name."""
        is_anothers = os.path.lexists(self._folder / TABLE_FILE) and TABLE_FILE not in self._record.here
        name = f"{self._group.id}.{TABLE_FILE}" if is_anothers and not self._force else TABLE_FILE
        is_edited = os.path.lexists(self._folder / name) and not self._is_as_left(name)
        table = task_table(self._cluster, self._group, arrived / PARAMS)
        if not table or (is_edited and not self._force):
            return {}
        (ready / name).write_text(table, "utf-8", newline="")
        return {name: fetched.stamp(ready / name)}

    def _move_in(self, ready: Path, staged: dict[str, str]) -> dict[str, str]:
        """Returns those of the staged files that were new or had changed, with their stamps."""
        outdated = set(self._outdated(staged))
        moves = list(self._moves(ready, "", outdated))  # all first, so that a refusal leaves the folder as it was
        for name in outdated:
            (self._folder / name).unlink()
            self._stamps_now[name] = ""
            _remove_empty_folders(self._folder, name)
        for name in moves:
            (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
            os.replace(ready / name, self._folder / name)
        moved = set(moves)
        return {name: stamp for name, stamp in staged.items() if _is_within(name, moved)}

    def _outdated(self, staged: dict[str, str]) -> list[str]:
        """The files that were fetched from an earlier try, which the latest does not have. Edited ones stay."""
        others = (name for name in self._record.here if name not in staged) if self._tried_since else ()
        return [name for name in others if self._is_of_another_try(name) and self._is_as_left(name)]

    def _stamps_left(self, staged: dict[str, str], written: dict[str, str]) -> dict[str, str]:
        """Of each of the run's files that the folder has now, as a fetch left it."""
        from_before = {name: stamp for name, stamp in self._record.here.items() if self._stamps_now[name]}
        same = {name: fetched.stamp(f"{self._folder}/{name}") for name in staged if name not in written}
        return from_before | same | written

    def _moves(self, ready: Path, prefix: str, outdated: set[str]) -> Iterator[str]:
        """The files, and whole new folders, to rename. A rename replaces a link itself, never what it points to."""
        for entry in list(os.scandir(ready / prefix)):
            name = prefix + entry.name
            target = f"{self._folder}/{name}"
            if not os.path.lexists(target) or name in outdated:
                yield name
            elif entry.is_dir():
                self._check_folder(Path(target))
                yield from self._moves(ready, f"{name}/", outdated)
            elif os.path.isdir(target) and not os.path.islink(target):
                inside = {f"{name}/{path.relative_to(target)}" for path in Path(target).rglob("*") if not path.is_dir()}
                if not inside or not inside <= outdated:
                    raise InputError(f"{target} is a folder, and the run has a file of that name; nothing was fetched")
                yield name
            elif not (os.path.isfile(target) and filecmp.cmp(target, entry.path, shallow=False)):
                if not (self._force or self._is_as_left(name)):
                    raise AlreadyExists(f"{target} exists and differs", advice="--force replaces it")
                yield name

    def _check_folder(self, target: Path) -> None:
        if target.is_symlink() and not target.resolve().is_relative_to(self._folder.resolve()):
            raise InputError(f"{target} is a link that leads out of {self._folder}; nothing was fetched")
        if not target.is_dir():
            raise InputError(f"{target} is a file, and the run has a folder of that name; nothing was fetched")


def _merge_into(target: Path, source: Path) -> None:
    """Whole folders are moved where they can be."""
    if not os.path.lexists(target):
        source.rename(target)
    elif all(each.is_dir() and not each.is_symlink() for each in (target, source)):
        for entry in list(source.iterdir()):
            _merge_into(target / entry.name, entry)


def _remove_empty_folders(top: Path, name: str) -> None:
    with suppress(OSError):
        for folder in Path(name).parents[:-1]:
            (top / folder).rmdir()


def _files_in(folder: str, prefix: str = "") -> Iterator[tuple[str, str]]:
    """Each with its stamp."""
    for entry in list(os.scandir(folder)):
        if entry.is_dir(follow_symlinks=False):
            yield from _files_in(entry.path, f"{prefix}{entry.name}/")
        elif entry.is_file(follow_symlinks=False):
            yield prefix + entry.name, fetched.stamp(entry.path)
        else:
            raise ClusterError(f"the cluster sent {prefix + entry.name!r}, which is not a file of the run")


def _is_within(name: str, tops: set[str]) -> bool:
    while name and name not in tops:
        name = name.rpartition("/")[0]
    return bool(name)


def _logs_elsewhere(cluster: Cluster, group: Group) -> Mapping[str, str]:
    """Those of a job that names its own: the path there, and the name here."""
    names: dict[str, str] = {}
    usual = tuple(f"{each.folder}/{LOGS}/" for each in group.submissions if each.folder)
    for job in with_log_paths(cluster, group, [task.job for task in group.tasks()]):
        for suffix in ("out", "err"):
            path = log_path(cluster, job, group.folder, suffix == "err")
            if path.startswith("/") and not path.startswith(usual):
                names.setdefault(posixpath.normpath(path), f"logs/{job.id}.{suffix}")
    return names
