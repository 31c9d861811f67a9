"""A few options side by side, on as many lines as they need."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from textual import events
from textual.binding import Binding
from textual.content import Content
from textual.geometry import Size
from textual.message import Message
from textual.widget import Widget


class Choices(Widget, can_focus=True):
    """Left and right move, Space picks. Picking the picked one again leaves none."""

    DEFAULT_CSS = "Choices { height: auto; text-wrap: nowrap; text-overflow: ellipsis; }"
    BINDINGS = [
        Binding("left", "move(-1)", show=False),
        Binding("right", "move(1)", show=False),
        Binding("space", "pick", "Pick"),
    ]

    @dataclass
    class Changed(Message):
        choices: Choices
        picked: list[str]  # as the user left them; the widget may have been set anew since

    def __init__(
        self, options: Sequence[str], picked: Iterable[str] = (), many: bool = False, id: str | None = None
    ) -> None:
        super().__init__(id=id)
        self.options, self.many = options, many
        self.picked = [option for option in options if option in set(picked)]
        self._cursor = 0

    def _lines(self, width: int) -> list[list[str]]:
        """An option is never parted from its mark."""
        lines: list[list[str]] = [[]]
        for option in self.options:
            if lines[-1] and sum(map(_room_for, [*lines[-1], option])) - 1 > width:
                lines.append([])
            lines[-1].append(option)
        return lines

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._lines(width))

    def render(self) -> Content:
        return Content("\n").join(Content(" ").join(map(self._drawn, line)) for line in self._lines(self.size.width))

    def _drawn(self, option: str) -> Content:
        marks = "□■" if self.many else "○●"
        style = "bold $text-primary" if option in self.picked else "$foreground 60%"
        is_cursor = self.has_focus and option == self.options[self._cursor]
        return Content.styled(f"{marks[option in self.picked]} {option}", f"{style} reverse" if is_cursor else style)

    def action_move(self, step: int) -> None:
        self._cursor = (self._cursor + step) % len(self.options)
        self.refresh()

    def action_pick(self) -> None:
        wanted = (set(self.picked) if self.many else set(self.picked) & {self.options[self._cursor]}) ^ {
            self.options[self._cursor]
        }
        self.picked = [option for option in self.options if option in wanted]
        self.refresh()
        self.post_message(self.Changed(self, self.picked))

    def on_click(self, event: events.Click) -> None:
        at = event.get_content_offset(self)
        lines, end = self._lines(self.size.width), 0
        if at is None or at.y >= len(lines):
            return
        for option in lines[at.y]:
            end += _room_for(option)
            if at.x < end:
                self._cursor = self.options.index(option)
                self.action_pick()
                return


def _room_for(option: str) -> int:
    """With its mark, and the gap after it."""
    return len(option) + 3
