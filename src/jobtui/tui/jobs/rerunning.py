"""The keys that run tasks again."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Hashable

from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Button, Static

from jobtui.model.errors import InputError
from jobtui.model.fields import edited, field_at, read
from jobtui.model.group import Group, Task
from jobtui.model.spec import Resources, Spec
from jobtui.model.text import one_line, printable
from jobtui.services.derive.changes import in_step, split_step
from jobtui.services.explain import why
from jobtui.services.submit.submission import Proposal
from jobtui.services.verbs import rerun as verb
from jobtui.tui.common.background import in_thread, in_turn
from jobtui.tui.common.context import Context
from jobtui.tui.common.dialogs import Dialog
from jobtui.tui.common.editors import FieldEditor, problem_text
from jobtui.tui.common.review import Review
from jobtui.tui.jobs.code_dialogs import which_code
from jobtui_widgets.toned import content

_RAISABLE = ("resources.memory", "resources.time")


class Changes(Dialog[dict[str, str]]):
    """A few fields of a spec, to change for a rerun or a move."""

    def __init__(self, title: str, values: dict[str, str], about: str = "") -> None:
        super().__init__(title, "Review")
        self._values = values
        self.say([(about, "warn")] if about else "")

    def body(self) -> ComposeResult:
        heading = ""
        for path, value in sorted(self._values.items(), key=lambda item: split_step(item[0])[0]):
            step, field = split_step(path)
            if step != heading:
                heading = step
                yield Static(f"Step {step}", markup=False)
            yield FieldEditor(path, field_at(Spec, field), value)

    def on_editor_edited(self, event: FieldEditor.Edited) -> None:
        self._values[event.path] = event.value

    def action_accept(self) -> None:
        try:
            for path, value in self._values.items():
                read(Spec, edited(Spec, {}, {split_step(path)[1]: value}))
        except InputError as error:
            self.say(problem_text(error.problems[0], with_field=True))
        else:
            self.finish({path: value for path, value in self._values.items() if value})


class WhichRows(Dialog[bool]):
    """It ends with whether to take the corrections."""

    DEFAULT_CSS = "WhichRows > Vertical { width: 120; }"
    BINDINGS = [Binding("o", "keep_old", show=False)]

    def __init__(self, found: verb.Corrections) -> None:
        super().__init__(found.question, "Take them")
        self._text = str(found)

    def body(self) -> ComposeResult:
        yield Static(content(printable(self._text)))

    def on_mount(self) -> None:
        self.query_one("#buttons").mount(Button("As they were (o)", action="screen.keep_old", compact=True), before=0)

    def action_keep_old(self) -> None:
        self.finish(False)

    def action_accept(self) -> None:
        self.finish(True)


async def rerun(
    context: Context, group: Group, marked: Collection[Hashable], with_more: bool, changes: dict[str, str] | None = None
) -> None:
    """The marked tasks, else the failed ones. In a workflow, the changes are for the step that failed."""
    tasks = await in_thread(lambda: [task for task in group.tasks() if task.key in marked])
    cause = await in_thread(why.subject, group, tasks)
    if with_more and (changes := await _ask_for_more(context, group, cause)) is None:
        return
    changes = changes or {}
    # One that has completed meanwhile is not run again, unless the user has marked it as completed.
    which: verb.Which = "ended" if any(task.job.state == "completed" for task in tasks) else "unfinished"
    named = [(task.step, task.number) for task in tasks]
    request = verb.Request(which if tasks else "failed", named, in_step(group, cause.step, changes))
    if not (proposal := await _with_answers(context, group, request)):
        return
    summary = proposal.summary + "".join(f", {path.rpartition('.')[2]} {value}" for path, value in changes.items())
    summary += f" for step {cause.step}" if changes and len(group.steps) > 1 else ""
    review = Review(context.feed, dataclasses.replace(proposal, summary=summary), verb.send, "Rerun")
    if not await context.app.push_screen_wait(review):
        return
    if proposal.submission.run.joins:
        context.feed.watcher.hurry(fresh=True)
    else:
        await context.show_run(proposal.submission.run.id)


async def _with_answers(context: Context, group: Group, request: verb.Request) -> Proposal | None:
    """None if the user was asked, and went back."""
    while True:
        try:
            proposal = await in_turn(context.feed, verb.prepare, context.cluster, group.id, request)
        except verb.Corrections as found:
            if (takes := await context.app.push_screen_wait(WhichRows(found))) is None:
                return None
            request = request._replace(corrections=takes)
            continue
        if not proposal.code_change:
            return proposal
        if not (choice := await which_code(context, group, proposal)):
            return None
        request = request._replace(code=choice)


async def _ask_for_more(context: Context, group: Group, cause: Task) -> dict[str, str] | None:
    """It offers what the diagnosis suggests, else what the run asked for."""
    run = group.submission_of(cause.job).run
    asked = run.section(Resources, "resources", cause.step) if run else Resources()
    diagnosis = await in_turn(context.feed, why.explain, context.cluster, group, cause)
    values = {path: diagnosis.fix.get(path, str(getattr(asked, path.partition(".")[2]) or "")) for path in _RAISABLE}
    name = f"{group.name} {cause.step}" if len(group.steps) > 1 else group.name
    return await context.app.push_screen_wait(Changes(f"Rerun {one_line(name)} with more", values))
