"""What a worker writes of each task that it runs. The scheduler knows only the workers."""

from __future__ import annotations

from msgspec import Struct

from jobtui.model.cause import Cause
from jobtui.model.job import State


class TaskLine(Struct, frozen=True, gc=False, omit_defaults=True):
    """One line of a journal/*.tasks file. Without a worker it is jobtui's note that it cancelled the task."""

    id: str  # the step's packed group, an underscore, and the task's position
    state: State
    worker: str = ""
    started: int = 0
    ended: int | None = None
    node: str = ""
    exit_code: int | None = None
    attempts: int = 1
    cause: Cause = ""
    on_node: int | None = None  # its results are still with the worker that started then; a line without it follows


class PackedTasks:
    """The latest word on each task of one step."""

    def __init__(self) -> None:
        self.lines: dict[int, TaskLine] = {}  # by position
        self.earlier_attempts: dict[int, int] = {}  # made by other workers, or before its worker was requeued
        self.cancelled: set[int] = set()

    def add(self, position: int, line: TaskLine) -> None:
        """Each host has a file of its own, so lines of different attempts may come in any order."""
        if not line.worker:
            self.cancelled.add(position)
            return
        before = self.lines.get(position)
        if (
            line.on_node
            and before
            and (before.state, before.started, before.on_node) == (line.state, line.started, None)
        ):
            return
        if line.state == "running" and before:
            self.earlier_attempts[position] = self.earlier_attempts.get(position, 0) + before.attempts
        is_superseded = before and before.started > line.started
        is_overtaken = before and before.started == line.started and before.worker != line.worker
        if not is_superseded and not (is_overtaken and line.state == "pending"):
            self.lines[position] = line
