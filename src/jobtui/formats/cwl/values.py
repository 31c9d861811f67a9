"""The values of a tool's inputs, and the expressions that use them."""

from __future__ import annotations

import os
import posixpath
import re
from typing import NamedTuple
from urllib.parse import unquote

from jobtui.formats.builder import Notes, identifier
from jobtui.formats.cwl.document import short
from jobtui.formats.cwl.expressions import Expressions
from jobtui.formats.entries import Branch
from jobtui.formats.expression import Value
from jobtui.formats.limits import refuse
from jobtui.formats.symbols import Symbol, Symbols


class Type(NamedTuple):
    name: str  # a primitive, File, Directory, array, record or enum
    schema: Branch  # holds items, fields and the inner binding
    items: Type | None = None


class Values:
    def __init__(self, notes: Notes) -> None:
        self.notes, self.symbols, self.expressions = notes, Symbols(), Expressions()
        self.named_types: dict[str, Branch] = {}

    def alternatives(self, declared: Branch, depth: int = 0) -> list[Type]:
        self.notes.limits.work.add(10, declared.where)
        if depth > 10:
            refuse(declared.where, "types nest deeper than the limit of 10")
        if isinstance(declared.plain, list):
            return [kind for item in declared for kind in self.alternatives(item, depth + 1)][:20]
        if isinstance(declared.plain, dict):
            if not isinstance(declared["type"].plain, str):
                return self.alternatives(declared["type"], depth + 1)
            if declared["type"].text() in ("array", "record", "enum"):
                return [Type(declared["type"].text(), declared)]
            return self.alternatives(declared["type"], depth + 1)
        name = short(declared.text("null"))
        base = name.rstrip("[]?")
        kinds = self.alternatives(self.named_types[base], depth + 1) if base in self.named_types else []
        kinds = kinds or [Type(base, declared)]
        for _ in range(min(name.count("[]"), 10)):
            kinds = [Type("array", declared, kinds[0])]
        return [Type("null", declared), *kinds] if name.endswith("?") else kinds

    def item_types(self, kind: Type) -> list[Type]:
        return [kind.items] if kind.items else self.alternatives(kind.schema["items"])

    def typed(self, entry: Branch, kinds: list[Type]) -> Value:
        """YAML is read with every scalar as text, so the declared type says what it is."""
        plain = entry.take()
        if isinstance(plain, list):
            inner = [item for kind in kinds if kind.name == "array" for item in self.item_types(kind)][:20]
            return [self.typed(item, inner) for item in entry]
        if isinstance(plain, dict):
            if plain.get("class") in ("File", "Directory"):
                return self._file(entry)
            fields = next((fields_of(kind) for kind in kinds if kind.name == "record"), {})
            own = {name: self.alternatives(field) for name, field in fields.items()}
            return {name: self.typed(item, own.get(name, [])) for name, item in entry.items()}
        return self._scalar(entry, {kind.name for kind in kinds})

    @staticmethod
    def _scalar(entry: Branch, names: set[str]) -> Value:
        """`names` are those of the types that it may have."""
        plain = entry.plain
        if not entry and not (plain == "" and "string" in names):
            return None
        is_open = not names - {"Any", "null"}
        if (is_open or "boolean" in names) and plain.lower() in ("true", "false"):
            return entry.flag()
        is_number = re.fullmatch(r"-?\d{1,19}(\.\d*)?([eE][-+]?\d\d?)?", plain, re.ASCII)
        if is_number and (is_open or names & {"int", "long", "float", "double"}):
            return int(plain) if plain.lstrip("-").isdigit() else float(plain)
        return plain

    def _file(self, entry: Branch) -> Value:
        location = entry["location"].text()
        if location.startswith("file://") or ":" not in location:
            location = unquote(location.removeprefix("file://"))
        path = entry["path"].text(location)
        if not path or re.match(r"[\w+]+:", path):
            self.notes.add(entry.where, entry.key, "not a local path; fetch the file and put its path in the command")
            return self.file(path or entry["basename"].text(), entry["class"].text())
        path = os.path.abspath(entry.file.parent / path)
        file = self.file(path, entry["class"].text())
        file["secondaryFiles"] = [self._file(item) for item in entry["secondaryFiles"]]
        return file | ({"size": os.path.getsize(path)} if "\0" not in path and os.path.isfile(path) else {})

    @staticmethod
    def file(path: str, kind: str = "File") -> dict[str, Value]:
        folder, name = posixpath.split(path)
        root, extension = posixpath.splitext(name)
        return {"class": kind, "path": path, "location": path, "dirname": folder, "basename": name,
                "nameroot": root, "nameext": extension}  # fmt: skip

    def asked_for(self, name: str, kind: Type, where: str) -> Value:
        """An input without a value becomes a shell variable, which stops the job unless it is set."""
        self.notes.limits.work.add(100, where)
        variable = identifier(name)
        self.notes.add(where, name, f"has no value; give a job order, or set {variable} in env")
        if kind.name == "array":
            items = [item for item in self.item_types(kind) if item.name not in ("null", "array")]
            return [self.asked_for(name, items[0] if items else Type("string", kind.schema), where)]
        path = self.shell(f'"${{{variable}:?}}"')
        if kind.name not in ("File", "Directory"):
            return path
        return {
            "class": kind.name,
            "path": path,
            "location": path,
            "dirname": self.shell(f'"$(dirname "${{{variable}:?}}")"'),
            "basename": self.shell(f'"${{{variable}##*/}}"'),
            "nameroot": self.shell(f'"$(basename "${{{variable}%.*}}")"'),
            "nameext": self.shell(f'".${{{variable}##*.}}"'),
        }

    def shell(self, text: str) -> str:
        return self.symbols.gap(Symbol("*", text))


def fields_of(record: Type) -> dict[str, Branch]:
    fields = record.schema["fields"]
    if isinstance(fields.plain, list):
        return {short(field["name"].text()): field for field in fields}
    return dict(fields.items())
