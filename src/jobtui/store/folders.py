"""Where jobtui's files are on this machine, and writing them so that a crash loses nothing."""

from __future__ import annotations

import contextlib
import os
import re
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

import jobtui_profiles
from jobtui.model.errors import InputError, Problem
from jobtui.model.library import Library

Origin = Literal["project", "user", "lab", "shipped", "file"]
LIBRARY_RECORD = "library.json"
_STORED = ("*.y*ml", "profiles/*.y*ml", "templates/*.y*ml", "templates/*/*.y*ml")


class Folder(NamedTuple):
    origin: Origin
    path: Path
    library: str = ""


class Found(NamedTuple):
    name: str
    origin: Origin
    path: Path
    library: str = ""  # the name of the library that it comes from


def config_folder() -> Path:
    from platformdirs.unix import Unix  # XDG on a Mac too, as terminal tools do

    return Unix("jobtui").user_config_path


def state_folder() -> Path:
    from platformdirs.unix import Unix

    return Unix("jobtui").user_state_path


def libraries_folder() -> Path:
    return state_folder() / "libraries"


def added_libraries() -> list[Library]:
    """In the order in which they were added, with a site's after the others."""
    found = []
    for record in libraries_folder().glob(f"[!.]*/{LIBRARY_RECORD}"):
        with contextlib.suppress(OSError, msgspec.DecodeError):  # a damaged one can be added again
            found.append(msgspec.json.decode(record.read_bytes(), type=Library))
    return sorted(found, key=lambda library: (library.is_site, library.added))


def search_path() -> list[Folder]:
    """In order: the first that has a name wins."""
    nearest = next(filter(_is_own, _project_folders()), None)
    return [
        *([Folder("project", nearest)] if nearest else []),
        Folder("user", config_folder()),
        *(Folder("lab", lab) for lab in _lab_folders()),
        *(Folder("lab", libraries_folder() / library.name, library.name) for library in added_libraries()),
        Folder("shipped", Path(jobtui_profiles.__file__).parent),
    ]


def _project_folders() -> list[Path]:
    """The nearest first."""
    here = Path.cwd()
    return [folder / ".jobtui" for folder in (here, *here.parents) if os.path.isdir(folder / ".jobtui")]


def _lab_folders() -> list[Path]:
    entries = os.environ.get("JOBTUI_PATH", "").split(os.pathsep)
    return [Path(os.path.expanduser(entry)) for entry in entries if entry]


def _is_own(path: Path) -> bool:
    """Whether the user or root owns it; for a link, also what it points to. Anyone can make /tmp/.jobtui."""
    try:
        return {os.lstat(path).st_uid, os.stat(path).st_uid} <= {os.geteuid(), 0}
    except OSError:
        return False


def _foreign_part(folder: Folder, file: Path) -> Path | None:
    """In a project's folder, the file or a folder on the way to it that someone else owns."""
    if folder.origin != "project":
        return None
    on_the_way = [path for path in (*reversed(file.parents), file) if path.is_relative_to(folder.path)]
    return next((path for path in on_the_way if not _is_own(path)), None)


def passed_over() -> list[Problem]:
    """A warning for each project folder, or file in one, that would count if it were the user's."""
    foreign: dict[Path, Path] = {}  # what is passed over -> its project folder
    for folder in _project_folders():
        if not _is_own(folder):
            foreign[folder] = folder
            continue
        files = (file for pattern in _STORED for file in sorted(folder.glob(pattern)) if file.exists())
        parts = (_foreign_part(Folder("project", folder), file) for file in files)
        foreign |= {part: folder for part in parts if part}
        break
    chosen = {os.path.realpath(lab) for lab in _lab_folders()}
    return [
        Problem(
            "", f"{path} is passed over, as another user owns it; to use it, add {folder} to JOBTUI_PATH", "warning"
        )
        for path, folder in foreign.items()
        if os.path.realpath(folder) not in chosen
    ]


def find_files(*subfolders: str) -> list[Found]:
    """Every YAML file in these subfolders along the search path, shadowed ones too."""
    return [
        Found(path.stem, folder.origin, path, folder.library)
        for folder in search_path()
        for subfolder in subfolders
        if subfolder or folder.origin != "shipped"
        for path in sorted((folder.path / subfolder).glob("*.y*ml"))
        if not _foreign_part(folder, path)
    ]


def not_found(message: str) -> InputError:
    """For a name that no folder has. It may be in one that was passed over."""
    return InputError("\n".join([message, *map(str, passed_over())]))


def first_of_each(found: list[Found]) -> list[Found]:
    return sorted({file.name: file for file in reversed(found)}.values(), key=lambda file: file.name.lower())


def reachable(found: list[Found]) -> list[Found]:
    """The first of each name. A library's file that is hidden by another goes by LIBRARY/NAME."""
    first = first_of_each(found)
    winners = {(file.library, file.name) for file in first}
    hidden = [file for file in found if file.library and (file.library, file.name) not in winners]
    return first + first_of_each([file._replace(name=full_name(file)) for file in hidden])


def full_name(file: Found) -> str:
    return f"{file.library}/{file.path.stem}" if file.library else file.name


def file_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w .+-]{0,99}", name):
        raise InputError(f"{name!r} cannot be a name; use up to 100 letters, digits, spaces and . + - _")
    return f"{name}.yaml"


def write_private(path: Path, text: str) -> None:
    _write(path, text, 0o600, 0o700)


def write_shared(path: Path, text: str) -> None:
    """For a file that is meant for others. It gets the mode that the umask gives, as from any other program."""
    _write(path, text, 0o666, 0o777)


def _write(path: Path, text: str, file_mode: int, folder_mode: int) -> None:
    """By rename, so that a reader or a crash sees the old file or the new one."""
    try:
        for folder in reversed(path.parents):  # `parents=True` would give only the last one this mode
            if not folder.is_dir():
                folder.mkdir(mode=folder_mode, exist_ok=True)
        temporary = path.with_name(f".new.{os.urandom(6).hex()}")
        descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, file_mode)
        try:
            with open(descriptor, "w", encoding="utf-8") as file:
                file.write(text)
                file.flush()
                os.fsync(descriptor)
            os.replace(temporary, path)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


class AlreadyExists(InputError):
    """Writing would replace something, and the user has not agreed to that."""


def write_new(path: Path, text: str, overwrite: bool) -> Path:
    if path.exists() and not overwrite:
        raise AlreadyExists(f"{path} exists", advice="--force replaces it")
    write_private(path, text)
    return path
