"""The file in a run's folder that says where it is being moved, and later where it went."""

from __future__ import annotations

import contextlib
import shlex
from collections.abc import Sequence

import msgspec

from jobtui.model.errors import InputError
from jobtui.model.run_folder import MOVED, MOVING
from jobtui.store.runs import RunStore
from jobtui.transport.files import read_ranges

_WHOLE_FILE = 2**31 - 1


class Mark(msgspec.Struct, frozen=True):
    profile: str
    run: str  # its id there
    folder: str  # and its folder there
    held_before: tuple[str, ...] = ()  # the jobs that stay held if the move is taken back

    def advice(self, id: str) -> str:
        return f"To settle that: jobtui move {id} --to {shlex.quote(self.profile)}"


def marks(runs: RunStore, ids: Sequence[str], name: str = MOVING) -> dict[str, Mark]:
    texts = read_ranges(runs.transport, [(f"{runs.folder(id)}/{name}", 0, _WHOLE_FILE) for id in ids])
    found = {}
    for id, text in zip(ids, texts, strict=True):
        with contextlib.suppress(msgspec.DecodeError):
            found[id] = msgspec.json.decode(text, type=Mark)
    return found


def refuse_release(runs: RunStore, ids: Sequence[str]) -> None:
    for id, mark in marks(runs, ids).items():
        raise InputError(f"{id} was being moved to {mark.profile}, and may be running there. {mark.advice(id)}")


def refuse_more_tasks(runs: RunStore, id: str) -> None:
    """They would run here and on the other cluster too. The marks are read in the order in which they are made."""
    refuse_release(runs, [id])
    if mark := marks(runs, [id], MOVED).get(id):
        raise InputError(f"{id} was moved to {mark.profile}; use its id there, {mark.run}")


def put(runs: RunStore, id: str, mark: Mark) -> None:
    """Of two moves that begin together, one fails here: a link appears whole, and replaces nothing."""
    text = shlex.quote(msgspec.json.encode(mark).decode())
    script = f"printf %s {text} >.{mark.run} && ln .{mark.run} {MOVING}; rm -f .{mark.run}; {_is_own(mark)}"
    result = runs.transport.run(f"cd {shlex.quote(runs.folder(id))} || exit\n{script}")
    if result.status and marks(runs, [id]):
        raise InputError(f"{id} is being moved already")
    result.checked()


def take_back(runs: RunStore, id: str, mark: Mark) -> bool:
    """False if another move has put its own there meanwhile."""
    return not runs.transport.run(f"cd {shlex.quote(runs.folder(id))} && {_is_own(mark)} && rm {MOVING}").status


def close(runs: RunStore, id: str) -> None:
    runs.transport.run(f"cd {shlex.quote(runs.folder(id))} && mv {MOVING} {MOVED}")


def _is_own(mark: Mark) -> str:
    return f"grep -qF {shlex.quote(mark.run)} {MOVING}"
