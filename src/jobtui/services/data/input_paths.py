"""The paths on the cluster that a step's tasks read, as patterns."""

from __future__ import annotations

import glob
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jobtui.model.plan import Step
from jobtui.model.sweep import PLACEHOLDER, with_values
from jobtui.services.cluster.connection import Cluster
from jobtui.services.plan.axes import NOT_KNOWN_YET

_WILD = re.compile(r"(\[[\w!-]+\]|[*?])")


class Wanted(NamedTuple):
    step: str
    column: str  # empty for one of files.inputs
    position: int  # of the first task that needs it
    as_given: str


def paths_of(
    cluster: Cluster, step: Step, base: str, has_upload: bool, columns: Sequence[str] = ()
) -> Iterator[tuple[str, Wanted]]:
    """Those of `files.inputs`, and the values of these parameters. A path within an upload is left out."""
    spec, tasks = step.spec, step.tasks
    sources = [source for source in spec.files.inputs if "://" not in source]
    varies = columns or any(map(PLACEHOLDER.search, [*sources, spec.workdir]))
    is_in_upload = has_upload and (
        step.inside_upload is not None if step.project else spec.workdir[:1] not in ("/", "~")
    )
    for position in range(step.count if varies and (sources or columns) else 1):
        values = tasks.params(position) | {"index": str(tasks.indices[position])}
        literal = {name: glob.escape(value) for name, value in values.items()}
        workdir = cluster.absolute(with_values(glob.escape(spec.workdir), literal), glob.escape(base))
        given = [("", with_values(source, literal), with_values(source, values)) for source in sources]
        given += [(name, literal[name], values[name]) for name in columns if values[name]]
        for column, path, shown in given:
            if (path.startswith(("/", "~")) or not is_in_upload) and NOT_KNOWN_YET not in path + workdir:
                yield cluster.absolute(path, workdir), Wanted(step.name, column, position, shown)


def as_shell_word(pattern: str) -> str:
    """Only its wildcards mean anything to the shell."""
    pieces = re.split(r"(\[[*?[]\])", pattern)
    return "".join(shlex.quote(piece[1]) if at % 2 else _with_wildcards(piece) for at, piece in enumerate(pieces))


def _with_wildcards(text: str) -> str:
    return "".join(piece if at % 2 else piece and shlex.quote(piece) for at, piece in enumerate(_WILD.split(text)))
