"""This machine's copy of each library. NAME is a link to a hidden folder, so one rename replaces all of it."""

from __future__ import annotations

import os
import shutil
import tempfile
from pathlib import Path

import msgspec

from jobtui.model.errors import InputError, did_you_mean
from jobtui.model.library import Files, Library
from jobtui.store.folders import LIBRARY_RECORD, added_libraries, libraries_folder


def find(name: str) -> Library:
    known = {library.name: library for library in added_libraries()}
    if name not in known:
        advice = did_you_mean(name, known) or "; add one with: jobtui library add NAME SOURCE"
        raise InputError(f"you have no library named {name}{advice}")
    return known[name]


def folder_of(name: str) -> Path:
    return libraries_folder() / name


def files_of(name: str) -> Files:
    folder = folder_of(name)
    paths = sorted(path for path in folder.glob("*/**/*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def store(library: Library, files: Files) -> None:
    link = folder_of(library.name)
    try:
        for folder in (link.parent.parent, link.parent):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        new = Path(tempfile.mkdtemp(dir=link.parent, prefix=f".{library.name}."))
        try:
            for path, data in {**files, LIBRARY_RECORD: msgspec.json.encode(library)}.items():
                (new / path).parent.mkdir(parents=True, exist_ok=True)
                (new / path).write_bytes(data)
                (new / path).chmod(0o400)  # an edit here would be lost at the next update
            old = link.resolve() if link.is_symlink() else None
            (new / ".link").symlink_to(new.name)
            os.replace(new / ".link", link)
        except OSError:
            shutil.rmtree(new, ignore_errors=True)
            raise
    except OSError as error:
        raise InputError(f"cannot write {link}: {error.strerror}") from None
    if old:
        _discard(old)


def remove(name: str) -> None:
    link = folder_of(name)
    copy = link.resolve()
    link.unlink()
    _discard(copy)


def _discard(copy: Path) -> None:
    if copy.parent == libraries_folder().resolve():  # the user may have pointed the link at a folder of their own
        shutil.rmtree(copy, ignore_errors=True)
