"""A template's question, and what counts as an answer to it."""

from __future__ import annotations

import math
import re
from decimal import Decimal
from typing import Annotated, Literal

from jobtui.model.answered import Answer
from jobtui.model.fields import FLAGS, MAX_LINE, MAX_WORD, Plain, Section, about
from jobtui.model.sweep import MAX_TASKS, Axis, Row, Span

Kind = Literal["text", "integer", "number", "flag", "file", "folder", "table"]
PATH_KINDS = ("file", "folder", "table")

_NUMBERS = {
    "integer": re.compile(r"[-+]?\d+", re.ASCII),
    "number": re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?", re.ASCII),
}
_COULD_BE_ONE = {  # with a comma for the thousands, or for the decimal point
    "integer": re.compile(r"-?\d{1,3}(,\d{3})*,0\d\d(,\d{3})*"),
    "number": re.compile(r"-?\d+,\d+"),
}


class Question(Section, frozen=True):
    type: Annotated[Kind | None, about("Type", "What the answer is; text if left out")] = None
    choices: Annotated[Row, about("Choices", "A list, or each choice with the fields that it sets", "hg38, mm39")] = ()
    help: Annotated[str, about("Help", "Shown beneath the question", text=True)] = ""
    default: Annotated[Row, about("Default", "The answer if none is given", text=True)] = ()
    optional: Annotated[bool | None, about("Optional", "It may be left blank, and is then not passed")] = None
    min: Annotated[float | None, about("Least", "For a number")] = None
    max: Annotated[float | None, about("Most", "For a number")] = None
    columns: Annotated[Row, about("Columns", "Those that a table must have; the first names a row", "sample")] = ()
    option: Annotated[str, about("Option", "Shell text before the answer, or in place of a flag", "--mate")] = ""
    when: Annotated[dict[str, Row], about("When", "Asked only if that earlier answer is one of these")] = {}

    @classmethod
    def widen(cls, plain: Plain) -> Plain:
        if isinstance(plain, list):
            return {"choices": plain}
        if not isinstance(plain, dict):
            return {"type": plain}
        if isinstance(when := plain.get("when"), str) and when:
            name, _, values = when.replace("==", "=").partition("=")
            return plain | {"when": {name.strip(): values or "true"}}
        return plain

    @property
    def kind(self) -> str:
        return "choice" if self.choices else self.type or "text"

    @property
    def takes_several(self) -> bool:
        return self.kind in ("choice", "integer", "number")

    @property
    def default_answer(self) -> Answer:
        if len(self.default) > 1:
            return list(self.default)
        return self.default[0] if self.default else "false" if self.kind == "flag" else ""

    @property
    def is_required(self) -> bool:
        return not (self.default_answer or self.optional)

    def expects(self) -> str:
        """Like: one of hg38, mm39"""
        if self.choices:
            return f"one of {', '.join(self.choices)}"
        if self.kind == "table":
            return f"a table with the columns {', '.join(self.columns)}" if self.columns else "a table"
        nouns = {"integer": "a whole number", "number": "a number", "flag": "yes or no", "text": "text"}
        return nouns.get(self.kind, f"a {self.kind}") + self._limits()

    def _limits(self) -> str:
        low, high = (None if limit is None else f"{limit:.15g}" for limit in (self.min, self.max))
        if low and high:
            return f" from {low} to {high}"
        return f" of at least {low}" if low else f" of at most {high}" if high else ""

    def read(self, answer: Answer) -> Axis:
        """Its values, as they are passed. A ValueError says what is wrong."""
        if self.kind in _NUMBERS and isinstance(answer, str) and ".." in answer:
            return Axis(range=self._range(answer))
        items = self._items(answer)
        if len(items) > 1 and not self.takes_several:
            raise ValueError(f"takes one answer, not {len(items)}; only choices and numbers make a sweep")
        values = tuple(map(self._value, items))
        if not values:
            raise ValueError(f"give {self.expects()}")
        if len(set(map(self.meaning, values))) < len(values):
            raise ValueError("a value is given twice")
        return Axis(values=values)

    def meaning(self, value: str) -> str | Decimal:
        """1 and 1.0 are one number."""
        return Decimal(value) if self.kind in _NUMBERS else value

    def _items(self, answer: Answer) -> list[str]:
        if isinstance(answer, list):
            return answer
        if not self.takes_several or answer in self.choices:
            return [answer]
        text = answer.strip()
        if self.kind in _NUMBERS and _COULD_BE_ONE[self.kind].fullmatch(text):
            one = text.replace(",", "" if self.kind == "integer" else ".")
            raise ValueError(f"{text:.40} could be one number or several; write {one:.40} or [{text:.40}]")
        listed = text[1:-1] if text.startswith("[") and text.endswith("]") else text
        return [item for item in listed.split(",") if item.strip()]

    def _value(self, item: str) -> str:
        if "\0" in item or re.search("[\ud800-\udfff]", item):
            raise ValueError("holds a NUL or a byte that is not text")
        limit = MAX_LINE if self.kind in ("text", *PATH_KINDS) else MAX_WORD
        if len(item) > limit:
            raise ValueError(f"is longer than the limit of {limit:,} characters")
        if self.choices:
            return self._choice(item.strip())
        if self.kind in _NUMBERS:
            return self._number(item.strip())
        if self.kind == "flag":
            flags = FLAGS | {"1": True, "0": False}
            if item.strip().lower() not in flags:
                raise ValueError(f"{item!r:.80} is not yes or no")
            return str(flags[item.strip().lower()]).lower()
        if self.kind in PATH_KINDS and not item.isprintable():
            raise ValueError("a path must be one line, without control characters")
        return item

    def _choice(self, text: str) -> str:
        alike = [choice for choice in self.choices if choice.casefold() == text.casefold()]
        if text in alike or len(alike) == 1:
            return text if text in alike else alike[0]
        raise ValueError(f"{text!r:.80} is not a choice; choose from {', '.join(self.choices)}")

    def _number(self, text: str) -> str:
        low, high = -math.inf if self.min is None else self.min, math.inf if self.max is None else self.max
        if not (_NUMBERS[self.kind].fullmatch(text) and low <= float(text) <= high):
            raise ValueError(f"{text!r:.80} is not {self.expects()}")
        return text

    def _range(self, text: str) -> Span:
        span = Span.parse(text)
        if span.size() > MAX_TASKS:
            raise ValueError(f"{span} has more values than the limit of {MAX_TASKS:,} tasks")
        if self.kind == "integer" and re.search(r"\d\.\d", span):
            raise ValueError(f"{span} is not a range of whole numbers")
        for end in span.split("..")[:2]:
            self._number(end)
        return span
