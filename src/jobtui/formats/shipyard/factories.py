"""Task factories as sweeps that give the same commands in the same order."""

from __future__ import annotations

import json
import posixpath
import re
import shlex
import string
from collections.abc import Callable, Iterable
from typing import Any

from jobtui.formats.draft import Draft, unused
from jobtui.formats.entries import Entry
from jobtui.formats.limits import refuse
from jobtui.model.fields import Plain, read_partly
from jobtui.model.spec import Spec
from jobtui.model.sweep import Axis, axis_fault, expand, task_count

_DISTRIBUTIONS = {
    "uniform": "a b", "triangular": "low high mode", "beta": "alpha beta", "exponential": "lambda",
    "gamma": "alpha beta", "gauss": "mu sigma", "lognormal": "mu sigma", "pareto": "alpha", "weibull": "alpha beta",
}  # fmt: skip
_GENERATE = "import importlib,json,sys; m,p,a,k=json.loads(sys.argv[1]); " + (
    "[print(*row[:{}],sep=chr(9)) for row in importlib.import_module(m,p or None).generate(*a,**k)]"
)
Piece = tuple[str, int | str | None, str]  # text, then the field after it and the field's `!conversion:format`


def apply(factory: Entry, command: str, draft: Draft) -> int:
    """Set the draft's sweep and command. Gives the number of tasks, or 1 where only the cluster can tell."""
    kind = _first(factory, ("custom", "file", "repeat", "random", "parametric_sweep"), draft)
    if kind.key == "repeat":  # the one factory that leaves the command's braces alone
        draft.put("command", command)
        if kind.whole() > 0:
            draft.put("sweep", {_names(1, command, "copy")[0]: {"repeat": str(kind.whole())}}, kind.where)
        return max(kind.whole(), 0)
    draft.limits.work.add(5 * command.count("{") + 20 * factory.size, factory.where)
    pieces = _pieces(command, factory.where)
    literal = "".join(text for text, _, _ in pieces)
    if kind.key == "file":
        return _files(kind, pieces, literal, draft)
    if kind.key == "custom":
        return _custom(kind, pieces, literal, draft)
    axes, convert = _random(kind, draft) if kind.key == "random" else _parametric(kind, draft)
    if not all(axis for _, axis in axes):
        return 0
    names = _names(sum(width for width, _ in axes), literal)
    unnamed = iter(names)
    plain = {",".join(next(unnamed) for _ in range(width)): axis for width, axis in axes}
    spec, problems = read_partly(Spec, {"sweep": plain})
    if problems:
        refuse(kind.where, problems[0].message)
    if any("fewer values" in axis_fault(key, axis) for key, axis in spec.sweep.items()):
        return 0
    if fault := next(filter(None, (axis_fault(key, axis) for key, axis in spec.sweep.items())), ""):
        refuse(kind.where, f"{kind.key} {fault}")
    draft.limits.tasks.expect(task_count(spec.sweep), kind.where)
    placeholders = {position: f"{{{name}}}" for position, name in enumerate(names)}
    text = _joined(pieces, placeholders, factory.where)
    if any(style for _, _, style in pieces) or not _stays_literal(plain.values()):
        _write_out(spec.sweep, pieces, convert, literal, draft, kind.where)
    else:
        draft.put("sweep", plain)
        draft.put("command", text)
    return task_count(spec.sweep)


def _first(parent: Entry, kinds: Iterable[str], draft: Draft) -> Entry:
    present = [parent[kind] for kind in kinds if parent[kind]]
    if not present:
        refuse(parent.where, f"{parent.key} needs one of {', '.join(kinds)}")
    for loser in present[1:]:
        loser.lose(draft.notes, f"ignored, as in Batch Shipyard, where {present[0].key} comes first")
    return present[0]


def _names(count: int, literal: str, stem: str = "value") -> list[str]:
    taken = set(re.findall(r"\{(\w+)\}", literal))
    return [unused(stem if count == 1 else f"{stem}{n}", taken) for n in range(count)]


