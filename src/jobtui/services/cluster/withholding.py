"""Keeping the secret values of `env` out of what is stored and shown."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from jobtui.formats import yamlfile
from jobtui.model.errors import InputError
from jobtui.model.fields import to_plain
from jobtui.model.spec import Spec
from jobtui.policy.secret_variables import STAND_IN, stand_in, with_secrets_changed, without_set_secrets
from jobtui.store import secret_prints

LARGEST_SPEC = 2**18  # bytes
_PIECES = (r"\S+", r"\w+", r"""[^\s"'=:,;@()\[\]{}]+""", r".+", r"[=: ](?=(.{1,200})$)", r"=(?=(\S{1,200}))")


def stand_in_for(value: str) -> str:
    return value if STAND_IN.fullmatch(value) else stand_in(secret_prints.fingerprint(value, secret_prints.key()))


def withheld(plain: dict[str, Any]) -> dict[str, Any]:
    """A spec as plain data, with a stand-in for each."""
    return with_secrets_changed(plain, lambda _, value: stand_in_for(value))


def withheld_spec(spec: Spec) -> Spec:
    return _with_values_changed(spec, lambda _, value: stand_in_for(value))


def restored(spec: Spec, original: Spec) -> Spec:
    """With the values that `original` has of its stand-ins, so that saving a draft over its file loses none."""
    values = {stand_in_for(value): value for _, value in secrets_of(to_plain(original))}
    return _with_values_changed(spec, lambda _, value: values.get(value, value))


def _with_values_changed(spec: Spec, change: Callable[[str, str], str]) -> Spec:
    env = with_secrets_changed({"env": spec.env, "secrets": list(spec.secrets)}, change)["env"]
    return replace(spec, env=env, steps=tuple(_with_values_changed(step, change) for step in spec.steps))


def for_record(spec: Spec) -> dict[str, Any]:
    """The notice's address is secret too, and has a private file."""
    return withheld(to_plain(replace(spec, notify=replace(spec.notify, url=""))))


def words_behind(stand_ins: Collection[str], text: str) -> set[str]:
    """The words, lines and ends of lines of a text that these stand for."""
    key = secret_prints.key()
    words = {word for pattern in _PIECES for word in re.findall(pattern, text, re.MULTILINE)}
    return {word for word in words if stand_in(secret_prints.fingerprint(word, key)) in stand_ins}


def secrets_of(plain: dict[str, Any]) -> list[tuple[str, str]]:
    """The names and the values, or their stand-ins, in a spec and its steps."""
    found: list[tuple[str, str]] = []

    def note(name: str, value: str) -> str:
        found.append((name, value))
        return value

    with_secrets_changed(plain, note)
    return found


def small_yaml(path: str) -> str:
    """Its text. That of any other file is empty, as is a link's, which is uploaded without its target."""
    with suppress(OSError):
        status = os.lstat(path) if path.endswith((".yaml", ".yml")) else None
        if status and stat.S_ISREG(status.st_mode) and status.st_size <= LARGEST_SPEC:
            return Path(path).read_text(errors="replace")
    return ""


def is_spec_with_secret(path: str) -> bool:
    text = small_yaml(path)
    try:
        plain = yamlfile.parse(text).plain
    except InputError:  # it is in the middle of an edit
        return bool(re.search(r"(?m)^env:", text)) and without_set_secrets(path, text) != text
    if not (isinstance(plain, dict) and plain.keys() & {"command", "steps", "setup", "files"}):
        return False
    return any(not STAND_IN.fullmatch(value) for _, value in secrets_of(plain))
