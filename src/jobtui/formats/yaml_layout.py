"""Where each value and each comment stands in a YAML text."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from jobtui.formats.yamlfile import Loader
from jobtui.model.fields import Plain


class Node(NamedTuple):
    kind: str  # scalar, alias, mapping or list
    start: int
    end: int
    anchor: str = ""  # of an alias, the one that it names
    style: str = ""  # a scalar's quote, | or >; "flow" or "block" for the others
    plain: Plain = ""
    entries: tuple[Entry, ...] = ()


class Entry(NamedTuple):
    """A key with its value, or an item. In a block it takes in its last line and the deeper comments below."""

    key: str
    value: Node
    start: int
    end: int


class Layout:
    """The text must be valid, and its lines must end in a line feed alone."""

    def __init__(self, text: str) -> None:
        self.text = text
        tokens: list[Any] = list(yaml.scan(text, Loader))
        self._keys = [token.start_mark.index for token in tokens if token.id == "?"]
        self._dashes = [token.start_mark.index for token in tokens if token.id == "-"]
        self.comments = dict(_comments(text, tokens))  # by where each starts
        self._comment_starts = list(self.comments)
        self._anchored: dict[str, Plain] = {}
        events = (e for e in yaml.parse(text, Loader) if isinstance(e, yaml.NodeEvent | yaml.CollectionEndEvent))
        self.root = next((self._node(event, events) for event in events), Node("scalar", len(text), len(text)))

    def comments_in(self, start: int, end: int) -> list[str]:
        starts = self._comment_starts
        return [self.comments[at] for at in starts[bisect_left(starts, start) : bisect_left(starts, end)]]

    def column(self, index: int) -> int:
        return index - self.text.rfind("\n", 0, index) - 1

    def line_end(self, index: int) -> int:
        return self.text.index("\n", index)

    def _node(self, event: Any, events: Iterator[Any]) -> Node:
        start, end, anchor = event.start_mark.index, event.end_mark.index, event.anchor or ""
        if isinstance(event, yaml.AliasEvent):
            return Node("alias", start, end, anchor, plain=self._anchored[anchor])
        if isinstance(event, yaml.ScalarEvent):
            if event.style in ("|", ">"):  # it takes in the blank lines below it, which count only after |+
                end = end - 1 if event.value.endswith("\n\n") else start + len(self.text[start:end].rstrip("\n "))
            node = Node("scalar", start, end, anchor, event.style or "", event.value)
        else:
            node = self._collection(event, events)
        self._anchored[anchor] = node.plain
        return node

    def _collection(self, opening: Any, events: Iterator[Any]) -> Node:
        is_mapping, entries = isinstance(opening, yaml.MappingStartEvent), []
        while not _closes(event := next(events)):
            key = self._node(event, events).plain if is_mapping else ""
            value = self._node(next(events) if is_mapping else event, events)
            start, end = event.start_mark.index, value.end
            if not opening.flow_style:
                marks, before = (self._keys, start) if is_mapping else (self._dashes, start - 1)
                start = marks[bisect_right(marks, before) - 1]
                end = self._entry_end(end, self.column(start))
            entries.append(Entry(key, value, start, end))
        kind, anchor = "mapping" if is_mapping else "list", opening.anchor or ""
        plain = {e.key: e.value.plain for e in entries} if is_mapping else [e.value.plain for e in entries]
        if opening.flow_style:
            return Node(kind, opening.start_mark.index, event.end_mark.index, anchor, "flow", plain, tuple(entries))
        return Node(kind, entries[0].start, entries[-1].end, anchor, "block", plain, tuple(entries))

    def _entry_end(self, value_end: int, column: int) -> int:
        end = self.line_end(min(value_end, len(self.text) - 1))
        deeper = re.compile(rf"(?:\n[ \n]*(?<=  {{{column}}})#.*)*").match(self.text, end)
        return deeper.end() if deeper else end


def _closes(event: Any) -> bool:
    return isinstance(event, yaml.CollectionEndEvent)


def _comments(text: str, tokens: list[Any]) -> Iterator[tuple[int, str]]:
    """They lie between the tokens, and on the first line of a block of text."""
    comment, done = re.compile("#.*"), 0
    for token in tokens:
        start = token.start_mark.index
        if getattr(token, "style", "") in ("|", ">"):
            start = text.index("\n", start)
        yield from ((found.start(), found[0]) for found in comment.finditer(text, done, start))
        done = max(done, token.end_mark.index)
