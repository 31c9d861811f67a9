"""What nothing names as a secret, but may be one. A file for others goes without it, though it may be a mere name."""

from __future__ import annotations

import re
from collections.abc import Iterator

from jobtui.policy.secret_looks import NAMES_A_DIGEST, Span

_PIECE = re.compile(r"[A-Za-z0-9]+")
_RUN = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_WORDLIKE = re.compile(r"(?=.*[aeiouy])(?!.*[^aeiouy]{5})(?:[A-Z]?[a-z]{3,}|[A-Z]{4,})", re.ASCII)
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_HEXADECIMAL = re.compile(rf"(?<![\w-])(?:(?=\d*[a-f])(?=[a-f]*\d)[0-9a-f]{{16,}}|{_UUID})(?![\w-])", re.IGNORECASE)
_TELLS_OF_A_DIGEST = re.compile(
    r"(?i)(?<![a-z])(git\w*|commit|rev|revision|ref|tag|version|id|uuid|checksum)s?(?![a-z])|sha\d|md5|hash|digest"
)
_WORD = re.compile(r"""[^\s"'`=;|<>()]+""")
_IS_A_PLACE = re.compile(r"[/~.$].*|[\w.+-]+/.*|.*\.[a-z]\w{0,5}")  # a path, a model on a hub, or a file
_PASSWORD = re.compile(r"(?=.*[a-z])(?=.*\d)(?:[A-Z][a-z]{3,}\d{2,}|(?=.*[!@#%^&*?])[\w!@#$%^&*?+-]{8,})")
_ASSIGNMENT = re.compile(r"""(?<![\w$-])([A-Z][A-Z\d_]*)=(?:'([^'\n]*)'|"([^"\n]*)"|([^\s"'`;&|<>()]+))""")
SHORTEST_IN_VARIABLE, SHORTEST_IN_TEXT = 8, 12


def is_doubtful_variable(name: str, value: str) -> bool:
    """A setting is made of words and numbers, or is a place. An address may have a key in it."""
    if NAMES_A_DIGEST.search(name) or value.startswith("GPU-") or _IS_A_PLACE.fullmatch(value.split("://")[0]):
        return False
    is_scrambled = any(_is_scrambled(piece, SHORTEST_IN_VARIABLE) for piece in _PIECE.findall(value))
    return is_scrambled or _is_like_a_token(value) or bool(_HEXADECIMAL.search(value) or _PASSWORD.fullmatch(value))


def doubtful_spans(text: str) -> Iterator[Span]:
    for found in _ASSIGNMENT.finditer(text):
        if is_doubtful_variable(found[1], found[group := found.lastindex or 0]):
            yield found.span(group)
    for line in re.finditer(r".+", text):
        may_be_a_digest = _TELLS_OF_A_DIGEST.search(line[0])
        for word in _WORD.finditer(text, *line.span()):
            is_hexadecimal = _HEXADECIMAL.fullmatch(word[0].rstrip(".,"))
            if is_hexadecimal:
                yield from () if may_be_a_digest else [(word.start(), word.start() + is_hexadecimal.end())]
            elif _is_like_a_token(word[0]):
                yield word.span()


def _is_like_a_token(word: str) -> bool:
    """A name has more signs between its parts."""
    pieces = _PIECE.findall(word)
    if not re.fullmatch(r"(?!--)[\w!@#%^&*+-]+", word) or len(word) < 6 * len(pieces):
        return False
    has_both_cases = not (word.islower() or word.isupper())
    return (has_both_cases or len(pieces) == 1) and _is_scrambled("".join(pieces), SHORTEST_IN_TEXT)


def _is_scrambled(piece: str, shortest: int) -> bool:
    """Letters of both cases, or letters and digits, that change often and spell few words."""
    runs = _RUN.findall(piece)
    spelled = sum(len(run) for run in runs if _WORDLIKE.fullmatch(run) or (run.isdecimal() and len(run) > 5))
    digits_between_letters = len(re.findall(r"[A-Za-z]\d+(?=[A-Za-z])", piece))
    if piece.isalpha() and all(run.istitle() and len(run) > 1 for run in runs):  # as in OpSysMajorVer
        return False
    return len(piece) >= shortest and len(runs) >= 4 and (spelled < len(piece) * 0.55 or digits_between_letters >= 3)
