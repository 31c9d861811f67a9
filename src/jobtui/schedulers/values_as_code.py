"""Where a shell would read a parameter's value as code: in arithmetic, and in text that is handed to a shell again."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Mapping
from itertools import dropwhile, takewhile

from jobtui.model.errors import Problem
from jobtui.model.spec import Spec
from jobtui.model.sweep import countable_axes, names_of
from jobtui.schedulers.placeholders import ARITHMETIC, BARE, HEREDOC, QUOTED, SINGLE_QUOTED, surroundings_in
from jobtui.schedulers.shell_syntax import Command, commands_in, unquoted

# The values that stay as they are when a shell reads them there.
_HARMLESS = {
    ARITHMETIC: re.compile(r"[-+]?(0[xX][\da-fA-F]+|[\d.]+([eE][-+]?\d+)?)", re.ASCII),
    BARE: re.compile(r"[\w@%+=:,./\x80-\U0010ffff-]*"),
    QUOTED: re.compile(r'[^"$`\\]*'),
    SINGLE_QUOTED: re.compile(r"[^']*"),
    HEREDOC: re.compile(r"[^$`\\\n]*"),
}
# bash runs the command in such a value wherever it takes it for a number or a name, also by way of a variable.
_WITHOUT_COMMAND_IN_SUBSCRIPT = re.compile(r"(?!\s*[^[]*\w\[.*(\$\(|`)).*", re.DOTALL)
_EVALUATES = re.compile(r"\(\(|\$\[|\[\[|\w\[|\$\{\w+:[^-=+?]|\b(let|declare|typeset|local|unset|read)\s|\s-v\s")
_SHELL = re.compile(r"(ba|da|a|k|z|t?c)?sh|\$\{?(SHELL|BASH)\}?")
_TAKES_DASH_C = ("su", "runuser", "flock", "script")
_A_WHOLE_COMMAND = re.compile(r"(set -- )?\{\w+\}")  # then the values are commands, and are meant to run
_MOST_DEPTH = 5


def values_read_as_code(spec: Spec) -> Iterator[Problem]:
    values = _typed_values(spec)
    texts = {"command": spec.command, "setup": spec.setup, "cleanup": spec.cleanup}
    for field, text in (texts | {"mpi.node_setup": spec.mpi.node_setup}).items() if values else ():
        rules = {(name, _HARMLESS[place]): place for name, place in _read_again(text, dict.fromkeys(values, ""))}
        if _EVALUATES.search(text):
            rules |= {(name, _WITHOUT_COMMAND_IN_SUBSCRIPT): ARITHMETIC for name in values}
        for (name, harmless), place in rules.items():
            if (bad := next((value for value in values[name] if not harmless.fullmatch(value)), None)) is not None:
                yield Problem(field, _refusal(name, bad, place))
                break


def _refusal(name: str, value: str, place: str) -> str:
    if place == ARITHMETIC:
        return f"the shell's arithmetic would read the value {value[:60]!r} of {name} as code; it takes only numbers"
    return (
        f"a second shell would read the value {value[:60]!r} of {name} as code; "
        f"pass it as an argument, as in sh -c 'echo \"$1\"' sh {{{name}}}"
    )


def _typed_values(spec: Spec) -> dict[str, list[str]]:
    """By parameter. Ranges, repeats and draws give only numbers."""
    values: dict[str, list[str]] = {}
    for key, axis in countable_axes(spec.sweep).items():
        for column, name in enumerate(names_of(key)):
            if typed := [row[column] for row in axis.rows] or [*axis.values, *axis.combinations, *axis.permutations]:
                values[name] = typed
    return values


def _read_again(text: str, names: Mapping[str, str], depth: int = 0) -> Iterator[tuple[str, str]]:
    """Each placeholder whose value a shell would read, with what it stands in there."""
    if "{" not in text or depth > _MOST_DEPTH:
        return
    yield from sorted(found for found in surroundings_in(text, names) if depth or found[1] == ARITHMETIC)
    for command in commands_in(text):
        for code in _code_given_to(command):
            if not _A_WHOLE_COMMAND.fullmatch(code):
                yield from _read_again(code, names, depth + 1)


def _code_given_to(command: Command) -> Iterator[str]:
    words = list(dropwhile(re.compile(r"\w+=|(builtin|command)$").match, map(unquoted, command.words)))
    for place, word in enumerate(words):
        program, arguments = posixpath.basename(word), words[place + 1 :]
        if program == "ssh" or (place == 0 and program in ("eval", "trap", "watch", "parallel")):
            yield " ".join(takewhile(lambda argument: not argument.startswith(":::"), arguments))
        elif _SHELL.fullmatch(program) and any(re.fullmatch(r"-\w*c\w*", each) for each in _options(arguments)):
            yield from arguments[len(_options(arguments)) :][:1]
        elif word == "--wrap" or (word == "-c" and words[0] in _TAKES_DASH_C):
            yield from arguments[:1]
        elif word.startswith("--wrap="):
            yield word.partition("=")[2]
    if _reads_code(command) or (command.reader and _reads_code(command.reader)):
        yield from [*command.documents, *map(unquoted, command.stdin)]
    if command.reader and _reads_code(command.reader) and words[:1] in (["echo"], ["printf"]):
        yield " ".join(words[1:])


def _options(arguments: list[str]) -> list[str]:
    """Of a shell, with the words that belong to them, as in -eo pipefail."""
    options: list[str] = []
    for argument in arguments:
        if not (argument.startswith(("-", "+")) or (options and re.fullmatch(r"[-+]\w*[oO]", options[-1]))):
            break
        options.append(argument)
    return options


def _reads_code(command: Command) -> bool:
    """Whether it runs its standard input."""
    words = [posixpath.basename(unquoted(word)) for word in command.words]
    shells = [words[place + 1 :] for place, word in enumerate(words) if _SHELL.fullmatch(word)]
    has_no_script = any(_options(arguments) == arguments or "-s" in arguments for arguments in shells)
    return has_no_script or words[:1] in (["ssh"], ["sbatch"])
