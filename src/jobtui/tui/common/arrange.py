"""Filtering and sorting rows."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from jobtui.model.group import Task
from jobtui.model.job import ACTIVE, Job
from jobtui.model.summary import Listed
from jobtui.policy.brief import BRIEFLY

T = TypeVar("T")
_STATE_ORDER = {
    state: n for n, state in enumerate(("running", "held", "pending", "failed", "unknown", "cancelled", "completed"))
}


def _number(row: Listed) -> int:
    group = row.group if isinstance(row, Job) else row.first_batch
    return int(group) if group.isdecimal() else 0


def _newest_active_first(row: Listed) -> int:
    return -((row.state in ACTIVE) << 64) - ((row.submitted or 0) << 30) - _number(row)


# Each key is one number or one string: sorting holds the GIL, and tuples would hold it several times longer.
ROW_SORTS: dict[str, Callable[[Listed], Any]] = {
    "newest, active first": _newest_active_first,
    "state": lambda row: _STATE_ORDER[row.state],
    "name": lambda row: row.name.lower(),
    "id": _number,
}
TASK_SORTS: dict[str, Callable[[Task], Any]] = {
    "number": lambda task: 0,
    "state": lambda task: _STATE_ORDER[task.job.state],
    "time": lambda task: -(task.job.elapsed(2**32) or 0),
}


def facts_of(row: Listed, field: str) -> str:
    """What a filter word is looked for in; `field` is what stood before its colon."""
    if isinstance(row, Job):
        if field:
            return {"name": row.name, "state": row.state, "id": row.id}.get(field, "")
        return f"{row.id} {row.name} {row.state} {row.reason} {BRIEFLY.get(row.cause, '')} {row.partition} {row.node}"
    labels = " ".join(f"{key}={value}" for key, value in row.labels.items())
    states = " ".join([row.state, row.outcome, *(state for state, count in row.tally.items() if count)])
    facts = {"name": row.name, "state": states, "id": f"{row.id} {row.first_batch}", "label": labels}
    return facts.get(field, "") if field else " ".join(facts.values())


def task_facts(task: Task, params: Mapping[str, str], field: str) -> str:
    settings = " ".join(f"{name}={value}" for name, value in params.items())
    return facts_of(task.job, field) + ("" if field else f" {task.step} {settings}")


def arranged(
    rows: Sequence[T],
    query: str,
    facts: Callable[[T, str], str],
    key: Callable[[T], Any],
    reverse: bool = False,
    test_for: Callable[[str], Callable[[T], bool] | None] = lambda word: None,
) -> list[T]:
    """Rows that hold every word of the query: `train state:fail label:project=meta`; `-word` leaves out.

    `test_for` gives the test that a word stands for, if it is more than text to look for.
    """
    for word in query.lower().split():
        is_wanted = not (word.startswith("-") and len(word) > 1)
        word = word if is_wanted else word[1:]
        if test := test_for(word):
            rows = [row for row in rows if test(row) == is_wanted]
            continue
        field, _, text = word.partition(":")
        field, text = (
            (field, text) if field in ("name", "state", "id", "label", "cluster") and ":" in word else ("", word)
        )
        rows = [row for row in rows if (text in facts(row, field).lower()) == is_wanted]
    ordered = sorted(rows, key=key)
    return ordered[::-1] if reverse else ordered
