"""One template as a file to hand to someone else. It is a spec, so it can also be submitted as it is."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from jobtui.formats import yamlfile
from jobtui.formats.text import read_text
from jobtui.model.errors import InputError
from jobtui.model.fields import read, to_plain
from jobtui.model.profile import Profile
from jobtui.model.spec import Spec
from jobtui.model.text import one_line, printable
from jobtui.policy.privacy import impersonal
from jobtui.services.sites import sharing
from jobtui.store import templates
from jobtui.store.folders import Found

HEADING = "# A jobtui template. Import it with: jobtui template import FILE"
SUFFIX = ".template.yaml"


class SharedTemplate(NamedTuple):
    name: str
    spec: Spec

    def describe(self) -> str:
        """All of it, since it is short."""
        return printable("\n".join([yamlfile.dump(self.spec).rstrip(), *sharing.gap_lines(to_plain(self.spec))]))


def export_template(profile: Profile, file: Found) -> str:
    spec = templates.load(file)
    left_out = [f"the sweep table {Path(table).name}; pass it on too" for table in spec.tables()]
    plain = impersonal({"template": to_plain(spec)}, sharing.user_names(profile), left_out)["template"]
    notes = [f"# Left out: {one_line(note.replace('template.', '', 1))}" for note in left_out]
    return "\n".join([HEADING, *notes, yamlfile.dump(read(Spec, plain))])


def is_shared_template(path: Path) -> bool:
    try:
        return read_text(path).lstrip().startswith(HEADING)
    except InputError:
        return False


def read_template(path: Path) -> SharedTemplate:
    """Any spec will do. It is named after its file."""
    if sharing.is_bundle(path):
        raise InputError(f"{path} is a shared profile; import it with: jobtui profile import {path}")
    return SharedTemplate(path.stem.removesuffix(".template"), yamlfile.load(path).read(Spec))
