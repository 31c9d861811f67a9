"""Adding a cluster from its host name."""

from __future__ import annotations

from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Static

from jobtui.model.errors import JobtuiError
from jobtui.model.fields import field_at, read
from jobtui.model.profile import Profile
from jobtui.model.text import printable
from jobtui.model.units import counted
from jobtui.services import discovery
from jobtui.services.cluster import Cluster
from jobtui.store import profiles
from jobtui.transport.base import Prompter
from jobtui.transport.connect import host_aliases
from jobtui.tui.background import in_thread, task, toast
from jobtui.tui.dialogs import Dialog
from jobtui.tui.editors import FieldRow, Row
from jobtui_widgets.choices import Choices
from jobtui_widgets.toned import content


class AddCluster(Dialog[Cluster]):
    BINDINGS = [Binding("down", "app.focus_next", show=False), Binding("up", "app.focus_previous", show=False)]

    def __init__(self, prompter: Prompter) -> None:
        super().__init__("Add a cluster", "Connect")
        self._prompter, self._typed = prompter, dict[str, str]()
        self._rows = {
            path: FieldRow(path, field_at(Profile, path), "") for path in ("ssh.host", "name", "scheduler", "extends")
        }
        self._is_connecting = False

    def body(self) -> ComposeResult:
        text = (
            "An ssh_config alias or user@host; leave it blank on a login node. "
            "The rest is optional: jobtui finds the scheduler, its partitions and its GPUs.\n"
        )
        yield Static(content([(text, "muted")]))
        schedulers = self._rows["scheduler"].editor
        assert isinstance(schedulers, Choices)
        schedulers.options = ("htcondor", "slurm")
        yield from self._rows.values()

    @task
    async def on_mount(self) -> None:
        self._rows["ssh.host"].offer(await in_thread(host_aliases))
        self._rows["extends"].offer(
            [
                file.name
                for file in await in_thread(profiles.available)
                if file.name not in ("local", "slurm", "htcondor")
            ]
        )

    def on_row_edited(self, event: Row.Edited) -> None:
        self._typed[event.path] = event.value

    def action_accept(self) -> None:
        if not self._is_connecting:
            self._connect()

    @task
    async def _connect(self) -> None:
        self._is_connecting = True
        try:
            typed = read(Profile, {path.removesuffix(".host"): value for path, value in self._typed.items()})
            name = typed.name or discovery.suggested_name(typed.ssh.host)
            if profiles.user_path(name).exists():
                raise JobtuiError(f"you have a profile named {name}; give this one another name")
            self.say(f"Asking {typed.ssh.host or 'this machine'}…")
            profile, cluster = await in_thread(
                discovery.discover, name, typed.ssh, self._prompter, typed.scheduler, typed.extends
            )
            path = await in_thread(profiles.save, profile)
        except JobtuiError as error:
            self.say([(printable(str(error)), "bad")])
        else:
            models = counted(len(cluster.profile.gpus), "GPU model")
            lines = [f"{cluster.scheduler.title} {profile.scheduler_version}, {models}", profile.description, str(path)]
            toast(self, "\n".join(filter(None, lines)), title=f"Added {name}")
            self.finish(cluster)
        finally:
            self._is_connecting = False
