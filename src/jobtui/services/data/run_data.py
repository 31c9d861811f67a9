"""The data of a run that is about to be submitted: which versions, what the user is told, and getting them there."""

from __future__ import annotations

import posixpath
import shlex
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from jobtui.model.errors import InputError, Problem
from jobtui.model.plan import Plan
from jobtui.model.prepared import Need
from jobtui.model.spec import Spec
from jobtui.services.cluster.connection import Cluster
from jobtui.services.code.run_code import STAYS_FRESH
from jobtui.services.data import in_place, shelving
from jobtui.services.data.folder import DataFolder, Version, amount
from jobtui.transport.files import CreationFailed, Progress, as_phase

RECORD = "data.json"  # in the run's folder: the version of each source
LACKING = 77  # the exit status by which the making of a run's folder asks for the data


class Data(NamedTuple):
    """One of `files.data`."""

    source: str
    folder: DataFolder | None  # none if this machine does not have the version
    fixed: Version | None = None  # that of an earlier run; else it is whatever the folder holds when it is sent
    same_as: str = ""  # that run

    @property
    def version(self) -> Version:
        if self.fixed:
            return self.fixed
        assert self.folder
        return self.folder.version()

    def __str__(self) -> str:
        known = self.fixed or self.folder
        assert known
        which = f"the same as {self.same_as} had" if self.same_as else "only what the cluster lacks is sent"
        return f"{self.source}, {amount(known.files, known.size)}; {which}"

    def as_it_is_now(self, progress: Progress | None) -> Data:
        folder = self.folder
        if self.fixed or not folder:
            return self
        if time.monotonic() - folder.listed_at > STAYS_FRESH:
            folder = DataFolder(self.source, folder.origin)
        folder.version(as_phase(progress, shelving.READING))
        return self._replace(folder=folder)


def sources_in(specs: Iterable[Spec]) -> list[str]:
    return list(dict.fromkeys(source for spec in specs for source in spec.files.data))


def current_data(sources: Iterable[str], origin: Path) -> tuple[Data, ...]:
    """It reads no file, since that may take long enough to need a progress bar."""
    folders = [DataFolder(source, origin) for source in sources]
    for folder in folders:
        if folder.was_known:
            folder.version()
    return tuple(Data(folder.source, folder) for folder in folders)


def problems_of(data: Iterable[Data]) -> list[Problem]:
    return [problem for each in data if each.folder and not each.fixed for problem in each.folder.problems()]


def refuse_taken_names(plan: Plan, uploaded: Mapping[str, str]) -> None:
    """`uploaded` has the code's files, by their paths in the run's folder."""
    for step in plan.steps:
        for source in step.spec.files.data:
            name = Need("data", source).own_name
            if path := uploaded.get(posixpath.relpath(f"{step.spec.workdir}/{name}", plan.folder)):
                message = f"{source} would appear as {name}, but the upload has {path} there"
                raise InputError(Problem("files.data", f"{message}; rename one, or put that in files.exclude"))


def recorded_versions(record: bytes) -> dict[str, Version]:
    with suppress(msgspec.DecodeError, UnicodeDecodeError):
        return msgspec.json.decode(record, type=dict[str, Version])
    return {}


class Provision:
    """The data's part in making a run's folder."""

    def __init__(self, cluster: Cluster, plan: Plan, data: Iterable[Data], progress: Progress | None) -> None:
        self._cluster, self._run_id, self._progress = cluster, plan.id, progress
        self._data = [each.as_it_is_now(progress) for each in data]
        self._items = {each.source: f"{cluster.shelf()}/{each.version.item}" for each in self._data}
        self._shared_names = list(in_place.shared_names(cluster, plan))

    @property
    def is_new(self) -> bool:
        """Whether a file has changed since this machine last looked, so that the cluster is unlikely to have it."""
        return any(each.folder and not each.folder.was_known for each in self._data)

    def entries(self) -> dict[str, bytes]:
        versions = {each.source: each.version for each in self._data}
        return {RECORD: msgspec.json.encode(versions) + b"\n"} if versions else {}

    def script(self) -> str:
        """sh text for the run's new folder. An item is taken before it is checked, so `clean` cannot come between."""
        return f"(\n{shelving.functions()}{''.join(self._lines())}) || exit\n" if self._data else ""

    def _lines(self) -> Iterator[str]:
        user = self._cluster.runs.folder(self._run_id), self._run_id
        for source, item in self._items.items():
            yield f"{shlex.join(['jobtui_use', item, *user, Need('data', source).link])} || exit\n"
            words = shlex.quote(f"{source} does not stay whole in {item}")
            yield f"is_sound {shlex.quote(item)} || {{ printf '%s\\n' {words} >&2; exit {LACKING}; }}\n"
        yield from (in_place.linking(path, self._items[source]) for path, source in self._shared_names)

    def around(self, create_folder: Callable[[], None]) -> None:
        """What `script` finds wanting is mended, once, and the folder is then made again."""
        mends = {LACKING: self.put_on_shelf, in_place.NAME_TAKEN: self._free_names}
        while True:
            try:
                return create_folder()
            except CreationFailed as error:
                if error.status not in mends:
                    raise
                mends.pop(error.status)()

    def _free_names(self) -> None:
        for path, source in self._shared_names:
            in_place.free_name(self._cluster, path, source, self._items[source])

    def put_on_shelf(self) -> None:
        for each in self._data:
            if each.folder:
                shelving.Shelving(self._cluster, each.folder, self._run_id, self._progress).put()
            elif not shelving.is_sound(self._cluster, each.version.item):
                raise gone(each.source, each.same_as)


def gone(source: str, run_id: str) -> InputError:
    where = "is no longer whole on the cluster, and this machine does not have that version"
    return InputError(f"the {source} that {run_id} had {where}; --code current sends what is here now")
