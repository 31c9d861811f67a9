"""Two runs, or a run and its folder now, side by side: their code, their specs, and what else they read."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from jobtui.formats.yamlfile import dump_plain
from jobtui.model.code import Code
from jobtui.model.errors import InputError
from jobtui.model.group import Group
from jobtui.model.run import Run
from jobtui.model.spec import Container
from jobtui.model.text import one_line
from jobtui.model.units import counted
from jobtui.services.cluster.connection import Cluster
from jobtui.services.cluster.withholding import for_record, withheld
from jobtui.services.code import code_diff, provenance
from jobtui.services.code.code_diff import FileChange, FilesHere, SentFiles
from jobtui.services.code.rerun_code import snapshot_now
from jobtui.services.control.shelf_items import is_item_name
from jobtui.services.data.differences import Difference, differences
from jobtui.services.plan.compose import open_source
from jobtui.services.plan.own_file import without_own_file

NOW = "now"
MOST_NAMED = 50
_ALL_THE_SAME = {
    "data": "The data is the same.",
    "input": "The inputs are the same.",
    "software": "The software is the same.",
    "image": "The image is the same.",
}


class Side(NamedTuple):
    name: str  # a run's id, or NOW
    code: Code | None

    def __str__(self) -> str:
        if not self.code:
            return f"{self.name}: no record of its code"
        return f"{self.name}: commit {self.code.git}" if self.code.git else self.name


class Comparison(NamedTuple):
    old: Side
    new: Side
    files: list[FileChange] | None  # None where the code could not be compared, and a note says why
    spec: str | None  # likewise; as `diff -u` prints it
    notes: list[str]
    others: list[Difference]  # of data, inputs, software and images

    def lines(self) -> list[str]:
        """All of it as text."""
        folders = dict.fromkeys(side.code.folder for side in (self.old, self.new) if side.code)
        lines = [f"from {self.old}", f"to   {self.new}", *(f"in   {folder}" for folder in folders)]
        lines += [*(f"note: {note}" for note in self.notes), ""]
        if self.files == []:
            lines.append("The code is the same.")
        for change in self.files or ():
            lines.append(f"{change.kind:8}{change.path}" + (f" ({change.remark})" if change.remark else ""))
        lines += _lines_of(self.others)
        if self.spec is not None:
            lines.append("The spec differs." if self.spec else "The spec is the same.")
        for patch in filter(None, [self.spec, *(change.patch for change in self.files or ())]):
            lines += ["", *patch.removesuffix("\n").split("\n")]
        return lines


def _lines_of(others: list[Difference]) -> Iterator[str]:
    for what, words in _ALL_THE_SAME.items():
        own = [each for each in others if each.what == what]
        differing = [each for each in own if each.kind != "same"]
        if own and not differing:
            yield words
        for each in differing[:MOST_NAMED]:
            yield one_line(f"{each.kind:8}{what} {each.name}" + (f" ({each.remark})" if each.remark else ""))
        if len(differing) > MOST_NAMED:
            yield f"… and {len(differing) - MOST_NAMED:,} more, which --json lists"


def compare(cluster: Cluster, first: Group, second: Group | None = None) -> Comparison:
    """The specs are those of the runs as first submitted, since a rerun's has only what ran again."""
    first_run, second_run, notes = _run_of(first), _run_of(second) if second else None, list[str]()
    if not (second and (second.id in first.members or first.id in second.members)):  # a run beside its own rerun
        first, second = _behind_results(first, notes), _behind_results(second, notes) if second else None
    old, other = _run_of(first), _run_of(second) if second else None
    files: list[FileChange] | None = None
    new = Side(other.id, other.code) if other else Side(NOW, old.code and replace(old.code, git=None))
    try:
        if other:
            files = _between_runs(cluster, old, other)
        else:
            code, files = _with_folder(cluster, old)
            new = Side(NOW, code)
    except InputError as error:
        notes.append(f"the code is not compared: {error}")
    if files is not None and any(code and code.git and not code.uploads for code in (old.code, new.code)):
        notes += _unrecorded_changes(old, other, files)
    spec: str | None = None
    try:
        new_spec = dump_plain(withheld(second_run.spec)) if second_run else _spec_now(cluster, first_run)
        titles = f"spec of {first_run.id}", f"spec of {second_run.id if second_run else NOW}"
        spec = code_diff.unified(dump_plain(withheld(first_run.spec)), new_spec, *titles)
    except InputError as error:
        notes.append(f"the spec is not compared: {error}")
    if spec:
        reruns = [run.id for run in (first_run, second_run) if run and run.rerun_of]
        notes += [f"{id} is a rerun, so its spec has only the steps and tasks that ran again" for id in reruns]
    others = [_by_its_source(each, old, other) for each in differences(cluster, first, second)]
    return Comparison(Side(old.id, old.code), new, files, spec, notes, others)


