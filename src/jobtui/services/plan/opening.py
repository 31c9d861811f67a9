"""Finding what a name stands for: a template, a spec, or another tool's job file."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from jobtui.formats import yamlfile
from jobtui.formats.template import template_of
from jobtui.formats.text import STDIN, read_text
from jobtui.model.errors import Problem
from jobtui.model.fields import Plain, to_plain
from jobtui.model.profile import Profile
from jobtui.model.spec import Spec
from jobtui.model.template import Template
from jobtui.store import templates


class Opened(NamedTuple):
    template: Template
    name: str = ""  # empty for a file that was named by its path
    notes: tuple[Problem, ...] = ()

    @property
    def origin(self) -> Path:
        """Where its own paths on this machine start."""
        return Path() if self.name or not self.file else Path(self.file).parent

    @property
    def file(self) -> str:
        return "" if self.template.source in ("", "stdin") else os.path.abspath(self.template.source)


def open_template(name: str, profile: Profile, changes: Mapping[str, Plain] = {}) -> Opened:
    """`changes` are those that it will be used with. A folder does not hide the template that has its name."""
    from jobtui.formats.importing import format_of, import_file

    path, known_as, shadows = Path(name), "", list[Problem]()
    if path != STDIN and _names_a_template(name):
        found = templates.find(profile, name)
        path, known_as, shadows = found.path, name, templates.shadow_warnings(profile, found)
    if path != STDIN and path.is_file() and format_of(path) != "jobtui":
        imported = import_file(path)
        document = yamlfile.Document(to_plain(imported.spec) or {"command": ""}, name)
        template = Template("", document.plain, example=imported.spec, source=str(path))
        changed = template._replace(example=document.read(Spec, changes)) if changes else template
        return Opened(changed, notes=imported.notes)
    text = read_text(path)
    document = yamlfile.parse(text, "stdin" if path == STDIN else str(path))
    return Opened(template_of(document, text, changes), known_as, tuple(shadows))


def _names_a_template(name: str) -> bool:
    if os.path.exists(name) and not os.path.isdir(name):
        return False
    return not Path(name).suffix and name.count("/") <= 1 and not name.startswith(("/", "."))
