"""Looking runs up by something other than their whole id. Each answer has the newest first."""

from __future__ import annotations

import shlex

from jobtui.model.run_folder import CLAIM
from jobtui.model.run_id import is_run_id, slug_of
from jobtui.store.runs import RunStore

MOST_FOUND = 200


def newest(store: RunStore) -> list[str]:
    return _matching(store, "*")[:1]


def starting_with(store: RunStore, prefix: str) -> list[str]:
    """A sweep's extensions are a part of it, and no rivals."""
    found = _matching(store, f"{shlex.quote(prefix)}*")
    extensions = {journal.run.id for journal in store.open(found) if journal.run.extends in found} if found[1:] else ()
    return [id for id in found if id not in extensions]


def named(store: RunStore, name: str) -> list[str]:
    """An id holds only the plain letters of a name, so the records have the last word."""
    alike = _matching(store, f"{slug_of(name)}-??????")
    return [journal.run.id for journal in store.open(alike) if journal.run.name == name and not journal.run.extends]


def _matching(store: RunStore, pattern: str) -> list[str]:
    """A run's claim is made as it is submitted, and dates that to a fraction of a second."""
    listed = store.in_root(f"ls -td -- {pattern}/{CLAIM} | head -n {MOST_FOUND}").text
    found = (line.removesuffix(f"/{CLAIM}") for line in listed.splitlines())
    return [id for id in found if is_run_id(id)]
