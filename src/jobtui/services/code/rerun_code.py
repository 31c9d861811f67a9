"""Which code a rerun runs: the same as its run, or what the folder holds now."""

from __future__ import annotations

import os
import shlex
import socket
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from jobtui.model.code import Code, Uploaded
from jobtui.model.errors import InputError
from jobtui.model.run import Run
from jobtui.services.cluster.connection import Cluster
from jobtui.services.code import code_diff, provenance
from jobtui.services.code.delivery import ask_held, delivery_functions, read_manifest
from jobtui.services.code.run_code import Upload
from jobtui.services.code.snapshot import Snapshot, some
from jobtui.services.code.uploads import top_of

Choice = Literal["same", "current"]


class RerunCode(NamedTuple):
    upload: Upload | None = None  # of the current code
    change: str = ""  # what has changed, where the user has yet to choose
    warning: str = ""
    changed: frozenset[str] = frozenset()  # the files that `change` tells of, by their paths on this machine


def snapshot_now(run: Run, uploads: Mapping[str, Uploaded]) -> Snapshot:
    if not (run.origin or all(os.path.isabs(os.path.expanduser(each.upload)) for each in uploads.values())):
        raise InputError(f"{run.id} does not record where it came from; give a whole path with --set files.upload=")
    here = socket.gethostname()
    for top in (top_of(choice, Path(run.origin)) for choice in uploads.values()):
        if not top.exists():
            elsewhere = f"; it came from {run.origin_host}" if run.origin_host not in ("", here) else ""
            raise InputError(f"{top} is not on this machine{elsewhere}")
    return Snapshot(uploads, Path(run.origin))


def for_rerun(cluster: Cluster, run: Run, uploads: Mapping[str, Uploaded], choice: Choice | None) -> RerunCode:
    """Without a choice it is the same code."""
    if run.has_upload:
        return _current(cluster, run, uploads) if choice == "current" else _same(cluster, run, uploads, choice)
    if uploads and choice == "current":  # the rerun is the first to upload any
        snapshot = snapshot_now(run, uploads)
        return RerunCode(Upload(snapshot, ask_held(cluster, snapshot.key)))
    return _in_place(cluster, run, choice)


def _current(cluster: Cluster, run: Run, uploads: Mapping[str, Uploaded]) -> RerunCode:
    if not uploads:
        raise InputError(f"the record of {run.id} does not say what was uploaded; name it with --set files.upload=")
    snapshot = snapshot_now(run, uploads)
    return RerunCode(Upload(snapshot, ask_held(cluster, snapshot.key)))


def _same(cluster: Cluster, run: Run, uploads: Mapping[str, Uploaded], choice: Choice | None) -> RerunCode:
    check = f"test -d {shlex.quote(run.base)}"
    if run.code and run.code.uploads:
        check = f"{delivery_functions()}\nis_as_sent {shlex.quote(cluster.runs.folder(run.code.kept_in))}"
    if cluster.transport.run(check).status:
        fate = "is gone from the cluster, or was changed there"
        raise InputError(f"the copy of the code of {run.id} {fate}; --code current sends it afresh")
    if choice:
        return RerunCode()
    try:
        if not run.code:
            raise InputError("it has no record of its files")
        now = snapshot_now(run, uploads)
        changed = code_diff.changed_paths(code_diff.SentFiles(cluster, run.code).manifest, now.manifest)
    except InputError as error:
        return RerunCode(warning=f"this runs the same code as {run.id}, which may be out of date: {error}")
    if not changed:
        return RerunCode()
    change = f"the code has changed since {run.id}: {some(list(map(code_diff.project_name, changed)))}"
    warning = f"{change}. This runs the same code; --code current runs what is there now"
    paths = frozenset(os.path.realpath(now.copies.files.get(path, path)) for path in changed)
    return RerunCode(change=change, warning=warning, changed=paths)


def changed_since(cluster: Cluster, run: Run, now: Snapshot | None) -> str:
    """The files that differ between a run's code and an upload, or the folder that it ran in, if any do."""
    if run.code and not run.has_upload:
        return some(_changed_in_place(cluster, run.code))
    if not (run.has_upload and now):
        return ""
    if not run.code or not (sent := read_manifest(cluster, run.code.kept_in)):
        return "or it may have, since that run has no list of its files"
    return some(list(map(code_diff.project_name, code_diff.changed_paths(sent, now.manifest))))


def _in_place(cluster: Cluster, run: Run, choice: Choice | None) -> RerunCode:
    """No copy was made, so a rerun finds whatever is in the folder."""
    changed = _changed_in_place(cluster, run.code) if run.code and choice != "current" else []
    if not (changed and run.code):
        return RerunCode()
    change = f"{run.id} ran in {run.code.folder} itself, where the code has changed since: {some(changed)}"
    if choice == "same":
        raise InputError(
            f"{change}\nonly a run with files.upload keeps its code; `jobtui diff {run.id}` shows what to undo"
        )
    return RerunCode(warning=f"{change}. This runs the current code")


def _changed_in_place(cluster: Cluster, code: Code) -> list[str]:
    """A file that has appeared without a commit is taken for a result."""
    now = provenance.of_folder(cluster.transport, code.folder)
    if not (now and code.git):
        return []
    is_same_commit = now.checkout.commit == code.git.commit
    with suppress(InputError):  # the commit is gone, as after a rebase
        changes = code_diff.between_commits(cluster, code.folder, code, now)
        return [change.path for change in changes if not (is_same_commit and change.kind == "added")]
    return [] if is_same_commit else [f"commit {now.checkout}"]
