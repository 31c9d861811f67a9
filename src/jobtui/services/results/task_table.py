"""The table that tells which parameters a fetched folder or log belongs to."""

from __future__ import annotations

import csv
import io
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from jobtui.formats.report import as_cell
from jobtui.model.errors import InputError
from jobtui.model.group import Group
from jobtui.model.run import Run
from jobtui.model.sweep import Tasks
from jobtui.services.cluster.connection import Cluster
from jobtui.services.status.joining import relatives
from jobtui.store.runs import tasks_from

TABLE_FILE = "tasks.csv"
Params = dict[tuple[str, int], dict[str, str]]  # by step and index


def task_table(cluster: Cluster, group: Group, params_folder: Path) -> str:
    """CSV; empty for a run without a sweep. `params_folder` is a copy of the run's."""
    run = group.run
    if not run or not run.steps:
        return ""
    params = _inherited(cluster, run)
    with suppress(OSError, InputError):  # the results are worth having without it
        params |= _by_index(cluster.runs.tasks(group) if group.members else _copied(run, params_folder))
    if not params:
        return ""
    jobs = {(task.step, task.number): task.job.id.removesuffix(task.job.suffix) for task in group.tasks()}
    names = list(dict.fromkeys(name for row in params.values() for name in row))
    own = ["step", "index"] if run.is_workflow else ["index"]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*own, *(f"param.{name}" if name in (*own, "job") else name for name in names), "job"])
    for key, row in sorted(params.items()):
        writer.writerow([*key[-len(own) :], *(as_cell(row.get(name, "")) for name in names), jobs.get(key, "")])
    return text.getvalue()


def _copied(run: Run, folder: Path) -> dict[str, Tasks]:
    files = {step: folder / f"{step.name}.json" for step in run.steps if step.is_sweep}
    return {step.name: tasks_from(step, file.read_bytes(), file.name) for step, file in files.items()}


def _inherited(cluster: Cluster, run: Run) -> Params:
    """A rerun that is a run of its own began with the outputs of the run that it repeats, as that was then."""
    earlier: dict[str, Run] = {}
    wanted = {run.first_run, run.rerun_of} - {""}
    while journals := cluster.runs.open(wanted - earlier.keys(), cluster.scheduler):
        earlier |= {journal.run.id: journal.run for journal in journals}
        wanted = {id for journal in journals for id in relatives(journal)} - {run.id}
    before = sorted((each for each in earlier.values() if each.created <= run.created), key=_in_order)
    with suppress(InputError):
        tables = cluster.runs.tasks_as_submitted(before)
        return {key: row for each in tables for key, row in _by_index(each).items()}
    return {}


def _in_order(run: Run) -> tuple[int, int]:
    return run.created, run.turn


def _by_index(tables: Mapping[str, Tasks]) -> Params:
    return {
        (step, index): tasks.params(position)
        for step, tasks in tables.items()
        if tasks.names
        for position, index in enumerate(tasks.indices)
    }
