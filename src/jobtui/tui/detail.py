"""The pane that follows the cursor: a job's log, diagnosis, usage, script and map."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import ScrollableContainer, Vertical
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from jobtui.model.errors import JobtuiError
from jobtui.model.group import Group, Task
from jobtui.model.job import ACTIVE, Job
from jobtui.model.sweep import Tasks
from jobtui.model.text import one_line, printable
from jobtui.services import logs
from jobtui.services.feed import Feed
from jobtui.tui.background import in_thread, task
from jobtui.tui.bars import clickable
from jobtui.tui.cells import count_words, outcome, state_cell
from jobtui_widgets.log import LogView
from jobtui_widgets.toned import Toned, content, joined

if TYPE_CHECKING:
    from jobtui.policy.diagnose import Diagnosis

TABS = {"Log": "l", "Why": "w", "Usage": "i", "Script": "v", "Map": "g"}  # with their keys
SETTLE = 0.12  # seconds that the cursor rests before anything is fetched
LOG_PAUSES = (0.5, 4.0)  # between reads of a log: when it has just grown, and at most


class Subject(NamedTuple):
    group: Group
    task: Task | None  # None stands for the whole group


class JobLog(LogView):
    BINDINGS = [Binding("n", "match(1)", "Next match"), Binding("N", "match(-1)", "Previous")]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "match" or bool(self.needle)

    def action_match(self, direction: int) -> None:
        self.next_match(direction)


class Detail(Vertical):
    DEFAULT_CSS = """
    Detail {
        padding-left: 1;
        #about { height: 1; text-wrap: nowrap; text-overflow: ellipsis; }
        JobLog { background: $background; }
        #report { scrollbar-size: 1 1; padding: 1 1 0 0; }
        #report.-unwrapped Static { width: auto; }
    }
    """

    def __init__(self, feed: Feed) -> None:
        super().__init__(classes="pane")
        self.auto_links = False
        self.feed, self.cluster, self.tab = feed, feed.cluster, "Log"
        self.diagnosis: Diagnosis | None = None
        self.log_pane, self._about, self._text = JobLog(), Static(id="about"), Static()
        self._report = ScrollableContainer(self._text, id="report")
        self._report.display = False
        self._subject: Subject | None = None
        self._chosen: Task | None = None
        self._reader: logs.LogReader | None = None
        self._stderr: bool | None = None  # None: stdout, unless a failed task has only stderr to show
        self._grid_turn = 0
        self._shown: object = None  # what the view was last loaded for
        self._params: tuple[str, dict[str, Tasks]] = ("", {})

    def compose(self) -> ComposeResult:
        yield from (self._about, self.log_pane, self._report)

    def on_mount(self) -> None:
        self._draw_tabs()

    @property
    def view(self) -> Widget:
        return self.log_pane if self.tab == "Log" else self._report

    @property
    def offers_fix(self) -> bool:
        return self.tab == "Why" and bool(self.diagnosis and self.diagnosis.remedy)

    def params(self, group: Group) -> dict[str, Tasks]:
        """The parameters of each step that is a sweep. It may block."""
        cached = self._params
        if cached[0] != group.id:
            run = group.run
            tables = (
                {step.name: self.cluster.runs.tasks(run, step.name) for step in run.steps if step.is_sweep}
                if run
                else {}
            )
            cached = self._params = group.id, tables
        return cached[1]

    def _draw_tabs(self) -> None:
        def tab(name: str) -> Content:
            label = f"[{name}]" if self.app.no_color and name == self.tab else name
            words = [(f"{TABS[name]} ", "faint"), (label, "key" if name == self.tab else "muted")]
            return clickable(content(words), f"show_tab('{name}')")

        self.border_title = Content("  ").join(map(tab, TABS))

    def action_show_tab(self, name: str) -> None:
        self.show_tab(name)

    def show_tab(self, name: str) -> None:
        self._grid_turn += self.tab == name == "Map"
        if name != self.tab or name == "Map":
            self.tab, self._shown, self.border_subtitle = name, None, ""
            self.log_pane.display, self._report.display = name == "Log", name != "Log"
            self._report.set_class(name == "Map", "-unwrapped")
            self._text.set_class(name in ("Script", "Usage"), "listing")
            self._text.update("")
            self._draw_tabs()
            self._settle(0)

    def swap_stream(self) -> None:
        self._stderr, self._shown = not (self._reader and self._reader.stderr), None
        self._settle(0)

    def search(self, text: str) -> None:
        count = self.log_pane.search(text)
        self._caption(f"/{text}: {count:,} lines" if text else "")
        self.refresh_bindings()

    def follow(self, subject: Subject | None) -> None:
        is_first, self._subject = self._subject is None, subject
        self._settle(0 if is_first else SETTLE)

    @task
    async def _settle(self, pause: float) -> None:
        await asyncio.sleep(pause)
        self.refresh_bindings()
        if not self._subject:
            self.workers.cancel_group(self, "_load")
            self._shown = None
            return
        group, chosen = self._subject
        self._chosen = chosen = chosen or await in_thread(self._task_for, group)
        job = chosen.job if chosen else Job(group.id)
        self._about.update(content(self._headline(group, chosen, job)), layout=False)
        if self._reader and self._reader.job.id == job.id:
            self._reader.job = job
        # A report is fetched again when what it tells of has changed; a log is followed through it all.
        identity = (group.id, chosen and chosen[:2], job.id)
        wanted = (identity, job.started if self.tab == "Log" else (job.state, job.reason, group.counts))
        if wanted != self._shown:
            is_new = not isinstance(self._shown, tuple) or self._shown[0] != identity
            self._shown = wanted
            self._load(group, chosen, is_new)

    def _task_for(self, group: Group) -> Task | None:
        """For a whole run, the task that tells most; a log that is being followed is not snatched away."""
        before = self._chosen
        if self.tab == "Log" and before and isinstance(self._shown, tuple) and self._shown[0][0] == group.id:
            same = next((task for task in group.tasks(before.step) if task[:2] == before[:2]), None)
            if same and same.job.state == "running":
                return same
        return group.telling_task()

    def _headline(self, group: Group, chosen: Task | None, job: Job) -> Toned:
        if group.count > 1 and self.tab in ("Why", "Script", "Map") and self._subject and not self._subject.task:
            return joined([[(one_line(group.name), "strong")], count_words(group.counts)], " · ")
        step = chosen.step if chosen and len(group.steps) > 1 else ""
        number = (
            f"task {chosen.number}"
            if chosen and len(group.steps.get(chosen.step, ())) + bool(group.lead.waiting) > 1
            else ""
        )
        name = " ".join(filter(None, [one_line(group.name), step, number]))
        id = job.id if not job.id.startswith(group.id) or not group.run else ""
        return joined([[(name, "strong")], state_cell(job.state), [(outcome(job), "muted")], [(id, "muted")]], " · ")

    def _caption(self, search: str = "") -> None:
        reader = self._reader
        stream = "stderr" if reader and reader.stderr else "stdout"
        self.border_subtitle = content(
            joined([[(search, "warn")], stream, "older lines above" if reader and reader.start else ""], " · ")
        )

    @task
    async def _load(self, group: Group, chosen: Task | None, is_new: bool) -> None:
        self.diagnosis = None
        if self.tab == "Log":
            await self._follow_log(group, chosen.job if chosen else Job(""))
            return
        from jobtui.tui import reports

        is_whole = not (self._subject and self._subject.task)
        if is_new:
            self._text.update(content([("…", "muted")]))
            self._report.scroll_home(animate=False)
        try:
            params = await in_thread(self.params, group)
            report, self.diagnosis = await in_thread(
                reports.make, self.tab, self.cluster, group, chosen, is_whole, params, self._grid_turn
            )
        except JobtuiError as error:
            report, self._shown = content([(str(error), "bad")]), None
        self._text.update(report)
        self.refresh_bindings()

    async def _follow_log(self, group: Group, job: Job) -> None:
        log, pause, self._reader = self.log_pane, LOG_PAUSES[0], None
        log.clear()
        while True:
            try:
                reader = self._reader = self._reader or await in_thread(self._open_log, group, job)
                has_ended = reader.job.state not in ACTIVE
                chunk = await in_thread(reader.read)
            except JobtuiError as error:
                self.border_subtitle = content([(f"cannot read: {one_line(str(error))}", "bad")])
                await self._until_cluster_answers()
                continue
            if chunk.restarts:
                log.clear()
            if chunk.text:
                log.append(printable(chunk.text, keep_colours=True))
            elif log.lines == [""] and log.placeholder != (note := _silence(reader, chunk.exists)):
                log.clear(note)
            if not log.needle:
                self._caption()
            if has_ended and chunk.exists and not chunk.text:
                return
            pause = LOG_PAUSES[0] if chunk.text else min(pause * 1.3, LOG_PAUSES[1])
            await self._pause(pause, reader)

    async def _pause(self, seconds: float, reader: logs.LogReader) -> None:
        """A job that has not started, or has ended, has nothing new to read until its state changes."""
        job = reader.job
        for _ in range(round((seconds if job.state == "running" else 60) / LOG_PAUSES[0])):
            await asyncio.sleep(LOG_PAUSES[0])
            if reader.job.state != job.state or (job.state not in ACTIVE and reader.size):
                return

    async def _until_cluster_answers(self) -> None:
        """The queue's poller does the reconnecting, with its back-off; a log must not log in on its own."""
        asked = self.feed.latest.asked
        while self.feed.latest.asked == asked:
            await asyncio.sleep(1)

    def _open_log(self, group: Group, job: Job) -> logs.LogReader:
        job = logs.locatable(self.cluster, group, job)
        stderr = self._stderr
        if stderr is None and job.state == "failed":
            out, err = logs.tails(
                self.cluster, [logs.log_path(self.cluster, job, group.folder, e) for e in (False, True)], 1
            )
            stderr = bool(err and not out)
        return logs.LogReader(self.cluster, job, group.folder, bool(stderr))

    @task
    async def on_log_view_top_reached(self) -> None:
        reader = self._reader
        if reader and reader.start:
            text = await in_thread(reader.earlier)
            if reader is self._reader:
                self.log_pane.prepend(printable(text, keep_colours=True))
                self._caption()


def _silence(reader: logs.LogReader, exists: bool) -> str:
    job, stream = reader.job, "stderr" if reader.stderr else "stdout"
    if job.state in ("pending", "held"):
        return "No output yet: the job has not started. w says why."
    if job.state == "running":
        return f"Nothing on {stream} yet."
    if exists:
        return f"Nothing was written to {stream}. o shows the other stream."
    return (
        f"No log: {reader.path} is not there."
        if reader.path and job.started
        else "No log: the job kept none, or never ran."
    )
