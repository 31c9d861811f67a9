"""The command that prints parameters beside metrics."""

from __future__ import annotations

import csv
import math
import sys

import click

from jobtui.api.result import Result, earlier_results, results_in
from jobtui.cli import common
from jobtui.cli.common import json_option, profile_option
from jobtui.cli.ids import open_run, tries_option
from jobtui.formats.report import as_cell
from jobtui.model.errors import InputError
from jobtui.model.group import Task
from jobtui.model.series import number_text
from jobtui.policy.leaderboard import Board
from jobtui.services.results.metrics.results import read_board
from jobtui.services.status.selection import Selection

TABLE_METRICS = 8


@click.command()
@click.argument("id")
@profile_option
@click.option("--sort", metavar="METRIC", help="The best first by this metric, or by `goal`.")
@click.option("--whole", is_flag=True, help="Read every log from its start, however many there are.")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
@tries_option
@json_option
def results(
    id: str, profile: str | None, sort: str | None, whole: bool, as_csv: bool, tries: bool, as_json: bool
) -> None:
    """Print each task's parameters beside the last value of each metric."""
    if as_csv and as_json:
        raise InputError("give --csv or --json, not both")
    run = open_run(id, profile)
    found = run.selection()
    board = read_board(run.cluster, found, whole, common.say)
    found = _sorted(found, board, sort) if sort else found
    rows = results_in(run.cluster, found, run.whole(found), board)
    remarks = {_which(row): _remark(task, board, len(rows)) for row, task in zip(rows, found.tasks(), strict=True)}
    if tries:
        rows = earlier_results(run.cluster, found, rows, whole, common.say)
    if as_json:
        common.print_json([_as_data(row, tries) for row in rows])
    elif as_csv:
        _print_csv(rows, board, tries)
    else:
        _print_table(rows, remarks, board, tries)


def _sorted(found: Selection, board: Board, wanted: str) -> Selection:
    name = board.named(wanted) or (board.goal.metric if board.goal and wanted == "goal" else "")
    if not name:
        raise InputError(f"there is no metric {wanted}; the tasks gave {', '.join(board.names[:20]) or 'none'}")
    return found._replace(part=tuple(sorted(found.tasks(), key=lambda task: board.order(task.key, name))))


def _which(row: Result) -> tuple[object, ...]:
    return row.step, row.index, row.try_number


def _remark(task: Task, board: Board, tasks: int) -> str:
    return "NaN" if task.key in board.broken else "best" if task.key == board.best and tasks > 1 else ""


def _metrics(rows: list[Result], board: Board) -> list[str]:
    return list(dict.fromkeys([*board.names, *(name for row in rows for name in row.metrics)]))


def _as_data(row: Result, with_try: bool) -> dict[str, object]:
    """JSON has no NaN."""
    metrics = {name: value if math.isfinite(value) else None for name, value in row.metrics.items()}
    step = {"step": row.step} if row.step else {}
    which = {"try_number": row.try_number} if with_try else {}
    return {"index": row.index, **step, **which, "params": row.params, "state": row.state, "metrics": metrics}


def _parameters(rows: list[Result]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row.params))


def _print_csv(rows: list[Result], board: Board, with_try: bool) -> None:
    own = ["index", *["step"] * any(row.step for row in rows), *["try_number"] * with_try, "state"]
    parameters, names = _parameters(rows), _metrics(rows, board)
    header = [*own, *(f"param.{name}" if name in own else name for name in parameters)]
    header += [f"metric.{name}" if name in header else name for name in names]
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(map(as_cell, header))
    for row in rows:
        texts = [*(str(getattr(row, name)) for name in own), *(row.params.get(name, "") for name in parameters)]
        numbers = [str(row.metrics.get(name, "")).removesuffix(".0") for name in names]
        writer.writerow([*map(as_cell, texts), *numbers])


def _print_table(rows: list[Result], remarks: dict[tuple[object, ...], str], board: Board, with_try: bool) -> None:
    parameters = _parameters(rows)
    names = [name for name in _metrics(rows, board) if name not in parameters or board.tells_of_progress(name)]
    shown = names[:TABLE_METRICS]
    lines = [
        [
            f"{row.step} {row.index}" if row.step else row.index,
            *[row.try_number] * with_try,
            row.state,
            *(row.params.get(name, "-") for name in parameters),
            *(number_text(row.metrics[name], 6) if name in row.metrics else "-" for name in shown),
            remarks.get(_which(row), ""),
        ]
        for row in rows
    ]
    common.print_table(["task", *["try"] * with_try, "state", *parameters, *shown, ""], lines)
    if len(names) > len(shown):
        common.say(f"--csv and --json also have: {', '.join(names[len(shown) :])}")
    if not names:
        common.say("no metrics yet: a task prints one like loss=0.3, or the spec's `metrics` says where they are")
    elif board.goal and board.best and len(rows) > 1:
        common.say(f"goal: {board.goal}")
