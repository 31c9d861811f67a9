"""Looking at the sources of several libraries, of which any may be out of reach."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from jobtui.model.errors import JobtuiError
from jobtui.model.library import Library
from jobtui.model.profile import Profile
from jobtui.services.cluster.connection import Cluster
from jobtui.services.libraries import access, changes, offers, updating
from jobtui.services.libraries.updating import Update
from jobtui.store import libraries
from jobtui.store.folders import added_libraries


class Finding(NamedTuple):
    library: Library
    update: Update | None = None
    problem: JobtuiError | None = None

    @property
    def is_due(self) -> bool:
        return bool(self.update and self.update.is_due)

    @property
    def is_checked(self) -> bool:
        return bool(self.update or self.problem)

    @property
    def state(self) -> str:
        if self.problem:
            return "cannot be read"
        if not self.library.added:
            return "not added yet"
        return changes.tally(self.update.changes) if self.update else "not checked"


def known(profile: Profile, with_declined: bool = False) -> list[Library]:
    """Those that the user has added, then those on offer. It reads no source."""
    return added_libraries() + offers.offered(profile, with_declined)


def without_looking(profile: Profile, earlier: Sequence[Finding] = ()) -> list[Finding]:
    """An earlier finding holds as long as this machine's copy of its library is the same."""
    valid = {(each.library.name, each.library.added): each for each in earlier if _still_holds(each)}
    findings = [valid.get((library.name, library.added), Finding(library)) for library in known(profile)]
    return [
        each
        for each in findings
        if each.is_checked or not (_may_be_absent(each.library) and each.library.source.profile)
    ]


def _still_holds(finding: Finding) -> bool:
    return not finding.update or finding.update.before == libraries.files_of(finding.library.name)


def look(chosen: list[Library], cluster: Cluster) -> list[Finding]:
    findings = []
    for library in chosen:
        try:
            findings.append(Finding(library, updating.prepare(library, cluster)))
        except JobtuiError as error:
            is_refused = isinstance(error, updating.OpenToAll)
            if is_refused or not _may_be_absent(library):
                findings.append(Finding(library, problem=error))
    return findings


def is_quiet(library: Library, cluster: Cluster) -> bool:
    """Whether it can be looked at unbidden: another cluster might ask for a password."""
    return not library.source.profile or access.is_on(cluster, library.source)


def _may_be_absent(library: Library) -> bool:
    """Most sites have no library."""
    return library.is_site and not library.added
