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
_QUOTED, _HEREDOC, _ARITHMETIC = '"', "<<", "(("


def variables_for(names: tuple[str, ...]) -> dict[str, str]:
    return {"index": "JOBTUI_INDEX"} | {name: f"PARAM_{name}" for name in names}


def _replace(text: str, variables: Mapping[str, str], form: str) -> str:
    return PLACEHOLDER.sub(lambda m: form % f"${{{variables[m[1]]}}}" if m[1] in variables else m[0], text)


def in_shell_text(text: str, variables: Mapping[str, str], start: str = "") -> str:
    """Follows the shell's quoting just far enough to know what surrounds each placeholder."""
    out: list[str] = []
    nesting = [start]
    heredocs: list[tuple[int, re.Match[str]]] = []
    at = 0
    while match := _TOKEN.match(text, at):
        token, inside, at = match[0], nesting[-1], match.end()
        is_quoted = inside in (_QUOTED, _HEREDOC)
        if token[0] == "{":
            token = _replace(token, variables, "%s" if is_quoted or inside == _ARITHMETIC else '"%s"')
        elif token == "\\{" and is_quoted:  # this backslash is literal, and must not come to escape a $
            token, at = "\\\\", at - 1
        elif token == "`" or (token == '"' and inside != _HEREDOC):
            nesting.pop() if inside == token else nesting.append(token)
        elif token in ("$(", "$((") or (token in ("(", "((") and not is_quoted):
            nesting += [_ARITHMETIC] * 2 if token.endswith("((") else [_ARITHMETIC if inside == _ARITHMETIC else "("]
        elif is_quoted or (inside == _ARITHMETIC and token != ")"):
            if match["word"]:
                token, at = "<<", match.start() + 2
        elif token == ")" and inside in ("(", _ARITHMETIC):
            nesting.pop()
        elif token in _SINGLE_QUOTED and (body := _SINGLE_QUOTED[token].match(text, at)):
            token, at = token + _replace(body[0], variables, f'\'"%s"{token}'), body.end()
        elif token == "#" and (not out or _ENDS_A_WORD.fullmatch(out[-1])):
            comment = text[at:].partition("\n")[0]
            token, at = token + comment, at + len(comment)
        elif match["word"]:
            heredocs.append((len(out), match))
        elif token == "\n":
            for position, opening in heredocs:
                out[position], document, at = _heredoc(opening, text, at, variables)
                token += document
            heredocs.clear()
        out.append(token)
    return "".join(out)


def _heredoc(opening: re.Match[str], text: str, at: int, variables: Mapping[str, str]) -> tuple[str, str, int]:
    """The opening, the document with its closing line, and where the text goes on."""
    word = opening["word"].strip("'\"\\")
    indent = "\t*" if opening["dash"] else ""
    closing = re.compile(rf"^{indent}{re.escape(word)}$\n?|\Z", re.MULTILINE).search(text, at)
    assert closing
    body = text[at : closing.start()]
    if word == opening["word"]:
        return opening[0], in_shell_text(body, variables, _HEREDOC) + closing[0], closing.end()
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
