"""Changing a YAML text so that all but the changed values stays as it was typed."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from difflib import SequenceMatcher
from typing import NamedTuple

from jobtui.formats import yamlfile
from jobtui.formats.yaml_layout import Entry, Layout, Node
from jobtui.model.errors import InputError
from jobtui.model.fields import Plain
from jobtui.model.text import one_line

_MERGE = "<<"
_GONE, _AS_IT_IS = object(), object()


def rewritten(text: str, after: Plain) -> str:
    """The text, changed so that it parses to `after`. Its keys keep their order, and no comment is lost."""
    if yamlfile.parse(text).plain == after:
        return text
    layout = _layout(text)
    root = layout.root
    if (new := _Editor(layout).changed(root, after)) is not None:
        result = layout.text[: root.start] + new + layout.text[root.end :]
        with suppress(InputError):
            if yamlfile.parse(result).plain == after:
                return result
    # What is left, such as a file without values or an anchor on a key, is laid out afresh.
    return "".join(f"{comment}\n" for comment in layout.comments.values()) + yamlfile.dump_plain(after)


def with_comments_changed(text: str, change: Callable[[str], str]) -> str:
    """`change` gets each run of comment lines without their #, and returns as many lines."""
    layout = _layout(text)
    runs: list[list[int]] = []
    for start in layout.comments:
        if runs and layout.text[layout.line_end(runs[-1][-1]) : start].strip(" ") == "\n":
            runs[-1].append(start)
        else:
            runs.append([start])
    parts, done = [], 0
    for run in runs:
        lines = change("\n".join(layout.comments[start][1:] for start in run)).split("\n")
        for start, line in zip(run, lines, strict=True):
            parts += [layout.text[done:start], f"#{line}"]
            done = layout.line_end(start)
    return "".join(parts) + layout.text[done:]


def commented(text: str, comments: Mapping[str, str]) -> str:
    """By dotted field: on its own line, or on that of the nearest section that is written on one line."""
    layout, at_line_end = _layout(text), dict[int, str]()
    for field, comment in comments.items():
        if entry := _entry_of(layout.root, field):
            end = layout.line_end(entry.start)
            is_inside_text = (
                entry.value.kind == "scalar"
                and entry.value.style not in ("|", ">")
                and entry.value.start < end < entry.value.end
            )
            if not layout.comments_in(entry.start, end) and not is_inside_text:  # what is said there already stays
                at_line_end.setdefault(end, one_line(comment))
    text = layout.text
    for end in sorted(at_line_end, reverse=True):
        text = f"{text[:end]} # {at_line_end[end]}{text[end:]}"
    return text


def section_text(text: str, key: str) -> str:
    """The lines beneath a top-level key, as a text of their own; empty unless they can stand alone."""
    layout = _layout(text)
    entry = next((entry for entry in layout.root.entries if entry.key == key and entry.value.style == "block"), None)
    if not entry or _has_alias(entry.value):
        return ""
    indent = layout.column(entry.value.start)
    return re.sub(rf"(?m)^ {{0,{indent}}}", "", layout.text[layout.line_end(entry.start) + 1 : entry.end + 1])


def _has_alias(node: Node) -> bool:
    return node.kind == "alias" or any(_has_alias(entry.value) for entry in node.entries)


def _entry_of(node: Node, field: str) -> Entry | None:
    entries = {entry.key: entry for entry in node.entries}
    key, _, rest = field.partition(".")
    if field in entries or key not in entries:
        return entries.get(field)
    section = entries[key].value
    return _entry_of(section, rest) if (section.kind, section.style) == ("mapping", "block") else entries[key]


