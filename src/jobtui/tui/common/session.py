"""Lending the terminal to a shell or a command on the cluster."""

from __future__ import annotations

import contextlib
import signal
from collections.abc import Callable

from jobtui.model.errors import JobtuiError, failing_for_the_user
from jobtui.model.text import printable
from jobtui.tui.common.context import Context


def say(words: str) -> None:
    print(printable(words), flush=True)


def status_in_words(status: int) -> str:
    return f"The session ended with status {status}" if status else ""


def hand_over(context: Context, command: str, greeting: str) -> None:
    """Returns when the shell has ended."""
    lend_terminal(context, greeting, lambda: status_in_words(context.cluster.transport.interact(command)))


def lend_terminal(context: Context, greeting: str, work: Callable[[], str]) -> None:
    """What the work returns stays on the screen until the user has read it."""
    with context.app.suspend():
        say(greeting)
        usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # asyncio's own would end the app
        with contextlib.suppress(KeyboardInterrupt, EOFError):
            if words := _outcome_of(work):
                input(f"\n{printable(words).removesuffix('.')}. Press Enter to go back.")
        signal.signal(signal.SIGINT, usual)
    context.feed.watcher.hurry()


def _outcome_of(work: Callable[[], str]) -> str:
    """Textual does not take the terminal back if an exception leaves `suspend`."""
    try:
        with failing_for_the_user():
            return work()
    except JobtuiError as error:
        return str(error)
