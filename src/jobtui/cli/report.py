"""The command that writes one text for a help desk."""

from __future__ import annotations

from pathlib import Path

import click
import msgspec

from jobtui.cli import common
from jobtui.cli.ids import look_at, step_option, task_option


@click.command()
@click.argument("id")
@common.profile_option
@task_option
@step_option
@click.option("--out", type=common.UserPath(dir_okay=False, path_type=Path), help="Write the text to this file.")
@common.force_option
@common.json_option
def report(
    id: str, profile: str | None, task: str | None, step: str | None, out: Path | None, force: bool, as_json: bool
) -> None:
    """Write one text about a job for a help desk, without secrets.

    It has the ids, nodes, times, script, diagnosis, usage and the ends of the logs. Of a sweep it takes the first
    task that failed.
    """
    from jobtui.services.explain.report.gathering import gather
    from jobtui.services.status.named_tasks import narrowed
    from jobtui.store.folders import write_new

    cluster, found = look_at(id, profile)
    written = gather(cluster, narrowed(cluster, found, task, step))
    if out:
        common.say(f"wrote {write_new(out, written.as_text(), force)}; read it before you pass it on")
    if as_json:
        common.print_json(msgspec.structs.asdict(written) | {"text": written.as_text()})
    elif not out:
        click.echo(written.as_text(), nl=False)
