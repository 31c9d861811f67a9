"""What a task is called beside the others of its run."""

from __future__ import annotations

from jobtui.model.group import Group, Task


def task_label(group: Group, task: Task) -> str:
    """Its number. In a workflow its step comes first, or stands alone if it has no other task."""
    if len(group.steps) == 1:
        return str(task.number)
    return task.step if len(group.steps[task.step]) == 1 else f"{task.step} {task.number}"
