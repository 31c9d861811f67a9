"""The command that shows what tasks use."""

from __future__ import annotations

import time

import click

from jobtui.cli import common
from jobtui.cli.common import json_option, profile_option
from jobtui.cli.ids import open_run
from jobtui.model.units import Duration, Size


@click.command()
@click.argument("id")
@profile_option
@json_option
def usage(id: str, profile: str | None, as_json: bool) -> None:
    """Show each task's use of CPUs, memory and GPUs, and what is amiss.

    A running task has the figures of its last minutes, and an ended one its means and peaks.
    """
    tasks = open_run(id, profile).usage()
    if as_json:
        common.print_json(tasks)
        return
    common.print_table(
        ["task", "state", "cpu", "memory", "gpu", "gpu memory", "last output", "verdict"],
        [
            [
                f"{task.step} {task.index}" if task.step else task.index,
                task.state,
                _percent(task.cpu),
                _size(task.memory),
                _percent(task.gpu),
                _size(task.gpu_memory),
                _ago(task.last_output),
                task.verdict,
            ]
            for task in tasks
        ],
    )


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.0%}"


def _size(mebibytes: int | None) -> str:
    return "-" if mebibytes is None else Size(mebibytes).rounded()


def _ago(moment: int | None) -> str:
    return "-" if moment is None else f"{Duration(max(0, time.time() - moment)).rounded()} ago"
