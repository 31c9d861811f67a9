"""Every form of the queue statement."""

from __future__ import annotations

import glob
import itertools
import os
import re
import shlex
from pathlib import Path
from typing import NamedTuple

from jobtui.formats.expression import Unknowable
from jobtui.formats.htcondor.macros import Macros, Table
from jobtui.formats.limits import MAX_CELLS, refuse
from jobtui.model.fields import Plain
from jobtui.model.sweep import MAX_TASKS, Row

MAX_WILD_LEVELS = 4  # a pattern that could walk a whole disk is left to the cluster

_KEYWORD = re.compile(r"(?:^|(?<=\s))(in|from|matching)(?=[\s(\[]|$)", re.IGNORECASE)
_SLICE = re.compile(r"\[ *(-?\d{1,9})? *(?:(:) *(-?\d{1,9})? *(?:: *([1-9]\d{0,8})? *)?)?\]")


class Batch(NamedTuple):
    """The jobs of one queue statement: `copies` for each row."""

    table: Table
    where: str
    copies: int = 1
    names: Row = ()
    rows: tuple[tuple[int, Row], ...] = ((0, ()),)  # each with its position before slicing
    axis: Plain = None  # lists the items on the cluster; `rows` then holds those that are found here

    @property
    def size(self) -> int:
        return self.copies * len(self.rows)


def is_file(path: Path) -> bool:
    return os.path.isfile(path)  # unlike Path.is_file, whatever is wrong with the name


class _Items(NamedTuple):
    """What follows `in`, `from` or `matching`."""

    lines: list[str]
    is_listed: bool  # in brackets
    wanted: str  # of matches: files, dirs or any
    slice: re.Match[str] | None


def parse_queue(text: str, batch: Batch, *, inline: list[str] | None, folder: Path, macros: Macros) -> Batch:
    """queue [copies] [names in|from|matching [files|dirs] [slice] items]. `inline` is the rest of an open bracket."""
    where, keyword = batch.where, _KEYWORD.search(text)
    if not keyword:
        return batch._replace(copies=_copies(text, where, macros))
    copies, names = _copies_and_names(text[: keyword.start()])
    batch = batch._replace(copies=_copies(copies, where, macros), names=names or ("Item",))
    kind = keyword[1].lower()
    items = _items(text[keyword.end() :].strip(), inline, is_matching=kind == "matching")
    axis = None
    if kind == "in":
        lines = _words(items)
    elif kind == "matching":
        lines, axis = _from_matches(items, folder, where, macros)
    elif items.is_listed:
        lines = items.lines
    else:
        lines, axis = _from_outside(macros.symbols.source(items.lines[0]), folder, batch, macros)
        if axis and items.slice:
            macros.notes.add(where, items.slice[0], "left out: a generator's rows are all used")
    return batch._replace(axis=axis, rows=_rows(lines, items.slice, batch, macros))


def _copies_and_names(head: str) -> tuple[str, Row]:
    words = re.split(r"[\s,]+", head.strip(" \t,"))
    first_name = len(words)
    while first_name and re.fullmatch(r"\+?[A-Za-z_][\w.]*", words[first_name - 1]):
        first_name -= 1
    return " ".join(words[:first_name]), tuple(words[first_name:])


def _items(text: str, inline: list[str] | None, *, is_matching: bool) -> _Items:
    wanted = "any"
    if is_matching and (only := re.match(r"(files|dirs|any)\b\s*(?=[^.*_-]|$)", text, re.IGNORECASE)):
        is_own_word = only[0] != only[1] or text[only.end() :][:1] in ("", "(", "[")
        if is_own_word:
            wanted, text = only[1].lower(), text[only.end() :]
    if cut := _SLICE.match(text):
        text = text[cut.end() :].strip()
    if not text.startswith("("):
        return _Items([text], is_listed=False, wanted=wanted, slice=cut)
    lines = [text[1:].removesuffix(")")] if inline is None else [text[1:], *inline]
    return _Items(lines, is_listed=True, wanted=wanted, slice=cut)


def _words(items: _Items) -> list[str]:
    return " ".join(items.lines).replace(",", " ").split(maxsplit=MAX_CELLS)


