"""Getting an upload into a run's folder, by sending only what no earlier run holds."""

from __future__ import annotations

import os
import posixpath
import shlex
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timezone
from pathlib import Path

from jobtui.model.run_id import is_run_id
from jobtui.schedulers import runtime
from jobtui.services.cluster.connection import Cluster
from jobtui.services.code.snapshot import Snapshot
from jobtui.store import manifest
from jobtui.store.manifest import FOLDER, Manifest
from jobtui.transport.files import Source

LIST_FILE = "code.list"  # in the run's folder
NOT_AS_LISTED = 75  # the exit status by which delivery.sh asks for everything
WORTH_BORROWING = 16 * 1024  # bytes; a smaller file is sent faster than a process finds it elsewhere
MOST_BORROWED = 2000
MOST_RETIMED = 500  # files that were only touched; each takes a process, so beyond these the small ones travel

Held = dict[str, Manifest]  # by run, the newest first; only that one's list is whole


def delivery_functions() -> str:
    return runtime.folder_functions('"$PWD"') + Path(__file__).with_suffix(".sh").read_text()


def ask_held(cluster: Cluster, key: str) -> Held:
    functions = Path(__file__).with_suffix(".sh").read_text()
    script = f"{functions}\ncd {shlex.quote(cluster.runs.root)} && held {key} {WORTH_BORROWING}"
    lists = (part.splitlines() for part in f"\n{cluster.transport.run(script).text}".split("\n=")[1:])
    held = {posixpath.dirname(name): manifest.decode(lines) for name, *lines in lists}
    return {run: listed for run, listed in held.items() if is_run_id(run)}


def read_manifest(cluster: Cluster, run_id: str) -> Manifest:
    return manifest.decode(cluster.runs.read(run_id, LIST_FILE).decode(errors="replace").splitlines())


def nul_ended(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


def _as_touch_takes(nanoseconds: int) -> str:
    seconds, fraction = divmod(nanoseconds, 10**9)
    return f"{datetime.fromtimestamp(seconds, timezone.utc):%Y-%m-%dT%H:%M:%S}.{fraction:09}Z"


class Delivery:
    """What to send, and the sh text that makes the run's code from it."""

    def __init__(self, snapshot: Snapshot, held: Held) -> None:
        self._snapshot, self._wanted = snapshot, snapshot.manifest
        self._base, self._base_files = next(iter(held.items()), ("", {}))
        differing = {path: entry for path, entry in self._wanted.items() if self._base_files.get(path) != entry}
        touched = [path for path, entry in differing.items() if self._has_content(path, entry)]
        if len(touched) > MOST_RETIMED:
            touched = [path for path in touched if differing[path].size >= WORTH_BORROWING]
        self._touched = set(touched)
        lenders = {entry.content: (run, path) for run, files in reversed(held.items()) for path, entry in files.items()}
        large = [
            path for path, entry in differing.items() if entry.size >= WORTH_BORROWING and path not in self._touched
        ]
        borrowable = [path for path in large if differing[path].content in lenders]
        self._borrowed = {path: lenders[differing[path].content] for path in borrowable[:MOST_BORROWED]}
        if not touched and all(entry.mode == FOLDER for path, entry in self._wanted.items() if path not in differing):
            self._base, differing = "", self._wanted  # another project, so there is nothing to keep
        self._differing = differing
        self.lacking: Manifest = {
            path: entry for path, entry in differing.items() if path not in self._borrowed and path not in self._touched
        }

    def _has_content(self, path: str, entry: manifest.Entry) -> bool:
        return path in self._base_files and self._base_files[path].content == entry.content

    def entries(self) -> dict[str, Source]:
        copies = sorted({path.partition("/")[0] for path in self._wanted})
        entries: dict[str, Source] = {f".sent/{copy}": None for copy in copies}
        entries |= {f".sent/{path}": Path(self._snapshot.copies.files[path]) for path in self.lacking}
        if self._base:
            stale = {path: entry for path, entry in self._base_files.items() if self._wanted.get(path) != entry}
            gone = (path for path in stale if path not in self._touched)
            entries |= {".stale": nul_ended(gone), ".stale.list": f"-\n{manifest.encode(stale)}"}
        entries[LIST_FILE] = self._list_as_sent
        return entries

    def _list_as_sent(self) -> str:
        """Made after the files have gone. One that was written to meanwhile must not pass for what it was.

        The lines that the earlier run's list has already are added on the cluster.
        """
        unsure = {path: self._wanted[path]._replace(digest="?") for path in self._snapshot.written_to(self.lacking)}
        return manifest.encode(self._differing | unsure)

    def script(self, run_id: str) -> str:
        """It needs `delivery_functions`."""
        calls = [["start_from", self._base] if self._base else ["start_afresh"]]
        calls += [["lender", run] for run in sorted({run for run, _ in self._borrowed.values()} - {self._base})]
        calls += [["borrow", *lender, path] for path, lender in self._borrowed.items()]
        by_time: dict[int, list[str]] = defaultdict(list)
        for path in (*sorted(self._touched), *self._borrowed):
            by_time[self._wanted[path].modified].append(path)
        calls += [["set_time", _as_touch_takes(time), *paths] for time, paths in by_time.items()]
        calls.append(["expect", str(sum(entry.mode != FOLDER for entry in self._wanted.values()))])
        calls.append(["remember", self._snapshot.key, run_id])
        return "\n".join(map(shlex.join, calls))
