"""A profile's export names its libraries, so that whoever imports it subscribes to them too."""

from __future__ import annotations

from msgspec.structs import replace

from jobtui.model.library import Library
from jobtui.model.profile import Profile
from jobtui.services.sites import sharing
from jobtui.store import profiles, templates
from jobtui.store.folders import added_libraries


def export_profile(profile: Profile) -> str:
    """A template that its libraries have stays out, since the copy would hide theirs and its updates."""
    profile = with_libraries(profile)
    published = {file.path.stem for file in templates.available(profile) if file.library in profile.libraries}
    return sharing.export_bundle(profile, without=published)


def with_libraries(profile: Profile) -> Profile:
    """Those that were added for it or that hold it, as far as a colleague can reach them."""
    holders = {file.library for file in profiles.available() if file.name == profile.name}
    added = {
        library.name: library.source.address
        for library in added_libraries()
        if (library.added_for == profile.name or library.name in holders) and _is_reachable(library, profile)
    }
    return profiles.fit_to_show(replace(profile, libraries=added | profile.libraries))


def _is_reachable(library: Library, profile: Profile) -> bool:
    """A site's library is found without being named. A path must be on the profile's own cluster."""
    source = library.source
    is_same_place = source.profile == profile.name or source.ssh.host == profile.ssh.host
    return not library.is_site and (source.is_url or is_same_place)
