"""A few options on one line."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from textual import events
from textual.binding import Binding
from textual.content import Content
from textual.message import Message
from textual.widget import Widget


class Choices(Widget, can_focus=True):
    """Left and right move, Space picks. Picking the picked one again leaves none."""

    DEFAULT_CSS = "Choices { height: 1; text-wrap: nowrap; text-overflow: ellipsis; }"
    BINDINGS = [
        Binding("left", "move(-1)", show=False),
        Binding("right", "move(1)", show=False),
        Binding("space", "pick", "Pick"),
    ]

    @dataclass
    class Changed(Message):
        choices: Choices

    def __init__(
        self, options: Sequence[str], picked: Iterable[str] = (), many: bool = False, id: str | None = None
    ) -> None:
        super().__init__(id=id)
        self.options, self.many = options, many
        self.picked = [option for option in options if option in set(picked)]
        self._cursor = 0

    def render(self) -> Content:
        marks = "□■" if self.many else "○●"
        parts = []
        for position, option in enumerate(self.options):
            style = "bold $text-primary" if option in self.picked else "$foreground 60%"
            is_cursor = self.has_focus and position == self._cursor
            parts.append(
                Content.styled(f"{marks[option in self.picked]} {option}", f"{style} reverse" if is_cursor else style)
            )
        return Content(" ").join(parts)

    def action_move(self, step: int) -> None:
        self._cursor = (self._cursor + step) % len(self.options)
        self.refresh()

    def action_pick(self) -> None:
        wanted = (set(self.picked) if self.many else set(self.picked) & {self.options[self._cursor]}) ^ {
            self.options[self._cursor]
        }
        self.picked = [option for option in self.options if option in wanted]
        self.refresh()
        self.post_message(self.Changed(self))

    def on_click(self, event: events.Click) -> None:
        end = 0
        for self._cursor, option in enumerate(self.options):  # noqa: B020
            if event.x < (end := end + len(option) + 3):
                self.action_pick()
                return
