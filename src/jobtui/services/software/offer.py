"""The file of packages that a job's upload holds, as its `software`."""

from __future__ import annotations

import os
import posixpath
import re
from pathlib import Path

from jobtui.model.code import Uploaded
from jobtui.model.setup_parts import installs_packages
from jobtui.model.spec import Spec
from jobtui.services.code.uploads import holds, top_of

# A lock file says exactly what to install, so it comes first.
FILES = ("uv.lock", "pixi.lock", "environment.yml", "environment.yaml", "requirements.txt", "pyproject.toml")
_NAMES_PACKAGES = re.compile(r"(?m)^\[(project\]|tool\.(pixi|poetry))")  # else it only holds the settings of tools
_ENTERS_ENVIRONMENT = re.compile(r"\bactivate\b|\b(uv|pixi|poetry|conda|mamba|micromamba) run\b")


def software_offer(spec: Spec, origin: Path) -> str:
    """The nearest to the working folder, by its path from there. `spec` has the profile's defaults."""
    workdir = posixpath.normpath(spec.workdir)
    if not spec.files.upload or workdir.startswith(("/", "~", "..")) or "{" in workdir:
        return ""
    choice = Uploaded.of(spec.files)
    top = top_of(choice, origin)
    for path in (folder / name for folder in (Path(workdir), *Path(workdir).parents) for name in FILES):
        if os.path.isfile(top / path) and _names_packages(top / path) and holds(choice, top, str(path)):
            return posixpath.relpath(f"/{path}", f"/{workdir}")
    return ""


def _names_packages(file: Path) -> bool:
    try:
        return file.name != "pyproject.toml" or bool(_NAMES_PACKAGES.search(file.read_text(errors="replace")))
    except OSError:
        return False


def has_own_software(spec: Spec) -> bool:
    """Then nobody needs to be asked."""
    is_set_up = installs_packages(spec.setup) or _ENTERS_ENVIRONMENT.search(f"{spec.setup}\n{spec.command}")
    return bool(spec.software or spec.container.image or is_set_up)
