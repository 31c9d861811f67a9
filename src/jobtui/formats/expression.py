"""A calculator for the expressions that ClassAds and CWL have in common. It has no loops, variables or I/O."""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Callable, Mapping
from typing import Any

from jobtui.formats.symbols import GAP

MAX_TOKENS = 300
MAX_TEXT = 100_000
Value = Any
Thunk = Callable[[], Value]

TOKEN = re.compile(
    r"""(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|[A-Za-z_]\w*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[=!]==?|[<>]=|&&|\|\||\S""",
    re.ASCII,
)
_LEVELS = [("||",), ("&&",), ("==", "!=", "===", "!=="), ("<", "<=", ">", ">="), ("+", "-"), ("*", "/", "%")]
_OPERATORS: dict[str, Callable[[Value, Value], Value]] = {
    "==": operator.eq, "===": operator.eq, "!=": operator.ne, "!==": operator.ne,
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "%": math.fmod,
}  # fmt: skip
_MATH = {"ceil": math.ceil, "floor": math.floor, "round": lambda n: math.floor(n + 0.5), "min": min, "max": max}
_BUILT_IN: dict[str, Value] = {
    "true": True,
    "false": False,
    "null": None,
    "undefined": None,
    "int": int,
    "parseInt": lambda value: int(float(known(value))),
    **_MATH,
}
_BUILT_IN |= {"ceiling": math.ceil, "Math": _MATH, "Array": {"isArray": lambda value: isinstance(value, list)}}
_METHODS: dict[str, Callable[..., Value]] = {
    "split": lambda text, separator: text.split(separator) if separator else list(text),
    "slice": lambda items, start=0, end=None: items[start:end],
    "replace": lambda text, old, new: old["replace"](text, new) if isinstance(old, dict) else text.replace(old, new, 1),
    "substring": lambda text, start, end=MAX_TEXT: text[slice(*sorted((max(start, 0), max(end, 0))))],
    "substr": lambda text, start, length=MAX_TEXT: text[start:][: max(length, 0)],
    "indexOf": lambda items, item: items.index(item) if known(item) in items else -1,
    "lastIndexOf": lambda text, part: text.rfind(known(part)),
    "includes": lambda items, item: known(item) in items,
    "startsWith": lambda text, part: text.startswith(known(part)),
    "endsWith": lambda text, part: text.endswith(known(part)),
    "trim": lambda text: text.strip(),
    "concat": lambda items, more: items + (more if isinstance(more, type(items)) else [more]),
    "join": lambda items, separator=",": _short(len(items) * len(separator)) and separator.join(map(as_text, items)),
    "toString": lambda value: as_text(value),
    "toLowerCase": lambda text: text.lower(),
    "toUpperCase": lambda text: text.upper(),
}


class Unknowable(ValueError):
    """The expression is beyond this calculator, or needs a value that is not known yet."""


def evaluate(text: str, names: Mapping[str, Value] = {}, *, whole_division: bool = False) -> Value:
    tokens = TOKEN.findall(text[:MAX_TEXT])
    if len(tokens) > MAX_TOKENS or len(text) > MAX_TEXT:
        raise Unknowable
    calculator = Calculator(tokens[::-1], names, whole_division)
    value = worked_out(lambda: calculator.choice()())
    if calculator.tokens:
        raise Unknowable
    return value


def worked_out(thunk: Thunk) -> Value:
    try:
        value = thunk()
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError, re.error):
        raise Unknowable from None
    if callable(value) or (isinstance(value, int | float) and not abs(value) < 1e30):
        raise Unknowable
    return value


def as_text(value: Value) -> str:
    if isinstance(value, bool) or value is None:
        return "null" if value is None else str(value).lower()
    if isinstance(value, list):
        return ",".join(map(as_text, value))
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _short(length: int) -> bool:
    if length > MAX_TEXT:
        raise Unknowable
    return True


