"""The old and the new quoting of `arguments` and `environment`. The new is wrapped in double quotes."""

from __future__ import annotations

import re

_NEW_WORD = re.compile(r"(?:'(?:[^']|'')*'?|[^ \t\n'])+")
_SINGLE_QUOTED = re.compile(r"'((?:[^']|'')*)'?")


def _is_new(text: str) -> bool:
    return len(text) > 1 and text[0] == text[-1] == '"'


def arguments(text: str) -> list[str]:
    if not _is_new(text):
        return re.findall(r"[^ \t\n]+", text.replace('\\"', '"'))
    words = _NEW_WORD.findall(text[1:-1].replace('""', '"'))
    return [_SINGLE_QUOTED.sub(lambda match: match[1].replace("''", "'"), word) for word in words]


def environment(text: str) -> list[str]:
    """Each entry is name=value. In the old form the spaces in a value belong to it."""
    return arguments(text) if _is_new(text) else [entry.lstrip() for entry in re.split("[;\n]", text) if entry.strip()]