def _pieces(command: str, where: str) -> list[Piece]:
    pieces: list[Piece] = []
    automatic = 0
    try:
        for text, field, style, conversion in string.Formatter().parse(command):
            if field == "":
                field, automatic = str(automatic), automatic + 1
            key = int(field) if field and field.isdecimal() else field
            pieces.append((text, key, (f"!{conversion}" if conversion else "") + (f":{style}" if style else "")))
    except ValueError as error:
        refuse(where, f"the command is not a format string ({error}); double each literal brace")
    return pieces


def _joined(pieces: list[Piece], values: dict[Any, Any], where: str, *, styled: bool = False) -> str:
    parts = []
    for text, field, style in pieces:
        if field is not None and field not in values:
            refuse(where, f"the factory has no value for {{{field}}}; double each literal brace")
        parts += [text, "" if field is None else _styled(values[field], style if styled else "", where)]
    return "".join(parts)


def _styled(value: Any, style: str, where: str) -> str:
    try:
        if re.search(r"\d{4}|[{}]", style):
            raise ValueError("it is too wide or nested")
        return f"{{0{style}}}".format(value)
    except (ValueError, OverflowError) as error:
        refuse(where, f"cannot format {value!r} with {{{style}}}: {error}")


def _stays_literal(plain: Plain) -> bool:
    """Shipyard pastes a value into shell text. A spec passes it as one literal, which is the same for plain words."""
    if isinstance(plain, str):
        return shlex.quote(plain) == plain
    if isinstance(plain, dict):
        return "random" in plain or _stays_literal(plain.values())
    return all(map(_stays_literal, plain))


def _write_out(
    sweep: dict[str, Axis], pieces: list[Piece], convert: Callable[[str], Any], literal: str, draft: Draft, where: str
) -> None:
    draft.limits.cells.expect(task_count(sweep) * max(2, len(pieces)), where)
    draft.limits.work.add(task_count(sweep) * (len(sweep) + 6 * len(pieces)), where)
    if any(axis.random and axis.seed is None for axis in sweep.values()):
        draft.notes.add(where, "random", "drawn once, now, because the command formats the values", "note")
    rows = [dict(enumerate(map(convert, row))) for row in expand(sweep).rows]
    fields = list(dict.fromkeys((field, style) for _, field, style in pieces if isinstance(field, int)))
    cells = [tuple(_styled(row[field], style, where) for field, style in fields) for row in rows]
    if fields and _stays_literal(cells):
        names = dict(zip(fields, _names(len(fields), literal), strict=True))
        draft.add_rows(list(names.values()), cells, where)
        draft.put("command", "".join(t + (f"{{{names[f, s]}}}" if isinstance(f, int) else "") for t, f, s in pieces))
    else:
        if len(rows) * len(literal) > 2**21:
            refuse(where, "more than the limit of 2 MiB of commands")
        draft.add_rows(["command"], [(_joined(pieces, row, where, styled=True),) for row in rows], where)
        draft.put("command", "eval {command}")


def _items(entry: Entry) -> list[str]:
    """A bare string is its characters, as in Python."""
    return [item.as_typed() for item in entry] if isinstance(entry.plain, list) else list(entry.text())


def _span(entry: Entry) -> range:
    if not entry["step"].whole(1):
        refuse(entry.where, "step cannot be 0")
    return range(entry["start"].whole(), entry["stop"].whole(), entry["step"].whole(1))


