"""The words of shell text that an answer takes away, or puts an option before."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping

from jobtui.model.errors import InputError, Problem
from jobtui.model.shell_syntax import Word, words_in
from jobtui.model.template import NAMED, names_in


def with_words_settled(text: str, absent: Collection[str], options: Mapping[str, str]) -> str:
    """`absent` answers are not passed. `options` has what stands in place of a word that is just that {name}."""
    matches = [match for match in NAMED.finditer(text) if match[1] in absent or match[1] in options]
    words, edits = words_in(text) if matches else [], dict[tuple[int, int], str]()
    for match in matches:
        if words is None:
            raise InputError(Problem(match[1], "stands in shell text that is not well formed; look for an open quote"))
        holders = (word for word in words if word.start <= match.start() and match.end() <= word.end)
        word = min(holders, key=lambda word: word.end - word.start, default=None)
        if match[1] in absent:
            edits |= _without(match, word, absent)
        elif word and not word.is_needed and text[word.start : word.end].strip("'\"") == match[0]:
            edits[word.start, word.end] = options[match[1]]
        elif word and not word.is_needed and _is_prose(text[word.start : word.end]) and _stands_apart(match, word):
            edits[match.span()] = options[match[1]]
    parts, done = [], 0
    for (start, end), new in sorted(edits.items(), key=lambda edit: (edit[0][0], -edit[0][1])):
        if start >= done:  # else it lies in a word that has gone
            parts += [text[done:start], new]
            done = end
    return "".join(parts) + text[done:]


def _without(match: re.Match[str], word: Word | None, absent: Collection[str]) -> dict[tuple[int, int], str]:
    """A whole word goes, or {folder}/tmp would become /tmp. What would then mean something else is refused."""
    text = match.string
    written = text[word.start : word.end] if word else ""
    if written in (f'"{match[0]}"', f"'{match[0]}'") or (_is_prose(written) and _stands_apart(match, word)):
        return {match.span(): ""}
    if word and word.is_needed:
        fault = "a redirection, a test or cd needs that word"
    elif not word or _is_prose(written):
        fault = "it is a part of a longer text"
    elif names_in(written).difference(absent):
        fault = f"it shares the word {written:.60} with another name"
    else:  # a bare `export` would print every variable
        return {(word.start, word.end): written.partition("=")[0] if word.is_declared and "=" in written else ""}
    raise InputError(Problem(match[1], f"cannot be left out, as {fault}; give it a default, or a word of its own"))


def _is_prose(word: str) -> bool:
    """A message or a program in quotes. Outside any word, it is a comment or a here-document."""
    return not word or bool(re.search(r"\s", re.sub(r"\$\([^()]*\)", "", word)))


def _stands_apart(match: re.Match[str], word: Word | None) -> bool:
    start, end = (word.start + 1, word.end - 1) if word else (0, len(match.string))
    before, after = match.string[start : match.start()], match.string[match.end() : end]
    return not (before[-1:].strip() or after[:1].strip())
