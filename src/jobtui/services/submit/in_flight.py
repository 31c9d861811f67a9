"""How far a submit or a move has come, for the user who interrupts it or quits."""

from __future__ import annotations

_open: dict[str, str] = {}  # by the id that it is about
_settled: list[str] = []  # the last that has ended well, whose id may not have been shown yet


def note(id: str, words: str) -> None:
    _settled.clear()
    _open[id] = words


def settle(id: str, words: str = "") -> None:
    _settled[:] = filter(None, [words])
    _open.pop(id, None)


def take(with_settled: bool = True) -> list[str]:
    """Each line is given once."""
    lines = [*_open.values(), *(_settled if with_settled else ())]
    _open.clear()
    _settled.clear()
    return lines
