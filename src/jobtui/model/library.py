"""A library: templates and profiles that someone else keeps, and where they come from."""

from __future__ import annotations

import re

from msgspec import Struct

from jobtui.model.errors import InputError
from jobtui.model.profile import Ssh

Files = dict[str, bytes]  # by their path in the library, such as templates/align.yaml
_QUERY = re.compile(r"(?i)(\bhttps?://[^\s?]+)\?[^\s'\"]*")
_CREDENTIALS = re.compile(r"(?i)(\bssh://[^\s/:@]+):\S*(?=@)|(\b(?!ssh:)[a-z]+://)\S*@")


class Source(Struct, frozen=True, omit_defaults=True):
    address: str  # a git URL, or the path of a folder or a bare repository
    profile: str = ""  # the one whose cluster has that path; none for this machine
    ssh: Ssh = Ssh()  # the way to that cluster

    @property
    def is_url(self) -> bool:
        return is_url(self.address)

    def __str__(self) -> str:
        return f"{self.profile}:{self.address}" if self.profile else without_credentials(self.address)


class Library(Struct, frozen=True, omit_defaults=True):
    name: str
    source: Source
    added_for: str = ""  # the profile that was in use
    added: float = 0  # the time; of two libraries with one template, the earlier keeps the plain name
    is_site: bool = False


def is_url(address: str) -> bool:
    """As git has it: a colon before any slash."""
    return bool(re.match(r"[^/]+:", address))


def without_credentials(text: str) -> str:
    """Over HTTP a token may stand in place of the user's name, or in the query, so those go too."""
    return _QUERY.sub(r"\1", _CREDENTIALS.sub(lambda found: found[1] or found[2], text))


def library_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.+-]{0,49}", name):
        raise InputError(f"{name[:60]!r} cannot be a library's name; use up to 50 letters, digits and . + - _")
    return name


def is_table(path: str) -> bool:
    return path.endswith((".csv", ".tsv"))
