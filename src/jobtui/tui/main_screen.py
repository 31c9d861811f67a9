"""The screen that holds the pages, and keeps each key for the page in view."""

from __future__ import annotations

from textual.widget import Widget

from jobtui.tui.common.page import Page
from jobtui_widgets.ordered_keys import OrderedScreen


class MainScreen(OrderedScreen):
    def check_consume_key(self, key: str, character: str | None) -> bool:
        """In a form, a letter is text or nothing, wherever the focus is: it never reaches the app's keys."""
        is_text = character is not None and character.isprintable()
        return is_text and any(page.display and page.is_form for page in self.query_children(Page))

    def set_focus(self, widget: Widget | None, scroll_visible: bool = True, from_app_focus: bool = False) -> None:
        """A slow reply to a page that the user has left must not take the keys back to it."""
        ancestors = widget.ancestors_with_self if widget else ()
        if not any(isinstance(node, Page) and not node.display for node in ancestors):
            super().set_focus(widget, scroll_visible, from_app_focus)
