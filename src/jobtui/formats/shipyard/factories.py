"""Task factories as sweeps that give the same commands in the same order."""

from __future__ import annotations

import json
import posixpath
import re
import shlex
import string
from collections.abc import Callable, Iterable
from typing import Any

from jobtui.formats.builder import SpecBuilder, unused
from jobtui.formats.entries import Branch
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


def apply(factory: Branch, command: str, builder: SpecBuilder) -> int:
    """Set the builder's sweep and command. Gives the number of tasks, or 1 where only the cluster can tell."""
    kind = _first(factory, ("custom", "file", "repeat", "random", "parametric_sweep"), builder)
    if kind.key == "repeat":  # the one factory that leaves the command's braces alone
        builder.put("command", command)
        if kind.whole() > 0:
            builder.put("sweep", {_names(1, command, "copy")[0]: {"repeat": str(kind.whole())}}, kind.where)
        return max(kind.whole(), 0)
    builder.limits.work.add(5 * command.count("{") + 20 * factory.size, factory.where)
    pieces = _pieces(command, factory.where)
    if kind.key == "file":
        return _files(kind, pieces, builder)
    if kind.key == "custom":
        return _custom(kind, pieces, builder)
    return _computed(kind, pieces, builder, where=factory.where)


def _computed(kind: Branch, pieces: list[Piece], builder: SpecBuilder, *, where: str) -> int:
    """A factory whose values are known here: random draws, or a parametric sweep."""
    literal = _literal(pieces)
    axes, convert = _random(kind, builder) if kind.key == "random" else _parametric(kind, builder)
    if not all(axis for _, axis in axes):
        return 0
    names = _names(sum(width for width, _ in axes), literal)
    unnamed = iter(names)
    plain = {",".join(next(unnamed) for _ in range(width)): axis for width, axis in axes}
    spec, problems = read_partly(Spec, {"sweep": plain})
    if problems:
        refuse(kind.where, problems[0].message)
    faults = [fault for key, axis in spec.sweep.items() if (fault := axis_fault(key, axis))]
    if any("fewer values" in fault for fault in faults):
        return 0
    if faults:
        refuse(kind.where, f"{kind.key} {faults[0]}")
    builder.limits.tasks.expect(task_count(spec.sweep), kind.where)
    placeholders = {position: f"{{{name}}}" for position, name in enumerate(names)}
    text = _joined(pieces, placeholders, where)
    if any(style for _, _, style in pieces) or not _stays_literal(plain.values()):
        _write_out(spec.sweep, pieces, builder, convert=convert, where=kind.where)
    else:
        builder.put("sweep", plain)
        builder.put("command", text)
    return task_count(spec.sweep)


def _first(parent: Branch, kinds: Iterable[str], builder: SpecBuilder) -> Branch:
    present = [parent[kind] for kind in kinds if parent[kind]]
    if not present:
        refuse(parent.where, f"{parent.key} needs one of {', '.join(kinds)}")
    for loser in present[1:]:
        loser.lose(builder.notes, f"ignored, as in Batch Shipyard, where {present[0].key} comes first")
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


def _literal(pieces: list[Piece]) -> str:
    """The command without its fields."""
    return "".join(text for text, _, _ in pieces)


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
    sweep: dict[str, Axis],
    pieces: list[Piece],
    builder: SpecBuilder,
    *,
    convert: Callable[[str], Any],
    where: str,
) -> None:
    """Each task's values as the command formats them, or else each task's whole command."""
    literal = _literal(pieces)
    builder.limits.cells.expect(task_count(sweep) * max(2, len(pieces)), where)
    builder.limits.work.add(task_count(sweep) * (len(sweep) + 6 * len(pieces)), where)
    if any(axis.random and axis.seed is None for axis in sweep.values()):
        builder.notes.add(where, "random", "drawn once, now, because the command formats the values", "note")
    rows = [dict(enumerate(map(convert, row))) for row in expand(sweep).rows]
    fields = list(dict.fromkeys((field, style) for _, field, style in pieces if isinstance(field, int)))
    cells = [tuple(_styled(row[field], style, where) for field, style in fields) for row in rows]
    if fields and _stays_literal(cells):
        names = dict(zip(fields, _names(len(fields), literal), strict=True))
        builder.add_rows(list(names.values()), cells, where)
        parts = (
            text + f"{{{names[field, style]}}}" if isinstance(field, int) else text for text, field, style in pieces
        )
        builder.put("command", "".join(parts))
    else:
        if len(rows) * len(literal) > 2**21:
            refuse(where, "more than the limit of 2 MiB of commands")
        builder.add_rows(["command"], [(_joined(pieces, row, where, styled=True),) for row in rows], where)
        builder.put("command", "eval {command}")


