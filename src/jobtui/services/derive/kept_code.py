"""The code that a run was submitted with, as an upload to another cluster."""

from __future__ import annotations

import posixpath
import shlex
import subprocess
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from jobtui.model.code import Code, Uploaded
from jobtui.model.errors import InputError
from jobtui.model.run import Run
from jobtui.model.run_folder import CODE
from jobtui.services.cluster.connection import Cluster
from jobtui.services.code import provenance
from jobtui.services.code.run_code import Upload
from jobtui.services.code.snapshot import Snapshot

MOST_CODE = 2**20  # KiB; it passes through this machine's memory


class _KeptCopy(Snapshot):
    """It passes for the upload that it was made from."""

    def __init__(self, uploads: Mapping[str, Uploaded], scratch: Path, code: Code, patch: bytes) -> None:
        super().__init__(uploads, scratch)
        self._code = code
        self.provenance = provenance.Provenance(code.git, patch) if code.git else None

    def record(self, run_id: str) -> Code:
        return replace(self._code, kept_in=run_id)


def copy_of_code(source: Cluster, run: Run, scratch: Path) -> Upload | None:
    """From the run's folder, since the project on this machine may have changed, or be elsewhere."""
    bases = {step.name: step.base or run.base for step in run.steps}
    copies = {base: scratch / str(n) for n, base in enumerate(dict.fromkeys(bases.values()))}
    if not run.has_upload:
        return None
    for base, copy in copies.items():
        as_sent = run.code and f"{source.runs.folder(run.code.kept_in)}/{CODE}/{posixpath.basename(base)}"
        _download(source, as_sent or base, copy)
    code = run.code or Code(run.origin, run.id)
    uploads = {
        step: replace(code.uploads.get(step, Uploaded("")), upload=str(copies[base]), gitignore=False)
        for step, base in bases.items()
    }
    patch = source.runs.read(code.kept_in, provenance.PATCH_FILE) if code.git else b""
    return Upload(_KeptCopy(uploads, scratch, code, patch), {})


def _download(source: Cluster, folder: str, copy: Path) -> None:
    enter = f"cd {shlex.quote(folder)} || exit"
    if int(source.transport.run(f"{enter}\ndu -sk .").checked().text.split()[0]) > MOST_CODE:
        raise InputError(f"{folder} holds more than the 1G that a move takes along; submit the job there anew")
    archive = source.transport.run(f"{enter}\ntar --format=posix -cf - .").checked().stdout
    copy.mkdir(exist_ok=True)
    unpacked = subprocess.run(["tar", "-xf", "-", "-C", copy], input=archive, capture_output=True)
    if unpacked.returncode:
        raise InputError(f"cannot keep the run's code in {copy}: {unpacked.stderr.decode(errors='replace')}")
