"""Lending the terminal to a shell on the cluster."""

from __future__ import annotations

import contextlib

from jobtui.model.errors import JobtuiError
from jobtui.model.text import printable
from jobtui.tui.common.context import Context


def hand_over(context: Context, command: str, greeting: str) -> None:
    """Returns when the shell has ended."""
    with context.app.suspend():
        print(printable(greeting), flush=True)
        with contextlib.suppress(KeyboardInterrupt, EOFError):
            if trouble := _trouble_of(context, command):  # or the reason would vanish with the screen
                input(f"{printable(trouble)}. Press Enter to go back.")
    context.feed.watcher.hurry()


def _trouble_of(context: Context, command: str) -> str:
    """Textual does not take the terminal back if an exception leaves `suspend`."""
    try:
        status = context.cluster.transport.interact(command)
    except JobtuiError as error:
        return str(error)
    return f"The session ended with status {status}" if status else ""
