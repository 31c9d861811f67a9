"""The last look before a run is submitted, and the sending."""

from __future__ import annotations

import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import cast

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Button, Static

from jobtui.model.errors import InputError, JobtuiError, Problem
from jobtui.model.text import one_line, printable
from jobtui.schedulers.runtime import worth_reading
from jobtui.services.data.shelving import PHASES as DATA_PHASES
from jobtui.services.feed.poller import Feed
from jobtui.services.sites.inputs import missing_for
from jobtui.services.submit.errors import Refused, Uncertain
from jobtui.services.submit.submission import Proposal
from jobtui.transport.files import Phases, Progress
from jobtui.tui.common.background import background, in_thread, in_turn, toast
from jobtui.tui.common.dialogs import Dialog
from jobtui.tui.common.editors import problem_text
from jobtui.tui.common.highlight import highlighted_files
from jobtui.tui.common.page import Navigator
from jobtui.tui.common.review_facts import LABELS, facts_of
from jobtui.tui.common.review_start import Start
from jobtui_widgets.toned import Toned, bar, content, joined

UPLOADING = "Uploading"


class Fact(Horizontal):
    """A label, and words that wrap beside it. It takes no room while it has none."""

    DEFAULT_CSS = """
    Fact {
        height: auto; display: none;
        .label { width: 11; color: $foreground 60%; }
        .words { width: 1fr; max-height: 8; }
    }
    """

    def __init__(self, label: str) -> None:
        self._words = Static(classes="words")
        super().__init__(Static(label, classes="label"), self._words)
        self.text: Toned = ""

    def show(self, text: Toned) -> None:
        self.text, words = text, content(text)
        self._words.update(words)
        self.display = bool(words)


