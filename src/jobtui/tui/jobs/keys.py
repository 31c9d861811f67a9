"""The keys of the tabs and actions in `features.py`. They are bound before that module has loaded."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from jobtui.model.group import Task
from jobtui.model.job import State
from jobtui.model.summary import RunSummary


class Cursor(NamedTuple):
    """What decides which keys are offered."""

    run: RunSummary
    task: Task | None = None  # if the run is unfolded

    @property
    def states(self) -> set[State]:
        if self.task:
            return {self.task.job.state}
        return {self.run.state, *(state for state, count in self.run.tally.items() if count)}


def on_any_row(cursor: Cursor) -> bool:
    return True


def on_a_run(cursor: Cursor) -> bool:
    return cursor.run.has_record


def on_a_running_job(cursor: Cursor) -> bool:
    return "running" in cursor.states


def on_a_waiting_run(cursor: Cursor) -> bool:
    return cursor.run.has_record and cursor.run.state in ("pending", "held")


def on_a_sweep(cursor: Cursor) -> bool:
    return cursor.run.is_sweep


def on_a_joined_run(cursor: Cursor) -> bool:
    return cursor.run.has_tries


class ActionKey(NamedTuple):
    tooltip: str  # for the help and the palette
    label: str = ""  # for the key bar, where it earns a place
    suits: Callable[[Cursor], bool] = on_any_row  # elsewhere the key is not offered


ACTION_KEYS = {
    "e": ActionKey("Edit the job as a new one", "Edit as new"),
    "d": ActionKey("Download the run's outputs and logs", "Download"),
    "plus": ActionKey("Extend the run with new and corrected rows, or more points", suits=on_a_sweep),
    "A": ActionKey("Open a shell in the running job", suits=on_a_running_job),
    "P": ActionKey("Bring a port of the running job to this machine", suits=on_a_running_job),
    "D": ActionKey("Diff the code and spec: with its folder now, or with a marked run", suits=on_a_run),
    "X": ActionKey("Clean: show what runs take up, and delete ended ones"),
    "F": ActionKey("Search the logs of all the run's tasks"),
    "H": ActionKey("Write a report for a help desk, without secrets"),
    "y": ActionKey("Copy the id"),
    "Y": ActionKey("Copy the path of the log, or of a sweep's folder"),
    "M": ActionKey("Move the waiting run to another cluster", suits=on_a_waiting_run),
    "E": ActionKey("Show the task's earlier tries, or what has joined the run", suits=on_a_joined_run),
}


class TabKey(NamedTuple):
    key: str
    tooltip: str
    is_in_key_bar: bool = False


TAB_KEYS = {
    "Log": TabKey("l", "Show the log", is_in_key_bar=True),
    "Why": TabKey("w", "Say why the job waits, is held or failed", is_in_key_bar=True),
    "Metrics": TabKey("m", "Plot the metrics of the task, or of the marked ones (again: more)"),
    "Usage": TabKey("i", "Show what it uses of its request, and the details"),
    "Script": TabKey("v", "Show the submitted files"),
    "Map": TabKey("g", "Map the steps, or a sweep (again: other axes)"),
}
