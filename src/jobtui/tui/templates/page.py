"""The Templates screen."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.widgets import Input, Static

from jobtui.model.errors import JobtuiError
from jobtui.services.feed.poller import Feed
from jobtui.services.libraries import looking
from jobtui.services.libraries.looking import Finding
from jobtui.store import templates
from jobtui.store.folders import Found, file_name
from jobtui.tui.common.background import background, in_thread, toast
from jobtui.tui.common.dialogs import Ask
from jobtui.tui.common.find_line import FindLine
from jobtui.tui.common.page import Page
from jobtui.tui.templates import passing_on, preview, rows, subscribing
from jobtui.tui.templates.library_list import LibraryList
from jobtui.tui.templates.rows import Row
from jobtui_widgets.table import LineTable
from jobtui_widgets.toned import Toned, content

LOOK_AGAIN_AFTER = 60  # seconds


class SearchLine(FindLine):
    BINDINGS = [Binding("enter", "submit", "Open the first"), Binding("down,up", "close(True)", "Choose")]


class TemplatesPage(Page):
    DEFAULT_CSS = "TemplatesPage VerticalScroll.pane { padding: 0 1; }"
    BINDINGS = [
        Binding("enter,e", "use", "Use", tooltip="Open the template"),
        Binding("D", "difference", "Diff", tooltip="Show how the template has changed in its library"),
        Binding("N", "update", "Update", tooltip="Show what is new in the libraries, and take it"),
        Binding("slash", "search", "Search", tooltip="Search the names and descriptions"),
        Binding("b", "publish", "Publish", tooltip="Publish the template to a library"),
        Binding("L", "libraries", "Libraries", tooltip="Add, update or remove a library"),
        Binding(
            "ctrl+o",
            "import_file",
            "Import",
            tooltip="Open a job file (HTCondor, sbatch, CWL…), or a shared template or profile",
        ),
        Binding("ctrl+x", "share_one", "Share one", tooltip="Export this template alone"),
        Binding("x", "share", "Share", tooltip="Export this profile and its templates as one file"),
        Binding("ctrl+t", "save", "Save", tooltip="Save the form's draft as a template"),
        Binding("f2", "rename", "Rename", tooltip="Rename the template"),
        Binding("X,delete", "delete", "Delete", tooltip="Delete the template"),
        Binding("escape", "back", show=False, tooltip="Clear the search; back to Jobs"),
    ]

    def __init__(self, feed: Feed) -> None:
        super().__init__(feed)
        self.table: LineTable[Row] = LineTable(rows.columns([]), self._cells, lambda row: row.key)
        self.table.add_class("pane")
        self._text = Static()
        self._preview = VerticalScroll(self._text, classes="pane")
        self._stored: list[Row] = []
        self._rows: list[Row] = []
        self._findings: list[Finding] = []
        self._search, self._looked_at = "", 0.0
        self._group_starts: set[str] = set()
        self._is_listed = asyncio.Event()

    def compose(self) -> ComposeResult:
        yield from (self.table, self._preview)

    def _cells(self, row: Row) -> list[Toned]:
        group = [(row.group, "strong" if row.key in self._group_starts else "faint")]
        mark = [(f"● {row.mark}  ", "warn")] if row.mark else []
        return [group, [(row.name, "" if row.file else "muted")], [*mark, (row.description, "muted")]]

    def enter(self) -> None:
        self.table.focus()
        self._list(looks=time.time() - self._looked_at > LOOK_AGAIN_AFTER)

    def refresh_answers(self) -> None:
        self._list(looks=True)

    def _list(self, cursor: str | None = None, looks: bool = False) -> None:
        self._is_listed.clear()
        self._read(cursor, looks)

    @background
    async def _read(self, cursor: str | None, looks: bool) -> None:
        """`cursor` is the name of a template or a library."""
        profile = self.cluster.profile
        try:
            self._stored = await in_thread(rows.stored_rows, profile)
            self._findings = await in_thread(looking.without_looking, profile, self._findings)
        except JobtuiError as error:  # such as a profile's bad source, which must not hide the templates
            toast(self, str(error), "error")
        await self._arrange(next((row.key for row in self._stored if cursor in (row.name, row.group)), None))
        self._is_listed.set()
        if looks or any(
            not each.is_checked and looking.is_quiet(each.library, self.cluster) for each in self._findings
        ):
            self._look()

    @background
    async def _look(self) -> None:
        cluster, self._looked_at = self.cluster, time.time()
        known = await in_thread(looking.known, cluster.profile)
        found = await in_thread(looking.look, [each for each in known if looking.is_quiet(each, cluster)], cluster)
        self._findings = await in_thread(looking.without_looking, cluster.profile, found)
        await self._arrange(None)
        if isinstance(self.app.screen, LibraryList):
            self.app.screen.show_news(self._findings)

    async def _arrange(self, cursor: str | None) -> None:
        self._rows = await in_thread(rows.with_findings, self._stored, self._findings, self.cluster.profile)
        self._show(cursor)

    def _show(self, cursor: str | None = None) -> None:
        shown = rows.matching(self._rows, self._search)
        self._group_starts = {row.key for n, row in enumerate(shown) if not n or shown[n - 1].group != row.group}
        title = [("Templates", "strong"), (f" · {self.cluster.profile.name}", "muted")]
        self.table.border_title = content([*title, (self._search and f" · /{self._search}", "busy")])
        self.table.border_subtitle = content(rows.news_line(self._findings))
        empty = "No template matches." if self._search else "No templates yet. In the form, ^t saves one."
        self.table.placeholder = [[(empty, "muted")]]
        self.table.columns = rows.columns(self._rows)
        self.table.show(shown, cursor)

    @background
    async def on_line_table_highlighted(self) -> None:
        self.refresh_bindings()
        row = self.table.current
        self._preview.border_title = content(preview.title_of(row) if row else "")
        self._text.update(await in_thread(preview.preview_of, row, self.cluster) if row else "")
        self._preview.scroll_home(animate=False)

    @property
    def _file(self) -> Found | None:
        return self.table.current.file if self.table.current else None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "difference":
            return bool(self.table.current and self.table.current.change)
        if action == "update":
            return bool(self._findings)
        if action == "publish":
            return bool(self._file and self._file.origin != "shipped" and not self._file.library)
        if action == "share_one":
            return bool(self._file)
        return bool(self._file and self._file.origin in ("user", "project")) if action in ("rename", "delete") else True

    async def action_search(self) -> None:
        await self.mount(SearchLine(self.table, self._search, "part of a name or a description", self._search_for))

    def _search_for(self, text: str) -> None:
        if text != self._search:
            self._search = text
            self._show()
            if text:
                self.table.move_to(0)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self._search_for(event.value)
        self.screen.set_focus(self.table)
        self.action_use()

    async def action_back(self) -> None:
        if self._search:
            self._search_for("")
        else:
            await self.navigator.action_go("jobs")

    @background
    async def action_use(self) -> None:
        await self._is_listed.wait()
        row = self.table.current
        if row and row.file:
            self._search_for("")
            self.navigator.open_template(row.file)
        elif row and row.finding:
            self._do(subscribing.take, row.finding.library)

    on_line_table_opened = action_use

    @background
    async def _do(self, flow: Callable[..., Awaitable[str | None]], *arguments: object) -> None:
        """Anything that may change the list. It can name what to put the cursor on."""
        cursor = None
        try:
            cursor = await flow(self, *arguments)
        except JobtuiError as error:
            toast(self, str(error), "error")
        self._findings = [each for each in self._findings if not each.problem]  # they are looked at again
        self._list(cursor)

    def action_update(self) -> None:
        self._do(subscribing.take_all)

    def action_publish(self) -> None:
        if self._file:
            self._do(subscribing.publish, self._file, self._findings)

    def action_libraries(self) -> None:
        self._do(subscribing.manage, self._findings)

    def action_difference(self) -> None:
        if (row := self.table.current) and row.change and row.finding:
            self._do(subscribing.show_difference, row.change, row.finding.library)

    def action_import_file(self) -> None:
        self._do(passing_on.import_file)

    def action_share(self) -> None:
        self._do(passing_on.export_profile)

    def action_share_one(self) -> None:
        if self._file:
            self._do(passing_on.export_template, self._file)

    async def action_save(self) -> None:
        await (await self.navigator.action_go("compose")).run_action("save_template")

    @background
    async def action_rename(self) -> None:
        if not (file := self._file):
            return
        question = Ask("Rename", f"A new name for {file.name}:", file.path.stem, check=file_name)
        if name := await self.app.push_screen_wait(question):
            await in_thread(templates.rename, self.cluster.profile, file, name)
            self._list(name)

    @background
    async def action_delete(self) -> None:
        file = self._file
        if file and await self.confirm(f"Delete {file.name}?", str(file.path), accept="Delete"):
            await in_thread(templates.delete, file)
            self._list()
