"""What a job's setup does: which of it only shapes the environment, and whether it installs packages."""

from __future__ import annotations

import posixpath
import re

from jobtui.model.shell_syntax import Command, commands_in, unquoted
from jobtui.model.sweep import PLACEHOLDER

_SHAPES = re.compile(
    r"(module|ml|export|unset|source|\.|eval|umask)( |$)|spack (load|env activate) |(conda|mamba|micromamba) activate "
    r"|(\w+=\S* ?)+$"
)
_ASKS = re.compile(
    r"(\[|test|true|:|command -v|type|which|hostname|uname|id|whoami|nproc|pwd|dirname|readlink|realpath)( |$)"
    r"|(cat|grep|head|tail|cut|tr|echo|conda info) |\S+ (shell.(bash )?hook|init -|shellenv)|spack (location|load) "
)
_WRITES = re.compile(r">(?!>?\s*/dev/null|&\d)")
_PIP_INSTALL = r"(\S*/)?(pip[\d.]*|uv pip|python[\d.]* -m pip)( -\S+)* install\b"
_INSTALLS = re.compile(
    rf"{_PIP_INSTALL}|(\S*/)?(python[\d.]* -m (venv|virtualenv)|virtualenv|uv (venv|sync)|pixi install|poetry install"
    r"|(conda|mamba|micromamba)( env)? (create|install|update))\b"
)
_OWN_FOLDER = re.compile(r"(\.|\.?\.?/?[^/:@=<>$~]+/|\./[^[]*)(\[.*\])?")


def for_installers(setup: str) -> str:
    """The statements that load modules and set variables. The rest is a task's own work, and no build may run it."""
    kept = []
    for start, end, commands in _statements(setup):
        outermost = [each for each in commands if not any(_is_within(each, other) for other in commands)]
        harmless = [each for each in outermost if _is_harmless(setup, each, commands)]
        may_not_end = re.search(r"\b(while|until)\b", setup[start:end])
        if (
            may_not_end
            or any(each.documents for each in commands)
            or not any(_SHAPES.match(_line(each)) for each in harmless)
        ):
            continue
        statement = setup[start:end]
        for command in reversed([each for each in outermost if each not in harmless]):
            statement = f"{statement[: command.start - start]}:{statement[command.end - start :]}"
        kept.append(f"{statement} || exit" if re.match(r"(module|ml) ", statement) else statement)
    return "\n".join(kept)


def _is_within(command: Command, other: Command) -> bool:
    return other.start < command.start < other.end


def _is_harmless(setup: str, command: Command, neighbours: list[Command]) -> bool:
    text = setup[command.start : command.end]
    if PLACEHOLDER.search(text.replace("${", "")) or _WRITES.search(re.sub(r"'[^']*'|\"[^\"$]*\"", "", text)):
        return False
    lines = [_line(each) for each in neighbours if each is command or _is_within(each, command)]
    return all(_SHAPES.match(line) or _ASKS.match(line) for line in lines)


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


def _statements(text: str) -> list[tuple[int, int, list[Command]]]:
    """Each outermost one's span, with its simple commands, also those within a word. Functions are left out."""
    statements: list[list[Command]] = []
    end = 0
    for command in sorted(commands_in(text), key=lambda command: (command.start, -command.end)):
        is_joined = command.start < end or re.search(r"&&|\|", re.sub("#.*", "", text[end : command.start]))
        if not (is_joined and statements):
            statements.append([])
        statements[-1].append(command)
        end = max(end, command.end)
    return [
        (commands[0].start, max(each.end for each in commands), [each for each in commands if each.words])
        for commands in statements
        if not any(each.function for each in commands)
    ]
