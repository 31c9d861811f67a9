"""The expressions in a CWL file, as far as a calculator can follow them: choices and names, but no loops or I/O."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from typing import NoReturn

from jobtui.formats.expression import MAX_TEXT, TOKEN, Calculator, Thunk, Unknowable, Value, as_text, known, worked_out

MAX_WORK = 300_000  # tokens and values, for one import

_START = re.compile(r"\\\\|\\\$|\$[({]")
_COMMENT = r"//.*|/\*(?s:.*?)(?:\*/|\Z)"
_PATTERN = r"(?<=[(,=]) ?/(?![/*])(?:\\.|\[[^]\n]{0,60}\]|[^/\\\n[]){1,80}/[gi]*"
_TOKEN = re.compile(rf"({_COMMENT})|({_PATTERN}|\+=|{TOKEN.pattern})", re.ASCII)
Statement = Callable[[], list[Value]]  # gives the value that it returns, if it does


class Expressions:
    def __init__(self) -> None:
        self._work = 0

    def spend(self, work: int) -> None:
        self._work += work
        if self._work > MAX_WORK:
            raise Unknowable

    def interpolate(self, text: str, names: dict[str, Value], library: list[str]) -> Value:
        """Text with $(...) and ${...} worked out. An expression that stands alone keeps its type."""
        if not re.search(r"\$[({]", text):
            return text
        text, position, result = text.strip(), 0, ""
        while start := _START.search(text, position):
            result += text[position : start.start()]
            if start[0][0] == "\\":
                result, position = result + start[0][1], start.end()
                continue
            tokens, position = self._group(text, start.end() - 1)
            value = self._value(tokens if start[0] == "${" else ["{", "return", *tokens, "}"], names, library)
            if start.start() == 0 and position == len(text):
                return value
            result += _json(value) if isinstance(value, list | dict) else as_text(value)
            if len(result) > MAX_TEXT:
                raise Unknowable
        return result + text[position:]

    def _group(self, text: str, position: int) -> tuple[list[str], int]:
        """The tokens from a bracket to its partner, and where they end."""
        tokens, depth = [], 0
        for token in _TOKEN.finditer(text, position, position + MAX_TEXT):
            self.spend(1 + len(token[0]) // 100)
            if token[2]:
                tokens.append(token[2].strip())
                depth += (token[2] in "({") - (token[2] in ")}")
            if not depth:
                return tokens, token.end()
        raise Unknowable

    def _value(self, tokens: list[str], names: dict[str, Value], library: list[str]) -> Value:
        script = _Script([], names, self)
        for code in library:
            try:  # a helper that is beyond the calculator matters only where it is used
                script.run(self._group(f"{{{code}\n}}", 0)[0])
            except Unknowable:
                continue
        return script.run(tokens)

    def small(self, value: Value) -> Value:
        """A name lets a value double with every line."""
        waiting = [value]
        while waiting:
            item = waiting.pop()
            if isinstance(item, int | float) and not abs(item) < 1e30:
                raise Unknowable
            inner = list(item.values()) if isinstance(item, dict) else item if isinstance(item, list) else []
            self.spend(len(inner) + (len(item) // 10 if isinstance(item, str) else 0))
            waiting += inner
        return value


def _json(value: Value) -> str:
    return json.dumps(value, default=str, ensure_ascii=False, sort_keys=True)  # an escape would hide a gap


def _give_up() -> NoReturn:
    raise Unknowable


class _Script(Calculator):
    def __init__(self, tokens: list[str], names: dict[str, Value], budget: Expressions) -> None:
        super().__init__(tokens, names)
        self.budget = budget

    def run(self, block: list[str]) -> Value:
        self.budget.spend(len(block))
        self.tokens = block[::-1]
        return self.budget.small(worked_out(lambda: next(iter(self.statement()()), None)))

    def statement(self) -> Statement:
        if self.accept(";"):
            return list
        if self.accept("{"):
            parts = []
            while not self.accept("}"):
                parts.append(self.statement())
            return lambda: next(filter(None, (part() for part in parts)), [])
        if self.accept("if"):
            condition, yes = self.atom(), self.statement()
            self.accept(";")
            no: Statement = self.statement() if self.accept("else") else list
            return lambda: yes() if self.is_true(condition()) else no()
        if word := self.accept("return", "throw"):
            value = self.constant(None) if self.tokens[-1] in ";}" else self.choice()
            return lambda: [value()] if word == "return" else _give_up()
        return self.assignment()

    def assignment(self) -> Statement:
        word, name = self.accept("var", "let", "const", "function"), self.tokens.pop()
        if word == "function":
            value = self.function()
        elif sign := self.accept("=", "+="):
            value = self.choice() if sign == "=" else self.combine("+", lambda: self.names[name], self.choice())
        elif word:
            value = self.constant(None)
        else:
            raise Unknowable

        def assign() -> list[Value]:
            self.names[name] = self.budget.small(value())
            return []

        return assign

    def bracketed(self) -> Iterator[str]:
        depth = 0
        while token := self.tokens.pop():
            yield token
            if not (depth := depth + (token in "({") - (token in ")}")):
                return

    def function(self) -> Thunk:
        parameters, body = list(self.bracketed())[1:-1:2], list(self.bracketed())

        def call(*arguments: Value) -> Value:
            given = dict.fromkeys(parameters) | dict(zip(parameters, map(self.budget.small, arguments), strict=False))
            return _Script([], self.names | given, self.budget).run(body)

        return self.constant(call)

    @staticmethod
    def constant(value: Value) -> Thunk:
        return lambda: value

    def atom(self) -> Thunk:
        if self.accept("function"):
            return self.function()
        if self.accept("{"):
            fields = {}
            while not self.accept("}"):
                name = self.tokens.pop().strip("'\"")
                self.accept(":")
                fields[name] = self.choice()
                self.accept(",")
            return lambda: {name: value() for name, value in fields.items()}
        if re.match("/.", self.tokens[-1]):
            return self.pattern(*self.tokens.pop()[1:].rsplit("/", 1))
        return super().atom()

    def pattern(self, source: str, flags: str) -> Thunk:
        """A match cannot be given a time limit, so it is tried only where its worst case is small."""
        signs = re.sub(r"\\\D|\[\^?[^][]*\]", "a", source)
        repeats, choices = len(re.findall("[*+{]", signs)), len(re.findall("[?|]", signs))
        if re.search(r"\)[*+{]|\\|\[", signs):
            raise Unknowable
        pattern = re.compile(source, re.ASCII | (re.IGNORECASE if "i" in flags else 0))

        def short(text: str) -> str:
            work = len(known(text)) ** (repeats + 1) * 2**choices // 500
            if work > MAX_WORK // 10:
                raise Unknowable
            self.budget.spend(work)
            return text

        def replace(text: str, new: str) -> str:
            self.budget.spend(len(text) * (len(new) + len(text) * new.count("$")) // 100)

            def filled(match: re.Match[str]) -> str:
                return re.sub(r"\$([1-9&])", lambda group: match[int(group[1].replace("&", "0"))] or "", new)

            return pattern.sub(filled, short(text), count=int("g" not in flags))

        return self.constant({"test": lambda text: bool(pattern.search(short(text))), "replace": replace})
