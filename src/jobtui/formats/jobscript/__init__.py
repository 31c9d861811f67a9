"""Reading a job script that jobtui rendered, so that importing it gives the command and not its wrapper."""

from __future__ import annotations

import os
from pathlib import Path

from jobtui.formats.builder import SpecBuilder
from jobtui.formats.jobscript import current
from jobtui.formats.jobscript.words import Script
from jobtui.formats.text import read_text
from jobtui.model.errors import InputError

__all__ = ["Script", "beside", "recover"]


def beside(folder: Path, name: str) -> Script | None:
    path = folder / name
    try:
        return Script(read_text(path), path) if name.endswith(".sh") and os.path.isfile(path) else None
    except InputError:
        return None


def recover(script: Script, builder: SpecBuilder) -> bool:
    """Whether the script is one of ours. If so, what it holds is now in the builder."""
    builder.limits.work.add(len(script.text) // 200, builder.where)
    return current.recover(script, builder)
