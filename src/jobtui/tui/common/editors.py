"""The editor of one declared field. The field's type picks the control."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from typing import Any, Literal, get_args, get_origin

from msgspec.structs import replace
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip
from textual.suggester import SuggestFromList, SuggestionReady
from textual.widget import Widget
from textual.widgets import Input, Static, TextArea

from jobtui.model.errors import Problem
from jobtui.model.fields import Field, Plain
from jobtui.model.spec import Output
from jobtui.model.text import one_line, printable
from jobtui.policy.secret_variables import STAND_IN, is_secret
from jobtui.tui.common.field_names import in_form_words, title_of
from jobtui_widgets.choices import Choices
from jobtui_widgets.table import LineTable, RowT
from jobtui_widgets.toned import content

EditorKind = Literal["line", "text", "entries", "outputs", "choices"]
_SHAPE_HELP = {
    "entries": "; one NAME=value a line",
    "outputs": "; one a line, after failure: or always: if not on success",
}

_YES_NO = {"true": "yes", "false": "no"}
_LEVELS = {"error": ("✗", "bad"), "warning": ("!", "warn"), "note": ("›", "muted")}


def problem_text(problem: Problem, with_field: bool = False) -> list[tuple[str, str]]:
    mark, tone = _LEVELS[problem.level]
    return [(f"{mark} {problem_words(problem, with_field)}", tone)]


def problem_words(problem: Problem, with_field: bool) -> str:
    places = (problem.where, title_of(problem.field)) if with_field else ()
    return one_line(": ".join(filter(None, (*places, in_form_words(problem.text)))))


def setting_text(path: str, value: str) -> str:
    """A field and its value as the form names them, to stand inside a sentence."""
    title = title_of(re.sub(r"^steps\.\d+\.", "", path))
    name = title if title[:2].isupper() else title[:1].lower() + title[1:]
    return f"{name} {_without_secret(path, _YES_NO.get(value, value))}"


def _is_secret(path: str) -> bool:
    return path.endswith("notify.url")


def _is_env(path: str) -> bool:
    return path.rpartition(".")[2] == "env"


def _with_value_hidden(line: str) -> str:
    """Of a line of `env`. It keeps its length."""
    name, sign, value = line.partition("=")
    is_hidden = is_secret(name.strip(), value.strip().strip("\"'")) and not STAND_IN.search(value)
    return name + sign + "•" * len(value) if is_hidden else line


def _without_secret(path: str, text: str) -> str:
    """Whoever sees the whole of a notice's address can post to it, and screens are shared."""
    if _is_env(path):
        return "\n".join(map(_with_value_hidden, text.split("\n")))
    if not _is_secret(path):
        return text
    host = re.match(r"https?://([\w.:-]+)(/|$)", text)
    return f"{host[1]}/…" if host else "…"


def fix_text(problem: Problem) -> list[tuple[str, str]]:
    changes = ", ".join(setting_text(path, str(value or "unset")) for path, value in problem.fix.items())
    return [("  ^g ", "key"), (f"sets {changes}", "muted")] if changes else []


def quoted_if_odd(value: str, special: str = "") -> str:
    """A value that a line cannot hold as it is goes in double quotes, as in JSON."""
    would_be_altered = not value.isprintable() or value != value.strip() or value.startswith('"')
    would_be_split = any(character in value for character in special)
    would_vanish = bool(special) and not value
    if would_be_altered or would_be_split or would_vanish:
        return json.dumps(value, ensure_ascii=not value.isprintable())
    return value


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


class SecretLine(Line):
    """Legible only while it has the focus."""

    def on_mount(self) -> None:
        self.password = not self.has_focus

    def on_focus(self) -> None:
        self.password = False

    def on_blur(self) -> None:
        self.password = True


class Lines(TextArea):
    """Up on its first line and down on its last leave it."""

    BINDINGS = [Binding("up", "leave(-1)", show=False), Binding("down", "leave(1)", show=False)]

    def __init__(self, text: str, placeholder: str) -> None:
        hint = content(placeholder)  # or it would be read as markup
        super().__init__(printable(text), compact=True, highlight_cursor_line=False, placeholder=hint)
        self.cursor_blink = False

    def on_mount(self) -> None:
        self.move_cursor((0, len(self.document[0])))  # so that typing goes on from what is there

    def render_lines(self, crop: Region) -> list[Strip]:
        """Textual may draw it once more after its removal, when a TextArea has lost the styles that it asks for."""
        return super().render_lines(crop) if self.is_attached else [Strip.blank(crop.width)] * crop.height

    def watch_selection(self) -> None:
        self.suggestion = ""  # it was for the place that the cursor has left

    def action_leave(self, step: int) -> None:
        navigator, at = self.navigator, self.cursor_location
        if step < 0:
            self.screen.focus_previous() if navigator.is_first_wrapped_line(at) else self.action_cursor_up()
        else:
            self.screen.focus_next() if navigator.is_last_wrapped_line(at) else self.action_cursor_down()


class Variables(Lines):
    """A secret value is legible only while it has the focus."""

    def get_line(self, line_index: int) -> Text:
        line = super().get_line(line_index)
        line.plain = line.plain if self.has_focus else _with_value_hidden(line.plain)
        return line

    def watch_has_focus(self, has_focus: bool) -> None:
        super().watch_has_focus(has_focus)
        self.notify_style_update()  # which drops the lines as they were drawn


