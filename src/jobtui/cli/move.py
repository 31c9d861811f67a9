"""The move command."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Any

import click

from jobtui.cli import common
from jobtui.cli.common import json_option, open_cluster, profile_option, set_option, yes_option
from jobtui.cli.ids import open_run
from jobtui.cli.sending import upload_bar
from jobtui.services.verbs import move as service


@click.command()
@click.argument("id")
@click.option(
    "--to", required=True, metavar="PROFILE", shell_complete=common.complete_profile, help="The cluster to move it to."
)
@profile_option
@set_option
@yes_option
@json_option
def move(id: str, to: str, profile: str | None, changes: dict[str, Any], yes: bool, as_json: bool) -> None:
    """Move a waiting run to another cluster. Prints its id there."""
    run, target = open_run(id, profile, exact=True), open_cluster(to)
    source, old_id = run.cluster, run.selection().group.id
    if not (new_id := service.arrived(source, old_id, target)):
        with tempfile.TemporaryDirectory(prefix="jobtui-move.") as scratch:
            planned = service.prepare(source, run.id, target, changes, Path(scratch))
            common.say_problems(planned.proposal.problems)
            common.agree(planned.proposal.question, yes)
            with upload_bar() as progress:
                words = service.send(planned, progress)
            if words:
                common.say(words)
        new_id = planned.proposal.submission.run.id
    common.say(f"moved {old_id} from {source.profile.name} to {target.profile.name}")
    moved = {"id": new_id, "profile": target.profile.name, "moved": old_id}
    common.print_json(moved) if as_json else click.echo(new_id)
