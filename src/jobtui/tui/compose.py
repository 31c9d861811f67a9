"""The Compose screen: a draft, the form that edits it, and what jobtui makes of it."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from msgspec.structs import replace
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.events import DescendantFocus
from textual.widgets import Static

from jobtui.model.errors import InputError, JobtuiError, Problem
from jobtui.model.fields import Plain, edited, merged, to_plain
from jobtui.model.spec import Spec
from jobtui.model.units import counted
from jobtui.services import history
from jobtui.services.compose import Source, Verdict
from jobtui.services.draft import Assessment, Draft, Drafts, assess
from jobtui.services.feed import Feed
from jobtui.tui import compose_actions
from jobtui.tui.background import in_thread, task, toast
from jobtui.tui.cells import duration
from jobtui.tui.editors import FieldRow, Row, problem_text
from jobtui.tui.form import Form
from jobtui.tui.gpu_picker import GpuPicker
from jobtui.tui.page import Page
from jobtui.tui.preview import Preview
from jobtui.tui.steps_editor import StepsEditor
from jobtui_widgets.toned import Toned, content, joined

if TYPE_CHECKING:
    from jobtui.services.history import Insights


class ComposeScreen(Page):
    DEFAULT_CSS = """
    ComposeScreen {
        #form { max-width: 84; }
        #help, #verdict { max-height: 2; padding: 0 1; }
        #help { color: $foreground 60%; background: $surface; }
    }
    ComposeScreen.-narrow {
        #form { max-width: 100%; }
        Preview, &.-previewing #form { display: none; }
        &.-previewing Preview { display: block; }
    }
    """
    BINDINGS = [
        Binding("ctrl+s", "review", "Review", priority=True, tooltip="Review, then submit"),
        Binding("escape", "back", "Back", tooltip="Back; the draft is kept"),
        Binding("ctrl+g", "apply_fix", "Apply fix", priority=True, tooltip="Apply the suggested change"),
        Binding(
            "ctrl+r", "preview", "Script", priority=True, tooltip="Show the native files and the tasks, or the form"
        ),
        Binding(
            "ctrl+t", "save_template", "Save template", priority=True, tooltip="Save as a template of this profile"
        ),
        Binding("ctrl+o", "app.go('templates')", "Open", priority=True, tooltip="Start from a template or a job file"),
        Binding(
            "ctrl+n",
            "clear",
            "Clear",
            priority=True,
            tooltip="Clear the form; again for an earlier draft",
        ),
        Binding("ctrl+n", "restore", "Earlier draft", priority=True),
        Binding(
            "ctrl+l",
            "interactive",
            show=False,
            priority=True,
            tooltip="Open an interactive session with these resources",
        ),
    ]

    def __init__(self, feed: Feed) -> None:
        super().__init__(feed)
        self.drafts = Drafts()
        self.draft = self.drafts.kept
        self._has_warned = False
        self._steps_as_opened: list[Plain] = []
        self.site = feed.cluster  # with what is discovered of it, once that is known
        self.assessment: Assessment | None = None
        self._free: dict[str, str] = {}
        self._insights: Insights | None = None
        self._problems: list[Problem] = []
        self._wants_everything = False  # until the first review, what is merely not typed yet is no fault
        self._help, self._verdict, self.preview = Static(id="help"), Static(id="verdict"), Preview()
        self.form = self._new_form(None)

    def compose(self) -> ComposeResult:
        yield Vertical(self.form, self._verdict, self._help, id="form", classes="pane")
        yield self.preview

    async def on_mount(self) -> None:
        await self.form.unfold_main_parts()

    def enter(self) -> None:
        self.remove_class("-previewing")
        self.form.query(Row).first().focus_editor()
        self._assess()
        self._learn_site()

    def _new_form(self, step: int | None) -> Form:
        inherited = self.cluster.profile.defaults
        if step is not None and self.assessment:
            inherited = merged(inherited, replace(self.assessment.source.spec, sweep={}, steps=()))
        return Form(self.draft.plain, step, to_plain(inherited))

    async def open_form(self, step: int | None = None, field: str = "") -> None:
        old, self.form = self.form, self._new_form(step)
        old.is_replaced = True
        self._steps_as_opened = self.draft.plain.get("steps", [])
        await self.query_one("#form").mount(self.form, before=old)
        self.form.query(Row).first().focus_editor()  # or the focus would pass to its last field, and scroll there
        await old.remove()
        await self.form.unfold_main_parts()
        await self.form.reveal(field or f"{self.form.prefix}name")
        self._assess()

    async def load(self, source: Source) -> None:
        await self.replace_draft(Draft.of(source))
        if source.notes:
            compose_actions.show_notes(self, "Not carried over as it stood", source.notes)

    async def replace_draft(self, draft: Draft) -> None:
        """The draft that gives way can be brought back."""
        if self.draft != draft:
            self._save(self.drafts.shelve)
        self.draft, self._wants_everything = draft, False
        self.keep_draft()
        await self.open_form()

    def _save(self, write: Callable[[Draft], None]) -> None:
        try:
            write(self.draft)
            self._has_warned = False
        except JobtuiError as error:
            if not self._has_warned:
                toast(self, f"The draft is not saved: {error}", "warning")
            self._has_warned = True

    def keep_draft(self) -> None:
        self._save(self.drafts.keep)

    @task
    async def _keep_soon(self) -> None:
        await asyncio.sleep(0.5)
        await in_thread(self.keep_draft)

    def change(self, changes: Mapping[str, Plain]) -> None:
        self.draft = replace(self.draft, plain=edited(Spec, self.draft.plain, changes))
        self.form.plain = self.draft.plain
        for row in self.form.query(FieldRow):
            if row.path in changes and not row.has_focus_within:
                row.set_value(changes[row.path])
        self._assess()
        self._keep_soon()

    def on_row_edited(self, event: Row.Edited) -> None:
        if event.path == f"{self.form.prefix}name" and self.form.step is not None:
            self._rename_step(self.form.step, event.value)
        else:
            self.change({event.path: event.value})

    def _rename_step(self, position: int, name: str) -> None:
        """From the steps as they were, since a half-typed name may be another step's."""
        old = self._steps_as_opened[position].get("name", "")
        steps = [_with_parent_replaced(step, old, [name]) for step in self._steps_as_opened]
        steps[position] = self.draft.plain["steps"][position] | {"name": name}
        self.change({"steps": steps})

    def on_form_grew(self) -> None:
        self._assess()

    @task
    async def _assess(self) -> None:
        await asyncio.sleep(0.08)  # a burst of keys is assessed once
        self.assessment = await in_thread(assess, self.draft, self.site)
        self._show(self.assessment)

    def _show(self, assessment: Assessment) -> None:
        if not self.form.is_mounted:  # it is assessed again once it is
            return
        spec, verdict, form, profile = assessment.source.spec, assessment.verdict, self.form, self.site.profile
        problems = [p for p in verdict.problems if self._wants_everything or p.message != "a command is required"]
        step = spec.steps[form.step] if form.step is not None and form.step < len(spec.steps) else spec
        if (
            self._insights
            and not spec.steps
            and (hint := self._insights.suggest(spec.name, self.draft.template, spec.resources))
        ):
            problems.append(hint)
        self._problems = problems
        form.show_problems(problems)
        waits = (
            {model.name: self._insights.typical_wait(model.name) for model in profile.gpus} if self._insights else {}
        )
        wait_texts = {name: f"{duration(wait[0])}, {counted(wait[1], 'run')}" for name, wait in waits.items() if wait}
        form.query_one(GpuPicker).show(step.resources.gpus, profile.gpus, self._free, wait_texts)
        for editor in form.query(StepsEditor):
            editor.show(spec)
        offers = {
            "partition": [rule.name for rule in profile.partitions],
            "qos": [rule.name for rule in profile.qos],
            "account": profile.accounts,
            "models": [model.name for model in profile.gpus],
        }
        for row in form.query(FieldRow):
            row.offer(list(dict.fromkeys(filter(None, offers.get(row.field.name, ())))))
        title = f"Step {step.name}" if form.step is not None else "New job"
        source = f" · from {self.draft.template}" if self.draft.template else ""
        self.query_one("#form").border_title = content([(title, "strong"), (source, "muted")])
        self._verdict.update(content(_verdict_line(verdict, problems, has_command=bool(spec.command or spec.steps))))
        self.preview.show(assessment, self.cluster.scheduler.title, form.step)
        self.refresh_bindings()

    @task
    async def _learn_site(self) -> None:
        """What makes the form know the cluster. It works without any of it."""
        while not self.feed.latest.asked or self.feed.latest.error:  # leave logging in to the poller
            await asyncio.sleep(0.3)
        with contextlib.suppress(JobtuiError):
            self.site = await in_thread(self.feed.discovered)
            if self.site.profile.gpus:
                inventory = await in_thread(self.cluster.scheduler.inventory)
                self._free = {stock.name: f"{stock.free}/{stock.total}" for stock in inventory.gpus}
            self._assess()
        with contextlib.suppress(JobtuiError):
            self._insights = await in_thread(history.insights, self.cluster)
            self._assess()

    def on_descendant_focus(self, event: DescendantFocus) -> None:
        row = next((node for node in event.widget.ancestors if isinstance(node, Row)), None)
        self._help.update(content(row.help_text if row else ""))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "clear":
            return bool(self.draft.plain)
        return action != "apply_fix" or any(problem.fix for problem in self._problems)

    def action_apply_fix(self) -> None:
        fix = min(
            (problem for problem in self._problems if problem.fix), key=lambda problem: problem.level != "error"
        ).fix
        self.change(fix)
        for row in self.form.query(FieldRow):
            if row.path in fix:
                row.set_value(fix[row.path])

    async def action_back(self) -> None:
        if self.has_class("-previewing"):
            self.action_preview()
        elif self.form.step is not None:
            await self.open_form(None, "steps")
        else:
            self.keep_draft()
            await self.jobtui.action_go("jobs")

    def action_preview(self) -> None:
        self.toggle_class("-previewing")
        if self.has_class("-previewing"):
            self._focused_field = self.screen.focused
        self.screen.set_focus(self.preview.files if self.has_class("-previewing") else self._focused_field)

    async def action_clear(self) -> None:
        await self.replace_draft(Draft())

    async def action_restore(self) -> None:
        await self.replace_draft(self.drafts.take_down())

    async def on_steps_editor_chosen(self, event: StepsEditor.Chosen) -> None:
        steps = list(self.draft.plain.get("steps", []))
        if event.step is None:
            # The job typed so far becomes the first step.
            moved = {
                key: self.draft.plain[key] for key in ("command", "sweep") if key in self.draft.plain and not steps
            }
            after = {"after": [steps[-1].get("name", "")]} if steps else {}
            self.change(
                {"steps": [*steps, {"name": f"step{len(steps) + 1}", **after, **moved}]} | dict.fromkeys(moved, "")
            )
        await self.open_form(len(steps) if event.step is None else event.step)

    async def on_steps_editor_removed(self, event: StepsEditor.Removed) -> None:
        self._save(self.drafts.shelve)
        steps = list(self.draft.plain["steps"])
        gone = steps.pop(event.step)
        steps = [_with_parent_replaced(step, gone.get("name", ""), _parents(gone)) for step in steps]
        self.change({"steps": steps})
        if not steps:  # the only step becomes the job again
            self.change({key: gone[key] for key in ("command", "sweep") if key in gone})
            await self.open_form(None, "command")

    async def valid_source(self, needs_to_fit: bool = True) -> Source | None:
        """The draft as a spec; else it goes to the first problem."""
        self._wants_everything |= needs_to_fit
        self.assessment = assessment = await in_thread(assess, self.draft, self.site)
        self._show(assessment)
        errors = assessment.verdict.errors if needs_to_fit else assessment.unreadable
        if not errors:
            return assessment.source
        await self.point_at(InputError(*errors))
        return None

    async def point_at(self, error: InputError) -> None:
        field = error.problems[0].field
        parts = field.split(".")
        step = int(parts[1]) if parts[0] == "steps" and parts[1:] and parts[1].isdecimal() else None
        self.remove_class("-previewing")
        await (self.form.reveal(field) if step == self.form.step else self.open_form(step, field))
        if error.problems[0] not in self._problems:  # only the cluster could tell
            toast(self, str(error), "error")

    @task
    async def action_review(self) -> None:
        await compose_actions.review(self)

    @task
    async def action_save_template(self) -> None:
        await compose_actions.save_template(self)

    @task
    async def action_interactive(self) -> None:
        await compose_actions.open_session(self)


def _parents(step: Plain) -> list[str]:
    after = step.get("after", [])
    return [name.strip() for name in after.split(",")] if isinstance(after, str) else after


def _with_parent_replaced(step: Plain, old: str, new: list[str]) -> Plain:
    parents = [parent for name in _parents(step) for parent in (new if name == old else [name])]
    return step | {"after": list(dict.fromkeys(parents))}


def _verdict_line(verdict: Verdict, problems: list[Problem], has_command: bool) -> Toned:
    if errors := [problem for problem in problems if problem.level == "error"]:
        return [
            (f"✗ {counted(len(errors), 'problem')}: ", "bad"),
            (problem_text(errors[0], with_field=True)[0][0][2:], "bad"),
        ]
    if not has_command:
        return [("Only a command is required.", "muted")]
    return joined([[(f"✓ {verdict.summary()}", "good")], *compose_actions.places(verdict)], " · ")
