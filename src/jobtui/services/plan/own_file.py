"""A spec, or other YAML file, that holds a secret of `env` stays on this machine, also when its folder is uploaded."""

from __future__ import annotations

import fnmatch
import glob
import os
import re
import socket
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from jobtui.model.answered import Answer
from jobtui.model.errors import InputError, Problem
from jobtui.model.fields import to_plain
from jobtui.model.run import Run
from jobtui.model.spec import Files, Spec
from jobtui.policy.secret_variables import STAND_IN
from jobtui.services.cluster.connection import Cluster
from jobtui.services.cluster.withholding import secrets_of, small_yaml
from jobtui.services.plan.compose import Source, open_source
from jobtui.services.plan.fitting import with_site_defaults

_NOT_SEARCHED = (".git", ".venv", "__pycache__", "site-packages", "node_modules")
SHORTEST_ALONE = 16  # characters; a shorter value may be a common word, so it counts only beside its name


def secrets_in_file(cluster: Cluster, file: str, answers: Mapping[str, Answer]) -> list[tuple[str, str]]:
    """The names and values of the secret variables that it has now."""
    if os.path.isfile(file):
        with suppress(InputError):  # it has been edited since, and the shell may serve instead
            found = secrets_of(to_plain(open_source(file, cluster, answers=answers).spec))
            return [(name, value) for name, value in found if not STAND_IN.fullmatch(value)]
    return []


def secrets_in_file_of(cluster: Cluster, run: Run) -> list[tuple[str, str]]:
    return secrets_in_file(cluster, run.spec_file, run.answers) if run.origin_host == socket.gethostname() else []


def without_own_file(source: Source, cluster: Cluster) -> tuple[Source, list[Problem]]:
    if not (secrets := secrets_of(to_plain(source.spec))):
        return source, []
    in_own_file = secrets_in_file(cluster, source.file, source.answered.answers)
    own = Path(source.file).resolve() if in_own_file else None
    secrets = [(name, value) for name, value in secrets if not STAND_IN.fullmatch(value)] + in_own_file
    uploads = [with_site_defaults(step, cluster.profile).files for step in source.spec.resolved_steps()]
    holders = [_holders(each, source.origin, own, secrets) if each.upload and secrets else {} for each in uploads]
    if not (files := {file: name for each in holders for name, file in each.items()}):
        return source, []

    def excluding(part: Spec, files: Files, names: Mapping[str, Path]) -> Spec:
        patterns = [f"./{glob.escape(name)}" for name in sorted(names)]
        return replace(part, files=replace(part.files, exclude=(*files.exclude, *patterns))) if patterns else part

    parts = tuple(map(excluding, source.spec.steps or [source.spec], uploads, holders))
    spec = replace(source.spec, steps=parts) if source.spec.steps else parts[0]
    notes = [  # the job may need a file other than its spec
        Problem("files.exclude", f"{name} holds a secret, so it is not uploaded", "note" if file == own else "warning")
        for file, name in sorted(files.items())
    ]
    return source._replace(spec=spec), notes


def _holders(files: Files, origin: Path, own: Path | None, secrets: Sequence[tuple[str, str]]) -> dict[str, Path]:
    """The files to leave out of this upload, by their names in it."""
    top = (origin / os.path.expanduser(files.upload)).resolve()
    data = {os.path.realpath(origin / os.path.expanduser(each)) for each in files.data}
    found = [Path(path) for path in _files_below(top, files.exclude, data) if _holds(path, secrets)]
    found += [own] if own and top in own.parents else []
    holders = {str(path.relative_to(top)): path for path in found}
    if holders and set(os.listdir(top)) <= {*holders, ".git"}:
        message = f"has only {', '.join(holders)}, which holds a secret; move that to `secrets`"
        raise InputError(Problem("files.upload", message))
    return {name: path for name, path in holders.items() if f"./{glob.escape(name)}" not in files.exclude}


def _files_below(top: Path, exclude: Sequence[str], data: set[str]) -> Iterator[str]:
    """It spares the folders that are plainly no part of the upload, since they may be large."""
    spared = [*_NOT_SEARCHED, *(pattern.rstrip("/") for pattern in exclude)]
    for folder, folders, names in os.walk(top):
        folders[:] = [
            name
            for name in folders
            if f"{folder}/{name}" not in data and not any(fnmatch.fnmatchcase(name, each) for each in spared)
        ]
        yield from (f"{folder}/{name}" for name in names)


def _holds(path: str, secrets: Sequence[tuple[str, str]]) -> bool:
    text = small_yaml(path)
    return any(
        value in text
        and (len(value) >= SHORTEST_ALONE or re.search(rf"\b{re.escape(name)}\W+{re.escape(value)}(?!\w)", text))
        for name, value in secrets
    )
