"""What a derived run takes over: the files of the tasks that it does not run, and those of its unfinished ones."""

from __future__ import annotations

import os
import posixpath
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from jobtui.model.plan import Plan
from jobtui.model.run import OLD_COPY_STEP, Run
from jobtui.model.run_folder import OUTPUTS
from jobtui.store.manifest import FOLDER, Manifest
from jobtui.transport.files import Source

Numbers = Mapping[str, Sequence[int]]  # of tasks, by step


class Bequest(NamedTuple):
    """What one submission gives. The first also gives whatever it had taken over itself."""

    run: Run
    folder: str
    kept: Numbers  # the ended tasks whose latest try it has, and which do not run again
    others: Numbers  # all the rest of the run's tasks
    unfinished: Numbers  # those that go on in their folders
    outdated: Mapping[str, bool] = {}  # the project's paths that differ in the new code, and whether each is a folder

    @property
    def has_old_copy(self) -> bool:
        """Where tasks shared one working copy, all that is known of an unfinished one is in there."""
        run = self.run
        goes_on = run.is_workflow or any(self.unfinished.values())
        return goes_on and (run.has_old_copy or (run.has_upload and not run.has_task_folders))


class Heritage(NamedTuple):
    bequests: Sequence[Bequest]  # in the order of the submissions
    salvage: str = ""  # sh text that first closes the folders of killed tasks

    @property
    def old_copy(self) -> Bequest | None:
        return next((each for each in reversed(self.bequests) if each.has_old_copy), None)

    def entries(self) -> dict[str, Source]:
        return {f".outdated.{each.run.id}": _listing(each.outdated) for each in self.bequests if each.outdated}

    def script(self, plan: Plan, keeps_parcels: bool) -> str:
        """For the new folder."""
        lines = [self.salvage, Path(__file__).with_suffix(".sh").read_text()]
        for bequest in self.bequests:
            calls = [*_kept_files(bequest, plan, is_first=bequest is self.bequests[0]), *_own_files(bequest)]
            calls += _old_copies(bequest.run, plan) if bequest is self.old_copy else ()
            if bequest.outdated:
                calls = [["begin_apart"], *calls, ["end_apart", f".outdated.{bequest.run.id}"]]
            lines += [f"from={shlex.quote(bequest.folder)}", *map(shlex.join, calls)]
        if not keeps_parcels or any(each.outdated for each in self.bequests):
            lines.append("open_parcels")
        return "\n".join([*lines, "unshare_outputs"])


def _listing(outdated: Mapping[str, bool]) -> bytes:
    return os.fsencode(
        "".join(f"{'d' if is_folder else '-'} 0 0 0 0 ./{path}\n" for path, is_folder in outdated.items())
    )


def _kept_files(bequest: Bequest, plan: Plan, is_first: bool) -> Iterator[list[str]]:
    run, own = bequest.run, {step.name: step for step in bequest.run.steps}
    if run.is_workflow:
        yield ["link_loose_outputs", *plan.graph]
    for name in plan.graph or own:
        kept, others, step = bequest.kept.get(name, ()), bequest.others.get(name, ()), own.get(name)
        if not (is_first or step):
            continue
        which = ["all_but", *_spans(others)] if is_first else ["only", *_spans(kept)]
        outputs = posixpath.join(OUTPUTS, name) if run.is_workflow else OUTPUTS
        if step and step.is_sweep:
            yield ["link_numbered", outputs, *which]
        elif not others:
            yield ["link_numbered", outputs, "all_but"]
        if run.is_workflow:
            yield ["link_step", name, *which]


def _own_files(bequest: Bequest) -> Iterator[list[str]]:
    for name, numbers in bequest.unfinished.items():
        yield ["go_on", name, *map(str, numbers)]
        step = bequest.run.step(name)
        if step.parts and not step.keeping.folder:
            position_of = {number: position for position, number in enumerate(step.numbers)}
            yield from (["take_old_carry", name, str(position_of[number]), str(number)] for number in numbers)


def _old_copies(run: Run, plan: Plan) -> Iterator[list[str]]:
    for copy in sorted({posixpath.basename(step.project) for step in plan.steps}):
        if run.has_old_copy:
            yield ["link_step", OLD_COPY_STEP + copy, "all_but"]
        else:
            yield ["take_old_copy", copy, posixpath.join(posixpath.dirname(run.base), copy)]


def _spans(numbers: Iterable[int]) -> Iterator[str]:
    """FIRST-LAST for each stretch without a gap."""
    for _, stretch in groupby(enumerate(sorted(numbers)), key=lambda pair: pair[1] - pair[0]):
        pairs = list(stretch)
        yield f"{pairs[0][1]}-{pairs[-1][1]}"


def outdated_paths(earlier: Manifest, now: Manifest) -> dict[str, bool]:
    """A folder that the project no longer has stays, since a task may have put files there."""
    changed = [path for path, entry in now.items() if path not in earlier or earlier[path].content != entry.content]
    removed = [path for path, entry in earlier.items() if path not in now and entry.mode != FOLDER]
    outdated = {path.partition("/")[2]: path in now and now[path].mode == FOLDER for path in (*changed, *removed)}
    parents = {str(parent) for path in changed for parent in Path(path.partition("/")[2]).parents} - {"."}
    return dict.fromkeys(sorted(parents), True) | outdated