def _behind_results(run: Group, notes: list[str]) -> Group:
    """The latest try that had all of a run's tasks. The notes tell of later ones that had other code."""
    *_, chosen = run, *(each for each in run.submissions[1:] if each.count == run.count)
    if chosen is not run:
        # It stands for the whole run, so an input that it lacks is one that the run lacks.
        record = replace(_run_of(chosen), rerun_of=_run_of(run).rerun_of, joins="")
        chosen = Group(chosen.id, chosen.steps, chosen.queued, record, chosen.folder)
        notes.append(f"every task of {run.id} ran again as {chosen.id}, so the code and data of that try are compared")
    for id, count in Counter(run.submission_of(job).id for job in run.jobs() if run.members).items():
        if _version(run.members[id]) != _version(chosen):
            notes.append(f"{counted(count, 'task')} of {run.id} last ran with other code; see `jobtui diff {id}`")
    return chosen


def _version(group: Group) -> object:
    code = group.run.code if group.run else None
    return code and (code.digest or code.git)


def _by_its_source(difference: Difference, old: Run, new: Run | None) -> Difference:
    """An item that has been cleaned no longer says what it held, but the spec does."""
    if difference.what not in ("software", "image") or (difference.name and not is_item_name(difference.name)):
        return difference
    run = new if new and difference.kind != "removed" else old
    if difference.what == "image":
        sources = [run.section(Container, "container", step.name).image for step in run.steps]
    else:
        sources = [each.get("software", "") for each in (run.spec, *run.spec.get("steps", ()))]
    name = " or ".join(dict.fromkeys(filter(None, sources))) or difference.name
    return difference._replace(name=name, remark="" if difference.remark == f"it was {name}" else difference.remark)


def _run_of(group: Group) -> Run:
    if not group.run or not group.run.spec:
        raise InputError(f"{group.id} has no record of its code or spec, since jobtui did not submit it")
    return group.run


def _code_of(run: Run) -> Code:
    if not run.code:
        raise InputError(f"{run.id} has no record of an upload or a commit")
    return run.code


def _between_runs(cluster: Cluster, old: Run, new: Run) -> list[FileChange]:
    before, after = _code_of(old), _code_of(new)
    if before.uploads and after.uploads:
        return code_diff.between_uploads(SentFiles(cluster, before), SentFiles(cluster, after))
    if not (before.git and after.git):
        raise InputError("one ran in a git repository, and the other uploaded a folder that is in none")
    return code_diff.between_commits(cluster, after.folder if before.uploads else before.folder, before, after)


def _with_folder(cluster: Cluster, run: Run) -> tuple[Code, list[FileChange]]:
    code = _code_of(run)
    if code.uploads:
        snapshot = snapshot_now(run, code.uploads)
        return snapshot.record(""), code_diff.between_uploads(SentFiles(cluster, code), FilesHere(snapshot))
    now = provenance.of_folder(cluster.transport, code.folder)
    if not now:
        raise InputError(f"{code.folder} is no longer in a git repository")
    return Code(code.folder, "", now.checkout), code_diff.between_commits(cluster, code.folder, code, now)


def _unrecorded_changes(old: Run, new: Run | None, files: list[FileChange]) -> list[str]:
    has_any = any(run and run.code and run.code.git and run.code.git.changes for run in (old, new))
    note = "uncommitted changes to binary, large or secret-looking files are not recorded"
    return [note] if has_any and not files else []


def _spec_now(cluster: Cluster, run: Run) -> str:
    if run.native_file:
        raise InputError("its file was submitted as it is")
    if not run.spec_file:
        raise InputError("no file of it is on record")
    if not os.path.isfile(run.spec_file):
        raise InputError(f"{run.spec_file} is not on this machine")
    source, _ = without_own_file(open_source(run.spec_file, cluster, answers=run.answers), cluster)
    return dump_plain(for_record(source.spec))
