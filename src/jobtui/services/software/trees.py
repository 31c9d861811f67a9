"""The files that a software file may name: those of an upload here, or those of a folder on the cluster."""

from __future__ import annotations

import os
import posixpath
import shlex
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Protocol

from jobtui.transport.base import Transport
from jobtui.transport.fresh import look

MOST_READ = 20 * 2**20  # bytes of a file
MOST_LISTED = 20_000  # files below a folder on the cluster


class Tree(Protocol):
    """Paths are normal, and start from its top."""

    def read(self, paths: Collection[str]) -> dict[str, bytes]:
        """Those that are files. Only the texts that may name further files are read; the others come empty."""

    def files_below(self, folder: str) -> list[str]: ...


def may_name_files(path: str) -> bool:
    name = posixpath.basename(path)
    return name == "setup.py" or name.endswith((".txt", ".in", ".toml", ".lock", ".cfg", ".yml", ".yaml"))


class UploadTree:
    def __init__(self, files: Mapping[str, str], copy: str) -> None:
        """`files` maps paths in the run's code to paths here."""
        inside = ((name.partition("/"), Path(path)) for name, path in files.items())
        self._files = {rest: path for (top, _, rest), path in inside if top == copy}

    def read(self, paths: Collection[str]) -> dict[str, bytes]:
        found = {path: self._files[path] for path in paths if path in self._files and self._files[path].is_file()}
        return {name: self._start_of(path) if may_name_files(name) else b"" for name, path in found.items()}

    def files_below(self, folder: str) -> list[str]:
        prefix = "" if folder == "." else f"{folder}/"
        return [name for name, path in self._files.items() if name.startswith(prefix) and path.is_file()]

    @staticmethod
    def _start_of(path: Path) -> bytes:
        with path.open("rb") as file:
            return file.read(MOST_READ)


class ClusterTree:
    def __init__(self, transport: Transport, top: str) -> None:
        self._transport, self._enter = transport, f"cd {shlex.quote(top)} 2>/dev/null || exit 0"

    def read(self, paths: Collection[str]) -> dict[str, bytes]:
        calls = (f"show {shlex.quote(path)} {MOST_READ * may_name_files(path)}" for path in paths)
        show = """show() {
  jobtui_refresh "./$1"; [ -f "./$1" ] || return 0
  printf %s "$1$mark"; [ "$2" = 0 ] || head -c "$2" "./$1"; printf %s "$mark"
}"""
        mark = os.urandom(8).hex()
        script = "\n".join([self._enter, f"mark={mark}", show, *calls])
        parts = look(self._transport, script).stdout.split(mark.encode())
        return {name.decode(): text for name, text in zip(parts[::2], parts[1::2], strict=False)}

    def files_below(self, folder: str) -> list[str]:
        skipped = r"\( -name '.?*' -o -name __pycache__ -o -name site-packages -o -name '*.egg-info' \) -prune"
        find = f"find {shlex.quote(f'./{folder}/')} -mindepth 1 {skipped} -o -type f -print 2>/dev/null"
        listed = self._transport.run(f"{self._enter}\n{find} | head -n {MOST_LISTED}").text
        return [posixpath.normpath(line) for line in listed.splitlines()]
