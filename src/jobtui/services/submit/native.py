"""Submitting a submit file, a DAG or an sbatch script as it is."""

from __future__ import annotations

import dataclasses
import os
import re
import time
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from jobtui.formats.text import read_text
from jobtui.formats.yamlfile import Document
from jobtui.model.errors import InputError
from jobtui.model.fields import Plain
from jobtui.model.plan import Plan
from jobtui.model.spec import Spec
from jobtui.services.cluster.connection import Cluster
from jobtui.services.plan.compose import Source
from jobtui.services.submit.binding import bind
from jobtui.services.submit.submission import Submission


def native_submission(cluster: Cluster, path: Path, kind: str, changes: Mapping[str, Plain] = {}) -> Submission:
    """Only where it runs and what is uploaded can be set."""
    if other := [key for key in changes if not re.match(r"workdir|name|files\.(upload|include|exclude)|labels\.", key)]:
        raise InputError(f"{other[0]} cannot be set in a file that is submitted as it is; run `jobtui import` first")
    spec = Document({"name": path.stem}).read(Spec, changes)
    plan = Plan(spec.name, cluster.profile, spec, (), created=int(time.time()))
    submission = bind(cluster, plan, Source(spec, path.absolute().parent, file=str(path.absolute())))
    copy = f"native/{path.name}"
    target = f"{submission.plan.folder}/{copy}"
    if kind == "dag":  # its nodes' files lie beside it
        if not (cluster.transport.is_local or submission.upload):
            raise InputError("a DAG needs the files beside it: add --set files.upload=.")
        target = f"{submission.run.base}/{path.name}" if submission.upload else os.path.abspath(path)
    files = {copy: read_text(path)} | cluster.scheduler.render_native(submission.plan, target, kind)
    return dataclasses.replace(submission, files=files, run=replace(submission.run, native_file=copy))
