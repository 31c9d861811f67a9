"""The rows that every benchmark prints, in the form that docs/performance.md holds."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from statistics import median

HEADER = "| Measure | jobtui | Against | Ratio |\n|---|---|---|---|"
PAGE = Path(__file__).parents[1] / "docs/performance.md"
ROWS: list[str] = []  # of the table that is being measured


def report(measure: str, ours: float, against: str, theirs: float, unit: str = "ms") -> None:
    """Times are given in seconds and shares as fractions, whatever the unit that shows them."""
    ratio = ours / theirs
    digits = 3 if ratio < 0.05 else 2
    add_row(f"| {measure} | {_figure(ours, unit)} | {against} {_figure(theirs, unit)} | {ratio:.{digits}f} |")


def add_row(row: str) -> None:
    ROWS.append(row)
    print(row, flush=True)


def write_table(title: str) -> None:
    """The rows replace those of the table under this heading, if the page has it."""
    table = re.escape(f"## {title}\n\n{HEADER}\n")
    rows = "".join(f"{row}\n" for row in ROWS)
    PAGE.write_text(re.sub(rf"({table})(?:\|.*\n)*", lambda found: found[1] + rows, PAGE.read_text()))


def _figure(value: float, unit: str) -> str:
    shown = value * {"ms": 1000, "%": 100}.get(unit, 1)
    decimals = 0 if shown >= 20 or isinstance(shown, int) else 1
    return f"{shown:,.{decimals}f} {unit}"


def in_turns(turns: int, *measures: Callable[[], float]) -> list[float]:
    """The median of each measure. They take turns, so that a change in the machine's load touches all alike."""
    taken = [[measure() for measure in measures] for _ in range(turns)]
    return [median(values) for values in zip(*taken, strict=True)]
