"""The shells that keep an allocation, and this machine's note of each, by which `exec` need not ask the queue."""

from __future__ import annotations

import contextlib
import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from jobtui.model.code import Uploaded
from jobtui.model.errors import InputError
from jobtui.model.run import Run
from jobtui.model.run_id import is_run_id, new_run_id
from jobtui.services.inside.visit import Target
from jobtui.store.folders import state_folder, write_private
from jobtui.store.manifest import Manifest

USUAL_IDLE = 1800  # seconds
AS_UPLOADED = "upload"  # the version of the code before any edit, as in exec.sh
_MARK = re.compile(r"export JOBTUI_SHELL=([\w-]+)\n")


class Note(Struct, frozen=True, kw_only=True):
    id: str
    profile: str
    mark: str  # its job's JOBTUI_SHELL; a job's own id may come to mean another job
    origin: str  # where the spec's paths start
    project: str  # the folder that is uploaded, or else the origin
    started_in: str = ""
    uploads: dict[str, Uploaded] = {}
    software: dict[str, str] = {}  # the digest of each uploaded file that decided what was installed
    software_there: tuple[str, ...] = ()  # such files that are on the cluster
    data: dict[str, str] = {}  # the version of each of files.data
    spec_file: str = ""
    spec_file_version: str = ""  # this and the next cover only what a running shell cannot take in
    spec_version: str = ""
    target: Target | None = None  # once it has been seen ready
    version: str = AS_UPLOADED  # of the code that its node is thought to hold
    held: Manifest = {}

    def is_for(self, folder: Path) -> bool:
        """The home holds many projects, so a shell that was started there is only for the home itself."""
        is_inside = folder.is_relative_to(self.project) and not Path.home().resolve().is_relative_to(self.project)
        return is_inside or str(folder) in (self.project, self.origin, self.started_in)


def keeper(most_idle: int) -> str:
    """The command of a shell's job."""
    lines = Path(__file__).with_name("keeper.sh").read_text().splitlines(keepends=True)
    return f"export JOBTUI_SHELL={new_run_id('shell')}\njobtui_most_idle={most_idle}\n{''.join(lines[1:])}"


def mark_of(run: Run | None) -> str:
    """Empty unless the run is a shell."""
    found = run and _MARK.match(str(run.spec.get("command", "")))
    return found[1] if found else ""


def _folder() -> Path:
    return state_folder() / "shells"


def remember(note: Note) -> None:
    """File names need not be UTF-8, which the standard library's JSON puts up with."""
    with contextlib.suppress(InputError):  # the run's record and the node can tell it again
        write_private(_folder() / f"{note.id}.json", json.dumps(msgspec.to_builtins(note)))


def recall(id: str) -> Note | None:
    with contextlib.suppress(OSError, ValueError, msgspec.ValidationError):
        return msgspec.convert(json.loads((_folder() / f"{id}.json").read_bytes()), Note) if is_run_id(id) else None
    return None


def forget(id: str) -> None:
    with contextlib.suppress(OSError):
        (_folder() / f"{id}.json").unlink()


def noted_for(folder: Path, profile: str = "") -> list[Note]:
    """Those of the project that the folder is in, on any cluster or on one. They may have ended."""
    notes = filter(None, (recall(file.stem) for file in sorted(_folder().glob("*.json"))))
    here = Path(os.path.realpath(folder))
    return [note for note in notes if note.is_for(here) and profile in ("", note.profile)]


def only_one(notes: Sequence[Note]) -> Note:
    if not notes:
        raise InputError("this project has no shell", advice="`jobtui shell SPEC --detach` starts one")
    if len(notes) > 1:
        listed = ", ".join(f"{note.id} on {note.profile}" for note in notes)
        raise InputError(f"this project has several shells: {listed}", advice="name one")
    return notes[0]