class Review(Dialog[bool]):
    """A line for each of LABELS. What takes time to find out is added to its line by `fill_in`."""

    AUTO_FOCUS = "#summary"
    DEFAULT_CSS = """
    Review > Vertical {
        width: 110; height: 100%; max-height: 28;
        #summary, #files { height: 1fr; max-height: 100%; }
        #files { display: none; margin-top: 0; }
        #notices { max-height: 30vh; }
    }
    Review.-scripts > Vertical {
        max-height: 100%;
        #summary { display: none; }
        #files { display: block; }
    }
    """
    BINDINGS = [
        Binding("ctrl+s,y", "accept", show=False),
        Binding("s,ctrl+r", "toggle_scripts", show=False),
        Binding("asterisk", "ask_everywhere", show=False),
    ]

    def __init__(
        self, feed: Feed, proposal: Proposal, send: Callable[[Proposal, Progress], str], verb: str = "Submit"
    ) -> None:
        """`send` is that of the verb which has prepared the proposal."""
        submission = proposal.submission
        super().__init__(
            f"Review: {verb.lower()} {one_line(submission.plan.name)} on {submission.cluster.profile.name}", verb
        )
        self._submission, self._problems, self._feed = submission, proposal.problems, feed
        self._sending = partial(send, proposal)
        self._is_sending = self._is_stopping = False
        self._phase = ""
        self._reported = 0.0
        self.refusal = ""  # what the site last said against the run
        self._words = Static(id="words")
        self._words.display = False
        self._shown_words = ""
        self._scripts_button = Button("Scripts (s)", action="screen.toggle_scripts", compact=True)
        self.facts = {label: Fact(label) for label in LABELS}
        for label, text in facts_of(proposal).items():
            self.facts[label].show(text)
        self._start = Start(feed, submission)

    def body(self) -> ComposeResult:
        yield VerticalScroll(*self.facts.values(), id="summary")
        files = highlighted_files(worth_reading(dict(self._submission.files)))
        yield VerticalScroll(Static(files, classes="verbatim"), id="files", classes="code")
        problems = [Static(content(problem_text(problem, with_field=True))) for problem in self._problems]
        yield VerticalScroll(*problems, self._words, id="notices")

    def on_mount(self) -> None:
        self.query_one("#buttons").mount(self._scripts_button, before=0)
        self._try_dry_run()
        self.fill_in("Inputs", self._look_for_inputs, meanwhile="")
        if self._submission.cluster.scheduler.traits.is_cluster and self._submission.plan.steps:
            self.fill_in("Start", self._start.here)

    def fill_in(self, label: str, look_up: Callable[[], Awaitable[Toned]], meanwhile: str = "asking…") -> None:
        """Add the answer beneath what the line says already. Call it from `on_mount`.

        It may hold several lines, or be empty. A failure is shown in its place, and never holds up the submit.
        """
        fact = self.facts[label]
        known = fact.text

        async def fill() -> None:
            answer: Toned = ""
            fact.show(joined([known, [(meanwhile, "muted")]], "\n"))
            try:
                answer = await look_up()
            except JobtuiError as error:
                answer = [(f"not known: {one_line(str(error))}", "warn")]
            finally:
                fact.show(joined([known, answer], "\n"))

        self.run_worker(fill(), group="facts")

    async def _look_for_inputs(self) -> Toned:
        problems = await in_thread(missing_for, self._submission)
        return joined([problem_text(problem) for problem in problems], "\n")

    def action_ask_everywhere(self) -> None:
        self.run_worker(self._start.everywhere(cast(Navigator, self.app), self.facts["Start"].show), group="facts")

    def action_toggle_scripts(self) -> None:
        self.toggle_class("-scripts")
        shows_scripts = self.has_class("-scripts")
        self._scripts_button.label = "Summary (s)" if shows_scripts else "Scripts (s)"
        self.set_focus(self.query_one("#files" if shows_scripts else "#summary"))

    @background
    async def _try_dry_run(self) -> None:
        title = self._submission.cluster.scheduler.title
        if not self._submission.cluster.scheduler.traits.is_cluster:
            return
        self.say([(f"Asking {title} whether it would take this…", "muted")])
        try:
            answers = await in_turn(self._feed, self._submission.dry_run)
        except JobtuiError as error:
            answers = [Problem("", "The dry run failed", "warning", words=str(error))]
        if not self._is_sending:
            self._show_answers(answers)

    def _show_answers(self, answers: list[Problem]) -> None:
        worst = min(answers, key=lambda answer: ("error", "warning", "note").index(answer.level))
        if worst.level == "error":
            self._show_refusal(worst.message, worst.words)
        else:
            self._show_words(worst.words, "muted")
            is_of_all = worst.level == "note" and len(answers) > 1
            title = self._submission.cluster.scheduler.title
            message = f"{title} would accept each of its jobs" if is_of_all else worst.message
            self.say([(one_line(message), "good" if worst.level == "note" else "warn")])

    def _show_refusal(self, headline: str, words: str) -> None:
        self.refusal = words
        button = self.query_one("#accept", Button)
        button.label = "Try anyway (enter)"
        button.refresh(layout=True)
        self._show_words(words, "bad")
        self.say([(f"{one_line(headline)}. Go back with esc to mend it.", "bad")])

    def _show_words(self, words: str, tone: str) -> None:
        """The site's own, whole, beneath the warnings."""
        self._words.update(content([(printable(words).strip(), tone)]))
        self._words.display, self._shown_words = bool(words), words
        if tone == "bad":  # a banner comes first, and the reason last
            self.query_one("#notices").anchor()

    def action_back(self) -> None:
        if not self._is_sending:
            super().action_back()
        self._is_stopping = self._phase in DATA_PHASES

    def action_accept(self) -> None:
        if not self._is_sending:
            self._is_sending = True
            self.workers.cancel_group(self, "facts")  # or the submit would wait for their turns
            self._send()

    def _show_progress(self, phase: str, done: int, total: int) -> None:
        self._phase = phase
        if self._is_stopping and phase in DATA_PHASES:
            raise InputError(
                "Not submitted. What has arrived of the data is kept, and the next submit goes on from there."
            )
        if time.monotonic() - self._reported > 0.1 or done == total:
            self._reported = time.monotonic()
            line = [
                (f"{phase} ", ""),
                *bar([(done, "good"), (total - done, "faint")], 30 if phase == UPLOADING else 16),
                (f" {done / 2**20:,.1f} of {total / 2**20:,.1f} MiB", "muted"),
                ("; esc stops" * (phase in DATA_PHASES), "muted"),
            ]
            self.call_later(self.say, line if done < total else "Submitting…")

    @background
    async def _send(self) -> None:
        self.say("Submitting…")
        self._phase, self._is_stopping = "", False
        try:
            warnings = await in_turn(self._feed, self._sending, Phases(self._show_progress, UPLOADING))
        except Refused as error:
            self._is_sending = False
            self.call_later(self._show_refusal, "Not submitted", error.words)
            return
        except JobtuiError as error:
            reason = printable(str(error))
            if isinstance(error, Uncertain):
                reason = printable(error.reason)
                reason += "\nIt may have been submitted. Enter finds out, and cannot submit it twice."
            self._is_sending = False
            self.call_later(self.say, [(reason, "bad")])
            return
        if warnings.strip() not in self._shown_words:  # a banner would come with every job
            toast(self, warnings, "warning", "The scheduler says")
        self.finish(True)
