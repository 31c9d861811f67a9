"""What can be done with a draft, each with its dialog."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace
from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.widgets import Static

from jobtui.model.errors import InputError, Problem
from jobtui.services import axes, compose
from jobtui.services.draft import Draft
from jobtui.services.interactive import prepare_session
from jobtui.services.submit import Submission
from jobtui.store import templates
from jobtui.store.folders import AlreadyExists, file_name
from jobtui.tui.background import in_thread, toast
from jobtui.tui.dialogs import Ask, Dialog
from jobtui.tui.editors import problem_text
from jobtui.tui.page import Page
from jobtui.tui.review import Review
from jobtui_widgets.toned import content

if TYPE_CHECKING:
    from jobtui.tui.compose import ComposeScreen


class Notes(Dialog[None]):
    AUTO_FOCUS = "VerticalScroll"

    def __init__(self, title: str, notes: Sequence[Problem]) -> None:
        super().__init__(title, accept="")
        self._notes = notes

    def body(self) -> ComposeResult:
        short = [replace(note, where=note.where.rpartition("/")[2]) for note in self._notes[:500]]
        yield VerticalScroll(
            Static(content([pair for note in short for pair in (*problem_text(note, True), ("\n", ""))][:-1]))
        )


def show_notes(page: Page, title: str, notes: Sequence[Problem]) -> None:
    page.app.push_screen(Notes(title, notes))


def places(verdict: compose.Verdict) -> list[str]:
    named = {"QoS": verdict.qos, "partition": ", ".join(verdict.partitions)}
    return [f"{kind} {name}" for kind, name in named.items() if name]


async def review(page: ComposeScreen) -> None:
    source = await page.valid_source()
    if not source:
        return
    for command in dict.fromkeys(axis.command for step in source.spec.resolved_steps() for axis in step.sweep.values()):
        question = f"The sweep's values come from this command, which runs on {page.cluster.profile.name} now:"
        if command and not await page.confirm("Run the generator?", question, command, "Run"):
            return
    try:
        plan, verdict = await in_thread(
            compose.checked_plan, source, page.site, axes.from_cluster(page.site, lambda _: True)
        )
        submission = await in_thread(Submission, page.site, plan, source)
    except InputError as error:
        await page.point_at(error)
        return
    summary = " · ".join([verdict.summary(), *places(verdict)])
    if await page.app.push_screen_wait(Review(submission, summary, verdict.problems)):
        await page.replace_draft(Draft())
        await page.jobtui.show_run(submission.run.id)


async def save_template(page: ComposeScreen) -> None:
    source, profile = await page.valid_source(needs_to_fit=False), page.cluster.profile
    if not source:
        return
    suggested = source.template.rpartition("/")[2] or source.spec.name
    name = await page.app.push_screen_wait(
        Ask("Save as a template", f"Its name under {profile.name}:", suggested, check=file_name)
    )
    if not name:
        return
    try:
        path = await in_thread(templates.save, profile, name, source.spec)
    except AlreadyExists:
        if not await page.confirm("Replace the template?", f"{profile.name} has one named {name}.", accept="Replace"):
            return
        path = await in_thread(templates.save, profile, name, source.spec, True)
    page.draft = replace(page.draft, template=name)
    page.change({})
    toast(page, f"{path}\n{templates.caution(source.spec)}".strip(), title="Template saved")


async def open_session(page: ComposeScreen) -> None:
    if source := await page.valid_source(needs_to_fit=False):
        command = await in_thread(prepare_session, page.site, source)
        with page.app.suspend():
            print(
                f"Asking {page.cluster.profile.name} for a session. Exit its shell to come back to jobtui.", flush=True
            )
            try:
                status = page.cluster.transport.interact(command)
            except KeyboardInterrupt:
                status = 0
            if status:  # or the reason would vanish with the screen
                input(f"The session ended with status {status}. Press Enter to go back.")
        page.feed.watcher.hurry()
