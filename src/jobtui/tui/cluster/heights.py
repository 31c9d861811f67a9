"""Sharing the screen's height among lists that together need more."""

from __future__ import annotations

from collections.abc import Sequence

LEAST_HEIGHT = 4  # of a list: its border, its heading and one row


def shared_out(needs: Sequence[int], room: int, first: int) -> list[int]:
    """The list at `first` is served first, and the others evenly."""
    heights = [LEAST_HEIGHT] * len(needs)
    heights[first] = max(LEAST_HEIGHT, min(needs[first], room - sum(heights) + LEAST_HEIGHT))
    while sum(heights) < room and (short := [n for n, need in enumerate(needs) if heights[n] < need]):
        heights[min(short, key=heights.__getitem__)] += 1
    return heights
