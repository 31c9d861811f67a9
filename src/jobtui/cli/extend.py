"""The command that adds tasks to a run."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click
from msgspec.structs import replace

from jobtui.api.run import Run
from jobtui.api.sending import tell
from jobtui.cli import common
from jobtui.cli.common import json_option, profile_option, yes_option
from jobtui.cli.ids import code_option, open_run
from jobtui.cli.sending import send, wait_for, wait_option

if TYPE_CHECKING:
    from jobtui.services.code.rerun_code import Choice


@click.command()
@click.argument("id")
@profile_option
@common.set_option
@code_option
@yes_option
@wait_option
@json_option
def extend(
    id: str, profile: str | None, changes: dict[str, Any], code: Choice | None, yes: bool, wait: bool, as_json: bool
) -> None:
    """Run the new and corrected rows of a run's table or files, or add points with --set sweep.NAME=VALUES."""
    from jobtui.api.preparing import axis_fetcher
    from jobtui.services.sites.inputs import missing_for
    from jobtui.services.verbs import extend as verb

    run = open_run(id, profile, exact=True)
    request = verb.Request(changes, axis_fetcher(run.cluster, yes), code)
    proposal = verb.prepare(run.cluster, run.id, request, run.seen())
    tell(proposal, common.say)
    if proposal.question:
        common.say_problems(replace(each, level="warning") for each in missing_for(proposal.submission))
        common.agree(proposal.question, yes)
    send(proposal, verb.send)
    whole, tasks = proposal.submission.run.joins, proposal.submission.tasks
    common.say(f"{proposal.summary}: submitted to {whole}")
    common.print_json({"id": whole, "tasks": tasks, "indices": verb.indices(proposal)}) if as_json else click.echo(
        whole
    )
    if wait:
        wait_for([Run(run.cluster, whole, common.say)])
