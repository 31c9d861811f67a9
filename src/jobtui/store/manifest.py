"""The list of an upload's files with a digest of each, and the digests that this machine remembers."""

from __future__ import annotations

import hashlib
import json
import os
import stat
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import NamedTuple

from jobtui.model.errors import InputError
from jobtui.store.folders import state_folder, write_private

FOLDER, LINK = "d", "l"  # in place of a mode
_AT_REST = 2 * 10**9  # nanoseconds; a file that changed more lately could change again and keep its time
_CHUNK = 2**20


class Entry(NamedTuple):
    digest: str
    mode: str  # in octal
    size: int
    modified: int = 0  # a file's, in nanoseconds

    @property
    def content(self) -> tuple[str, str, int]:
        return self.digest, self.mode, self.size


Manifest = dict[str, Entry]  # by the path in the run's folder


def short_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]


def encode(manifest: Manifest) -> str:
    """A line `DIGEST MODE SIZE MODIFIED "PATH"` for each entry, which awk can sift."""
    return "".join(f"{' '.join(map(str, entry))} {json.dumps(path)}\n" for path, entry in manifest.items())


def decode(lines: Iterable[str]) -> Manifest:
    """Empty if it is damaged. The lists of release 0.2.0 have no times."""
    try:
        rows = [line.partition('"') for line in lines]
        paths = json.loads(f"[{','.join(quote + rest for _, quote, rest in rows)}]")
        words = (row[0].split() for row in rows)
        return {path: Entry(each[0], each[1], *map(int, each[2:])) for path, each in zip(paths, words, strict=True)}
    except (ValueError, IndexError, TypeError):
        return {}


class Listing:
    """Files on this machine as they were at one moment."""

    def __init__(self, files: Mapping[str, str]) -> None:
        """`files` gives each one's path here."""
        self._files, self._made = files, time.time_ns()
        with _uploading():
            self._statuses = {name: os.lstat(path) for name, path in files.items()}

    def sizes(self) -> dict[str, int]:
        """Of all but the folders."""
        return {name: each.st_size for name, each in self._statuses.items() if not stat.S_ISDIR(each.st_mode)}

    def links(self) -> list[str]:
        return [name for name, status in self._statuses.items() if stat.S_ISLNK(status.st_mode)]

    def was_written_to(self, name: str) -> bool:
        before = self._statuses[name]
        with _uploading():
            return not stat.S_ISDIR(before.st_mode) and _signature(before) != _signature(os.lstat(self._files[name]))

    def manifest(self, project: str) -> Manifest:
        """It reads only the files that have changed since the project's last manifest."""
        cache = state_folder() / "digests" / f"{project}.json"
        known: dict[str, str] = {}  # a file's signature -> its digest
        with suppress(OSError, ValueError, TypeError):
            known = dict(json.loads(cache.read_bytes()))
        with _uploading():
            manifest = {name: self._entry(name, known) for name in self._files}
        at_rest = {
            _signature(status): manifest[name].digest
            for name, status in self._statuses.items()
            if stat.S_ISREG(status.st_mode) and status.st_ctime_ns < self._made - _AT_REST
        }
        if at_rest != known:
            with suppress(InputError):  # they are then read again next time
                write_private(cache, json.dumps(at_rest))
        return manifest

    def _entry(self, name: str, known: Mapping[str, str]) -> Entry:
        path, status = self._files[name], self._statuses[name]
        if stat.S_ISDIR(status.st_mode):
            return Entry("-", FOLDER, 0)
        if stat.S_ISLNK(status.st_mode):
            return Entry(short_digest(os.fsencode(os.readlink(path))), LINK, 0)
        digest = known.get(_signature(status)) or _read_digest(path)
        return Entry(digest, f"{status.st_mode & 0o777:o}", status.st_size, status.st_mtime_ns)


@contextmanager
def _uploading() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot upload {error.filename}: {error.strerror}") from None


def _signature(status: os.stat_result) -> str:
    """Any write changes it, also one that puts the file's size and time back."""
    return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def _read_digest(path: str) -> str:
    digest = hashlib.sha256()
    with open(path, "rb", buffering=0) as file:
        while chunk := file.read(_CHUNK):
            digest.update(chunk)
    return digest.hexdigest()[:24]
