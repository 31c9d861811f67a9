"""Which profiles the switcher offers."""

from __future__ import annotations

from typing import get_args

from jobtui.model.profile import SchedulerName
from jobtui.store import profiles, settings
from jobtui.store.folders import Found


def describes_a_site(file: Found) -> bool:
    """The shipped profiles that are named after a scheduler fit any site."""
    return file.name not in get_args(SchedulerName)


def switchable_profiles(open_name: str) -> list[Found]:
    """The user's own first. Someone else's site is listed only once the user has adopted it."""
    adopted = (open_name, settings.recall("profile"))
    found = profiles.available()
    own = [file for file in found if file.origin != "shipped"]
    shipped = [file for file in found if file.origin == "shipped"]
    return own + [file for file in shipped if file.name in adopted or not describes_a_site(file)]
