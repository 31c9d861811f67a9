"""How the word that is being typed into a field may go on: paths, modules and conda environments."""

from __future__ import annotations

import contextlib
import os
import posixpath
import re
import shlex
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple

from jobtui.model.fields import merged
from jobtui.model.profile import Profile
from jobtui.model.spec import Spec
from jobtui.services.cluster.connection import Cluster

MOST_NAMES = 5000  # of one folder
PATIENCE = 30.0  # seconds; a site's list of modules can be slow
Kind = Literal["modules", "environments", "cluster", "here"]

_SHELL_FIELDS = ("command", "setup", "cleanup", "notify.command", "mpi.node_setup")
_PATH_FIELDS = ("workdir", "container.image")
_PATH_LISTS = ("files.inputs", "container.mounts")
_MODULE = re.compile(r"(?:^|[;&|])\s*(?:module\s+(?:load|add|swap|switch)|ml)\s+(?:[^\s;&|]+\s+)*([^\s;&|]*)$")
_ENVIRONMENT = re.compile(
    r"\b(?:(?:conda|mamba|micromamba)\s+(?:activate|run\s+(?:-n|--name))|source\s+activate)\s+(\S*)$"
)
_PATH_IN_SHELL = re.compile(r"(?:^|[\s=<>])(~?/[^\s;&|<>()'\"`$:]*)$")
_NEEDS_NO_QUOTES = re.compile(r"[\w@%+=:,./~-]+")


class Listing(NamedTuple):
    """One question, whose answer serves every word that starts alike."""

    kind: Kind
    folder: str = ""


class Wanted(NamedTuple):
    listing: Listing
    start: str  # of the name, as far as it is typed
    is_shell: bool = False
    only_folders: bool = False

    def matches(self, names: Iterable[str]) -> list[str]:
        """Hidden files are offered once their dot is typed. A name that would not stay one word is not offered."""
        return [
            name
            for name in names
            if name.startswith(self.start)
            and (self.start or not name.startswith("."))
            and (name.endswith("/") or not self.only_folders)
            and (_NEEDS_NO_QUOTES.fullmatch(name) if self.is_shell else name.isprintable() and "," not in name)
        ]

    def continuation(self, matches: list[str]) -> str:
        """What all the matches share, else the rest of the first. A name that is whole already gets none."""
        if not matches or self.start in matches:
            return ""
        shared = os.path.commonprefix(matches)  # noqa: RUF071 (they are names, not paths)
        return shared[len(self.start) :] or matches[0][len(self.start) :]


def wanted(field: str, line: str, origin: Path, upload: str) -> Wanted | None:
    """For a line of a field, up to the cursor. `upload` is the job's code, and `origin` where its path starts."""
    if field in _SHELL_FIELDS:
        return _in_shell_text(line[-1000:])
    if field == "files.upload":
        return _path("here", line, str(origin)) if line else None
    if field == "files.data":
        return _path("here", last, str(origin)) if (last := line.rpartition(",")[2].lstrip()) else None
    path = line.rpartition(",")[2].lstrip() if field in _PATH_LISTS else line
    if field not in (*_PATH_FIELDS, *_PATH_LISTS) or not path or re.search("[:{]", path):
        return None
    if upload and not path.startswith(("/", "~")):  # it is inside the run's copy of the code
        return _path("here", path, str(origin / os.path.expanduser(upload)))._replace(only_folders=field == "workdir")
    if field == "workdir":
        return _path("cluster", path)._replace(only_folders=True)
    return _path("cluster", path) if path.startswith(("/", "~")) else None


def wanted_here(path: str) -> Wanted:
    return _path("here", path, ".")


def wanted_by_job(path: str, spec: Spec, origin: Path, profile: Profile) -> Wanted:
    """A path as the job will read it: from its working folder, which may be in its upload."""
    spec = merged(profile.defaults, spec)
    if spec.files.upload and not any(each.startswith(("/", "~")) for each in (path, spec.workdir)):
        return _path("here", path, str(origin / os.path.expanduser(spec.files.upload) / spec.workdir))
    return _path("cluster", path, spec.workdir)


def _in_shell_text(line: str) -> Wanted | None:
    if path := _PATH_IN_SHELL.search(line):
        return _path("cluster", path[1])._replace(is_shell=True)
    if module := _MODULE.search(line):
        return Wanted(Listing("modules"), module[1], is_shell=True)
    if environment := _ENVIRONMENT.search(line):
        return Wanted(Listing("environments"), environment[1], is_shell=True)
    return None


def _path(kind: Kind, path: str, base: str = "") -> Wanted:
    folder, start = posixpath.split(path)
    return Wanted(Listing(kind, folder if folder.startswith("~") else posixpath.join(base, folder)), start)


def look_up(listing: Listing, cluster: Cluster) -> list[str]:
    """Sorted; a folder's name ends with a slash. It takes one command at most, and asks the scheduler nothing."""
    if listing.kind == "here":
        names = _names_here(listing.folder)
    elif listing.kind == "cluster":
        folder = shlex.quote(cluster.absolute(listing.folder, cluster.base_folder()))
        script = f"cd {folder} && ls -1ALp | head -n {MOST_NAMES}"
        names = cluster.transport.run(script, timeout=PATIENCE).text.splitlines()
    else:
        commands, functions = cluster.scheduler.commands, Path(__file__).with_suffix(".sh").read_text()
        script = commands.as_user(f"{commands.site_setup}{functions}\nlist_{listing.kind}")
        printed = cluster.transport.run(script, timeout=PATIENCE).text
        names = module_names(printed) if listing.kind == "modules" else printed.splitlines()
    return sorted(set(names) - {""})


def _names_here(folder: str) -> list[str]:
    with contextlib.suppress(OSError, ValueError), os.scandir(os.path.expanduser(folder)) as entries:
        return [entry.name + "/" * os.path.isdir(entry) for entry in islice(entries, MOST_NAMES)]
    return []


def module_names(terse_listing: str) -> list[str]:
    """Without the headings, and marks such as (default) and <L>. A name alone loads its default version."""
    entries = (
        re.fullmatch(r"([^\s(<:/][^\s(<:]*?)/?(\(.*\))?(\s*<.*>)?\s*", line) for line in terse_listing.splitlines()
    )
    return [entry[1] for entry in entries if entry]
