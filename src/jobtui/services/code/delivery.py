"""Getting an upload into a run's folder, by sending only what no earlier run holds."""

from __future__ import annotations

import os
import posixpath
import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from jobtui.model.run_id import is_run_id
from jobtui.services.cluster import Cluster
from jobtui.services.code.snapshot import Snapshot
from jobtui.store import manifest
from jobtui.store.manifest import FOLDER, Entry, Manifest
from jobtui.transport.files import Source

CODE, LIST_FILE = "code", "code.list"  # in the run's folder
NOT_AS_LISTED = 75  # the exit status by which delivery.sh asks for everything
WORTH_BORROWING = 16 * 1024  # bytes; a smaller file is sent faster than a process finds it elsewhere
MOST_BORROWED = 2000

Held = dict[str, Manifest]  # by run, the newest first; only that one's list is whole


class Continued(NamedTuple):
    """The working copies of an earlier run, which a rerun takes over with all that its jobs made."""

    folder: str  # of the run that has them
    manifest: Manifest  # what was uploaded into them


def _functions() -> str:
    return Path(__file__).with_suffix(".sh").read_text()


def ask_held(cluster: Cluster, key: str) -> Held:
    script = f"{_functions()}\ncd {shlex.quote(cluster.runs.root)} && held {key} {WORTH_BORROWING}"
    lists = (part.splitlines() for part in f"\n{cluster.transport.run(script).text}".split("\n=")[1:])
    held = {posixpath.dirname(name): manifest.decode(lines) for name, *lines in lists}
    return {run: listed for run, listed in held.items() if is_run_id(run)}


def read_manifest(cluster: Cluster, run_id: str) -> Manifest:
    return manifest.decode(cluster.runs.read(run_id, LIST_FILE).decode(errors="replace").splitlines())


def _nul_ended(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


def _parents(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[:length]) for length in range(1, len(parts))]


class Delivery:
    """What to send, and the sh text that makes the run's copies from it."""

    def __init__(self, snapshot: Snapshot, held: Held, continued: Continued | None = None) -> None:
        self._snapshot, self._continued = snapshot, continued
        self._wanted = snapshot.manifest
        self._base, self._base_files = next(iter(held.items()), ("", {}))
        lenders = {entry: (run, path) for run, listed in reversed(held.items()) for path, entry in listed.items()}
        differing = {path: entry for path, entry in self._wanted.items() if self._base_files.get(path) != entry}
        borrowable = [path for path, entry in differing.items() if entry.size >= WORTH_BORROWING and entry in lenders]
        self._borrowed = {path: lenders[differing[path]] for path in borrowable[:MOST_BORROWED]}
        self.lacking: Manifest = {path: entry for path, entry in differing.items() if path not in self._borrowed}
        if all(entry.mode == FOLDER for path, entry in self._wanted.items() if path not in differing):
            self._base = ""  # another project, so there is nothing to keep
            self.lacking = {path: entry for path, entry in self._wanted.items() if path not in self._borrowed}

    @property
    def _copies(self) -> list[str]:
        return sorted({path.partition("/")[0] for path in self._wanted})

    def entries(self) -> dict[str, Source]:
        entries: dict[str, Source] = {f".sent/{copy}": None for copy in self._copies}
        entries |= {f".sent/{path}": Path(self._snapshot.copies.files[path]) for path in self.lacking}
        if self._base:
            stale = {path: entry for path, entry in self._base_files.items() if self._wanted.get(path) != entry}
            entries |= {".stale": _nul_ended(stale), ".stale.list": f"-\n{manifest.encode(stale)}"}
        if self._continued:
            entries |= self._updates(self._continued.manifest)
        entries[LIST_FILE] = self._list_as_sent
        return entries

    def _list_as_sent(self) -> str:
        """Made after the files have gone. One that was written to meanwhile must not pass for what it was.

        The lines that the earlier run's list has already are added on the cluster.
        """
        listed = {path: self._wanted[path] for path in (*self.lacking, *self._borrowed)}
        unsure = {path: self._wanted[path]._replace(digest="?") for path in self._snapshot.written_to(self.lacking)}
        return manifest.encode(listed | unsure)

    def _updates(self, earlier: Mapping[str, Entry]) -> dict[str, Source]:
        """A folder that the project no longer has stays, since a job may have put files there."""
        updated = [path for path, entry in self._wanted.items() if earlier.get(path) != entry]
        removed = [path for path in earlier if path not in self._wanted and earlier[path].mode != FOLDER]
        removed = [path for path in removed if not any(map(self._is_file, _parents(path)))]
        outdated = removed + list(filter(self._is_file, updated))
        folders = {parent for path in outdated for parent in _parents(path)} | set(updated).difference(outdated)
        return {
            ".parents": _nul_ended(sorted(folders)),
            ".outdated": _nul_ended(outdated),
            ".updated": _nul_ended(updated),
        }

    def _is_file(self, path: str) -> bool:
        return path in self._wanted and self._wanted[path].mode != FOLDER

    def script(self, run_id: str) -> str:
        calls = [["start_from", self._base] if self._base else ["start_afresh"]]
        calls += [["borrow", *lender, path] for path, lender in self._borrowed.items()]
        calls.append(["expect", str(sum(entry.mode != FOLDER for entry in self._wanted.values()))])
        if self._continued:
            old = self._continued.folder
            new = posixpath.join(posixpath.dirname(old), run_id)
            calls += [["continued_copy", copy, f"{old}/{copy}", f"{new}/{copy}"] for copy in self._copies]
            calls.append(["update_copies"])
        else:
            calls += [["fresh_copy", copy] for copy in self._copies]
        calls.append(["remember", self._snapshot.key, run_id])
        return "\n".join([_functions(), *map(shlex.join, calls)])
