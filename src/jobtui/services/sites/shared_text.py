"""The text of a profile or a template as others get it: with its comments, and without what is personal or secret."""

from __future__ import annotations

import getpass
import re
from pathlib import Path
from typing import NamedTuple

from jobtui.formats import yamlfile
from jobtui.formats.template import parse_template
from jobtui.formats.yaml_editing import rewritten, with_comments_changed
from jobtui.model.fields import Plain
from jobtui.model.profile import Profile
from jobtui.model.template import Template
from jobtui.model.text import one_line
from jobtui.policy.privacy import GAP, Cleaner

TEMPLATE_HEADING = "# A jobtui template. Import it with: jobtui template import FILE"
_LEFT_OUT = "# Left out: "
_HEAD = re.compile(rf"(?:\s*(?:{re.escape(TEMPLATE_HEADING)}|{_LEFT_OUT}).*\n)*")


class Shared(NamedTuple):
    text: str
    left_out: list[str]


def user_names(profile: Profile) -> set[str]:
    """The user's, on this machine and on the cluster."""
    from jobtui.transport.ssh_config import resolve

    return {getpass.getuser(), *([resolve(profile.ssh.host, profile.ssh.config)["user"]] if profile.ssh.host else [])}


def cleaned(text: str, users: set[str]) -> Shared:
    cleaner = Cleaner(users)
    text = rewritten(text, cleaner.values(yamlfile.parse(text).plain))
    return Shared(with_comments_changed(text, cleaner.comment), list(dict.fromkeys(cleaner.left_out)))


def cleaned_template(template: Template, users: set[str]) -> Shared:
    """What an earlier export left out of it is still named, once."""
    earlier = without_heading(template.text)
    text, left_out = cleaned(earlier.text, users)
    own_tables = parse_template(text, template.source).example.tables()
    own_tables += [path for each in template.questions.values() if each.kind == "table" for path in each.default]
    tables = [f"the sweep table {Path(table).name}; pass it on too" for table in own_tables]
    return Shared(text, list(dict.fromkeys([*earlier.left_out, *map(one_line, [*tables, *left_out])])))


def with_heading(heading: str, shared: Shared) -> str:
    return "\n".join([heading, *(_LEFT_OUT + one_line(note) for note in shared.left_out), shared.text])


def without_heading(text: str) -> Shared:
    head = next(_HEAD.finditer(text))[0]
    return Shared(text[len(head) :], re.findall(rf"{_LEFT_OUT}(.*)", head))


def gap_lines(plain: Plain) -> list[str]:
    """Says where something was taken out, if anything was."""
    gaps = [path for path, text in flat(plain).items() if GAP.search(text)]
    return [f"For you to fill in: {', '.join(gaps)}"] if gaps else []


def flat(plain: Plain, prefix: str = "") -> dict[str, str]:
    if isinstance(plain, dict):
        return {path: value for key, item in plain.items() for path, value in flat(item, f"{prefix}{key}.").items()}
    return {prefix[:-1]: ", ".join(map(str, plain)) if isinstance(plain, list) else " ".join(plain.split())}
