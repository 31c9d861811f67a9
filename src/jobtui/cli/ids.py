"""What the commands that take an id share."""

from __future__ import annotations

import click

from jobtui.api.run import Run
from jobtui.cli.common import open_connection
from jobtui.services.cluster.connection import Cluster
from jobtui.services.status.finding import NotYours
from jobtui.services.status.selection import Selection

task_option = click.option("--task", metavar="INDEX|KEY", help="Which task of a sweep.")
tries_option = click.option(
    "--tries", is_flag=True, help="Every try of a task that was rerun, and not only the latest."
)
code_option = click.option(
    "--code", type=click.Choice(["same", "current"]), help="The code that the run had, or what its folder holds now."
)
step_option = click.option("--step", help="Which step of a workflow.")


def open_run(id: str, profile: str | None, exact: bool = False) -> Run:
    """A command that changes or destroys something asks for `exact`, and then nothing is guessed."""
    return open_connection(profile).run(id, exact=exact)


def look_at(id: str, profile: str | None) -> tuple[Cluster, Selection]:
    """For a command that only reads, and so takes another user's job too."""
    try:
        run = open_run(id, profile)
    except NotYours as anothers:
        return anothers.cluster, anothers.found
    return run.cluster, run.selection()
