"""The pane that follows the cursor: a job's log, diagnosis, usage, script and map."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.containers import ScrollableContainer, Vertical
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from jobtui.model.errors import JobtuiError
from jobtui.model.group import Group, Task
from jobtui.model.job import Job
from jobtui.model.sweep import Tasks
from jobtui.model.text import one_line
from jobtui.services.feed import Feed
from jobtui.services.monitor import Found
from jobtui.tui.background import in_thread, task
from jobtui.tui.bars import clickable
from jobtui.tui.cells import count_words, outcome, state_cell
from jobtui.tui.job_log import JobLog
from jobtui_widgets.toned import Toned, content, joined

if TYPE_CHECKING:
    from jobtui.policy.diagnose import Diagnosis

TABS = {"Log": "l", "Why": "w", "Usage": "i", "Script": "v", "Map": "g"}  # with their keys
SETTLE = 0.12  # seconds that the cursor rests before anything is fetched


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
        self.cluster, self.tab = feed.cluster, "Log"
        self.diagnosis: Diagnosis | None = None
        self.log_pane, self._about, self._text = JobLog(feed), Static(id="about"), Static()
        self._report = ScrollableContainer(self._text, id="report")
        self._report.display = False
        self._subject: Found | None = None
        self._chosen: Task | None = None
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
        self.log_pane.swap_stream()
        self._shown = None
        self._settle(0)

    def on_job_log_captioned(self, caption: JobLog.Captioned) -> None:
        if self.tab == "Log":
            self.border_subtitle = content(caption.text)

    def follow(self, subject: Found | None) -> None:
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
        group, chosen = self._subject.group, self._subject.task
        self._chosen = chosen = chosen or await in_thread(self._task_for, group)
        job = chosen.job if chosen else Job(group.id)
        self._about.update(content(self._headline(group, chosen, job)), layout=False)
        self.log_pane.learn(job)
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
            if same and (same.job.state == "running" or (self.log_pane.has_focus and same.job.started)):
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

    @task
    async def _load(self, group: Group, chosen: Task | None, is_new: bool) -> None:
        self.diagnosis = None
        if self.tab == "Log":
            await self.log_pane.follow(group, chosen.job if chosen else Job(""))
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
