"""An upload as it is on this machine now: its files, their digests, and what a user should know before it goes."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec.structs import replace

from jobtui.model.code import Code, Uploaded
from jobtui.model.errors import Problem
from jobtui.model.spec import Files
from jobtui.model.units import byte_size
from jobtui.policy.secrets import looks_secret
from jobtui.services.code import provenance
from jobtui.services.code.uploads import Copies, top_of
from jobtui.store import manifest
from jobtui.store.manifest import short_digest
from jobtui.transport.local import LocalTransport

LARGE, HUGE = 2**20, 100 * 2**20  # bytes, as in runtime/given.sh
_POINTER_START, _POINTER_SIZES = b"version https://git-lfs.github.com/spec/", range(50, 400)
NAMES_SHOWN = 3


def uploads_of(files: Mapping[str, Files]) -> dict[str, Uploaded]:
    """By step, for those that upload anything. The steps share a copy, so no step's data is in any upload."""
    data = tuple(dict.fromkeys(source for each in files.values() for source in each.data))
    return {step: replace(Uploaded.of(each), data=data) for step, each in files.items() if each.upload}


def project_key(uploads: Mapping[str, Uploaded], origin: Path) -> str:
    """The same for every upload of these folders."""
    tops = sorted({os.fsencode(top_of(choice, origin)) for choice in uploads.values()})
    return manifest.short_digest(b"\0".join(tops))[:12]


def some(names: Sequence[str]) -> str:
    more = f" and {len(names) - NAMES_SHOWN:,} more" if len(names) > NAMES_SHOWN else ""
    return ", ".join(names[:NAMES_SHOWN]) + more


def shown_name(path: str) -> str:
    """A path in the run's folder, as the project knows it."""
    return path.partition("/")[2]


class Snapshot:
    """Files are read, and git is asked for the commit, only when that is wanted."""

    def __init__(self, uploads: Mapping[str, Uploaded], origin: Path) -> None:
        self.uploads, self.origin, self.key = dict(uploads), origin, project_key(uploads, origin)
        self.copies = Copies(uploads, origin)
        self._listing = manifest.Listing(self.copies.files, self.key)
        self.sizes = self._listing.sizes()

    @cached_property
    def manifest(self) -> manifest.Manifest:
        return self._listing.manifest()

    @cached_property
    def provenance(self) -> provenance.Provenance | None:
        project = self.copies.projects[0]
        folder = project.top if project.top.is_dir() else project.top.parent

        def counts(path: str) -> bool:
            was_deleted = folder == project.top and not os.path.lexists(folder / path)
            return path.rstrip("/") in project.files or (was_deleted and project.would_take(path))

        return provenance.of_folder(LocalTransport(), str(folder), counts)

    def look_again(self) -> None:
        """At the same files."""
        if self.written_to(self.sizes):
            self._listing = manifest.Listing(self.copies.files, self.key)
            self.sizes = self._listing.sizes()
            for outdated in ("manifest", "provenance"):
                vars(self).pop(outdated, None)

    def written_to(self, paths: Iterable[str]) -> list[str]:
        """Since the snapshot was taken."""
        return list(filter(self._listing.was_written_to, paths))

    @property
    def folders(self) -> list[Path]:
        return list(dict.fromkeys(project.top for project in self.copies.projects))

    def record(self, run_id: str) -> Code:
        checkout = self.provenance.checkout if self.provenance else None
        contents = sorted((path, entry.content) for path, entry in self.manifest.items())
        return Code(
            str(self.folders[0]), run_id, checkout, self.uploads, short_digest(msgspec.json.encode(contents))[:10]
        )

    def warnings(self) -> list[Problem]:
        return [Problem("files.upload", message, "warning") for message in self._misgivings()]

    def _misgivings(self) -> Iterator[str]:
        if ignored := [path for project in self.copies.projects for path in project.ignored]:
            yield f"git ignores {some(ignored)}; files.gitignore: true leaves that out"
        if secret := [shown_name(path) for path in self.sizes if looks_secret(path)]:
            yield f"{some(secret)} may hold a secret; files.exclude leaves that out"
        if huge := sorted(((size, path) for path, size in self.sizes.items() if size >= HUGE), reverse=True):
            sizes = [f"{shown_name(path)} ({byte_size(size)})" for size, path in huge]
            yield f"each run gets its own copy of {some(sizes)}; files.data sends large data only once"
        if sum(size for size in self.sizes.values() if size >= LARGE) > HUGE:
            yield "the tasks of a sweep share its largest files, read-only; to write over one, name it in files.outputs"
        if pointers := [shown_name(path) for path, size in self.sizes.items() if self._is_lfs_pointer(path, size)]:
            yield f"{some(pointers)} is only a Git LFS pointer; `git lfs pull` gets the contents"
        if empty := [path for project in self.copies.projects for path in project.empty_submodules]:
            yield f"the submodule {some(empty)} is empty; `git submodule update --init` fills it"
        if outward := [shown_name(path) for path in self._listing.links() if self._leads_outside(path)]:
            yield f"a link leads outside the upload, and what it points to is not sent: {some(outward)}"

    def _is_lfs_pointer(self, path: str, size: int) -> bool:
        with suppress(OSError):
            return size in _POINTER_SIZES and Path(self.copies.files[path]).read_bytes().startswith(_POINTER_START)
        return False

    def _leads_outside(self, link: str) -> bool:
        target = os.readlink(self.copies.files[link])
        reached = os.path.normpath(os.path.join(os.path.dirname(shown_name(link)), target))
        return os.path.isabs(reached) or reached.split("/")[0] == ".."
