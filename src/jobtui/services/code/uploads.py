"""Which files of a project go to the cluster."""

from __future__ import annotations

import fnmatch
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from jobtui.model.code import Uploaded
from jobtui.model.errors import InputError, Problem
from jobtui.services.code import git
from jobtui.store import fetched

ALWAYS_LEFT_OUT = (".git", ".venv", "__pycache__", ".ssh")
SHARED_COPY = "project"  # in the run's folder
MAX_FILES = 100_000


def matcher(patterns: Sequence[str]) -> Callable[[str], bool]:
    """A pattern names a path from the top, or a file or folder at any depth. After ./ or / it does only the first."""
    anywhere = _any_of(pattern.strip("/") for pattern in patterns if not pattern.startswith(("./", "/")))
    from_top = [pattern.removeprefix("./").strip("/") for pattern in patterns if pattern.startswith(("./", "/"))]
    at_depth = {
        depth: _any_of(each for each in from_top if each.count("/") == depth)
        for depth in {each.count("/") for each in from_top}
    }

    def matches(path: str) -> bool:
        is_anchored = (match := at_depth.get(path.count("/"))) and match(path)
        return bool(is_anchored or anywhere(path) or anywhere(path.rpartition("/")[2]))

    return matches


def _any_of(patterns: Iterable[str]) -> Callable[[str], object]:
    return re.compile("|".join(map(fnmatch.translate, patterns)) or "(?!)").match


def top_of(choice: Uploaded, origin: Path) -> Path:
    return (origin / os.path.expanduser(choice.upload)).resolve()


def _ways_to(path: Path) -> tuple[str, str]:
    """It may be a link, and then both that and its target are meant."""
    return os.path.join(os.path.realpath(path.parent), path.name), os.path.realpath(path)


def holds(choice: Uploaded, top: Path, path: str) -> bool:
    """Whether an upload takes this file, without listing the others."""
    return _takes_by_name(choice, path) and not (choice.gitignore and git.git(top, "check-ignore", "--", path))


def _on_the_way(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[: length + 1]) for length in range(len(parts))]


def _left_out_by(choice: Uploaded) -> Callable[[str], bool]:
    return matcher([*choice.exclude, *set(ALWAYS_LEFT_OUT).difference(choice.include)])


def _takes_by_name(choice: Uploaded, path: str) -> bool:
    is_included = not choice.include or any(map(matcher(choice.include), _on_the_way(path)))
    return is_included and not any(map(_left_out_by(choice), _on_the_way(path)))


