"""One row of the form for one declared field. The field's type picks the editor."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from typing import Any, Literal, get_args, get_origin

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.message import Message
from textual.suggester import SuggestFromList
from textual.widget import Widget
from textual.widgets import Input, Static, TextArea

from jobtui.model.errors import Problem
from jobtui.model.fields import Field, Plain, field_at
from jobtui.model.spec import Output, Spec
from jobtui.model.text import one_line, printable
from jobtui_widgets.choices import Choices
from jobtui_widgets.table import LineTable, RowT
from jobtui_widgets.toned import content

_LEVELS = {"error": ("✗", "bad"), "warning": ("!", "warn"), "note": ("›", "muted")}


def problem_text(problem: Problem, with_field: bool = False) -> list[tuple[str, str]]:
    mark, tone = _LEVELS[problem.level]
    places = (problem.where, _title_of(problem.field)) if with_field else ()
    return [(f"{mark} {one_line(': '.join(filter(None, (*places, problem.message))))}", tone)]


def _title_of(path: str) -> str:
    """The field as the form names it."""
    try:
        return field_at(Spec, path).meta.title or path
    except (KeyError, TypeError, AttributeError):  # an entry of a list or a mapping
        section, _, entry = path.partition(".")
        if step := re.fullmatch(r"steps\.(\d+)\.(.+)", path):
            return f"Step {int(step[1]) + 1}, {_title_of(step[2])}"
        return f"{_title_of(section)} {entry}" if entry else path


def fix_text(problem: Problem) -> list[tuple[str, str]]:
    changes = ", ".join(f"{path.rpartition('.')[2]} {value or 'unset'}" for path, value in problem.fix.items())
    return [("  ^g ", "key"), (f"sets {changes}", "muted")] if changes else []


def quoted_if_odd(value: str, special: str = "") -> str:
    """A value that a line cannot hold as it is goes in double quotes, as in JSON."""
    is_odd = (
        not value.isprintable() or value != value.strip() or value.startswith('"') or any(c in value for c in special)
    )
    return json.dumps(value, ensure_ascii=not value.isprintable()) if is_odd or (special and not value) else value


def unquoted(text: str) -> str:
    try:
        return str(json.loads(text)) if text.startswith('"') else text
    except ValueError:
        return text


def _entries_from(text: str, as_typed: bool) -> dict[str, str]:
    pairs = (line.strip().removeprefix("export ").partition("=") for line in text.split("\n") if line.strip())
    return {key.strip(): value.strip() if as_typed else unquoted(value.strip()) for key, _, value in pairs}


def _output_from(line: str) -> Plain:
    match = re.fullmatch(r"(success|failure|always): *(.*)", line)
    return {"path": match[2], "when": match[1]} if match else line


class Line(Input):
    def __init__(self, value: str = "", placeholder: str = "", **options: Any) -> None:
        super().__init__(one_line(value), placeholder, compact=True, select_on_focus=False, **options)
        self.cursor_blink = False


class Lines(TextArea):
    """Up on its first line and down on its last leave it."""

    BINDINGS = [Binding("up", "leave(-1)", show=False), Binding("down", "leave(1)", show=False)]

    def __init__(self, text: str, placeholder: str) -> None:
        super().__init__(printable(text), compact=True, highlight_cursor_line=False, placeholder=placeholder)
        self.cursor_blink = False

    def action_leave(self, step: int) -> None:
        navigator, at = self.navigator, self.cursor_location
        if step < 0:
            self.screen.focus_previous() if navigator.is_first_wrapped_line(at) else self.action_cursor_up()
        else:
            self.screen.focus_next() if navigator.is_last_wrapped_line(at) else self.action_cursor_down()


class FormTable(LineTable[RowT]):
    """Likewise on its first and last row."""

    def action_move(self, rows: int) -> None:
        if abs(rows) == 1 and not 0 <= self.cursor + rows < len(self.rows):
            self.screen.focus_next() if rows > 0 else self.screen.focus_previous()
        else:
            super().action_move(rows)


class Row(Widget):
    """Something in the form that has a dotted path, and shows that path's problems beneath itself."""

    DEFAULT_CSS = """
    Row {
        height: auto;
        Horizontal { height: auto; }
        .label { width: 13; color: $foreground 70%; }
        &:focus-within .label { color: $text-primary; text-style: bold; }
        &.-wrong .label { color: $text-error; }
        Line, Lines, Choices { width: 1fr; }
        Line.-textual-compact, Lines.-textual-compact {
            background: $surface; padding: 0 1; border: none;
            &:focus { background: $primary 18%; background-tint: transparent; }
        }
        Line > .input--placeholder, Lines .text-area--placeholder { color: $foreground 35%; text-style: italic; }
        Lines { height: auto; max-height: 12; scrollbar-size: 1 1; }
        Choices { padding-left: 1; }
        .problems { margin-left: 14; display: none; }
    }
    """

    @dataclass
    class Edited(Message):
        path: str
        value: Plain

    def __init__(self, path: str, help_text: str) -> None:
        super().__init__()
        self.path, self.help_text = path, help_text
        self.problems_line = Static(classes="problems")
        self._problems: list[Problem] = []

    def on_resize(self) -> None:
        """A problem that appears beneath the field being typed in comes into view."""
        if self.has_focus_within:
            self.scroll_visible(animate=False)

    def show_problems(self, problems: list[Problem]) -> None:
        if problems != self._problems:
            self._problems = problems
            lines = [pair for problem in problems for pair in (("\n", ""), *problem_text(problem), *fix_text(problem))]
            self.problems_line.update(content(lines[1:]))
            self.problems_line.display = bool(problems)
            self.set_class(any(problem.level == "error" for problem in problems), "-wrong")

    def focus_editor(self) -> None:
        self.screen.set_focus(next(widget for widget in self.query("*") if widget.can_focus))
        self.call_after_refresh(self.scroll_visible, animate=False)


