"""What is wrong with a step's `files.data`, as far as its names and this machine tell."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator
from pathlib import Path

from jobtui.model.errors import Problem
from jobtui.model.prepared import Need
from jobtui.model.spec import Files
from jobtui.model.sweep import PLACEHOLDER


def data_problems(files: Files, origin: Path) -> Iterator[Problem]:
    taken = {posixpath.basename(path.rstrip("/")): f"the input {path}" for path in files.inputs}
    for source in files.data:
        name = Need("data", source).own_name
        if fault := _fault(source, name, files.upload, origin):
            yield Problem("files.data", fault)
        elif name in taken:
            yield Problem("files.data", f"{source} and {taken[name]} would both appear as {name}")
        elif not os.path.exists(origin / os.path.expanduser(source)):
            hint = "; all tasks share it, so it takes no {parameter}" if PLACEHOLDER.search(source) else ""
            yield Problem("files.data", f"{source} does not exist on this machine{hint}", code="no-data")
        taken[name] = source


def _fault(source: str, name: str, upload: str, origin: Path) -> str:
    if "://" in source:
        return f"{source} is not on this machine; an address goes in files.inputs"
    if name in ("", ".", "..") or os.path.normpath(source) == "~":
        return f"it appears under its own name, so {source!r} must end in one"
    code, data = (Path(os.path.realpath(origin / os.path.expanduser(path))) for path in (upload, source))
    return (
        f"{source} holds the whole upload; name a folder of data alone" if upload and code.is_relative_to(data) else ""
    )
