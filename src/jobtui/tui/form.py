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
from jobtui.model.fields import Plain, field_at, fields_of, is_section
from jobtui.model.spec import Spec
from jobtui.tui.editors import FieldRow, Row
from jobtui.tui.gpu_picker import GpuPicker
from jobtui.tui.steps_editor import StepsEditor
from jobtui.tui.sweep_editor import Kind, SweepEditor
from jobtui_widgets.toned import content

COMMON = (
    "name command workdir env resources.cpus resources.memory resources.time resources.gpus.count "
    "resources.gpus.models notify"
)
STEP_ONLY = "after on_failure"
FOLDED = {
    "Sweep": "sweep throttle",
    "GPU requirements": "resources.gpus.exclude resources.gpus.memory resources.gpus.cuda resources.gpus.capability",
    "Placement": "placement resources.preemptible resources.exclusive resources.disk",
    "Setup and cleanup": "setup cleanup",
    "Retry": "retry",
    "Files": "files",
    "Container": "container",
    "Nodes and MPI": "resources.nodes resources.tasks_per_node mpi",
    "Schedule": "schedule",
    "Steps": "steps",
    "Labels and native settings": "labels native",
}


def leaves(paths: str) -> list[str]:
    """A section stands for all its fields, so a field that is added to one appears by itself."""
    found = []
    for path in paths.split():
        kind = field_at(Spec, path).types[0]
        found += leaves(" ".join(f"{path}.{name}" for name in fields_of(kind))) if is_section(kind) else [path]
    return found


def plain_at(plain: Plain, path: str) -> Plain:
    kind = Spec
    for key in path.split("."):
        plain = (kind.widen(plain) if plain else {}).get(key)
        kind = fields_of(kind)[key].types[0]
    return plain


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

    def __init__(self, form: Form, title: str) -> None:
        super().__init__()
        self.form, self.title, self.paths = form, title, leaves(FOLDED[title])
        self.is_open, self.summary = False, ("", "")
        self.heading, self._rows = Heading(self), Vertical()

    def compose(self) -> ComposeResult:
        yield from (self.heading, self._rows)

    async def set_open(self, is_open: bool) -> None:
        if is_open and not self._rows.children:
            await self._rows.mount_all(self.form.rows_for(self.paths))
            self.post_message(Form.Grew())
        self.is_open = self._rows.display = is_open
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

    def __init__(self, plain: Plain, step: int | None, inherited: Plain) -> None:
        super().__init__()
        self.plain, self.step, self._inherited = plain, step, inherited
        self.is_replaced = False  # then a late edit must not reach the next draft
        self.prefix = "" if step is None else f"steps.{step}."
        self.folds = [Fold(self, title) for title in FOLDED if step is None or title != "Steps"]
        self.folds.sort(key=lambda fold: not (fold.title == "Steps" and plain.get("steps")))

    def compose(self) -> ComposeResult:
        common = leaves(COMMON)
        yield from self.rows_for(common if self.step is None else [*common[:2], *leaves(STEP_ONLY), *common[2:]])
        yield from self.folds

    def value(self, path: str) -> Plain:
        return plain_at(self.plain if self.step is None else self.plain["steps"][self.step], path)

    def rows_for(self, paths: list[str]) -> Iterator[Row]:
        for path in paths:
            if path == "sweep":
                yield SweepEditor(self.prefix + path, self.value(path) or {})
            elif path == "steps":
                yield StepsEditor()
            else:
                inherited = plain_at(self._inherited, path) if path != "name" else None
                yield FieldRow(self.prefix + path, field_at(Spec, path), self.value(path), inherited)
            if path == "resources.gpus.models":
                yield GpuPicker(f"{self.prefix}resources.gpus")

    def row_at(self, field: str) -> Row | None:
        """The row that a problem belongs beside: its own, one that holds it, or the first within it."""
        rows = [row for row in self.query(Row) if not isinstance(row, GpuPicker)]
        holders = [row for row in rows if f"{field}.".startswith(f"{row.path}.")]
        return max(holders, key=lambda row: len(row.path), default=None) or next(
            (row for row in rows if row.path.startswith(f"{field}.")), None
        )

    def fold_at(self, field: str) -> Fold | None:
        if any(f"{self.prefix}{path}.".startswith(f"{field}.") for path in leaves(COMMON)):
            return None
        for fold in self.folds:
            for path in (f"{self.prefix}{path}." for path in fold.paths):
                if f"{field}.".startswith(path) or path.startswith(f"{field}."):
                    return fold
        return None

    def show_problems(self, problems: list[Problem]) -> None:
        beside = [(self.row_at(problem.field), problem) for problem in problems]
        for row in self.query(Row):
            row.show_problems([problem for place, problem in beside if place is row])
        for fold in self.folds:
            inside = [
                problem for problem in problems if problem.level != "note" and self.fold_at(problem.field) is fold
            ]
            worst = min(inside, key=lambda problem: problem.level, default=None)
            summary = (
                (
                    f"{'✗' if worst.level == 'error' else '!'} {worst.message}",
                    "bad" if worst.level == "error" else "warn",
                )
                if worst
                else (self._settings(fold), "busy")
            )
            if summary != fold.summary:
                fold.summary = summary
                fold.heading.refresh()

    def _settings(self, fold: Fold) -> str:
        """What a folded section holds, so that nothing set is out of sight."""
        words = []
        for path in fold.paths:
            if value := self.value(path):
                names = [item.get("name") or item.get("path", "") if isinstance(item, dict) else item for item in value]
                shown = value.partition("\n")[0] if isinstance(value, str) else ", ".join(names)
                words.append(
                    shown if path in ("sweep", "steps") else f"{path.rpartition('.')[2].replace('_', ' ')} {shown}"
                )
        return " · ".join(words)

    async def unfold_main_parts(self) -> None:
        for fold in self.folds:
            if fold.paths[0] in ("sweep", "steps") and self.value(fold.paths[0]):
                await fold.set_open(True)

    async def reveal(self, field: str) -> None:
        if fold := self.fold_at(field):
            await fold.set_open(True)
        if row := self.row_at(field):
            row.focus_editor()

    def on_input_submitted(self) -> None:
        self.screen.focus_next()
        if isinstance(self.screen.focused, Kind):  # what is typed next is the next axis
            self.screen.focus_next()

    def on_row_edited(self, event: Row.Edited) -> None:
        if self.is_replaced:
            event.stop()
