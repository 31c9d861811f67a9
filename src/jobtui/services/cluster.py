"""One profile's cluster: the way to it, its scheduler and its run records."""

from __future__ import annotations

import os
import posixpath

from jobtui.model.profile import Profile
from jobtui.schedulers import scheduler_for
from jobtui.store import profiles
from jobtui.store.runs import RunStore
from jobtui.transport.base import Prompter, Transport
from jobtui.transport.connect import transport_for


class Nobody:
    """The prompter for when no one is there to ask."""

    def ask(self, question: str, secret: bool) -> str | None:
        return None

    def confirm(self, question: str) -> bool:
        return False


class Cluster:
    """Making one connects to nothing, so it also serves to check and render offline."""

    def __init__(self, profile: Profile, prompter: Prompter | None = None, transport: Transport | None = None) -> None:
        self.profile, self.prompter = profile, prompter or Nobody()
        self.transport = transport or transport_for(profile.ssh, self.prompter)
        self.scheduler = scheduler_for(profile, self.transport)
        self.runs = RunStore(self.transport, profile, self.scheduler.parse_events)

    @classmethod
    def named(cls, name: str | None = None, prompter: Prompter | None = None) -> Cluster:
        return cls(profiles.load(name or profiles.default_name()), prompter)

    def with_profile(self, profile: Profile) -> Cluster:
        """On the same connection."""
        return Cluster(profile, self.prompter, self.transport)

    def base_folder(self) -> str:
        """Where a relative path on the cluster starts: here on a login node, at home over SSH."""
        return os.getcwd() if self.transport.is_local else self.transport.login.home

    def absolute(self, path: str, base: str) -> str:
        if path == "~" or path.startswith("~/"):
            path = self.transport.login.home + path[1:]
        return posixpath.join(base, path).removesuffix("/.").rstrip("/") or "/"

    def close(self) -> None:
        self.transport.close()
