"""A spec file that holds a secret stays on this machine, also when its folder is uploaded."""

from __future__ import annotations

import glob
import os
import socket
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from jobtui.model.answered import Answer
from jobtui.model.errors import InputError, Problem
from jobtui.model.fields import to_plain
from jobtui.model.run import Run
from jobtui.model.spec import Files, Spec
from jobtui.policy.secret_variables import STAND_IN, secret_names
from jobtui.services.cluster.connection import Cluster
from jobtui.services.cluster.withholding import secrets_of
from jobtui.services.plan.compose import Source, open_source
from jobtui.services.plan.fitting import with_site_defaults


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
    steps = source.spec.resolved_steps()
    if not (source.file and any(map(secret_names, steps))):
        return source, []
    uploads = [with_site_defaults(step, cluster.profile).files for step in steps]
    patterns = [_pattern(files, source) for files in uploads]
    if not (any(patterns) and secrets_in_file(cluster, source.file, source.answered.answers)):
        return source, []

    def excluding(part: Spec, files: Files, pattern: str) -> Spec:
        return replace(part, files=replace(part.files, exclude=(*files.exclude, pattern))) if pattern else part

    parts = tuple(map(excluding, source.spec.steps or [source.spec], uploads, patterns))
    spec = replace(source.spec, steps=parts) if source.spec.steps else parts[0]
    note = Problem("files.exclude", f"{os.path.basename(source.file)} holds a secret, so it is not uploaded", "note")
    return source._replace(spec=spec), [note]


def _pattern(files: Files, source: Source) -> str:
    """What leaves the file out of this upload; empty if nothing need be."""
    top = (source.origin / os.path.expanduser(files.upload)).resolve()
    file = Path(source.file).resolve()
    if files.upload and top == file.parent and set(os.listdir(top)) <= {file.name, ".git"}:
        raise InputError(Problem("files.upload", f"has only {file.name}, which holds a secret; move that to `secrets`"))
    pattern = f"./{glob.escape(str(file.relative_to(top)))}" if files.upload and top in file.parents else ""
    return "" if pattern in files.exclude else pattern
