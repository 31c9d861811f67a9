"""The command that runs tasks again."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import click

from jobtui.api.run import Run
from jobtui.api.sending import tell
from jobtui.cli import common
from jobtui.cli.common import json_option, profile_option
from jobtui.cli.ids import code_option, open_run, step_option
from jobtui.cli.sending import follow_option, refuse_follow_with_json, see_through, send, wait_option

if TYPE_CHECKING:
    from jobtui.services.code.rerun_code import Choice
    from jobtui.services.submit.submission import Proposal
    from jobtui.services.verbs.rerun import Request


@click.command()
@click.argument("id")
@profile_option
@click.option("--failed", is_flag=True, help="Only the failed tasks, and the steps that they blocked.")
@click.option("--unfinished", is_flag=True, help="Every task that did not complete.")
@click.option("--task", "tasks", multiple=True, metavar="INDEX|KEY", help="Only this task; it may be given again.")
@step_option
@click.option("--again", is_flag=True, help="Even tasks that an earlier rerun is still running.")
@code_option
@common.set_option
@click.option("-y", "--yes", is_flag=True, help="Take the changes to the run's table unasked, also of completed rows.")
@follow_option
@wait_option
@json_option
def rerun(
    id: str, profile: str | None, failed: bool, unfinished: bool, tasks: tuple[str, ...], step: str | None,
    again: bool, code: Choice | None, changes: dict[str, Any], yes: bool, follow: bool, wait: bool, as_json: bool,
) -> None:  # fmt: skip
    """Run ended tasks again, with their own indices and parameters.

    Tasks that had not completed get a new try in their run. A rerun of completed ones is a run of its own.
    """
    from jobtui.services.verbs import rerun as verb

    refuse_follow_with_json(follow, as_json)
    run = open_run(id, profile)
    named = verb.named(run.cluster, run.selection(), tasks, step)
    request = verb.Request(verb.which(failed, unfinished), named, changes, code, yes or None, again)
    proposal = with_answers(run, request, asks=not yes)
    see_through(send(proposal, verb.send), follow, wait, as_json)


def with_answers(run: Run, request: Request, asks: bool) -> Proposal:
    """Where the table or the code has changed, a person is asked and a script is warned."""
    from jobtui.services.verbs import rerun as verb

    asks = asks and sys.stdin.isatty() and sys.stderr.isatty()
    try:
        proposal = verb.prepare(run.cluster, run.id, request, run.seen())
    except verb.Corrections as found:
        common.say(found)
        request = request._replace(corrections=asks and click.confirm(found.question, default=True, err=True))
        proposal = verb.prepare(run.cluster, run.id, request)
    if proposal.code_change and asks:
        common.say(proposal.code_change)
        answer = click.prompt("Run the same code, or the current?", type=click.Choice(["same", "current"]), err=True)
        proposal = verb.prepare(
            run.cluster, run.id, request._replace(code="current" if answer == "current" else "same")
        )
    tell(proposal, common.say)
    return proposal
