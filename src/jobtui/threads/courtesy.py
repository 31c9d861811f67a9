"""Long computations in a thread stand back while the screen is drawn.

Python runs one thread at a time, so a frame takes twice as long while another thread computes.
"""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from contextvars import ContextVar

LONGEST_TURN = 0.004  # seconds

# Set in a thread that works for a screen: a call that returns once that screen has nothing to draw.
wait_for_screen: ContextVar[Callable[[], None] | None] = ContextVar("wait_for_screen", default=None)
_turn_ends: ContextVar[float] = ContextVar("turn_ends", default=0)


def take_short_turns() -> None:
    """A key or a login passes between threads many times, and must not wait on one that computes each time."""
    sys.setswitchinterval(0.0002)


def give_way() -> None:
    """Call it often. It costs next to nothing, and does nothing where there is no screen."""
    if (wait := wait_for_screen.get()) and time.monotonic() > _turn_ends.get():
        wait()
        _turn_ends.set(time.monotonic() + LONGEST_TURN)
