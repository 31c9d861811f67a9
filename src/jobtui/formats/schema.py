"""JSON Schemas for editors, from the field declarations.

An editor's YAML reader gives numbers and booleans where jobtui keeps the text, so both are allowed.
"""

from __future__ import annotations

from typing import Any, Literal, get_args, get_origin

from jobtui.formats.yamlfile import FORMAT_VERSION
from jobtui.model.fields import FLAGS, Field, Section, fields_of, is_section
from jobtui.model.profile import Profile
from jobtui.model.question import Question
from jobtui.model.spec import Spec
from jobtui.model.units import Duration, Size, Version

Schema = dict[str, Any]

ROOTS: dict[str, type[Section]] = {"spec": Spec, "profile": Profile}
_TEXT: Schema = {"type": ["string", "number", "boolean", "null"]}
_ANSWERED: Schema = {"type": "string", "pattern": r"\{\w+\}"}  # filled in by a template's question
_SCALARS: dict[Any, Schema] = {
    bool: {"enum": [True, False, *FLAGS, None]},
    int: {"type": ["integer", "string", "null"], "pattern": r"^ *[-+]?[0-9_]* *$"},
    float: {"type": ["number", "string", "null"], "pattern": r"^[-+0-9._eE ]*$"},
    Size: {"type": ["string", "null"], "pattern": r"^ *([0-9.]+ *[kKmMgGtT]([iI]?[bB])?)? *$"},
    Duration: {"type": ["string", "null"], "pattern": r"^ *(([0-9]+-)?[0-9]+(:[0-9]+){2}|([0-9.]+ *[a-zA-Z]+ *)*) *$"},
    Version: {"type": ["string", "number", "null"], "pattern": r"^ *([0-9]+(\.[0-9]+)?)? *$"},
}


def json_schema(kind: str) -> Schema:
    root, sections = ROOTS[kind], dict[str, Schema]()
    _section(root, sections)
    version = {"description": "The format's version", "enum": [FORMAT_VERSION, str(FORMAT_VERSION)]}
    head = {"$schema": "http://json-schema.org/draft-07/schema#", "title": f"jobtui {kind}", "type": "object"}
    own = {name: {"$ref": f"#/definitions/{root.__name__}/properties/{name}"} for name in fields_of(root)}
    if root is Spec:
        own = _of_template(sections) | own
    return head | {"properties": {"version": version} | own, "additionalProperties": False, "definitions": sections}


def _of_template(sections: dict[str, Schema]) -> Schema:
    """A question has short spellings that no field declares."""
    _section(Question, sections)
    fields = sections["Question"]["properties"]
    for name, other in {"choices": ["object", "array"], "when": ["string"]}.items():
        fields[name] = {"description": fields[name]["description"], "anyOf": [fields[name], {"type": other}]}
    question = _any_of([{"$ref": "#/definitions/Question"}, {"type": ["string", "array"]}])
    return {
        "description": {"description": "What a template does", "type": ["string", "null"]},
        "ask": {"description": "A template's questions", "type": ["object", "null"], "additionalProperties": question},
    }


def _section(section: type[Section], sections: dict[str, Schema]) -> Schema:
    fields, name = fields_of(section), section.__name__
    if name not in sections:
        sections[name] = {"type": ["object", "null"], "additionalProperties": False}
        sections[name]["properties"] = {key: _field(field, sections) for key, field in fields.items()}
    widened = (section.widen(short) for short in ("1", [["1"]]))
    short_for = dict.fromkeys(key for plain in widened if isinstance(plain, dict) for key in plain)
    own = f"#/definitions/{name}"
    return _any_of([{"$ref": own}, *({"$ref": f"{own}/properties/{key}"} for key in short_for)])


def _field(field: Field, sections: dict[str, Schema]) -> Schema:
    value = _any_of([_value(kind, field, sections) for kind in field.types])
    about = {"title": field.meta.title, "description": field.meta.description}
    return about | ({"allOf": [value]} if "$ref" in value else value)  # draft 7 ignores what stands beside $ref


def _any_of(options: list[Schema]) -> Schema:
    return {"anyOf": options} if len(options) > 1 else options[0]


def _value(kind: Any, field: Field, sections: dict[str, Schema]) -> Schema:
    if get_origin(kind) is tuple:
        inner = get_args(kind)[0]
        item = _value(inner, field, sections)
        alone = item if is_section(inner) or inner is str else {"type": ["string", "number", "null"]}
        return _any_of([{"type": "array", "items": item}, alone])
    if get_origin(kind) is dict:
        return {"type": ["object", "null"], "additionalProperties": _value(get_args(kind)[1], field, sections)}
    if get_origin(kind) is Literal:
        return _any_of([{"enum": [*get_args(kind), None]}, _ANSWERED])
    if is_section(kind):
        return _section(kind, sections)
    limits = {"minimum": field.meta.ge, "maximum": field.meta.le}
    if kind not in _SCALARS:
        return _TEXT
    return _any_of([_SCALARS[kind] | {key: limit for key, limit in limits.items() if limit is not None}, _ANSWERED])
