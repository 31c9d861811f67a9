"""Finding the commands, pipes and words in shell text, by the grammar of sh and bash. It runs nothing."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

_BLANK = re.compile(r"(?:[ \t]|\\\n)*(?:#[^\n]*)?")
_OPERATOR = re.compile(r";;&|;;|;&|&&|\|\||\|&|&(?!>)|[;|()\n]")
_REDIRECTION = re.compile(r"\d*(?:<<<|<<-|<<|&>>?|[<>]&|>>|>\||<>|[<>](?!\())")
_BARE_WORD = re.compile(r"[^\s;&|()<>]+")
_PLAIN = re.compile(r"""[^\s;&|()<>\\'"`$]+|[^\S \t\n]|\\.?|\$'(?:[^'\\]|\\.)*'|'[^']*'""", re.DOTALL)
_PLAIN_IN_QUOTES = re.compile(r'[^\\"`$]+|\\.', re.DOTALL)
_BACKTICKS = re.compile(r"`((?:[^`\\]|\\.)*)`", re.DOTALL)
_EMPTY_BRACKETS = re.compile(r"\([ \t]*\)")
_CLOSING_WORD = {"{": "}", "if": "fi", "while": "done", "until": "done"}
_BETWEEN_COMMANDS = {";", "&", "&&", "||", "\n", "then", "elif", "else", "do", "!", "time"}
_DECLARE = ("export", "declare", "typeset", "local", "readonly")
_NEED_WORDS = ("cd", "pushd", "[", "test")
_ENDS_OF_A_BRANCH = (";;", ";&", ";;&", "esac")


@dataclass
class Command:
    start: int
    end: int = 0
    words: list[str] = field(default_factory=list)  # as they are written; none for a compound command
    stdin: list[str] = field(default_factory=list)  # here-strings as they are written
    documents: list[str] = field(default_factory=list)  # the bodies of its here-documents
    reader: Command | None = None  # the next command of its pipe
    function: str = ""  # whose body it is


class Word(NamedTuple):
    start: int
    end: int
    is_needed: bool  # without it, its neighbours would mean something else
    is_declared: bool = False  # it follows `export` or the like


class _Document(NamedTuple):
    command: Command
    last_line: re.Pattern[str]


class _Unreadable(Exception):
    pass


def commands_in(text: str) -> list[Command]:
    """Nested ones too. None are found in text that is not well formed, which is left for the shell to refuse."""
    parser = _Parser(text)
    with suppress(_Unreadable, RecursionError):
        parser.read_list("")
        return parser.commands
    return []


def words_in(text: str) -> list[Word] | None:
    """Nested ones too. None for text that is not well formed."""
    parser = _Parser(text)
    with suppress(_Unreadable, RecursionError):
        parser.read_list("")
        return parser.words
    return None


def unquoted(word: str) -> str:
    """The word as a program gets it, but with nothing expanded."""

    def bare(piece: re.Match[str]) -> str:
        escaped, single, double = piece.groups()
        if double is not None:
            return re.sub(r'\\([\\"$`])', r"\1", double)
        return escaped or single

    return re.sub(r"""\\([^{])|\$?'([^']*)'|"((?:[^"\\]|\\.)*)\"""", bare, word, flags=re.DOTALL)


class _Parser:
    def __init__(self, text: str) -> None:
        self.text, self.at = text, 0
        self.commands: list[Command] = []
        self.words: list[Word] = []
        self._open_documents: list[_Document] = []

    def _take(self, pattern: re.Pattern[str]) -> str:
        match = pattern.match(self.text, self.at)
        self.at = match.end() if match else self.at
        return match[0] if match else ""

    def _peek(self) -> str:
        """The next operator, or the next word as far as it is plain. Empty at the end of the text."""
        self._take(_BLANK)
        match = _OPERATOR.match(self.text, self.at) or _BARE_WORD.match(self.text, self.at)
        return match[0] if match else self.text[self.at : self.at + 1]

    def _skip(self, token: str) -> None:
        if self._peek() != token:
            raise _Unreadable
        self.at += len(token)
        if token == "\n":
            self._read_documents()

    def _skip_line_breaks(self) -> None:
        while self._peek() == "\n":
            self._skip("\n")

    def _read_documents(self) -> None:
        for command, last_line in self._open_documents:
            closing = last_line.search(self.text, self.at)
            assert closing
            command.documents.append(self.text[self.at : closing.start()])
            self.at = closing.end()
        self._open_documents.clear()

    def read_list(self, *closers: str) -> str:
        """Returns the one of `closers` that ended it."""
        while (token := self._peek()) not in closers:
            if token in _BETWEEN_COMMANDS:
                self._skip(token)
                if token == "time" and self._peek() == "-p":
                    self._skip("-p")
            else:
                self._read_pipe()
        self._skip(token)
        return token

    def _read_pipe(self) -> None:
        command = self._read_command()
        while (token := self._peek()) in ("|", "|&"):
            self._skip(token)
            self._skip_line_breaks()
            command.reader = self._read_command()
            command = command.reader

    def _read_command(self) -> Command:
        self._peek()
        command = Command(self.at)
        is_compound = self._read_compound()
        command.end = self.at
        while (token := self._peek()) and not _OPERATOR.fullmatch(token):
            if redirection := self._take(_REDIRECTION):
                self._read_target(command, redirection)
            elif is_compound:
                break
            else:
                program = "".join(command.words[:1])
                command.words.append(self._read_word(program in _NEED_WORDS, program in _DECLARE))
            command.end = self.at
        if len(command.words) == 1 and self._take(_EMPTY_BRACKETS):
            return self._read_body(command.words[0])
        if command.end == command.start:
            raise _Unreadable
        self.commands.append(command)
        return command

    def _read_body(self, function: str) -> Command:
        self._skip_line_breaks()
        body = self._read_command()
        body.function = function
        return body

    def _read_target(self, command: Command, redirection: str) -> None:
        self._peek()
        word = self._read_word()
        if redirection.endswith("<<<"):
            command.stdin.append(word)
        elif "<<" in redirection:
            indent = "\t*" if redirection.endswith("-") else ""
            last_line = re.compile(rf"^{indent}{re.escape(unquoted(word))}$\n?|\Z", re.MULTILINE)
            self._open_documents.append(_Document(command, last_line))

    def _read_compound(self) -> bool:
        token = self._peek()
        if self.text.startswith("((", self.at):
            self._read_brackets("(", ")")
        elif token in (*_CLOSING_WORD, "("):
            self._skip(token)
            self.read_list(_CLOSING_WORD.get(token, ")"))
        elif token in ("for", "select"):
            self._read_loop(token)
        elif token == "case":
            self._read_case()
        elif token == "[[":
            self._read_until("]]")
        elif token == "function":
            self._skip(token)
            self._skip(name := self._peek())
            self._peek()
            self._take(_EMPTY_BRACKETS)
            self._read_body(name)
        else:
            return False
        return True

    def _read_loop(self, opening: str) -> None:
        self._skip(opening)
        if self._peek() == "(":
            self._read_brackets("(", ")")
        while self._peek() not in (";", "\n", "do"):
            self._read_word(is_needed=False)
        self.read_list("done")

    def _read_case(self) -> None:
        self._skip("case")
        self._peek()
        self._read_word()
        self._skip_line_breaks()
        self._skip("in")
        self._skip_line_breaks()
        while self._peek() != "esac":
            self._read_until(")")
            if self.read_list(*_ENDS_OF_A_BRANCH) == "esac":
                return
            self._skip_line_breaks()
        self._skip("esac")

    def _read_until(self, closer: str, is_needed: bool = True) -> None:
        """A test or a pattern, in which | is no pipe."""
        while (token := self._peek()) != closer:
            if _OPERATOR.fullmatch(token) or token in ("<", ">"):
                self._skip(token)
            else:
                self._read_word(is_needed)
        self._skip(closer)

    def _read_word(self, is_needed: bool = True, is_declared: bool = False) -> str:
        start = self.at
        while self._take(_PLAIN) or self._read_quoted() or self._read_expansion() or self._read_attached(start):
            pass
        if self.at == start:
            raise _Unreadable
        self.words.append(Word(start, self.at, is_needed, is_declared))
        return self.text[start : self.at]

    def _read_attached(self, start: int) -> bool:
        """Brackets that belong to a word: <(command), name=(a b) and @(a|b)."""
        if self.text.startswith(("<(", ">("), self.at):
            self.at += 2
            self.read_list(")")
        elif not self.text.startswith("(", self.at) or self.at == start or self.text[self.at - 1] not in "=?*+@!":
            return False
        elif self.text[self.at - 1] == "=":
            self._read_until(")", is_needed=False)
        else:
            self._read_brackets("(", ")")
        return True

    def _read_quoted(self) -> bool:
        if not self.text.startswith('"', self.at):
            return False
        self.at += 1
        while self._take(_PLAIN_IN_QUOTES) or self._read_expansion():
            pass
        if not self.text.startswith('"', self.at):
            raise _Unreadable
        self.at += 1
        return True

    def _read_expansion(self) -> bool:
        if self.text.startswith("`", self.at):
            self._read_backticks()
            return True
        if not self.text.startswith("$", self.at):
            return False
        self.at += 1
        if self.text.startswith("((", self.at):
            self._read_brackets("(", ")")
        elif self.text.startswith("{", self.at):
            self._read_brackets("{", "}")
        elif self.text.startswith("(", self.at):
            self.at += 1
            self.read_list(")")
        return True

    def _read_backticks(self) -> None:
        start = self.at + 1
        if not (quoted := self._take(_BACKTICKS)):
            raise _Unreadable
        if not re.search(r'\\[`\\"]', quoted):  # else the shell reads another text than stands here
            inner = _Parser(self.text[: self.at - 1])
            inner.at = start
            inner.read_list("")
            self.commands += inner.commands
            self.words += inner.words

    def _read_brackets(self, opening: str, closing: str) -> None:
        """From an opening bracket to its partner."""
        depth = 0
        while self.at < len(self.text):
            if self._read_quoted() or self._read_expansion():
                continue
            if self.text[self.at] in "\\'" and self._take(_PLAIN):
                continue
            depth += {opening: 1, closing: -1}.get(self.text[self.at], 0)
            self.at += 1
            if not depth:
                return
        raise _Unreadable
