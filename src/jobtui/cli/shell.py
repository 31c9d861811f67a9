"""The commands of the edit loop. `exec` must start fast, so the rest loads only when it is used."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from jobtui.cli import common
from jobtui.model.errors import InputError
from jobtui.services.cluster.connection import Cluster
from jobtui.services.inside import shells
from jobtui.services.inside.shells import USUAL_IDLE, Note

if TYPE_CHECKING:
    from jobtui.services.plan.compose import Source


@click.command()
@click.argument("spec", type=common.UserPath(), required=False)
@common.answers_argument
@common.profile_option
@common.set_option
@click.option("-d", "--detach", is_flag=True, help="Keep the allocation for `jobtui exec`, and print its id.")
@click.option("--idle", metavar="TIME", help="End it once it has been idle for so long; 30m if left out.")
@click.option("--bare", is_flag=True, help="The scheduler's own interactive job, with only the resources and env.")
@common.yes_option
def shell(
    spec: str | None, answers: dict[str, Any], profile: str | None, changes: dict[str, Any], detach: bool,
    idle: str | None, bare: bool, yes: bool,
) -> None:  # fmt: skip
    """Open a shell on a node, with a spec's resources, code, software, data, setup and inputs."""
    from jobtui.api.preparing import source_for
    from jobtui.api.shell import prepare_shell, send_shell
    from jobtui.cli.sending import upload_bar
    from jobtui.services.verbs import shell as verb

    if bare and (detach or idle):
        raise InputError("--bare cannot go with --detach or --idle: the scheduler's own session ends as you leave it")
    cluster = common.open_cluster(profile)
    source = source_for(cluster, spec or {}, changes, answers, common.say)
    if bare:
        sys.exit(_bare_session(cluster, source))
    try:
        opening = prepare_shell(cluster, source, idle or USUAL_IDLE, yes, common.say)
    except verb.OnlyBare as refusal:
        if detach:
            raise
        common.say(f"warning: {refusal.reason}\nwarning: so this is {verb.BARE}")
        sys.exit(_bare_session(cluster, source))
    with upload_bar() as progress:
        note = send_shell(opening, common.say, progress)
    _detached(cluster, note) if detach else _attached(cluster, note)


def _bare_session(cluster: Cluster, source: Source) -> int:
    from jobtui.services.inside.interactive import prepare_session

    return cluster.transport.interact(prepare_session(cluster, source))


def _detached(cluster: Cluster, note: Note) -> None:
    from jobtui.services.verbs import shell as verb

    click.echo(note.id)
    try:
        verb.until_ready(cluster, note, common.say)
    except KeyboardInterrupt:
        common.say(f"\nno longer waiting; the shell goes on. To end it: jobtui cancel {note.id}")
        raise
    common.say(f"ready: `jobtui exec -- COMMAND` runs a command there, and `jobtui cancel {note.id}` ends it")
    if not note.uploads and not cluster.transport.is_local:
        common.say("note: exec will send no edits, since there is no files.upload")


def _attached(cluster: Cluster, note: Note) -> None:
    from jobtui.services.inside.attach import run_piped, terminal_command
    from jobtui.services.verbs import shell as verb

    entrance = verb.entered(cluster, note, common.say)
    if os.isatty(0) and os.isatty(1):
        line = terminal_command(entrance)
        common.say(f"A shell on {entrance.node}. Its allocation ends when you exit.")
        status = cluster.transport.interact(line)
    else:
        status = run_piped(entrance, ())
    verb.leave(entrance, note, status, common.say)
    sys.exit(status)


class _CommandAfterDashes(click.Command):
    """Only the dashes tell the command from the id, which may be left out."""

    def parse_args(self, context: click.Context, args: list[str]) -> list[str]:
        at = args.index("--") if "--" in args else len(args)
        context.meta["command"] = args[at + 1 :]
        if at == len(args) and not context.resilient_parsing and not {"-h", "--help"} & set(args):
            raise InputError("the command comes after --, as in: jobtui exec -- python train.py")
        return super().parse_args(context, args[:at])

    def collect_usage_pieces(self, context: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(context), "-- COMMAND"]


@click.command("exec", cls=_CommandAfterDashes)
@click.argument("id", required=False)
@common.profile_option
def exec_(id: str | None, profile: str | None) -> None:
    """Send your edits to a `jobtui shell`, and run a command in its allocation.

    Without ID it takes this project's shell. One quoted word is shell text. It exits as the command does.
    """
    from jobtui.services.inside.execution import Wires, execute
    from jobtui.services.inside.surroundings import changed_spec

    if not (command := click.get_current_context().meta["command"]):
        raise InputError("there is no command after --")
    cluster, note = _named(id, profile) if id else _of_this_project(profile)
    if warning := changed_spec(note):
        common.say(warning)
    sys.exit(execute(cluster, note, command, Wires(), common.say))


def _named(id: str, profile: str | None) -> tuple[Cluster, Note]:
    if note := shells.recall(id):
        cluster = common.open_cluster(common.named_profile(profile) or note.profile)
        if cluster.profile.name == note.profile:
            return cluster, note
    from jobtui.cli.ids import open_run
    from jobtui.services.inside import shell_job

    run = open_run(id, profile)
    return run.cluster, shell_job.named(run.cluster, run.selection())


def _of_this_project(profile: str | None) -> tuple[Cluster, Note]:
    chosen = common.open_cluster(profile) if common.named_profile(profile) else None
    notes = shells.noted_for(Path.cwd(), chosen.profile.name if chosen else "")
    clusters = {name: chosen or common.open_cluster(name) for name in {note.profile for note in notes}}
    if len(notes) > 1:
        from jobtui.services.inside.shell_job import still_there

        notes = [note for cluster in clusters.values() for note in still_there(cluster, notes)]
    note = shells.only_one(notes)
    return clusters[note.profile], note
