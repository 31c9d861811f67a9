"""The form's contents as typed, valid or not, and what can be said of them after each key."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec import Struct

from jobtui.model.errors import InputError, Problem
from jobtui.model.fields import read_partly, to_plain
from jobtui.model.run import Plan
from jobtui.model.spec import Spec
from jobtui.model.sweep import PLACEHOLDER
from jobtui.services import compose
from jobtui.services.cluster import Cluster
from jobtui.store import settings

PREVIEW_TASKS = 200
SHELF_SIZE = 10
T = TypeVar("T")


class Draft(Struct, frozen=True):
    plain: dict[str, Any] = {}
    origin: str = ""
    template: str = ""

    @classmethod
    def of(cls, source: compose.Source) -> Draft:
        return cls(to_plain(source.spec), str(source.origin), source.template)


def _recall(key: str, kind: type[T]) -> T:
    try:
        return msgspec.convert(settings.recall(key), kind)
    except msgspec.ValidationError:
        return kind()


class Drafts:
    """The draft on disk, and a shelf of those that gave way to it."""

    def __init__(self) -> None:
        self.kept = _recall("draft", Draft)
        self._taken_down = Draft()

    def keep(self, draft: Draft) -> None:
        if draft != self.kept:
            if (found := _recall("draft", Draft)) not in (self.kept, draft):  # another jobtui's
                self.shelve(found)
            settings.remember("draft", draft)
            self.kept = draft

    def shelve(self, draft: Draft) -> None:
        """One that was only looked at goes to the back, so that the next is reached."""
        if draft.plain:
            others = [other for other in _recall("earlier-drafts", list[Draft]) if other != draft][: SHELF_SIZE - 1]
            settings.remember("earlier-drafts", [*others, draft] if draft == self._taken_down else [draft, *others])

    def take_down(self) -> Draft:
        self._taken_down = next(iter(_recall("earlier-drafts", list[Draft])), Draft())
        return self._taken_down


class Assessment(NamedTuple):
    source: compose.Source  # without the fields that could not be read
    unreadable: list[Problem]
    verdict: compose.Verdict
    plan: Plan | None  # its sweeps cut short
    files: dict[str, str]


def assess(draft: Draft, cluster: Cluster) -> Assessment:
    spec, unreadable = read_partly(Spec, draft.plain)
    source = compose.Source(spec, Path(draft.origin), template=draft.template)
    verdict = compose.check(source, cluster)
    # What follows from a field being unreadable is not news.
    follow_on = [
        p for p in verdict.problems if any(f"{bad.field}.".startswith(f"{p.field}.") and p.field for bad in unreadable)
    ]
    problems = unreadable + [problem for problem in verdict.problems if problem not in follow_on]
    if not (spec.sweep or spec.steps):
        for name in sorted(set(PLACEHOLDER.findall(spec.command)) - {"index"})[:1]:
            problems.append(Problem("command", f"{{{name}}} stays as it is until Sweep gives it values", "note"))
    for key in (key for key, axis in spec.sweep.items() if axis.random and axis.seed is None):
        problems.append(Problem(f"sweep.{key}", "the draws shown are examples; set Seed to keep them", "note"))
    plan, files = None, {}
    if verdict.steps:
        try:
            plan = compose.make_plan(source, verdict, cluster.profile, PREVIEW_TASKS)
            files = cluster.scheduler.render(plan)
        except InputError as error:
            problems += error.problems
    return Assessment(source, unreadable, verdict._replace(problems=problems), plan, files)
