"""What differs between the code that a shell holds and the project as it is now."""

from __future__ import annotations

import os
import posixpath
import shlex
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from jobtui.policy.secrets import looks_secret
from jobtui.services.cluster.withholding import is_spec_with_secret
from jobtui.services.code.snapshot import Snapshot, shown_name, some
from jobtui.services.inside.shells import Note
from jobtui.services.inside.surroundings import refuse_other_software
from jobtui.store import manifest
from jobtui.store.manifest import FOLDER, LINK, Entry, Manifest
from jobtui.transport.files import CHUNK, archive

_GONE = Entry("-", "gone", 0)
_UNSURE = "?"  # in place of a digest


class Edits:
    """Close it, since the changed files wait in a temporary one."""

    def __init__(self, note: Note) -> None:
        snapshot = Snapshot(note.uploads, Path(note.origin)) if note.uploads else None
        self._held, wanted = note.held, snapshot.manifest if snapshot else {}
        refuse_other_software(note, wanted)
        changed = {
            path: entry for path, entry in wanted.items() if self._held.get(path, _GONE).content != entry.content
        }
        self._withheld = [path for path in changed if snapshot and is_spec_with_secret(snapshot.copies.files[path])]
        self._changes = {path: _GONE for path in self._held if path not in wanted or path in self._withheld}
        self._changes |= {path: entry for path, entry in changed.items() if path not in self._withheld}
        self._arriving = [path for path, entry in self._changes.items() if entry != _GONE and entry.mode != FOLDER]
        self._archive = tempfile.SpooledTemporaryFile(4 * CHUNK)  # noqa: SIM115
        if snapshot and self._arriving:
            files = {_on_node(path): Path(snapshot.copies.files[path]) for path in self._arriving}
            for chunk in archive(files):
                self._archive.write(chunk)
            self._changes |= _unsure(wanted, snapshot.written_to(self._arriving))
        self.size = self._archive.tell()
        self.held = with_changes(self._held, self._changes)
        self.version = os.urandom(8).hex() if self._changes else note.version

    def chunks(self) -> Iterator[bytes]:
        self._archive.seek(0)
        return iter(lambda: self._archive.read(CHUNK), b"")

    def close(self) -> None:
        self._archive.close()

    def warnings(self) -> list[str]:
        secret = [shown_name(path) for path in self._arriving if path not in self._held and looks_secret(path)]
        warnings = [f"warning: {some(secret)} was sent, and may hold a secret"] if secret else []
        if withheld := list(map(shown_name, self._withheld)):
            warnings.append(f"warning: {some(withheld)} holds a secret, so the shell's copy goes without it")
        return warnings

    def settings(self) -> str:
        """bash text, for shell_apply of exec.sh."""
        old = {path: self._held[path] for path in self._changes if path in self._held}
        leaving = [path for path, entry in old.items() if entry.mode != FOLDER]
        old_folders = [path for path, entry in old.items() if entry.mode == FOLDER]
        new_folders = [path for path, entry in self._changes.items() if entry.mode == FOLDER]
        folders = {folder for path in (*self._arriving, *new_folders) for folder in _above(path)}.union(new_folders)
        arrays = {
            "leaving": map(_on_node, leaving),
            "digests": (old[path].digest for path in leaving),
            "links": (_on_node(path) for path, entry in self._held.items() if entry.mode == LINK),
            "old_folders": map(_on_node, sorted(old_folders, reverse=True)),
            "folders": map(_on_node, sorted(folders)),
            "arriving": map(_on_node, self._arriving),
        }
        # If the node is cut short, each of these paths is dealt with again.
        meanwhile = _unsure(self._changes | old, self._changes)
        texts = {"lines": manifest.encode(self._changes), "lines_meanwhile": manifest.encode(meanwhile)}
        lines = [f"edit_{name}=({shlex.join(words)})" for name, words in arrays.items()]
        return "\n".join([*lines, *(f"edit_{name}={shlex.quote(text)}" for name, text in texts.items())])


def with_changes(held: Manifest, changes: Manifest) -> Manifest:
    return {path: entry for path, entry in (held | changes).items() if entry != _GONE}


def _unsure(entries: Manifest, paths: Iterable[str]) -> Manifest:
    return {path: entries[path]._replace(digest=_UNSURE) for path in paths}


def _on_node(path: str) -> str:
    return f"./{shown_name(path)}"


def _above(path: str) -> Iterator[str]:
    while "/" in (path := posixpath.dirname(path)):
        yield path
