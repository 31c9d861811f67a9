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


def parse_queue(text: str, inline: list[str] | None, table: Table, where: str, folder: Path, macros: Macros) -> Batch:
    keyword = _KEYWORD.search(text)
    head = re.split(r"[\s,]+", text[: keyword.start()].strip(" \t,")) if keyword else [text]
    names = list(itertools.takewhile(re.compile(r"\+?[A-Za-z_][\w.]*").fullmatch, head[::-1] if keyword else []))[::-1]
    batch = Batch(table, where, _copies(" ".join(head[: len(head) - len(names)]), where, macros))
    if not keyword:
        return batch
    kind, rest = keyword[1].lower(), text[keyword.end() :].strip()
    only = re.match(r"(files|dirs|any)\b\s*(?=[^.*_-]|$)", rest, re.IGNORECASE) if kind == "matching" else None
    only = only if only and (only[0] != only[1] or rest[only.end() :][:1] in ("", "(", "[")) else None
    rest = rest[only.end() :] if only else rest
    cut = _SLICE.match(rest)
    rest = rest[cut.end() :].strip() if cut else rest
    is_listed = rest.startswith("(")
    lines = [rest[1:] if inline is not None else rest[1:].removesuffix(")"), *(inline or [])] if is_listed else [rest]
    batch = batch._replace(names=tuple(names) or ("Item",))
    if kind == "from" and not is_listed:
        lines, axis = _from_outside(macros.symbols.source(rest), folder, batch, macros)
        batch = batch._replace(axis=axis)
        if axis and cut:
            macros.notes.add(where, cut[0], "left out: a generator's rows are all used")
    elif kind != "from":
        lines = " ".join(lines).replace(",", " ").split(maxsplit=MAX_CELLS)
    if kind == "matching":
        wanted, patterns = only[1].lower() if only else "any", lines
        macros.spend(sum(100 * 6 ** _wild_levels(pattern) for pattern in patterns if _can_match(pattern)), where)
        lines = _matching(patterns, wanted, folder)
        if not lines or (len(patterns) == 1 and wanted != "dirs" and not cut):
            batch = batch._replace(axis={"files": patterns[0] if patterns else "*"})
        if len(patterns) > 1 or wanted == "dirs" or cut:
            message = "the matches here are now a list" if lines else "nothing matches here; check the sweep's pattern"
            macros.notes.add(where, "queue matching", message, "note" if lines else "warning")
    items = list(enumerate(filter(None, (line.strip(" \t") for line in lines))))
    macros.notes.limits.cells.expect(len(items) * len(batch.names), where)
    macros.spend(len(items) * (2 + len(batch.names)), where)
    if cut:
        start, stop, step = (int(number) if number else None for number in cut.group(1, 3, 4))
        items = items[start:stop:step] if cut[2] else items[start:][:1]
    rows = [(position, _fields(item, len(batch.names))) for position, item in items]
    if short := next((row for _, row in rows[1:] if len(row) < len(batch.names)), None):
        message = f"the row {' '.join(short)[:40]} is short, so the rest is empty; HTCondor 23 repeats the row above"
        macros.notes.add(where, "queue", message)
    return batch._replace(rows=tuple((at, row + ("",) * (len(batch.names) - len(row))) for at, row in rows))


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
