"""A shell's job as the scheduler has it: finding it, waiting until it is ready, and ending it."""

from __future__ import annotations

import os
import socket
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from msgspec.structs import replace

from jobtui.model.errors import ClusterError, InputError
from jobtui.model.job import ACTIVE
from jobtui.model.run import Run
from jobtui.policy.brief import remark
from jobtui.services.cluster.connection import Cluster
from jobtui.services.code.delivery import read_manifest
from jobtui.services.inside import shells
from jobtui.services.inside.shells import Note
from jobtui.services.inside.visit import Entrance, NoEntry, Visit, node_part, running_task
from jobtui.services.status.finding import find
from jobtui.services.status.monitor import Monitor
from jobtui.services.status.selection import Selection
from jobtui.services.status.waiting import LogStream, until_done
from jobtui.store.manifest import Manifest

Say = Callable[[str], object]
PAUSES = (0, 1, 2, 4)  # seconds; the queue learns of a job's end a moment after its node
LINES_SHOWN = 5


def project_folder(origin: Path, upload: str) -> str:
    top = (origin / os.path.expanduser(upload)).resolve()
    return str(top.parent if top.is_file() else top)


def note_of(cluster: Cluster, run: Run, held: Manifest) -> Note:
    uploads = run.code.uploads if run.code else {}
    return Note(
        id=run.id,
        profile=cluster.profile.name,
        mark=shells.mark_of(run),
        origin=os.path.realpath(run.origin),
        project=project_folder(Path(run.origin), next((choice.upload for choice in uploads.values()), "")),
        uploads=uploads,
        held=held,
    )


def named(cluster: Cluster, found: Selection) -> Note:
    """For a shell that was named in another way than by its id, or of which this machine has no note."""
    run = found.group.run
    if not (run and shells.mark_of(run)):
        raise InputError(f"{found.id} is not a `jobtui shell`; `jobtui attach` runs a command in any job")
    if note := shells.recall(run.id):
        return note
    _refuse_ended(found)
    if run.has_upload and run.origin_host != socket.gethostname():
        raise InputError(f"the code of {run.id} is on {run.origin_host}; `jobtui attach` runs a command without edits")
    if run.spec.get("software") or run.spec.get("files", {}).get("data"):
        raise InputError(f"this machine does not know which software and data {run.id} has; start a new shell")
    return note_of(cluster, run, read_manifest(cluster, run.id) if run.has_upload else {})


def still_there(cluster: Cluster, notes: Iterable[Note]) -> list[Note]:
    """Of those on this cluster. One that has ended is forgotten."""
    monitor, kept = Monitor(cluster, recent_runs=0), []
    for note in (each for each in notes if each.profile == cluster.profile.name):
        try:
            is_there = find(monitor, note.id).state in ACTIVE
        except InputError:  # its run has been deleted
            is_there = False
        kept.append(note) if is_there else shells.forget(note.id)
    return kept


def refuse_if_ended(cluster: Cluster, note: Note) -> None:
    for pause in PAUSES:
        time.sleep(pause)
        _refuse_ended(find(Monitor(cluster, recent_runs=0), note.id))


def _refuse_ended(found: Selection) -> None:
    if found.state not in ACTIVE:
        shells.forget(found.id)
        raise ClusterError(f"{found.id} has ended ({found.state}); `jobtui shell SPEC --detach` starts another")


def seen_ready(cluster: Cluster, note: Note, say: Say, waits_in_queue: bool = False) -> Note:
    """With its target, once its setup has ended. It says what it is waiting for."""
    monitor, said = Monitor(cluster, recent_runs=0), set[str]()

    def say_once(words: str) -> None:
        if words not in said:
            said.add(words)
            say(words)

    found = find(monitor, note.id)
    if not waits_in_queue:
        _refuse_ended(found)
        if found.state != "running":
            raise ClusterError(f"{note.id} has not started yet: {_state_in_words(found)}")
    refusals = 0
    while True:
        for now in until_done(monitor, note.id, found):
            if (found := now).state == "running":
                break
            if found.state in ACTIVE:
                say_once(f"{note.id} is {_state_in_words(found)}")
        if found.state != "running":
            raise ClusterError(_why_not_started(monitor, found))
        visit = Visit(cluster, found.group, running_task(found))
        if not visit.job.node and (now := find(Monitor(cluster, recent_runs=0), note.id)).state == "running":
            visit = Visit(cluster, now.group, running_task(now))  # its journal was ahead of the queue
        if waits_in_queue:
            say_once(f"{note.id} is setting up on {visit.node}")
        try:
            if _ask(visit, f"inside_end_with_job\nshell_await {note.mark}"):
                shells.remember(note := replace(note, target=visit.target))
                return note
        except NoEntry:
            if (refusals := refusals + 1) == len(PAUSES):
                raise
        time.sleep(PAUSES[refusals] or 0.5)
        found = find(monitor, note.id)


def _state_in_words(found: Selection) -> str:
    reason = remark(next(iter(found.tasks())).job, found.group.run)
    return f"{found.state} ({reason})" if reason else found.state


def _why_not_started(monitor: Monitor, found: Selection) -> str:
    if found.state not in ACTIVE:
        shells.forget(found.id)
    log = "".join(LogStream(monitor, found.group, next(iter(found.tasks())), stderr=True).read())
    headline = f"{found.id} gave no shell: it is {_state_in_words(found)}; see `jobtui why {found.id}`"
    return "\n".join([headline, *log.splitlines()[-LINES_SHOWN:]])


def end(entrance: Entrance, note: Note) -> None:
    """Its job completes, and keeps what was written in it."""
    try:
        _ask(entrance, f"shell_end {note.mark}")
    except NoEntry:
        time.sleep(PAUSES[-1])
        if still_there(entrance.cluster, [note]):
            raise
    shells.forget(note.id)


def _ask(entrance: Entrance, script: str) -> str:
    return entrance.ask(f"{node_part('exec.sh')}\n{script}")
