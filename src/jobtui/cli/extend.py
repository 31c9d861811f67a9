"""The command that adds points to a sweep."""

from __future__ import annotations

from typing import Any

import click

from jobtui.cli import common
from jobtui.cli.common import json_option, profile_option, yes_option
from jobtui.cli.ids import open_run
from jobtui.cli.sending import wait_for, wait_option
from jobtui.model.units import counted


@click.command()
@click.argument("id")
@profile_option
@common.set_option
@yes_option
@wait_option
@json_option
def extend(id: str, profile: str | None, changes: dict[str, Any], yes: bool, wait: bool, as_json: bool) -> None:
    """Add points to a sweep with --set sweep.NAME=VALUES, and run only those."""
    run = open_run(id, profile, exact=True)
    indices = run.extend(changes, yes=yes)
    common.say(f"added {counted(len(indices), 'task')} to {run.id}, from index {indices[0]}")
    common.print_json({"id": run.id, "tasks": len(indices), "indices": indices}) if as_json else click.echo(run.id)
    if wait:
        wait_for([run])
