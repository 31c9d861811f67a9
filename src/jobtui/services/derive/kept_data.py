"""Which data a derived run reads. It goes with the code: the same as its run had, or what is on this machine now."""

from __future__ import annotations

import socket
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from jobtui.model.errors import InputError, Problem
from jobtui.model.plan import Plan
from jobtui.services.data import run_data, shelving
from jobtui.services.data.folder import DataFolder, Version
from jobtui.services.data.run_data import Data, current_data, problems_of
from jobtui.services.derive.derivation import Derivation
from jobtui.services.derive.family import Family
from jobtui.transport.files import read_ranges


class KeptData(NamedTuple):
    data: tuple[Data, ...] = ()
    change: str = ""  # what has changed on this machine, where the user has yet to choose
    problems: tuple[Problem, ...] = ()


def data_for(family: Family, wanted: Derivation, plan: Plan) -> KeptData:
    sources, first = run_data.sources_in(step.spec for step in plan.steps), family.record
    if not sources:
        return KeptData()
    had = {} if wanted.code == "current" else _versions_had(family, wanted, plan)
    data = [_same(family, wanted, source, had[source]) for source in sources if had.get(source)]
    data += current_data([source for source in sources if not had.get(source)], Path(first.origin))
    problems = [*problems_of(data), *_mixed(had, wanted)]
    is_here = first.origin_host == socket.gethostname()
    changed = [each for each in data if not each.folder and is_here and not wanted.code]
    change = changed and f"the data has changed since {changed[0].same_as}: {', '.join(e.source for e in changed)}"
    if change:
        warning = f"{change}. This reads the same data; --code current sends what is there now"
        problems.append(Problem("code", warning, "warning"))
    return KeptData(tuple(data), change or "", tuple(problems))


def _versions_had(family: Family, wanted: Derivation, plan: Plan) -> dict[str, dict[str, Version]]:
    """For each source, by submission, those that the tasks last read. The newest comes last; new tasks get that."""
    submissions = family.run.submissions
    ranges = [(f"{each.folder}/{run_data.RECORD}", 0, 2**24) for each in submissions]
    records = dict(zip((each.id for each in submissions), read_ranges(family.cluster.transport, ranges), strict=True))
    had: dict[str, dict[str, Version]] = {}
    for each in submissions:
        for source, version in run_data.recorded_versions(records[each.id]).items():
            had.setdefault(source, {})[each.id] = version
    for source, versions in had.items():
        readers = [step for step in plan.steps if source in step.spec.files.data]
        holders = {each.id for step in readers for each in family.holders(step.name, step.tasks.indices)}
        own = {id: version for id, version in versions.items() if id in holders and wanted.kind != "extension"}
        had[source] = own or dict([versions.popitem()])
    return had


def _mixed(had: dict[str, dict[str, Version]], wanted: Derivation) -> Iterator[Problem]:
    for source, versions in had.items():
        if len(set(versions.values())) > 1:
            words, newest = f"these tasks last read different versions of {source}", list(versions)[-1]
            if wanted.code == "same":
                raise InputError(f"{words}; take those of {newest} by its id first")
            yield Problem("code", f"{words}; all get that of {newest}", "warning")


def _same(family: Family, wanted: Derivation, source: str, versions: dict[str, Version]) -> Data:
    run_id, version = list(versions.items())[-1]
    if folder := _folder_with(version, source, Path(family.record.origin)):
        return Data(source, folder, version, run_id)
    if shelving.is_sound(wanted.target or family.cluster, version.item):
        return Data(source, None, version, run_id)
    if wanted.target:
        raise InputError(
            f"a move sends the data from this machine, which does not have the {source} of {run_id}; "
            f"submit the job to {wanted.target.profile.name} anew"
        )
    raise run_data.gone(source, run_id)


def _folder_with(version: Version, source: str, origin: Path) -> DataFolder | None:
    try:
        folder = DataFolder(source, origin)
        return (
            folder
            if (folder.files, folder.size) == (version.files, version.size) and folder.version() == version
            else None
        )
    except InputError:
        return None
