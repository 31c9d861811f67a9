"""The commit, branch and uncommitted changes of a folder, on this machine or on the cluster."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from jobtui.model.code import NAMES_KEPT, Checkout
from jobtui.model.errors import ClusterError
from jobtui.policy.secret_variables import without_set_secrets
from jobtui.policy.secrets import looks_secret, without_credentials
from jobtui.services.code.git import repository_of
from jobtui.store import fetched
from jobtui.transport.base import Result, Transport

PATCH_FILE = "code.patch"  # in the run's folder
MOST_PATCH_BYTES, MOST_PATCHED_FILES = 2**20, 200
_FIELDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1}  # by the kind of line in git's status


class Provenance(NamedTuple):
    checkout: Checkout
    patch: bytes  # `git apply` takes it on top of the commit

    def files(self) -> dict[str, bytes]:
        """For the run's folder."""
        return {PATCH_FILE: self.patch} if self.patch else {}


def run_git(transport: Transport, folder: str, script: str, stdin: Iterable[bytes] = ()) -> Result:
    """Run sh text that uses the functions of provenance.sh."""
    functions = Path(__file__).with_suffix(".sh").read_text()
    return transport.run(f"{functions}\ncd {shlex.quote(folder)} || exit\n{script}", stdin)


def of_folder(transport: Transport, folder: str, is_uploaded: Callable[[str], bool] | None = None) -> Provenance | None:
    """None outside a repository, or without git.

    Of an upload only the files that it takes count, and new ones stay out of the patch, since the run has them whole.
    """
    if transport.is_local and not repository_of(Path(folder)):
        return None
    try:
        described = run_git(transport, folder, "describe ." if is_uploaded else "describe :/")
        if described.status:
            return None
        prefix, remote, *status = os.fsdecode(described.stdout).split("\0")[:-1]
        heads = dict(line.split(" ", 2)[1:] for line in status if line.startswith("# "))
        if "branch.oid" not in heads:
            return None
        commit, branch = heads["branch.oid"].replace("(initial)", ""), heads["branch.head"].replace("(detached)", "")
        edited, new = _changed_files(status)
        if is_uploaded:
            edited = [path for path in edited if is_uploaded(path.removeprefix(prefix))]
            new = [path for path in new if is_uploaded(path.removeprefix(prefix))]
        patch = _patch(transport, folder, commit, [edited] if is_uploaded else [edited, new])
    except ClusterError:  # a job is worth more than its record
        return None
    names = tuple(map(_as_text, (edited + new)[:NAMES_KEPT]))
    checkout = Checkout(commit, _as_text(branch), _as_text(without_credentials(remote)), len(edited + new), names)
    return Provenance(checkout, patch)


def _as_text(name: str) -> str:
    return os.fsencode(name).decode(errors="replace")


def _changed_files(status: list[str]) -> tuple[list[str], list[str]]:
    """The tracked ones and the new ones. What a fetch brought is no code."""
    edited: list[str] = []
    new: list[str] = []
    for line in status:
        if fields := _FIELDS_BEFORE_PATH.get(line[0]):
            (new if line[0] == "?" else edited).append(line.split(" ", fields)[-1])
    holders = [path.removesuffix(fetched.RECORD) for path in new if os.path.basename(path) == fetched.RECORD]
    results = tuple(holder + name for holder in holders for name in (fetched.RECORD, "outputs/", "logs/", "tasks.csv"))
    return edited, [path for path in new if not path.startswith(results)]


def _patch(transport: Transport, folder: str, commit: str, groups: list[list[str]]) -> bytes:
    """Text files only, and none that looks secret. Where it is too long, the last groups are left out first."""
    chosen = [[path for path in paths if not looks_secret(path)][:MOST_PATCHED_FILES] for paths in groups]
    calls = "".join(f"patch_of {shlex.join([commit, *paths])}\n" for paths in chosen if paths)
    if not calls:
        return b""
    patch = run_git(transport, folder, f"work_aside\n{{\n{calls}}} | head -c {MOST_PATCH_BYTES}").stdout
    parts = file_patches(patch)[: -1 if len(patch) == MOST_PATCH_BYTES else None]
    return b"".join(part for part in parts if b"\nBinary files " not in part and not _sets_a_secret(part))


def _sets_a_secret(patch: bytes) -> bool:
    text = patch.decode(errors="replace")
    return without_set_secrets(text.partition("\n")[0].rstrip('"'), text) != text


def file_patches(patch: bytes) -> list[bytes]:
    return re.split(rb"(?m)^(?=diff --git )", patch)[1:]
