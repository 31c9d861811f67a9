"""Looking runs up by something other than their whole id. Each answer has the newest first."""

from __future__ import annotations

import shlex
from collections.abc import Iterable

from jobtui.model.run import Run
from jobtui.model.run_folder import CLAIM
from jobtui.model.run_id import is_run_id, slug_of
from jobtui.store.runs import RunStore

MOST_FOUND = 200


def newest(store: RunStore) -> list[str]:
    return _matching(store, "*")[:1]


def starting_with(store: RunStore, prefix: str) -> list[str]:
    found = _matching(store, f"{shlex.quote(prefix)}*")
    return _first_submissions(journal.run for journal in store.open(found)) if found[1:] else found


def named(store: RunStore, name: str) -> list[str]:
    """An id holds only the plain letters of a name, so the records have the last word."""
    alike = _matching(store, f"{slug_of(name)}-??????")
    return _first_submissions(journal.run for journal in store.open(alike) if journal.run.name == name)


def _first_submissions(runs: Iterable[Run]) -> list[str]:
    """What has joined a run is a part of it, and no rival."""
    return list(dict.fromkeys(run.joins or run.extends or run.id for run in runs))


def _matching(store: RunStore, pattern: str) -> list[str]:
    """A run's claim is made as it is submitted, and dates that to a fraction of a second."""
    listed = store.in_root(f"ls -td -- {pattern}/{CLAIM} | head -n {MOST_FOUND}").text
    found = (line.removesuffix(f"/{CLAIM}") for line in listed.splitlines())
    return [id for id in found if is_run_id(id)]
