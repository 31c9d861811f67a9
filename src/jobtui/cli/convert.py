"""Commands that turn other tools' job files into specs, and specs into theirs."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from jobtui.cli import common


@click.command("import")
@click.argument("file", type=common.UserPath(path_type=Path))
@click.option("--inputs", type=common.UserPath(path_type=Path), metavar="JOB_ORDER", help="The inputs of a CWL tool.")
@common.profile_option
@common.json_option
def import_(file: Path, inputs: Path | None, profile: str | None, as_json: bool) -> None:
    """Print an HTCondor, sbatch, PBS, LSF, Shipyard, CWL or Cook file as a spec."""
    from jobtui.formats import yamlfile
    from jobtui.formats.importing import import_file
    from jobtui.model.fields import to_plain

    imported = import_file(file, inputs)
    common.say_problems(imported.notes)
    if as_json:
        common.print_json({"version": str(yamlfile.FORMAT_VERSION)} | to_plain(imported.spec))
    else:
        click.echo(yamlfile.dump(imported.spec), nl=False)


@click.command()
@common.spec_argument
@common.answers_argument
@click.option(
    "--to", "target", required=True, type=click.Choice(["htcondor", "slurm", "cwl"], case_sensitive=False),
    help="The tool to write for.",
)  # fmt: skip
@click.option("--out", type=common.UserPath(file_okay=False, path_type=Path), help="Write the files into this folder.")
@common.profile_option
@common.set_option
@common.force_option
@common.yes_option
@common.json_option
def export(
    *,
    spec: str,
    answers: dict[str, Any],
    target: str,
    out: Path | None,
    profile: str | None,
    changes: dict[str, Any],
    force: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Write a spec, or another tool's job file, for HTCondor, Slurm or CWL."""
    from jobtui.api.preparing import axis_fetcher
    from jobtui.cli.specs import deliver
    from jobtui.services.plan import compose, convert

    named = profile or click.get_current_context().find_root().params.get("profile")
    cluster = common.open_cluster(named or convert.plain_profile(target))
    fetch = axis_fetcher(cluster, yes)
    files, notes = convert.export(compose.open_source(spec, cluster, changes, answers), target, cluster, fetch)
    common.say_problems(notes)
    deliver(files, out, force, as_json)