def _layout(text: str) -> Layout:
    return Layout(re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")).removesuffix("\n") + "\n")


class _Change(NamedTuple):
    entry: Entry | None  # none for a new one
    key: str
    value: Plain


class _Editor:
    """Goes through the text in order, so that it knows at each alias what its anchor has become."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.text = layout, layout.text
        self.anchored: dict[str, Plain] = {}

    def changed(self, node: Node, value: Plain, in_flow: bool = False) -> str | None:
        """The node's new text; none if it has to be written afresh, together with its key."""
        old = self.text[node.start : node.end]
        if value is _AS_IT_IS:
            return old
        if node.kind == "alias":
            return old if self.anchored.get(node.anchor) == value else None
        new = None
        if node.kind == "scalar":
            new = old if node.plain == value else _scalar(node, value, in_flow)
        elif isinstance(value, dict if node.kind == "mapping" else list):
            changes = list(self._key_changes(node, value) if isinstance(value, dict) else _item_changes(node, value))
            new = self._flow(node, changes) if node.style == "flow" else self._block(node, changes) if value else None
        if new is not None and node.anchor:
            self.anchored[node.anchor] = value
        return new

    def _key_changes(self, node: Node, after: dict[str, Plain]) -> Iterator[_Change]:
        own = {entry.key: entry for entry in node.entries}
        inherited = self._inherited(own[_MERGE].value) if _MERGE in own else {}
        if not inherited.keys() <= after.keys():
            inherited = {}
        following: dict[str | None, list[_Change]] = {}  # the new keys, by the old one that they come after
        previous = None
        for key, value in after.items():
            if key in own:
                previous = key
            elif inherited.get(key) != value:
                following.setdefault(previous, []).append(_Change(None, key, value))
            elif previous is None:
                previous = _MERGE
        yield from following.get(None, [])
        for key, entry in own.items():
            yield _Change(entry, key, _AS_IT_IS if key == _MERGE and inherited else after.get(key, _GONE))
            yield from following.get(key, [])

    def _inherited(self, merged: Node) -> dict[str, Plain]:
        """Nothing unless each base is an alias of a mapping that is still there."""
        inherited: dict[str, Plain] = {}
        for base in [entry.value for entry in merged.entries] if merged.kind == "list" else [merged]:
            if base.kind != "alias" or not isinstance(self.anchored.get(base.anchor), dict):
                return {}
            inherited = self.anchored[base.anchor] | inherited
        return inherited

    def _kept(self, entry: Entry, value: Plain, in_flow: bool) -> str | None:
        new = None if value is _GONE else self.changed(entry.value, value, in_flow)
        if new is None:
            self._forget_anchors(entry.value)
            return None
        return self.text[entry.start : entry.value.start] + new + self.text[entry.value.end : entry.end]

    def _forget_anchors(self, node: Node) -> None:
        if node.kind != "alias":
            self.anchored.pop(node.anchor, None)
        for entry in node.entries:
            self._forget_anchors(entry.value)

    def _block(self, node: Node, changes: list[_Change]) -> str:
        indent, done = " " * self.layout.column(node.start), node.start
        lines: list[str] = []
        for entry, key, value in changes:
            above, beside = [], []
            if entry:
                lines += self.text[done : entry.start].split("\n")[1:-1]
                done = entry.end
                if (kept := self._kept(entry, value, in_flow=False)) is not None:
                    lines.append(indent + kept)
                    continue
                first_line_end = entry.start if value is _GONE else self.layout.line_end(entry.start)
                beside = self.layout.comments_in(entry.start, first_line_end)
                above = self.layout.comments_in(first_line_end, entry.end)
            lines += [indent + comment for comment in above]
            if value is not _GONE:
                first, *rest = yamlfile.dump_entry(key if node.kind == "mapping" else None, value).split("\n")
                lines += [indent + "  ".join([first, *beside]), *(line and indent + line for line in rest)]
        return "\n".join(lines).lstrip()

    def _flow(self, node: Node, changes: list[_Change]) -> str | None:
        has_same_entries = all(entry and value is not _GONE for entry, _, value in changes)
        if not has_same_entries and not node.entries:
            return None
        parts = []
        for entry, key, value in changes:
            kept = self._kept(entry, value, in_flow=True) if entry else None
            if kept is None and value is not _GONE:
                kept = yamlfile.dump_on_one_line({key: value} if node.kind == "mapping" else [value])[1:-1]
            parts += [] if kept is None else [kept]
        if has_same_entries:
            ends = [node.start, *(entry.end for entry in node.entries)]
            starts = [*(entry.start for entry in node.entries), node.end]
            gaps = [self.text[end:start] for end, start in zip(ends, starts, strict=True)]
            new = "".join(gap + part for gap, part in zip(gaps, [*parts, ""], strict=True))
        else:
            new = _anchor(node) + ("{%s}" if node.kind == "mapping" else "[%s]") % ", ".join(parts)
        comments = self.layout.comments_in(node.start, node.end)
        return new if all(new.count(f"{comment}\n") >= comments.count(comment) for comment in comments) else None


def _item_changes(node: Node, after: list[Plain]) -> Iterator[_Change]:
    """An item is known by its name, as a step is, or else by its value or its place."""

    def identities(items: list[Plain]) -> list[str]:
        return [repr(item.get("name", item) if isinstance(item, dict) else item) for item in items]

    for _, start, end, new_start, new_end in SequenceMatcher(
        None, identities(node.plain), identities(after)
    ).get_opcodes():
        entries, values = node.entries[start:end], after[new_start:new_end]
        for n in range(max(len(entries), len(values))):
            yield _Change(entries[n] if n < len(entries) else None, "", values[n] if n < len(values) else _GONE)


def _scalar(node: Node, value: Plain, in_flow: bool) -> str | None:
    if not isinstance(value, str) or "\n" in value or node.style in ("|", ">") or node.start == node.end:
        return None
    if node.style == '"' and value.isprintable():
        return _anchor(node) + json.dumps(value, ensure_ascii=False)
    if in_flow:
        return _anchor(node) + yamlfile.dump_on_one_line([value])[1:-1]
    return _anchor(node) + yamlfile.dump_entry("key", value).removeprefix("key: ")


def _anchor(node: Node) -> str:
    return f"&{node.anchor} " if node.anchor else ""
