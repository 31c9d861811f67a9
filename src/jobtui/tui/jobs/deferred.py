"""The ways from the first frame's code to the code that loads after it. A key that comes early waits for that."""

from __future__ import annotations

from typing import TYPE_CHECKING

from jobtui.services.cluster.connection import Cluster
from jobtui.services.feed.poller import Feed
from jobtui.tui.jobs.notes import NoteSource

if TYPE_CHECKING:
    from jobtui.tui.jobs.tabs.base import Tab
    from jobtui.tui.jobs.tasks_table import TasksTable


def new_tab(name: str, feed: Feed) -> Tab:
    from jobtui.tui.jobs.features import TABS

    return TABS[name](feed)


def new_note_sources(cluster: Cluster) -> list[NoteSource]:
    from jobtui.tui.jobs.features import NOTE_SOURCES

    return [source(cluster) for source in NOTE_SOURCES]


def tasks_table_class() -> type[TasksTable]:
    from jobtui.tui.jobs.tasks_table import TasksTable

    return TasksTable
