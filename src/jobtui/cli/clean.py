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
    from jobtui.services.control.cleaning import Cleaning, Space, Stored
    from jobtui.services.control.shelf_items import Item


@click.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@profile_option
@click.option("--before", metavar="AGE|DATE", help="The runs that ended before this: 30d, 2027-01-31.")
@click.option("--all", "takes_all", is_flag=True, help="Every run that has ended, and all that no other run needs.")
@click.option("--unused", is_flag=True, help="The software, images and data that no run needs.")
@yes_option
@json_option
def clean(
    ids: tuple[str, ...], profile: str | None, before: str | None, takes_all: bool, unused: bool, yes: bool,
    as_json: bool,
) -> None:  # fmt: skip
    """Show what runs, software, images and data take up, and delete what you name. History keeps the runs' lines."""
    from jobtui.services.control import cleaning

    proposal = _prepare(ids, profile, before, takes_all, unused)
    space, only_shows = proposal.space, not (ids or takes_all or before or unused)
    for note in proposal.notes:
        common.say(note)
    if not as_json:
        _print_runs(space.runs if only_shows else proposal.chosen)
        _print_items(proposal, space.shelf.items if only_shows else proposal.items)
        common.say(space)
    if proposal.chosen or proposal.items:
        for warning in cleaning.unfetched(proposal.chosen) if yes else ():
            common.say(f"warning: {warning}")
        common.agree(cleaning.question(proposal), yes)
        done = cleaning.send(proposal)
        for note in done.notes:
            common.say(note)
    else:
        done = proposal
    if as_json:
        names = {"cleaned": [run.group.id for run in done.chosen], "removed": [item.name for item in done.items]}
        common.print_json(_as_plain(space) | names)
        return
    common.say("to delete: jobtui clean ID…, --before 30d or --all" if only_shows else f"cleaned {done.amount}")
    if left := [item for item in proposal.unneeded() if item not in proposal.items]:
        common.say(f"no run needs {counted(len(left), 'shared item')}; to delete: jobtui clean --unused")


def _prepare(ids: Sequence[str], profile: str | None, before: str | None, takes_all: bool, unused: bool) -> Cleaning:
    from jobtui.services.control import cleaning
    from jobtui.services.control.shelf_items import is_item_name
    from jobtui.services.status import history

    if sum([bool(ids), before is not None, takes_all]) > 1:
        raise InputError("choose the runs in one way: by their ids, with --before, or with --all")
    until = math.inf if takes_all else None if before is None else history.time_of(before)
    connection = common.open_connection(profile)
    runs = connection.runs_together([id for id in ids if not is_item_name(id)], exact=True)
    cluster = runs[0].cluster if runs else connection.cluster
    proposal = cleaning.prepare(cluster, [run.selection() for run in runs], until)
    proposal = proposal.with_items(list(filter(is_item_name, ids)))
    if unused:
        return proposal.with_unneeded(math.inf)
    return proposal if until is None else proposal.with_unneeded(until)


def _print_items(proposal: Cleaning, items: Sequence[Item]) -> None:
    def users(item: Item) -> str:
        ids = proposal.needing(item)
        return ids[0] if len(ids) == 1 else counted(len(ids), "run") if ids else "no run"

    if items:
        rows = ((item.name, item.about, users(item), byte_size(item.size)) for item in items)
        common.print_table(["shared item", "holds", "needed by", "size"], rows)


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
    items = [
        {"id": item.name, "kind": item.kind, "about": item.about, "size": item.size, "needed_by": item.needed_by()}
        for item in space.shelf.items
    ]
    sizes = {"uploads": space.uploads, "other": space.other, "total": space.total}
    shared = {"folder": space.shelf.folder, "items": items, "total": space.shelf.size}
    return {"folder": space.folder, "runs": runs, **sizes, "shared": shared}
