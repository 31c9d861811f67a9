"""Which of a run's submissions hands which tasks' files on to the next."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping

from jobtui.model.run import Run
from jobtui.model.sweep import Tasks
from jobtui.services.code.delivery import read_manifest
from jobtui.services.code.heritage import Bequest, Heritage, outdated_paths
from jobtui.services.code.run_code import Upload
from jobtui.services.derive.dependents import fed_anew
from jobtui.services.derive.family import Family, Numbers, may_be_running, record_of
from jobtui.services.status.left_files import salvage_script
from jobtui.store.manifest import Manifest


def heritage_of(
    family: Family, tasks: Mapping[str, Tasks], gone: Numbers, giver: Run, upload: Upload | None
) -> Heritage:
    """The new code is `upload`, or else that of `giver`."""
    run, going_on = family.run, _going_on(family, tasks, gone)
    withheld = {step: {*gone.get(step, ()), *(tasks[step].indices if step in tasks else ())} for step in run.steps}
    kept: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    unfinished: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for task in run.tasks():
        holder = run.submission_of(task.job).id
        if (task.step, task.number) in going_on:
            unfinished[holder][task.step].append(task.number)
        elif task.number not in withheld[task.step] and not may_be_running(task.job):
            kept[holder][task.step].append(task.number)
    bequests = []
    for each in run.submissions:
        record, own = record_of(each), unfinished.get(each.id, {})
        gives_task_files = own or (record.is_workflow and (each.id in kept or each.id == run.id))
        outdated = _outdated(family, record, giver, upload) if gives_task_files else {}
        if own or each.id in kept or each.id == run.id:
            given = kept.get(each.id, {})
            others = {
                step: list(set(table.indices).difference(given.get(step, ()))) for step, table in family.tables.items()
            }
            bequests.append(Bequest(record, each.folder, given, others, own, outdated))
    return Heritage(bequests, salvage_script(run))


def _going_on(family: Family, tasks: Mapping[str, Tasks], gone: Numbers) -> set[tuple[str, int]]:
    """The unfinished tasks whose parameters and inputs are as they were. Any other starts clean."""
    numbers = {step: table.indices for step, table in tasks.items()}
    found, shrunk = set(), [step for step in gone if set(gone[step]) - family.gone[step]]
    for step, table in tasks.items():
        before = dict(zip(family.tables[step].indices, family.tables[step].rows, strict=True))
        has_new_inputs = fed_anew(family.record.step(step), table.indices, numbers, shrunk)
        for number, row in zip(table.indices, table.rows, strict=True):
            task = family.run.task_numbered(step, number)
            if task and task.job.state != "completed" and before[number] == row and number not in has_new_inputs:
                found.add((step, number))
    return found


def _outdated(family: Family, earlier: Run, giver: Run, upload: Upload | None) -> dict[str, bool]:
    def manifest_of(run: Run) -> Manifest:
        return read_manifest(family.cluster, run.code.kept_in) if run.code else {}

    if not earlier.has_upload or (not upload and code_label(earlier) == code_label(giver)):
        return {}
    return outdated_paths(manifest_of(earlier), upload.snapshot.manifest if upload else manifest_of(giver))


def code_label(run: Run) -> str:
    return run.code.label if run.code else ""
