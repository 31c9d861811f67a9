"""A submit file's statements, carried out in order: settings, conditions, includes and queue."""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import Enum, auto
from pathlib import Path

from jobtui.formats.expression import Unknowable
from jobtui.formats.htcondor.macros import Macros, Table, key_of
from jobtui.formats.htcondor.queue import Batch, is_file, parse_queue
from jobtui.formats.limits import refuse

MAX_INCLUDES = 10
ASSUMED_VERSION = (25, 0, 0)  # for `if version >= ...`
Line = tuple[str, str]  # text, and file:line

_STATEMENT = re.compile(r"(\w*)\s*(.*)", re.DOTALL)
_SETTING = re.compile(r"([+-]?[\w.]+)\s*(@?=)\s*(.*)", re.DOTALL)


class _Branch(Enum):
    """Where an `if` stands."""

    TAKEN = auto()
    NONE_TAKEN_YET = auto()
    DONE_WITH = auto()  # an earlier branch was taken, or the whole `if` is passed over


def _is_active(branches: list[_Branch]) -> bool:
    return not branches or branches[-1] is _Branch.TAKEN  # none is taken inside one that is not


def numbered(text: str, source: Path) -> Iterator[Line]:
    name = str(source)
    return ((line, f"{name}:{number}") for number, line in enumerate(text.split("\n"), 1))


def logical(lines: Iterator[Line]) -> Iterator[Line]:
    """Without blanks and comments, and with continued lines joined. It reads no further than it must."""
    for text, where in lines:
        parts = [text.strip()]
        if not parts[0] or parts[0].startswith("#"):
            continue
        while parts[-1].endswith("\\"):
            parts[-1] = parts[-1][:-1]
            following = next(lines, ("", ""))[0].strip()
            parts.append("\\" * following.endswith("\\") if following.startswith("#") else following)
        yield "".join(parts).strip(), where


class Statements:
    def __init__(self, macros: Macros, folder: Path, table: Table, final: Table | None = None) -> None:
        """`final` holds settings that win over the file's own."""
        self.macros, self.notes, self.folder = macros, macros.notes, folder
        self.table, self.final = table, final or {}
        self.batches: list[Batch] = []

    def expand(self, text: str, where: str) -> str:
        return self.macros.expand(text, where, self.table, {"process": "0", "procid": "0"}).strip()

    def run(self, lines: Iterator[Line], depth: int = 0) -> None:
        branches: list[_Branch] = []
        for text, where in logical(lines):
            self.macros.spend(5 + len(branches) // 10, where)
            setting = _SETTING.fullmatch(text)
            word, rest = ("", "") if setting else _STATEMENT.findall(text)[0]
            word = word.lower()
            value = setting[3] if setting else ""
            if setting and setting[2] == "@=":
                value = "\n".join(_until(lines, f"@{value}"))
            if word in ("if", "elif", "else", "endif"):
                self.branch(word, rest, where, branches)
            elif not _is_active(branches):
                continue
            elif setting:
                self.assign(setting[1], value, where)
            elif word in ("queue", "iterate"):
                self.queue(rest, where, lines)
            elif word == "include" and ":" in rest:
                self.include(rest, where, depth)
            else:
                self.other_statement(text, where, is_for_the_site=word in ("use", "error", "warning") and ":" in rest)

    def branch(self, word: str, condition: str, where: str, branches: list[_Branch]) -> None:
        """`branches` has an entry for each `if` that is open, the innermost last."""
        if word == "if":
            is_reached = _is_active(branches)
        elif not branches:
            refuse(where, f"{word} without if")
        else:
            is_reached = branches.pop() is _Branch.NONE_TAKEN_YET
        if word == "endif":
            return
        if not is_reached:
            branches.append(_Branch.DONE_WITH)
        elif word == "else" or self.holds(condition, where):
            branches.append(_Branch.TAKEN)
        else:
            branches.append(_Branch.NONE_TAKEN_YET)

    def other_statement(self, text: str, where: str, *, is_for_the_site: bool) -> None:
        if is_for_the_site:
            self.notes.add(where, text, "left out: it is for condor_submit and the site's templates")
        elif re.fullmatch(r"-[\w.]+", text):  # removes a job attribute
            self.table.pop(key_of(f"+{text[1:]}"), None)
        else:
            refuse(where, f"expected `name = value` or queue, not {text[:60]!r}")

    def assign(self, name: str, value: str, where: str) -> None:
        earlier = self.table.get(key_of(name))
        is_unused = earlier and not (self.batches and self.batches[-1].table.get(key_of(name)) is earlier)
        is_extended = f"$({key_of(name)}" in value.lower()
        if earlier and is_unused and earlier.value != value and not is_extended and name.lower() != "submit_file":
            self.notes.add(earlier.where, earlier.name, "replaced by a later line", "note")
        self.macros.define(self.table, name, value, where)

    def holds(self, condition: str, where: str) -> bool:
        if condition.startswith("!"):
            bare = condition.lstrip("! ")
            return self.holds(bare, where) ^ bool(condition[: -len(bare)].count("!") % 2)
        if defined := re.fullmatch(r"defined\s+(.*)", condition, re.IGNORECASE):
            self.notes.add(where, f"if {condition}", "decided now, from this file alone", "note")
            self.macros.referenced.add(key_of(defined[1]))
            return bool(self.expand(f"$({defined[1]}:)" if re.fullmatch(r"[\w.]+", defined[1]) else defined[1], where))
        text = self.expand(condition, where).lower()
        if version := re.fullmatch(r"version\s*([<>=!]=?)\s*(\d{1,3}(?:\.\d{1,3}){0,2})", text):
            self.notes.add(where, f"if {condition}", f"decided as for HTCondor {ASSUMED_VERSION[0]}", "note")
            wanted = tuple(map(int, version[2].split(".")))
            ours = ASSUMED_VERSION[: len(wanted)]
            text = f"{(ours > wanted) - (ours < wanted)} {version[1]} 0"
        try:
            return bool(self.macros.evaluate(text or "false", where, {"yes": True, "no": False}))
        except Unknowable:
            self.notes.add(where, f"if {condition}", "cannot be decided here, so it counts as false")
            return False

    def include(self, rest: str, where: str, depth: int) -> None:
        how, _, target = rest.partition(":")
        if "command" in how.lower() or target.endswith("|"):
            self.notes.add(where, "include", f"left out: importing runs no command; paste in what {target} prints")
        elif depth >= MAX_INCLUDES:
            refuse(where, f"includes nest deeper than the limit of {MAX_INCLUDES}")
        elif is_file(path := self.folder / self.expand(target, where)):
            self.run(numbered(self.notes.limits.read(path, where), path), depth + 1)
        else:
            self.notes.add(where, "include", f"left out: {target.strip()} is not a file on this machine")

    def queue(self, arguments: str, where: str, lines: Iterator[Line]) -> None:
        text = self.expand(arguments, where)
        inline = None
        if text.count("(") > text.count(")"):
            inline = [line for line in map(str.strip, _until(lines, ")")) if line and not line.startswith("#")]
        self.macros.spend(20 + len(self.table), where)
        batch = Batch(self.table | self.final, where)
        self.batches.append(parse_queue(text, batch, inline=inline, folder=self.folder, macros=self.macros))
        self.notes.limits.tasks.add(self.batches[-1].size, where)


def _until(lines: Iterator[Line], closer: str) -> Iterator[str]:
    for text, _ in lines:
        if text.lstrip().startswith(closer):
            return
        yield text
