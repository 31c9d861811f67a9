"""The profile that the TUI was left on. Commands and programs keep their own default."""

from __future__ import annotations

import os

from jobtui.store import profiles, settings

_KEY = "tui-profile"


def remember(name: str) -> None:
    settings.remember(_KEY, [name, profiles.default_name()])


def name_to_open() -> str:
    """A default that was chosen since then wins."""
    default, last = profiles.default_name(), settings.recall(_KEY)
    if os.environ.get("JOBTUI_PROFILE") or not isinstance(last, list) or last[1:] != [default]:
        return default
    return str(last[0]) if last[0] in [file.name for file in profiles.available()] else default
