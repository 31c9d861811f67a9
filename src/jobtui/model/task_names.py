"""What tasks go by: the key of their row in a sheet, such as S07, and else their numbers."""

from __future__ import annotations

from collections.abc import Mapping

from jobtui.model.errors import InputError, did_you_mean
from jobtui.model.group import Group, Task
from jobtui.model.sheet import task_keys
from jobtui.model.sweep import Tasks
from jobtui.model.text import one_line


class TaskNames:
    def __init__(self, group: Group, tables: Mapping[str, Tasks] = {}) -> None:
        run = group.run
        self._has_steps = len(group.steps) > 1
        self._is_sweep = {step.name: step.is_sweep for step in run.steps} if run else {}
        self._keys = {
            step: dict(zip(tasks.indices, task_keys(run, step, tasks), strict=False))
            for step, tasks in tables.items()
            if run
        }

    @property
    def width(self) -> int:
        """That of the longest key."""
        return max((len(key) for keys in self._keys.values() for key in keys.values()), default=0)

    def key(self, step: str, number: int) -> str:
        """Empty for a task that has none."""
        return self._keys.get(step, {}).get(number, "")

    def short(self, step: str, number: int) -> str:
        """Like S07 or 7, and in a workflow align S07 or merge."""
        own = one_line(self.key(step, number)) or str(number)
        return (f"{step} {own}" if self._is_sweep.get(step) else step) if self._has_steps else own

    def in_words(self, task: Task) -> str:
        own = f"task {one_line(self.key(task.step, task.number)) or task.number}"
        if not self._has_steps:
            return own
        return f"{own} of step {task.step}" if self._is_sweep.get(task.step) else f"step {task.step}"

    def matching(self, text: str) -> set[tuple[str, int]]:
        """A row's key stands for all its tasks, also beside another axis."""
        keys = {(step, number): key for step, own in self._keys.items() for number, key in own.items()}
        found = {task for task, key in keys.items() if key == text}
        found = found or {task for task, key in keys.items() if key.startswith(f"{text} ") and "=" in key[len(text) :]}
        if not found:
            hint = did_you_mean(text, dict.fromkeys(keys.values())) if keys else "; its tasks go by their numbers"
            raise InputError(f"there is no task {text[:80]!r}{hint}")
        return found
