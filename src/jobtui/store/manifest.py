"""The list of an upload's files with a digest of each, and the digests that this machine remembers."""

from __future__ import annotations

import hashlib
import json
import os
import stat
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import NamedTuple

from jobtui.model.errors import InputError
from jobtui.store.folders import state_folder, write_private
from jobtui.transport.files import Progress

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

    def __init__(self, files: Mapping[str, str], cache: str) -> None:
        """`files` gives each one's path here. Their digests are remembered under the name `cache`."""
        self._cache = state_folder() / "digests" / f"{cache}.json"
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

    @cached_property
    def _known(self) -> dict[str, str]:
        """The digest for each signature of a file."""
        with suppress(OSError, ValueError, TypeError):
            return dict(json.loads(self._cache.read_bytes()))
        return {}

    @cached_property
    def _signatures(self) -> dict[str, str]:
        return {name: _signature(status) for name, status in self._statuses.items() if stat.S_ISREG(status.st_mode)}

    def is_known(self) -> bool:
        """Whether the manifest can be made without reading a file."""
        return all(signature in self._known for signature in self._signatures.values())

    def manifest(self, progress: Progress | None = None) -> Manifest:
        """It reads only the files that have changed since the last manifest, also if that was interrupted."""
        known = self._known
        digests = {name: known[signature] for name, signature in self._signatures.items() if signature in known}
        unread = [name for name in self._signatures if name not in digests]
        done, total = 0, sum(self._statuses[name].st_size for name in unread)

        def advance(size: int) -> None:
            nonlocal done
            if progress:
                progress(done := done + size, total)

        with _uploading():
            try:
                for name in unread:
                    digests[name] = _read_digest(self._files[name], advance)
            finally:
                at_rest = (name for name in digests if self._statuses[name].st_ctime_ns < self._made - _AT_REST)
                self._remember({self._signatures[name]: digests[name] for name in at_rest})
            return {name: self._entry(name, digests) for name in self._files}

    def forget(self, name: str) -> None:
        """Its digest has proved wrong."""
        self._remember({key: digest for key, digest in self._known.items() if key != self._signatures.get(name)})

    def _remember(self, digests: dict[str, str]) -> None:
        if digests != self._known:
            self._known = digests
            with suppress(InputError):  # they are then read again next time
                write_private(self._cache, json.dumps(digests))

    def _entry(self, name: str, digests: Mapping[str, str]) -> Entry:
        status = self._statuses[name]
        if stat.S_ISDIR(status.st_mode):
            return Entry("-", FOLDER, 0)
        if stat.S_ISLNK(status.st_mode):
            return Entry(short_digest(os.fsencode(os.readlink(self._files[name]))), LINK, 0)
        return Entry(digests[name], f"{status.st_mode & 0o777:o}", status.st_size, status.st_mtime_ns)


@contextmanager
def _uploading() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot upload {error.filename}: {error.strerror}") from None


def _signature(status: os.stat_result) -> str:
    """Any write changes it, also one that puts the file's size and time back."""
    return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def _read_digest(path: str, advance: Callable[[int], None]) -> str:
    digest = hashlib.sha256()
    with open(path, "rb", buffering=0) as file:
        while chunk := file.read(_CHUNK):
            digest.update(chunk)
            advance(len(chunk))
    return digest.hexdigest()[:24]
