"""Changing a profile's file in place, so that its comments and its layout stay."""

from __future__ import annotations

import io
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from jobtui.formats import yamlfile
from jobtui.formats.text import read_text
from jobtui.model.fields import Plain, edited, read
from jobtui.model.profile import Profile
from jobtui.model.text import one_line
from jobtui.store import profiles
from jobtui.store.folders import write_private


def amend(name: str, changes: Mapping[str, Plain], comments: Mapping[str, str]) -> Path:
    """A profile that the user cannot change gets one of their own, which extends it."""
    file = profiles.find(name)
    if file.origin == "shipped" or not os.access(file.path, os.W_OK):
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
    before = yamlfile.parse(text).body()
    after = edited(Profile, before, changes)
    read(Profile, after)
    document = _yaml().load(text)
    _update(document, before, after)
    for field, comment in comments.items():
        _comment(document, field, one_line(comment))
    out = io.StringIO()
    _yaml().dump(document, out)
    return out.getvalue()


def _yaml() -> YAML:
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 2**20
    yaml.indent(mapping=2, sequence=4, offset=2)
    return yaml


def _update(node: Any, before: dict[str, Plain], after: dict[str, Plain]) -> None:
    for key in before.keys() - after.keys():
        node.pop(key, None)
    for key, value in after.items():
        old = before.get(key)
        if value == old:
            continue
        if isinstance(old, dict) and isinstance(value, dict):
            _update(node[key], old, value)
        else:
            node[key] = _yaml().load(yamlfile.dump_plain({"value": value}))["value"]


def _comment(node: Any, field: str, comment: str) -> None:
    """On the field's own line, or on that of the nearest section that is written on one line."""
    key, _, rest = field.partition(".")
    if field in node or not rest:
        key, rest = field, ""
    if key not in node:
        return
    if rest and isinstance(node[key], dict) and not node[key].fa.flow_style():
        _comment(node[key], rest, comment)
    elif key not in node.ca.items:  # what is said there already stays
        node.yaml_add_eol_comment(f"# {comment}", key, column=0)
