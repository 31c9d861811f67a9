"""Copying a row's id or path. A terminal does not say whether it took the text, so the toast shows it too."""

from __future__ import annotations

from jobtui.model.errors import InputError
from jobtui.services.status import logs
from jobtui.services.status.selection import Selection
from jobtui.store import run_homes
from jobtui.tui.common.background import in_thread, in_turn
from jobtui.tui.common.context import Context


async def copy_id(context: Context, subject: Selection) -> None:
    id = subject.task.job.id if subject.task else subject.id
    if not id:
        raise InputError("This task has not reached the queue, so it has no id yet.")
    _copy(context, id)
    if subject.group.run:  # so that a command that it is pasted into goes straight to this cluster
        await in_thread(run_homes.note, [subject.group.id], context.cluster.profile)


async def copy_path(context: Context, subject: Selection, stderr: bool = False) -> None:
    """Of a task's log, or of the folder of a run with several tasks."""
    group, cluster = subject.group, context.cluster
    task = subject.task or (None if group.count > 1 and group.folder else group.telling_task())
    path = group.folder
    if task:
        job = await in_turn(context.feed, logs.locatable, cluster, group, task.job)
        path = await in_thread(logs.log_path, cluster, job, group.folder, stderr)
    if not path:
        raise InputError("It has no log.")
    _copy(context, path)


def _copy(context: Context, text: str) -> None:
    context.app.copy_to_clipboard(text)
    context.toast(text, title="Sent to the clipboard")
