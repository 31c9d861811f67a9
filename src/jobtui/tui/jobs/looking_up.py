"""The keys that find something of the row under the cursor: text in all its logs, or its path."""

from __future__ import annotations

from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Input

from jobtui.model.errors import JobtuiError
from jobtui.model.task_names import TaskNames
from jobtui.model.text import one_line
from jobtui.services.feed.poller import Feed
from jobtui.services.results import log_search
from jobtui.services.results.log_search import Match
from jobtui.services.status.named_tasks import names_of_tasks
from jobtui.services.status.selection import Selection
from jobtui.tui.common import copying
from jobtui.tui.common.background import background, in_thread, in_turn
from jobtui.tui.common.dialogs import Dialog
from jobtui.tui.jobs.context import JobsContext
from jobtui_widgets.table import Column, LineTable
from jobtui_widgets.toned import Toned, joined

LINES_PER_LOG = 20
LEAD = 24  # characters that are kept before a match, so that it is in view
COLUMNS = (Column("Task", 4), Column("Log", 6), Column("Line", 4, right=True), Column("Text", 20, stretch=1))


async def copy_path(context: JobsContext, subject: Selection) -> None:
    await copying.copy_path(context, subject, context.log.display and context.log.shows_stderr)


async def search_logs(context: JobsContext, subject: Selection) -> None:
    """All the run's tasks, or the marked ones."""
    dialog = LogSearch(context.feed, Selection(subject.group, context.marked_tasks), context.log.needle)
    if match := await context.app.push_screen_wait(dialog):
        context.log.seek(match.log.task.job.id, match.log.stderr, dialog.text, match.text)
        await context.show_log_of(match.log.task)


class LogSearch(Dialog[Match]):
    """Enter searches for new text, and otherwise opens the line under the cursor."""

    AUTO_FOCUS = "Input"
    DEFAULT_CSS = """
    LogSearch > Vertical { width: 130; max-width: 100%; height: 100%; max-height: 40; }
    LogSearch LineTable { height: 1fr; margin-top: 1; background: transparent; }
    LogSearch LineTable > .table--cursor { background: $primary 25%; }
    """
    BINDINGS = [
        Binding("up", "move(-1)", show=False),
        Binding("down", "move(1)", show=False),
        Binding("pageup", "move(-10)", show=False),
        Binding("pagedown", "move(10)", show=False),
    ]

    def __init__(self, feed: Feed, subject: Selection, text: str) -> None:
        which = "the marked tasks of " if subject.part else ""
        super().__init__(f"Search the logs of {which}{one_line(subject.group.name)}", "Search, then open")
        self._feed, self._subject = feed, subject
        self._names = TaskNames(subject.group)
        self.text = ""  # what the listed lines hold
        self._input = Input(text, "text to find, in either case", compact=True)
        self._table: LineTable[Match] = LineTable(COLUMNS, self._cells, lambda match: (match.log.path, match.line))
        self._table.can_focus = False

    def body(self) -> ComposeResult:
        yield from (self._input, self._table)

    def _cells(self, match: Match) -> list[Toned]:
        line = one_line(match.text)
        at = line.lower().find(self.text.lower())
        before, found, after = line[:at], line[at : at + len(self.text)], line[at + len(self.text) :]
        if len(before) > LEAD and len(line) > self.app.size.width - 36:
            before = f"…{before[-LEAD:]}"
        return [
            self._names.short(match.log.task.step, match.log.task.number),
            [("stderr" if match.log.stderr else "stdout", "muted")],
            [(str(match.line or ""), "muted")],
            [(before, ""), (found, "key"), (after, "")] if at >= 0 else line,
        ]

    def action_move(self, rows: int) -> None:
        self._table.action_move(rows)

    def on_line_table_highlighted(self) -> None:
        self._table.measure()

    def on_line_table_opened(self) -> None:
        self.finish(self._table.current)

    def action_accept(self) -> None:
        if self._input.value == self.text and self._table.current:
            self.finish(self._table.current)
        else:
            self._search(self._input.value)

    @background
    async def _search(self, text: str) -> None:
        cluster, group = self._feed.cluster, self._subject.group
        self._table.show([])
        self.say([("Searching…", "muted")])
        try:
            tasks = await in_thread(lambda: list(self._subject.tasks()))
            self._names = await in_thread(names_of_tasks, cluster, group)
            wanted = await in_turn(self._feed, log_search.logs_of, cluster, group, tasks)
            found = await in_thread(log_search.search, cluster, wanted, text, LINES_PER_LOG)
            if found.silent:
                found = await in_turn(self._feed, log_search.with_node_logs, cluster, found, text, LINES_PER_LOG)
        except JobtuiError as error:
            self.say([(str(error), "bad")])
            return
        self.text = text
        self._table.show(found.matches)
        self.say(joined([found.summary, *([(words, "warn")] for words in found.caveats)], "; "))
