"""All that the first frame does not need. The app imports it in a thread, once the first rows are drawn."""

from __future__ import annotations

from jobtui.tui.cluster.page import ClusterPage
from jobtui.tui.common.page import Page
from jobtui.tui.compose.page import ComposePage
from jobtui.tui.history.page import HistoryPage
from jobtui.tui.jobs import features, tasks_table
from jobtui.tui.jobs.page import JobsPage
from jobtui.tui.templates.page import TemplatesPage

__all__ = ["PAGES", "features", "tasks_table"]

PAGES: dict[str, type[Page]] = {
    "jobs": JobsPage,
    "compose": ComposePage,
    "templates": TemplatesPage,
    "cluster": ClusterPage,
    "history": HistoryPage,
}