class FormTable(LineTable[RowT]):
    """Likewise on its first and last row."""

    def action_move(self, rows: int) -> None:
        if abs(rows) == 1 and not 0 <= self.cursor + rows < len(self.rows):
            self.screen.focus_next() if rows > 0 else self.screen.focus_previous()
        else:
            super().action_move(rows)


class Editor(Widget):
    """Something in the form that has a dotted path, and shows that path's problems beneath itself."""

    DEFAULT_CSS = """
    Editor {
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
        Lines { height: auto; max-height: 12; scrollbar-size: 1 1; min-width: 6; }  /* wrapping to no width crashes */
        Choices { padding-left: 1; }
        .problems { margin-left: 14; display: none; }
    }
    """

    shares_its_line = False  # then the widget that holds it places `problems_line`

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
            lines = [pair for problem in problems for pair in (("\n", ""), *self._words_of(problem))]
            self.problems_line.update(content(lines[1:]))
            self.problems_line.display = bool(problems)
            self.set_class(any(problem.level == "error" for problem in problems), "-wrong")

    def _words_of(self, problem: Problem) -> list[tuple[str, str]]:
        named = replace(problem, field=re.sub(r"^steps\.\d+\.", "", problem.field), where="")
        return [*problem_text(named, with_field=self.shares_its_line), *fix_text(problem)]

    def take_focus(self) -> None:
        self.screen.set_focus(next(widget for widget in self.query("*") if widget.can_focus))
        self.call_after_refresh(self.scroll_visible, animate=False)


def _item_type(field: Field) -> Any:
    """The field's type, or that of each item of a list."""
    kind = field.types[0]
    return get_args(kind)[0] if get_origin(kind) is tuple else kind


def _shape_of(field: Field) -> EditorKind:
    item = _item_type(field)
    if item is bool or get_origin(item) is Literal:
        return "choices"
    if get_origin(item) is dict:
        return "entries"
    if item is Output:
        return "outputs"
    return "text" if field.is_text else "line"


class FieldEditor(Editor):
    def __init__(self, path: str, field: Field, value: Plain, inherited: Plain = None) -> None:
        super().__init__(path, field.meta.description or "")
        self.field = field
        self._is_inherited = bool(inherited)
        self._shape = _shape_of(field)
        self._keeps_quotes = field.keeps_quotes
        self.help_text += _SHAPE_HELP.get(self._shape, "")
        self.control = self._new_control(value, inherited)
        self._last = self._typed()

    def _new_control(self, value: Plain, inherited: Plain) -> Line | Lines | Choices:
        if self._shape == "choices":
            options = get_args(_item_type(self.field)) or ("yes", "no")
            return Choices(options, self._as_picks(value), many=get_origin(self.field.types[0]) is tuple)
        hint = f"e.g. {self.field.meta.examples[0]}" if self.field.meta.examples else ""
        if inherited:
            hint = _without_secret(self.path, self._as_text(inherited).partition("\n")[0])
        if _is_secret(self.path):
            return SecretLine(self._as_text(value), one_line(hint))
        kind = Line if self._shape == "line" else Variables if _is_env(self.path) else Lines
        return kind(self._as_text(value), one_line(hint))

    def compose(self) -> ComposeResult:
        yield Horizontal(Static(self.field.meta.title or "", classes="label"), self.control)
        if not self.shares_its_line:
            yield self.problems_line

    def _as_picks(self, value: Plain) -> list[str]:
        return value if isinstance(value, list) else [_YES_NO.get(value, value or "")]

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
        control = self.control
        if isinstance(control, Choices):
            return list(control.picked) if control.many else "".join(control.picked)
        text = control.value if isinstance(control, Line) else control.text
        if self._shape == "entries":
            return _entries_from(text, self._keeps_quotes)
        if self._shape == "outputs":
            return [_output_from(line.strip()) for line in text.split("\n") if line.strip()]
        if len(self.field.types) > 1 and "," in text:  # it takes one value or a list
            return [item.strip() for item in text.split(",") if item.strip()]
        return text

    def set_value(self, value: Plain) -> None:
        """Show a value that was set from elsewhere."""
        if isinstance(self.control, Choices):
            self.control.picked = [option for option in self.control.options if option in self._as_picks(value)]
            self.control.refresh()
        elif isinstance(self.control, Line):
            self.control.value = one_line(self._as_text(value))
        else:
            self.control.text = printable(self._as_text(value))
        self._last = self._typed()

    def offer(self, choices: list[str]) -> None:
        if isinstance(self.control, Line) and choices:
            self.control.suggester = SuggestFromList(choices, case_sensitive=False)
            if not self._is_inherited:
                self.control.placeholder = one_line(f"e.g. {', '.join(choices)}")

    @property
    def line_being_typed(self) -> str | None:
        """None unless the cursor stands at its end."""
        control = self.control
        if isinstance(control, Choices) or not control.has_focus:
            return None
        if isinstance(control, Line):
            return control.value if control.cursor_at_end else None
        return control.document[control.cursor_location[0]] if control.cursor_at_end_of_line else None

    def suggest(self, continuation: str) -> None:
        """It shows faintly after the cursor, and the right arrow takes it."""
        if isinstance(self.control, Lines):
            self.control.suggestion = continuation
        elif isinstance(self.control, Line) and continuation:
            self.control.post_message(SuggestionReady(self.control.value, self.control.value + continuation))

    def _changed(self, event: Message) -> None:
        """Only a real edit replaces the value, so a field that is merely shown loses nothing."""
        event.stop()
        if self._last != (typed := self._typed()):
            self._last = typed
            self.post_message(self.Edited(self.path, typed))

    on_input_changed = on_text_area_changed = on_choices_changed = _changed
