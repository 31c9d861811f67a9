"""Text with gaps that are filled later: by a sweep, by the scheduler or by the job's shell.

A gap is one private-use character, so splitting and unquoting the text around it cannot damage it.
"""

from __future__ import annotations

import re
import shlex
from typing import NamedTuple

from jobtui.model.errors import InputError
from jobtui.model.sweep import PLACEHOLDER

_FIRST, _LAST = 0x100000, 0x10FFFD
GAP = re.compile(f"([{chr(_FIRST)}-{chr(_LAST)}])")


class Symbol(NamedTuple):
    source: str  # as the scheduler's own file spells it
    shell: str  # as a part of a shell word
    text: str | None = None  # as a spec's literal text, if it can be written there


class Symbols:
    def __init__(self) -> None:
        self._gaps: dict[Symbol, str] = {}
        self._symbols: dict[str, Symbol] = {}

    def gap(self, symbol: Symbol) -> str:
        if symbol not in self._gaps:
            if _FIRST + len(self._gaps) > _LAST:
                raise InputError(f"more than the limit of {_LAST - _FIRST:,} values that are filled in later")
            self._gaps[symbol] = chr(_FIRST + len(self._gaps))
            self._symbols[self._gaps[symbol]] = symbol
        return self._gaps[symbol]

    def parameter(self, name: str) -> str:
        return self.gap(Symbol(*[f"{{{name}}}"] * 3))

    def _at(self, gap: str) -> Symbol:
        return self._symbols.get(gap, Symbol(gap, gap, gap))

    def within(self, text: str) -> list[Symbol]:
        return [self._at(gap) for gap in GAP.findall(text)]

    def has_parameter(self, text: str) -> bool:
        return any(PLACEHOLDER.fullmatch(symbol.source) for symbol in self.within(text))

    def source(self, text: str) -> str:
        return GAP.sub(lambda match: self._at(match[0]).source, text)

    def literal(self, text: str) -> str | None:
        """For a field that is taken literally; None if only a shell or the scheduler can fill a gap."""
        if any(symbol.text is None for symbol in self.within(text)):
            return None
        return GAP.sub(lambda match: self._at(match[0]).text or "", text)

    def word(self, text: str) -> str:
        """One shell word."""
        parts = (self._at(part).shell if GAP.match(part) else quote(part) for part in GAP.split(text) if part)
        return "".join(parts) or "''"


def quote(text: str) -> str:
    """Like shlex.quote, and braces in the text are kept from reading as a placeholder."""
    return PLACEHOLDER.sub(r"{''\1}", shlex.quote(text))
