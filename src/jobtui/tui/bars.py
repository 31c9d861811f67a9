"""The line above every screen, and the line of keys below it."""

from __future__ import annotations

from textual.content import Content
from textual.widget import Widget

from jobtui.model.profile import Profile
from jobtui.model.text import one_line
from jobtui.services.feed.overview import Overview
from jobtui.tui.common.ages import freshness
from jobtui_widgets.toned import clickable, content

PAGES = ("jobs", "compose", "templates", "cluster", "history")


class Bar(Widget):
    ALLOW_SELECT = False
    DEFAULT_CSS = "Bar { height: 1; background: $surface; text-wrap: nowrap; text-overflow: ellipsis; padding: 0 1; }"

    def __init__(self) -> None:
        super().__init__()
        self.auto_links = False


class TopBar(Bar):
    """The screens, the profile, the connection and the age of the data."""

    def __init__(self) -> None:
        super().__init__()
        self.page, self.profile, self.overview = PAGES[0], Profile(), Overview([])
        self._shown: tuple[str, str] = ("", "")

    def on_mount(self) -> None:
        self.set_interval(1, lambda: self._status() == self._shown or self.refresh())

    def _status(self) -> tuple[str, str]:
        return freshness(self.overview)

    def render(self) -> Content:
        self._shown = self._status()
        status = content([self._shown])
        tabs = Content().join(self._tab(number, page) for number, page in enumerate(PAGES, 1))
        room = self.size.width - tabs.cell_length - status.cell_length - 2
        name = self._profile_name(room)
        padding = " " * (room - name.cell_length + 1)
        return tabs + padding + clickable(name, "app.go('cluster')") + " " + status

    def _tab(self, number: int, page: str) -> Content:
        label = content([(f" {number} ", "faint"), (f"{page.title()} ", "muted")])
        if page == self.page:
            style = "bold $text-primary on $primary 25%"
            label = Content.styled(label.plain, f"{style} reverse" if self.app.no_color else style)
        return clickable(label, f"app.go('{page}')")

    def _profile_name(self, room: int) -> Content:
        """With the way to its scheduler, where that is news and fits."""
        profile = self.profile
        route = f"{profile.scheduler} over ssh" if profile.ssh.host else profile.scheduler or ""
        words = [(one_line(profile.name), "strong")]
        if route != profile.name and len(f"{profile.name} · {route}") < room:
            words.append((f" · {route}", "muted"))
        return content(words).truncate(max(1, room), ellipsis=True)


class KeyBar(Bar):
    """The keys that work now, as many as fit. The way to the rest, and out, always does."""

    _is_wanted = False  # until the rows have been drawn

    def on_mount(self) -> None:
        self.call_after_refresh(self._start)

    def _start(self) -> None:
        self._is_wanted = True
        self.refresh()
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.refresh())
        self.app.screen_change_signal.subscribe(self, lambda _: self.refresh())

    def render(self) -> Content:
        if not (self._is_wanted and self.screen.is_active):  # a dialog names its own keys
            return Content()
        hints: dict[str, Content] = {}
        for _, binding, is_enabled, _ in self.screen.active_bindings.values():
            if binding.show and binding.description and is_enabled and binding.action not in hints:
                hint = content(
                    [(self.app.get_key_display(binding), "key"), (f" {binding.description.lower()}", "muted")]
                )
                hints[binding.action] = clickable(hint, f"app.simulate_key('{binding.key}')")
        always = Content("  ").join(hints.pop(action) for action in ("help", "quit") if action in hints)
        line = Content()
        for hint in hints.values():
            if line.cell_length + hint.cell_length + always.cell_length + 2 <= self.size.width:
                line += hint + "  "
        return line + " " * (self.size.width - line.cell_length - always.cell_length) + always
