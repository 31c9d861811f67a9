"""The questions of a login, or of adding a cluster, as dialogs."""

from __future__ import annotations

import copy
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from textual.app import App


class DialogPrompter:
    """Called from the thread that is logging in, which waits for the answer."""

    def __init__(self, app: App[None]) -> None:
        self._app = app
        self._asker: Callable[[], str] = str
        self._one_at_a_time = threading.Lock()  # a second cluster's dialog must not take over a half-typed password

    def asking_for(self, asker: Callable[[], str]) -> DialogPrompter:
        """One whose dialogs name their cluster, and take turns with this one's."""
        named = copy.copy(self)
        named._asker = asker
        return named

    def ask(self, question: str, secret: bool) -> str | None:
        from jobtui.tui.common.dialogs import Ask

        title = f"{self._asker() or 'The cluster'} asks"
        answer: str | None = self._show(lambda: Ask(title, question, secret=secret, may_be_empty=True))
        return answer

    def confirm(self, question: str) -> bool:
        from jobtui.tui.common.dialogs import Confirm

        title = f"Please confirm for {self._asker()}" if self._asker() else "Please confirm"
        return bool(self._show(lambda: Confirm(title, question, enter_agrees=False)))

    def _show(self, make_dialog: Any) -> Any:
        answer: Future[Any] = Future()
        with self._one_at_a_time:
            self._app.call_later(lambda: self._app.push_screen(make_dialog(), answer.set_result) and None)
            return answer.result()
