"""The pane that follows the cursor, and shows one of the tabs."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from typing import NamedTuple, cast

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.widgets import Static

from jobtui.model.group import Group, Task
from jobtui.model.sheet import has_sheet
from jobtui.model.sweep import Tasks
from jobtui.model.task_names import TaskNames
from jobtui.model.text import one_line
from jobtui.policy.brief import remark
from jobtui.services.feed.poller import Feed
from jobtui.services.status.named_tasks import names_of_tasks
from jobtui.services.status.parameters import Parameters
from jobtui.services.status.selection import Selection
from jobtui.tui.common.background import background, in_thread
from jobtui.tui.common.cells import count_words, state_cell
from jobtui.tui.jobs.keys import TAB_KEYS
from jobtui.tui.jobs.tabs.base import Subject, Tab
from jobtui.tui.jobs.tabs.log import LogTab
from jobtui_widgets.toned import Toned, clickable, content, joined

SETTLE = 0.12  # seconds that the cursor rests before anything is fetched


class Loaded(NamedTuple):
    """What the view was loaded for. It is loaded again when this differs."""

    group_id: str
    task_key: tuple[str, int] | None
    job_id: str
    progress: object


class Detail(Vertical):
    DEFAULT_CSS = """
    Detail {
        padding-left: 1;
        #about { height: 1; text-wrap: nowrap; text-overflow: ellipsis; }
        .tab { height: 1fr; }
    }
    """

    def __init__(self, feed: Feed, new_tab: Callable[[str, Feed], Tab]) -> None:
        super().__init__(classes="pane")
        self._new_tab = new_tab
        self.auto_links = False
        self.feed, self.cluster, self.tab = feed, feed.cluster, "Log"
        self.names_cluster = False
        self._about = Static(id="about")
        self._tabs: dict[str, Tab] = {"Log": LogTab(feed)}
        self._selection: Selection | None = None
        self._marked: tuple[Task, ...] = ()
        self._shown: Loaded | None = None

    def compose(self) -> ComposeResult:
        yield self._about
        yield self.log_pane

    def on_mount(self) -> None:
        self._draw_tabs()

    @property
    def view(self) -> Tab:
        return self._tabs[self.tab]

    @property
    def log_pane(self) -> LogTab:
        return cast(LogTab, self._tabs["Log"])

    def params(self, group: Group) -> dict[str, Tasks]:
        """The parameters of each step that is a sweep. It may block."""
        return self.cluster.shared(Parameters).read(group).tables

    def on_resize(self) -> None:
        self._draw_tabs()

    def _draw_tabs(self) -> None:
        """Where room is short the tabs close up, and then the last ones go by their keys alone."""

        def tab(name: str, is_named: bool) -> Content:
            label = f"[{name}]" if self.app.no_color and name == self.tab else name
            words = [(TAB_KEYS[name].key, "faint"), (f" {label}", "key" if name == self.tab else "muted")]
            return clickable(content(words if is_named or name == self.tab else words[:1]), f"show_tab('{name}')")

        room = (self.outer_size.width or self.app.size.width) - 6
        for gap, named in [("  ", len(TAB_KEYS)), *((" ", count) for count in range(len(TAB_KEYS), 0, -1))]:
            title = Content(gap).join(tab(name, place < named) for place, name in enumerate(TAB_KEYS))
            if title.cell_length <= room:
                break
        self.border_title = title

    def action_show_tab(self, name: str) -> None:
        self.show_tab(name)

    def show_tab(self, name: str) -> bool:
        """True if it was in view already, and has turned to something else."""
        if name == self.tab:
            has_turned = self.view.turn()
            if has_turned:
                self._load_afresh()
            return has_turned
        if name not in self._tabs:
            self._tabs[name] = self._new_tab(name, self.feed)
            self.mount(self._tabs[name])
        self.tab, self.border_subtitle = name, ""
        for tab in self._tabs.values():
            tab.display = tab is self.view
        self._draw_tabs()
        self._load_afresh()
        return False

    def show_afresh(self, name: str) -> None:
        if name != self.tab:
            self.show_tab(name)
        self._load_afresh()

    def swap_stream(self) -> None:
        self.log_pane.swap_stream()
        self._load_afresh()

    def _load_afresh(self) -> None:
        self.workers.cancel_group(self, "_load")
        self._shown = None
        self._settle(0)

    def reload(self) -> None:
        if self.tab != "Log" and self._shown:
            self._load(self.view, False)

    def keep_current(self) -> None:
        if self._shown and self.view.wants_reload():
            self.reload()

    def on_tab_captioned(self, caption: Tab.Captioned) -> None:
        subtitle = content(caption.text)
        if caption.tab is self.view and (self.border_subtitle or "") != subtitle.markup:
            self.border_subtitle = subtitle

    def turn_to(self, feed: Feed) -> None:
        """The cursor is on a row of this cluster. Tabs are of one cluster, so another gets new ones."""
        if feed is self.feed:
            return
        for work in ("_settle", "_load"):
            self.workers.cancel_group(self, work)
        had_focus, old = self.has_focus_within, list(self._tabs.values())
        self.feed, self.cluster, self._shown = feed, feed.cluster, None
        self._tabs, self.border_subtitle = {name: self._new_tab(name, feed) for name in {"Log", self.tab}}, ""
        for tab in [*old, *self._tabs.values()]:
            tab.display = tab is self.view
        self._about.update("", layout=False)
        self.remove_children(old)
        self.mount_all(self._tabs.values())
        if had_focus:
            self.view.focus()

    def follow(self, selection: Selection | None, marked: tuple[Task, ...]) -> None:
        is_first, self._selection, self._marked = self._selection is None, selection, marked
        self._settle(0 if is_first else SETTLE)

    @background
    async def _settle(self, pause: float) -> None:
        await asyncio.sleep(pause)
        self.refresh_bindings()
        if not self._selection:
            self.workers.cancel_group(self, "_load")
            self._shown = None
            return
        group, named, tab = self._selection.group, self._selection.task, self.view
        task = named or await in_thread(self._task_for, group)
        params = {} if tab is self.log_pane else await in_thread(self.params, group)
        names = await in_thread(names_of_tasks, self.cluster, group) if has_sheet(group.run) else TaskNames(group)
        subject = Subject(group, task, is_whole=not named, marked=self._marked, params=params, names=names)
        where = [(one_line(self.cluster.profile.name) if self.names_cluster else "", "muted")]
        self._about.update(content(joined([where, self._headline(subject)], " · ")), layout=False)
        tab.learn(subject)
        wanted = Loaded(group.id, task.key if task else None, subject.job.id, tab.progress(subject))
        if wanted != self._shown:
            is_new = self._shown is None or self._shown._replace(progress=wanted.progress) != wanted
            self._shown = wanted
            self._load(tab, is_new)

    def _task_for(self, group: Group) -> Task | None:
        """For a whole run, the task that tells most; a log that is being followed is not snatched away."""
        shown = self._shown
        if self.tab == "Log" and shown and shown.task_key and shown.group_id == group.id:
            same = next((task for task in group.tasks(shown.task_key[0]) if task.key == shown.task_key), None)
            if same and (same.job.state == "running" or (self.log_pane.has_focus and same.job.started)):
                return same
        return group.telling_task()

    def _headline(self, subject: Subject) -> Toned:
        group, chosen, job = subject.group, subject.task, subject.job
        if group.count > 1 and subject.is_whole and self.view.tells_of_whole_run:
            return joined([[(one_line(group.name), "strong")], count_words(group.counts), [(group.id, "muted")]], " · ")
        words = [one_line(group.name)]
        if chosen and len(group.steps) > 1:
            words.append(chosen.step)
        if chosen and (len(group.steps.get(chosen.step, ())) > 1 or group.lead.waiting):
            words.append(one_line(subject.names.key(chosen.step, chosen.number)) or f"task {chosen.number}")
        name = " ".join(filter(None, words))
        ids = [job.id] if not group.run else [group.id] if job.id.startswith(group.id) else [group.id, job.id]
        tries = len(group.tries(chosen)) if chosen else 1
        which = f"try {tries} (E)" if tries > 1 else ""
        facts = [[(fact, "muted")] for fact in (which, remark(job, group.submission_of(job).run), *ids)]
        return joined([[(name, "strong")], state_cell(job.state), *facts], " · ")

    @background
    async def _load(self, tab: Tab, is_new: bool) -> None:
        await tab.load(tab.subject, is_new)
        self.refresh_bindings()
