"""Asking git on this machine about a folder."""

from __future__ import annotations

import os
import subprocess
import tempfile
from pathlib import Path


def repository_of(folder: Path) -> Path | None:
    """The top of the git repository that holds this folder. It needs no git."""
    folder = folder.resolve()
    return next((each for each in (folder, *folder.parents) if os.path.exists(each / ".git")), None)


def git(folder: Path, *words: str) -> bytes | None:
    """What git prints; None if it fails or is not installed. It takes no lock that the user's own git would meet."""
    command = ["git", "--no-optional-locks", "-C", str(folder), *words]
    try:
        result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    except OSError:
        return None
    return None if result.returncode else result.stdout


def ignored(folder: Path) -> set[str] | None:
    """What git ignores below this folder, by the path from it; a folder stands for all in it. None if git cannot say.

    Outside a repository, and in a folder that its repository ignores whole, the folder's own .gitignore files count.
    """
    question = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    repository = repository_of(folder)
    if repository and (repository == folder or git(folder, "check-ignore", "-q", ".") is None):
        listed = git(folder, *question)
    else:
        with tempfile.TemporaryDirectory() as empty:
            git(Path(empty), "init", "--quiet", "--template=")
            listed = git(folder, f"--git-dir={empty}/.git", "--work-tree=.", *question)
    if listed is None and (repository or os.path.exists(folder / ".gitignore")):
        return None
    return {path.rstrip("/") for path in os.fsdecode(listed or b"").split("\0") if path}
