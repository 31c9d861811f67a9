"""A field is declared once, on a Section; reading, writing, the form and the schema all follow from it.

Plain data is what a YAML file holds with every scalar left as typed: nested dicts and lists of strings.
"""

from __future__ import annotations

import copy
import re
from collections.abc import Mapping
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, NamedTuple, TypeVar, Union, get_args, get_origin, get_type_hints

import msgspec
from msgspec import Meta, Struct

from jobtui.model.errors import InputError, Problem, did_you_mean

Plain = Any
S = TypeVar("S", bound="Section")

MAX_WORD, MAX_LINE = 1000, 100_000  # characters in a key, number or unit, and in one line of text
MAX_PROBLEMS = 30  # past this the file is something else, and finding spellings for the rest takes long
FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


class Section(Struct, frozen=True):
    """A group of fields. One left at its default is not set: it emits nothing, and it inherits."""

    @classmethod
    def widen(cls, plain: Plain) -> Plain:
        """Turn a short spelling, such as `gpus: 2`, into the mapping that it stands for."""
        return plain

    def shorten(self, plain: dict[str, Plain]) -> Plain:
        """The reverse of `widen`."""
        return plain


def about(
    title: str, description: str, example: str = "", *, text: bool = False, quotes: bool = False, **limits: Any
) -> Meta:
    """Describe a field. Its strings are trimmed and held to one line unless `text` says to keep them whole.

    With `quotes`, those that a user types around a value are part of it.
    """
    examples, extra = [example] if example else None, {"text": text, "quotes": quotes}
    return Meta(title=title, description=description, examples=examples, extra=extra, **limits)


class Field(NamedTuple):
    name: str
    types: tuple[Any, ...]  # the alternatives, without None
    meta: Meta

    @property
    def is_text(self) -> bool:
        return bool(self.meta.extra and self.meta.extra["text"])

    @property
    def keeps_quotes(self) -> bool:
        return bool(self.meta.extra and self.meta.extra["quotes"])


def _alternatives(hint: Any) -> tuple[Any, ...]:
    options = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    return tuple(option for option in options if option is not NoneType)


@cache
def fields_of(section: type[Section]) -> dict[str, Field]:
    hints = get_type_hints(section, include_extras=True)
    declared = {name: get_args(hints[name]) for name in section.__struct_fields__}
    return {name: Field(name, _alternatives(hint), meta) for name, (hint, meta) in declared.items()}


def field_at(section: type[Section], path: str) -> Field:
    name, _, rest = path.partition(".")
    field = fields_of(section)[name]
    return field_at(field.types[0], rest) if rest else field


def is_section(kind: Any) -> bool:
    return get_origin(kind) is None and issubclass(kind, Section)


def read_partly(section: type[S], plain: Plain) -> tuple[S, list[Problem]]:
    """Convert what can be converted; each field that cannot is left unset and reported."""
    problems: list[Problem] = []
    return _read((section,), plain, Field("", (section,), Meta()), "", problems) or section(), problems


def read(section: type[S], plain: Plain) -> S:
    value, problems = read_partly(section, plain)
    if problems:
        raise InputError(*problems)
    return value


def _read(types: tuple[Any, ...], plain: Plain, field: Field, path: str, problems: list[Problem]) -> Any:
    if len(problems) >= MAX_PROBLEMS:
        return None
    kind = types[-1] if isinstance(plain, list) else types[0]
    try:
        if get_origin(kind) is tuple:
            items = plain if isinstance(plain, list) else _as_list(plain, field)
            if (most := field.meta.max_length) and len(items) > most:
                raise ValueError(f"more than the limit of {most:,} {field.name}")
            values = [_read(get_args(kind)[:1], item, field, f"{path}.{n}", problems) for n, item in enumerate(items)]
            return tuple(value for value in values if value is not None)
        if get_origin(kind) is dict:
            inner = _alternatives(get_args(kind)[1])
            values = [(key, _read(inner, item, field, f"{path}.{key}", problems)) for key, item in _entries(plain)]
            return {key: value for key, value in values if value is not None}
        if is_section(kind):
            return _read_section(kind, plain, path, problems)
        return _read_scalar(kind, plain, field)
    except ValueError as error:
        problems.append(Problem(path, str(error)))
        return None


def _as_list(plain: Plain, field: Field) -> list[Plain]:
    if isinstance(plain, str) and not field.is_text:
        return [item for item in re.findall(r"(?:\{[^{}]*\}|[^,])+", _within(plain, MAX_LINE)) if item.strip()]
    return [plain]


def _within(text: str, limit: int) -> str:
    if len(text) > limit:
        raise ValueError(f"{text[:20]!r}… is longer than the limit of {limit:,} characters")
    return text


def _entries(plain: Plain) -> list[tuple[str, Plain]]:
    if not isinstance(plain, dict):
        raise ValueError(f"expected `key: value` entries, not {'a list' if isinstance(plain, list) else repr(plain)}")
    if bad := next((key for key in plain if _CONTROL.search(_within(key, MAX_WORD))), None):
        raise ValueError(f"the key {bad!r} holds a line break or control character")
    return list(plain.items())


