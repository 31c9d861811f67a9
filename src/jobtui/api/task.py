"""A task as the API shows it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, fields

from jobtui.model.group import Group, Try
from jobtui.model.job import State
from jobtui.model.sweep import latest_tables
from jobtui.model.task_names import TaskNames
from jobtui.services.cluster.connection import Cluster
from jobtui.services.status.selection import Selection


@dataclass(frozen=True)
class Task:
    """One task at one moment. Its fields are the keys of `jobtui tasks --json`; times are epoch seconds."""

    index: int
    step: str | None
    params: dict[str, str]
    state: State
    exit_code: int | None
    id: str
    name: str
    native_state: str
    reason: str
    cause: str
    signal: int | None
    submitted: int | None
    started: int | None
    ended: int | None
    node: str
    partition: str
    cpus: int | None
    memory: int | None
    gpus: int | None
    attempts: int | None
    part: int | None
    parts: int | None
    worker: str | None
    key: str | None  # that of its row in a sheet
    try_number: int  # from 1
    run: str | None  # the id under which this try was submitted
    code: str | None  # the same for two tries that ran the same code

    def __repr__(self) -> str:
        step = f"step={self.step!r}, " if self.step else ""
        return f"Task({step}index={self.index}, params={self.params}, state={self.state!r}, exit_code={self.exit_code})"


_OWN = ("index", "step", "params", "worker", "key", "try_number", "run", "code")
_FROM_JOB = [field.name for field in fields(Task) if field.name not in _OWN]


def tries_in(cluster: Cluster, found: Selection, run: Group, with_earlier: bool = False) -> Iterator[tuple[Task, Try]]:
    """`run` is the whole of which those tasks are a part."""
    records = {each.id: each.run for each in run.submissions if each.run}
    tables = dict(zip(records, cluster.runs.tasks_as_submitted(list(records.values())), strict=True))
    names = TaskNames(run, latest_tables(list(tables.values())))
    codes = {id: record.code.label for id, record in records.items() if record.code}
    has_steps = bool(run.run and run.run.is_workflow)
    for latest in found.tasks():
        tries = list(enumerate(run.tries(latest), 1))
        for number, each in tries if with_earlier else tries[-1:]:
            id, task = each.submission.id, each.task
            table = tables.get(id, {}).get(task.step)
            shown = Task(
                index=task.number,
                step=task.step if has_steps else None,
                params=table.params(task.position) if table else {},
                worker=task.job.worker or None,
                key=names.key(task.step, task.number) or None,
                try_number=number,
                run=id if id in records else None,
                code=codes.get(id),
                **{name: getattr(task.job, name) for name in _FROM_JOB},
            )
            yield shown, each
