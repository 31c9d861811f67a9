"""How runs differ in what they read besides their code. What is not known to be the same is called unsure."""

from __future__ import annotations

import math
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from jobtui.model.errors import InputError
from jobtui.model.group import Group
from jobtui.model.measures import ended_at
from jobtui.model.run_folder import PREPARED
from jobtui.model.spec import Files
from jobtui.services.cluster.connection import Cluster
from jobtui.services.code.code_diff import changed_paths
from jobtui.services.code.snapshot import some
from jobtui.services.data import run_data
from jobtui.services.data.fingerprints import MOST_PATTERNS, NAMES, PRINTS, Found, Inputs, Print, Prints
from jobtui.services.data.folder import DataFolder, Version, shown_name
from jobtui.store import manifest
from jobtui.transport.files import read_ranges
from jobtui.transport.fresh import look

What = Literal["data", "input", "software", "image"]
Kind = Literal["same", "changed", "added", "removed", "unsure"]
_WHOLE = 2**31 - 1
# A line `LINK ITEM DIGEST READY-SINCE ABOUT` for each software and image.
_LINKS = """\
jobtui_exists "$folder" && cd "$folder" || exit 0
for link in software-???????? image-????????; do
  [ -L "$link" ] || continue
  digest=$(cat "$link.digest" || echo -) since=$(date -r "$link/ready" +%s || echo 0)
  printf '%s\\n' "$link $(basename "$(readlink "$link")") $digest $since $(head -n 1 "$link/about")"
done 2>/dev/null"""


class Difference(NamedTuple):
    what: What
    name: str
    kind: Kind
    remark: str = ""


class _Item(NamedTuple):
    kind: str
    digest: str  # an image's, by its registry; "-" if that did not tell
    ready_since: int
    about: str


class _Recorded:
    def __init__(self, cluster: Cluster, group: Group) -> None:
        assert group.run
        self.run, self.folder = group.run, cluster.runs.folder(group.run.id)
        self.ended = ended_at(group) if group.is_done else math.inf
        ranges = [(f"{self.folder}/{name}", 0, _WHOLE) for name in (run_data.RECORD, NAMES, PRINTS)]
        data, names, prints = read_ranges(cluster.transport, ranges)
        self.data, inputs = run_data.recorded_versions(data), Inputs.read(names)
        named = [path for step in self.run.steps for path in self.run.section(Files, "files", step.name).inputs]
        is_code = [self.run.has_upload and not (path.startswith(("/", "~")) or "://" in path) for path in named]
        self.lacks_prints = not (inputs or all(is_code))
        self.inputs = inputs or Inputs()
        self.prints = Prints.read(prints, self.inputs.patterns)
        self.is_part = bool(self.run.rerun_of or self.run.joins)  # it may have only some of the steps and tasks

    def items(self, cluster: Cluster) -> dict[str, _Item]:
        script = f"folder={shlex.quote(f'{self.folder}/{PREPARED}')}\n{_LINKS}"
        rows = (line.split(" ", 4) for line in look(cluster.transport, script).text.splitlines())
        return {item: _Item(link.partition("-")[0], digest, int(at), about) for link, item, digest, at, about in rows}


def differences(cluster: Cluster, first: Group, second: Group | None) -> list[Difference]:
    """Without a second run, against the data on this machine and the inputs on the cluster as they are now."""
    old, new = _Recorded(cluster, first), _Recorded(cluster, second) if second else None
    if not new:
        return [*(_data_now(cluster, old, source) for source in old.data), *_inputs(cluster, old, None)]
    return [*_data_between(cluster, old, new), *_inputs(cluster, old, new), *_items_between(cluster, old, new)]


def _data_now(cluster: Cluster, old: _Recorded, source: str) -> Difference:
    try:
        folder = DataFolder(source, Path(old.run.origin))
        if folder.version() == old.data[source]:
            return Difference("data", source, "same")
    except InputError as error:
        return Difference("data", source, "unsure", error.problems[0].message)
    return _changed_data(source, _list_of(cluster, old.data[source]), folder.manifest())


def _data_between(cluster: Cluster, old: _Recorded, new: _Recorded) -> Iterator[Difference]:
    for source in old.data | new.data:
        before, after = old.data.get(source), new.data.get(source)
        if before == after:
            yield Difference("data", source, "same")
        elif before and after:
            yield _changed_data(source, _list_of(cluster, before), _list_of(cluster, after))
        else:
            yield from _only_in_one("data", source, lacking=new if before else old, is_added=bool(after))


def _only_in_one(what: What, name: str, lacking: _Recorded, is_added: bool) -> Iterator[Difference]:
    if not lacking.is_part:
        yield Difference(what, name, "added" if is_added else "removed")
    elif what != "input":  # a rerun of one task would be said to lack those of all the others
        yield Difference(what, name, "added" if is_added else "removed", f"no task of {lacking.run.id} has it")


