"""A tool's command line, built by the rules of the standard."""

from __future__ import annotations

import math
from collections.abc import Iterator
from decimal import Decimal

from jobtui.formats.builder import Notes
from jobtui.formats.cwl.document import Documents
from jobtui.formats.cwl.values import Type, Values, fields_of
from jobtui.formats.entries import Branch
from jobtui.formats.expression import Unknowable, Value, as_text
from jobtui.formats.symbols import GAP
from jobtui.formats.text import read_text

Key = tuple[tuple[int, int | str], ...]  # numbers sort before names
BEYOND = "left out: the expression needs a JavaScript engine, or a value that is not known yet"


class Scope:
    """What one tool's expressions can see."""

    def __init__(self, values: Values, inputs: dict[str, Value], library: list[str]) -> None:
        self.library = library  # the code of expressionLib
        self.values, self.notes, self.symbols = values, values.notes, values.symbols
        runtime = {"outdir": values.shell('"$PWD"'), "tmpdir": values.shell('"${TMPDIR:-/tmp}"')}
        self.names: dict[str, Value] = {"inputs": inputs, "runtime": runtime}

    def value(self, entry: Branch, own: Value = None) -> Value:
        """Raises Unknowable."""
        return self.values.expressions.interpolate(
            included(entry, self.notes), self.names | {"self": own}, self.library
        )

    def optional(self, entry: Branch, own: Value = None) -> Value:
        try:
            return self.value(entry, own) if entry else None
        except Unknowable:
            entry.lose(self.notes, BEYOND)
            return None

    def required(self, entry: Branch, own: Value = None) -> Value:
        """For the command, which must stop rather than run with a part missing."""
        try:
            return self.value(entry, own)
        except Unknowable:
            variable = f"CWL_LINE_{entry.where.rpartition(':')[2]}"
            entry.lose(self.notes, f"{BEYOND}; set {variable} in env")
            return self.values.shell(f'"${{{variable}:?}}"')

    def amount(self, entry: Branch) -> int | None:
        value = self.optional(entry)
        try:
            return None if value is None else math.ceil(float(value))
        except (TypeError, ValueError, OverflowError):
            entry.lose(self.notes, "left out: not a number that is known yet")
            return None


def included(entry: Branch, notes: Notes) -> str:
    link = entry["$include"]
    text = read_text(Documents.file_beside(link, link.text())) if link else entry.as_typed()
    notes.limits.work.add(len(text) // 20, entry.where)
    return text


def command_line(tool: Branch, inputs: dict[str, Branch], scope: Scope, uses_shell: bool) -> str:
    bound: list[tuple[Key, list[str], Branch]] = []
    for number, argument in enumerate(tool["arguments"]):
        value = scope.required(argument["valueFrom"] if isinstance(argument.plain, dict) else argument)
        key = ((0, _position(argument, None, scope)), (0, number))
        bound.append((key, _words(argument, value, with_items=True), argument))
    for name, declared in inputs.items():
        kinds = scope.values.alternatives(declared)
        bound += _bindings(declared["inputBinding"], kinds, scope.names["inputs"][name], scope, key=(), name=name)
    words = [scope.symbols.word(item.as_typed()) for item in tool["baseCommand"]]
    for _, texts, binding in sorted(bound, key=lambda item: item[0]):
        is_raw = binding["shellQuote"].text().lower() == "false" and uses_shell
        words += [_raw(text, scope) if is_raw else scope.symbols.word(text) for text in texts]
    return " ".join(words)


def _raw(text: str, scope: Scope) -> str:
    return GAP.sub(lambda gap: scope.symbols.word(gap[0]), text)


def _position(binding: Branch, own: Value, scope: Scope) -> int:
    position = as_text(scope.optional(binding["position"], own))
    return int(position) if position.removeprefix("-").isdecimal() and len(position) < 18 else 0


def _bindings(
    binding: Branch, kinds: list[Type], value: Value, scope: Scope, *, key: Key, name: int | str, implied: bool = False
) -> Iterator[tuple[Key, list[str], Branch]]:
    """The words for a value and for what is inside it, each with its place in the command line."""
    if value is None:
        binding.take()
        return
    shape = _shape_of(value)
    kind = next((kind for kind in kinds if kind.name == shape), None)
    inner = kind.schema["inputBinding"] if kind else binding[""]
    if shape != "array" and not _is_given(binding) and _is_given(inner):
        binding = inner
    is_bound = implied or _is_given(binding)
    if is_bound:
        key += ((0, _position(binding, value, scope)), (int(isinstance(name, str)), name))
        if binding["valueFrom"].plain is not None:
            yield key, _words(binding, scope.required(binding["valueFrom"], value), with_items=True), binding
            return
        yield key, _words(binding, value, with_items=kind is None), binding
    if kind and shape == "array" and not binding["itemSeparator"].plain:
        item_kinds = scope.values.item_types(kind)
        for number, item in enumerate(value):
            yield from _bindings(inner, item_kinds, item, scope, key=(*key, (0, number)), name=name, implied=is_bound)
    elif kind and shape == "record" and "class" not in value:
        for field_name, field in fields_of(kind).items():
            field_kinds, field_value = scope.values.alternatives(field), value.get(field_name)
            yield from _bindings(field["inputBinding"], field_kinds, field_value, scope, key=key, name=field_name)


def _shape_of(value: Value) -> str:
    """The kind of type that could hold a binding of its own for this value."""
    if isinstance(value, list):
        return "array"
    return "record" if isinstance(value, dict) else "enum"


def _is_given(binding: Branch) -> bool:
    return isinstance(binding.plain, dict)


def _words(binding: Branch, value: Value, *, with_items: bool) -> list[str]:
    prefix, separator = binding["prefix"].text(), binding["itemSeparator"].as_typed()
    is_separate = binding["separate"].text().lower() != "false"
    lead = [prefix] if prefix else []
    if value is None or value is False or value == []:
        return []
    if value is True or (isinstance(value, dict) and "path" not in value):
        return lead
    if isinstance(value, list) and not separator:
        return lead + ([text_of(item) for item in value] if with_items else [])
    text = separator.join(map(text_of, value)) if isinstance(value, list) else text_of(value)
    return [*lead, text] if is_separate else [prefix + text]


def text_of(value: Value) -> str:
    if isinstance(value, float):
        return f"{Decimal(str(value)).normalize():f}"
    return str(value["path"]) if isinstance(value, dict) and "path" in value else as_text(value)
