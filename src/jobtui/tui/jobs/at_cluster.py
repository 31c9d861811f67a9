"""The Jobs screen as one piece of work sees it: tied to the cluster of the row that the work began on."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeVar, cast

from jobtui.services.feed.poller import Feed
from jobtui.tui.common.page import Navigator, Page

if TYPE_CHECKING:
    from jobtui.services.plan.compose import Source

PageT = TypeVar("PageT", bound=Page)


def at_cluster(page: PageT, feed: Feed) -> PageT:
    """The cursor may move to another cluster's row while the work waits for an answer. The work must not follow."""
    return cast(PageT, _PageAt(page, feed))


class _PageAt:
    def __init__(self, page: Page, feed: Feed) -> None:
        self._page, self.feed, self.cluster = page, feed, feed.cluster
        self.navigator = _NavigatorAt(page.navigator, feed)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._page, name)

    async def confirm(self, title: str, text: str, code: str = "", accept: str = "Yes") -> bool:
        where = f"On {self.cluster.profile.name}: " if len(self._page.navigator.feeds) > 1 else ""
        return await self._page.confirm(title, where + text, code, accept)


class _NavigatorAt:
    def __init__(self, navigator: Navigator, feed: Feed) -> None:
        self._navigator, self._feed = navigator, feed

    def __getattr__(self, name: str) -> Any:
        return getattr(self._navigator, name)

    async def compose_from(self, source: Source) -> None:
        await self._navigator.compose_from(source, self._feed)

    async def show_run(self, id: str, feed: Feed | None = None) -> None:
        await self._navigator.show_run(id, feed or self._feed)
