"""Adding, updating and removing a library. `prepare` changes nothing, and `install` stores just what was shown."""

from __future__ import annotations

import contextlib
import time
from pathlib import PurePosixPath
from typing import NamedTuple

from msgspec.structs import replace

from jobtui.formats import yamlfile
from jobtui.formats.template import parse_template
from jobtui.model.errors import InputError
from jobtui.model.library import Files, Library, is_table, library_name
from jobtui.model.profile import Profile
from jobtui.model.text import one_line
from jobtui.model.units import counted
from jobtui.services.cluster.connection import Cluster
from jobtui.services.libraries import access, changes, offers, sources
from jobtui.services.libraries.changes import Change
from jobtui.store import libraries, profiles, templates
from jobtui.store.folders import AlreadyExists, Found, added_libraries, find_files

_WHOSE = {"user": "your own", "project": "the project's", "shipped": "the built-in one"}


class OpenToAll(InputError):
    """Anyone could have written what claims to be the site's library."""


class Update(NamedTuple):
    library: Library
    before: Files  # this machine's copy, when the source was read
    files: Files
    changes: list[Change]
    notes: list[str]
    is_new: bool

    @property
    def is_due(self) -> bool:
        return self.is_new or bool(self.changes)

    @property
    def question(self) -> str:
        return f"{'Add' if self.is_new else 'Update'} the library {self.library.name}?"

    @property
    def summary(self) -> str:
        return f"{self.library.source}: {contents(self.files) if self.is_new else changes.tally(self.changes)}"

    def lines(self) -> list[str]:
        """All that could run."""
        return [*(line for change in self.changes for line in change.lines()), *(f"note: {n}" for n in self.notes)]


def names_in(files: Files, part: str) -> list[str]:
    """Of its `templates` or its `profiles`."""
    return [PurePosixPath(path).stem for path in files if path.startswith(f"{part}/") and not is_table(path)]


def contents(files: Files) -> str:
    counts = {kind: len(names_in(files, f"{kind}s")) for kind in ("template", "profile")}
    return ", ".join(counted(count, kind) for kind, count in counts.items() if count) or "nothing yet"


def new_library(name: str, source: str, profile: Profile) -> Library:
    if library_name(name) in (library.name for library in added_libraries()):
        raise AlreadyExists(f"you have a library named {name}; update it, remove it, or give this one another name")
    return Library(name, sources.typed_source(source, profile), profile.name)


def prepare(library: Library, cluster: Cluster) -> Update:
    """Reads the source. A library that has not been added yet comes as an update from nothing."""
    snapshot = access.read(library.source, cluster)
    if library.is_site and snapshot.open_to_all:
        path = PurePosixPath(snapshot.source.address, snapshot.open_to_all[0])
        raise OpenToAll(f"the site's library is passed over, as anyone can write {one_line(str(path))}")
    library, is_new = replace(library, source=snapshot.source), not library.added
    before = {} if is_new else libraries.files_of(library.name)
    unread = tuple(f"{path}/" for path in snapshot.unread)
    # What cannot be read now has not been removed.
    files = {path: data for path, data in before.items() if f"{path}/".startswith(unread)} | snapshot.files
    changed = changes.between(before, files)
    notes = [f"passed over {what}" for what in snapshot.passed_over]
    notes += [note for change in changed for note in _faults(change, library)]
    notes += _hidings(library, [change for change in changed if change.kind == "new"], cluster.profile)
    return Update(library, before, files, changed, notes, is_new)


def install(update: Update) -> None:
    """The user has read `lines` and agreed, which is also their trust in the profiles among them."""
    library = update.library
    libraries.store(replace(library, added=library.added or time.time()), update.files)
    shown = {libraries.folder_of(library.name) / change.path for change in update.changes}
    for file in find_files("profiles"):
        with contextlib.suppress(InputError):  # a note has said that it cannot be read
            if file.path in shown and (commands := profiles.untrusted_commands(file, profiles.read(file))):
                profiles.trust(file, commands)


def keep_way_there(update: Update) -> None:
    """For one that changes no file: the profile that leads to its cluster may name another host by now."""
    if update.library != libraries.find(update.library.name):
        install(update)


def removal_question(library: Library) -> str:
    return f"Remove the library {library.name}, which holds {contents(libraries.files_of(library.name))}?"


def remove(library: Library) -> None:
    libraries.remove(library.name)
    offers.decline(library)


def _faults(change: Change, library: Library) -> list[str]:
    """What the file's own lines do not tell."""
    if change.new is None or is_table(change.path):
        return []
    try:
        text = change.new.decode("utf-8-sig")
        if change.path.startswith("templates/"):
            parse_template(text, change.path)
            return []
        profile = yamlfile.parse(text, change.path).read(Profile)
    except UnicodeDecodeError:
        return [f"{change.path} cannot be used: it is not UTF-8 text"]
    except InputError as error:
        return [one_line(f"a file cannot be used: {error.headline}")]
    notes = []
    if profile.ssh.config:
        from jobtui.transport.ssh_config import command_lines

        notes += [one_line(f"{change.path} would run: {line}") for line in command_lines(profile.ssh.config)]
    if library.source.profile and not profile.ssh.host:
        notes.append(f"{change.path} names no host, so it reaches the cluster as {library.source.profile} does")
    return notes


def _hidings(library: Library, new: list[Change], profile: Profile) -> list[str]:
    """Says which file each name that is taken already will mean."""
    order = [each.name for each in added_libraries() if library.is_site or not each.is_site]
    earlier = order[: order.index(library.name)] if library.name in order else order

    def stays_first(file: Found) -> bool:
        return file.library in earlier if file.library else file.origin != "shipped"

    notes = []
    for kind, known in (("template", templates.available(profile)), ("profile", profiles.available())):
        taken = {file.name: file for file in known if file.library != library.name}
        for name in names_in({change.path: b"" for change in new}, f"{kind}s"):
            if other := taken.get(name):
                whose = f"the one in {other.library}" if other.library else _WHOSE.get(other.origin, str(other.path))
                outcome = f"stays {whose}; this one is {library.name}/{name}"
                notes.append(f"the {kind} {name} {outcome if stays_first(other) else f'takes the place of {whose}'}")
    return notes
