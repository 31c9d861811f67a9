"""The key that adds tasks to a run."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from functools import partial

from textual.app import ComposeResult
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Input, Static

from jobtui.model.errors import InputError
from jobtui.model.group import Group
from jobtui.model.sheet import has_sheet
from jobtui.model.text import one_line
from jobtui.services.status.selection import Selection
from jobtui.services.verbs import extend as verb
from jobtui.tui.common.background import in_thread, in_turn
from jobtui.tui.common.context import Context
from jobtui.tui.common.dialogs import Dialog
from jobtui.tui.common.review import Review
from jobtui.tui.jobs.code_dialogs import which_code
from jobtui_widgets.toned import content

_MOST_LISTED = 12  # of the values that a parameter has


class NewValues(Dialog[dict[str, str]]):
    DEFAULT_CSS = """
    NewValues {
        VerticalScroll { margin-top: 1; }
        .parameter { height: 1; }
        .parameter Static { width: auto; min-width: 8; max-width: 24; margin-right: 1; }
        .parameter Input { width: 1fr; }
    }
    """

    def __init__(self, name: str, known: Mapping[str, list[str]], typed: dict[str, str], problem: str) -> None:
        super().__init__(f"Extend {one_line(name)}", "Review")
        self._problem = problem
        self._inputs = {
            name: Input(typed.get(name, ""), _listed(values), compact=True) for name, values in known.items()
        }

    def body(self) -> ComposeResult:
        advice = "Type new values, like 0.3, 0.5 or 4..7. A field that you leave keeps its values."
        yield Static(content([(advice, "muted")]))
        width = max(map(len, self._inputs))
        with VerticalScroll(can_focus=False):
            for name, field in self._inputs.items():
                yield Horizontal(Static(content(name.ljust(width))), field, classes="parameter")

    def on_mount(self) -> None:
        self.say([(self._problem, "bad")] if self._problem else "")

    def action_accept(self) -> None:
        if typed := {name: field.value.strip() for name, field in self._inputs.items() if field.value.strip()}:
            self.finish(typed)
        else:
            self.say([("type a new value for one of them, or go back with esc", "bad")])


def _listed(values: list[str]) -> str:
    return one_line(", ".join(values[:_MOST_LISTED]))[:200] + (", …" if len(values) > _MOST_LISTED else "")


async def extend(context: Context, subject: Selection) -> None:
    """A sheet is read again first. Values are asked for only if that brings nothing, and the run has other axes."""
    run, nothing_new = verb.extensible(subject.group), ""
    known = await in_thread(verb.free_parameters, context.cluster, subject.group)
    if has_sheet(run):
        try:
            await _offer(context, subject.group, {})
            return
        except InputError as error:
            if not known:
                raise
            nothing_new = str(error)
    await _with_typed_values(context, subject.group, known, nothing_new)


async def _with_typed_values(context: Context, run: Group, known: Mapping[str, list[str]], problem: str) -> None:
    """A refusal, or going back from the review, returns to what was typed."""
    typed: dict[str, str] | None = {}
    while typed := await context.app.push_screen_wait(NewValues(run.name, known, typed or {}, problem)):
        changes = {f"sweep.{name}": values.removeprefix("[").removesuffix("]") for name, values in typed.items()}
        try:
            if await _offer(context, run, changes):
                return
            problem = ""
        except InputError as error:
            problem = str(error)


async def _offer(context: Context, run: Group, changes: Mapping[str, str]) -> bool:
    """True if the user has submitted it."""
    prepare = partial(in_turn, context.feed, verb.prepare, context.cluster, run.id)
    proposal = await prepare(verb.Request(changes))
    if proposal.code_change:
        if not (choice := await which_code(context, run, proposal)):
            return False
        proposal = await prepare(verb.Request(changes, code=choice))
    asked = dataclasses.replace(proposal, summary=proposal.question or proposal.summary)
    is_sent = bool(await context.app.push_screen_wait(Review(context.feed, asked, verb.send, "Extend")))
    if is_sent:
        context.feed.watcher.hurry(fresh=True)
    return is_sent
