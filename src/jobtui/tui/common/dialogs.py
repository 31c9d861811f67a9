"""The dialog frame, and the two plain dialogs: a yes or no, and a few words."""

from __future__ import annotations

import glob
import os
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.suggester import Suggester
from textual.widgets import Button, Input, Static

from jobtui.model.errors import InputError, JobtuiError
from jobtui.model.text import printable
from jobtui.tui.common.background import in_thread
from jobtui_widgets.toned import Toned, content

T = TypeVar("T")
MAX_SHOWN = 20_000  # characters


class Dialog(ModalScreen[T | None], Generic[T]):
    """Escape dismisses it with None. A subclass yields its `body` and does `action_accept`."""

    AUTO_FOCUS = "Input"
    DEFAULT_CSS = """
    Dialog {
        align: center middle; background: $background 60%;
        & > Vertical {
            width: 76; max-width: 100%; height: auto; max-height: 100%; padding: 1 2 0 2; background: $background;
            border: round $primary; border-title-style: bold; border-title-color: $foreground;
        }
        VerticalScroll { height: auto; max-height: 50vh; scrollbar-size: 1 1; }
        .code { background: $surface; padding: 0 1; margin-top: 1; }
        Input { background: $surface; padding: 0 1; &:focus { background: $panel; } }
        #status { margin-top: 1; max-height: 6; }
        #buttons { height: 1; margin-top: 1; align-horizontal: right; }
        Button { margin-left: 2; min-width: 0; }
    }
    """
    BINDINGS = [Binding("escape", "back", show=False), Binding("enter", "accept", show=False)]

    def __init__(self, title: str, accept: str = "OK", accept_key: str = "enter") -> None:
        super().__init__()
        self._heading, self._accept = title, accept and f"{accept} ({accept_key})"
        self._refuse = "Back" if accept else "Close"
        self.status = Static(id="status")
        self.status.display = False

    def compose(self) -> ComposeResult:
        with Vertical() as frame:
            frame.border_title = content(self._heading)
            yield from self.body()
            yield self.status
            with Horizontal(id="buttons"):
                yield Button(f"{self._refuse} (esc)", id="back", compact=True)
                if self._accept:
                    yield Button(self._accept, "primary", id="accept", compact=True)

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def say(self, text: Toned) -> None:
        self.status.update(content(text))
        self.status.display = bool(text)

    def action_accept(self) -> None:
        self.action_back()

    def action_back(self) -> None:
        self.finish(None)

    def finish(self, result: T | None) -> None:
        if self.is_current and self.app.screen is self:  # a second key press must not dismiss what lies beneath
            self.dismiss(result)

    def on_button_pressed(self, event: Button.Pressed) -> None:
        self.action_accept() if event.button.id == "accept" else self.action_back()

    def on_input_submitted(self) -> None:
        self.action_accept()


def code_block(text: str) -> VerticalScroll:
    shown = printable(text[:MAX_SHOWN]).rstrip() + ("\n…" if len(text) > MAX_SHOWN else "")
    return VerticalScroll(Static(content(shown.expandtabs())), classes="code")


class Confirm(Dialog[bool]):
    AUTO_FOCUS = "VerticalScroll"
    BINDINGS = [Binding("y", "agree", show=False), Binding("n", "back", show=False)]

    def __init__(self, title: str, text: str, code: str = "", accept: str = "Yes", enter_agrees: bool = True) -> None:
        """`enter_agrees` is off where the question comes unbidden, and a key meant for something else could answer."""
        super().__init__(title, accept if accept == "Yes" else f"Yes, {accept.lower()}", "y")
        self._refuse = "No"
        self._text, self._code, self._enter_agrees = text, code, enter_agrees

    def body(self) -> ComposeResult:
        yield Static(content(printable(self._text)))
        if self._code:
            yield code_block(self._code)

    def action_accept(self) -> None:
        if self._enter_agrees or isinstance(self.focused, Button):
            self.action_agree()

    def action_agree(self) -> None:
        self.finish(True)


def typed_path(text: str) -> Path:
    if (path := os.path.expanduser(text)).startswith("~"):
        raise InputError(f"there is no home folder {path.partition('/')[0]}")
    return Path(path).absolute()


class PathSuggester(Suggester):
    """The right arrow takes the suggestion."""

    def __init__(self) -> None:
        super().__init__(use_cache=False, case_sensitive=True)

    async def get_suggestion(self, value: str) -> str | None:
        start = os.path.expanduser(value)
        matches = await in_thread(glob.glob, glob.escape(start) + "*")
        return value + min(matches)[len(start) :] if matches else None


class Ask(Dialog[str]):
    def __init__(
        self, title: str, question: str, value: str = "", secret: bool = False, may_be_empty: bool = False,
        check: Callable[[str], object] | None = None, completes_paths: bool = False,
    ) -> None:  # fmt: skip
        """`check` may raise a JobtuiError, which is shown while the dialog stays open."""
        super().__init__(title)
        self._question, self._may_be_empty, self._check = question, may_be_empty, check
        self._input = Input(
            value, password=secret, compact=True, suggester=PathSuggester() if completes_paths else None
        )

    def body(self) -> ComposeResult:
        yield Static(content(printable(self._question).strip() + "\n"))
        yield self._input

    def action_accept(self) -> None:
        answer = self._input.value if self._may_be_empty else self._input.value.strip()
        try:
            if not (answer or self._may_be_empty):
                raise InputError("type an answer, or go back with esc")
            if self._check:
                self._check(answer)
            self.finish(answer)
        except JobtuiError as error:
            self.say([(str(error).replace(answer, f"{answer[:60]}…") if len(answer) > 60 else str(error), "bad")])
