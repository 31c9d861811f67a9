"""A spec, or other YAML file, that holds a secret of `env` stays on this machine, also when its folder is uploaded."""

from __future__ import annotations

import glob
import os
import re
import socket
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from jobtui.model.answered import Answer
from jobtui.model.code import Uploaded
from jobtui.model.errors import InputError, Problem
from jobtui.model.fields import to_plain
from jobtui.model.run import Run
from jobtui.model.spec import Files, Spec
from jobtui.policy.secret_variables import STAND_IN
from jobtui.services.cluster.connection import Cluster
from jobtui.services.cluster.withholding import secrets_of, small_yaml
from jobtui.services.code.uploads import Project, top_of
from jobtui.services.plan.compose import Source, open_source
from jobtui.services.plan.fitting import with_site_defaults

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
    choices = set(map(Uploaded.of, uploads)) if secrets else set()
    holders = {choice: _holders(choice, source.origin, own, secrets) for choice in choices if choice.upload}
    if not (files := {file: name for each in holders.values() for name, file in each.items()}):
        return source, []

    def excluding(part: Spec, files: Files) -> Spec:
        patterns = [f"./{glob.escape(name)}" for name in holders.get(Uploaded.of(files), ())]
        return replace(part, files=replace(part.files, exclude=(*files.exclude, *patterns))) if patterns else part

    parts = tuple(map(excluding, source.spec.steps or [source.spec], uploads))
    spec = replace(source.spec, steps=parts) if source.spec.steps else parts[0]
    notes = [  # the job may need a file other than its spec
        Problem("files.exclude", f"{name} holds a secret, so it is not uploaded", "note" if file == own else "warning")
        for file, name in sorted(files.items())
    ]
    return source._replace(spec=spec), notes


def _holders(choice: Uploaded, origin: Path, own: Path | None, secrets: Sequence[tuple[str, str]]) -> dict[str, Path]:
    """The files to leave out of this upload, by their names in it."""
    if not top_of(choice, origin).is_dir():
        return {}
    try:
        files = Project(choice, origin).files
    except InputError:  # it is told of when the upload is made
        return {}
    holders = {name: Path(path) for name, path in files.items() if path == str(own) or _holds(path, secrets)}
    if len(holders) == len(files):
        raise InputError(
            Problem("files.upload", f"has only {', '.join(holders)}, which holds a secret; move that to `secrets`")
        )
    return holders


def _holds(path: str, secrets: Sequence[tuple[str, str]]) -> bool:
    text = small_yaml(path)
    return any(
        value in text
        and (len(value) >= SHORTEST_ALONE or re.search(rf"\b{re.escape(name)}\W+{re.escape(value)}(?!\w)", text))
        for name, value in secrets
    )
