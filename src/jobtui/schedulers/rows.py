"""A sweep's tasks as shell text: a `case` that exports the index and the parameters at a position."""

from __future__ import annotations

from jobtui.model.sweep import Tasks
from jobtui.schedulers.placeholders import quoted_word

ROWS_PER_FILE = 256  # as in runtime/task.sh
MOST_ROWS_INSIDE, MOST_BYTES_INSIDE = 16, 4096  # a longer table would bury the script


class _Assignments(dict[str, str]):
    """A sweep repeats its values, so each is quoted once."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __missing__(self, value: str) -> str:
        self[value] = f" PARAM_{self.name}={quoted_word(value)}"
        return self[value]


def case_branches(tasks: Tasks) -> list[str]:
    columns = [_Assignments(name) for name in tasks.names]
    branches = []
    for position, (index, row) in enumerate(zip(tasks.indices, tasks.rows, strict=True)):
        parameters = "".join([column[value] for column, value in zip(columns, row, strict=True)])
        branches.append(f"  {position}) export JOBTUI_INDEX={index}{parameters} ;;\n")
    return branches


def fit_inside(branches: list[str]) -> bool:
    return len(branches) <= MOST_ROWS_INSIDE and sum(map(len, branches)) <= MOST_BYTES_INSIDE


def row_function(branches: list[str]) -> str:
    return f"jobtui_row() {{ case $1 in\n{''.join(branches)}esac; }}"


def row_files(branches: list[str]) -> list[str]:
    """A task reads only the file that has its row."""
    starts = range(0, len(branches), ROWS_PER_FILE)
    return [row_function(branches[start : start + ROWS_PER_FILE]) + "\n" for start in starts]
