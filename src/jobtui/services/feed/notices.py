"""Telling the user that a run has ended or first failed: once for the run, not once for each task."""

from __future__ import annotations

import contextlib
import os
import subprocess
import threading
from collections.abc import Sequence
from typing import Literal, NamedTuple

from jobtui.model.group import Entry, Group
from jobtui.model.job import ACTIVE
from jobtui.model.profile import Profile
from jobtui.model.text import one_line
from jobtui.policy import brief

MAX_NOTICES = 4  # at one time; more become one


class Notice(NamedTuple):
    event: Literal["completed", "failed", "first-failure"]
    id: str
    name: str
    message: str


class Notifier:
    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._unfinished: set[str] = set()
        self._failing: set[str] = set()
        self._expected: set[str] = set()

    def expect(self, id: str) -> None:
        """A run that was just submitted is news even if it has ended by the time it is first seen."""
        self._expected.add(id)

    def news(self, rows: Sequence[Entry]) -> list[Notice]:
        notices, unfinished, failing = [], set(), set()
        for row in rows:
            is_watched = row.id in self._unfinished or row.id in self._expected
            if not _is_done(row):
                unfinished.add(row.id)
                if isinstance(row, Group) and (row.id in self._failing or _has_lasting_failure(row)):
                    failing.add(row.id)
                    if is_watched and row.id not in self._failing:
                        notices.append(Notice("first-failure", row.id, row.name, brief.first_failure(row)))
            elif is_watched and row.state in ("completed", "failed"):
                notices.append(Notice(row.state, row.id, row.name, brief.tally(row)))
            if is_watched:
                self._expected.discard(row.id)
        self._unfinished, self._failing = unfinished, failing
        if len(notices) > MAX_NOTICES:
            failures = sum(notice.event != "completed" for notice in notices)
            name, message = brief.many_ends(len(notices), failures)
            notices = [Notice("failed" if failures else "completed", "", name, message)]
        for notice in notices if self._profile.notify_command else ():
            threading.Thread(target=self._run_command, args=(notice,), daemon=True).start()
        return notices

    def _run_command(self, notice: Notice) -> None:
        # In variables, so that a job's name stays text.
        facts = {f"JOBTUI_{name.upper()}": one_line(value) for name, value in notice._asdict().items()}
        quiet = subprocess.DEVNULL
        with contextlib.suppress(OSError):
            subprocess.call(
                self._profile.notify_command, shell=True, env=os.environ | facts, stdin=quiet, stdout=quiet,
                stderr=quiet, start_new_session=True,
            )  # fmt: skip


def _has_lasting_failure(group: Group) -> bool:
    """Not one that a retry with more memory may still mend, nor that of a run which is about to end anyway."""
    retried = {step.name for step in group.run.steps if step.retries_memory} if group.run else set()
    has_failed = any(counts["failed"] for step, counts in group.step_counts.items() if step not in retried)
    return has_failed and any(group.counts[state] for state in ACTIVE)


def _is_done(row: Entry) -> bool:
    return row.is_done if isinstance(row, Group) else row.state not in ACTIVE and row.cause != "not-found"
