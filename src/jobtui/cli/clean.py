"""The command that shows what runs take up, and deletes their files."""

from __future__ import annotations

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
    from jobtui.api.run import Run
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
    until = None if before is None else history.time_of(before)
    connection = common.open_connection(profile)
    runs = connection.runs_together(ids, exact=True)
    cluster, named = runs[0].cluster if runs else connection.cluster, list(map(_run_id, runs))
    space = cleaning.Runs(cluster).measured()
    chosen = _named(space, named)
    if takes_all or until is not None:
        chosen = [run for run in space.runs if run.has_ended and (until is None or ended_at(run.group) < until)]
        for run in [run for run in chosen if run.needed_by]:
            common.say(f"note: {cleaning.refusal(run)}, so that stays")
            chosen.remove(run)
    only_shows = not (ids or takes_all or before)
    if not as_json:
        _print_runs(space.runs if only_shows else chosen)
        common.say(space)
    if chosen:
        for warning in cleaning.unfetched(chosen) if yes else ():
            common.say(f"warning: {warning}")
        common.agree(cleaning.question(chosen), yes)
        cleaning.Runs(cluster).clean([run.group.id for run in chosen])
    if as_json:
        common.print_json(_as_plain(space) | {"cleaned": [run.group.id for run in chosen]})
    elif only_shows:
        common.say("to delete: jobtui clean ID…, --before 30d or --all")
    else:
        common.say(f"cleaned {counted(len(chosen), 'run')}")


def _run_id(run: Run) -> str:
    found = run.selection()
    group = found.group
    if not group.run:
        raise InputError(f"{run.id} has no folder of jobtui's, so there is nothing to clean")
    if found.part:
        raise InputError(f"{run.id} is only a part of {group.id}, and a run is cleaned as a whole")
    return group.id


def _named(space: Space, ids: Sequence[str]) -> list[Stored]:
    from jobtui.services.control.cleaning import refusal, unfetched

    stored = {run.group.id: run for run in space.runs}
    for id in ids:
        if id not in stored:
            common.say(f"{id} has been cleaned already")
        elif reason := refusal(stored[id]):
            raise InputError(reason, *(unfetched([stored[id]]) if stored[id].has_ended else ()))
    return [stored[id] for id in dict.fromkeys(ids) if id in stored]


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
