"""Fields as the form names them, for messages that were written with the keys of a spec."""

from __future__ import annotations

import re
from functools import cache

from jobtui.model.fields import Section, fields_of, is_section
from jobtui.model.spec import Spec
from jobtui.model.sweep import Axis

# A key in backticks, or one with a dot or an underscore that is not part of a path or of quoted text.
_KEY = re.compile(r"`([a-z_.]+)`|(?<![\w./$'\"{=-])([a-z]+(?:[._][a-z]+)+)(?![\w/='\"}-]|\.\w)")


def _titles_in(section: type[Section], prefix: str = "") -> dict[str, str]:
    titles = {}
    for name, field in fields_of(section).items():
        titles[prefix + name] = field.meta.title or name
        if is_section(field.types[0]):
            titles |= _titles_in(field.types[0], f"{prefix}{name}.")
    return titles


@cache
def _titles() -> dict[str, str]:
    return _titles_in(Spec)


def title_of(path: str) -> str:
    """An entry of a mapping keeps its key, and one of a list goes by the list's name."""
    if step := re.fullmatch(r"steps\.(\d+)(?:\.(.+))?", path):
        return f"Step {int(step[1]) + 1}" + (f", {title_of(step[2])}" if step[2] else "")
    field = max((known for known in _titles() if f"{path}.".startswith(f"{known}.")), key=len, default="")
    if not field:
        return path
    entry = path[len(field) + 1 :]
    if field == "sweep" and entry:
        axis, _, option = entry.partition(".")
        title = _titles_in(Axis).get(option)
        return f"Sweep {axis.strip()}" + (f", {title}" if title else "")
    is_position = entry.partition(".")[0].isdecimal()
    return _titles()[field] if is_position else f"{_titles()[field]} {entry}".strip()


def in_form_words(message: str) -> str:
    """A message's keys, such as retry.memory_max or `throttle`, become the names that the form shows."""

    def named(match: re.Match[str]) -> str:
        key = match[1] or match[2]
        title = _titles().get(key) or (_titles_in(Axis).get(key) if match[1] else None)
        is_the_profiles = message[match.end() :].startswith((" in it", " in the profile"))
        return f"“{title}”" if title and not is_the_profiles else match[0]

    return _KEY.sub(named, message).replace("”: true", "”: yes")
