"""The record of each replay, beside the runs on the cluster: its schedule, and which run each job became."""

from __future__ import annotations

import re
import shlex

import msgspec

from jobtui.model.errors import InputError, did_you_mean
from jobtui.model.replay import REPLAY_VERSION, Replay
from jobtui.store.runs import RunStore


def _folder(runs: RunStore, label: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,63}", label, re.ASCII):
        raise InputError(f"{label!r} cannot be a replay's label; use up to 64 letters, digits and . - _")
    return shlex.quote(runs.folder(f"replays/{label}"))


def labels(runs: RunStore) -> list[str]:
    """Newest first."""
    return runs.transport.run(f"ls -t {shlex.quote(runs.folder('replays'))} 2>/dev/null").text.split()


def require_free(runs: RunStore, label: str) -> None:
    if not runs.transport.run(f"test -e {_folder(runs, label)}").status:
        raise InputError(f"a replay is labelled {label} already; choose another --label")


def create(runs: RunStore, replay: Replay) -> None:
    folder = _folder(runs, replay.label)
    script = (
        f'umask 077; mkdir -p "$(dirname {folder})" && mkdir {folder} && cd {folder} && cat >new && mv new replay.json'
    )
    runs.transport.run(script, [msgspec.json.encode(replay)]).checked()


def note_run(runs: RunStore, label: str, position: int, id: str) -> None:
    runs.transport.run(f"echo {position} {id} >>{_folder(runs, label)}/runs").checked()


def load(runs: RunStore, label: str) -> tuple[Replay, dict[int, str]]:
    """With the id of the run at each position of the schedule."""
    if label not in (known := labels(runs)):
        raise InputError(f"{runs.profile.name} has no replay labelled {label}{did_you_mean(label, known)}")
    try:
        replay = msgspec.json.decode(runs.read(f"replays/{label}", "replay.json"), type=Replay)
    except (msgspec.DecodeError, UnicodeDecodeError):
        replay = None
    if not replay or replay.version > REPLAY_VERSION:
        raise InputError(f"the record of {label} is damaged, or comes from a newer jobtui")
    lines = re.findall(r"(?m)^(\d+) (\S+)$", runs.read(f"replays/{label}", "runs").decode(errors="replace"))
    return replay, {int(position): id for position, id in lines}
