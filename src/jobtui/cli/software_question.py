"""How `run` offers the file of packages that its upload holds."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Mapping
from pathlib import Path

import click

from jobtui.cli import common
from jobtui.formats.yamlfile import Document
from jobtui.model.errors import InputError
from jobtui.model.fields import Plain
from jobtui.model.profile import Profile
from jobtui.model.spec import Spec
from jobtui.model.text import one_line
from jobtui.services.software.offer import has_own_software, software_offer


def offered_software(fields: Mapping[str, Plain], profile: Profile, may_ask: bool) -> dict[str, Plain]:
    """The field to add, if a person wants it. A script is only told."""
    try:
        spec = Document({}).read(Spec, fields).inheriting(profile.defaults)
    except InputError:  # the submit says what is wrong
        return {}
    if "software" in fields or has_own_software(spec) or not (file := software_offer(spec, Path())):
        return {}
    if may_ask and sys.stdin.isatty() and sys.stderr.isatty():
        question = f"Install {file} on {profile.name}, once, and run with its packages?"
        return {"software": file} if click.confirm(one_line(question), default=True, err=True) else {}
    common.say(f"note: --software {shlex.quote(file)} runs it with those packages; --no-software drops this note")
    return {}
