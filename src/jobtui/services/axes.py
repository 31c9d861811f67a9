"""Axes whose values come from outside the spec: a table, files on the cluster, a generator, a seed."""

from __future__ import annotations

import csv
import fnmatch
import os
import posixpath
import shlex
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from msgspec.structs import replace

from jobtui.formats.table import parse_table
from jobtui.formats.text import MAX_TABLE_BYTES, read_text
from jobtui.model.errors import InputError, Problem
from jobtui.model.spec import Spec
from jobtui.model.sweep import EXTERNAL, MAX_TASKS, Axis, Row, axis_fault, names_of, task_count
from jobtui.schedulers.placeholders import as_word
from jobtui.services.cluster import Cluster

Fetch = Callable[[Spec, str, Axis], tuple[Row, ...]]


def with_seeds(spec: Spec) -> Spec:
    """The spec with a seed for each random axis that has none, so that its record repeats the draws."""
    sweep = {
        key: replace(axis, seed=int.from_bytes(os.urandom(4), "big")) if axis.random and axis.seed is None else axis
        for key, axis in spec.sweep.items()
    }
    return replace(spec, sweep=sweep, steps=tuple(map(with_seeds, spec.steps)))


@lru_cache(4)
def _table(path: Path, room: int, stamp: object) -> tuple[Row, tuple[Row, ...]]:
    return parse_table(read_text(path, MAX_TABLE_BYTES), str(path), room)


def with_rows(spec: Spec, origin: Path, fetch: Fetch | None) -> Spec:
    """One step with its external axes as plain rows. Without `fetch`, one made-up row stands for the cluster's."""
    sweep: dict[str, Axis] = {}
    countable = {
        key: axis for key, axis in spec.sweep.items() if axis.kind not in EXTERNAL and not axis_fault(key, axis)
    }
    for key, axis in spec.sweep.items():
        names = names_of(key)
        try:
            if axis_fault(key, axis):
                pass
            elif axis.table:
                path = origin / os.path.expanduser(axis.table)
                stamp = os.path.exists(path) and (path.stat().st_mtime_ns, path.stat().st_size)
                names, rows = _table(path, MAX_TASKS // task_count(countable), stamp)
                axis = Axis(rows=rows)
            elif axis.files or axis.command:
                names = (key, f"{key}_name", f"{key}_stem") if axis.files else names
                axis = Axis(rows=fetch(spec, key, axis) if fetch else (("…",) * len(names),))
            if ",".join(names) in sweep:
                raise InputError(f"two axes set {', '.join(names)}")
        except InputError as error:
            raise InputError(Problem(f"sweep.{key}", str(error))) from None
        sweep[",".join(names)] = axis
    return replace(spec, sweep=sweep)


def from_cluster(cluster: Cluster, agree: Callable[[str], bool]) -> Fetch:
    """`agree` is asked before a generator runs."""

    def output(spec: Spec, script: str) -> str:
        folder = shlex.quote(cluster.absolute(spec.workdir, cluster.base_folder()))
        result = cluster.transport.run(f"cd {folder} || exit\n{script}", timeout=300)
        if len(result.stdout) > MAX_TABLE_BYTES or result.stdout.count(b"\n") > MAX_TASKS:
            raise InputError(f"its output is past the limit of {MAX_TASKS:,} lines or {MAX_TABLE_BYTES // 2**20} MiB")
        if result.status:
            raise InputError(result.stderr.strip()[-500:] or f"the command ended with exit code {result.status}")
        return result.text

    def fetch(spec: Spec, key: str, axis: Axis) -> tuple[Row, ...]:
        if axis.files:
            pattern = as_word(axis.files, path=True, glob=True)
            listing = output(spec, f'for f in {pattern}; do if [ -e "$f" ]; then printf "%s\\0" "$f"; fi; done')
            paths = sorted(filter(None, listing.split("\0")))
            named = [(path, posixpath.basename(path.rstrip("/"))) for path in paths]
            kept = [
                pair for pair in named if not any(fnmatch.fnmatchcase(text, no) for no in axis.exclude for text in pair)
            ]
            if not kept:
                raise InputError(f"no file matches {axis.files}")
            return tuple((path, name, posixpath.splitext(name)[0]) for path, name in kept)
        if not agree(axis.command):
            raise InputError("its generator command was not run; --yes agrees to it")
        # The status travels on descriptor 3, past the head that stops an endless generator.
        generator = f"{{ bash -c {shlex.quote(axis.command)} 3>&- 4>&-; echo $? >&3; }}"
        limited = f"{{ {generator} | head -n {MAX_TASKS + 1} | head -c {MAX_TABLE_BYTES + 1} >&4; }} 3>&1"
        lines = [line for line in output(spec, f'exec 4>&1; exit "$({limited})"').splitlines() if line.strip()]
        if not lines:
            raise InputError("its generator printed nothing")
        if len(names_of(key)) == 1:
            return tuple(zip(lines))
        separator = "\t" if "\t" in lines[0] else "," if "," in lines[0] else " "
        return tuple(map(tuple, csv.reader(lines, delimiter=separator, skipinitialspace=True)))

    return fetch
