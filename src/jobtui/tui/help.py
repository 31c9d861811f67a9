"""The help and the command palette. Both are read off the key bindings."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate

from textual.app import ComposeResult, SystemCommand
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.dom import DOMNode
from textual.widgets import Static

from jobtui.tui.common.dialogs import Dialog
from jobtui.tui.common.page import Page
from jobtui.tui.common.profile_list import switchable_profiles
from jobtui_widgets.toned import Toned, content

KEY_WIDTH = 5
Section = tuple[str, list[tuple[str, str]]]  # a heading, and each key with what it does


def explained_bindings(node: DOMNode) -> list[Binding]:
    return [binding for binding in node.BINDINGS if isinstance(binding, Binding) and binding.tooltip]


def key_name(node: DOMNode, binding: Binding) -> str:
    return node.app.get_key_display(next(iter(Binding.make_bindings([binding]))))


def palette_commands(page: Page) -> Iterator[SystemCommand]:
    app = page.app
    for node in (page, app):
        for binding in explained_bindings(node):
            if node.check_action(binding.action.partition("(")[0], ()):
                title = f"{binding.tooltip}  ({key_name(node, binding)})"
                yield SystemCommand(title, "", partial(app.run_action, binding.action, node))
    for file in switchable_profiles(page.cluster.profile.name):
        title = f"Switch to profile {file.name}".replace("[", "(")
        yield SystemCommand(title, "", partial(page.navigator.switch_profile, file.name))
    yield SystemCommand("Choose a theme", "", app.action_change_theme)


class Help(Dialog[None]):
    AUTO_FOCUS = "VerticalScroll"
    DEFAULT_CSS = """
    Help > Vertical {
        width: 80; height: 100%; max-height: 50;
        VerticalScroll { height: 1fr; max-height: 100%; layout: horizontal; }
        VerticalScroll > Static { width: 1fr; }
    }
    Help.-wide > Vertical { width: 160; }
    """
    BINDINGS = [Binding("question_mark,f1,q", "back", show=False)]

    def __init__(self, name: str, page: Page) -> None:
        super().__init__("Keys", accept="")
        self._page_name, self._page = name, page

    def body(self) -> ComposeResult:
        """In two columns where one would be too long and there is room."""
        sections, (width, height) = list(self._sections()), self.app.size
        lengths = list(accumulate(len(keys) + 2 for _, keys in sections))
        is_wide = width >= 130 and lengths[-1] > min(height, 50) - 5
        self.set_class(is_wide, "-wide")
        half = min(range(len(sections)), key=lambda n: abs(2 * lengths[n] - lengths[-1])) + 1
        columns = (sections[:half], sections[half:]) if is_wide else (sections,)
        room = (min(width, 160 if is_wide else 80) - 7) // len(columns) - KEY_WIDTH - 2 - is_wide
        yield VerticalScroll(*(Static(content(_column(column, room))) for column in columns))

    def _sections(self) -> Iterator[Section]:
        page, title = self._page, self._page_name.title()
        left = explained_bindings(page)
        for heading, keys in page.help_groups.items():
            yield heading, [self._line(each) for key in keys.split() for each in left if each.key == key]
            left = [each for each in left if each.key not in keys.split()]
        if left:
            yield "More" if page.help_groups else title, list(map(self._line, left))
        everywhere = [
            *map(self._line, explained_bindings(self.app)),
            ("^p", "Find any action, or any field of the form, by name"),
        ]
        yield "Everywhere; letters and digits only outside the form", everywhere

    def _line(self, binding: Binding) -> tuple[str, str]:
        return key_name(self, binding), binding.tooltip


def _column(sections: Sequence[Section], room: int) -> Toned:
    lines: list[tuple[str, str]] = []
    for heading, keys in sections:
        lines.append(("\n" * bool(lines) + f"{heading}\n", "strong"))
        for key, words in keys:
            wrapped = ("\n" + " " * (KEY_WIDTH + 2)).join(textwrap.wrap(words, max(10, room)))
            lines += [(f"{key:>{KEY_WIDTH}}  ", "key"), (f"{wrapped}\n", "")]
    return lines
