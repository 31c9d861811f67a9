"""Output and metric paths that two tasks would share, where they run in one folder of the user's."""

from __future__ import annotations

import glob
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping
from fnmatch import fnmatchcase
from itertools import combinations

from jobtui.model.errors import Problem
from jobtui.model.spec import Spec
from jobtui.model.sweep import PLACEHOLDER, Axis, axis_rows, axis_size, countable_axes, expand, names_of, task_count

MOST_COMPARED = 120  # tasks whose patterns are compared pair by pair; that of task 1 also matches task 10's files
MOST_FILLED = 20_000  # tasks whose paths are written out; 1 and 12 join to the same text as 11 and 2
_WRITTEN = re.compile(r"""(?:(?<![>=-])>|\s(?:-o|--out\w*(?:[-_]\w+)?)[ =]) *["']?([^\s"';|<>()]+)""")
_WILD = re.compile(r"\[[\w!-]+\]|[*?]")


def result_paths(spec: Spec, is_in_place: bool) -> Iterator[tuple[str, str, str]]:
    """Of those that are not in a task's own folder: the field, the path as it is written, and where it leads."""
    outputs = [("files.outputs", output.path) for output in spec.files.outputs]
    for field, path in (*outputs, *(("metrics.files", path) for path in spec.metrics.files)):
        if path.startswith(("/", "~")):
            yield field, path, posixpath.normpath(path)
        elif is_in_place:
            yield field, path, posixpath.normpath(posixpath.join(spec.workdir, path))


def shared_path_problems(spec: Spec, is_in_place: bool) -> Iterator[Problem]:
    sweep = countable_axes(spec.sweep)
    if len(sweep) < len(spec.sweep):
        return  # it is checked once the cluster has given the rest
    for field, path, whole in result_paths(spec, is_in_place):
        if _is_shared(whole, sweep):
            yield Problem(field, _refusal("two tasks", path, "{index}"))
    for source in spec.files.inputs if is_in_place and sweep and not PLACEHOLDER.search(spec.workdir) else ():
        name = source.rstrip("/").rpartition("/")[2]
        if PLACEHOLDER.search(source) and not PLACEHOLDER.search(name):
            message = f"every task's input is named {name}, so they clash where tasks share a working folder"
            yield Problem("files.inputs", message, "error" if "://" in source else "warning")


def overwritten_by_answers(spec: Spec, answers: Collection[str]) -> Iterator[Problem]:
    """For a sweep in one folder. Its template's author may not have thought of several values for an answer."""
    axes = {name: axis for name, axis in spec.sweep.items() if name in answers and (axis.values or axis.range)}
    swept = [name for name, axis in axes.items() if axis_size(name, axis) > 1]
    for path in dict.fromkeys(_WRITTEN.findall(spec.command)):
        used = set(PLACEHOLDER.findall(f"{spec.workdir} {path}"))
        lacking = [name for name in swept if not used & {name, "index"}]
        if lacking and not path.startswith(("/dev/", "&")) and "$" not in path:
            message = f"the tasks for each {lacking[0]} seem to write the same {path}, in one folder"
            yield Problem("command", f"{message}; put {{{lacking[0]}}} in it, or submit them apart", "warning")


def shared_between_steps(steps: Mapping[str, tuple[Spec, bool]]) -> Iterator[tuple[str, Problem]]:
    """`steps` has each one's spec and whether it runs in place, parents first. Those that take turns may share."""
    before: dict[str, set[str]] = {}
    users: dict[str, list[str]] = {}
    for name, (spec, is_in_place) in steps.items():
        before[name] = set(spec.after).union(*(before[parent] for parent in spec.after))
        for field, path, whole in result_paths(spec, is_in_place):
            others = [step for step in users.get(whole, []) if step != name and step not in before[name]]
            if others and (
                not PLACEHOLDER.search(whole) or _filled(whole, spec.sweep) & _filled(whole, steps[others[0]][0].sweep)
            ):
                yield name, Problem(field, _refusal(f"the steps {others[0]} and {name}", path, "the step's name"))
            users.setdefault(whole, []).append(name)


def _refusal(sharers: str, path: str, addition: str) -> str:
    own_folders = (
        "" if path.startswith(("/", "~")) else ", or run in an upload, where each task has a folder of its own"
    )
    return f"{sharers} would share {path}; put {addition} in the path, here and in the command{own_folders}"


def _is_shared(path: str, sweep: Mapping[str, Axis]) -> bool:
    used, count = set(PLACEHOLDER.findall(path)), task_count(sweep)
    if "index" not in used and not all(_tells_apart(used, key, axis) for key, axis in sweep.items()):
        return True
    if len(used) > 1 and len(_filled(path, sweep)) < min(count, MOST_FILLED):
        return True
    patterns = sorted(_filled(path, sweep, MOST_COMPARED)) if _WILD.search(path) else ()
    return any(_matches(one, other) or _matches(other, one) for one, other in combinations(patterns, 2))


def _tells_apart(used: set[str], key: str, axis: Axis) -> bool:
    """Whether these parameters differ between any two of the axis's rows."""
    columns, size = [column for column, name in enumerate(names_of(key)) if name in used], axis_size(key, axis)
    if not columns or axis.range or axis.repeat or (size > MOST_FILLED and not (axis.rows or axis.values)):
        return bool(columns) or size == 1
    return len({tuple(row[column] for column in columns) for row in axis_rows(key, axis)}) == size


def _filled(path: str, sweep: Mapping[str, Axis], limit: int = MOST_FILLED) -> set[str]:
    tasks = expand(countable_axes(sweep), limit)
    pieces = PLACEHOLDER.split(path)
    filled = set()
    for index in tasks.indices:
        values = tasks.params(index) | {"index": str(index)}
        filled.add("".join(glob.escape(values.get(piece, piece)) if n % 2 else piece for n, piece in enumerate(pieces)))
    return filled


def _matches(pattern: str, other: str) -> bool:
    """Whether it matches the shortest name that the other does."""
    name = _WILD.sub(lambda wild: "" if wild[0] == "*" else wild[0].strip("[!]")[0], other)
    return name.count("/") == pattern.count("/") and fnmatchcase(name, pattern)
