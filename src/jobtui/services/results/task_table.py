"""The table that tells which parameters a fetched folder or log belongs to."""

from __future__ import annotations

import csv
import io
from contextlib import suppress
from pathlib import Path

from jobtui.formats.report import as_cell
from jobtui.model.errors import InputError
from jobtui.model.group import Group
from jobtui.model.run import Run
from jobtui.model.sweep import Tasks
from jobtui.services.cluster.connection import Cluster
from jobtui.store.runs import tasks_from

TABLE_FILE = "tasks.csv"
Params = dict[tuple[str, int], dict[str, str]]  # by step and index


def task_table(cluster: Cluster, group: Group, params_folder: Path) -> str:
    """CSV; empty for a run without a sweep. `params_folder` is a copy of the run's."""
    run = group.run
    if not run or not run.steps:
        return ""
    params = _inherited(cluster, run)
    for step in run.steps:
        if run.extensions:  # the rest of its parameters are in their folders
            params |= _by_index(step.name, cluster.runs.tasks(run, step.name))
            continue
        file = params_folder / f"{step.name}.json"
        with suppress(OSError, InputError):  # the results are worth having without it
            params |= _by_index(step.name, tasks_from(step, file.read_bytes(), file.name))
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


def _inherited(cluster: Cluster, run: Run) -> Params:
    """A rerun holds the outputs of the runs before it too."""
    params: Params = {}
    journals = cluster.runs.open(dict.fromkeys(filter(None, [run.first_run, run.rerun_of])), cluster.scheduler)
    for journal in [*journals, *cluster.runs.open(id for each in journals for id in each.extensions)]:
        for step in filter(lambda step: step.is_sweep, journal.run.steps):
            with suppress(InputError):
                params |= _by_index(step.name, cluster.runs.tasks(journal.run, step.name))
    return params


def _by_index(step: str, tasks: Tasks) -> Params:
    return {(step, index): tasks.params(position) for position, index in enumerate(tasks.indices)}
