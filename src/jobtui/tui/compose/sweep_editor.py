"""A sweep's axes as lines of names, kind and values."""

from __future__ import annotations

import re

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Select, Static

from jobtui.model.fields import Plain, fields_of
from jobtui.model.sweep import KINDS, OPTIONS, Axis
from jobtui.tui.common.editors import Editor, Line, quoted_if_odd, unquoted

_FIELDS = fields_of(Axis)
_LISTS = ("values", "combinations", "permutations")
_PIECE = r'(?:"(?:[^"\\]|\\.)*"|[^%s])+'


def _split(text: str) -> list[str]:
    return [unquoted(item.strip()) for item in re.findall(_PIECE % ",", text) if item.strip()]


def _join(values: list[str]) -> str:
    return ", ".join(quoted_if_odd(value, ',;"') for value in values)


def axis_as_text(plain: Plain) -> tuple[str, str, dict[str, str]]:
    """Its kind, its values as one line, and its options."""
    fields = Axis.widen(plain) if plain else {}
    kind = next((kind for kind in KINDS if kind in fields), "values")
    value = fields.get(kind, "")
    if kind == "rows":
        value = "; ".join(map(_join, value))
    elif isinstance(value, list):
        value = _join(value) if kind in _LISTS else ", ".join(value)
    options = {name: fields[name] for name in OPTIONS.get(kind, ()) if name in fields}
    return kind, value, {name: ", ".join(item) if isinstance(item, list) else item for name, item in options.items()}


def axis_from_text(key: str, kind: str, text: str, options: dict[str, str]) -> Plain:
    if kind == "values" and "," in key:
        kind = "rows"
    elif kind == "values" and re.fullmatch(r"[\d\s.-]*\d\s*\.\.[\d\s.-]*", text):  # no need to pick the kind for 0..4
        kind = "range"
    value: Plain = text
    if kind == "rows":
        value = [_split(row) for row in re.findall(_PIECE % ";", text) if row.strip()]
    elif kind in _LISTS:
        value = _split(text)
    return {kind: value} | {name: options[name] for name in OPTIONS.get(kind, ()) if options.get(name)}


class Kind(Select[str]):
    """Enter or Space opens it; up and down go on through the form."""

    BINDINGS = [Binding("up", "app.focus_previous", show=False), Binding("down", "app.focus_next", show=False)]


class AxisEditor(Editor):
    DEFAULT_CSS = """
    AxisEditor {
        Line.names { width: 12; margin-right: 1; }
        Kind { width: 15; margin-left: 1; }
        Kind > SelectCurrent { padding: 0 0 0 1; }
        .option { margin-left: 13; .name { width: 9; padding-left: 1; color: $foreground 70%; } }
    }
    """

    class Changed(Message):
        pass

    def __init__(self, prefix: str, key: str = "", plain: Plain = None) -> None:
        """A key without `plain` is a proposal, which is no axis until it is given values."""
        super().__init__(f"{prefix}.{key}", "")
        self._proposed = key if plain is None else ""
        self._prefix, self.plain = prefix, plain
        kind, text, options = axis_as_text(plain)
        self._names, self._values = Line(key, "name", classes="names"), Line(text)
        self._kind = Kind(
            [(_FIELDS[name].meta.title or "", name) for name in KINDS], value=kind, allow_blank=False, compact=True
        )
        self._kind_name = kind  # a Select has no value until it is mounted
        self._options = {name: Line(options.get(name, "")) for names in OPTIONS.values() for name in names}
        self._last = self._typed()

    def compose(self) -> ComposeResult:
        yield Horizontal(self._names, self._values, self._kind)
        for name, line in self._options.items():
            line.placeholder = "yes or no" if name == "replacement" else (_FIELDS[name].meta.description or "").lower()
            yield Horizontal(Static(_FIELDS[name].meta.title or "", classes="name"), line, classes="option")
        yield self.problems_line

    def on_mount(self) -> None:
        self._fit_kind()

    @property
    def key(self) -> str:
        return self._names.value.replace(" ", "") or "rows" * (self._kind_name == "table")

    @property
    def is_blank(self) -> bool:
        return not (self._names.value.strip() or self._values.value.strip())

    @property
    def is_proposal(self) -> bool:
        return bool(self._proposed) and self.key == self._proposed and not self._values.value.strip()

    def take_focus(self) -> None:
        """On the values, unless it is the name that needs typing or mending."""
        super().take_focus()
        if self.key.isidentifier():
            self.screen.set_focus(self._values)

    def _typed(self) -> tuple[str, str, str, dict[str, str]]:
        return (
            self.key,
            self._kind_name,
            self._values.value,
            {name: line.value for name, line in self._options.items()},
        )

    def _fit_kind(self) -> None:
        kind = self._kind_name
        meta = _FIELDS[kind].meta
        self._values.placeholder = f"e.g. {''.join(meta.examples or ())}" + " or 0..4" * (kind == "values")
        self.help_text = f"{meta.description}. Use it as {{name}}; several names take commas. Enter goes on"
        for name, line in self._options.items():
            assert isinstance(line.parent, Widget)
            line.parent.display = name in OPTIONS.get(kind, ())

    def _changed(self, event: Message) -> None:
        event.stop()
        if self._last != (typed := self._typed()):
            self._last, self.plain, self.path = typed, axis_from_text(*typed), f"{self._prefix}.{self.key}"
            self._fit_kind()
            self.post_message(self.Changed())

    on_input_changed = _changed

    def on_select_changed(self, event: Select.Changed) -> None:
        self._kind_name = str(event.value)
        self._changed(event)


def is_passed_by_enter(widget: Widget | None) -> bool:
    """The kind of an axis, and a name that is there already, seldom need changing."""
    if isinstance(widget, Line) and widget.has_class("names"):
        return bool(widget.value.strip())
    return isinstance(widget, Kind)


class SweepEditor(Editor):
    """There is always a blank line to type the next axis into; clearing a line removes its axis."""

    DEFAULT_CSS = "SweepEditor > Vertical { height: auto; }"

    def __init__(self, path: str, sweep: dict[str, Plain]) -> None:
        super().__init__(path, "")
        self._editors = Vertical(*(AxisEditor(path, key, plain) for key, plain in sweep.items()), AxisEditor(path))

    def compose(self) -> ComposeResult:
        yield self._editors
        yield self.problems_line

    def take_focus(self) -> None:
        for editor in self.query(AxisEditor)[:1]:
            editor.take_focus()

    async def propose(self, names: list[str]) -> None:
        """These get a row each, above the blank one. Earlier proposals that were not taken up go."""
        editors = list(self._editors.query_children(AxisEditor))
        outdated = [editor for editor in editors if editor.is_proposal and editor.key not in names]
        new = [AxisEditor(self.path, name) for name in names if name not in (editor.key for editor in editors)]
        for editor in outdated:
            editor.remove()
        if new and editors:
            await self._editors.mount_all(new, before=editors[-1])

    def on_axis_editor_changed(self) -> None:
        editors = list(self._editors.query_children(AxisEditor))
        if not editors[-1].is_blank:
            self._editors.mount(AxisEditor(self.path))
        sweep: dict[str, Plain] = {}
        for editor in (editor for editor in editors if not editor.is_proposal):
            key = editor.key
            while key in sweep:  # both stay, so that the check can say that two axes share a name
                key += " "
            if not editor.is_blank:
                sweep[key] = editor.plain
        self.post_message(self.Edited(self.path, sweep))
