"""What a draft and a run keep of their template's questions."""

from __future__ import annotations

from typing import Any

from msgspec import Struct

Answer = str | list[str]  # as typed, or as a program gives several values


class Answered(Struct, frozen=True, omit_defaults=True):
    """How a spec came from its template."""

    revision: str = ""
    answers: dict[str, Answer] = {}  # those that count, with the defaults
    questions: dict[str, Any] = {}  # as plain data, but for one whose answer is the upload
    fixed: tuple[str, ...] = ()  # those that have shaped the spec, and so cannot be changed as a mere parameter


def as_typed(answer: Answer) -> str:
    return answer if isinstance(answer, str) else ", ".join(answer)
