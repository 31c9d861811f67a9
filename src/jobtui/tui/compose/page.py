"""The Compose screen: a draft, the form that edits it, and what jobtui makes of it."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path

from msgspec.structs import replace
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.events import DescendantFocus
from textual.widgets import Static

from jobtui.model.errors import InputError, JobtuiError, Problem
from jobtui.model.fields import Plain, merged, to_plain
from jobtui.model.group import Group
from jobtui.policy.insights import Insights
from jobtui.services.code.repository_offer import repository_offer
from jobtui.services.feed.poller import Feed
from jobtui.services.plan.compose import Source
from jobtui.services.plan.draft import Assessment, Draft, Drafts, assess, relative_local_paths
from jobtui.services.sites.profile_fixes import Refusal
from jobtui.tui.common.background import background, in_thread, toast
from jobtui.tui.common.cells import short_path
from jobtui.tui.common.context import Context
from jobtui.tui.common.editors import Editor, FieldEditor, problem_words
from jobtui.tui.common.page import Page
from jobtui.tui.compose import actions, shell_keys, step_changes
from jobtui.tui.compose.earlier_drafts import EarlierDrafts
from jobtui.tui.compose.form import Form
from jobtui.tui.compose.help_line import HelpLine
from jobtui.tui.compose.preview import Preview
from jobtui.tui.compose.refusal_pane import RefusalPane
from jobtui.tui.compose.repository_tick import RepositoryTick
from jobtui.tui.compose.saving import save_form
from jobtui.tui.compose.steps_editor import StepsEditor
from jobtui.tui.compose.verdict_line import verdict_line
from jobtui_widgets.toned import content


class ComposePage(Page):
    is_form = True
    DEFAULT_CSS = """
    ComposePage {
        #form { min-width: 80; max-width: 84; }
        #verdict { max-height: 2; padding: 0 1; }
    }
    ComposePage.-narrow {
        #form { min-width: 0; max-width: 100%; }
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
        Binding("ctrl+t", "save_template", "Save", priority=True, tooltip="Save as a template of this profile"),
        Binding("ctrl+o", "app.go('templates')", "Open", priority=True, tooltip="Start from a template or a job file"),
        Binding("ctrl+n", "clear", "Clear", priority=True, tooltip="Clear the form; again for the earlier drafts"),
        Binding("f3", "drafts", "Drafts", priority=True, tooltip="List the earlier drafts"),
        Binding("ctrl+n", "drafts", show=False, priority=True),
        Binding("ctrl+l", "shell", show=False, priority=True, tooltip="Open a shell with this job's code and setup"),
        Binding("f4", "exec", "Try", priority=True, tooltip="Run the command now in a shell, with your edits"),
    ]

    def __init__(self, feed: Feed) -> None:
        super().__init__(feed)
        self.drafts = Drafts()
        self.draft = self.drafts.kept
        self._has_warned = False
        self._steps_as_opened: list[Plain] = []
        self.site = feed.cluster  # with what is discovered of it, once that is known
        self.assessment: Assessment | None = None
        self._insights = Insights()
        self._history_asked = 0.0  # when the history behind the insights was
        self._problems: list[Problem] = []
        self._wants_everything = False  # until the first review, what is merely not typed yet is no fault
        self._offer = repository_offer(feed.cluster.profile)
        self._has_declined_offer = False
        self._help, self._verdict, self.preview = HelpLine(feed), Static(id="verdict"), Preview()
        self.form = self._new_form(None)
        self._refusal_pane = RefusalPane()
        self._frame = Vertical(self.form, self._refusal_pane, self._verdict, self._help, id="form", classes="pane")

    def compose(self) -> ComposeResult:
        yield from (self._frame, self.preview)

    async def on_mount(self) -> None:
        await self.form.unfold_main_parts()

    def enter(self) -> None:
        self.remove_class("-previewing")
        self.form.focus_first()
        self._assess()

    def _new_form(self, step: int | None) -> Form:
        inherited = self.cluster.profile.defaults
        if step is not None and self.assessment:
            inherited = merged(inherited, replace(self.assessment.source.spec, sweep={}, steps=()))
        return Form(self.draft.plain, step, to_plain(inherited), self._offer)

    async def open_form(self, step: int | None = None, field: str = "") -> None:
        old, self.form = self.form, self._new_form(step)
        old.is_replaced = True
        self._steps_as_opened = self.draft.plain.get("steps", [])
        mounting = self._frame.mount(self.form, before=old)
        # Cancelling a wait for a widget's removal kills the widget half way, and its parents with it.
        await asyncio.shield(self._take_over(self.form, mounting, old=old, field=field))

    async def _take_over(self, form: Form, mounting: Awaitable[None], old: Form, field: str) -> None:
        await mounting
        if not form.is_replaced:
            form.focus_first()  # or the focus would pass to its last field, and scroll there
        await old.remove()
        if form.is_attached and not form.is_replaced:
            await form.unfold_main_parts()
            await form.reveal(field or ("command" if form.step is None else f"{form.prefix}name"))
            self._assess()

    async def load(self, source: Source) -> None:
        await self.replace_draft(Draft.of(source))
        if source.notes:
            actions.show_notes(self, "Not carried over as it stood", source.notes)

    async def replace_draft(self, draft: Draft) -> None:
        """The draft that gives way can be brought back."""
        if self.draft != draft:
            self._save(self.drafts.shelve)
        self.draft, self._wants_everything, self._has_declined_offer = draft, False, False
        self._refusal_pane.clear()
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

    @background
    async def _keep_soon(self) -> None:
        await asyncio.sleep(0.5)
        await in_thread(self.keep_draft)

    def change(self, changes: Mapping[str, Plain]) -> None:
        self.draft = self.draft.with_changes(changes)
        self.form.plain = self.draft.plain
        for editor in self.form.query(FieldEditor):
            if editor.path in changes and not editor.has_focus_within:
                editor.set_value(changes[editor.path])
        self._assess()
        self._keep_soon()

    async def on_editor_edited(self, event: Editor.Edited) -> None:
        field = event.path.removeprefix(self.form.prefix)
        if field == "name" and self.form.step is not None:
            steps = self.draft.plain["steps"]
            self.change(step_changes.renaming(steps, self.form.step, event.value, as_opened=self._steps_as_opened))
        elif field == "files.upload":
            self.change(self.draft.code_changes(event.path, event.value))
        else:
            self.change({event.path: event.value})
        self._help.complete(field, self.assessment and self.assessment.source)
        if field == "command":
            await self.form.add_sweep_rows()

    def on_repository_tick_changed(self, event: RepositoryTick.Changed) -> None:
        self._send_repository(event.is_ticked)
        self._has_declined_offer = not event.is_ticked

    def _send_repository(self, is_wanted: bool) -> None:
        assert self._offer
        fields = self._offer.fields(Path(self.draft.with_changes({}).origin))
        if not is_wanted and self.draft.plain.get("workdir") != fields["workdir"]:  # the user's own folder stays
            del fields["workdir"]
        self.change(fields if is_wanted else dict.fromkeys(fields, ""))

    async def _offer_repository(self, source: Source) -> bool:
        """Asked once, of a job that would fail for want of its code. Whether the draft has changed."""
        if not self._offer or self._has_declined_offer:
            return False
        name = await in_thread(self._offer.missed_file, source.spec)
        if name and await actions.agrees_to_send(self, self._offer, name):
            self._send_repository(True)
            return True
        self._has_declined_offer = bool(name)
        return False

    def on_form_grew(self) -> None:
        self._assess()

    @background
    async def _assess(self) -> None:
        await asyncio.sleep(0.08)  # a burst of keys is assessed once
        self.assessment = await in_thread(assess, self.draft, self.site)
        self._show(self.assessment)

    def _show(self, assessment: Assessment) -> None:
        if not self.form.is_mounted:  # it is assessed again once it is
            return
        spec, position = assessment.source.spec, self.form.step
        step = spec.steps[position] if position is not None and position < len(spec.steps) else spec
        self._problems = self._problems_to_show(assessment)
        self.form.show_problems(self._problems)
        self.form.show_site(self.site.profile, step.resources.gpus, self._insights)
        if self._offer and self.form.repository_tick:
            self.form.repository_tick.show(self._offer.is_taken(spec, assessment.source.origin))
        if self.form.software_tick:
            self.form.software_tick.show(spec, self.site.profile.defaults, assessment.source.origin)
        for steps in self.form.query(StepsEditor):
            steps.show(spec)
        self._show_frame(assessment, title="New job" if position is None else f"Step {step.name}")
        self.preview.show(assessment, self.cluster.scheduler.title, position)
        self.show_cached()
        self.refresh_bindings()

    def _problems_to_show(self, assessment: Assessment) -> list[Problem]:
        spec, problems = assessment.source.spec, assessment.verdict.problems
        if not self._wants_everything:
            problems = [problem for problem in problems if problem.code != "no-command"]
        hint = None if spec.steps else self._insights.suggest(spec.name, self.draft.template, spec.resources)
        return [*problems, hint] if hint else problems

    def _show_frame(self, assessment: Assessment, title: str) -> None:
        spec, origin = assessment.source.spec, assessment.source.origin
        template = f" · from {self.draft.template}" if self.draft.template else ""
        self._frame.border_title = content([(title, "strong"), (template, "muted")])
        needs_origin = origin.is_absolute() and relative_local_paths(spec, self.cluster.profile)
        self._frame.border_subtitle = content(f"files from {short_path(origin)}" if needs_origin else "")
        has_command = bool(spec.command or spec.steps)
        self._verdict.update(content(verdict_line(assessment.verdict, self._problems, has_command=has_command)))
        # A tick beneath the site's refusal would contradict it.
        self._verdict.display = bool(assessment.verdict.errors) or not self._refusal_pane.refusals

    def show_cached(self) -> None:
        """What makes the form know the cluster. It works without any of it."""
        if not self.display:
            return
        site = self.feed.site.current().value
        if site and site is not self.site:
            self.site = site
            self._assess()
        if self.form.is_mounted and self.form.gpu_picker.display:
            self.form.gpu_picker.show_free(self.feed.inventory.current())
        history = self.feed.history.current()
        if history.value is not None and history.asked != self._history_asked:
            self._history_asked = history.asked
            self._learn_from(history.value)

    @background
    async def _learn_from(self, history: list[Group]) -> None:
        self._insights = await in_thread(Insights, history)
        self._assess()

    def on_descendant_focus(self, event: DescendantFocus) -> None:
        editor = next((node for node in event.widget.ancestors if isinstance(node, Editor)), None)
        self._help.explain(editor)

    def refresh_answers(self) -> None:
        self._help.completer.forget()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "clear":
            return bool(self.draft.plain)
        return action != "apply_fix" or any(problem.fix for problem in self._problems)

    def action_apply_fix(self) -> None:
        fix = min(
            (problem for problem in self._problems if problem.fix), key=lambda problem: problem.level != "error"
        ).fix
        self.change(fix)
        for editor in self.form.query(FieldEditor):
            if editor.path in fix:
                editor.set_value(fix[editor.path])

    async def action_back(self) -> None:
        if self.has_class("-previewing"):
            self.action_preview()
        elif self.form.step is not None:
            await self.open_form(None, "steps")
        else:
            self.keep_draft()
            await self.navigator.action_go("jobs")

    def action_preview(self) -> None:
        self.toggle_class("-previewing")
        if self.has_class("-previewing"):
            self._focused_field = self.screen.focused
        self.screen.set_focus(self.preview.files if self.has_class("-previewing") else self._focused_field)

    async def action_clear(self) -> None:
        await self.replace_draft(Draft())

    @background
    async def action_drafts(self) -> None:
        shelf = [entry for entry in await in_thread(self.drafts.shelf) if entry.draft != self.draft]
        if draft := await self.app.push_screen_wait(EarlierDrafts(self.drafts, shelf)):
            await self.replace_draft(draft)

    async def go_to_field(self, path: str) -> None:
        """In the step that is open, if a step has such a field."""
        self.remove_class("-previewing")
        if path == "steps" and self.form.step is not None:
            await self.open_form(None, path)
        else:
            await self.form.reveal(self.form.prefix + path)

    async def on_steps_editor_chosen(self, event: StepsEditor.Chosen) -> None:
        count = len(self.draft.plain.get("steps", []))
        if event.step is None:
            self.change(step_changes.adding(self.draft.plain))
        await self.open_form(count if event.step is None else event.step)

    async def on_steps_editor_removed(self, event: StepsEditor.Removed) -> None:
        self._save(self.drafts.shelve)
        changes = step_changes.removing(self.draft.plain["steps"], event.step)
        self.change(changes)
        if not changes["steps"]:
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
            lines = (problem_words(problem, with_field=True) for problem in error.problems)
            toast(self, "\n".join(lines), "error")

    @background
    async def action_review(self) -> None:
        source = await self.valid_source()
        if source and await self._offer_repository(source):
            source = await self.valid_source()
        if not source:
            return
        try:
            outcome = await actions.review(Context(self.app, self.feed), source, self.site)
        except InputError as error:
            await self.point_at(error)
            return
        if isinstance(outcome, Refusal):
            self._refusal_pane.add(outcome, self.cluster.profile.name)
            self._assess()
        elif outcome:
            refusals = self._refusal_pane.refusals
            await self.replace_draft(Draft())
            if refusals:
                await actions.offer_to_keep(self, refusals, source.spec)
                await self.open_form()  # its hints are the profile's defaults
            await self.navigator.show_run(outcome.id)

    @background
    async def action_save_template(self) -> None:
        source = await self.valid_source(needs_to_fit=False)
        if not source:
            return
        if saved := await save_form(self, source._replace(file=self.draft.file)):
            self.draft = replace(self.draft, template=saved[0], answered=saved[1], file="")
            self.change({})

    @background
    async def action_shell(self) -> None:
        if source := await self._source_for_shell():
            await shell_keys.open_shell(self, source, self.site)

    @background
    async def action_exec(self) -> None:
        if source := await self._source_for_shell():
            await shell_keys.run_in_shell(self, source, self.site)

    async def _source_for_shell(self) -> Source | None:
        source = await self.valid_source(needs_to_fit=False)
        if source and await self._offer_repository(source):
            return await self.valid_source(needs_to_fit=False)
        return source
