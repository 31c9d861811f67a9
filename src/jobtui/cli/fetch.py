"""The command that brings a run's results here."""

from __future__ import annotations

from pathlib import Path

import click

from jobtui.cli import common
from jobtui.cli.common import json_option, profile_option
from jobtui.cli.ids import open_run
from jobtui.cli.sending import progress_bar
from jobtui.model.units import counted


@click.command()
@click.argument("id")
@profile_option
@click.option(
    "--out", type=common.UserPath(file_okay=False, path_type=Path), help="Where to put them; ./ID if left out."
)
@common.force_option
@common.yes_option
@json_option
def fetch(id: str, profile: str | None, out: Path | None, force: bool, yes: bool, as_json: bool) -> None:
    """Bring a run's kept outputs and its logs to this machine: only those that are new or have changed."""
    with progress_bar("Fetching") as progress:
        fetched = open_run(id, profile).fetch(out, force=force, yes=yes, progress=progress)
    unchanged = len(fetched.files) - len(fetched.written)
    rest = f"; {unchanged:,} had not changed" if unchanged else ""
    common.say(f"fetched {counted(len(fetched.written), 'file')} to {fetched.folder}{rest}")
    if as_json:
        common.print_json({"folder": str(fetched.folder), "files": fetched.files, "written": fetched.written})
