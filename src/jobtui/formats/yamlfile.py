"""Our YAML: scalars stay as typed, and every problem knows its line."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from msgspec.structs import replace

from jobtui.formats.text import read_text
from jobtui.model.errors import InputError, Problem
from jobtui.model.fields import Plain, S, Section, edited, read_partly, to_plain

FORMAT_VERSION = 1
MAX_DEPTH = 40
MAX_KEYS = 10_000  # in one mapping
MAX_VALUES = 200_000  # counted with every alias written out

_TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels"
_HINTS = {
    "\t": "indent with spaces, not tabs",
    "\xa0": "there is a non-breaking space; type it again as a plain one",
    "```": "remove the ``` lines",
    "": "quote text that holds ': ' or starts with { [ * or a quote",
}
Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class Document(NamedTuple):
    plain: Plain
    source: str = ""
    lines: Mapping[str, int] = {}  # dotted path -> line

    def line_of(self, path: str) -> int | None:
        """The line of a field, or of the nearest section that the file has."""
        while path and path not in self.lines:
            path = path.rpartition(".")[0]
        return self.lines[path] if path else None

    def locate(self, problems: Iterable[Problem]) -> list[Problem]:
        lines = ((problem, self.line_of(problem.field)) for problem in problems)
        return [replace(problem, where=f"{self.source}:{line}" if line else self.source) for problem, line in lines]

    def read(self, section: type[S], changes: Mapping[str, Plain] = {}) -> S:
        value, problems = read_partly(section, edited(section, self.body(), changes) if changes else self.body())
        if problems:
            changed = [p for p in problems if any(f"{p.field}.".startswith(f"{path}.") for path in changes)]
            from_file = self.locate(problem for problem in problems if problem not in changed)
            raise InputError(*from_file, *(replace(problem, where="--set") for problem in changed))
        return value

    def body(self) -> dict[str, Plain]:
        """The top-level mapping, without the format version, which it checks."""
        if not isinstance(self.plain, dict):
            fault = "expected `key: value` lines" if self.plain else "the file is empty"
            raise InputError(*self.locate([Problem("", fault)]))
        version = next((value for key, value in self.plain.items() if key.lower() == "version"), None)
        if version not in (None, "", str(FORMAT_VERSION), f"{FORMAT_VERSION}.0"):
            fault = f"this jobtui reads format version {FORMAT_VERSION}, not {version}; a newer jobtui may"
            raise InputError(*self.locate([Problem("version", fault)]))
        return {key: value for key, value in self.plain.items() if key.lower() != "version"}


def load(path: Path) -> Document:
    return parse(read_text(path), str(path))


def parse(text: str, source: str = "", *, last_key_wins: bool = False) -> Document:
    builder = _Builder(source, last_key_wins)
    try:
        events = (event for event in iter(Loader(text).get_event, None) if isinstance(event, _VALUE_EVENTS))
        plain = next((builder.value(event, events, "", 0) for event in events), None)
        if second := next((e for n, e in enumerate(events) if n > 9 or getattr(e, "value", None) != ""), None):
            raise builder.refusal(second, "", "a second YAML document starts here; keep one to a file")
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        near = "".join(text.split("\n", line + 1)[max(0, line - 1) : line + 1])
        hint = next(hint for cause, hint in _HINTS.items() if cause in near)
        fault = _TOO_DEEP if "nesting depth" in str(error.problem) else f"not valid YAML: {error.problem} ({hint})"
        raise InputError(Problem("", fault, where=f"{source}:{line + 1}")) from None
    except (yaml.YAMLError, UnicodeEncodeError):
        raise InputError(Problem("", "holds a control character, which YAML does not allow", where=source)) from None
    return Document(plain, source, builder.lines)


_VALUE_EVENTS = (yaml.NodeEvent, yaml.CollectionEndEvent)


class _Builder:
    """Builds plain data straight from parser events, so that a limit is hit before memory is spent."""

    def __init__(self, source: str, last_key_wins: bool) -> None:
        self.source, self.last_key_wins = source, last_key_wins
        self.lines: dict[str, int] = {}
        self.anchors: dict[str, tuple[Plain, int]] = {}
        self.size = 0

    def refusal(self, event: Any, path: str, message: str) -> InputError:
        return InputError(Problem(path[:80], message, where=f"{self.source}:{event.start_mark.line + 1}"))

    def value(self, event: Any, events: Iterator[Any], path: str, depth: int) -> Plain:
        before = self.size
        self.size += len(path) // 100  # each value's path is kept for its line
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise self.refusal(event, path, f"*{event.anchor} names no anchor; quote text that starts with *")
            plain, size = self.anchors[event.anchor]
            self.size += size
        elif isinstance(event, yaml.ScalarEvent):
            plain = event.value
            self.size += 1 + len(plain) // 100
        elif depth >= MAX_DEPTH:
            raise self.refusal(event, "", _TOO_DEEP)
        else:
            self.size += 1
            collect = self.mapping if isinstance(event, yaml.MappingStartEvent) else self.sequence
            plain = collect(events, f"{path}." if path else "", depth + 1)
        if self.size > MAX_VALUES:
            raise self.refusal(
                event, "", f"more than the limit of {MAX_VALUES:,} values, counting aliases; use a table"
            )
        if event.anchor:
            self.anchors[event.anchor] = plain, self.size - before
        return plain

    def sequence(self, events: Iterator[Any], prefix: str, depth: int) -> list[Plain]:
        items: list[Plain] = []
        while not isinstance(event := next(events), yaml.SequenceEndEvent):
            self.lines[f"{prefix}{len(items)}"] = event.start_mark.line + 1
            items.append(self.value(event, events, f"{prefix}{len(items)}", depth))
        return items

    def mapping(self, events: Iterator[Any], prefix: str, depth: int) -> dict[str, Plain]:
        entries: dict[str, Plain] = {}
        while not isinstance(event := next(events), yaml.MappingEndEvent):
            key = self.value(event, events, prefix.rstrip("."), depth)
            if not isinstance(key, str):
                raise self.refusal(event, prefix.rstrip("."), "a key must be text; quote a value that starts with {")
            if key in entries and not self.last_key_wins:
                raise self.refusal(event, prefix + key, f"duplicate key, first on line {self.lines[prefix + key]}")
            if len(entries) >= MAX_KEYS:
                raise self.refusal(event, prefix.rstrip("."), f"more than the limit of {MAX_KEYS:,} keys")
            self.lines[prefix + key] = event.start_mark.line + 1
            entries[key] = self.value(next(events), events, prefix + key, depth)
        if (bases := entries.pop("<<", None)) is None:
            return entries
        inherited: dict[str, Plain] = {}
        for base in reversed(bases) if isinstance(bases, list) else [bases]:
            inherited |= base if isinstance(base, dict) else {"<<": base}
        return inherited | entries


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)


def _represent_text(dumper: _Dumper, text: str) -> yaml.Node:
    # Numbers and flags go bare where any YAML reader gives the same word back; 0.10, 007 and no are quoted.
    if re.fullmatch(r"0|-?[1-9][0-9]{0,17}|-?(0|[1-9][0-9]{0,6})\.[0-9]{0,3}[1-9]|true|false", text):
        return dumper.represent_scalar(dumper.resolve(yaml.ScalarNode, text, (True, False)), text)
    # A block that keeps its last blank lines would take in any that follow it in an edited file.
    style = '"' if re.search("[\x85\u2028\u2029]|(^|\n)\n$", text) else "|" if "\n" in text else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


def _represent_list(dumper: _Dumper, items: list[Plain]) -> yaml.Node:
    on_one_line = all(isinstance(item, str) and "\n" not in item for item in items)
    return dumper.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=on_one_line or None)


_Dumper.add_representer(str, _represent_text)
_Dumper.add_representer(list, _represent_list)
_Dumper.add_multi_representer(str, _represent_text)


def dump_plain(plain: Plain) -> str:
    return yaml.dump(plain, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**20)


def dump_entry(key: str | None, value: Plain) -> str:
    """The lines of one key in a block, or without a key, of one item in a list."""
    if key is None and isinstance(value, str) and "\n" not in value:
        return "- " + dump_entry("key", value).removeprefix("key: ")
    return dump_plain([value] if key is None else {key: value}).removesuffix("\n")


def dump_on_one_line(plain: list[Plain] | dict[str, Plain]) -> str:
    dumped = yaml.dump(plain, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**20, default_flow_style=True)
    return dumped.removesuffix("\n")


def dump(value: Section) -> str:
    """A spec or profile as a file of the current format version."""
    return dump_plain({"version": str(FORMAT_VERSION)} | to_plain(value))
