"""The shipped profiles of real sites, and which of them a login host belongs to."""

from __future__ import annotations

from fnmatch import fnmatchcase

from jobtui.store import profiles
from jobtui.store.folders import find_files


def offered_for(host: str) -> list[str]:
    """The names of the shipped profiles for this host. `host` is its real name, not an ssh_config alias."""
    host = host.lower().removesuffix(".")
    shipped = [file for file in find_files("profiles") if file.origin == "shipped"]
    return [file.name for file in shipped if any(fnmatchcase(host, pattern) for pattern in profiles.read(file).hosts)]
