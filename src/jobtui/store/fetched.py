"""The record that a fetch leaves in its folder: what it brought, so that it is neither brought nor uploaded again."""

from __future__ import annotations

import json
import os
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

RECORD = ".jobtui-fetched"
STAGING = ".jobtui-fetching."  # how the name of the folder starts that a fetch unpacks into


class Record(NamedTuple):
    run: str
    here: dict[str, str]  # by the name in the folder: the file's stamp as it was left
    there: dict[str, str]  # by the path on the cluster: its stamp there
    others: list[str]  # the names that fetches of other runs left
    holders: dict[str, str] = {}  # by the path on the cluster: the later submission whose try it was taken from

    def of_run(self, run: str, also: Collection[str] = ()) -> Record:
        """An earlier release may have fetched the run under the id of one of its reruns."""
        is_same = self.run == run or self.run in also
        return self._replace(run=run) if is_same else Record(run, {}, {}, sorted({*self.others, *self.here}))


def stamp(path: str | Path) -> str:
    """Empty if it is not there."""
    try:
        status = os.lstat(path)
    except OSError:
        return ""
    return f"{status.st_size}:{status.st_mtime_ns}"


def read(folder: Path) -> Record:
    """A missing or damaged one says that nothing was fetched, which only makes the next fetch more careful."""
    try:
        plain = json.loads((folder / RECORD).read_bytes())
        return Record(
            str(plain["run"]),
            dict(plain["here"]),
            dict(plain["there"]),
            list(map(str, plain["others"])),
            dict(plain.get("holders", {})),
        )
    except (OSError, ValueError, KeyError, TypeError):
        return Record("", {}, {}, [])


def write(folder: Path, record: Record, staging: Path) -> None:
    """It does not wait for the disk, which has just been given many files. Losing it loses no result."""
    (staging / RECORD).write_text(json.dumps({"version": 1} | record._asdict()))
    (staging / RECORD).replace(folder / RECORD)


def brought(folder: Path) -> set[str]:
    """The files that fetches have put into a folder, and the folders on the way to them."""
    record = read(folder)
    names = {RECORD, *record.here, *record.others}
    parents = names
    while parents := {name.rpartition("/")[0] for name in parents} - names - {""}:
        names |= parents
    return names
