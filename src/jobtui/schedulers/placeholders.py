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
_QUOTED_TEXT = {"'": re.compile(r"[^']*'?"), "$'": re.compile(r"(?:[^'\\]|\\.)*'?", re.DOTALL)}
_ENDS_A_WORD = re.compile(r"[ \t;&|`]|\$?\(|\n.*", re.DOTALL)  # a line break carries its here-documents
_AFTER_BACKSLASHES = re.compile(rf"(?<!\\)(\\*){PLACEHOLDER.pattern}", re.ASCII)
# What a placeholder may stand in.
BARE, SINGLE_QUOTED, QUOTED, HEREDOC, ARITHMETIC = "", "'", '"', "<<", "(("
_SUBSHELL = "("


def variables_for(names: tuple[str, ...]) -> dict[str, str]:
    return {"index": "JOBTUI_INDEX"} | {name: f"PARAM_{name}" for name in names}


def _replace(text: str, variables: Mapping[str, str], form: str) -> str:
    """A backslash keeps the braces, for a program that has a use for them itself."""

    def replaced(match: re.Match[str]) -> str:
        backslashes, name = match.groups()
        if name not in variables:
            return match[0]
        return match[0][1:] if len(backslashes) % 2 else backslashes + form % f"${{{variables[name]}}}"

    return _AFTER_BACKSLASHES.sub(replaced, text)


def in_shell_text(text: str, variables: Mapping[str, str]) -> str:
    return _Scanner(text, variables).rewritten()


def surroundings_in(text: str, variables: Mapping[str, str]) -> set[tuple[str, str]]:
    """Each placeholder's name, with what it stands in."""
    scanner = _Scanner(text, variables)
    scanner.rewritten()
    return scanner.found


class _Scanner:
    """Follows the shell's quoting just far enough to know what surrounds each placeholder."""

    def __init__(self, text: str, variables: Mapping[str, str], inside: str = "") -> None:
        self._text, self._variables = text, variables
        self._at = 0  # where the next token starts
        self._nesting = [inside]  # what is open, the innermost last
        self._pieces: list[str] = []  # the result so far, one for each token
        self._heredocs: dict[int, re.Match[str]] = {}  # the openings on this line, by their place among the pieces
        self.found: set[tuple[str, str]] = set()

    def rewritten(self) -> str:
        while match := _TOKEN.match(self._text, self._at):
            self._at = match.end()
            self._pieces.append(self._piece_for(match))
        return "".join(self._pieces)

    def _piece_for(self, match: re.Match[str]) -> str:
        token, inside = match[0], self._nesting[-1]
        is_quoted = inside in (QUOTED, HEREDOC)
        is_command = not is_quoted and inside != ARITHMETIC
        if token[0] == "{":
            self._note(token, inside if is_quoted else BARE)
            return _replace(token, self._variables, '"%s"' if is_command else "%s")
        if token == "\\{" and is_quoted:
            escaped = PLACEHOLDER.match(self._text, self._at - 1)
            return "{" if escaped and escaped[1] in self._variables else token
        if self._opens_or_closes(token, is_quoted):
            return token
        if is_command:
            return self._piece_of_command(match)
        if match["word"]:  # here << opens no document, and what follows it is read as usual
            self._at = match.start() + 2
            return "<<"
        return token

    def _note(self, text: str, surrounding: str) -> None:
        is_reckoned = next(each for each in [*reversed(self._nesting), BARE] if each != QUOTED) == ARITHMETIC
        for backslashes, name in _AFTER_BACKSLASHES.findall(text):
            if name in self._variables and not len(backslashes) % 2:
                self.found.add((name, ARITHMETIC if is_reckoned else surrounding))

    def _opens_or_closes(self, token: str, is_quoted: bool) -> bool:
        """Whether it is a double quote, a backtick or a bracket that counts here. The nesting then follows it."""
        nesting, inside = self._nesting, self._nesting[-1]
        if token == "`" or (token == '"' and inside != HEREDOC):
            if inside == token:
                nesting.pop()
            else:
                nesting.append(token)
        elif token == "$((" or (token == "((" and not is_quoted):
            nesting += [ARITHMETIC, ARITHMETIC]  # one for each closing bracket
        elif token == "$(" or (token == "(" and not is_quoted):
            nesting.append(ARITHMETIC if inside == ARITHMETIC else _SUBSHELL)
        elif token == ")" and inside in (_SUBSHELL, ARITHMETIC):
            nesting.pop()
        else:
            return False
        return True

    def _piece_of_command(self, match: re.Match[str]) -> str:
        """Only here are there single quotes, comments and here-documents."""
        token = match[0]
        if token in _QUOTED_TEXT:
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
        body = _QUOTED_TEXT[opening].match(self._text, self._at)
        assert body
        self._at = body.end()
        self._note(body[0], SINGLE_QUOTED)
        return _replace(body[0], self._variables, f'\'"%s"{opening}')

    def _read_comment(self) -> str:
        comment = self._text[self._at :].partition("\n")[0]
        self._at += len(comment)
        return comment

    def _read_heredocs(self) -> str:
        """Those that the line before opened. An opening may have to change with its document."""
        documents = ""
        for place, opening in self._heredocs.items():
            self._pieces[place], document = self._read_heredoc(opening)
            documents += document
        self._heredocs.clear()
        return documents

    def _read_heredoc(self, opening: re.Match[str]) -> tuple[str, str]:
        """The opening, and the document with its closing line."""
        word = opening["word"].strip("'\"\\")
        indent = "\t*" if opening["dash"] else ""
        closing = re.compile(rf"^{indent}{re.escape(word)}$\n?|\Z", re.MULTILINE).search(self._text, self._at)
        assert closing
        body, self._at = self._text[self._at : closing.start()], closing.end()
        if word == opening["word"]:
            inner = _Scanner(body, self._variables, inside=HEREDOC)
            document = inner.rewritten()
            self.found |= inner.found
            return opening[0], document + closing[0]
        self._note(body, HEREDOC)
        # A quoted document expands nothing, so unquote it and escape all but the placeholders.
        first, *rest = _replace(body, self._variables, "\0%s\0").split("\0")
        if not rest:
            return opening[0], first + closing[0]
        pieces = [piece if n % 2 else re.sub(r"[\\$`]", r"\\\g<0>", piece) for n, piece in enumerate([first, *rest])]
        return f"<<{opening['dash']}{word}", "".join(pieces) + closing[0]


def as_word(text: str, variables: Mapping[str, str] = {}, *, path: bool = False, glob: bool = False) -> str:
    """Literal text as one shell word. In a path a leading ~ is the home folder; in a glob * ? [ ] match."""
    home = re.match(r"~[\w.-]*(/|$)", text) if path else None
    pieces = re.split(r"((?<!\$)\{\w+\}|[*?]|\[[\w!-]+\])", text[home.end() :] if home else text)
    word, literal = home[0] if home else "", ""
    for position, piece in enumerate(pieces):
        is_variable = position % 2 and piece[0] == "{" and piece[1:-1] in variables
        if is_variable and not path and (len(literal) - len(literal.rstrip("\\"))) % 2:
            literal = literal[:-1] + piece
        elif is_variable or (position % 2 and glob and piece[0] != "{"):
            word += (literal and quoted_word(literal)) + _replace(piece, variables, '"%s"')
            literal = ""
        else:
            literal += piece
    return word + (literal and quoted_word(literal)) or "''"


def quoted_word(text: str) -> str:
    return shlex.quote(text).replace("\r\n", "\r''\n")  # sbatch refuses a script that holds CR LF
