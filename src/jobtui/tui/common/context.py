"""What an action is given: the app, and the cluster that the action began on."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

from textual.app import App
from textual.notifications import SeverityLevel

from jobtui.services.cluster.connection import Cluster
from jobtui.services.feed.poller import Feed
from jobtui.tui.common.background import toast
from jobtui.tui.common.dialogs import Confirm
from jobtui.tui.common.page import Navigator

if TYPE_CHECKING:
    from jobtui.services.plan.compose import Source


@dataclass(frozen=True)
class Context:
    """The cursor may move to another cluster's row while an action waits for an answer. The action must not follow."""

    app: App[None]
    feed: Feed

    @property
    def cluster(self) -> Cluster:
        return self.feed.cluster

    @property
    def navigator(self) -> Navigator:
        return cast(Navigator, self.app)

    def toast(self, message: str, severity: SeverityLevel = "information", title: str = "") -> None:
        toast(self.app, message, severity, title)

    async def confirm(self, title: str, text: str, code: str = "", accept: str = "Yes") -> bool:
        """While several clusters are shown, the question names this one."""
        where = f"On {self.cluster.profile.name}: " if len(self.navigator.feeds) > 1 else ""
        return bool(await self.app.push_screen_wait(Confirm(title, where + text, code, accept)))

    async def compose_from(self, source: Source) -> None:
        await self.navigator.compose_from(source, self.feed)

    async def show_run(self, id: str) -> None:
        await self.navigator.show_run(id, self.feed)
