"""The line above every screen, and the line of keys below it."""

from __future__ import annotations

import time

from textual.content import Content
from textual.style import Style
from textual.widget import Widget

from jobtui.model.profile import Profile
from jobtui.model.text import one_line
from jobtui.model.units import Duration
from jobtui.services.watch import Snapshot
from jobtui_widgets.toned import content

PAGES = ("jobs", "compose", "templates", "cluster", "history")


def clickable(text: Content, action: str) -> Content:
    return text.stylize(Style.from_meta({"@click": action}))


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
        self.page, self.profile, self.snapshot = PAGES[0], Profile(), Snapshot([])
        self._shown: tuple[str, str] = ("", "")

    def on_mount(self) -> None:
        self.set_interval(1, lambda: self._status() == self._shown or self.refresh())

    def _status(self) -> tuple[str, str]:
        age = int(time.time() - self.snapshot.asked)
        ago = Duration(age - age % (5 if age < 60 else 60)).rounded()
        if self.snapshot.error:
            return f"✗ stale {ago}" if self.snapshot.asked else "✗ no answer", "bad"
        if not self.snapshot.asked or self.snapshot.is_partial:
            return "◌ loading" if self.snapshot.asked else "◌ connecting", "warn"
        return "● live" if age < 5 else f"● {ago} ago", "good"

    def render(self) -> Content:
        self._shown = self._status()
        profile = self.profile
        route = f"{profile.scheduler} over ssh" if profile.ssh.host else profile.scheduler or ""
        tabs = Content().join(
            clickable(
                Content.styled(
                    f" {number} {page.title()} ", "bold $text-primary on $primary 25%" + " reverse" * self.app.no_color
                )
                if page == self.page
                else content([(f" {number} ", "faint"), (f"{page.title()} ", "muted")]),
                f"app.go('{page}')",
            )
            for number, page in enumerate(PAGES, 1)
        )
        room = self.size.width - tabs.cell_length - len(self._shown[0]) - 2
        route = f" · {route}" if route != profile.name and len(profile.name + route) + 3 < room else ""
        name = content([(one_line(profile.name), "strong"), (route, "muted")]).truncate(max(1, room), ellipsis=True)
        return (
            tabs
            + " " * (room - name.cell_length + 1)
            + clickable(name, "app.go('cluster')")
            + " "
            + content([self._shown])
        )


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
