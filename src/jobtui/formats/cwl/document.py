"""The shapes that CWL allows for the same thing: maps or lists, inline or in another file, packed or not."""

from __future__ import annotations

import os
from pathlib import Path

from jobtui.formats.entries import Branch
from jobtui.formats.limits import refuse

MAX_FILES = 200


class Documents:
    """The files of one import, each read once. Only local files are opened."""

    def __init__(self) -> None:
        self.roots: dict[Path, Branch] = {}

    def load(self, path: Path, where: str) -> Branch:
        if path not in self.roots:
            if len(self.roots) >= MAX_FILES:
                refuse(where, f"more than the limit of {MAX_FILES} files")
            self.roots[path] = Branch.load(path)
        return self.roots[path]

    @staticmethod
    def file_beside(reference: Branch, name: str) -> Path:
        path = reference.file.parent / name.removeprefix("file://")
        if not os.path.isfile(path):
            refuse(reference.where, f"{name} is not a file on this machine")
        return Path(os.path.normpath(path))

    def imported(self, entry: Branch) -> Branch:
        link = entry["$import"]
        name = link.text().partition("#")[0]  # a packed file's link to its own part has none
        return self.load(self.file_beside(link, name), link.where) if name else entry

    def process(self, run: Branch) -> Branch:
        """The tool or workflow that `run` holds or names."""
        run, fragment = self.imported(run), ""
        if isinstance(run.plain, str):
            name, _, fragment = run.text().partition("#")
            run = self.load(self.file_beside(run, name) if name else run.file, run.where)
        if not run["$graph"]:
            return run
        packed = {short(process["id"].text()): process for process in run["$graph"]}
        if (fragment or "main") not in packed and len(packed) > 1:
            refuse(run.where, f"$graph has no process with the id {fragment or 'main'}")
        return packed.get(fragment or "main") or next(iter(packed.values()))

    def keyed(self, entry: Branch, key: str) -> dict[str, Branch]:
        """A list of records that each hold `key`, or a map from that key."""
        entry = self.imported(entry)
        if isinstance(entry.plain, list):
            items = [self.imported(item) for item in entry]
            named = [(item.text() if isinstance(item.plain, str) else item[key].text(), item) for item in items]
        else:
            named = [(name, self.imported(item)) for name, item in entry.items()]
        return {name if key in ("envName", "propertyName") else short(name): item for name, item in named}


def short(name: str) -> str:
    """Without a namespace or the ids of the things around it."""
    return name.rpartition("#")[2].rpartition("/")[2].rpartition(":")[2]
