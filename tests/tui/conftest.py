import contextlib
import sys

import pytest

from tests.terminal import Terminal
from tests.tui.scripted import ScriptedScheduler


@pytest.fixture
def scheduler(monkeypatch):
    scripted = ScriptedScheduler(monkeypatch)
    yield scripted
    scripted.may_answer.set()


@pytest.fixture
def start():
    """Opens jobtui in a real terminal: `start(route)`, or `start("-p", "local")`."""
    with contextlib.ExitStack() as stack:

        def opened(*arguments, size=(80, 24), env=None):
            route = arguments[0] if arguments and hasattr(arguments[0], "argv") else None
            argv = route.argv(*arguments[1:]) if route else [sys.executable, "-m", "jobtui", *arguments]
            terminal = stack.enter_context(Terminal(argv, size, route and route.folder, env))
            terminal.wait_for("1 Jobs")
            return terminal

        yield opened
