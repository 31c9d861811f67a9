"""Blocking calls, off the event loop."""

from __future__ import annotations

import asyncio
import contextlib
import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

from textual.dom import DOMNode

from jobtui.model.errors import JobtuiError

T = TypeVar("T")


async def in_thread(call: Callable[..., T], *arguments: Any) -> T:
    """Unlike asyncio.to_thread, a call that hangs on a silent cluster cannot keep jobtui from quitting."""
    loop = asyncio.get_running_loop()
    future: asyncio.Future[T] = loop.create_future()

    def settle(outcome: Callable[[Any], object], value: object) -> None:
        with contextlib.suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(lambda: future.done() or outcome(value))

    def run() -> None:
        try:
            settle(future.set_result, call(*arguments))
        except OSError as error:
            settle(future.set_exception, JobtuiError(str(error)))
        except Exception as error:
            settle(future.set_exception, error)

    threading.Thread(target=run, daemon=True).start()
    return await future


def task(method: Callable[..., Any]) -> Callable[..., None]:
    """Make an async method run as a worker. A new call cancels the last, and a JobtuiError becomes a toast."""

    def start(node: DOMNode, *arguments: Any) -> None:
        async def guarded() -> None:
            try:
                await method(node, *arguments)
            except JobtuiError as error:
                toast(node, str(error), "error")

        node.run_worker(cast(Any, guarded), group=method.__name__, exclusive=True)

    # Textual reads the signature to know how many arguments an action or handler takes.
    start.__wrapped__, start.__name__ = method, method.__name__  # type: ignore[attr-defined]
    return start


def toast(node: DOMNode, message: str, severity: Any = "information", title: str = "") -> None:
    from jobtui.model.text import one_line, printable

    timeout = 10 if severity == "error" else 5
    node.app.notify(printable(message)[:600], title=one_line(title), severity=severity, timeout=timeout, markup=False)
