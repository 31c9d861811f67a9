"""The form: which fields stand where. Common ones come first, and the rest are built when unfolded."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.message import Message
from textual.widget import Widget

from jobtui.model.errors import Problem
from jobtui.model.fields import Plain, field_at, fields_of
from jobtui.model.profile import Profile
from jobtui.model.spec import Gpus, Spec
from jobtui.policy.insights import Insights
from jobtui.services.code.repository_offer import RepositoryOffer
from jobtui.services.plan.draft import unfilled_names
from jobtui.tui.common.editors import Editor, FieldEditor, setting_text
from jobtui.tui.common.field_names import in_form_words
from jobtui.tui.compose import layout
from jobtui.tui.compose.gpu_picker import GpuPicker
from jobtui.tui.compose.repository_tick import RepositoryTick
from jobtui.tui.compose.resources_line import ResourcesLine
from jobtui.tui.compose.software_tick import SoftwareTick
from jobtui.tui.compose.steps_editor import StepsEditor
from jobtui.tui.compose.sweep_editor import SweepEditor, is_passed_by_enter
from jobtui_widgets.toned import content


def plain_at(plain: Plain, path: str) -> Plain:
    kind = Spec
    for key in path.split("."):
        plain = (kind.widen(plain) if plain else {}).get(key)
        kind = fields_of(kind)[key].types[0]
    return plain


def _in_brief(value: Plain) -> str:
    """The first line of a text, or the names in a list or mapping."""
    if isinstance(value, str):
        return value.partition("\n")[0]
    return ", ".join(item.get("name") or item.get("path", "") if isinstance(item, dict) else item for item in value)


class Heading(Widget, can_focus=True):
    DEFAULT_CSS = (
        "Heading { height: 1; text-wrap: nowrap; text-overflow: ellipsis; &:focus { background: $primary 18%; } }"
    )
    BINDINGS = [Binding("enter,space", "toggle_fold", "Unfold or fold")]

    def __init__(self, fold: Fold) -> None:
        super().__init__()
        self.fold = fold

    def render(self) -> Content:
        fold = self.fold
        title = (
            f"{'▾' if fold.is_open else '▸'} {fold.title}",
            "key" if self.has_focus else "strong" if fold.is_open else "",
        )
        return content([title, *([] if fold.is_open else [("  ", ""), fold.summary])])

    async def action_toggle_fold(self) -> None:
        await self.fold.set_open(not self.fold.is_open)
        if self.fold.is_open and self.has_focus:
            self.screen.focus_next()

    async def on_click(self) -> None:
        await self.action_toggle_fold()


class Fold(Widget):
    DEFAULT_CSS = "Fold { height: auto; & > Vertical { height: auto; margin-bottom: 1; display: none; } }"

    def __init__(self, form: Form, title: str, paths: list[str]) -> None:
        super().__init__()
        self.form, self.title, self.paths = form, title, paths
        self.is_open, self.summary = False, ("", "")
        self.heading, self._editors = Heading(self), Vertical()

    def compose(self) -> ComposeResult:
        yield from (self.heading, self._editors)

    async def set_open(self, is_open: bool) -> None:
        if is_open and not self._editors.children:
            await self._editors.mount_all(self.form.editors_for(self.paths))
            self.post_message(Form.Grew())
        self.is_open = self._editors.display = is_open
        self.heading.refresh()
        if is_open and self.heading.has_focus:
            self.call_after_refresh(self.scroll_visible, animate=False)


class Form(VerticalScroll, can_focus=False, inherit_bindings=False):
    """Edits the whole run, or one step of it. `plain` is the draft, which the screen keeps current."""

    DEFAULT_CSS = "Form { padding: 0 1; scrollbar-size: 1 1; & > Fold:first-of-type { margin-top: 1; } }"
    BINDINGS = [
        Binding("down", "app.focus_next", show=False),
        Binding("up", "app.focus_previous", show=False),
        Binding("pagedown", "page_down", show=False),
        Binding("pageup", "page_up", show=False),
    ]

    @dataclass
    class Grew(Message):
        pass

    def __init__(self, plain: Plain, step: int | None, inherited: Plain, offer: RepositoryOffer | None) -> None:
        super().__init__()
        self.plain, self.step, self._inherited = plain, step, inherited
        self._unfilled: list[str] = []
        self.is_replaced = False  # then a late edit must not reach the next draft
        self.prefix = "" if step is None else f"steps.{step}."
        self.gpu_picker = GpuPicker(f"{self.prefix}resources.gpus")
        self.repository_tick = RepositoryTick(offer) if offer and step is None else None
        self.software_tick = SoftwareTick() if step is None else None
        self._in_view = layout.in_view(is_step=step is not None)
        self.folds = [Fold(self, title, paths) for title, paths in layout.folded(is_step=step is not None).items()]
        self.folds.sort(key=lambda fold: not (fold.title == "Steps" and plain.get("steps")))

    def compose(self) -> ComposeResult:
        yield from self.editors_for(self._in_view)
        yield from self.folds

    def value(self, path: str) -> Plain:
        return plain_at(self.plain if self.step is None else self.plain["steps"][self.step], path)

    def editors_for(self, paths: list[str]) -> Iterator[Widget]:
        resources = layout.leaves(layout.RESOURCES)
        for path in paths:
            if path == "sweep":
                yield SweepEditor(self.prefix + path, self.value(path) or {})
            elif path == "steps":
                yield StepsEditor()
            elif path == resources[0]:
                yield ResourcesLine([self._field_editor(each) for each in resources])
            elif path not in resources:
                yield self._field_editor(path)
            if path == "resources.gpus.models":
                yield self.gpu_picker
            if path == "files.upload" and self.repository_tick:
                yield self.repository_tick
            if path == "files.upload" and self.software_tick:
                yield self.software_tick

    def _field_editor(self, path: str) -> FieldEditor:
        inherited = plain_at(self._inherited, path) if path != "name" else None
        return FieldEditor(self.prefix + path, field_at(Spec, path), self.value(path), inherited)

    def editor_at(self, field: str) -> Editor | None:
        """The editor that a problem belongs beside: its own, one that holds it, or the first within it."""
        editors = [editor for editor in self.query(Editor) if not isinstance(editor, GpuPicker)]
        holders = [editor for editor in editors if f"{field}.".startswith(f"{editor.path}.")]
        return max(holders, key=lambda editor: len(editor.path), default=None) or next(
            (editor for editor in editors if editor.path.startswith(f"{field}.")), None
        )

    def fold_at(self, field: str) -> Fold | None:
        if any(f"{self.prefix}{path}.".startswith(f"{field}.") for path in self._in_view):
            return None
        for fold in self.folds:
            for path in (f"{self.prefix}{path}." for path in fold.paths):
                if f"{field}.".startswith(path) or path.startswith(f"{field}."):
                    return fold
        return None

    def show_problems(self, problems: list[Problem]) -> None:
        beside = [(self.editor_at(problem.field), problem) for problem in problems]
        for editor in self.query(Editor):
            editor.show_problems([problem for place, problem in beside if place is editor])
        for fold in self.folds:
            summary = self._summary(fold, problems)
            if summary != fold.summary:
                fold.summary = summary
                fold.heading.refresh()

    def show_site(self, profile: Profile, gpus: Gpus, insights: Insights) -> None:
        """Offer what the cluster has. `gpus` is what the job asks for so far."""
        self.gpu_picker.show(gpus, profile.gpus, insights)
        offers = {
            "partition": [rule.name for rule in profile.partitions],
            "qos": [rule.name for rule in profile.qos],
            "account": profile.accounts,
            "models": [model.name for model in profile.gpus],
        }
        for editor in self.query(FieldEditor):
            names = offers.get(editor.field.name, ())
            editor.offer([name for name in dict.fromkeys(names) if name])

    def _summary(self, fold: Fold, problems: list[Problem]) -> tuple[str, str]:
        """Its worst problem, else what is set in it."""
        inside = [problem for problem in problems if self.fold_at(problem.field) is fold]
        for level, mark, tone in (("error", "✗", "bad"), ("warning", "!", "warn")):
            for problem in inside:
                if problem.level == level:
                    return f"{mark} {in_form_words(problem.message)}", tone
        return self._settings(fold), "busy"

    def _settings(self, fold: Fold) -> str:
        """What a folded section holds, so that nothing set is out of sight."""
        words = []
        for path in fold.paths:
            if not (value := self.value(path)):
                continue
            brief = _in_brief(value)
            words.append(brief if path in ("sweep", "steps") else setting_text(path, brief))
        return " · ".join(words)

    async def unfold_main_parts(self) -> None:
        for fold in self.folds:
            if fold.paths[0] in ("sweep", "steps") and self.value(fold.paths[0]):
                await fold.set_open(True)
        await self.add_sweep_rows()

    async def add_sweep_rows(self) -> None:
        """A row for each {name} in the command that has none. Steps have sweeps of their own."""
        command = self.value("command") or self._inherited.get("command", "")
        has_own_sweep = not (self.value("steps") or self.value("after_each"))
        names = unfilled_names(command, self.value("sweep") or {}) if has_own_sweep else []
        fold = self.fold_at(f"{self.prefix}sweep")
        if fold and names != self._unfilled:
            if set(names) - set(self._unfilled):
                await fold.set_open(True)
            self._unfilled = names
            for editor in fold.query(SweepEditor):
                await editor.propose(names)

    def focus_first(self) -> None:
        for editor in self.query(Editor)[:1]:  # none while it is still being mounted
            editor.take_focus()

    async def reveal(self, field: str) -> None:
        if fold := self.fold_at(field):
            await fold.set_open(True)
        if editor := self.editor_at(field):
            editor.take_focus()

    def on_input_submitted(self) -> None:
        """Enter goes on to where the next thing is typed."""
        focused = self.screen.focus_next()
        while is_passed_by_enter(focused) or (isinstance(focused, Heading) and focused.fold.is_open):
            focused = self.screen.focus_next()

    def on_editor_edited(self, event: Editor.Edited) -> None:
        if self.is_replaced:
            event.stop()
