"""The Templates screen."""

from __future__ import annotations

import os
from pathlib import Path

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from jobtui.formats.text import read_text
from jobtui.model.errors import InputError, JobtuiError, Problem
from jobtui.services.cluster.connection import Cluster
from jobtui.services.feed.poller import Feed
from jobtui.services.plan import compose
from jobtui.services.sites import sharing, template_sharing
from jobtui.store import templates
from jobtui.store.folders import AlreadyExists, Found, file_name, write_private
from jobtui.tui.common.background import background, in_thread, toast
from jobtui.tui.common.cells import ORIGINS, short_path
from jobtui.tui.common.dialogs import Ask, typed_path
from jobtui.tui.common.editors import problem_text
from jobtui.tui.common.highlight import highlighted
from jobtui.tui.common.page import Page
from jobtui.tui.common.saving import save_as_template
from jobtui_widgets.table import Column, LineTable
from jobtui_widgets.toned import Toned, content


def _existing(text: str) -> Path:
    if not os.path.isfile(path := typed_path(text)):
        raise InputError(f"there is no file {text}")
    return path


class TemplatesPage(Page):
    DEFAULT_CSS = """
    TemplatesPage { LineTable.pane { width: 2fr; } VerticalScroll.pane { width: 3fr; padding: 0 1; } }
    TemplatesPage.-narrow {
        LineTable.pane { width: 1fr; height: 2fr; }
        VerticalScroll.pane { width: 1fr; height: 3fr; }
    }
    """
    BINDINGS = [
        Binding("enter,e", "use", "Use", tooltip="Open the template in the form"),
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
        Binding("escape", "app.go('jobs')", show=False, tooltip="Back to Jobs"),
    ]

    def __init__(self, feed: Feed) -> None:
        super().__init__(feed)
        columns = (Column("Template", 20, stretch=1), Column("From", 13))
        self.table: LineTable[Found] = LineTable(columns, self._cells, lambda file: file.name)
        self.table.add_class("pane")
        self.table.border_title = content([("Templates", "strong"), (f" · {self.cluster.profile.name}", "muted")])
        self.table.placeholder = [[("No templates yet. In the form, ^t saves one.", "muted")]]
        self._text = Static()
        self._preview = VerticalScroll(self._text, classes="pane")

    def compose(self) -> ComposeResult:
        yield from (self.table, self._preview)

    def _cells(self, file: Found) -> list[Toned]:
        return [file.name, [("other profile" if "/" in file.name else ORIGINS[file.origin], "muted")]]

    def enter(self) -> None:
        self.table.focus()
        self._list(None)

    @background
    async def _list(self, cursor: str | None) -> None:
        profile = self.cluster.profile
        own = sorted(await in_thread(templates.available, profile), key=lambda file: file.origin == "shipped")
        self.table.show(own + await in_thread(templates.of_other_profiles, profile), cursor)

    @background
    async def on_line_table_highlighted(self) -> None:
        self.refresh_bindings()
        if file := self.table.current:
            self._preview.border_title = content(short_path(file.path) if file.origin != "shipped" else file.path.name)
            self._text.update(await in_thread(self._describe, file))

    def _describe(self, file: Found) -> Content:
        try:
            text = read_text(file.path)
            problems = self._fit(file)
        except JobtuiError as error:
            return content([(str(error), "bad")])
        notes = [pair for problem in problems for pair in (*problem_text(problem, with_field=True), ("\n", ""))]
        return content([*notes, ("\n" * bool(notes), ""), *highlighted(text)]).rstrip()

    def _fit(self, file: Found) -> list[Problem]:
        """What changes, and what does not fit, under this profile."""
        spec = templates.load(file)
        if "/" in file.name:
            try:
                return sharing.differences(spec, Cluster.named(file.name.partition("/")[0]), self.cluster)
            except JobtuiError:  # that profile is gone, or not trusted
                pass
        return [
            problem for problem in compose.check(compose.Source(spec), self.cluster).problems if problem.level != "note"
        ]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        file = self.table.current
        if action == "share_one":
            return bool(file)
        return bool(file and file.origin in ("user", "project")) if action in ("rename", "delete") else True

    @background
    async def action_use(self) -> None:
        if file := self.table.current:
            await self.navigator.compose_from(compose.Source(await in_thread(templates.load, file), template=file.name))

    on_line_table_opened = action_use

    async def action_save(self) -> None:
        await (await self.navigator.action_go("compose")).run_action("save_template")

    @background
    async def action_rename(self) -> None:
        file = self.table.current
        if file and (
            name := await self.app.push_screen_wait(
                Ask("Rename", f"A new name for {file.name}:", file.path.stem, check=file_name)
            )
        ):
            await in_thread(templates.rename, self.cluster.profile, file, name)
            self._list(name)

    @background
    async def action_delete(self) -> None:
        file = self.table.current
        if file and await self.confirm(f"Delete {file.name}?", str(file.path), accept="Delete"):
            await in_thread(templates.delete, file)
            self._list(None)

    @background
    async def action_share(self) -> None:
        profile = self.cluster.profile
        question = "Write this profile and its templates, without your user name, keys, mail address or secrets, to:"
        if path := await self.ask_where_to_write("Share", question, f"{profile.name}.jobtui.yaml"):
            await in_thread(lambda: write_private(path, sharing.export_bundle(profile)))
            toast(self, f"{path}\nOthers import it with ^o here, or with jobtui profile import.", title="Shared")

    @background
    async def action_share_one(self) -> None:
        if not (file := self.table.current):
            return
        question = f"Write {file.name}, without your user name, mail address or secrets, to:"
        name = file.path.stem + template_sharing.SUFFIX
        if path := await self.ask_where_to_write("Share one template", question, name, ".yaml", ".yml"):
            await in_thread(lambda: write_private(path, template_sharing.export_template(self.cluster.profile, file)))
            toast(self, f"{path}\nOthers import it with ^o here, or with jobtui template import.", title="Shared")

    async def _import_template(self, path: Path) -> None:
        shared = await in_thread(template_sharing.read_template, path)
        if not await self.confirm(f"Import the template {shared.name}?", "It holds:", shared.describe(), "Import"):
            return
        if name := await save_as_template(self, shared.name, shared.spec):
            self._list(name)

    @background
    async def action_import_file(self) -> None:
        question = "A spec, submit file, DAG, sbatch script or other job file, or a shared profile or template:"
        answer = await self.app.push_screen_wait(Ask("Import", question, check=_existing, completes_paths=True))
        if not answer:
            return
        path = _existing(answer)
        if await in_thread(template_sharing.is_shared_template, path):
            await self._import_template(path)
            return
        if not await in_thread(sharing.is_bundle, path):
            self.navigator.open_file(str(path))
            return
        bundle = await in_thread(sharing.read_bundle, path)
        if not await self.confirm(f"Import {bundle.profile.name}?", "It holds:", bundle.describe(), "Import"):
            return
        try:
            await in_thread(sharing.install_bundle, bundle)
        except AlreadyExists as error:
            if not await self.confirm("Replace what you have?", error.reason, accept="Replace"):
                return
            await in_thread(sharing.install_bundle, bundle, "", True)
        toast(self, f"Switch to {bundle.profile.name} on the Cluster screen (4).", title="Imported")
        self._list(None)
