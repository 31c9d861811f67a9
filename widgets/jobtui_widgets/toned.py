"""Text as (words, tone) pairs. It is never markup, and control characters in it never reach the terminal."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise

from textual.content import Content
from textual.style import Style

Toned = str | Sequence[tuple[str, str]]

TONES = {
    "": "",
    "strong": "bold",
    "muted": "$foreground 60%",
    "faint": "$foreground 30%",
    "key": "bold $text-primary",
    "good": "$text-success",
    "bad": "$text-error",
    "warn": "$text-warning",
    "busy": "$text-primary",
    "odd": "$text-accent",
}
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def pairs(text: Toned) -> list[tuple[str, str]]:
    return [(_CONTROL.sub(" ", words), tone) for words, tone in ([(text, "")] if isinstance(text, str) else text)]


def content(text: Toned) -> Content:
    return Content.assemble(*((words, TONES[tone]) if tone else words for words, tone in pairs(text)))


def joined(parts: Sequence[Toned], separator: str) -> list[tuple[str, str]]:
    """The parts that are not empty, with a separator between them."""
    kept = [part for part in map(pairs, parts) if any(words for words, _ in part)]
    return [pair for part in kept for pair in [(separator, "muted"), *part]][1:]


def facts(named: Mapping[str, Toned]) -> list[Toned]:
    """A line for each that is not empty, with the values in one column."""
    width = max(map(len, named)) + 1
    return [[(name.ljust(width), "muted"), *pairs(fact)] for name, fact in named.items() if joined([fact], "")]


def gauge(share: float, text: str) -> Toned:
    return [*bar([(share, "warn" if share > 0.9 else "good"), (1 - share, "faint")], 10), (f" {text}", "")]


def bar(shares: Sequence[tuple[float, str]], width: int) -> list[tuple[str, str]]:
    """A stacked bar. Every share above zero gets a cell, and the tones differ in shape where colour is off."""
    shapes = {"faint": "─"} | ({"bad": "╳", "busy": "╍", "odd": "┅", "muted": "┄"} if "NO_COLOR" in os.environ else {})
    shares = [(amount, tone) for amount, tone in shares if amount > 0]
    sums = list(accumulate(amount for amount, _ in shares))
    edges = [0, *(round(part / sums[-1] * (width - len(shares))) for part in sums)]
    cells = [1 + end - start for start, end in pairwise(edges)]
    return [(shapes.get(tone, "━") * count, tone) for count, (_, tone) in zip(cells, shares, strict=True)]


def clickable(text: Content, action: str) -> Content:
    return text.stylize(Style.from_meta({"@click": action}))
