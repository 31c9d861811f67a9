"""The command that compares runs."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from jobtui.cli import common
from jobtui.cli.common import json_option, profile_option
from jobtui.model.text import printable

if TYPE_CHECKING:
    from jobtui.services.explain.comparing import Side

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@click.command()
@click.argument("id")
@click.argument("other", metavar="[ID]", required=False)
@profile_option
@json_option
def diff(id: str, other: str | None, profile: str | None, as_json: bool) -> None:
    """Show how two runs, or a run and its folder now, differ in code, spec, data and inputs."""
    from jobtui.services.explain.comparing import compare

    runs = common.open_connection(profile).runs_together([id, other] if other else [id])
    found = compare(runs[0].cluster, *(run.selection().group for run in runs))
    if as_json:
        files = None if found.files is None else [change._asdict() for change in found.files]
        others = [each._asdict() for each in found.others]
        sides = {"from": _side_data(found.old), "to": _side_data(found.new)}
        common.print_json(sides | {"files": files, "spec": found.spec, "others": others, "notes": found.notes})
        return
    for line in map(printable, found.lines()):
        click.secho(line, fg=_COLOURS.get(line[:1]))


def _side_data(side: Side) -> dict[str, object]:
    git = side.code.git if side.code else None
    return {
        "id": side.name,
        "folder": side.code.folder if side.code else None,
        "commit": (git.commit or None) if git else None,
        "branch": (git.branch or None) if git else None,
        "remote": (git.remote or None) if git else None,
        "uncommitted": git.changes if git else None,
    }
