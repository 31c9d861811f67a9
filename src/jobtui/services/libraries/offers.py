"""The libraries that a profile names, and the site's, as long as the user has not added them."""

from __future__ import annotations

import os
import re

from jobtui.model.errors import InputError, Problem
from jobtui.model.library import Library, library_name
from jobtui.model.profile import Profile
from jobtui.services.libraries import sources
from jobtui.store import settings
from jobtui.store.folders import added_libraries

SITE_FOLDER = "/etc/jobtui"


def named_by(profile: Profile) -> list[Library]:
    try:
        return [
            Library(library_name(name), sources.named_source(source, profile), profile.name)
            for name, source in profile.libraries.items()
        ]
    except InputError as error:
        raise InputError(Problem("libraries", str(error), where=profile.name)) from None


def of_site(profile: Profile) -> list[Library]:
    """On a cluster that is reached over SSH, only reading it tells whether there is one."""
    folder = os.environ.get("JOBTUI_SITE_LIBRARY", SITE_FOLDER)
    if not folder or not (profile.ssh.host or os.path.isdir(folder)):
        return []
    name = re.sub(r"[^\w.+-]", "-", profile.name)[:45] + "-site" if profile.ssh.host else "site"
    return [Library(name, sources.on_cluster(folder, profile), profile.name, is_site=True)]


def not_added(candidates: list[Library]) -> list[Library]:
    added = added_libraries()
    names, places = {library.name for library in added}, set(map(_place, added))
    return [library for library in candidates if library.name not in names and _place(library) not in places]


def offered(profile: Profile, with_declined: bool = False) -> list[Library]:
    """One that the user has removed or turned down is not offered again."""
    declined = [] if with_declined else settings.recall("declined-libraries") or []
    return [each for each in not_added(named_by(profile) + of_site(profile)) if _place(each) not in declined]


def decline(library: Library) -> None:
    settings.remember("declined-libraries", sorted({*(settings.recall("declined-libraries") or []), _place(library)}))


def name_clashes(profile: Profile) -> list[str]:
    """A warning for each library of the profile whose name the user has given to another."""
    added = {library.name: library for library in added_libraries()}
    return [
        f"{profile.name} names the library {named.name} at {named.source}, but yours of that name is at "
        f"{added[named.name].source}; add it under another name"
        for named in named_by(profile)
        if named.name in added and _place(named) not in map(_place, added.values())
    ]


def _place(library: Library) -> str:
    source = library.source
    return f"{source.ssh.host}:{source.address.rstrip('/')}" if source.profile else str(source).rstrip("/")
