"""Small things that jobtui remembers between starts, one file each so that two jobtui cannot undo each other."""

from __future__ import annotations

import contextlib
from typing import Any
from urllib.parse import quote

import msgspec

from jobtui.store.folders import state_folder, write_private

VERSION = 1


def recall(key: str) -> Any:
    with contextlib.suppress(OSError, msgspec.DecodeError, UnicodeDecodeError, KeyError, TypeError):
        stored = msgspec.json.decode((state_folder() / f"{quote(key)}.json").read_bytes())
        return stored["value"] if stored["version"] == VERSION else None
    return None


def remember(key: str, value: Any) -> None:
    text = msgspec.json.encode({"version": VERSION, "value": value}).decode()
    write_private(state_folder() / f"{quote(key)}.json", text)


def has_any(prefix: str) -> bool:
    """Whether anything is remembered under PREFIX/."""
    return (state_folder() / quote(prefix)).is_dir()
