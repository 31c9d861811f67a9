"""What a job's setup does: which of it only shapes the environment, and whether it installs packages."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from jobtui.model.shell_syntax import Command, commands_in, unquoted
from jobtui.model.sweep import PLACEHOLDER

_SHAPES = re.compile(
    r"(module|ml|export|unset|source|\.|eval|umask)( |$)|spack (load|env activate) |(conda|mamba|micromamba) activate "
    r"|(\w+=\S* ?)+$"
)
_ASKS = re.compile(
    r"(\[|test|true|:|command -v|type|which|hostname|uname|id|whoami|nproc|pwd|dirname|readlink|realpath)( |$)"
    r"|conda info |\S+ (shell.(bash )?hook|init -|shellenv)|spack (location|load) "
)
_PIP_INSTALL = r"(\S*/)?(pip[\d.]*|uv pip|python[\d.]* -m pip)( -\S+)* install\b"
_INSTALLS = re.compile(
    rf"{_PIP_INSTALL}|(\S*/)?(python[\d.]* -m (venv|virtualenv)|virtualenv|uv (venv|sync)|pixi install|poetry install"
    r"|(conda|mamba|micromamba)( env)? (create|install|update))\b"
)
_OWN_FOLDER = re.compile(r"(\.|\.?\.?/?[^/:@=<>$~]+/|\./[^[]*)(\[.*\])?")


def for_installers(setup: str) -> str:
    """The statements that load modules and set variables. The rest is a task's own work, and no build may run it."""
    kept = []
    for statement, commands in _statements(setup):
        lines = list(map(_line, commands))
        is_harmless = all(_SHAPES.match(line) or _ASKS.match(line) for line in lines)
        if not is_harmless or re.search(r"\b(while|until)\b", statement):
            first = setup[commands[0].start : commands[0].end] if commands else ""
            is_plain = (
                first and statement.startswith(first) and _SHAPES.match(lines[0]) and len(commands_in(first)) == 1
            )
            statement = first if is_plain else ""
        if any(map(_SHAPES.match, lines)) and statement and not PLACEHOLDER.search(re.sub(r"\$\{", "", statement)):
            kept.append(f"{statement} || exit" if re.match(r"(module|ml) ", statement) else statement)
    return "\n".join(kept)


def installs_packages(setup: str) -> bool:
    return any(_INSTALLS.match(_line(command)) for command in commands_in(setup))


def installed_folders(setup: str) -> list[str]:
    """The folders below the working folder that it installs as packages."""
    folders = []
    for command in commands_in(setup):
        if re.match(_PIP_INSTALL, _line(command)):
            words = list(map(unquoted, command.words))
            before = dict(zip(words[1:], words, strict=False))
            named = (
                word for word in words if not re.fullmatch(r"-[ftr]|--(find-links|target|prefix)", before.get(word, ""))
            )
            folders += [found[1] for word in named if (found := _OWN_FOLDER.fullmatch(word)) and before.get(word)]
        elif re.match(r"(uv sync|poetry install)\b", _line(command)):
            folders.append(".")
    return list(dict.fromkeys(map(posixpath.normpath, folders)))


def _line(command: Command) -> str:
    return " ".join(re.sub(r"\s", "_", unquoted(word)) for word in command.words)


def _statements(text: str) -> Iterator[tuple[str, list[Command]]]:
    """Each outermost one, with its simple commands, also those within a word."""
    commands = sorted(commands_in(text), key=lambda command: (command.start, -command.end))
    start = end = 0
    simple: list[Command] = []
    for command in commands:
        is_joined = command.start < end or re.search(r"&&|\|", re.sub("#.*", "", text[end : command.start]))
        if not is_joined:
            yield text[start:end], simple
            start, simple = command.start, []
        end = max(end, command.end)
        if command.function:  # its name stands before its start, so it cannot be taken along
            simple.append(Command(command.start, command.end, ["function"]))
        elif command.words:
            simple.append(command)
    yield text[start:end], simple
