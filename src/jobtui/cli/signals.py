"""Being asked to stop, for commands that must tidy up first."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from jobtui.services.submit import in_flight


@contextmanager
def stop_requests() -> Iterator[list[int]]:
    """Ctrl-C, a kill and a closed terminal only add to the list, so none cuts a submission or the tidying in two."""
    received: list[int] = []
    numbers = [n for n in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) if signal.getsignal(n) != signal.SIG_IGN]
    before = {n: signal.signal(n, lambda number, frame: received.append(number)) for n in numbers}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def telling_of_an_end() -> Iterator[None]:
    """Ctrl-C, or a kill as by `timeout`, is answered with how far a submit or a move had come."""

    def tell() -> None:
        with suppress(OSError):
            sys.stderr.writelines(f"interrupted: {line}\n" for line in in_flight.take())
            sys.stderr.flush()

    def tell_and_end(number: int, frame: object) -> None:
        tell()
        signal.signal(number, signal.SIG_DFL)
        os.kill(os.getpid(), number)

    if signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, tell_and_end)
    try:
        yield
    except KeyboardInterrupt:
        tell()
        raise
