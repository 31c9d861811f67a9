"""One template as a file to hand to someone else. It is still a template, so it can also be submitted as it is."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from jobtui.formats import yamlfile
from jobtui.formats.template import load_template
from jobtui.formats.text import read_text
from jobtui.model.errors import InputError
from jobtui.model.profile import Profile
from jobtui.model.text import printable
from jobtui.services.sites import shared_text, sharing
from jobtui.store import templates
from jobtui.store.folders import Found

HEADING = shared_text.TEMPLATE_HEADING
SUFFIX = ".template.yaml"


class SharedTemplate(NamedTuple):
    name: str
    text: str
    left_out: list[str]

    def describe(self) -> str:
        """All of it, since it is short."""
        gaps = shared_text.gap_lines(yamlfile.parse(self.text).plain)
        return printable("\n".join([self.text.rstrip(), *(f"Left out: {note}" for note in self.left_out), *gaps]))


def export_template(profile: Profile, file: Found) -> str:
    shared = shared_text.cleaned_template(templates.load(file), shared_text.user_names(profile))
    return shared_text.with_heading(HEADING, shared)


def is_shared_template(path: Path) -> bool:
    try:
        return read_text(path).lstrip().startswith(HEADING)
    except InputError:
        return False


def read_template(path: Path) -> SharedTemplate:
    """Any spec will do. It is named after its file."""
    if sharing.is_bundle(path):
        raise InputError(f"{path} is a shared profile; import it with: jobtui profile import {path}")
    return SharedTemplate(path.stem.removesuffix(".template"), *shared_text.without_heading(load_template(path).text))
