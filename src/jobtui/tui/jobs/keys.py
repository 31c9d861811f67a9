"""The keys of the Jobs screen whose work is a function in a module of its own, which loads when the key is pressed."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from jobtui.services.status.selection import Selection


def on_any_row(subject: Selection) -> bool:
    return True


def on_a_run(subject: Selection) -> bool:
    return bool(subject.group.run)


def on_a_running_job(subject: Selection) -> bool:
    return bool(subject.counts["running"])


def on_a_waiting_run(subject: Selection) -> bool:
    return on_a_run(subject) and subject.group.state in ("pending", "held")


def on_a_sweep(subject: Selection) -> bool:
    return bool(subject.group.run and any(step.is_sweep for step in subject.group.run.steps))


class Key(NamedTuple):
    key: str
    work: str  # MODULE:FUNCTION in this package, an `async def (page: JobsPage, subject: Selection) -> None`
    tooltip: str  # for the help and the palette
    label: str = ""  # for the key bar, where it earns a place
    suits: Callable[[Selection], bool] = on_any_row  # elsewhere the key is not offered


KEYS = (
    Key("e", "actions:edit", "Edit the job as a new one", "Edit as new"),
    Key("d", "actions:fetch", "Download the run's outputs and logs", "Download"),
    Key("plus", "extending:extend", "Extend the sweep with more points", suits=on_a_sweep),
    Key("A", "inside:attach", "Open a shell in the running job", suits=on_a_running_job),
    Key("P", "inside:forward", "Bring a port of the running job to this machine", suits=on_a_running_job),
    Key("D", "comparing:diff", "Diff the code and spec: with its folder now, or with a marked run", suits=on_a_run),
    Key("X", "cleaning:clean", "Clean: show what runs take up, and delete ended ones"),
    Key("F", "looking_up:search_logs", "Search the logs of all the run's tasks"),
    Key("y", "looking_up:copy_id", "Copy the id"),
    Key("Y", "looking_up:copy_path", "Copy the path of the log, or of a sweep's folder"),
    Key("M", "moving:move", "Move the waiting run to another cluster", suits=on_a_waiting_run),
)
