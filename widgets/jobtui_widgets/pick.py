"""Options of which the arrows pick one, and Space several."""

from __future__ import annotations

from collections.abc import Sequence

from textual import events

from jobtui_widgets.choices import Choices


class Pick(Choices):
    """The pick follows the cursor, until Space has pinned an option. A letter goes to the next that starts with it."""

    def __init__(self, options: Sequence[str], picked: Sequence[str] = (), many: bool = False) -> None:
        super().__init__(options, picked, many)
        self._pinned = set(self.picked) if len(self.picked) > 1 else set()
        self._cursor = options.index(self.picked[0]) if self.picked else 0

    def action_move(self, step: int) -> None:
        super().action_move(step)
        if not self._pinned:
            self._take({self.options[self._cursor]})

    def action_pick(self) -> None:
        option = self.options[self._cursor]
        if self.many:
            self._pinned ^= {option}
            self._take(self._pinned)
        elif option in self.picked:
            self.action_move(1)
        else:
            self._take({option})

    def _take(self, wanted: set[str]) -> None:
        self.picked = [option for option in self.options if option in wanted]
        self.refresh()
        self.post_message(self.Changed(self, self.picked))

    def on_key(self, event: events.Key) -> None:
        letter, count = (event.character or "").lower(), len(self.options)
        starts = (n for n in range(1, count + 1) if self.options[(self._cursor + n) % count].lower().startswith(letter))
        if letter.isalnum() and (step := next(starts, 0)):
            event.stop()
            self.action_move(step)
