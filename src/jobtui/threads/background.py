"""Work in a thread of its own, with a future for its outcome."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def in_background(work: Callable[[], T], turn: threading.Lock | None = None) -> Future[T]:
    """Unlike an executor's thread, this one does not hold up the program's exit.

    The work holds the lock `turn`. Cancelling the future drops work that still waits for it.
    """
    future: Future[T] = Future()

    def run() -> None:
        with turn or contextlib.nullcontext():
            if not future.set_running_or_notify_cancel():
                return
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