def _items(entry: Branch) -> list[str]:
    """A bare string is its characters, as in Python."""
    return [item.as_typed() for item in entry] if isinstance(entry.plain, list) else list(entry.text())


def _span(entry: Branch) -> range:
    if not entry["step"].whole(1):
        refuse(entry.where, "step cannot be 0")
    return range(entry["start"].whole(), entry["stop"].whole(), entry["step"].whole(1))


def _range_text(span: range) -> str:
    if not span:
        return ""
    return f"{span[0]}..{span[-1]}" + ("" if span.step == 1 else f"..{span.step}")


def _parametric(sweep: Branch, builder: SpecBuilder) -> tuple[list[tuple[int, Plain]], Callable[[str], Any]]:
    kind = _first(sweep, ("product", "product_iterables", "combinations", "permutations", "zip"), builder)
    if kind.key == "product":
        return [(1, _range_text(_span(axis))) for axis in kind], int
    if kind.key == "product_iterables":
        return [(1, _items(axis)) for axis in kind], str
    if kind.key == "zip":
        columns = [_items(column) for column in kind]
        if len(set(map(len, columns))) > 1:
            builder.notes.add(kind.where, "zip", "stops at the shortest list, as in Batch Shipyard", "note")
        return [(len(columns), list(map(list, zip(*columns, strict=False))))], str
    items, length = _items(kind["iterable"]), kind["length"].whole()
    if not 0 < length <= 100:
        refuse(kind["length"].where, "length should be from 1 to 100")
    repeats = {"replacement": "true"} if kind.key == "combinations" and kind["replacement"].flag() else {}
    return [(length, items and {kind.key: items, **repeats})], str


def _random(random: Branch, builder: SpecBuilder) -> tuple[list[tuple[int, Plain]], Callable[[str], Any]]:
    kind = _first(random, ("integer", "distribution"), builder)
    if kind.key == "integer":
        if not (span := _span(kind)):
            refuse(kind.where, "there is no integer between start and stop")
        draw = f"integer({span[0]}, {span[-1]}, {span.step})"
    else:
        shape = _first(kind, _DISTRIBUTIONS, builder)
        arguments = (shape[name].text() for name in _DISTRIBUTIONS[shape.key].split())
        draw = f"{shape.key}({', '.join(filter(None, arguments))})"
    count = random["generate"].whole()
    axis = {"random": [draw], "count": str(count)} | ({"seed": random["seed"].text()} if random["seed"] else {})
    return [(1, count > 0 and axis)], int if kind.key == "integer" else float


def _files(file: Branch, pieces: list[Piece], builder: SpecBuilder) -> int:
    storage = file["azure_storage"]
    container, _, prefix = storage["remote_path"].text().strip("/").partition("/")
    includes = [item.text() for item in storage["include"]]
    pattern = includes[0] if len(includes) == 1 else "*"
    if len(includes) > 1:
        builder.notes.add(storage["include"].where, "include", "left out: a files axis takes one pattern")
    pattern = posixpath.join(container, prefix if "/" not in pattern else "", pattern)
    name = _names(1, _literal(pieces), "file")[0]
    excludes = [item.text() for item in storage["exclude"]]
    builder.put("sweep", {name: {"files": pattern, "exclude": excludes}}, file.where)
    whole, last = f"{{{name}}}", f"{{{name}_name}}"
    is_staged_by_name = file["task_filepath"].text().startswith("file_name")
    if is_staged_by_name:
        builder.put("files.inputs", [whole])
    paths = dict.fromkeys(("url", "file_path", "file_path_with_container"), whole)
    values = paths | {"file_name": last, "file_name_no_extension": f"{{{name}_stem}}"}
    builder.put("command", _joined(pieces, values, file.where))
    message = f"now the cluster's files that match {pattern}: copy the storage container there, or change the pattern"
    builder.notes.add(storage.where, "file", message)
    return 1


def _custom(custom: Branch, pieces: list[Piece], builder: SpecBuilder) -> int:
    count = min(max((field for _, field, _ in pieces if isinstance(field, int)), default=0) + 1, 100)
    names = _names(count, _literal(pieces))
    arguments = [item.as_typed() for item in custom["input_args"]]
    keywords = {key: item.as_typed() for key, item in custom["input_kwargs"].items()}
    call = json.dumps([custom["module"].text(), custom["package"].text(), arguments, keywords])
    generator = shlex.join(["python3", "-c", _GENERATE.format(count), call])
    builder.put("sweep", {",".join(names): {"command": generator}}, custom.where)
    builder.put("command", _joined(pieces, {n: f"{{{name}}}" for n, name in enumerate(names)}, custom.where))
    builder.notes.add(custom.where, "custom", "not run now; the module must be on the cluster, and jobtui asks first")
    if any(style for _, _, style in pieces):
        builder.notes.add(custom.where, "custom", "the command's format specs are left out; format in the generator")
    return 1
