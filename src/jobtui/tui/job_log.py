"""A job's log, followed from the cluster."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass

from textual.binding import Binding
from textual.message import Message

from jobtui.model.errors import JobtuiError
from jobtui.model.group import Group
from jobtui.model.job import ACTIVE, Job
from jobtui.model.text import one_line, printable
from jobtui.services import logs
from jobtui.services.feed import Feed
from jobtui.tui.background import in_thread, task
from jobtui_widgets.log import LogView
from jobtui_widgets.toned import Toned, joined

PAUSES = (0.5, 4.0)  # between reads: when the log has just grown, and at most


class JobLog(LogView):
    BINDINGS = [Binding("n", "match(1)", "Next match"), Binding("N", "match(-1)", "Previous")]

    @dataclass
    class Captioned(Message):
        text: Toned

    def __init__(self, feed: Feed) -> None:
        super().__init__()
        self.feed, self.cluster = feed, feed.cluster
        self._reader: logs.LogReader | None = None
        self._stderr: bool | None = None  # None: stdout, unless a failed task has only stderr to show
        self._found = ""

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "match" or bool(self.needle)

    def action_match(self, direction: int) -> None:
        self.next_match(direction)

    def find(self, text: str) -> None:
        count = self.search(text)
        self._found = f"/{text}: {count:,} lines" if text else ""
        self._caption()
        self.refresh_bindings()

    def swap_stream(self) -> None:
        """It holds from the next `follow` on."""
        self._stderr = not (self._reader and self._reader.stderr)

    def learn(self, job: Job) -> None:
        """The job may be the one followed, in a later state."""
        if self._reader and self._reader.job.id == job.id:
            self._reader.job = job

    def _caption(self) -> None:
        reader = self._reader
        stream = "stderr" if reader and reader.stderr else "stdout"
        older = "older lines above" if reader and reader.start else ""
        self.post_message(self.Captioned(joined([[(self._found, "warn")], stream, older], " · ")))

    async def follow(self, group: Group, job: Job) -> None:
        """Until the job has ended and all is read."""
        pause, self._reader, self._found, self.needle = PAUSES[0], None, "", ""
        self.clear()
        while True:
            try:
                reader = self._reader = self._reader or await in_thread(self._open, group, job)
                has_ended = reader.job.state not in ACTIVE
                chunk = await in_thread(reader.read)
            except JobtuiError as error:
                self.post_message(self.Captioned([(f"cannot read: {one_line(str(error))}", "bad")]))
                await self._until_cluster_answers()
                continue
            if chunk.restarts:
                self.clear()
            if chunk.text:
                self.append(printable(chunk.text, keep_colours=True))
            elif self.lines == [""] and self.placeholder != (note := _silence(reader, chunk.exists)):
                self.clear(note)
            self._caption()
            if has_ended and chunk.exists and not chunk.text:
                return
            pause = PAUSES[0] if chunk.text else min(pause * 1.3, PAUSES[1])
            await _rest(pause, reader)

    async def _until_cluster_answers(self) -> None:
        """The queue's poller does the reconnecting, with its back-off; a log must not log in on its own."""
        asked = self.feed.latest.asked
        while self.feed.latest.asked == asked:
            await asyncio.sleep(1)

    def _open(self, group: Group, job: Job) -> logs.LogReader:
        job = logs.locatable(self.cluster, group, job)
        stderr = self._stderr
        if stderr is None and job.state == "failed":
            paths = [logs.log_path(self.cluster, job, group.folder, is_stderr) for is_stderr in (False, True)]
            out, err = logs.tails(self.cluster, paths, 1)
            stderr = bool(err and not out)
        return logs.LogReader(self.cluster, job, group.folder, bool(stderr))

    @task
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
    if job.state in ("pending", "held"):
        return "No output yet: the job has not started. w says why."
    if job.state == "running":
        return f"Nothing on {stream} yet."
    if exists:
        return f"Nothing was written to {stream}. o shows the other stream."
    if reader.path and job.started:
        return f"No log: {reader.path} is not there."
    return "No log: the job kept none, or never ran."
