"""A note on this machine of which profile each run is on, so that an id needs no search of every cluster."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable

from jobtui.model.errors import InputError
from jobtui.model.profile import Profile
from jobtui.store import profiles, settings

MOST_NOTED = 2000  # runs of one profile; an older one is searched for
_INDEX, _LAST_SUBMIT = "run-homes", "last-submit"


def _key(profile: Profile) -> str:
    """With where it leads, since a profile that was given as a file may bear another's name."""
    return f"{_INDEX}/{profile.name}/{profile.scheduler}/{profile.ssh.host.replace('/', '')}-runs"


def note(ids: Iterable[str], profile: Profile) -> None:
    """It is only a short cut, so failing to write it is no failure."""
    noted: list[str] = settings.recall(_key(profile)) or []
    if new := sorted(set(ids).difference(noted)):
        with contextlib.suppress(InputError):
            settings.remember(_key(profile), [*noted, *new][-MOST_NOTED:])


def note_submit(id: str, profile: Profile) -> None:
    note([id], profile)
    with contextlib.suppress(InputError):
        settings.remember(_LAST_SUBMIT, id)


def last_submitted() -> str:
    """From this machine, to whichever cluster."""
    return str(settings.recall(_LAST_SUBMIT) or "")


def is_noted(id: str, profile: Profile) -> bool:
    return id in (settings.recall(_key(profile)) or ())


def home_of(id: str) -> Profile | None:
    for file in profiles.available():
        if settings.has_any(f"{_INDEX}/{file.name}"):
            with contextlib.suppress(InputError):
                if is_noted(id, profile := profiles.load(file.name)):
                    return profile
    return None
