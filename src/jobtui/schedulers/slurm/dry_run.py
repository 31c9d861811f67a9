"""Asking sbatch whether it would take a script."""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence

from jobtui.model.errors import ClusterError
from jobtui.schedulers.base import Answer
from jobtui.schedulers.commands import NOT_FOUND, Commands
from jobtui.transport.base import Result

# Slurm's own sentences, which no site words differently.
_WOULD_START = re.compile(r"Job \d+ to start at (\S+).*?(?: in partition (\S+))?(?: on cluster \S+)?\s*$", re.MULTILINE)
_NO_ANSWER = re.compile("Unable to contact slurm controller|Socket timed out on send/recv")


def try_script(commands: Commands, script: str, folder: str = "") -> Answer:
    """`folder` is where it would be submitted from. A wrapper may want a file, and may talk on either stream."""
    text = commands.preamble + _trying(commands, "cat", folder)
    return _read_answer(commands.transport.run(text, [script.encode()]))


def try_scripts(commands: Commands, scripts: Sequence[str], folder: str) -> list[Answer]:
    """Several in one round trip."""
    tries = [_trying(commands, f"printf %s {shlex.quote(script)}", folder) for script in scripts]
    return [_read_answer(result) for result in commands.attempt_each(tries)]


def _trying(commands: Commands, writer: str, folder: str) -> str:
    """sh text that tries the script that `writer` prints."""
    enter = f"cd {shlex.quote(folder)} 2>/dev/null\n" if folder else ""
    return f"""\
{enter}file=$(mktemp) || exit
trap 'rm -f "$file"' EXIT
{writer} >"$file" && {commands.line(["sbatch", "--test-only"])} "$file" 2>&1"""


def _read_answer(result: Result) -> Answer:
    words = (result.text + result.stderr).strip()
    if result.status == NOT_FOUND or _NO_ANSWER.search(words):
        raise ClusterError(words)
    start = _WOULD_START.search(words)
    if result.status or not start:
        return Answer(is_accepted=False, words=words or "sbatch said nothing", is_certain=bool(result.status))
    remarks = "\n".join(line for line in words.splitlines() if not _WOULD_START.search(line)).strip()
    return Answer(
        is_accepted=True,
        words=remarks,
        start=int(start[1]) if start[1].isdecimal() else None,
        partition=start[2] or "",
    )
