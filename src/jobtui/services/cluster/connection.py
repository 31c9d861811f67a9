"""One profile's cluster: the way to it, its scheduler and its run records."""

from __future__ import annotations

import contextlib
import getpass
import os
import posixpath
import time
from collections.abc import Callable
from typing import Any, TypeVar

from jobtui.model.errors import InputError
from jobtui.model.profile import Profile, folder_for
from jobtui.policy.site import Site
from jobtui.schedulers import scheduler_for
from jobtui.store import profiles, settings
from jobtui.store.runs import RunStore
from jobtui.transport.base import Prompter, Transport
from jobtui.transport.connect import transport_for

T = TypeVar("T")
PLACES_KEPT = 30 * 86400  # seconds


class Nobody:
    """The prompter for when no one is there to ask."""

    def ask(self, question: str, secret: bool) -> str | None:
        return None

    def confirm(self, question: str) -> bool:
        return False


class Cluster:
    """Making one connects to nothing, so it also serves to check and render offline."""

    def __init__(self, profile: Profile, prompter: Prompter | None = None, transport: Transport | None = None) -> None:
        self.prompter = prompter or Nobody()
        self.transport = transport or transport_for(profile.ssh, self.prompter)
        self._shared: dict[object, Any] = {}
        self.adopt(profile)

    def adopt(self, profile: Profile) -> None:
        """Go by this profile from now on, on the same connection."""
        self.profile = profile
        self.scheduler = scheduler_for(profile, self.transport)
        self.runs = RunStore(self.transport, profile)
        for place in self._recent_places():
            self.scheduler.watch(place)

    @classmethod
    def named(cls, name: str | None = None, prompter: Prompter | None = None) -> Cluster:
        return cls(profiles.load(name or profiles.default_name()), prompter)

    def with_profile(self, profile: Profile) -> Cluster:
        """On the same connection."""
        return Cluster(profile, self.prompter, self.transport)

    def follow_to(self, place: str) -> None:
        """Another schedd or cluster has taken a run. Its queue is listed too, for a while, also by later commands."""
        self.scheduler.watch(place)
        with contextlib.suppress(InputError):  # the run's own record names it as well
            settings.remember(f"places/{self.profile.name}", self._recent_places() | {place: time.time()})

    def _recent_places(self) -> dict[str, float]:
        used: dict[str, float] = settings.recall(f"places/{self.profile.name}") or {}
        return {place: when for place, when in used.items() if time.time() - when < PLACES_KEPT}

    def shared(self, kind: Callable[[Cluster], T]) -> T:
        """The one reader of this kind that all screens and commands use, so that nothing is fetched twice."""
        found: T = self._shared.get(kind) or self._shared.setdefault(kind, kind(self))
        return found

    @property
    def site(self) -> Site:
        """It does not connect to ask who the user is."""
        named, at, _ = self.profile.ssh.host.partition("@")
        known = self.transport.known_login
        user = known.user if known else named if at else getpass.getuser()
        return Site(self.profile, self.scheduler.traits, user)

    def base_folder(self) -> str:
        """Where a relative path on the cluster starts: here on a login node, at home over SSH.

        The profile's work folder stands in for a home that jobs cannot use.
        """
        start = os.getcwd() if self.transport.is_local else self.transport.login.home
        if self.profile.work_folder and self.is_at_home(start):
            return self.named_folder(self.profile.work_folder)
        return start

    def shelf(self) -> str:
        """Where software, images and data are kept for all runs."""
        if self.profile.work_folder:
            return posixpath.join(self.named_folder(self.profile.work_folder), "jobtui/prepared")
        return posixpath.join(posixpath.dirname(self.runs.root), "prepared")

    def named_folder(self, path: str) -> str:
        """One that a profile names."""
        login = self.transport.login
        return folder_for(path, login.home, login.user)

    def is_at_home(self, path: str) -> bool:
        return f"{path}/".startswith(f"{self.transport.login.home.rstrip('/')}/")

    def absolute(self, path: str, base: str) -> str:
        if path == "~" or path.startswith("~/"):
            path = self.transport.login.home + path[1:]
        return posixpath.join(base, path).removesuffix("/.").rstrip("/") or "/"

    def close(self) -> None:
        self.transport.close()