def _parametric(sweep: Entry, draft: Draft) -> tuple[list[tuple[int, Plain]], Callable[[str], Any]]:
    kind = _first(sweep, ("product", "product_iterables", "combinations", "permutations", "zip"), draft)
    if kind.key == "product":
        spans = map(_span, kind)
        return [(1, s and f"{s[0]}..{s[-1]}{'' if s.step == 1 else f'..{s.step}'}") for s in spans], int
    if kind.key == "product_iterables":
        return [(1, _items(axis)) for axis in kind], str
    if kind.key == "zip":
        columns = [_items(column) for column in kind]
        if len(set(map(len, columns))) > 1:
            draft.notes.add(kind.where, "zip", "stops at the shortest list, as in Batch Shipyard", "note")
        return [(len(columns), list(map(list, zip(*columns, strict=False))))], str
    items, length = _items(kind["iterable"]), kind["length"].whole()
    if not 0 < length <= 100:
        refuse(kind["length"].where, "length should be from 1 to 100")
    repeats = {"replacement": "true"} if kind.key == "combinations" and kind["replacement"].flag() else {}
    return [(length, items and {kind.key: items, **repeats})], str


def _random(random: Entry, draft: Draft) -> tuple[list[tuple[int, Plain]], Callable[[str], Any]]:
    kind = _first(random, ("integer", "distribution"), draft)
    if kind.key == "integer":
        if not (span := _span(kind)):
            refuse(kind.where, "there is no integer between start and stop")
        draw = f"integer({span[0]}, {span[-1]}, {span.step})"
    else:
        shape = _first(kind, _DISTRIBUTIONS, draft)
        arguments = (shape[name].text() for name in _DISTRIBUTIONS[shape.key].split())
        draw = f"{shape.key}({', '.join(filter(None, arguments))})"
    count = random["generate"].whole()
    axis = {"random": [draw], "count": str(count)} | ({"seed": random["seed"].text()} if random["seed"] else {})
    return [(1, count > 0 and axis)], int if kind.key == "integer" else float


def _files(file: Entry, pieces: list[Piece], literal: str, draft: Draft) -> int:
    storage = file["azure_storage"]
    container, _, prefix = storage["remote_path"].text().strip("/").partition("/")
    includes = [item.text() for item in storage["include"]]
    pattern = includes[0] if len(includes) == 1 else "*"
    if len(includes) > 1:
        draft.notes.add(storage["include"].where, "include", "left out: a files axis takes one pattern")
    pattern = posixpath.join(container, prefix if "/" not in pattern else "", pattern)
    name = _names(1, literal, "file")[0]
    excludes = [item.text() for item in storage["exclude"]]
    draft.put("sweep", {name: {"files": pattern, "exclude": excludes}}, file.where)
    whole, last = f"{{{name}}}", f"{{{name}_name}}"
    is_staged_by_name = file["task_filepath"].text().startswith("file_name")
    if is_staged_by_name:
        draft.put("files.inputs", [whole])
    paths = dict.fromkeys(("url", "file_path", "file_path_with_container"), whole)
    values = paths | {"file_name": last, "file_name_no_extension": f"{{{name}_stem}}"}
    draft.put("command", _joined(pieces, values, file.where))
    message = f"now the cluster's files that match {pattern}: copy the storage container there, or change the pattern"
    draft.notes.add(storage.where, "file", message)
    return 1


def _custom(custom: Entry, pieces: list[Piece], literal: str, draft: Draft) -> int:
    count = min(max((field for _, field, _ in pieces if isinstance(field, int)), default=0) + 1, 100)
    names = _names(count, literal)
    arguments = [item.as_typed() for item in custom["input_args"]]
    keywords = {key: item.as_typed() for key, item in custom["input_kwargs"].items()}
    call = json.dumps([custom["module"].text(), custom["package"].text(), arguments, keywords])
    generator = shlex.join(["python3", "-c", _GENERATE.format(count), call])
    draft.put("sweep", {",".join(names): {"command": generator}}, custom.where)
    draft.put("command", _joined(pieces, {n: f"{{{name}}}" for n, name in enumerate(names)}, custom.where))
    draft.notes.add(custom.where, "custom", "not run now; the module must be on the cluster, and jobtui asks first")
    if any(style for _, _, style in pieces):
        draft.notes.add(custom.where, "custom", "the command's format specs are left out; format in the generator")
    return 1
