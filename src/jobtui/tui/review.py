"""The last look before a run is submitted, and the sending."""

from __future__ import annotations

import time
from collections.abc import Sequence

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.widgets import Static

from jobtui.model.errors import JobtuiError, Problem
from jobtui.model.text import one_line, printable
from jobtui.model.units import counted
from jobtui.services.submit import Submission, Uncertain
from jobtui.tui.background import in_thread, task, toast
from jobtui.tui.dialogs import Dialog
from jobtui.tui.editors import problem_text
from jobtui.tui.highlight import listing
from jobtui_widgets.toned import bar, content


class Review(Dialog[bool]):
    AUTO_FOCUS = "#files"
    DEFAULT_CSS = """
    Review > Vertical {
        width: 110; height: 100%; max-height: 44;
        #summary { max-height: 7; }
        #files { height: 1fr; max-height: 100%; }
    }
    """
    BINDINGS = [Binding("ctrl+s,y", "accept", show=False)]

    def __init__(
        self, submission: Submission, summary: str, problems: Sequence[Problem] = (), verb: str = "Submit"
    ) -> None:
        super().__init__(
            f"Review: {verb.lower()} {one_line(submission.plan.name)} on {submission.cluster.profile.name}", verb
        )
        self._submission, self._summary, self._problems = submission, summary, problems
        self._is_sending = False
        self._reported = 0.0

    def body(self) -> ComposeResult:
        submission = self._submission
        uploads = f", uploading {counted(len(submission.uploads), 'file')}" if submission.uploads else ""
        lines = [(f"{self._summary}{uploads}", "strong"), (f"\nin {submission.start}", "muted")]
        for problem in self._problems:
            lines += [("\n", ""), *problem_text(problem, with_field=True)]
        yield Static(content(lines), id="summary")
        files = {name: text for name, text in submission.files.items() if name != "local.json"}
        yield VerticalScroll(Static(listing(files), classes="listing"), id="files", classes="code")

    def action_back(self) -> None:
        if not self._is_sending:
            super().action_back()

    def action_accept(self) -> None:
        if not self._is_sending:
            self._is_sending = True
            self._send()

    def _show_progress(self, done: int, total: int) -> None:
        if time.monotonic() - self._reported > 0.1 or done == total:
            self._reported = time.monotonic()
            line = [
                ("Uploading ", ""),
                *bar([(done, "good"), (total - done, "faint")], 30),
                (f" {done / 2**20:,.1f} of {total / 2**20:,.1f} MiB", "muted"),
            ]
            self.call_later(self.say, line if done < total else "Submitting…")

    @task
    async def _send(self) -> None:
        self.say("Submitting…")
        try:
            warnings = await in_thread(self._submission.send, self._show_progress)
        except JobtuiError as error:
            reason = printable(str(error))
            if isinstance(error, Uncertain):
                reason = reason.rpartition("\n")[0]
                reason += "\nIt may have been submitted. Enter finds out, and cannot submit it twice."
            self._is_sending = False
            self.call_later(self.say, [(reason, "bad")])
            return
        if warnings:
            toast(self, warnings, "warning", "The scheduler says")
        self.finish(True)
