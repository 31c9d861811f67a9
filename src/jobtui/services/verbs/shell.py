"""A shell with a spec's surroundings. It is a run of one task, whose command only keeps the allocation."""

from __future__ import annotations

import os
import shlex
from typing import NamedTuple

from msgspec.structs import replace

from jobtui.model.answered import Answered
from jobtui.model.errors import InputError, Problem
from jobtui.model.fields import to_plain
from jobtui.model.spec import Mpi, Spec
from jobtui.model.sweep import Axis, Tasks, expand
from jobtui.schedulers import runtime, strict
from jobtui.schedulers.placeholders import in_shell_text, variables_for
from jobtui.services.cluster.connection import Cluster
from jobtui.services.code.delivery import read_manifest
from jobtui.services.code.uploads import SHARED_COPY
from jobtui.services.control import actions
from jobtui.services.data.run_data import RECORD, recorded_versions
from jobtui.services.inside import shell_job, shells, surroundings
from jobtui.services.inside.shell_job import Say
from jobtui.services.inside.shells import USUAL_IDLE, Note
from jobtui.services.inside.visit import Entrance, NoEntry
from jobtui.services.plan import axes, compose
from jobtui.services.plan.compose import Source
from jobtui.services.plan.fitting import with_site_defaults
from jobtui.services.status.finding import find
from jobtui.services.status.monitor import Monitor
from jobtui.services.submit.submission import Proposal
from jobtui.services.verbs import submit
from jobtui.transport.files import Progress

LOST = 255  # the exit status by which ssh tells of a lost connection
BARE = "the scheduler's own interactive job, without code, setup or `exec`"


class OnlyBare(InputError):
    """The site would take this as an interactive job, but not as a batch job."""


class Opening(NamedTuple):
    proposal: Proposal
    source: Source  # as the user gave it


def prepare(cluster: Cluster, source: Source, fetch: axes.Fetch | None = None, most_idle: int = USUAL_IDLE) -> Opening:
    if source.spec.steps:
        raise InputError(Problem("steps", "a shell is one job, not a workflow"))
    if not cluster.scheduler.traits.is_cluster and not os.path.exists("/proc/self/environ"):
        raise OnlyBare("this machine has no /proc, from which a shell takes its job's variables")
    job = source._replace(spec=_as_shell(source, cluster, fetch, most_idle), template="", answered=Answered())
    # To the scheduler it is a batch job, but a site's limits for sessions are meant for it too.
    if errors := compose.check(job, cluster, fetch, interactive=True).errors:
        raise InputError(*errors)
    if errors := compose.check(job, cluster, fetch).errors:
        raise OnlyBare(*errors, advice=f"--bare asks for {BARE}")
    return Opening(submit.prepare(cluster, job, fetch), source)


def _as_shell(source: Source, cluster: Cluster, fetch: axes.Fetch | None, most_idle: int) -> Spec:
    given, first = source.spec, _first_task(source, fetch)
    whole = with_site_defaults(given, cluster.profile)
    return Spec(
        name="shell",  # or History would take it for a run of the job
        command=shells.keeper(most_idle),
        setup=given.setup,
        software=given.software,
        cleanup=given.cleanup,
        stop_on_error=given.stop_on_error,
        workdir=given.workdir,
        env=given.env,
        secrets=given.secrets,
        resources=given.resources,
        placement=given.placement,
        sweep={",".join(first.names): Axis(rows=tuple(first.rows))} if first.names else {},
        container=given.container,
        mpi=Mpi(node_setup=whole.mpi.node_setup),
        files=replace(whole.files, outputs=()),  # so that all which is written is kept
        labels=given.labels,
        native=given.native,
        without=tuple(dict.fromkeys((*given.without, "mpi", "files", "retry", "checkpoint", "workers"))),
    )


def _first_task(source: Source, fetch: axes.Fetch | None) -> Tasks:
    first = expand(axes.with_rows(axes.with_seeds(source.spec), source.origin, fetch).sweep, limit=1)
    if not first.rows:
        raise InputError(Problem("sweep", "has no task whose parameters a shell could take"))
    return first


