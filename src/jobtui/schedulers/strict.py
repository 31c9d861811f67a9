"""Shell text made ready for `set -e -o pipefail`, with the functions of runtime/strict.sh.

A shell has no option that tells a writer which SIGPIPE ended from one that failed, so each writer is wrapped.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from jobtui.model.shell_syntax import Command, commands_in

# formats/jobscript takes these out again.
_AS_WRITER = ("{ ${jobtui_pipe-}; (${jobtui_write-}; ", "); ${jobtui_piped-}; }")
_AS_FOREIGN = ("{ ${jobtui_relax-}; ", "; ${jobtui_resume-}; }")
# All that a script without pipes needs of strict.sh.
RELAXING_ALONE = """\
jobtui_relax() { jobtui_relaxed=$-:${jobtui_relaxed:-}; set +e; } # for shell code that is not written for set -e
jobtui_resume() {
  set -- "$?" "${jobtui_relaxed%%:*}"; jobtui_relaxed=${jobtui_relaxed#*:}
  case $2 in *e*) set -e ;; esac; return "$1"
}; jobtui_relax=jobtui_relax jobtui_resume=jobtui_resume"""
# They run other people's shell code in this shell, and it is not written for those options.
_FOREIGN = re.compile(r"\.|source|module|ml|(micro)?mamba|conda|spack|workon|deactivate|pyenv|nvm|use|lsetup")
_DOCUMENT = re.compile(r"(?<!<)<<(?!<)")
_NEEDS_ITS_SHELL = re.compile(r"jobs\b|[^;\n]*(\$\?|PIPESTATUS)")  # a wrapper would hide its jobs or its status


def with_strict_rules(text: str) -> str:
    insertions = sorted(each for command in commands_in(text) for each in _insertions(command, text))
    pieces, at = [], 0
    for place, _, inserted in insertions:
        pieces += [text[at:place], inserted]
        at = place
    return "".join([*pieces, text[at:]])


def has_pipe(strict_text: str) -> bool:
    return any(command.reader for command in commands_in(strict_text))


def relaxes(strict_text: str) -> bool:
    return _AS_FOREIGN[0] in strict_text


def _insertions(command: Command, text: str) -> Iterator[tuple[int, int, str]]:
    """Each with its place in the text, and its order among those at one place."""
    # Inside $(...) or a function, bash 5.2 drops the ; after a here-document.
    is_fragile = "(" in text[: command.start] and _DOCUMENT.search(text, command.start, command.end)
    if command.reader and not (is_fragile or _NEEDS_ITS_SHELL.match(text, command.start, command.end)):
        yield command.start, 0, _AS_WRITER[0]
        yield command.end, 1, _AS_WRITER[1]
    if _is_foreign(command.words):
        yield command.start, 1, _AS_FOREIGN[0]
        yield command.end, 0, _AS_FOREIGN[1]


def _is_foreign(words: list[str]) -> bool:
    """Also eval "$(conda shell.bash hook)"."""
    name, argument, *_ = [*(word for word in words if not re.match(r"\w+=", word)), "", ""]
    return bool(_FOREIGN.fullmatch(name) or (name == "eval" and re.match(r'"?(\$\(|`)', argument)))
