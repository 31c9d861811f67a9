"""A folder of `files.data` as it is on this machine now, and the name of that version."""

from __future__ import annotations

import hashlib
import json
import os
import time
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from jobtui.model.errors import InputError, Problem
from jobtui.model.units import byte_size, counted
from jobtui.services.code.snapshot import some
from jobtui.services.code.uploads import ALWAYS_LEFT_OUT
from jobtui.store.manifest import FOLDER, LINK, Entry, Listing, Manifest, short_digest
from jobtui.transport.files import CHUNK, Progress

CONTENT = "content"  # in a shelf's item; every name in a list of data starts with it
PLAIN, EXECUTABLE = "644", "755"


class Version(Struct, frozen=True):
    item: str  # its name on the shelf
    files: int
    size: int  # in bytes


def amount(files: int, size: int) -> str:
    return f"{byte_size(size)} in {counted(files, 'file')}"


def shown_name(name: str, source: str) -> str:
    return source.rstrip("/") + name.removeprefix(CONTENT)


class DataFolder:
    """Making one lists the files, and reads none. It may also be a single file.

    A link to something else in it stays a link. One that leads outside is followed, or it would dangle on the cluster.
    """

    def __init__(self, source: str, origin: Path) -> None:
        self.source, self.origin = source, origin
        self.top = os.path.realpath(origin / os.path.expanduser(source))
        self.links: dict[str, str] = {}  # the target of each
        self._paths: dict[str, str] = {}  # of the files and folders here; a folder comes before what it holds
        self._followed: list[str] = []
        self._dangling: list[str] = []
        self._special: list[str] = []
        if not (os.path.isdir(self.top) or os.path.isfile(self.top)):
            raise InputError(Problem("files.data", f"there is no folder or file {self.top} on this machine"))
        self._take(CONTENT, self.top, ())
        self._listing = Listing(self._paths, cache=f"data-{short_digest(os.fsencode(self.top))}")
        sizes = self._listing.sizes()
        self.files, self.size = len(sizes), sum(sizes.values())
        self.was_known = self._listing.is_known()  # from an earlier look, so it may have been sent
        self.listed_at = time.monotonic()
        self._manifest: Manifest = {}
        self._version: Version | None = None

    def _take(self, name: str, path: str, above: tuple[str, ...]) -> None:
        if os.path.isfile(path):
            self._paths[name] = path
        elif os.path.isdir(path):
            self._take_folder(name, path, above)
        else:
            self._special.append(name)

    def _take_folder(self, name: str, path: str, above: tuple[str, ...]) -> None:
        if any(Path(folder).is_relative_to(path) for folder in above):
            raise InputError(Problem("files.data", f"the link {self.shown(name)} leads to a folder that holds it"))
        try:
            entries = sorted(os.scandir(path), key=lambda entry: entry.name)
        except OSError as error:
            raise InputError(Problem("files.data", f"cannot read {path}: {error.strerror}")) from None
        self._paths[name] = path
        for entry in entries:
            if entry.name in ALWAYS_LEFT_OUT:
                continue
            if entry.is_symlink():
                self._take_link(f"{name}/{entry.name}", entry.path, (*above, path))
            elif entry.is_file():
                self._paths[f"{name}/{entry.name}"] = entry.path
            else:
                self._take(f"{name}/{entry.name}", entry.path, above)

    def _take_link(self, name: str, path: str, above: tuple[str, ...]) -> None:
        target = os.path.realpath(path)
        inside = os.path.relpath(target, self.top)
        if not os.path.exists(path):  # it may be meant for the cluster
            self._dangling.append(name)
            self.links[name] = os.readlink(path)
        elif {"..", *ALWAYS_LEFT_OUT}.isdisjoint(inside.split("/")):
            self.links[name] = os.path.relpath(f"/{CONTENT}/{inside}", os.path.dirname(f"/{name}"))
        else:
            self._followed.append(name)
            self._take(name, target, above)

    def shown(self, name: str) -> str:
        return shown_name(name, self.source)

    def problems(self) -> Iterator[Problem]:
        if not (self.files or self.links):
            yield Problem("files.data", f"{self.source} holds no file", "warning")
        if names := some(list(map(self.shown, self._followed))):
            yield Problem("files.data", f"a link leads outside, so what it points to is sent: {names}", "note")
        if names := some(list(map(self.shown, self._dangling))):
            yield Problem("files.data", f"a link leads nowhere on this machine: {names}", "warning")
        if names := some(list(map(self.shown, self._special))):
            yield Problem("files.data", f"what is neither a file nor a folder is left out: {names}", "warning")

    def manifest(self, progress: Progress | None = None) -> Manifest:
        """Times are no part of a version, and of a file's mode only whether it can be run."""
        if not self._manifest:
            listed = self._listing.manifest(progress)
            links = {name: Entry(short_digest(os.fsencode(target)), LINK, 0) for name, target in self.links.items()}
            self._manifest = {
                name: Entry(entry.digest, _plain_mode(entry.mode), entry.size) for name, entry in listed.items()
            } | links
        return self._manifest

    def version(self, progress: Progress | None = None) -> Version:
        if not self._version:
            digest = short_digest(json.dumps(self.manifest(progress)).encode())
            self._version = Version(f"data-{digest}", self.files, self.size)
        return self._version

    def read(self, name: str, start: int = 0) -> Iterator[bytes]:
        """The file as the manifest has it. The last bytes come only once that is sure, so a changed file stays short.

        Of a file that is read from further on, it is for the cluster to check the digest.
        """
        entry, digest = self.manifest()[name], hashlib.sha256()
        with open(self._paths[name], "rb") as file:
            file.seek(start)
            left = entry.size - start
            while left:
                chunk = file.read(min(CHUNK, left))
                left -= len(chunk)
                digest.update(chunk)
                is_wrong = not (left or start or digest.hexdigest().startswith(entry.digest))
                if is_wrong or not chunk or self._listing.was_written_to(name):
                    self._listing.forget(name)
                    advice = "submit again once it is at rest. What has arrived is kept"
                    raise InputError(Problem("files.data", f"{self.shown(name)} changed while it was sent; {advice}"))
                yield chunk


def _plain_mode(mode: str) -> str:
    return mode if mode in (FOLDER, LINK, PLAIN) else EXECUTABLE if int(mode, 8) & 0o100 else PLAIN
