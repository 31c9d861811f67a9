"""Turning {name} in shell text into a variable that expands to literal text, whatever quotes it stands in."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping

from jobtui.model.sweep import PLACEHOLDER

_TOKEN = re.compile(
    r"""(?<!\$)\{[A-Za-z_]\w*\} | \\.? | \$?\(\( | \$?\( | \$' | <<<
      | <<(?P<dash>-?)[ \t]*(?P<word>'[^'\n]+'|"[^"\n]+"|\\?[\w.-]+) | \w+ | .""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_SINGLE_QUOTED = {"'": re.compile(r"[^']*'?"), "$'": re.compile(r"(?:[^'\\]|\\.)*'?", re.DOTALL)}
_ENDS_A_WORD = re.compile(r"[ \t;&|`]|\$?\(|\n.*", re.DOTALL)  # a line break carries its here-documents
_QUOTED, _HEREDOC, _SUBSHELL, _ARITHMETIC = '"', "<<", "(", "(("


def variables_for(names: tuple[str, ...]) -> dict[str, str]:
    return {"index": "JOBTUI_INDEX"} | {name: f"PARAM_{name}" for name in names}


def _replace(text: str, variables: Mapping[str, str], form: str) -> str:
    return PLACEHOLDER.sub(lambda m: form % f"${{{variables[m[1]]}}}" if m[1] in variables else m[0], text)


def in_shell_text(text: str, variables: Mapping[str, str]) -> str:
    return _Scanner(text, variables).rewritten()


class _Scanner:
    """Follows the shell's quoting just far enough to know what surrounds each placeholder."""

    def __init__(self, text: str, variables: Mapping[str, str], inside: str = "") -> None:
        self._text, self._variables = text, variables
        self._at = 0  # where the next token starts
        self._nesting = [inside]  # what is open, the innermost last
        self._pieces: list[str] = []  # the result so far, one for each token
        self._heredocs: dict[int, re.Match[str]] = {}  # the openings on this line, by their place among the pieces

    def rewritten(self) -> str:
        while match := _TOKEN.match(self._text, self._at):
            self._at = match.end()
            self._pieces.append(self._piece_for(match))
        return "".join(self._pieces)

    def _piece_for(self, match: re.Match[str]) -> str:
        token, inside = match[0], self._nesting[-1]
        is_quoted = inside in (_QUOTED, _HEREDOC)
        is_command = not is_quoted and inside != _ARITHMETIC
        if token[0] == "{":
            return _replace(token, self._variables, '"%s"' if is_command else "%s")
        if token == "\\{" and is_quoted:  # this backslash is literal, and must not come to escape a $
            self._at -= 1
            return "\\\\"
        if self._opens_or_closes(token, is_quoted):
            return token
        if is_command:
            return self._piece_of_command(match)
        if match["word"]:  # here << opens no document, and what follows it is read as usual
            self._at = match.start() + 2
            return "<<"
        return token

    def _opens_or_closes(self, token: str, is_quoted: bool) -> bool:
        """Whether it is a double quote, a backtick or a bracket that counts here. The nesting then follows it."""
        nesting, inside = self._nesting, self._nesting[-1]
        if token == "`" or (token == '"' and inside != _HEREDOC):
            if inside == token:
                nesting.pop()
            else:
                nesting.append(token)
        elif token == "$((" or (token == "((" and not is_quoted):
            nesting += [_ARITHMETIC, _ARITHMETIC]  # one for each closing bracket
        elif token == "$(" or (token == "(" and not is_quoted):
            nesting.append(_ARITHMETIC if inside == _ARITHMETIC else _SUBSHELL)
        elif token == ")" and inside in (_SUBSHELL, _ARITHMETIC):
            nesting.pop()
        else:
            return False
        return True

    def _piece_of_command(self, match: re.Match[str]) -> str:
        """Only here are there single quotes, comments and here-documents."""
        token = match[0]
        if token in _SINGLE_QUOTED:
            return token + self._read_single_quoted(token)
        if token == "#" and (not self._pieces or _ENDS_A_WORD.fullmatch(self._pieces[-1])):
            return token + self._read_comment()
        if token == "\n":
            return token + self._read_heredocs()
        if match["word"]:
            self._heredocs[len(self._pieces)] = match
        return token

    def _read_single_quoted(self, opening: str) -> str:
        """The quotes are closed before each placeholder, and opened again after it."""
        body = _SINGLE_QUOTED[opening].match(self._text, self._at)
        assert body
        self._at = body.end()
        return _replace(body[0], self._variables, f'\'"%s"{opening}')

    def _read_comment(self) -> str:
        comment = self._text[self._at :].partition("\n")[0]
        self._at += len(comment)
        return comment

    def _read_heredocs(self) -> str:
        """Those that the line before opened. An opening may have to change with its document."""
        documents = ""
        for place, opening in self._heredocs.items():
            self._pieces[place], document, self._at = _heredoc(opening, self._text, self._at, self._variables)
            documents += document
        self._heredocs.clear()
        return documents


def _heredoc(opening: re.Match[str], text: str, at: int, variables: Mapping[str, str]) -> tuple[str, str, int]:
    """The opening, the document with its closing line, and where the text goes on."""
    word = opening["word"].strip("'\"\\")
    indent = "\t*" if opening["dash"] else ""
    closing = re.compile(rf"^{indent}{re.escape(word)}$\n?|\Z", re.MULTILINE).search(text, at)
    assert closing
    body = text[at : closing.start()]
    if word == opening["word"]:
        return opening[0], _Scanner(body, variables, inside=_HEREDOC).rewritten() + closing[0], closing.end()
    if _replace(body, variables, "%s") == body:
        return opening[0], body + closing[0], closing.end()
    # A quoted document expands nothing, so unquote it and escape all but the placeholders.
    escaped = _replace(re.sub(r"[\\$`]", r"\\\g<0>", body), variables, "%s")
    return f"<<{opening['dash']}{word}", escaped + closing[0], closing.end()


def as_word(text: str, variables: Mapping[str, str] = {}, *, path: bool = False, glob: bool = False) -> str:
    """Literal text as one shell word. In a path a leading ~ is the home folder; in a glob * ? [ ] match."""
    home = re.match(r"~[\w.-]*(/|$)", text) if path else None
    pieces = re.split(r"((?<!\$)\{\w+\}|[*?]|\[[\w!-]+\])", text[home.end() :] if home else text)
    word, literal = home[0] if home else "", ""
    for position, piece in enumerate(pieces):
        is_variable = position % 2 and piece[0] == "{" and piece[1:-1] in variables
        if is_variable or (position % 2 and glob and piece[0] != "{"):
            word += (literal and quoted_word(literal)) + _replace(piece, variables, '"%s"')
            literal = ""
        else:
            literal += piece
    return word + (literal and quoted_word(literal)) or "''"


def quoted_word(text: str) -> str:
    return shlex.quote(text).replace("\r\n", "\r''\n")  # sbatch refuses a script that holds CR LF
