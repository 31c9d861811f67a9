"""Which profiles "all clusters" means."""

from __future__ import annotations

from typing import NamedTuple

from jobtui.model.errors import InputError
from jobtui.model.profile import Profile
from jobtui.store import profiles


class Others(NamedTuple):
    profiles: list[Profile]
    unreadable: dict[str, str]  # a profile's name -> what is wrong with it


def other_clusters(first: Profile) -> Others:
    """The user's own profiles beside this one. Of several that lead to one queue, the first stands for all."""
    others, seen = Others([], {}), [_queue_of(first)]
    for file in profiles.available():
        if file.origin != "user" or file.name == first.name:
            continue
        try:
            profile = profiles.load(file.name)
        except InputError as error:
            others.unreadable[file.name] = str(error)
            continue
        if _queue_of(profile) not in seen:
            seen.append(_queue_of(profile))
            others.profiles.append(profile)
    return others


def _queue_of(profile: Profile) -> object:
    way = profile.ssh.host, profile.ssh.config, profile.tools
    return profile.scheduler, way, profile.runs, profile.htcondor.schedds
