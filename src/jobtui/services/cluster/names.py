"""What users type in place of an id: a name, the start of an id, or `last`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from jobtui.model.errors import InputError
from jobtui.model.job import Job
from jobtui.services.cluster.connection import Cluster
from jobtui.store import run_names

LAST = "last"
_MOST_LISTED = 5


class Meant(NamedTuple):
    id: str
    note: str = ""  # where the words could have meant another too


def meant_by(cluster: Cluster, text: str, queue: Sequence[Job], exact: bool) -> Meant | None:
    """A whole name counts before the start of an id. With `exact`, a name that several share is refused."""
    if text == LAST:
        return next(map(Meant, run_names.newest(cluster.runs)), None)
    others = sorted((job for job in queue if job.name == text and not job.run), key=lambda job: -(job.submitted or 0))
    named = [*run_names.named(cluster.runs, text), *dict.fromkeys(job.family for job in others)]
    if len(named) > 1 and not exact:
        return Meant(named[0], f"{len(named)} runs are named {text}; this is {named[0]}")
    found = named or run_names.starting_with(cluster.runs, text)
    if len(found) > 1:
        listed = ", ".join(found[:_MOST_LISTED]) + (", …" if len(found) > _MOST_LISTED else "")
        raise InputError(f"{text} could mean more than one run; give one of these ids: {listed}")
    return Meant(found[0]) if found else None
