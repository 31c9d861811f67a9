"""Adding a cluster from its host name."""

from __future__ import annotations

import contextlib
import os

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.widgets import Static

from jobtui.model.errors import InputError, JobtuiError
from jobtui.model.fields import edited, field_at, read
from jobtui.model.profile import Profile
from jobtui.model.text import printable
from jobtui.model.units import counted
from jobtui.schedulers import cluster_schedulers
from jobtui.services.cluster.connection import Cluster
from jobtui.services.sites.discovery import Adding
from jobtui.store import profiles
from jobtui.transport.base import Prompter
from jobtui.transport.connect import host_aliases
from jobtui.tui.common.background import background, in_thread, toast
from jobtui.tui.common.cells import short_path
from jobtui.tui.common.dialogs import Dialog, PathSuggester, typed_path
from jobtui.tui.common.editors import Editor, FieldEditor, Line
from jobtui.tui.common.profile_list import describes_a_site
from jobtui_widgets.choices import Choices
from jobtui_widgets.toned import content

PROGRESS_LINES = 12


class AddCluster(Dialog[Cluster]):
    DEFAULT_CSS = """
    AddCluster {
        #fields { height: auto; }
        #progress { display: none; height: auto; text-wrap: nowrap; text-overflow: ellipsis; }
        &.-connecting #progress { display: block; }
        &.-connecting #fields, &.-connecting #accept { display: none; }
    }
    """
    BINDINGS = [Binding("down", "app.focus_next", show=False), Binding("up", "app.focus_previous", show=False)]

    def __init__(self, prompter: Prompter) -> None:
        super().__init__("Add a cluster", "Connect")
        self._prompter, self._typed = prompter, dict[str, str]()
        self._editors = {
            path: FieldEditor(path, field_at(Profile, path), "")
            for path in ("ssh.host", "name", "ssh.config", "scheduler", "extends")
        }
        self._is_connecting = self._is_abandoned = self._has_agreed = False
        self._progress: list[str] = []
        self._progress_pane = Static(id="progress")
        self._added: Cluster | None = None

    def body(self) -> ComposeResult:
        text = (
            "An ssh_config alias or user@host; leave it blank on a login node. "
            "The rest is optional: jobtui finds the scheduler, and tries what the site accepts.\n"
        )
        schedulers = self._editors["scheduler"].control
        assert isinstance(schedulers, Choices)
        schedulers.options = sorted(cluster_schedulers())
        config = self._editors["ssh.config"].control
        assert isinstance(config, Line)
        config.suggester, config.placeholder = PathSuggester(), "a file to use instead of ~/.ssh/config"
        yield Vertical(Static(content([(text, "muted")])), *self._editors.values(), id="fields")
        yield self._progress_pane

    @background
    async def on_mount(self) -> None:
        self._offer_hosts()
        self._editors["extends"].offer(
            [file.name for file in await in_thread(profiles.available) if describes_a_site(file)]
        )

    def on_editor_edited(self, event: Editor.Edited) -> None:
        self._typed[event.path] = event.value
        if event.path == "ssh.config":
            self._offer_hosts()

    @background
    async def _offer_hosts(self) -> None:
        with contextlib.suppress(JobtuiError):  # the file's name is half typed
            self._editors["ssh.host"].offer(await in_thread(lambda: host_aliases(self._config())))

    def _config(self) -> str:
        """The full path, since the profile is used from any folder."""
        typed = self._typed.get("ssh.config", "").strip()
        if typed and not os.path.isfile(typed_path(typed)):
            raise InputError(f"ssh_config: there is no file {typed}")
        return typed and os.path.normpath(typed_path(typed))

    def _given(self) -> Profile:
        given = read(Profile, edited(Profile, {}, self._typed | {"ssh.config": self._config()}))
        if given.ssh.config and not given.ssh.host:
            raise InputError("Host: name one of the hosts in that ssh_config")
        return given

    def action_accept(self) -> None:
        if not self._is_connecting:
            self._connect()

    def action_back(self) -> None:
        self._is_abandoned = True
        if self._is_connecting and self._has_agreed:
            toast(self, "Adding the cluster goes on; the palette (ctrl+p) switches to it.")
        super().action_back()

    def _show_connecting(self, is_connecting: bool) -> None:
        """The progress takes the place of the fields, which come back if there is something to correct."""
        self._is_connecting = is_connecting
        self.set_class(is_connecting, "-connecting")
        if is_connecting:
            self._progress = []
            self.say("")
            self.set_focus(None)
        else:
            self._editors["ssh.host"].take_focus()

    @background
    async def _connect(self) -> None:
        self._show_connecting(True)
        try:
            adding = Adding(self._given(), self._prompter, self._report_progress, agree=self._agree)
            cluster, path, trouble = await in_thread(adding.run)
        except JobtuiError as error:
            self._show_connecting(False)
            self.say([(printable(str(error)), "bad")])
            return
        profile = cluster.profile
        found = f"{cluster.scheduler.title} {profile.scheduler_version}, {counted(len(profile.gpus), 'GPU model')}"
        lines = [found, "" if trouble else self._progress[-1], profile.description, short_path(path)]
        toast(self, "\n".join(filter(None, lines)), title=f"Added {profile.name}")
        if trouble:
            toast(self, trouble, "error", title="No job is accepted yet")
        self._added = cluster
        self._finish_once_in_front()

    def _finish_once_in_front(self) -> None:
        """A question may still be closing above it."""
        if self.is_current and self.app.screen is self:
            self.finish(self._added)
        else:
            self.set_timer(0.1, self._finish_once_in_front)

    def _report_progress(self, text: str) -> None:
        """From the thread that does the work, which stops here if the user has left before any yes."""
        if self._is_abandoned and not self._has_agreed:
            raise InputError("the cluster was not added")
        self._progress += filter(None, printable(text).splitlines())
        *done, latest = self._progress[-PROGRESS_LINES:]
        lines = [*((f"{line}\n", "muted") for line in done), (latest, "")]
        self.call_later(self._progress_pane.update, content(lines))

    def _agree(self, question: str) -> bool:
        """From that thread too."""
        is_yes = not self._is_abandoned and self._prompter.confirm(question)
        self._has_agreed |= is_yes
        return is_yes
