"""The form's contents as typed, valid or not, and what can be said of them after each key."""

from __future__ import annotations

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from jobtui.model.answered import Answered
from jobtui.model.errors import InputError, Problem
from jobtui.model.fields import Plain, edited, merged, read_partly, to_plain
from jobtui.model.plan import Plan
from jobtui.model.profile import Profile
from jobtui.model.spec import Spec
from jobtui.model.sweep import PLACEHOLDER, names_of
from jobtui.services.cluster.connection import Cluster
from jobtui.services.cluster.withholding import secrets_of, withheld
from jobtui.services.plan import compose
from jobtui.store import settings

PREVIEW_TASKS = 200
SHELF_SIZE = 30
MOST_PROPOSED = 20  # rows of a sweep; a pasted program may hold any number of braces
T = TypeVar("T")


class Draft(Struct, frozen=True):
    plain: dict[str, Any] = {}
    origin: str = ""  # the folder that its paths on this machine start from; absolute, unless an old release kept it
    template: str = ""
    from_run: str = ""  # the run that it was opened from
    answered: Answered = Answered()
    file: str = ""  # the one that it was opened from

    @classmethod
    def of(cls, source: compose.Source) -> Draft:
        return cls(
            to_plain(source.spec),
            _absolute(source.origin),
            source.template,
            source.from_run,
            source.answered,
            source.file,
        )

    def with_changes(self, changes: Mapping[str, Plain]) -> Draft:
        """A blank draft takes the folder in which it is first typed into."""
        origin = Path(self.origin) if self.plain else Path()
        return replace(self, plain=edited(Spec, self.plain, changes), origin=_absolute(origin))

    def as_stored(self) -> Draft:
        return replace(self, plain=withheld(self.plain))

    def code_changes(self, path: str, upload: str) -> dict[str, Plain]:
        """What typing into Code changes. Code that is new to the draft goes without what git ignores."""
        rule = path.removesuffix("upload") + "gitignore"
        had_code, has_rule = (edited(Spec, self.plain, {each: ""}) != self.plain for each in (path, rule))
        if not upload:
            return {path: "", rule: ""}
        return {path: upload} if had_code or has_rule else {path: upload, rule: "true"}


class Shelved(Draft, frozen=True):
    left: float = 0  # when it gave way; 0 if an old release kept it

    @property
    def draft(self) -> Draft:
        return Draft(self.plain, self.origin, self.template, self.from_run, self.answered, self.file)


def _absolute(folder: Path) -> str:
    try:
        return str(folder.absolute())
    except FileNotFoundError:  # the current folder has been deleted
        return ""


def relative_local_paths(spec: Spec, profile: Profile) -> list[str]:
    """The uploads, data and tables that mean something else in another folder of this machine."""
    spec = merged(profile.defaults, spec)
    paths = [
        *(path for step in spec.resolved_steps() for path in (step.files.upload, *step.files.data)),
        *spec.tables(),
    ]
    return [path for path in dict.fromkeys(paths) if path and not path.startswith(("/", "~"))]


def _recall(key: str, kind: type[T]) -> T:
    try:
        return msgspec.convert(settings.recall(key), kind)
    except msgspec.ValidationError:
        return kind()


class Drafts:
    """The draft on disk, and a shelf of those that gave way to it."""

    def __init__(self) -> None:
        self.kept = _recall("draft", Draft)

    def keep(self, draft: Draft) -> None:
        if (draft := draft.as_stored()) != self.kept:
            if (found := _recall("draft", Draft)) not in (self.kept, draft):  # another jobtui's
                self.shelve(found)
            settings.remember("draft", draft)
            self.kept = draft

    def shelf(self) -> list[Shelved]:
        """The latest first."""
        return _recall("earlier-drafts", list[Shelved])

    def shelve(self, draft: Draft) -> None:
        if (draft := draft.as_stored()).plain:
            entry = Shelved(
                draft.plain, draft.origin, draft.template, answered=draft.answered, file=draft.file, left=time.time()
            )
            settings.remember("earlier-drafts", [entry, *self._all_but(draft)][:SHELF_SIZE])

    def forget(self, draft: Draft) -> None:
        settings.remember("earlier-drafts", self._all_but(draft))

    def _all_but(self, draft: Draft) -> list[Shelved]:
        return [entry for entry in self.shelf() if entry.draft != draft]


class Assessment(NamedTuple):
    source: compose.Source  # without the fields that could not be read
    unreadable: list[Problem]
    verdict: compose.Verdict
    plan: Plan | None  # its sweeps cut short
    files: dict[str, str]


def assess(draft: Draft, cluster: Cluster) -> Assessment:
    spec, unreadable = read_partly(Spec, draft.plain)
    origin = Path(_absolute(Path(draft.origin)))
    source = compose.Source(spec, origin, template=draft.template, from_run=draft.from_run, answered=draft.answered)
    source = source._replace(file=draft.file) if secrets_of(draft.plain) else source  # where their values are
    verdict = compose.check(source, cluster)
    problems = unreadable + [each for each in verdict.problems if not _follows_from(each, unreadable)] + _notes(spec)
    plan, files = None, {}
    if verdict.steps:
        try:
            plan = compose.make_plan(source, verdict, cluster.profile, PREVIEW_TASKS)
            files = cluster.scheduler.render(plan)
        except InputError as error:
            problems += error.problems
    return Assessment(source, unreadable, verdict._replace(problems=problems), plan, files)


def _follows_from(problem: Problem, unreadable: list[Problem]) -> bool:
    """It is about a field, or the section of one, that could not be read, and so it is not news."""
    return bool(problem.field) and any(f"{bad.field}.".startswith(f"{problem.field}.") for bad in unreadable)


def unfilled_names(command: str, sweep: Mapping[str, Plain]) -> list[str]:
    """The {names} of a command that no axis of a sweep, as typed, gives values."""
    filled = {"index"}
    for key, axis in sweep.items():
        kinds = axis if isinstance(axis, dict) else {}
        if "table" in kinds:  # its header has the names
            return []
        endings = ("", "_name", "_stem") if "files" in kinds else ("",)
        filled |= {name + ending for name in names_of(key) for ending in endings}
    return [name for name in dict.fromkeys(PLACEHOLDER.findall(command)) if name not in filled][:MOST_PROPOSED]


def _notes(spec: Spec) -> list[Problem]:
    notes = []
    for name, axis in spec.sweep.items():
        if axis.random and axis.seed is None:
            notes.append(Problem(f"sweep.{name}", "the draws shown are examples; set Seed to keep them", "note"))
    return notes
