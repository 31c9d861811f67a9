"""Where a run of many packed tasks keeps its files, so that they do not fill a quota."""

from __future__ import annotations

import posixpath
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from jobtui.model.errors import InputError, Problem
from jobtui.model.plan import Step
from jobtui.services.cluster.connection import Cluster

WORTH_ASKING = 600  # files
MOST_AT_HOME = 10_000  # files, where the site has a work folder
_BOOKKEEPING, _RESULTS = 3, 2  # files a task: its claim and its logs; a folder with one output or metric file


class RunPlace(NamedTuple):
    folder: str
    notes: Sequence[Problem] = ()


def place_run(cluster: Cluster, id: str, steps: Sequence[Step]) -> RunPlace:
    """It refuses a run that cannot fit."""
    usual, needed = cluster.runs.folder(id), sum(map(_files_of, steps))
    if needed < WORTH_ASKING:
        return RunPlace(usual)
    first, work = cluster.runs.root, _runs_in_work_folder(cluster)
    free = _free_files(cluster, [first, work] if work else [first])
    has_room = {folder: count is None or needed <= count for folder, count in free.items()}
    is_too_large = needed > MOST_AT_HOME or 2 * needed > (free[first] or 2 * needed) or not has_room[first]
    if work and has_room[work] and is_too_large:
        note = f"its tasks may make {needed:,} files, so it is kept in {work}; fetch its results before any purge there"
        return RunPlace(posixpath.join(work, id), [Problem("runs", note, "note")])
    if has_room[first]:
        return RunPlace(usual)
    rooms = " and ".join(f"{folder} has room for {count:,} more" for folder, count in free.items())
    message = (
        f"its tasks may make {needed:,} files, but {rooms}. Make room with `jobtui clean`, split the sweep, "
        "or set `work_folder` or `runs` in the profile to a folder with a larger quota"
    )
    raise InputError(Problem("sweep", message))


def move_script(usual: str, folder: str) -> str:
    """sh text that takes a new run's folder to its place, and leaves a link. It may be run again."""
    usual, parent, folder = map(shlex.quote, (usual, posixpath.dirname(folder), folder))
    move = f"(umask 077 && mkdir -p {parent}) && rm -rf {folder} && mv {usual} {folder} && ln -s {folder} {usual}"
    return f"[ -L {usual} ] || {{ {move}; }} || {{ rm -rf {usual} {folder}; exit 1; }}"


def _files_of(step: Step) -> int:
    files = step.spec.files
    has_results = bool(files.upload or files.outputs or step.spec.metrics.files)
    return step.count * (_BOOKKEEPING + _RESULTS * has_results) if step.crew else 0


def _runs_in_work_folder(cluster: Cluster) -> str:
    """Empty unless that gets them out of the home folder."""
    profile = cluster.profile
    work = profile.work_folder and cluster.named_folder(profile.work_folder)
    if not work or cluster.is_at_home(work) or not cluster.is_at_home(cluster.runs.root):
        return ""
    return posixpath.join(work, "jobtui/runs", posixpath.basename(cluster.runs.root))


def _free_files(cluster: Cluster, folders: Sequence[str]) -> dict[str, int | None]:
    calls = "".join(f"free_files {shlex.quote(folder)}\n" for folder in folders)
    lines = cluster.transport.run(Path(__file__).with_suffix(".sh").read_text() + calls).checked().text.splitlines()
    return {folder: int(line) if line.isdecimal() else None for folder, line in zip(folders, lines, strict=True)}
