"""Small things that jobtui remembers between starts, one file each so that two jobtui cannot undo each other."""

from __future__ import annotations

import contextlib
from typing import Any
from urllib.parse import quote

import msgspec

from jobtui.store.folders import state_folder, write_private


def recall(key: str) -> Any:
    with contextlib.suppress(OSError, msgspec.DecodeError, KeyError, TypeError):
        return msgspec.json.decode((state_folder() / f"{quote(key)}.json").read_bytes())["value"]
    return None


def remember(key: str, value: Any) -> None:
    write_private(state_folder() / f"{quote(key)}.json", msgspec.json.encode({"version": 1, "value": value}).decode())
