"""The claim on a run's folder. Whoever takes it decides whether the run is submitted, and it is taken only once."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import Literal, cast

import msgspec

from jobtui.model.run import Turn
from jobtui.model.run_folder import JOURNAL, turn_file
from jobtui.transport.base import Transport

Fate = Literal["never", "submitted", "failed", "submitting"]
TURN_TAKEN = 199  # an exit status that no scheduler's tool gives

# Taking the claim ourselves makes sure that a submit which is still on its way will do nothing.
_FATE = """\
(umask 077 && mkdir -p "$run") || exit
if mkdir "$run/claim" 2>/dev/null; then
  echo "the submit was taken back" >"$run/claim/status.1" && echo never
elif [ -e "$run/submitted" ] || [ -n "$(ls "$run/journal" 2>/dev/null | grep -v '\\.log$')" ]; then
  echo submitted
else
  set -- "$run"/claim/status.*
  if [ -e "$1" ]; then echo failed; else echo submitting; fi
fi"""


def submit_once(folder: str, submit_run: str) -> str:
    """sh text that is safe to run again. `submit_run` defines the shell function of that name."""
    return "\n".join([f"run={shlex.quote(folder)}", submit_run, Path(__file__).with_suffix(".sh").read_text()])


def take_turn(folder: str, number: int, turn: Turn) -> str:
    """sh text for `submit_run`. Of two that want one turn of a run, one returns here: a link replaces nothing."""
    line, file = shlex.quote(msgspec.json.encode(turn).decode()), shlex.quote(f"{folder}/{turn_file(number)}")
    draft = shlex.quote(f"{folder}/{JOURNAL}/.{turn.run}")
    return f"""echo {line} >{draft} || return
words=$(ln {draft} {file} 2>&1)
rm -f {draft}
true <"$(dirname {file})"
[ -e {file} ] || {{ echo "$words"; return 1; }}
grep -qxF {line} {file} || return {TURN_TAKEN}"""


def settle(transport: Transport, folder: str) -> Fate:
    """What has become of a submit that was cut off. One that has not begun by now never will."""
    return cast(Fate, transport.run(f"run={shlex.quote(folder)}\n{_FATE}").checked().text.strip())
