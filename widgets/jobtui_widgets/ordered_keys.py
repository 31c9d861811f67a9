"""An App that finishes with one key before it starts on the next.

Textual hands a key to the focused widget at once, but acts on a binding only when the key has bubbled back.
On a busy machine or a slow link, text typed after Tab would land in the field before, and Backspace would come late.
"""

from __future__ import annotations

import asyncio
from collections import deque
from typing import Any

from textual import events
from textual.app import App
from textual.errors import NoWidget
from textual.message_pump import MessagePump
from textual.screen import Screen
from textual.widget import Widget


async def _turn_of(pump: MessagePump) -> None:
    """Until the pump has come to a call scheduled now, or has been removed."""
    done = asyncio.get_running_loop().create_future()
    if pump.is_running and pump.call_later(lambda: done.set_result(None)):
        ends = [done] if isinstance(pump, App) else [done, pump.task]
        await asyncio.wait(ends, timeout=2, return_when=asyncio.FIRST_COMPLETED)


def _is_text(event: events.Event) -> bool:
    return isinstance(event, events.Key) and event.is_printable


class OrderedScreen(Screen[None]):
    @property
    def focus_chain(self) -> list[Widget]:
        """As composed. Textual sorts by position, which a widget that was just mounted does not have yet."""
        widgets = (widget for widget in self.walk_children(Widget) if widget.focusable)
        return [widget for widget in widgets if all(node.display for node in widget.ancestors_with_self)]


class OrderedKeysApp(App[None]):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._keys: deque[events.Event] = deque()
        self._delivery: asyncio.Task[None] | None = None

    def get_default_screen(self) -> Screen[None]:
        return OrderedScreen(id="_default")

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            self._keys.append(event)
            if not self._delivery or self._delivery.done():
                self._delivery = asyncio.create_task(self._deliver_all())
        elif not self._is_on_removed_widget(event):
            await super().on_event(event)

    def _is_on_removed_widget(self, event: events.Event) -> bool:
        """One stays on the screen until the next layout, and Textual crashes on selecting text in it."""
        if not isinstance(event, events.MouseDown | events.MouseMove) or event.is_forwarded:
            return False
        try:
            widget, _ = self.screen.get_widget_at(event.x, event.y)
        except NoWidget:
            return False
        return not widget.is_attached

    async def _deliver_all(self) -> None:
        while self._keys:
            await self._deliver(self._keys.popleft())
            if self._keys and _is_text(self._keys[0]) and self.focused and self.focused.check_consume_key("a", "a"):
                with self.batch_update():  # a backlog of text is drawn once
                    while self._keys and _is_text(self._keys[0]):
                        await self._deliver(self._keys.popleft())

    async def _deliver(self, event: events.Event) -> None:
        chain = (self.focused or self.screen).ancestors_with_self
        self.call_later(super().on_event, event)
        # Twice up the chain: for the key, then for the messages that its action has posted.
        for pump in (self, *chain, *chain):
            await _turn_of(pump)
