"""Where jobtui's files are on this machine, and writing them so that a crash loses nothing."""

from __future__ import annotations

import os
import re
import tempfile
from pathlib import Path
from typing import Literal, NamedTuple

import jobtui_profiles
from jobtui.model.errors import InputError

Origin = Literal["project", "user", "lab", "shipped", "file"]


class Folder(NamedTuple):
    origin: Origin
    path: Path


class Found(NamedTuple):
    name: str
    origin: Origin
    path: Path


def config_folder() -> Path:
    from platformdirs.unix import Unix  # XDG on a Mac too, as terminal tools do

    return Unix("jobtui").user_config_path


def state_folder() -> Path:
    from platformdirs.unix import Unix

    return Unix("jobtui").user_state_path


def search_path() -> list[Folder]:
    """In order: the first that has a name wins."""
    here = Path.cwd()
    project = next((folder / ".jobtui" for folder in (here, *here.parents) if os.path.isdir(folder / ".jobtui")), None)
    labs = [Path(os.path.expanduser(entry)) for entry in os.environ.get("JOBTUI_PATH", "").split(os.pathsep) if entry]
    return [
        *([Folder("project", project)] if project else []),
        Folder("user", config_folder()),
        *(Folder("lab", lab) for lab in labs),
        Folder("shipped", Path(jobtui_profiles.__file__).parent),
    ]


def find_files(*subfolders: str) -> list[Found]:
    """Every YAML file in these subfolders along the search path, shadowed ones too."""
    return [
        Found(path.stem, folder.origin, path)
        for folder in search_path()
        for subfolder in subfolders
        if subfolder or folder.origin != "shipped"
        for path in sorted((folder.path / subfolder).glob("*.y*ml"))
    ]


def first_of_each(found: list[Found]) -> list[Found]:
    return sorted({file.name: file for file in reversed(found)}.values(), key=lambda file: file.name.lower())


def file_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w .+-]{0,99}", name):
        raise InputError(f"{name!r} cannot be a name; use up to 100 letters, digits, spaces and . + - _")
    return f"{name}.yaml"


def write_private(path: Path, text: str) -> None:
    """By rename, so that a reader or a crash sees the old file or the new one."""
    try:
        for folder in reversed(path.parents):  # `parents=True` would give only the last one this mode
            if not folder.is_dir():
                folder.mkdir(mode=0o700, exist_ok=True)
        descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=".new.")
        try:
            with open(descriptor, "w", encoding="utf-8") as file:
                file.write(text)
                file.flush()
                os.fsync(descriptor)
            os.replace(temporary, path)
        finally:
            Path(temporary).unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


class AlreadyExists(InputError):
    """Writing would replace something, and the user has not agreed to that."""


def write_new(path: Path, text: str, overwrite: bool) -> Path:
    if path.exists() and not overwrite:
        raise AlreadyExists(f"{path} exists; --force replaces it")
    write_private(path, text)
    return path
