"""What an action on the Jobs screen is given beside its run."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from jobtui.model.group import Task
from jobtui.services.status.selection import Selection
from jobtui.tui.common.context import Context
from jobtui.tui.jobs.runs_table import Row
from jobtui.tui.jobs.tabs.log import LogTab

AskWhere = Callable[[str, str, str], Awaitable[Path | None]]  # as a page's method of that name


@dataclass(frozen=True)
class JobsContext(Context):
    """The marks are those of the moment at which the key was pressed."""

    marked_runs: Sequence[Row]  # of every cluster that is shown
    marked_tasks: tuple[Task, ...]
    log: LogTab
    unmark_runs: Callable[[], None]
    show_log_of: Callable[[Task], Awaitable[None]]
    ask_where_to_write: AskWhere


RunAction = Callable[[JobsContext, Selection], Awaitable[None]]