def _read_section(section: type[Section], plain: Plain, path: str, problems: list[Problem]) -> Section:
    fields, values = fields_of(section), {}
    for key, item in _entries(section.widen(plain)):
        name, where = key.strip().lower().replace("-", "_"), f"{path}.{key}".lstrip(".")
        if len(problems) >= MAX_PROBLEMS:
            break
        if name not in fields:
            problems.append(Problem(where, f"unknown key{_hint(section, name)}"))
        elif name in values:
            problems.append(Problem(where, f"{name} is given twice"))
        elif item is not None and not (isinstance(item, str) and not item.strip()):
            values[name] = _read(fields[name].types, item, fields[name], where, problems)
    return section(**{name: value for name, value in values.items() if value is not None})


def _hint(section: type[Section], name: str) -> str:
    fields = fields_of(section)
    for parent, field in fields.items():
        if is_section(field.types[0]) and field.types[0] is not section and name in fields_of(field.types[0]):
            return f"; did you mean {parent}.{name}?"
    return did_you_mean(name, fields)


def _read_scalar(kind: Any, plain: Plain, field: Field) -> Any:
    if isinstance(plain, dict | list):
        hint = " (quote text that starts with { or [, or holds ': ')" if kind is str else ""
        raise ValueError(f"expected one value, not {'a list' if isinstance(plain, list) else 'a mapping'}{hint}")
    text = "" if plain is None else str(plain)
    if "\0" in text or re.search("[\ud800-\udfff]", text):
        raise ValueError("holds a NUL or a byte that is not text")
    if kind is str and field.is_text:
        return text
    text = _within(text.strip(), MAX_LINE if kind is str else MAX_WORD)
    if _CONTROL.search(text):
        raise ValueError("must be one line, without control characters")
    if hasattr(kind, "parse"):
        return kind.parse(text)
    if get_origin(kind) is Literal or kind is bool:
        choices = FLAGS if kind is bool else {choice.lower(): choice for choice in get_args(kind)}
        if text.lower() not in choices:
            raise ValueError(f"{text!r} is not a choice{did_you_mean(text, FLAGS if kind is bool else get_args(kind))}")
        return choices[text.lower()]
    return text if kind is str else _read_number(kind, text, field.meta)


def _read_number(kind: type[float], text: str, meta: Meta) -> float:
    try:
        number = kind(text)
        if number != number:  # nan
            raise ValueError
    except ValueError:
        raise ValueError(f"{text!r} is not a {'whole ' if kind is int else ''}number") from None
    low, high = -(2**63) if meta.ge is None else meta.ge, 2**63 if meta.le is None else meta.le
    if not low <= number <= high:
        raise ValueError(f"must be at least {low:,}" if number < low else f"must be at most {high:,}")
    return number


def to_plain(value: Any) -> Plain:
    """The reverse of `read`. Fields that are not set are left out."""
    if isinstance(value, Section):
        return value.shorten({name: to_plain(item) for name, item in set_fields(value).items()})
    if isinstance(value, dict):
        return {key: to_plain(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return [to_plain(item) for item in value]
    if isinstance(value, bool):
        return str(value).lower()
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def set_fields(section: Section) -> dict[str, Any]:
    blank = type(section)()
    return {name: item for name, item in msgspec.structs.asdict(section).items() if item != getattr(blank, name)}


def merged(base: S, over: S) -> S:
    """`base` with whatever `over` sets, section by section and key by key."""
    changes = set_fields(over)
    for name, item in changes.items():
        under = getattr(base, name)
        if isinstance(item, Section) and under is not None:
            changes[name] = merged(under, item)
        elif isinstance(item, dict):
            changes[name] = under | item
    return msgspec.structs.replace(base, **changes)


def edited(section: type[Section], plain: Plain, changes: Mapping[str, Plain]) -> Plain:
    """A copy of plain data with values put at dotted paths. An empty value removes its key."""
    plain = copy.deepcopy(plain)
    for path, value in changes.items():
        plain = _put(section, plain, path.split("."), value)
    return plain


def _put(kind: Any, plain: Plain, keys: list[str], value: Plain) -> Plain:
    if not keys:
        return value
    key, *rest = keys
    if get_origin(kind) is tuple and isinstance(plain, list):
        names = [item.get("name") if isinstance(item, dict) else None for item in plain]
        at = names.index(key) if key in names else int(key) if key.isdecimal() else len(plain)
        if at >= len(plain):
            raise InputError(f"there is no entry {key!r}{did_you_mean(key, filter(None, names))}")
        plain[at] = _put(get_args(kind)[0], plain[at], rest, value)
        return plain
    inner: Any = str
    if is_section(kind):
        plain = kind.widen(plain) if plain else {}
        inner = fields_of(kind)[key].types[0] if key in fields_of(kind) else str
    elif get_origin(kind) is dict:
        inner = _alternatives(get_args(kind)[1])[0]
        if inner is str:  # such a key may hold dots itself
            key, rest = ".".join(keys), []
    entries = plain if isinstance(plain, dict) else {}
    entries[key] = _put(inner, entries.get(key), rest, value)
    if entries[key] in ("", None, {}, []):
        del entries[key]
    return entries


def value_at(section: Section, path: str) -> Any:
    value: Any = section
    for name in path.split("."):
        value = getattr(value, name)
    return value
