"""The help and the command palette. Both are read off the key bindings."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from textual.app import ComposeResult, SystemCommand
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.dom import DOMNode
from textual.widgets import Static

from jobtui.store import profiles
from jobtui.tui.dialogs import Dialog
from jobtui.tui.page import Page
from jobtui_widgets.toned import content

if TYPE_CHECKING:
    from jobtui.tui.app import JobTui


def explained_bindings(node: DOMNode) -> list[Binding]:
    return [binding for binding in node.BINDINGS if isinstance(binding, Binding) and binding.tooltip]


def key_name(node: DOMNode, binding: Binding) -> str:
    return node.app.get_key_display(next(iter(Binding.make_bindings([binding]))))


def palette_commands(app: JobTui, page: Page) -> Iterator[SystemCommand]:
    for node in (page, app):
        for binding in explained_bindings(node):
            if node.check_action(binding.action.partition("(")[0], ()):
                title = f"{binding.tooltip}  ({key_name(node, binding)})"
                yield SystemCommand(title, "", partial(app.run_action, binding.action, node))
    for file in profiles.available():
        title = f"Switch to profile {file.name}".replace("[", "(")
        yield SystemCommand(title, "", partial(app.switch_profile, file.name))
    yield SystemCommand("Choose a theme", "", app.action_change_theme)


class Help(Dialog[None]):
    AUTO_FOCUS = "VerticalScroll"
    DEFAULT_CSS = (
        "Help > Vertical { width: 80; height: 100%; max-height: 50; VerticalScroll { height: 1fr; max-height: 100%; } }"
    )
    BINDINGS = [Binding("question_mark,f1,q", "back", show=False)]

    def __init__(self, name: str, page: Page) -> None:
        super().__init__("Keys", accept="")
        self._page_name, self._page = name, page

    def body(self) -> ComposeResult:
        lines: list[tuple[str, str]] = []
        for title, node in ((self._page_name.title(), self._page), ("Everywhere, outside a text field", self.app)):
            lines.append((f"{title}\n", "strong"))
            for binding in explained_bindings(node):
                lines += [(f"{key_name(node, binding):>7}  ", "key"), (f"{binding.tooltip}\n", "")]
            lines.append(("\n" if node is self._page else "", ""))
        lines += [(f"{'^p':>7}  ", "key"), ("Find any action by name", "")]
        yield VerticalScroll(Static(content(lines)))
