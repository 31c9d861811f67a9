"""The tabs of the detail pane. The tab NAME is the class `NameTab` in `name.py`, which loads when it is first shown."""

from __future__ import annotations

from typing import NamedTuple


class Listed(NamedTuple):
    key: str
    tooltip: str
    is_in_key_bar: bool = False


TABS = {
    "Log": Listed("l", "Show the log", is_in_key_bar=True),
    "Why": Listed("w", "Say why the job waits, is held or failed", is_in_key_bar=True),
    "Metrics": Listed("m", "Plot the metrics of the task, or of the marked ones (again: more)"),
    "Usage": Listed("i", "Show what it uses of its request, and the details"),
    "Script": Listed("v", "Show the submitted files"),
    "Map": Listed("g", "Map the steps, or a sweep (again: other axes)"),
}
