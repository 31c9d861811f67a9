"""The command that shows what runs take up, and deletes their files."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from jobtui.cli import common
from jobtui.cli.common import json_option, profile_option, yes_option
from jobtui.model.errors import InputError
from jobtui.model.measures import ended_at
from jobtui.model.units import byte_size, counted
from jobtui.policy.brief import standing

if TYPE_CHECKING:
    from jobtui.services.control.cleaning import Space, Stored


@click.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@profile_option
@click.option("--before", metavar="AGE|DATE", help="The runs that ended before this: 30d, 2027-01-31.")
@click.option("--all", "takes_all", is_flag=True, help="Every run that has ended.")
@yes_option
@json_option
def clean(
    ids: tuple[str, ...], profile: str | None, before: str | None, takes_all: bool, yes: bool, as_json: bool
) -> None:
    """Show what runs take up, and delete the files of the ended ones that you name. History keeps their lines."""
    from jobtui.services.control import cleaning
    from jobtui.services.status import history

    if sum([bool(ids), before is not None, takes_all]) > 1:
        raise InputError("choose the runs in one way: by their ids, with --before, or with --all")
    until = math.inf if takes_all else None if before is None else history.time_of(before)
    connection = common.open_connection(profile)
    runs = connection.runs_together(ids, exact=True)
    proposal = cleaning.prepare(
        runs[0].cluster if runs else connection.cluster, [run.selection() for run in runs], until
    )
    space, chosen = proposal.space, proposal.chosen
    for note in proposal.notes:
        common.say(note)
    only_shows = not (ids or takes_all or before)
    if not as_json:
        _print_runs(space.runs if only_shows else chosen)
        common.say(space)
    if chosen:
        for warning in cleaning.unfetched(chosen) if yes else ():
            common.say(f"warning: {warning}")
        common.agree(cleaning.question(chosen), yes)
        cleaning.send(proposal)
    if as_json:
        common.print_json(_as_plain(space) | {"cleaned": [run.group.id for run in chosen]})
    elif only_shows:
        common.say("to delete: jobtui clean ID…, --before 30d or --all")
    else:
        common.say(f"cleaned {counted(len(chosen), 'run')}")


def _print_runs(runs: Sequence[Stored]) -> None:
    def ended(run: Stored) -> str:
        return time.strftime("%Y-%m-%d %H:%M", time.localtime(ended_at(run.group))) if run.has_ended else ""

    if runs:
        rows = ((run.group.id, standing(run.group), ended(run), byte_size(run.size)) for run in runs)
        common.print_table(["id", "state", "ended", "size"], rows)


def _as_plain(space: Space) -> dict[str, object]:
    runs = [
        {
            "id": run.group.id,
            "state": run.group.state,
            "ended": ended_at(run.group) if run.has_ended else None,
            "size": run.size,
        }
        for run in space.runs
    ]
    return {"folder": space.folder, "runs": runs, "uploads": space.uploads, "other": space.other, "total": space.total}
