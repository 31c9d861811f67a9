"""A task as the API shows it."""

from __future__ import annotations

from dataclasses import dataclass, fields

from jobtui.model.job import State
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

    def __repr__(self) -> str:
        step = f"step={self.step!r}, " if self.step else ""
        return f"Task({step}index={self.index}, params={self.params}, state={self.state!r}, exit_code={self.exit_code})"


_FROM_JOB = [field.name for field in fields(Task) if field.name not in ("index", "step", "params", "worker")]


def tasks_in(cluster: Cluster, found: Selection) -> list[Task]:
    record = found.group.run
    tables = {step.name: cluster.runs.tasks(record, step.name) for step in record.steps} if record else {}
    has_steps = bool(record and record.is_workflow)
    return [
        Task(
            index=task.number,
            step=task.step if has_steps else None,
            params=tables[task.step].params(task.position) if tables else {},
            worker=task.job.worker or None,
            **{name: getattr(task.job, name) for name in _FROM_JOB},
        )
        for task in found.tasks()
    ]
