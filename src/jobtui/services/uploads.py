"""Which files of a project go to the cluster."""

from __future__ import annotations

import fnmatch
import os
from pathlib import Path

from jobtui.model.errors import InputError, Problem
from jobtui.model.spec import Files

ALWAYS_LEFT_OUT = (".git", ".venv", "__pycache__", ".ssh")
MAX_FILES = 100_000


def _matches(path: str, patterns: tuple[str, ...]) -> bool:
    """A pattern names a path from the top, or a file or folder at any depth."""
    parts = path.split("/")
    candidates = [*parts, *("/".join(parts[: n + 1]) for n in range(len(parts)))]
    cleaned = [pattern.removeprefix("./").strip("/") for pattern in patterns]
    return any(fnmatch.fnmatchcase(candidate, pattern) for pattern in cleaned for candidate in candidates)


def project_files(files: Files, origin: Path) -> dict[str, Path]:
    """By their path inside the run's copy. Links are copied as links."""
    if not files.upload:
        return {}
    top = (origin / os.path.expanduser(files.upload)).resolve()
    if top.is_file():
        return {os.path.basename(files.upload): top}
    left_out = (*files.exclude, *(name for name in ALWAYS_LEFT_OUT if name not in files.include))
    chosen: dict[str, Path] = {}
    for folder, subfolders, names in os.walk(top):
        inside = Path(folder).relative_to(top)
        subfolders[:] = sorted(name for name in subfolders if not _matches((inside / name).as_posix(), left_out))
        for name in subfolders + sorted(names):
            path, source = (inside / name).as_posix(), Path(folder, name)
            is_storable = source.is_symlink() or source.is_file() or source.is_dir()
            if is_storable and not _matches(path, left_out) and (not files.include or _matches(path, files.include)):
                chosen[path] = source
        if len(chosen) > MAX_FILES:
            raise InputError(
                Problem("files.upload", f"more than the limit of {MAX_FILES:,} files; use include or exclude")
            )
    if not chosen:
        raise InputError(Problem("files.upload", f"no file of {files.upload} is left to upload"))
    return chosen