def known(value: Value) -> Value:
    """Text with a gap can be passed on and joined, but not looked into."""
    if isinstance(value, str) and GAP.search(value):
        raise Unknowable
    return value


def _member(value: Value, key: Value) -> Value:
    if isinstance(value, dict):
        return value[key] if "class" in value else value.get(key)  # a file's size is unknown, not absent
    if isinstance(key, str):
        return len(known(value)) if key == "length" else lambda *rest: _METHODS[key](known(value), *rest)
    return known(value)[key]


class Calculator:
    """Gives functions instead of values, so that the branch not taken is never worked out."""

    def __init__(self, tokens: list[str], names: Mapping[str, Value], whole_division: bool = False) -> None:
        self.tokens, self.names, self.whole_division = tokens, {**_BUILT_IN, **names}, whole_division

    @staticmethod
    def is_true(value: Value) -> bool:
        return isinstance(value, list | dict) or bool(value)

    def accept(self, *wanted: str) -> str:
        return self.tokens.pop() if self.tokens and self.tokens[-1] in wanted else ""

    def until(self, closer: str) -> Thunk:
        inner = self.choice()
        if not self.accept(closer):
            raise Unknowable
        return inner

    def choice(self) -> Thunk:
        condition = self.binary(0)
        if not self.accept("?"):
            return condition
        yes, no = self.until(":"), self.choice()
        return lambda: yes() if self.is_true(condition()) else no()

    def binary(self, level: int) -> Thunk:
        if level == len(_LEVELS):
            return self.unary()
        left = self.binary(level + 1)
        while sign := self.accept(*_LEVELS[level]):
            left = self.combine(sign, left, self.binary(level + 1))
        return left

    def combine(self, sign: str, left: Thunk, right: Thunk) -> Thunk:
        def apply() -> Value:
            a = left()
            if sign in ("&&", "||"):
                return right() if self.is_true(a) == (sign == "&&") else a
            b = right()
            if sign == "+" and (isinstance(a, str) or isinstance(b, str)):
                return _short(len(text := as_text(a) + as_text(b))) and text
            if sign in ("+", *_LEVELS[-1]) and not (isinstance(a, int | float) and isinstance(b, int | float)):
                raise Unknowable
            value = _OPERATORS[sign](a, b) if None in (a, b) else _OPERATORS[sign](known(a), known(b))
            is_whole = (
                sign in "/%" and isinstance(a, int) and isinstance(b, int) and (self.whole_division or sign == "%")
            )
            return int(value) if is_whole else value

        return apply

    def unary(self) -> Thunk:
        if sign := self.accept("+", "-", "!"):
            operand = self.unary()
            return lambda: not self.is_true(operand()) if sign == "!" else -operand() if sign == "-" else +operand()
        value = self.atom()
        while opener := self.accept(".", "[", "("):
            value = self.suffix(opener, value)
        return value

    def suffix(self, opener: str, owner: Thunk) -> Thunk:
        if opener == "(":
            arguments = self.items(")")
            return lambda: _call(owner(), arguments())
        name = self.tokens.pop() if opener == "." else ""
        key = (lambda: name) if name else self.until("]")
        return lambda: _member(owner(), key())

    def items(self, closer: str) -> Thunk:
        items = []
        while not self.accept(closer):
            items.append(self.choice())
            self.accept(",")
        return lambda: [item() for item in items]

    def atom(self) -> Thunk:
        token = self.tokens.pop()
        if token in "([":
            return self.until(")") if token == "(" else self.items("]")
        if token[0] in "'\"" and len(token) > 1:
            return lambda: re.sub(r"\\(.)", lambda m: {"n": "\n", "t": "\t"}.get(m[1], m[1]), token[1:-1])
        if token[0].isdigit() or token[0] == ".":
            return lambda: int(token) if token.isdigit() else float(token)
        return lambda: self.names[token]


def _call(function: Callable[..., Value], arguments: list[Value]) -> Value:
    value = function(*arguments)
    _short(len(value) if isinstance(value, str | list) else 0)
    return value
