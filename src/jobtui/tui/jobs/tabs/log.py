"""The Log tab: a job's log, followed from the cluster."""

from __future__ import annotations

import asyncio
import contextlib
import os
from typing import NamedTuple

from textual.binding import Binding

from jobtui.model.errors import JobtuiError
from jobtui.model.group import Group
from jobtui.model.job import ACTIVE, Job
from jobtui.model.run import BUILD
from jobtui.model.text import one_line, printable
from jobtui.model.units import counted
from jobtui.policy import buffering
from jobtui.services.feed.poller import Feed
from jobtui.services.status import logs
from jobtui.tui.common.background import background, in_thread, in_turn
from jobtui.tui.jobs.tabs.base import Subject, Tab
from jobtui_widgets.log import LogView
from jobtui_widgets.toned import joined

PAUSES = (0.5, 4.0)  # between reads: when the log has just grown, and at most
SEEK_BACK = 16  # windows of a long log, in search of a line that was found in it


class _Sought(NamedTuple):
    job_id: str
    stderr: bool
    text: str
    line: str


class LogTab(Tab, LogView):
    DEFAULT_CSS = "LogTab { background: $background; }"
    BINDINGS = [Binding("n", "match(1)", "Next match"), Binding("N", "match(-1)", "Previous")]

    def __init__(self, feed: Feed) -> None:
        super().__init__(feed)
        self._reader: logs.LogReader | None = None
        self._stderr: bool | None = None  # None: stdout, unless a failed task has only stderr to show
        self._found = ""
        self._sought: _Sought | None = None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "match" or bool(self.needle)

    def action_match(self, direction: int) -> None:
        self.next_match(direction)

    def find(self, text: str) -> None:
        count = self.search(text)
        self._found = f"/{text}: {counted(count, 'line')}" if text else ""
        self._caption()
        self.refresh_bindings()

    @property
    def shows_stderr(self) -> bool:
        return bool(self._reader and self._reader.stderr)

    def seek(self, job_id: str, stderr: bool, text: str, line: str) -> None:
        """When this job's log is next loaded, go to the line that a search for the text has found."""
        self._sought = _Sought(job_id, stderr, text, line)

    async def _find_line(self, sought: _Sought, reader: logs.LogReader) -> None:
        line = printable(sought.line, keep_colours=True)
        for _ in range(SEEK_BACK):
            if not reader.start or any(line in each for each in self.lines):
                break
            with contextlib.suppress(JobtuiError):
                self.prepend(printable(await in_thread(reader.earlier), keep_colours=True))
        self.find(sought.text)
        self.go_to_line_with(line)

    def swap_stream(self) -> None:
        """It holds from the next `load` on."""
        self._stderr = not self.shows_stderr

    def learn(self, subject: Subject) -> None:
        """The job may be the one followed, in a later state."""
        super().learn(subject)
        if self._reader and self._reader.job.id == subject.job.id:
            self._reader.job = subject.job

    def progress(self, subject: Subject) -> object:
        """A log is followed through every change of state. Until a task can start, its build's is shown."""
        return subject.job.started, subject.job.is_behind_build and subject.job.cause

    def _caption(self) -> None:
        reader = self._reader
        stream = "stderr" if reader and reader.stderr else "stdout"
        stream = "the build's log" if reader and reader.job.id == BUILD else stream
        older = "older lines above" if reader and reader.start else ""
        self.caption(joined([[(self._found, "warn")], stream, older], " · "))

    async def load(self, subject: Subject, is_new: bool) -> None:
        """Until the job has ended and all is read."""
        group, job = subject.group, subject.task.job if subject.task else Job("")
        pause, self._reader, self._found, self.needle = PAUSES[0], None, "", ""
        self.clear()
        while True:
            if self.feed.watcher.is_locked_out:
                await self._until_cluster_answers()
            try:
                reader = self._reader = self._reader or await self._opened(group, job)
                has_ended = reader.job.state not in ACTIVE
                chunk = await self._read(reader)
            except JobtuiError as error:
                self.caption([(f"cannot read: {one_line(str(error))}", "bad")])
                await self._until_cluster_answers()
                continue
            if chunk.restarts:
                self.clear()
            if chunk.text:
                self.append(printable(chunk.text, keep_colours=True))
            elif self.lines == [""] and self.placeholder != (note := self._note(reader, chunk.exists)):
                self.clear(note)
            if (sought := self._sought) and sought.job_id == job.id:
                self._sought = None
                await self._find_line(sought, reader)
            self._caption()
            if has_ended and chunk.exists and not chunk.text:
                return
            pause = PAUSES[0] if chunk.text else min(pause * 1.3, PAUSES[1])
            await _rest(pause, reader)

    def _note(self, reader: logs.LogReader, exists: bool) -> str:
        step, run = self.subject.task.step if self.subject.task else "", self.subject.group.run
        is_held_back = not reader.stderr and buffering.may_hold_back_output(reader.job, step, run, self.cluster.profile)
        return f"{_silence(reader, exists)} {buffering.HINT * is_held_back}".strip()

    async def _until_cluster_answers(self) -> None:
        """The queue's poller does the reconnecting, with its back-off; a log must not log in on its own."""
        asked = self.feed.latest.asked
        while self.feed.latest.asked == asked:
            await asyncio.sleep(1)

    async def _read(self, reader: logs.LogReader) -> logs.Chunk:
        if reader.job.state == "running" and not reader.size:  # it may be on the node, which the scheduler is asked for
            return await in_turn(self.feed, reader.read)
        return await in_thread(reader.read)

    async def _opened(self, group: Group, job: Job) -> logs.LogReader:
        if job.is_behind_build:
            return logs.LogReader(self.cluster, logs.build_behind(job), group.folder, stderr=False)
        if job.state not in ACTIVE and not job.stdout:  # the scheduler's history may know where it is
            job = await in_turn(self.feed, logs.locatable, self.cluster, group, job)
        return await in_thread(self._open, group, job)

    def _open(self, group: Group, job: Job) -> logs.LogReader:
        stderr = self._sought.stderr if self._sought and self._sought.job_id == job.id else self._stderr
        if stderr is None and job.state == "failed":
            paths = [logs.log_path(self.cluster, job, group.folder, is_stderr) for is_stderr in (False, True)]
            out, err = logs.tails(self.cluster, paths, 1)
            stderr = bool(err and not out)
        return logs.LogReader(self.cluster, job, group.folder, bool(stderr))

    @background
    async def on_log_view_top_reached(self) -> None:
        reader = self._reader
        if reader and reader.start:
            text = await in_thread(reader.earlier)
            if reader is self._reader:
                self.prepend(printable(text, keep_colours=True))
                self._caption()


async def _rest(seconds: float, reader: logs.LogReader) -> None:
    """A job that has not started, or has ended, has nothing new to read until its state changes."""
    job = reader.job
    for _ in range(round((seconds if job.state == "running" else 60) / PAUSES[0])):
        await asyncio.sleep(PAUSES[0])
        if reader.job.state != job.state or (job.state not in ACTIVE and reader.size):
            return


def _silence(reader: logs.LogReader, exists: bool) -> str:
    job, stream = reader.job, "stderr" if reader.stderr else "stdout"
    if logs.was_lost_on_node(reader.cluster, job):
        return "No log: the job was stopped at a limit, and its log was lost on the node. w says more."
    if job.state in ("pending", "held"):
        return "No output yet: the job has not started. w says why."
    if job.state == "running":
        return f"Nothing on {stream} yet."
    if exists:
        return f"Nothing was written to {stream}. o shows the other stream."
    if reader.path and reader.path != os.devnull and job.started:
        return f"No log: {reader.path} is not there."
    return "No log: the job kept none, or never ran."
