"""Writes reference.md and schemas/*.json from the field declarations: `python docs/generate.py`."""

import json
from pathlib import Path
from typing import Literal, get_args, get_origin

from jobtui.formats.schema import ROOTS, json_schema
from jobtui.model.fields import fields_of, is_section
from jobtui.model.question import Question

INTRODUCTION = """\
# Field reference

<!-- Written by docs/generate.py from the field declarations. -->

Every key of a [spec](spec.md), of a [profile](profiles.md) and of a template's [question](templates.md#questions).
A list may also be one value, and a list of words may be written with commas. `jobtui schema spec` and
`jobtui schema profile` print the same as JSON Schemas, which are also in [schemas/](schemas/).
"""
WORDS = {"str": "text", "int": "whole number", "float": "number", "bool": "true or false", "Moment": "date and time"}
WORDS |= {"Span": "range"}


def kind_in_words(kind, wanted):
    """`wanted` gains the sections that it links to."""
    if get_origin(kind) is tuple:
        return f"list of {kind_in_words(get_args(kind)[0], wanted)}"
    if get_origin(kind) is dict:
        return f"name: {kind_in_words(get_args(kind)[1], wanted)}"
    if get_origin(kind) is Literal:
        return ", ".join(f"`{choice}`" for choice in get_args(kind))
    if is_section(kind):
        wanted += [kind] * (kind not in wanted)
        return f"[{kind.__name__}](#{kind.__name__.lower()})"
    return WORDS.get(kind.__name__, kind.__name__.lower())


def table(section, wanted):
    lines = [f"\n## {section.__name__}\n", "| Key | Value | Meaning | Example |", "|---|---|---|---|"]
    for name, field in fields_of(section).items():
        meta, value = field.meta, " or ".join(kind_in_words(kind, wanted) for kind in field.types)
        if meta.ge is not None:
            value += f", from {meta.ge:,}" + (f" to {meta.le:,}" if meta.le else "")
        is_form_only = get_origin(field.types[0]) is dict or name == "rows"  # typed another way in the form
        example = f"`{meta.examples[0]}`" if meta.examples and not is_form_only else ""
        cells = (cell.replace("|", "\\|") for cell in (f"`{name}`", value, meta.description, example))
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def files():
    reference, done = INTRODUCTION, 0
    sections = []
    for root in (*ROOTS.values(), Question):
        sections.append(root)
        while done < len(sections):
            reference += table(sections[done], sections)
            done += 1
    schemas = {f"schemas/{kind}.json": json.dumps(json_schema(kind), indent=1) + "\n" for kind in ROOTS}
    return {"reference.md": reference} | schemas


if __name__ == "__main__":
    for name, text in files().items():
        path = Path(__file__).parent / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
