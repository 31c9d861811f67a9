"""The git repository that jobtui was started in, as the code of a job."""

from __future__ import annotations

import os
import re
import shlex
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from jobtui.model.fields import merged
from jobtui.model.profile import Profile
from jobtui.model.spec import Spec
from jobtui.services.code.git import repository_of


class RepositoryOffer(NamedTuple):
    top: Path
    here: Path  # the folder of it that jobtui was started in
    profile: Profile

    def fields(self, origin: Path) -> dict[str, str]:
        """What sends it, for a spec whose paths start at `origin`. The command runs where the user stands."""
        is_inside = origin.resolve().is_relative_to(self.top)
        below = os.path.relpath(self.here, self.top)
        return {
            "files.upload": os.path.relpath(self.top, origin.resolve()) if is_inside else str(self.top),
            "files.gitignore": "true",
            "workdir": below if below != "." or self.profile.defaults.workdir else "",
        }

    def is_taken(self, spec: Spec, origin: Path) -> bool:
        upload = spec.files.upload
        return bool(upload) and os.path.realpath(origin / os.path.expanduser(upload)) == str(self.top)

    def missed_file(self, spec: Spec) -> str:
        """A file of it that the job names, although nothing says where on the cluster its code is."""
        for step in merged(self.profile.defaults, spec).resolved_steps():
            if step.files.upload or step.workdir:
                continue
            if name := self.file_named(f"{step.command}\n{step.setup}"):
                return name
        return ""

    def file_named(self, shell_text: str) -> str:
        names = files_named(shell_text, self.here)
        return next((name for name in names if Path(os.path.normpath(self.here / name)).is_relative_to(self.top)), "")


def files_named(shell_text: str, folder: Path) -> list[str]:
    """Those that it names by their paths from this folder."""
    names = dict.fromkeys(_possible_files(shell_text))
    return [name for name in names if not name.startswith(("/", "~")) and os.path.isfile(folder / name)]


def _possible_files(shell_text: str) -> list[str]:
    names = re.findall(r"[^\s'\";&|()<>=]+", shell_text)
    with suppress(ValueError):  # a name with spaces is found only where the quotes pair up
        names += [word.rpartition("=")[2] for word in shlex.split(shell_text)]
    for module in re.findall(r"\s-m\s+(\w[\w.]*)", shell_text):
        names += [module.replace(".", "/") + ending for ending in (".py", "/__main__.py")]
    return names + ["Makefile"] * ("make" in names)


def repository_offer(profile: Profile) -> RepositoryOffer | None:
    """None where the cluster sees this machine's files, or the profile says what to send.

    A home folder that is a repository holds settings, not a project.
    """
    if not profile.ssh.host or profile.defaults.files.upload:
        return None
    try:
        here = Path.cwd()
    except FileNotFoundError:
        return None
    top = repository_of(here)
    return RepositoryOffer(top, here, profile) if top and not Path.home().resolve().is_relative_to(top) else None