def send(opening: Opening, progress: Progress | None = None) -> tuple[Note, str]:
    """Also returns what the scheduler printed beside the ids."""
    submission, source = opening.proposal.submission, opening.source
    words = submit.send(opening.proposal, progress)
    cluster, run, step = submission.cluster, submission.run, submission.plan.steps[0]
    code = read_manifest(cluster, run.id) if submission.upload else {}
    data = recorded_versions(cluster.runs.read(run.id, RECORD)) if step.spec.files.data else {}
    inputs, is_uploaded = (step.software.inputs, bool(step.software.top)) if step.software else ((), False)
    uploaded = [f"{SHARED_COPY}/{name}" for name in inputs if is_uploaded]
    note = replace(
        shell_job.note_of(cluster, run, code),
        started_in=os.getcwd(),
        software={path: code[path].digest for path in uploaded if path in code},
        software_there=tuple(f"/{name}" for name in inputs if not is_uploaded),
        data={name: version.item for name, version in data.items()},
        spec_file=source.file and os.path.abspath(source.file),
        spec_file_version=surroundings.spec_file_version(source.file),
        spec_version=surroundings.spec_version(to_plain(source.spec)),
    )
    shells.remember(note)
    return note, words


def until_ready(cluster: Cluster, note: Note, say: Say) -> Note:
    """An allocation that the site lets nobody into is given back."""
    try:
        return shell_job.seen_ready(cluster, note, say, waits_in_queue=True)
    except NoEntry as refusal:
        withdraw(cluster, note)
        raise NoEntry(f"{refusal}\nThe allocation was given back. --bare asks for {BARE}.") from None


def entered(cluster: Cluster, note: Note, say: Say) -> Entrance:
    """For a user who waits at a terminal, and whose Ctrl-C takes the request back."""
    try:
        target = until_ready(cluster, note, say).target
    except KeyboardInterrupt:
        withdraw(cluster, note)
        say(f"\n{note.id} was cancelled")
        raise
    assert target
    return Entrance(cluster, target)


def leave(entrance: Entrance, note: Note, status: int, say: Say) -> None:
    """The user's shell has exited with this status."""
    cluster = entrance.cluster
    if status == LOST and not cluster.transport.is_local:
        say(f"If the connection was lost, `jobtui attach {note.id}` goes back in. It ends once it is idle.")
        return
    shell_job.end(entrance, note)
    if note.uploads or cluster.profile.htcondor.shared_filesystem is False:
        say(f"What you wrote there is kept: jobtui fetch {note.id}")


def withdraw(cluster: Cluster, note: Note) -> None:
    found = find(Monitor(cluster, recent_runs=0), note.id)
    if found.is_under_way:
        actions.send(cluster, actions.prepare(cluster, "cancel", found.entries()))
    shells.forget(note.id)


def project_of(source: Source, cluster: Cluster) -> str:
    """As a note has it."""
    files = with_site_defaults(source.spec, cluster.profile).files
    return shell_job.project_folder(source.origin, files.upload)


def command_of(source: Source, fetch: axes.Fetch | None = None) -> str:
    """Shell text that runs a spec's command as its first task would."""
    spec = source.spec
    if spec.steps:
        raise InputError(Problem("steps", "a shell runs one command, not a workflow"))
    if not spec.command.strip():
        raise InputError(Problem("command", "a command is required"))
    first = _first_task(source, fetch)
    variables, text = variables_for(first.names), spec.command.replace("\r\n", "\n")
    lines = [f"export {variables[name]}={shlex.quote(value)}" for name, value in first.params(0).items()]
    if spec.stop_on_error is not False:
        lines += [runtime.shell_file("runtime/strict.sh"), "jobtui_restore_flags e+"]
        text = strict.with_strict_rules(text)
    return "\n".join([*lines, f"eval {shlex.quote(in_shell_text(text, variables))}"])
