"""Saving the form as a template, in which chosen fields and {names} become questions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, get_args

from msgspec.structs import replace
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, VerticalScroll
from textual.suggester import SuggestFromList
from textual.widgets import Static

from jobtui.model.errors import InputError, JobtuiError
from jobtui.model.question import Kind
from jobtui.model.text import one_line
from jobtui.services.plan.authoring import Candidate, with_kind
from jobtui.store.folders import file_name
from jobtui.tui.common.dialogs import Dialog
from jobtui.tui.common.editors import Line
from jobtui_widgets.choices import Choices
from jobtui_widgets.toned import content


class Saving(NamedTuple):
    name: str
    description: str
    chosen: list[Candidate]


class CandidateRow(Horizontal):
    def __init__(self, candidate: Candidate) -> None:
        self._candidate, question = candidate, candidate.question
        self._tick = Choices([candidate.name], [candidate.name] * candidate.is_unfilled, many=True)
        kinds = SuggestFromList(get_args(Kind))
        self._kind = Line(", ".join(question.choices) or question.kind, "type", suggester=kinds, classes="kind")
        self._help = Line(question.help, "help for whoever answers")
        self._kind.select_on_focus = self._help.select_on_focus = True
        super().__init__(self._tick, self._kind, self._help)

    def on_input_changed(self) -> None:
        """Whoever describes a question wants it asked."""
        if self._kind.has_focus or self._help.has_focus:
            self._tick.picked = [self._candidate.name]
            self._tick.refresh()

    def chosen(self) -> list[Candidate]:
        if not self._tick.picked:
            return []
        try:
            question = with_kind(self._candidate.question, self._kind.value)
        except InputError as error:
            raise InputError(f"{self._candidate.name}: {error}") from None
        return [self._candidate._replace(question=replace(question, help=self._help.value.strip()))]


class SaveDialog(Dialog[Saving]):
    DEFAULT_CSS = """
    SaveDialog {
        Horizontal { height: 1; }
        .label, Choices { width: 15; }
        Line { width: 1fr; }
        Line.kind { width: 18; margin-right: 1; }
        #offer { margin-top: 1; color: $foreground 70%; }
        VerticalScroll { max-height: 10; }
    }
    """
    BINDINGS = [
        Binding("down", "app.focus_next", show=False, priority=True),
        Binding("up", "app.focus_previous", show=False, priority=True),
    ]

    def __init__(
        self, profile: str, name: str, description: str, candidates: Sequence[Candidate], asked: Sequence[str]
    ) -> None:
        """`asked` are the questions that it has already."""
        super().__init__(f"Save as a template of {profile}", "Save")
        self._name_line, self._description_line = Line(name), Line(description, "what it does, for the list")
        self._name_line.select_on_focus = True
        self._description, self._asked = description, asked
        self._rows = [CandidateRow(candidate) for candidate in candidates]

    def body(self) -> ComposeResult:
        yield Horizontal(Static("Name", classes="label"), self._name_line)
        yield Horizontal(Static("Description", classes="label"), self._description_line)
        offer = [f"It keeps its questions: {', '.join(self._asked)}."] * bool(self._asked)
        if self._rows:
            offer.append(
                "Space marks what it asks each time. A type is text, integer, number, flag, file, folder, table, "
                "or choices with commas. A table's columns are the {names} that you leave unmarked."
            )
        if offer:
            yield Static(content(" ".join(offer)), id="offer")
        yield VerticalScroll(*self._rows, can_focus=False)

    def action_accept(self) -> None:
        name, typed = self._name_line.value.strip(), self._description_line.value
        try:
            if not name:
                raise InputError("type a name, or go back with esc")
            file_name(name[:200])
            description = self._description if typed == one_line(self._description) else typed.strip()
            self.finish(Saving(name, description, [each for row in self._rows for each in row.chosen()]))
        except JobtuiError as error:
            self.say([(str(error), "bad")])
