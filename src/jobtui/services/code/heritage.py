"""What a rerun takes over from the run that it repeats: the earlier steps' files, and those of its unfinished tasks."""

from __future__ import annotations

import os
import posixpath
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from jobtui.model.plan import Plan, Step
from jobtui.model.run import OLD_COPY_STEP, Run
from jobtui.model.run_folder import OUTPUTS
from jobtui.store.manifest import FOLDER, Manifest
from jobtui.transport.files import Source


class Heritage(NamedTuple):
    parent: Run
    folder: str  # the parent's
    unfinished: Mapping[str, list[int]]  # by step, the tasks that go on in their folders; the others start clean
    salvage: str = ""  # sh text that first closes the folders of the parent's killed tasks
    outdated: Mapping[
        str, bool
    ] = {}  # the project's paths that the user has changed since, and whether each is a folder

    @property
    def takes_old_copy(self) -> bool:
        """Where tasks shared one working copy, all that is known of an unfinished one is in there."""
        parent = self.parent
        goes_on = parent.is_workflow or any(self.unfinished.values())
        return parent.has_old_copy or (goes_on and parent.has_upload and not parent.has_task_folders)

    def entries(self) -> dict[str, Source]:
        lines = (f"{'d' if is_folder else '-'} 0 0 0 0 ./{path}\n" for path, is_folder in self.outdated.items())
        return {".outdated": os.fsencode("".join(lines))} if self.outdated else {}

    def script(self, plan: Plan, keeps_parcels: bool) -> str:
        """For the rerun's new folder."""
        calls = [*self._earlier_files(plan), *(call for step in plan.steps for call in self._own_files(plan, step))]
        if self.outdated or not keeps_parcels:
            calls.append(["open_parcels"])
        if self.outdated:
            calls += [["drop_outdated"], ["rm", ".outdated"]]
        opening = [f"({self.salvage}\n) || exit" if self.salvage else "", f"from={shlex.quote(self.folder)}"]
        return "\n".join([*opening, Path(__file__).with_suffix(".sh").read_text(), *map(shlex.join, calls)])

    def _earlier_files(self, plan: Plan) -> Iterator[list[str]]:
        if plan.spec.steps or plan.steps[0].tasks.names:
            yield ["link_outputs"]
        yield from (["link_step", step] for step in plan.graph)
        copies = {posixpath.basename(step.project) for step in plan.steps} if self.takes_old_copy else ()
        for copy in sorted(copies):
            if self.parent.has_old_copy:
                yield ["link_step", OLD_COPY_STEP + copy]
            else:
                yield ["take_old_copy", copy, posixpath.join(posixpath.dirname(self.parent.base), copy)]

    def _own_files(self, plan: Plan, step: Step) -> Iterator[list[str]]:
        levels = [OUTPUTS, *([step.name] if plan.spec.steps else []), *(["%"] if step.tasks.names else [])]
        yield ["forget", step.name, "/".join(levels), *map(str, step.tasks.indices)]
        unfinished = self.unfinished.get(step.name, [])
        yield ["go_on", step.name, *map(str, unfinished)]
        record = next(record for record in self.parent.steps if record.name == step.name)
        if record.parts and not record.keeping.folder:
            position_of = {index: position for position, index in enumerate(record.indices or range(record.count))}
            yield from (["take_old_carry", step.name, str(position_of[index]), str(index)] for index in unfinished)


def outdated_paths(earlier: Manifest, now: Manifest) -> dict[str, bool]:
    """A folder that the project no longer has stays, since a task may have put files there."""
    changed = [path for path, entry in now.items() if path not in earlier or earlier[path].content != entry.content]
    removed = [path for path, entry in earlier.items() if path not in now and entry.mode != FOLDER]
    outdated = {path.partition("/")[2]: path in now and now[path].mode == FOLDER for path in (*changed, *removed)}
    parents = {str(parent) for path in changed for parent in Path(path.partition("/")[2]).parents} - {"."}
    return dict.fromkeys(sorted(parents), True) | outdated
