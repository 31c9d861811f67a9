"""The move command."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Any

import click

from jobtui.cli import common
from jobtui.cli.common import json_option, open_cluster, profile_option, set_option, yes_option
from jobtui.cli.ids import open_run
from jobtui.model.errors import InputError
from jobtui.model.units import counted
from jobtui.services.cluster.connection import Cluster
from jobtui.services.derive import move as service
from jobtui.services.derive.move_plan import plan_move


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
    run = open_run(id, profile, exact=True)
    source, found = run.cluster, run.selection()
    if found.part:
        raise InputError(f"{id} is a part of {found.group.id}; only a whole run can be moved")
    id = found.group.id
    target = open_cluster(to)
    if arrived := service.settle(source, id, to=target.profile):
        if arrived.profile != target.profile.name:
            raise InputError(f"{id} went to {arrived.profile} already, as {arrived.run}; move that")
        _report(source, id, arrived.profile, arrived.run, as_json)
        return
    group = service.current(source, id)
    with tempfile.TemporaryDirectory(prefix="jobtui-move.") as scratch:
        submission, problems = plan_move(source, group, target, changes, Path(scratch))
        there = submission.cluster.profile.name
        common.say_problems(problems)
        common.agree(f"Move {id}, {counted(submission.tasks, 'task')}, from {source.profile.name} to {there}?", yes)
        if words := service.move(source, id, submission):
            common.say(words)
    _report(source, id, there, submission.run.id, as_json)


def _report(source: Cluster, id: str, profile: str, new_id: str, as_json: bool) -> None:
    common.say(f"moved {id} from {source.profile.name} to {profile}")
    common.print_json({"id": new_id, "profile": profile, "moved": id}) if as_json else click.echo(new_id)
