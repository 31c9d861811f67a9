"""Publishing a template to a library. `prepare` changes nothing, and `send` writes just what was shown."""

from __future__ import annotations

import hashlib
import posixpath
from pathlib import Path
from typing import NamedTuple

from jobtui.formats.table.header import find_header
from jobtui.formats.table.records import records_of
from jobtui.formats.template import tables_beside
from jobtui.formats.text import read_text
from jobtui.model.library import Files, Library, is_table
from jobtui.model.profile import Profile
from jobtui.policy.privacy import without_secrets
from jobtui.policy.secret_places import is_secret_setting
from jobtui.services.cluster.connection import Cluster
from jobtui.services.libraries import access, changes
from jobtui.services.libraries.changes import Change
from jobtui.services.sites import shared_text, template_sharing
from jobtui.store import libraries, settings, templates
from jobtui.store.folders import Found, file_name


class Publication(NamedTuple):
    library: Library
    name: str
    files: Files
    changes: list[Change]  # none if the library has all of it already
    notes: list[str]
    is_git: bool
    replaces_other: bool  # it would replace something that was not published from here, with this template
    origin: Path

    @property
    def question(self) -> str:
        if self.replaces_other:
            return f"Replace the version of {self.name} that {self.library.name} has{', and push' * self.is_git}?"
        return f"{'Commit and push' if self.is_git else 'Publish'} {self.name} to {self.library.name}?"

    @property
    def outcome(self) -> str:
        if not self.changes:
            return f"{self.library.name} has this version of {self.name} already"
        return f"{'pushed' if self.is_git else 'published'} {self.name} to {self.library.name} at {self.library.source}"

    def lines(self) -> list[str]:
        return [*(line for change in self.changes for line in change.lines()), *(f"note: {n}" for n in self.notes)]


def prepare(file: Found, library: Library, cluster: Cluster, name: str = "") -> Publication:
    name = name or file.path.stem
    shared, tables = (
        shared_text.without_heading(template_sharing.export_template(cluster.profile, file)),
        [table for table in tables_beside(templates.load(file)) if is_table(table.name)],
    )
    sent_along = tuple(f"the sweep table {table.name};" for table in tables)
    shared = shared._replace(left_out=[what for what in shared.left_out if not what.startswith(sent_along)])
    text, notes = shared_text.with_heading("", shared).lstrip("\n"), [f"left out: {what}" for what in shared.left_out]
    snapshot = access.read(library.source, cluster)
    path = _place(name, snapshot.files, cluster.profile)
    files = {path: text.encode()}
    for table in tables:
        rows = read_text(table)
        files[f"{posixpath.dirname(path)}/{table.name}"] = (cleaned := _without_secret_cells(rows, table)).encode()
        notes += [f"left out: part of {table.name}"] * (cleaned != rows)
    for path, data in files.items():
        access.check_carried(path, data)
    changed = changes.between({path: data for path, data in snapshot.files.items() if path in files}, files)
    if snapshot.is_checkout:
        notes.append(f"{library.source} is a git checkout; commit the file there, or add the library by its git URL")
    if snapshot.is_closed:
        notes.append(f"only its owner can enter {library.source}; chmod g+rx opens it to its group")
    own = settings.recall(f"published/{library.name}") or {}
    replaces_other = any(
        change.old is not None and own.get(change.path) != [str(file.path), _digest(change.old)] for change in changed
    )
    return Publication(library, name, files, changed, notes, snapshot.is_git, replaces_other, file.path)


def send(publication: Publication, cluster: Cluster) -> None:
    """This machine's copy gains these files only. Whatever else has changed there still waits for an update."""
    library, files = publication.library, publication.files
    if changed := publication.changes:
        old = {change.path: change.old for change in changed if change.old is not None}
        message = f"{'Update' if old else 'Add'} the template {publication.name}"
        access.write(library.source, cluster, {change.path: files[change.path] for change in changed}, old, message)
        key = f"published/{library.name}"
        settings.remember(
            key,
            (settings.recall(key) or {})
            | {path: [str(publication.origin), _digest(data)] for path, data in files.items()},
        )
    libraries.store(library, libraries.files_of(library.name) | files)


def _place(name: str, files: Files, profile: Profile) -> str:
    """Where the library has it already; else for every profile, as colleagues may call theirs something else."""
    usual = file_name(name)
    paths = (f"{folder}/{each}" for folder in templates.subfolders(profile) for each in (usual, f"{name}.yml"))
    return next((path for path in paths if path in files), f"templates/{usual}")


def _without_secret_cells(text: str, path: Path) -> str:
    """A cell is judged by its column's name too."""
    line, separator = find_header(text, str(path))
    header, *rows = (record for record in records_of(text, separator) if record.line >= line and record.cells)
    cells = (pair for row in rows for pair in zip(header.cells, row.cells, strict=False))
    return without_secrets(text, {cell for name, cell in cells if is_secret_setting(name, cell)})


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
