"""What the Templates screen lists, in which order, and what a search keeps of it."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from jobtui.formats.template import parse_template
from jobtui.model.errors import InputError
from jobtui.model.library import is_table
from jobtui.model.profile import Profile
from jobtui.model.template import Template
from jobtui.services.libraries import updating
from jobtui.services.libraries.changes import Change
from jobtui.services.libraries.looking import Finding
from jobtui.store import libraries, templates
from jobtui.store.folders import Found
from jobtui.tui.common.cells import ORIGINS
from jobtui_widgets.table import Column
from jobtui_widgets.toned import Toned, joined

OTHER_PROFILE = "other profile"
_AFTER_LIBRARIES = (*(ORIGINS[origin] for origin in ("lab", "project", "user", "shipped")), OTHER_PROFILE)


class Row(NamedTuple):
    """Without a file, it is a template or a whole library that the user has yet to take."""

    name: str
    group: str
    description: str
    file: Found | None = None
    finding: Finding | None = None  # its library, if that has news for this row
    change: Change | None = None

    @property
    def key(self) -> str:
        return str(self.file.path) if self.file else _key_of(self.group, self.change.path if self.change else "")

    @property
    def mark(self) -> str:
        return self.change.kind if self.change else "not added" if self.finding else ""


def _key_of(library: str, path: str) -> str:
    """A new template's row keeps its key once it has been taken."""
    return str(libraries.folder_of(library) / path)


def stored_rows(profile: Profile) -> list[Row]:
    """It reads every template."""
    own = [
        Row(file.name, file.library or ORIGINS[file.origin], _about(file), file)
        for file in templates.available(profile)
    ]
    return own + [Row(file.name, OTHER_PROFILE, _about(file), file) for file in templates.of_other_profiles(profile)]


def _about(file: Found) -> str:
    try:
        return _first_line(templates.load(file))
    except InputError:
        return "cannot be read"


def _first_line(template: Template) -> str:
    spec = template.example
    words = template.description or spec.command or " → ".join(step.name for step in spec.steps)
    return " ".join(words[:1000].split())


def with_findings(stored: list[Row], findings: list[Finding], profile: Profile) -> list[Row]:
    """In groups, the libraries first, and with what has changed at their sources."""
    news = {row.key: row for finding in findings for row in _news(finding, templates.subfolders(profile))}
    rows = [
        row._replace(finding=new.finding, change=new.change) if (new := news.pop(row.key, None)) else row
        for row in stored
    ]
    rows += [row for row in news.values() if row.mark in ("new", "not added")]
    names = [finding.library.name for finding in sorted(findings, key=lambda finding: finding.library.is_site)]

    def place(row: Row) -> tuple[int, int, str]:
        is_of_library = row.group != OTHER_PROFILE and (not row.file or row.file.library in names)
        if is_of_library:
            return 0, names.index(row.group), row.name.rpartition("/")[2].lower()
        return 1, _AFTER_LIBRARIES.index(row.group) if row.group in _AFTER_LIBRARIES else 0, row.name.lower()

    return sorted(rows, key=place)


def _news(finding: Finding, folders: list[str]) -> Iterator[Row]:
    library, update = finding.library, finding.update
    if not library.added:
        yield Row("(a library)", library.name, updating.contents(update.files) if update else "", finding=finding)
        return
    for change in update.changes if update else ():
        path = PurePosixPath(change.path)
        if path.parts[0] == "templates" and not is_table(change.path):
            if change.kind != "new":
                yield Row(path.stem, library.name, "", finding=finding, change=change)
            elif str(path.parent) in folders:
                yield Row(path.stem, library.name, _about_new(change), finding=finding, change=change)


def _about_new(change: Change) -> str:
    try:
        return _first_line(parse_template((change.new or b"").decode("utf-8-sig", errors="replace")))
    except InputError:
        return "cannot be read"


def columns(rows: list[Row]) -> tuple[Column, ...]:
    """The description gets all the room that the names leave."""
    group = max((len(row.group) for row in rows), default=0)
    name = max((len(row.name) for row in rows), default=0)
    return (
        Column("From", min(max(group, 4), 13)),
        Column("Template", min(max(name, 8), 24)),
        Column("Description", 1, 1),
    )


def news_line(findings: list[Finding]) -> Toned:
    """It also tells of changes that no row shows, such as a profile's."""
    news = (each for each in findings if each.library.added and (each.is_due or each.problem))
    return joined(
        [[(f"{each.library.name}: {each.state}", "warn" if each.is_due else "muted")] for each in news], " · "
    )


def matching(rows: list[Row], text: str) -> list[Row]:
    """Those that have every word; the nearer a name is to the text, the earlier it comes."""
    words, whole = text.casefold().split(), text.casefold().strip()

    def distance(row: Row) -> tuple[bool, ...]:
        name = row.name.casefold()
        return not row.file, name != whole, not name.startswith(whole), not all(word in name for word in words)

    def has_all(row: Row) -> bool:
        library = row.file.library if row.file else row.group
        return all(word in f"{library}/{row.name} {row.description}".casefold() for word in words)

    return sorted(filter(has_all, rows), key=distance) if words else rows
