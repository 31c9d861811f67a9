"""Bringing a run's kept outputs and its logs to this machine."""

from __future__ import annotations

import filecmp
import os
import shlex
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from jobtui.model.errors import ClusterError, InputError
from jobtui.model.group import Group
from jobtui.model.run import OUTPUTS
from jobtui.services.cluster import Cluster
from jobtui.services.logs import log_path, with_log_paths
from jobtui.store.folders import AlreadyExists
from jobtui.transport.base import Transport
from jobtui.transport.files import Progress, read_ranges, sizes

FILES_PER_TRIP, FIRST_BYTES = 128, 64 * 1024  # most files are small, so their starts travel together
BYTES_PER_TRIP = FILES_PER_TRIP * FIRST_BYTES

_LIST = f"""\
find {OUTPUTS} logs -type f -exec ls -lnq {{}} + | awk '{{ n += $5 }} END {{ printf "%.0f\\n", n }}'
find {OUTPUTS} logs -type f \\( -perm -100 -exec printf 'x%s\\0' {{}} + -o -exec printf 'r%s\\0' {{}} + \\)"""


class _File(NamedTuple):
    name: str  # inside the user's folder
    source: str
    is_program: bool = False


def fetch_run(cluster: Cluster, group: Group, folder: Path, force: bool, progress: Progress | None = None) -> list[str]:
    """Fills outputs/ and logs/ in `folder`, and returns the files' names. A refusal leaves it as it was."""
    kept, kept_bytes = _in_run_folder(cluster.transport, group.folder) if group.folder else ([], 0)
    logs, log_bytes = _logs_elsewhere(cluster, group)
    files = kept + logs
    if not files:
        raise InputError(f"{group.id} has no outputs or logs yet")
    try:
        for file in files:
            _check_place(folder, file.name)
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".fetch.") as staging:
            copies = {file: Path(staging, str(number)) for number, file in enumerate(files)}
            done = 0
            for file, data in _contents(cluster.transport, files):
                mode = 0o777 if file.is_program else 0o666
                with open(os.open(copies[file], os.O_WRONLY | os.O_CREAT | os.O_APPEND, mode), "wb") as copy:
                    done += copy.write(data)
                if progress:
                    progress(done, max(done, kept_bytes + log_bytes))
            _move_in({folder / file.name: copy for file, copy in copies.items()}, force)
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None
    return sorted(file.name for file in files)


def _in_run_folder(transport: Transport, run: str) -> tuple[list[_File], int]:
    listing = transport.run(f"cd {shlex.quote(run)} || exit\n{_LIST}").checked().stdout
    total, _, entries = os.fsdecode(listing).partition("\n")
    files = []
    for entry in entries.split("\0")[:-1]:
        top, _, rest = entry[1:].partition("/")
        files.append(_File(f"{'outputs' if top == OUTPUTS else 'logs'}/{rest}", f"{run}/{entry[1:]}", entry[0] == "x"))
    return files, int(total)


def _logs_elsewhere(cluster: Cluster, group: Group) -> tuple[list[_File], int]:
    """Those of a job that names its own."""
    names: dict[str, str] = {}
    for job in with_log_paths(cluster, group, [task.job for task in group.tasks()]):
        for suffix in ("out", "err"):
            path = log_path(cluster, job, group.folder, suffix == "err")
            if path and not (group.folder and path.startswith(f"{group.folder}/logs/")):
                names.setdefault(path, f"logs/{job.id}.{suffix}")
    found = sizes(cluster.transport, map(shlex.quote, names)) if names else {}
    return [_File(names[path], path) for path in names if path in found], sum(found.values())


def _check_place(folder: Path, name: str) -> None:
    if ".." in name.split("/"):
        raise ClusterError(f"the cluster listed {name!r}, which is not a file of the run")
    target = folder / name
    if not target.parent.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{target.parent} is a link that leads out of {folder}; nothing was fetched")
    if target.is_dir() and not target.is_symlink():
        raise InputError(f"{target} is a folder, and the run has a file of that name; nothing was fetched")


def _contents(transport: Transport, files: list[_File]) -> Iterator[tuple[_File, bytes]]:
    for start in range(0, len(files), FILES_PER_TRIP):
        batch = files[start : start + FILES_PER_TRIP]
        starts = read_ranges(transport, [(file.source, 0, FIRST_BYTES) for file in batch])
        for file, data in zip(batch, starts, strict=True):
            yield file, data
            offset = asked = FIRST_BYTES
            while len(data) == asked:
                asked = BYTES_PER_TRIP
                [data] = read_ranges(transport, [(file.source, offset, asked)])
                offset += len(data)
                yield file, data


def _move_in(copies: dict[Path, Path], force: bool) -> None:
    """A rename replaces a link itself, never what it points to."""
    changed = {
        target: copy
        for target, copy in copies.items()
        if not (target.is_file() and filecmp.cmp(target, copy, shallow=False))
    }
    if not force and (taken := next(filter(os.path.lexists, changed), None)):
        raise AlreadyExists(f"{taken} exists and differs; --force replaces it")
    for target, copy in changed.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        copy.replace(target)
