"""What a verb asks `derive` for."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from jobtui.model.fields import Plain
from jobtui.model.sweep import Tasks
from jobtui.services.cluster.connection import Cluster
from jobtui.services.code.rerun_code import Choice
from jobtui.services.derive.changes import Kind
from jobtui.services.derive.family import Numbers


class Derivation(NamedTuple):
    kind: Kind
    tasks: Numbers  # for the steps that have any
    tables: Mapping[str, Tasks]  # all of the run's tasks, with any corrected and new rows
    gone: Numbers  # the tasks whose rows have left their sheets
    changes: Mapping[str, Plain] = {}
    code: Choice | None = None  # without a choice it is the same, and the proposal says if there is one to make
    takes_sheets: bool = False  # as they are now
    takes_turn: bool = True
    is_held: bool = False  # then it is queued so
    target: Cluster | None = None  # for a move, with an empty folder that lasts until it is over
    scratch: Path = Path()