def _list_of(cluster: Cluster, version: Version) -> manifest.Manifest:
    [listed] = read_ranges(cluster.transport, [(f"{cluster.shelf()}/{version.item}/list", 0, _WHOLE)])
    return manifest.decode(listed.decode(errors="replace").splitlines())


def _changed_data(source: str, old: manifest.Manifest, new: manifest.Manifest) -> Difference:
    """The lists go when the versions are cleaned."""
    paths = changed_paths(old, new) if old and new else []
    return Difference("data", source, "changed", some([shown_name(path, source) for path in paths]))


def _inputs(cluster: Cluster, old: _Recorded, new: _Recorded | None) -> Iterator[Difference]:
    runs = [old, new] if new else [old]
    if lacking := [each.run.id for each in runs if each.lacks_prints]:
        yield Difference("input", "files", "unsure", f"{lacking[0]} has no record of them")
        return
    if any(each.inputs.has_more for each in runs):
        yield Difference("input", f"files after the first {MOST_PATTERNS:,}", "unsure", "they are not recorded")
    for address in dict.fromkeys(address for each in runs for address in each.inputs.addresses):
        yield Difference("input", address, "unsure", "what an address held is not recorded")
    before, after = set(old.inputs.patterns), set(runs[-1].inputs.patterns)
    common = [pattern for pattern in old.inputs.patterns if pattern in after]
    now = Prints.now(cluster, common)
    for pattern in common:
        versions = [each.by_pattern.get(pattern) for each in (old.prints, new.prints if new else now)]
        found = list(_of_pattern(pattern, *versions))
        if new and versions[1] and not found:
            found = list(_changed_under_way(versions[1], now.by_pattern.get(pattern), max(old.ended, new.ended)))
        yield from found or [Difference("input", pattern, "same")]
    for pattern in sorted(before ^ after) if new and not any(each.inputs.has_more for each in runs) else ():
        yield from _only_in_one("input", pattern, old if pattern in after else runs[-1], is_added=pattern in after)


def _of_pattern(pattern: str, old: Found | None, new: Found | None) -> Iterator[Difference]:
    if not (old and new):
        kind: Kind = "removed" if old else "added" if new else "unsure"
        yield Difference("input", pattern, kind, "" if old or new else "it was not there at the submit")
        return
    for path in sorted(old.files | new.files):
        if path in old.files and path in new.files:
            yield from _of_file(path, old.files[path], new.files[path])
        elif (old if path in new.files else new).is_complete:
            yield Difference("input", path, "added" if path in new.files else "removed")
    if not (old.is_complete and new.is_complete):
        yield Difference("input", pattern, "unsure", "not all of its files are recorded")


def _of_file(path: str, old: Print, new: Print) -> Iterator[Difference]:
    if old.size != new.size or (old.digest and new.digest and old.digest != new.digest):
        yield Difference("input", path, "changed")
    elif not (old.digest and new.digest) and not (old.status and old.status == new.status):
        yield Difference("input", path, "unsure", "it was written to or touched, and is too large to compare")


def _changed_under_way(recorded: Found, now: Found | None, ended: float) -> Iterator[Difference]:
    """A task reads its input when it starts, which may be long after the submit."""
    files: Mapping[str, Print] = now.files if now else {}
    for path, each in files.items():
        is_known = path in recorded.files and not any(_of_file(path, recorded.files[path], each))
        if not is_known and each.changed < ended + 1:
            yield Difference("input", path, "unsure", "it changed while a run was under way")


def _items_between(cluster: Cluster, old: _Recorded, new: _Recorded) -> Iterator[Difference]:
    before, after = old.items(cluster), new.items(cluster)
    what: What
    for what in ("software", "image"):
        gone = [item for name, item in before.items() if item.kind == what and name not in after]
        for name, item in ((name, item) for name, item in after.items() if item.kind == what):
            shown = item.about or name
            if name in before:
                is_sure = item.digest != "-" or 0 < item.ready_since <= min(old.ended, new.ended) + 1
                remark = "" if is_sure else "it has the same inputs, but may have been installed again in between"
                yield Difference(what, shown, "same" if is_sure else "unsure", remark)
            elif not gone:
                yield from _only_in_one(what, shown, old, is_added=True)
            else:
                earlier = gone.pop(next((at for at, each in enumerate(gone) if each.about == item.about), 0))
                yield _replaced(what, shown, earlier, item)
        for item in gone:
            yield from _only_in_one(what, item.about, new, is_added=False)


def _replaced(what: What, shown: str, old: _Item, new: _Item) -> Difference:
    if what == "image" and "-" in (old.digest, new.digest) and old.about == new.about:
        return Difference(what, shown, "unsure", "its registry did not say which version that was")
    return Difference(what, shown, "changed", f"it was {old.about}" if old.about not in ("", new.about) else "")