class FieldRow(Row):
    def __init__(self, path: str, field: Field, value: Plain, inherited: Plain = None) -> None:
        super().__init__(path, field.meta.description or "")
        self.field, kind, self._is_inherited = field, field.types[0], bool(inherited)
        inner = get_args(kind)[0] if get_origin(kind) is tuple else kind
        self._shape = "entries" if get_origin(kind) is dict else "outputs" if inner is Output else ""
        self._keeps_quotes = field.name == "htcondor"  # they tell a ClassAd string from a name
        example = f"e.g. {field.meta.examples[0]}" if field.meta.examples else ""
        hint = self._as_text(inherited).partition("\n")[0] if inherited else example
        if self._shape:
            self.help_text += (
                "; one NAME=value a line"
                if self._shape == "entries"
                else "; one a line, after failure: or always: if not on success"
            )
        self.editor: Line | Lines | Choices
        if inner is bool or get_origin(inner) is Literal:
            options = get_args(inner) or ("yes", "no")
            self.editor = Choices(options, self._as_picks(value), many=inner is not kind)
        else:
            self.editor = (Lines if self._shape or field.is_text else Line)(self._as_text(value), one_line(hint))
        self._last = self._typed()

    def compose(self) -> ComposeResult:
        yield Horizontal(Static(self.field.meta.title or "", classes="label"), self.editor)
        yield self.problems_line

    def _as_picks(self, value: Plain) -> list[str]:
        return value if isinstance(value, list) else [{"true": "yes", "false": "no"}.get(value, value or "")]

    def _as_text(self, value: Plain) -> str:
        if isinstance(value, dict):
            return "\n".join(
                f"{key}={item if self._keeps_quotes else quoted_if_odd(item)}" for key, item in value.items()
            )
        if self._shape == "outputs":
            return "\n".join(
                f"{item['when']}: {item['path']}" if isinstance(item, dict) else item for item in value or ()
            )
        if isinstance(value, list):  # a comma keeps a set of one apart from a minimum
            return ", ".join(value) + "," * (len(value) == 1 < len(self.field.types))
        return str(value or "")

    def _typed(self) -> Plain:
        editor = self.editor
        if isinstance(editor, Choices):
            return list(editor.picked) if editor.many else "".join(editor.picked)
        text = editor.value if isinstance(editor, Line) else editor.text
        if self._shape == "entries":
            return _entries_from(text, self._keeps_quotes)
        if self._shape == "outputs":
            return [_output_from(line.strip()) for line in text.split("\n") if line.strip()]
        return (
            [item.strip() for item in text.split(",") if item.strip()]
            if len(self.field.types) > 1 and "," in text
            else text
        )

    def set_value(self, value: Plain) -> None:
        """Show a value that was set from elsewhere."""
        if isinstance(self.editor, Choices):
            self.editor.picked = [option for option in self.editor.options if option in self._as_picks(value)]
            self.editor.refresh()
        elif isinstance(self.editor, Line):
            self.editor.value = one_line(self._as_text(value))
        else:
            self.editor.text = printable(self._as_text(value))
        self._last = self._typed()

    def offer(self, choices: list[str]) -> None:
        if isinstance(self.editor, Line) and choices:
            self.editor.suggester = SuggestFromList(choices, case_sensitive=False)
            if not self._is_inherited:
                self.editor.placeholder = one_line(f"e.g. {', '.join(choices)}")

    def _changed(self, event: Message) -> None:
        """Only a real edit replaces the value, so a field that is merely shown loses nothing."""
        event.stop()
        if self._last != (typed := self._typed()):
            self._last = typed
            self.post_message(self.Edited(self.path, typed))

    on_input_changed = on_text_area_changed = on_choices_changed = _changed
