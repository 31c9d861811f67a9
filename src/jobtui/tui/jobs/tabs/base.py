"""What a tab of the detail pane is given, and what it must do."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

from textual.app import ComposeResult
from textual.containers import ScrollableContainer
from textual.content import Content
from textual.message import Message
from textual.widgets import Static

from jobtui.model.errors import JobtuiError
from jobtui.model.group import Group, Task
from jobtui.model.job import Job
from jobtui.model.sweep import Tasks
from jobtui.model.task_names import TaskNames
from jobtui.services.feed.cached import Dated
from jobtui.services.feed.poller import Feed
from jobtui.tui.common.ages import as_of
from jobtui_widgets.toned import Toned, content

if TYPE_CHECKING:
    from textual.widget import Widget
else:
    Widget = object  # Textual takes styles and bindings from the first base that is a widget


class Subject(NamedTuple):
    """What the cursor is on."""

    group: Group
    task: Task | None  # the one under the cursor; on a run's row, the one that tells most
    is_whole: bool  # the cursor is on the run's row
    marked: tuple[Task, ...]
    params: Mapping[str, Tasks]  # of each step that is a sweep
    names: TaskNames

    @property
    def job(self) -> Job:
        return self.task.job if self.task else Job(self.group.id)

    @property
    def named_task(self) -> Task | None:
        return None if self.is_whole else self.task


class Tab(Widget):
    """Mixed into a widget, as its first base. It is made anew when the cursor moves to another cluster."""

    tells_of_whole_run = False  # on a run's row, the headline then names no task
    offers_fix = False  # it shows a fix that `f` applies
    subject: Subject  # kept current, also between loads

    @dataclass
    class Captioned(Message):
        tab: Tab
        text: Toned

    def __init__(self, feed: Feed) -> None:
        super().__init__()
        self.feed, self.cluster = feed, feed.cluster
        self.add_class("tab")

    def caption(self, text: Toned) -> None:
        """Write in the pane's lower border."""
        self.post_message(self.Captioned(self, text))

    def learn(self, subject: Subject) -> None:
        self.subject = subject

    def progress(self, subject: Subject) -> object:
        """The tab is loaded again when this changes."""
        return subject.job.state, subject.job.reason, subject.group.counts

    async def load(self, subject: Subject, is_new: bool) -> None:
        """A live tab loops here. It is cancelled when the tab leaves the view or is loaded again."""
        raise NotImplementedError

    def wants_reload(self) -> bool:
        """Asked each second while the tab is in view."""
        return False

    def turn(self) -> bool:
        """The tab's key was pressed again. True loads it again; False gives it the whole screen."""
        return False


class ReportTab(Tab, ScrollableContainer):
    """A tab of text that is made in one go."""

    DEFAULT_CSS = "ReportTab { overflow: auto auto; scrollbar-size: 1 1; padding: 1 1 0 0; }"
    shows_age = False
    is_verbatim = False  # lines are cut at the edge, and not wrapped

    def __init__(self, feed: Feed) -> None:
        super().__init__(feed)
        self._text = Static(classes="verbatim" if self.is_verbatim else "")
        self._dated: Dated[Content] = Dated()

    def compose(self) -> ComposeResult:
        yield self._text

    async def report(self, subject: Subject) -> Content:
        raise NotImplementedError

    async def load(self, subject: Subject, is_new: bool) -> None:
        if is_new:
            self._dated = Dated()
            self._text.update(content([("…", "muted")]))
            self.scroll_home(animate=False)
        try:
            if self.feed.watcher.is_locked_out:  # logging in is left to the poll of the queue
                raise JobtuiError(self.feed.latest.error)
            report = await self.report(subject)
        except JobtuiError as error:
            self._dated = replace(self._dated, error=str(error))
            reason = content([(f"{error}  ", "bad"), ("^r tries again\n\n", "muted")])
            report = reason + (self._dated.value or "")
        else:
            self._dated = Dated(report, asked=time.time())
        self._text.update(report)
        self._show_age()

    def on_mount(self) -> None:
        self.set_interval(1, self._show_age)

    def _show_age(self) -> None:
        if self.shows_age and self.display:
            self.caption(as_of(self._dated))


def as_lines(lines: list[Toned]) -> Content:
    return Content("\n").join(map(content, lines))
