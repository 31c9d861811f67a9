"""An App that finishes with one key before it starts on the next.

Textual hands a key to the focused widget at once, but acts on a binding only when the key has bubbled back.
On a busy machine or a slow link, text typed after Tab would land in the field before, and Backspace would come late.
"""

from __future__ import annotations

import asyncio
from typing import Any

from textual import events
from textual.app import App
from textual.message_pump import MessagePump


async def _drained(pump: MessagePump) -> None:
    """Until it has handled what it holds now, or has been removed."""
    done = asyncio.get_running_loop().create_future()
    if pump.is_running and pump.call_later(lambda: done.set_result(None)):
        ends = [done] if isinstance(pump, App) else [done, pump.task]
        await asyncio.wait(ends, timeout=2, return_when=asyncio.FIRST_COMPLETED)


class OrderedKeysApp(App[None]):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._keys: asyncio.Queue[events.Event] = asyncio.Queue()

    def on_mount(self) -> None:
        self._delivery = asyncio.create_task(self._deliver())  # not a worker, which tests would wait for

    def on_unmount(self) -> None:
        self._delivery.cancel()

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            self._keys.put_nowait(event)
        else:
            await super().on_event(event)

    async def _deliver(self) -> None:
        while True:
            event = await self._keys.get()
            chain = (self.focused or self.screen).ancestors_with_self
            self.call_later(super().on_event, event)
            # Twice up the chain: for the key, then for the messages that its action has posted.
            for pump in (self, *chain, *chain):
                await _drained(pump)
