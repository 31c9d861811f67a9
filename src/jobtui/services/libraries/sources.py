"""From what a user or a profile writes to the place that it means."""

from __future__ import annotations

import os
import re

from jobtui.model.errors import InputError, did_you_mean
from jobtui.model.library import Source, is_url, without_credentials
from jobtui.model.profile import Profile
from jobtui.store import profiles

_URL = re.compile(r"(https?|ssh|git)://[^-/\s]\S*|file:///.*|([\w.][\w.+-]*@)?[\w.][\w.-]*:(?!//)[^-:].*")


def typed_source(text: str, profile: Profile) -> Source:
    """A plain path that this machine lacks is looked for on the profile's cluster."""
    _check(text)
    if os.path.exists(path := os.path.expanduser(text)) or not (is_url(text) or profile.ssh.host):
        return Source(os.path.abspath(path))
    if not is_url(text):
        return on_cluster(text, profile)
    before, _, after = text.partition(":")
    names = [profile.name, *(file.name for file in profiles.available())]
    if before in names and not after.startswith(("//", ":")):
        return on_cluster(after or "~", profile if before == profile.name else profiles.load(before))
    if re.fullmatch(r"[\w -]+:(?!//|:).*(?<!\.git)", text):  # neither a host's name nor a repository's
        raise InputError(f"no profile is named {before}{did_you_mean(before, names)}")
    return _git_source(text)


def named_source(text: str, profile: Profile) -> Source:
    """One under `libraries`, where a path is always on that profile's cluster."""
    _check(text)
    return _git_source(text) if is_url(text) else on_cluster(text, profile)


def on_cluster(path: str, profile: Profile) -> Source:
    if is_url(path):
        path = f"./{path}"
    return Source(path, profile.name, profile.ssh) if profile.ssh.host else Source(path)


def suggested_name(source: Source) -> str:
    last = re.split("[/:]", without_credentials(source.address).rstrip("/"))[-1].removesuffix(".git")
    return re.sub(r"[^\w.+-]", "-", last).strip(".+-")[:50] or "lab"


def _check(text: str) -> None:
    if not text.strip() or not text.isprintable() or len(text) > 1000:
        raise InputError("a library's source is a path or a git URL, on one line of at most 1,000 characters")


def _git_source(url: str) -> Source:
    if not _URL.fullmatch(url):
        raise InputError(
            f"{without_credentials(url)} is not a git URL that jobtui takes; "
            "use https://, http://, ssh://, git://, file:// or user@host:path"
        )
    return Source(url)
