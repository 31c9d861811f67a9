"""The key that compares runs."""

from __future__ import annotations

from jobtui.model.errors import InputError
from jobtui.services.status.selection import Selection
from jobtui.tui.jobs.code_dialogs import Diff
from jobtui.tui.jobs.context import JobsContext


async def diff(context: JobsContext, subject: Selection) -> None:
    """Two marked runs, or a marked one and the one under the cursor; else that one and its folder."""
    marked = context.marked_runs
    if len(marked) > 2:
        raise InputError(f"{len(marked):,} runs are marked; a diff takes two")
    cluster = marked[0].feed.cluster if len(marked) == 2 else context.cluster
    if any(row.feed.cluster is not cluster for row in marked):
        raise InputError("a diff takes two runs of one cluster")
    groups = {row.entry.id: await row.whole() for row in marked}
    if len(marked) < 2:
        groups[subject.group.id] = subject.group
    await context.app.push_screen_wait(Diff(cluster, *sorted(groups.values(), key=lambda run: run.submitted or 0)))
