"""Where a shell would read a parameter's value as code: in arithmetic, and in text that is handed to a shell again."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Mapping
from itertools import dropwhile, takewhile

from jobtui.model.errors import Problem
from jobtui.model.shell_syntax import Command, commands_in, unquoted
from jobtui.model.spec import Spec
from jobtui.model.sweep import countable_axes, names_of
from jobtui.schedulers.placeholders import ARITHMETIC, BARE, HEREDOC, QUOTED, SINGLE_QUOTED, surroundings_in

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
_EVALUATES = re.compile(
    r"\(\(|\$\[|\[\[|\w\[|\$\{(!|[\w@*]+:[^-=+?])|\b(S?RANDOM|OPTIND|SECONDS)=|"
    r"\b(let|declare|typeset|local|unset|read)\s|\s-v\s"
)
_SHELL = re.compile(r"(ba|da|a|k|z|t?c)?sh|\$\{?(SHELL|BASH)\}?")
_DASH_C = re.compile(r"-\w*c\w*|--command")
_TAKES_DASH_C = {"su", "runuser", "flock", "script", "sg"}
_A_WHOLE_COMMAND = re.compile(r"(set -- )?\{\w+\}")  # then the values are commands, and are meant to run
_ASSIGNMENT = re.compile(r"(\w+)\+?=(.*)", re.DOTALL)
_EXPANSION = re.compile(r"""'[^']*'|\\.|"(?:[^"\\]|\\.)*"|\$\{\w+\}|\$[\w@*]\w*""", re.DOTALL)
_VARIABLE = re.compile(r"\\.|\$\{(\w+)\}|\$([\w@*]\w*)", re.DOTALL)
_MOST_DEPTH = 5
_MOST_EXPANDED = 10_000  # characters of a variable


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
    if not re.search(r"\{|PARAM_", text) or depth > _MOST_DEPTH:
        return
    yield from sorted(found for found in surroundings_in(text, names) if depth or found[1] == ARITHMETIC)
    commands = commands_in(text)
    variables = _variables_with_values(commands, names)
    for command in commands:
        for code in _code_given_to(command, variables):
            if not _A_WHOLE_COMMAND.fullmatch(code):
                yield from _read_again(code, names, depth + 1)


def _variables_with_values(commands: list[Command], names: Mapping[str, str]) -> dict[str, str]:
    """The text of each variable that holds a placeholder, a function's arguments among them."""
    variables = {f"PARAM_{name}": f"{{{name}}}" for name in names}
    functions = {command.function for command in commands}
    for command in commands:
        for word in command.words:
            if (assignment := _ASSIGNMENT.fullmatch(word)) and "{" in (text := _expanded(assignment[2], variables)):
                variables[assignment[1]] = text[:_MOST_EXPANDED]
        if command.words and command.words[0] in functions:
            arguments = [_expanded(word, variables) for word in command.words[1:]]
            variables |= {str(n): text for n, text in enumerate(arguments, 1) if "{" in text}
            variables |= dict.fromkeys("@*", " ".join(arguments))
    return variables


def _expanded(word: str, variables: Mapping[str, str]) -> str:
    """The word as a program gets it, with those variables filled in."""

    def filled(piece: re.Match[str]) -> str:
        def value(variable: re.Match[str]) -> str:
            text = variables.get(variable[1] or variable[2] or "")
            return variable[0] if text is None else re.sub(r'([\\"])', r"\\\1", text)

        if piece[0][0] in "'\\":
            return piece[0]
        text = _VARIABLE.sub(value, piece[0])
        return text if piece[0][0] == '"' else f'"{text}"'

    return unquoted(_EXPANSION.sub(filled, word))


def _code_given_to(command: Command, variables: Mapping[str, str]) -> Iterator[str]:
    expanded = (_expanded(word, variables) for word in command.words)
    words = list(dropwhile(re.compile(r"\w+=|(builtin|command)$").match, expanded))
    for place, word in enumerate(words):
        program, arguments = posixpath.basename(word), words[place + 1 :]
        if program == "ssh" or (place == 0 and program in ("eval", "trap", "watch", "parallel")):
            yield " ".join(takewhile(lambda argument: not argument.startswith(":::"), arguments))
        elif _SHELL.fullmatch(program) and any(map(_DASH_C.fullmatch, _options(arguments))):
            yield from arguments[len(_options(arguments)) :][:1]
        elif (_SHELL.fullmatch(program) or word in (".", "source")) and arguments and arguments[0].startswith("<("):
            yield arguments[0][2:-1]
        elif word == "--wrap" or (_DASH_C.fullmatch(word) and not _TAKES_DASH_C.isdisjoint(words[:place])):
            yield from arguments[:1]
        elif word.startswith("--wrap="):
            yield word.partition("=")[2]
    is_read_as_code = any(map(_reads_code, _readers(command)))
    if _reads_code(command) or is_read_as_code:
        yield from [*command.documents, *(_expanded(word, variables) for word in command.stdin)]
    if is_read_as_code and words[:1] in (["echo"], ["printf"]):
        is_whole = not any(reader.words[:1] == ["xargs"] for reader in _readers(command))
        yield " ".join(words[1:] if is_whole else words)


def _readers(command: Command) -> Iterator[Command]:
    while command.reader:
        yield (command := command.reader)


def _options(arguments: list[str]) -> list[str]:
    """Of a shell, with the words that belong to them, as in -eo pipefail."""
    options: list[str] = []
    for argument in arguments:
        if not (
            argument.startswith(("-", "+"))
            or (options and re.fullmatch(r"[-+]\w*[oO]|--rcfile|--init-file", options[-1]))
        ):
            break
        options.append(argument)
    return options


def _reads_code(command: Command) -> bool:
    """Whether it runs its standard input."""
    words = [posixpath.basename(unquoted(word)) for word in command.words]
    shells = [words[place + 1 :] for place, word in enumerate(words) if _SHELL.fullmatch(word)]
    has_no_script = any(_options(each) == each or "-s" in each or "stdin" in each for each in shells)
    return has_no_script or (bool(shells) and _fills_in_code(words)) or words[:1] in (["ssh"], ["sbatch"])


def _fills_in_code(words: list[str]) -> bool:
    """Whether it is an xargs that puts each line into a longer word, as in xargs -I% sh -c 'echo %'."""
    option = re.search(r"^xargs\b.* -I ?(\S+)", " ".join(words))
    return bool(option and any(option[1] in word and " " in word for word in words))
