"""Axes whose values come from outside the spec: a table, files on the cluster, a generator, a seed."""

from __future__ import annotations

import csv
import fnmatch
import os
import posixpath
import shlex
from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from msgspec.structs import replace

from jobtui.formats.table.reader import MAX_VALUES, Table, parse_table
from jobtui.formats.text import MAX_TABLE_BYTES, read_text
from jobtui.model.errors import InputError, Problem, did_you_mean
from jobtui.model.sheet import column_named, columns_of, file_columns
from jobtui.model.spec import Spec
from jobtui.model.sweep import EXTERNAL, MAX_TASKS, Axis, Row, axis_fault, countable_axes, names_of, task_count
from jobtui.schedulers.placeholders import as_word
from jobtui.services.cluster.connection import Cluster

NOT_KNOWN_YET = "…"  # in place of a value that only the cluster can give
Fetch = Callable[[Spec, str, Axis], tuple[Row, ...]]


def with_seeds(spec: Spec) -> Spec:
    """The spec with a seed for each random axis that has none, so that its record repeats the draws."""
    sweep = {
        key: replace(axis, seed=int.from_bytes(os.urandom(4), "big")) if axis.random and axis.seed is None else axis
        for key, axis in spec.sweep.items()
    }
    return replace(spec, sweep=sweep, steps=tuple(map(with_seeds, spec.steps)))


def with_rows(spec: Spec, origin: Path, fetch: Fetch | None, notes: list[Problem] | None = None) -> Spec:
    """One step with its external axes as plain rows. Without `fetch`, one made-up row stands for the cluster's.

    What a table holds that is not a task is appended to `notes`.
    """
    sweep: dict[str, Axis] = {}
    room = MAX_TASKS // task_count(countable_axes(spec.sweep))
    for key, axis in spec.sweep.items():
        field, names = f"sweep.{key}", names_of(key)
        if axis.kind in EXTERNAL and not axis_fault(key, axis):
            try:
                table = _local_table(origin, axis, room) if axis.table else _cluster_table(spec, key, fetch)
            except InputError as error:
                raise InputError(Problem(field, str(error))) from None
            names, axis = table.names, Axis(rows=table.rows)
            if notes is not None:
                notes += [replace(note, field=field) for note in table.notes]
        if ",".join(names) in sweep:
            raise InputError(Problem(field, f"two axes set {', '.join(names)}"))
        sweep[",".join(names)] = axis
    return replace(spec, sweep=sweep)


def _local_table(origin: Path, axis: Axis, room: int) -> Table:
    path = origin / os.path.expanduser(axis.table)
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise InputError(f"{path} is a workbook; save its sheet as CSV")
    status = path.stat() if os.path.exists(path) else None
    version = status and (status.st_ino, status.st_mtime_ns, status.st_size)
    table = _read_table(path, room, axis.columns, version)
    if axis.key:
        _check_key(table, axis)
    return table


def _check_key(table: Table, axis: Axis) -> None:
    key = [column_named(name, table.names) for name in axis.key]
    if "" in key:
        name = axis.key[key.index("")]
        raise InputError(f"its key {name} is no column of {axis.table}{did_you_mean(name, table.names)}")
    [(values, count)] = Counter(columns_of(table.rows, table.names, key)).most_common(1)
    if count > 1:
        raise InputError(f"{count} rows of {axis.table} have the key {' '.join(values)!r}; a key names one row")


@lru_cache(4)
def _read_table(path: Path, room: int, columns: Row, version: object) -> Table:
    """The form checks at every key, so a file is read again only when its `version` changes."""
    return parse_table(read_text(path, MAX_TABLE_BYTES), str(path), room, columns)


def _cluster_table(spec: Spec, key: str, fetch: Fetch | None) -> Table:
    axis = spec.sweep[key]
    names = file_columns(key) if axis.files else names_of(key)
    made_up_row = (NOT_KNOWN_YET,) * len(names)
    return Table(names, fetch(spec, key, axis) if fetch else (made_up_row,))


def from_cluster(cluster: Cluster, agree: Callable[[str], bool]) -> Fetch:
    """`agree` is asked before a generator runs."""

    def fetch(spec: Spec, key: str, axis: Axis) -> tuple[Row, ...]:
        if axis.files:
            return _matching_files(cluster, spec.workdir, axis)
        if not agree(axis.command):
            raise InputError("its generator command was not run; --yes agrees to it")
        return _generated_rows(cluster, spec.workdir, axis, columns=len(names_of(key)))

    return fetch


def _output(cluster: Cluster, workdir: str, script: str) -> str:
    folder = shlex.quote(cluster.absolute(workdir, cluster.base_folder()))
    result = cluster.transport.run(f"cd {folder} || exit\n{script}", timeout=300)
    if len(result.stdout) > MAX_TABLE_BYTES or result.stdout.count(b"\n") > MAX_TASKS:
        raise InputError(f"its output is past the limit of {MAX_TASKS:,} lines or {MAX_TABLE_BYTES // 2**20} MiB")
    if result.status:
        raise InputError(result.stderr.strip()[-500:] or f"the command ended with exit code {result.status}")
    return result.text


def _matching_files(cluster: Cluster, workdir: str, axis: Axis) -> tuple[Row, ...]:
    """The path, name and stem of each."""
    pattern = as_word(axis.files, path=True, glob=True)
    listing = _output(cluster, workdir, f'for f in {pattern}; do if [ -e "$f" ]; then printf "%s\\0" "$f"; fi; done')
    rows = []
    for path in sorted(filter(None, listing.split("\0"))):
        name = posixpath.basename(path.rstrip("/"))
        if not any(fnmatch.fnmatchcase(text, unwanted) for unwanted in axis.exclude for text in (path, name)):
            rows.append((path, name, posixpath.splitext(name)[0]))
    if not rows:
        folder = cluster.absolute(workdir, cluster.base_folder())
        raise InputError(f"no file matches {axis.files}{f' in {folder}' * (axis.files[0] not in '/~')}")
    return tuple(rows)


def _generated_rows(cluster: Cluster, workdir: str, axis: Axis, *, columns: int) -> tuple[Row, ...]:
    # The status travels on descriptor 3, past the head that stops an endless generator.
    generator = f"{{ bash -c {shlex.quote(axis.command)} 3>&- 4>&-; echo $? >&3; }}"
    limited = f"{{ {generator} | head -n {MAX_TASKS + 1} | head -c {MAX_TABLE_BYTES + 1} >&4; }} 3>&1"
    output = _output(cluster, workdir, f'exec 4>&1; exit "$({limited})"')
    lines = [line for line in output.splitlines() if line.strip()]
    if not lines:
        raise InputError("its generator printed nothing")
    if columns == 1:
        return tuple(zip(lines))
    if len(lines) * columns > MAX_VALUES:
        raise InputError(f"more values than the limit of {MAX_VALUES:,}, rows times columns")
    separator = next((candidate for candidate in "\t," if candidate in lines[0]), " ")
    return tuple(map(tuple, csv.reader(lines, delimiter=separator, skipinitialspace=True)))
