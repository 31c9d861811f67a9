"""A login's questions, as dialogs."""

from __future__ import annotations

from concurrent.futures import Future
from typing import Any

from textual.app import App


class DialogPrompter:
    """Called from the thread that is logging in, which waits for the answer."""

    def __init__(self, app: App[None]) -> None:
        self._app = app

    def ask(self, question: str, secret: bool) -> str | None:
        from jobtui.tui.dialogs import Ask

        answer: str | None = self._show(lambda: Ask("Log in", question, secret=secret, may_be_empty=True))
        return answer

    def confirm(self, question: str) -> bool:
        from jobtui.tui.dialogs import Confirm

        return bool(self._show(lambda: Confirm("Please confirm", question, enter_agrees=False)))

    def _show(self, make_dialog: Any) -> Any:
        answer: Future[Any] = Future()
        self._app.call_later(lambda: self._app.push_screen(make_dialog(), answer.set_result) and None)
        return answer.result()
