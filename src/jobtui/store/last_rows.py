"""The rows that a cluster showed last time, kept on this machine. Losing them loses nothing but time."""

from __future__ import annotations

import contextlib
from pathlib import Path
from urllib.parse import quote

import msgspec
from msgspec.structs import replace

from jobtui.model.errors import InputError
from jobtui.model.job import Job
from jobtui.model.profile import Profile
from jobtui.model.summary import RunSummary
from jobtui.store.folders import state_folder, write_private

VERSION = 2  # a file of any other is passed over


class SavedRun(msgspec.Struct, frozen=True, omit_defaults=True):
    summary: RunSummary
    journal_size: int | None = None  # of a run that has ended: the summary is true while its files have this size


class LastRows(msgspec.Struct, frozen=True):
    asked: float = 0  # when the queue gave them
    runs: list[SavedRun] = []
    jobs: list[Job] = []
    source: str = ""


def recall(profile: Profile) -> LastRows:
    with contextlib.suppress(OSError, msgspec.DecodeError, UnicodeDecodeError):
        rows = msgspec.json.decode(_path(profile).read_bytes(), type=LastRows)
        if rows.source == _source(profile):
            return rows
    return LastRows()


def remember(profile: Profile, rows: LastRows) -> None:
    text = msgspec.json.encode(replace(rows, source=_source(profile))).decode()
    with contextlib.suppress(InputError):
        write_private(_path(profile), text)


def _source(profile: Profile) -> str:
    """A profile may come to mean another cluster."""
    return f"{VERSION} {profile.scheduler} {profile.ssh.host} {profile.ssh.config} {profile.runs}"


def _path(profile: Profile) -> Path:
    return state_folder() / "rows" / f"{quote(profile.name, safe='')}.json"
