"""Changing a profile's file in place, so that its comments and its layout stay."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

from jobtui.formats import yamlfile
from jobtui.formats.text import read_text
from jobtui.formats.yaml_editing import commented, rewritten
from jobtui.model.fields import Plain, edited, read
from jobtui.model.profile import Profile
from jobtui.store import profiles
from jobtui.store.folders import write_private


def amend(name: str, changes: Mapping[str, Plain], comments: Mapping[str, str]) -> Path:
    """A profile that the user cannot change gets one of their own, which extends it."""
    file = profiles.find(name)
    if file.origin == "shipped" or file.library or not os.access(file.path, os.W_OK):
        extension = Profile(name=file.name, extends=str(file.path) if file.origin == "file" else file.name)
        profiles.keep_default()
        path = profiles.user_path(file.name)
        write_private(path, amended(yamlfile.dump(extension), changes, comments))
        return path
    was_trusted = not profiles.untrusted_commands(file, profiles.read(file))
    path = file.path.resolve()
    mode = path.stat().st_mode
    write_private(path, amended(read_text(path), changes, comments))
    path.chmod(mode)  # a lab's file stays readable to the lab
    if was_trusted and (commands := profiles.untrusted_commands(file, profiles.read(file))):
        profiles.trust(file, commands)
    return file.path


def amended(text: str, changes: Mapping[str, Plain], comments: Mapping[str, str]) -> str:
    """Both are by dotted field. An empty value removes its field."""
    document = yamlfile.parse(text)
    before = document.body()
    after = edited(Profile, before, changes)
    read(Profile, after)
    version = {key: value for key, value in document.plain.items() if key not in before}
    return commented(rewritten(text, version | after), comments)