class Project:
    """The files that one upload takes. Links are copied as links."""

    def __init__(self, choice: Uploaded, origin: Path) -> None:
        self.choice, self.top = choice, top_of(choice, origin)
        self.files: dict[str, str] = {}  # the path inside the run's copy -> the path here; a folder comes first
        self.ignored: list[str] = []  # what is taken although git ignores it
        self.empty_submodules: list[str] = []
        self._ignored_by_git: set[str] = set()
        self._fetched: set[str] = set()
        self._is_left_out = _left_out_by(choice)
        self._is_included = matcher(choice.include)
        self._data = {path for source in choice.data for path in _ways_to(origin / os.path.expanduser(source))}
        if self.top.is_file():
            self.files[os.path.basename(choice.upload)] = str(self.top)
        else:
            self._take_folder(str(self.top), "", is_included=not choice.include)
        if not self.files:
            raise InputError(Problem("files.upload", f"no file of {choice.upload} is left to upload"))

    def would_take(self, path: str) -> bool:
        """By its name, for a file that is not there."""
        is_data = any(str(self.top / each) in self._data for each in _on_the_way(path))
        return not is_data and _takes_by_name(self.choice, path)

    def _take_folder(self, folder: str, prefix: str, is_included: bool) -> None:
        try:
            entries = {entry.name: entry for entry in os.scandir(folder)}
        except OSError as error:
            if prefix and not (is_included or self._may_include_below(prefix)):
                return
            advice = "; files.exclude leaves it out" if prefix else ""
            raise InputError(Problem("files.upload", f"cannot read {folder}: {error.strerror}{advice}")) from None
        if ".gitmodules" in entries:
            self._note_empty_submodules(folder, prefix)
        if not prefix or ".git" in entries:
            self._ignored_by_git.update(prefix + path for path in self._ask_git(Path(folder)))
        if fetched.RECORD in entries:
            self._fetched.update(prefix + path for path in fetched.brought(Path(folder)))
        for name in sorted(entries):
            self._take(entries[name], prefix + name, is_included)

    def _may_include_below(self, prefix: str) -> bool:
        """A pattern without a slash matches at any depth."""
        plain = (pattern.removeprefix("./").strip("/") for pattern in self.choice.include)
        return any(
            "/" not in path or fnmatch.fnmatch(prefix.partition("/")[0], path.partition("/")[0]) for path in plain
        )

    def _note_empty_submodules(self, folder: str, prefix: str) -> None:
        with suppress(OSError):
            listed = Path(folder, ".gitmodules").read_text(errors="replace")
            for path in re.findall(r"(?m)^\s*path\s*=\s*(.*\S)", listed):
                is_empty = os.path.isdir(f"{folder}/{path}") and not os.listdir(f"{folder}/{path}")
                self.empty_submodules += [prefix + path] if is_empty and self.would_take(prefix + path) else []

    def _take(self, entry: os.DirEntry[str], path: str, is_included: bool) -> None:
        is_included = is_included or self._is_included(path)
        if not self._is_wanted(entry, path, is_included):
            return
        self.files[path] = entry.path
        if len(self.files) > MAX_FILES:
            message = f"more than the limit of {MAX_FILES:,} files; use files.include, files.exclude or files.gitignore"
            raise InputError(Problem("files.upload", message))
        if entry.is_dir(follow_symlinks=False):
            self._fill_or_drop(entry.path, path, is_included)
        if path in self._ignored_by_git and path in self.files:
            self.ignored.append(path)

    def _is_wanted(self, entry: os.DirEntry[str], path: str, is_included: bool) -> bool:
        if entry.name.startswith(fetched.STAGING) or self._is_left_out(path) or entry.path in self._data:
            return False
        if self.choice.gitignore and path in self._ignored_by_git:
            return False
        if entry.is_dir(follow_symlinks=False):
            return True  # even if it is not included itself, since something in it may be
        is_storable = entry.is_symlink() or entry.is_file()
        is_unasked_result = path in self._fetched and not self.choice.include
        return is_included and is_storable and not is_unasked_result

    def _fill_or_drop(self, folder: str, path: str, is_included: bool) -> None:
        """A folder of which nothing is taken stays only if it is included itself, and is not one of results."""
        count_before = len(self.files)
        self._take_folder(folder, f"{path}/", is_included)
        is_empty = len(self.files) == count_before
        held_results = path in self._fetched or f"{path}/{fetched.RECORD}" in self._fetched
        if is_empty and (held_results or not is_included):
            del self.files[path]

    def _ask_git(self, folder: Path) -> set[str]:
        """Where the spec does not say, the answer serves only for a warning."""
        if self.choice.gitignore is False or not (self.choice.gitignore or git.repository_of(folder)):
            return set()
        ignored = git.ignored(folder)
        if ignored is None and self.choice.gitignore:
            message = (
                f"git is missing or cannot read {folder}, so what it ignores is not known; use files.exclude instead"
            )
            raise InputError(Problem("files.gitignore", message))
        return ignored or set()


class Copies:
    """Steps share one copy. One whose upload has another file under a name that is taken gets a copy of its own."""

    def __init__(self, uploads: Mapping[str, Uploaded], origin: Path) -> None:
        self.files: dict[str, str] = {}  # the path in the run's folder -> the path here
        self.projects: list[Project] = []
        self.folder_of: dict[str, str] = {}  # for the steps that do not run in SHARED_COPY
        folders: dict[Uploaded, str] = {}
        for step, choice in uploads.items():
            if choice not in folders:
                project = Project(choice, origin)
                folders[choice] = f"{SHARED_COPY}.{step}" if self._clashes(project) else SHARED_COPY
                self.files |= {f"{folders[choice]}/{name}": path for name, path in project.files.items()}
                self.projects.append(project)
            if folders[choice] != SHARED_COPY:
                self.folder_of[step] = folders[choice]

    def _clashes(self, project: Project) -> bool:
        taken = ((self.files.get(f"{SHARED_COPY}/{name}"), path) for name, path in project.files.items())
        return any(other and other != path and not (_is_folder(other) and _is_folder(path)) for other, path in taken)


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)
