"""How the code of a run differs from that of another, or from its folder now."""

from __future__ import annotations

import difflib
import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from jobtui.model.code import Code
from jobtui.model.errors import InputError
from jobtui.model.run_folder import CODE
from jobtui.policy.secret_variables import without_set_secrets
from jobtui.policy.secrets import looks_secret
from jobtui.services.cluster.connection import Cluster
from jobtui.services.code import provenance
from jobtui.services.code.delivery import read_manifest
from jobtui.services.code.snapshot import Snapshot
from jobtui.services.code.uploads import SHARED_COPY
from jobtui.store.manifest import FOLDER, LINK, Entry, Manifest
from jobtui.transport.files import read_ranges

LARGEST_COMPARED, MOST_COMPARED = 256 * 1024, 200  # bytes of one file; files. The rest are only named.
MOST_GIT_BYTES = 8 * 2**20
Kind = Literal["added", "removed", "changed"]


class FileChange(NamedTuple):
    path: str
    kind: Kind
    patch: str = ""  # as `diff -u` prints it; empty where the lines are not shown
    remark: str = ""  # why they are not, or what else differs


def unified(old: str, new: str, old_name: str, new_name: str) -> str:
    lines = difflib.unified_diff(_lines(old), _lines(new), old_name, new_name)
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)


def _lines(text: str) -> list[str]:
    return re.findall(r".*\n|.+", text)


def changed_paths(old: Manifest, new: Manifest) -> list[str]:
    """Of files and links. A folder changes only with what it holds."""
    old_files, new_files = (
        {path: entry.content for path, entry in _without_folders(each).items()} for each in (old, new)
    )
    return sorted(path for path in old_files | new_files if old_files.get(path) != new_files.get(path))


def _without_folders(manifest: Manifest) -> Manifest:
    return {path: entry for path, entry in manifest.items() if entry.mode != FOLDER}


def project_name(path: str) -> str:
    """A step's own copy stays in the name."""
    return path.removeprefix(f"{SHARED_COPY}/")


class SentFiles:
    """An upload as its run keeps it, whatever the jobs did to their working copy."""

    def __init__(self, cluster: Cluster, code: Code) -> None:
        self._cluster, self._folder = cluster, f"{cluster.runs.folder(code.kept_in)}/{CODE}"
        self.manifest = read_manifest(cluster, code.kept_in)
        if not self.manifest:
            raise InputError(f"the list of the files of {code.kept_in} is missing or damaged")

    def read(self, paths: Sequence[str]) -> list[bytes]:
        ranges = [(f"{self._folder}/{path}", 0, LARGEST_COMPARED) for path in paths]
        return read_ranges(self._cluster.transport, ranges)


class FilesHere:
    def __init__(self, snapshot: Snapshot) -> None:
        self._files, self.manifest = snapshot.copies.files, snapshot.manifest

    def read(self, paths: Sequence[str]) -> list[bytes]:
        return [Path(self._files[path]).read_bytes() for path in paths]


def between_uploads(old: SentFiles, new: SentFiles | FilesHere) -> list[FileChange]:
    paths = changed_paths(old.manifest, new.manifest)
    sides = _without_folders(old.manifest), _without_folders(new.manifest)
    remarks = {path: _why_unread(path, [side[path] for side in sides if path in side]) for path in paths}
    readable = [path for path in paths if not remarks[path]]
    remarks |= dict.fromkeys(readable[MOST_COMPARED:], "too many files differ to show its lines")
    contents = []
    for files, side in zip((old, new), sides, strict=True):
        wanted = [path for path in readable[:MOST_COMPARED] if path in side]
        contents.append(dict(zip(wanted, files.read(wanted), strict=True)))
    versions = list(zip(sides, contents, strict=True))
    return [
        _change(project_name(path), [_Version(side.get(path), read.get(path, b"")) for side, read in versions], remark)
        for path, remark in remarks.items()
    ]


class _Version(NamedTuple):
    entry: Entry | None
    data: bytes


def _why_unread(path: str, entries: Sequence[Entry]) -> str:
    if any(entry.mode == LINK for entry in entries):
        return "a link"
    if len(entries) == 2 and entries[0].digest == entries[1].digest:
        return f"mode {entries[0].mode} to {entries[1].mode}"
    if looks_secret(path):
        return "it may hold a secret"
    return "too large to compare" if any(entry.size > LARGEST_COMPARED for entry in entries) else ""


def _change(name: str, versions: Sequence[_Version], remark: str) -> FileChange:
    old, new = versions
    kind: Kind = "changed" if old.entry and new.entry else "added" if new.entry else "removed"
    if remark:
        return FileChange(name, kind, remark=remark)
    if any(each.entry and each.entry.size != len(each.data) for each in versions):
        return FileChange(name, kind, remark="the cluster no longer has its contents")
    if b"\0" in old.data or b"\0" in new.data:
        return FileChange(name, kind, remark="binary")
    names = f"a/{name}" if old.entry else os.devnull, f"b/{name}" if new.entry else os.devnull
    patch = unified(old.data.decode(errors="replace"), new.data.decode(errors="replace"), *names)
    return FileChange(name, kind, without_set_secrets(name, patch))


def between_commits(cluster: Cluster, folder: str, old: Code, new: Code | provenance.Provenance) -> list[FileChange]:
    """With their uncommitted changes, by the repository that holds this folder of the cluster."""

    def tree(code: Code | provenance.Provenance) -> str:
        if isinstance(code, provenance.Provenance):
            return f'tree_of {shlex.quote(code.checkout.commit)} "$aside/patch"'
        patch = f"{cluster.runs.folder(code.kept_in)}/{provenance.PATCH_FILE}"
        return shlex.join(["tree_of", code.git.commit if code.git else "", patch])

    script = f"""work_aside
cat >"$aside/patch" && old=$({tree(old)}) && new=$({tree(new)}) || exit
git diff-tree -r -z --name-status "$old" "$new" && printf '\\0\\0' &&
  git -c core.quotePath=false diff-tree -p "$old" "$new" | head -c {MOST_GIT_BYTES}"""
    stdin = [new.patch] if isinstance(new, provenance.Provenance) else []
    result = provenance.run_git(cluster.transport, folder, script, stdin)
    if result.status:
        raise InputError(f"git cannot compare them in {folder}: {result.stderr.strip()[-300:]}")
    listed, _, patch = result.stdout.partition(b"\0\0")
    words = listed.decode(errors="replace").split("\0")
    patches = iter(provenance.file_patches(patch.lstrip(b"\0")))
    changes = []
    for status, path in zip(words[::2], words[1::2], strict=False):
        parts = [next(patches, b"") for _ in range(2 if status == "T" else 1)]  # a file that became a link has two
        changes.append(_git_change(status, path, b"".join(parts).decode(errors="replace")))
    return changes


def _git_change(status: str, path: str, patch: str) -> FileChange:
    kind: Kind = "added" if status == "A" else "removed" if status == "D" else "changed"
    if looks_secret(path):
        return FileChange(path, kind, remark="it may hold a secret")
    _, has_lines, lines = without_set_secrets(path, patch).partition("\n--- ")
    remark = "binary" if "\nBinary files " in patch else "its mode" if "\nold mode " in patch else ""
    return FileChange(path, kind, f"--- {lines}") if has_lines else FileChange(path, kind, remark=remark)