def _from_matches(items: _Items, folder: Path, where: str, macros: Macros) -> tuple[list[str], Plain]:
    patterns = _words(items)
    macros.spend(sum(100 * 6 ** _wild_levels(pattern) for pattern in patterns if _can_match(pattern)), where)
    matches = _matching(patterns, items.wanted, folder)
    is_beyond_an_axis = len(patterns) > 1 or items.wanted == "dirs" or items.slice
    if is_beyond_an_axis and matches:
        macros.notes.add(where, "queue matching", "the matches here are now a list", "note")
        return matches, None
    if is_beyond_an_axis:
        macros.notes.add(where, "queue matching", "nothing matches here; check the sweep's pattern")
    return matches, {"files": patterns[0] if patterns else "*"}


def _rows(lines: list[str], cut: re.Match[str] | None, batch: Batch, macros: Macros) -> tuple[tuple[int, Row], ...]:
    width, where = len(batch.names), batch.where
    items = list(enumerate(filter(None, (line.strip(" \t") for line in lines))))
    macros.notes.limits.cells.expect(len(items) * width, where)
    macros.spend(len(items) * (2 + width), where)
    if cut:
        start, stop, step = (int(number) if number else None for number in cut.group(1, 3, 4))
        items = items[start:stop:step] if cut[2] else items[start:][:1]
    rows = [(position, _fields(item, width)) for position, item in items]
    if short := next((row for _, row in rows[1:] if len(row) < width), None):
        message = f"the row {' '.join(short)[:40]} is short, so the rest is empty; HTCondor 23 repeats the row above"
        macros.notes.add(where, "queue", message)
    return tuple((position, row + ("",) * (width - len(row))) for position, row in rows)


def _copies(text: str, where: str, macros: Macros) -> int:
    try:
        copies = int(macros.evaluate(text, where)) if text.strip() else 1
    except (Unknowable, TypeError, ValueError):
        macros.notes.add(where, "queue", f"{macros.symbols.source(text)[:60]} is not a known number, so it counts as 1")
        return 1
    if not 0 <= copies <= MAX_TASKS:
        refuse(where, f"the number of jobs must be from 0 to the limit of {MAX_TASKS:,}")
    return copies


def _from_outside(source: str, folder: Path, batch: Batch, macros: Macros) -> tuple[list[str], Plain]:
    if source.endswith("|"):
        command, reason = source[:-1].strip(), "the command is not run now"
    elif source == "-":
        command, reason = "cat items.txt", "what condor_submit would read must be saved as items.txt"
    elif is_file(folder / source):
        macros.notes.add(batch.where, "queue from", f"the rows of {source} are copied into the sweep", "note")
        lines = macros.notes.limits.read(folder / source, batch.where).split("\n")
        return [line for line in lines if not line.lstrip().startswith("#")], None
    else:
        command, reason = f"cat -- {shlex.quote(source)}", f"{source} is not on this machine"
    if len(batch.names) > 1:  # HTCondor splits at commas and spaces, and the last name takes the rest
        command += " | sed -E " + shlex.quote(";".join(["s/^[ \t]+//", *["s/ *, *| +/\t/"] * (len(batch.names) - 1)]))
    message = f"{reason}, so the sweep has a generator; each value reaches the program as one argument"
    macros.notes.add(batch.where, "queue from", message)
    return [], {"command": command or "true"}


def _wild_levels(pattern: str) -> int:
    return len(re.findall(r"[*?[][^/]*", pattern))


def _can_match(pattern: str) -> bool:
    return "\0" not in pattern and _wild_levels(pattern) <= MAX_WILD_LEVELS


def _matching(patterns: list[str], wanted: str, folder: Path) -> list[str]:
    test = {"files": os.path.isfile, "dirs": os.path.isdir}.get(wanted, os.path.exists)
    found = (
        sorted(itertools.islice(glob.iglob(pattern, root_dir=folder), MAX_CELLS + 1))
        for pattern in filter(_can_match, patterns)
    )
    return list(dict.fromkeys(name.rstrip("/") for names in found for name in names if test(folder / name)))


def _fields(item: str, count: int) -> Row:
    if count == 1:
        return (item,)
    fields = (
        item.split("\x1f")[:count] if "\x1f" in item else re.split(r"[ \t]*,[ \t]*|[ \t]+", item, maxsplit=count - 1)
    )
    return tuple(field.strip(" \t") for field in fields)
