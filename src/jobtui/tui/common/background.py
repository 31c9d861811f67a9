"""Blocking calls, off the event loop."""

from __future__ import annotations

import asyncio
import contextlib
import threading
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar, cast

from textual.dom import DOMNode

from jobtui.model.errors import JobtuiError, failing_for_the_user
from jobtui.services.feed.poller import Feed
from jobtui.threads import courtesy
from jobtui.threads.background import in_background

T = TypeVar("T")
LONG_TOAST = 100  # characters, which take more than five seconds to read

LONGEST_FRAME = 0.2  # seconds; a loop that takes longer is not drawing, and may be waiting for this very thread


def _until_loop_answers(loop: asyncio.AbstractEventLoop) -> None:
    answered = threading.Event()
    with contextlib.suppress(RuntimeError):  # it has closed
        loop.call_soon_threadsafe(answered.set)
        answered.wait(LONGEST_FRAME)


async def in_thread(call: Callable[..., T], *arguments: Any) -> T:
    """Unlike asyncio.to_thread, a call that hangs on a silent cluster cannot keep jobtui from quitting.

    It fails with a JobtuiError only.
    """
    loop = asyncio.get_running_loop()

    def run() -> T:
        courtesy.wait_for_screen.set(partial(_until_loop_answers, loop))
        with failing_for_the_user():
            return call(*arguments)

    return await asyncio.wrap_future(in_background(run))


async def in_turn(feed: Feed, call: Callable[..., T], *arguments: Any) -> T:
    """For whatever may ask the scheduler. A worker that is cancelled while it waits for its turn asks nothing."""
    return await asyncio.wrap_future(feed.query(partial(call, *arguments)))


def start_work(node: DOMNode, name: str, work: Callable[[], Awaitable[object]]) -> None:
    """It cancels the node's last work of that name. A JobtuiError becomes a toast."""

    async def guarded() -> None:
        try:
            await work()
        except JobtuiError as error:
            toast(node, str(error), "error")

    node.run_worker(cast(Any, guarded), group=name, exclusive=True)


def background(method: Callable[..., Any]) -> Callable[..., None]:
    """Make an async method run as a worker. A new call cancels the last, and a JobtuiError becomes a toast."""

    def start(node: DOMNode, *arguments: Any) -> None:
        start_work(node, method.__name__, partial(method, node, *arguments))

    # Textual reads the signature to know how many arguments an action or handler takes.
    start.__wrapped__, start.__name__ = method, method.__name__  # type: ignore[attr-defined]
    return start


def toast(node: DOMNode, message: str, severity: Any = "information", title: str = "") -> None:
    from jobtui.model.text import one_line, printable

    timeout = 10 if severity == "error" or len(message) > LONG_TOAST else 5
    node.app.notify(printable(message)[:600], title=one_line(title), severity=severity, timeout=timeout, markup=False)
