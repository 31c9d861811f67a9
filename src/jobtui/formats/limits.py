"""What one import may use. Each amount is counted before the work that it stands for, so a refusal comes early."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from jobtui.formats.text import read_text
from jobtui.formats.yamlfile import MAX_VALUES
from jobtui.model.errors import InputError, Problem
from jobtui.model.sweep import MAX_TASKS

MAX_CELLS = MAX_VALUES // 2  # values written out in a spec, which must stay small enough to be read back
MAX_WORK = 1_000_000  # a unit takes about half a microsecond


def refuse(where: str, message: str) -> NoReturn:
    raise InputError(Problem("", message, where=where))


@dataclass
class Meter:
    limit: int
    unit: str
    used: int = 0

    def expect(self, amount: int, where: str) -> None:
        if self.used + amount > self.limit:
            refuse(where, f"more than the limit of {self.limit:,} {self.unit}")

    def add(self, amount: int, where: str) -> None:
        self.used += amount
        if self.used > self.limit:
            self.expect(0, where)


class Limits:
    def __init__(self) -> None:
        self.steps = Meter(1000, "steps")
        self.tasks = Meter(MAX_TASKS, "tasks")
        self.cells = Meter(MAX_CELLS, "values for a sweep written out in a spec")
        self.settings = Meter(100_000, "settings, counted for each step that uses them")
        self.work = Meter(MAX_WORK, "units of work for macros, expressions and patterns")
        self.foreseen_work = Meter(6 * MAX_WORK, "units of work for writing out each job")

    def read(self, path: Path, where: str) -> str:
        """A file with a setting or an item on each line."""
        text = read_text(path)
        self.work.add(100 + len(text) // 50 + text.count("\n"), where)
        self.settings.add(text.count("\n") - text.count("\n#") - text.count("\n\n"), where)
        return text
