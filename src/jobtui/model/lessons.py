"""What adding a cluster has found out so far: profile data, each piece with the reason for it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from jobtui.model.fields import Plain, edited, merged, read, to_plain
from jobtui.model.profile import Profile


class Lessons:
    def __init__(
        self, base: Profile, given: Profile, say: Callable[[str], object], ask: Callable[[str], str | None]
    ) -> None:
        """`base` is what the profile extends, and `given` what the user has set. Neither is overruled by a finding."""
        self.base, self.given = base, given
        self.say = say  # shows progress
        self.ask = ask  # for what only the user knows; None if nobody answers
        self.changes: dict[str, Plain] = {}  # by dotted field; an empty value removes it
        self.comments: dict[str, str] = {}
        self.folders: list[str] = []  # the user's scratch and work folders, as a profile would name them

    def choose(self, reason: str, choices: Sequence[str], usual: str) -> str:
        """Asks until the answer is one of the choices, or is left empty."""
        question = f"Which of {', '.join(choices)}? ({usual} if left empty)"
        answer = self.ask(f"{reason} {question}")
        while answer and answer not in choices:
            answer = self.ask(f"{answer!r:.80} is not one of them. {question}")
        return answer or usual

    def learn(self, field: str, value: Any, because: str) -> None:
        self.changes[field] = to_plain(value)
        self.comments[field] = because

    def revise(self, field: str, value: Any) -> None:
        """It keeps its comment."""
        self.changes[field] = to_plain(value)

    def take_answer(self, field: str, value: str) -> None:
        self.given = read(Profile, edited(Profile, to_plain(self.given), {field: value}))

    @property
    def found(self) -> Profile:
        return read(Profile, edited(Profile, {}, self.changes))

    @property
    def own(self) -> Profile:
        """What the profile's own file holds."""
        return merged(self.found, self.given)

    @property
    def profile(self) -> Profile:
        return merged(self.base, self.own)
