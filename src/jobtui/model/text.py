"""Making text from a cluster safe for a terminal."""

from __future__ import annotations

import re

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_ESCAPE = re.compile(
    r"(\x1b\[[0-9;]*m)|\x1b\[[0-?]*[ -/]*[@-~]|\x1b[\]P^_X][^\x07\x1b\n]*(?:\x07|\x1b\\)?|\x1b[ -/]*[0-~]?"
)


def one_line(text: str) -> str:
    return text if text.isprintable() else _CONTROL.sub(" ", _ESCAPE.sub("", text))


def printable(text: str, keep_colours: bool = False) -> str:
    """Line breaks and tabs stay; so do colours and carriage returns if asked."""
    kept = "\n\t\r\x1b" if keep_colours else "\n\t"
    text = _ESCAPE.sub(r"\1" if keep_colours else "", text)
    return _CONTROL.sub(lambda match: match[0] if match[0] in kept else "", text)


def last_line(text: str) -> str:
    """The last that is more than a rule of dashes or the like."""
    return one_line(next((line.strip() for line in reversed(re.split("[\r\n]", text)) if line.strip(" \t-=*_")), ""))
